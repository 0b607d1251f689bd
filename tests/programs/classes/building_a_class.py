# The steps of a class statement, and the error for each that can go wrong.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Meta(type):
    @classmethod
    def __prepare__(cls, name, bases, **keywords):
        print("prepare", name, bases, keywords)
        return {"given": 1}
    def __new__(cls, name, bases, namespace, **keywords):
        print("new", list(namespace), keywords)
        return super().__new__(cls, name, bases, namespace)

class Stands:
    def __init__(self, entries):
        self.entries = entries
    def __mro_entries__(self, bases):
        print("entries", len(bases))
        return self.entries

class Other(type):
    pass
class Unprepared(type):
    __prepare__ = lambda *_: 1
class Forgets(type):
    def __new__(cls, name, bases, namespace):
        del namespace["__classcell__"]
        return super().__new__(cls, name, bases, namespace)
class Swaps(type):
    def __new__(cls, name, bases, namespace):
        type(name, bases, namespace)
        return int

Base = Meta("Base", (), {})
for header in ["", "Base, flag=1", "Stands((Base,)), Stands(())", "Stands([])", "metaclass=Unprepared",
               "Base, Other('B', (), {})", "metaclass=lambda *parts: parts[:2]", "metaclass=Forgets",
               "metaclass=Swaps", "1", "*[Base], **{'metaclass': type}", "metaclass=None", "flag=1"]:
    attempt(f"class C({header}):\n def f(self): __class__\nprint(C, type(C))")
for arguments in ["", "1, 'C'", "lambda: None, 1", "lambda: None, 'C', int", "lambda x: None, 'C'"]:
    attempt(f"print(__build_class__({arguments}))")
