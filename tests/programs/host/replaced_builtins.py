"""Compiling and calling do not depend on what a program has done to the builtins."""

import builtins
import warnings

SOURCES = ["1 + 1", b"2 + 2", "1 +", "1 is 1", "function(colour=1)", "argument"]


def function(color):
    return color


def attempt(source, argument="found"):
    try:
        return eval(source)
    except failures as error:
        return error


failures = SyntaxError, TypeError
warnings.simplefilter("ignore")

bare = {"__builtins__": {"eval": eval}, "function": function, "failures": failures}
restricted = type(attempt)(attempt.__code__, bare, "attempt", attempt.__defaults__)
print([restricted(source) for source in SOURCES])

originals = {name: getattr(builtins, name) for name in ("locals", "compile")}
vars(builtins).update(dict.fromkeys(originals))
try:
    print([attempt(source) for source in SOURCES])
finally:
    vars(builtins).update(originals)
