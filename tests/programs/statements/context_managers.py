# The order in which `with` finds its methods, and what it says when one is missing.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Traced:
    def __set_name__(self, owner, name):
        self.name = name
    def __get__(self, instance, owner):
        print("get", self.name)
        return lambda *details: print("call", self.name, [type(each).__name__ for each in details])

def drive(coroutine):
    coroutine.send(None)

for names in ["", "enter", "exit", "enter exit", "aenter", "aexit", "aenter aexit"]:
    manager = type("Manager", (), {f"__{name}__": Traced() for name in names.split()})()
    attempt("with manager: pass", manager=manager)
    attempt("with manager: 1 / 0", manager=manager)
    attempt("async def f():\n async with manager: pass\ndrive(f())", manager=manager)

class Suppresses:
    __enter__ = staticmethod(lambda: (1, 2))
    __exit__ = classmethod(lambda cls, *details: print(details[1]) or True)

attempt("with Suppresses() as (a,): print('not reached')")
attempt("with Suppresses() as (a, b), 1: pass")
