# Each kind of failure is blamed on the same lines and columns, through host frames too.
import contextlib
import functools
import json
import traceback

class Fails:
    def __bool__(self):
        raise ValueError
    def __iter__(self):
        return self
    __next__ = __bool__
    def __enter__(self):
        pass
    def __exit__(self, *details):
        raise ValueError
    def missing(self):
        return super().nothing
    def missing_method(self):
        return (super()
                .nothing(1))

def statements(case):
    fails = Fails()
    if case == 0:
        for item in fails:
            pass
    elif case == 1:
        with contextlib.nullcontext(), fails:
            pass
    elif case == 2:
        with contextlib.nullcontext():
            try:
                fails.a.b += 1
            finally:
                print("cleaning")
    elif case == 3:
        first, (second, third) = 1, [2]
    elif case == 4:
        assert case < 0, "no"
    elif case == 5:
        try:
            del fails[0]
        except TypeError:
            raise
    elif case == 6:
        @functools.cache
        @int
        def decorated():
            pass
    elif case == 7:
        class Body:
            value = 1 // 0
    elif case == 8:
        while 1 and fails:
            pass
    elif case == 9:
        match case:
            case int(1, 2):
                pass
    else:
        from os import nothing

cases = [functools.partial(statements, case) for case in range(11)] + [
    lambda: 1 + (2 * None),
    lambda: {"a": {}}["a"]["b"],
    lambda: [1 / item for item in [1, 0]],
    lambda: sum(1 / item for item in [1, 0]),
    lambda: [item for item in Fails()],
    lambda: json.dumps(object(), default=lambda value: value.nothing),
    lambda: ("text"
             .strip()
             .index("z")),
    lambda: f"a{1:{2}q}b",
    lambda: 0 < 1 < "2",
    lambda: not Fails(),
    lambda: print(**{"a": 1}, a=2),
    lambda: "é€" + undefined,
    Fails().missing,
    Fails().missing_method,
]
for case in cases:
    try:
        case()
    except Exception as error:
        entries = traceback.extract_tb(error.__traceback__)
        print(type(error).__name__, [(e.name, e.lineno, e.end_lineno, e.colno, e.end_colno) for e in entries])
