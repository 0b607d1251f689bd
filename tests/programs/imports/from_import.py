# `from ... import` on modules that are odd, half made or missing a name.
import importlib.machinery
import sys
import types

def attempt(source, module):
    sys.modules["odd"], namespace = module, {}
    try:
        exec(source, namespace)
        print(sorted(namespace))
    except Exception as error:
        details = [getattr(error, name, None) for name in ("name", "path", "name_from")]
        print(repr(error), details, error.__context__, error.__traceback__.tb_next.tb_next)
    finally:
        del sys.modules["odd"]

def module(**names):
    made = types.ModuleType("odd")
    vars(made).update(names)
    return made

def asked(name):
    if name == "thing":
        print("asked for", name)
    raise AttributeError(name)

loading = importlib.machinery.ModuleSpec("odd", None, origin="/nowhere/odd.py")
loading._initializing = loading.has_location = True
for each in [module(), module(thing=1, _private=2), module(__file__="odd.py"), module(__name__=1), 1,
             module(__spec__=loading, __file__="/nowhere/odd.py"), module(__getattr__=asked),
             module(__all__=["_a"], _a=1, b=2), module(__all__=["gone"]), module(__all__=[1]),
             module(__all__={"a"}), types.SimpleNamespace(__name__="odd", a=1)]:
    attempt("from odd import thing", each)
    attempt("from odd import *", each)

sys.modules["odd.part"] = module()
attempt("from odd import part; import odd.part as other", module())
del sys.modules["odd.part"]

def importer(name, globals, locals, names, level):
    print(name, locals is globals, locals is None, names, level)
    return types.SimpleNamespace(b=types.SimpleNamespace(c=1))

exec("import a.b.c as d\nfrom ..a import b\ndef f(): import a\nf()", {"__builtins__": {"__import__": importer}})
