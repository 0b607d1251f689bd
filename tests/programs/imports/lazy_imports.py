# A lazy import happens when its name is first read, however it is read.
# requires: 3.15
import importlib.abc
import importlib.util
import sys

class Finder(importlib.abc.Loader):
    def find_spec(self, name, path, target=None):
        if name.startswith("made_up"):
            return importlib.util.spec_from_loader(name, self, is_package=True)
    def exec_module(self, module):
        print("importing", module.__name__)
        module.value = 1

def attempt(source):
    print(repr(source))
    namespace = {"__name__": "sample", "sys": sys}
    try:
        exec(source + "\nprint('end')", namespace)
    except Exception as error:
        print(repr(error), repr(error.__cause__))
    print({name: type(value).__name__ for name, value in namespace.items() if name[0] != "_"})
    for name in [name for name in sys.modules if name.startswith("made_up")]:
        del sys.modules[name]

sys.meta_path.insert(0, Finder())
for source in [
    "lazy import made_up",
    "lazy import made_up; print('before'); made_up.value",
    "lazy import made_up.part as part; print('before'); part.value",
    "lazy from made_up import value, other\nprint('before'); print(value)",
    "lazy from made_up import value\ndef f(): return value\nprint([f() for _ in range(3)])",
    "lazy from made_up import value\nclass C: copy = value",
    "lazy from made_up import value\nclass C: x: value\nprint(C.__annotations__)",
    "lazy import not_there; print('before'); not_there",
    "lazy from sys import not_there; print('before'); not_there",
    "__lazy_modules__ = ['made_up']\nimport made_up",
    "__lazy_modules__ = ['made_up']\ntry: import made_up\nfinally: pass",
    "__lazy_modules__ = ['made_up']\nfrom made_up import *",
    "__lazy_modules__ = ['made_up']\ndef f(): import made_up\nf()",
    "m = type(sys)('m'); exec('lazy from made_up import value', vars(m)); print([m.value for _ in 'abc'])",
]:
    attempt(source)
del sys.meta_path[0]
