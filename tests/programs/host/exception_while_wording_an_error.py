"""An exception that is raised while an error's message is being made comes out in its place."""


class Failing:
    def fail(self):
        raise failure

    __repr__ = __str__ = fail


class Text(str):
    __repr__ = __str__ = Failing.fail


class Keys:
    first = second = Failing()


class Caller:
    __call__ = dict
    __str__ = Failing.fail


def repeated_key():
    match {Keys.first: 1, "other": 2}:
        case {Keys.first: _, Keys.second: _}:
            pass


def takes(only=0, /, known=0):
    pass


def renamed():
    def function(needed):
        pass

    function.__qualname__ = Text("name")
    function()


def failed_import():
    import os

    os.__name__ = Text("os")
    try:
        from os import nothing
    finally:
        os.__name__ = "os"


CASES = [
    repeated_key,
    renamed,
    failed_import,
    lambda: takes(**{Text("unknown"): 1}),
    lambda: takes(1, 2, **{Text("known"): 1}),
    lambda: takes(**{Text("only"): 1}),
    lambda: takes(known=1, **{Text("known"): 1}),
    lambda: takes(**{Keys.first: 1}, **{Keys.first: 2}),
    lambda: Caller()(*1),
    lambda: Caller()(**1),
    lambda: Caller()(a=1, **{"a": 2}),
]

for failure in KeyboardInterrupt, SystemExit, ZeroDivisionError, MemoryError:
    for number, case in enumerate(CASES):
        try:
            case()
        except BaseException as error:
            print(number, repr(error).partition(" (/")[0], repr(error.__context__))
