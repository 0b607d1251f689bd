# Which lookups honour a mapping's own methods, and the errors for names that have no value.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Loud(dict):
    def __missing__(self, key):
        print("missing", key)
        raise KeyError(key)
    def __setitem__(self, key, value):
        print("set", key)
        super().__setitem__(key, value)
    def __delitem__(self, key):
        raise ZeroDivisionError

for source in ["len", "x = 1", "x = 1; del x", "x: int", "(lambda: len)()", "global x; x = 1; del x; x",
               "class C: len"]:
    attempt("exec(source, Loud())", source=source)
    attempt("exec(source, {}, Loud())", source=source)
for source in ["len", "(lambda: len)()", "class C: pass"]:
    attempt("exec(source, {'__builtins__': Loud()})", source=source)
attempt("exec('import os', {'__builtins__': {}})")

def local():
    del x
def cell():
    del x
    lambda: x
def free():
    def inner():
        nonlocal x
        del x
    inner()
    x = 1
def in_class():
    class C:
        x
    x = 1
def undefined():
    global nowhere
    del nowhere

for function in [local, cell, free, in_class, undefined, lambda: eval("n" * 300)]:
    try:
        function()
    except NameError as error:
        print(repr(error), error.name)
