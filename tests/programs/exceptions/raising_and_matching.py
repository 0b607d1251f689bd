# What may be raised, given as a cause, and named by `except`.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

class Odd(Exception):
    def __new__(cls):
        return 1

for source in ["raise", "raise 1", "raise Odd", "raise KeyError from 1", "raise KeyError(1, 2)",
               "assert 0", "AssertionError = None; assert 0, (1, 2)"]:
    attempt(source)
for cause in ["None", "OSError", "OSError(1)"]:
    try:
        exec(f"try: 1 / 0\nexcept Exception: raise KeyError from {cause}")
    except KeyError as error:
        print(repr(error.__cause__), repr(error.__context__), error.__suppress_context__)
for classes in ["1", "()", "(KeyError, 1)", "((KeyError,),)", "[KeyError]", "LookupError", "KeyError()",
                "(OSError, KeyError)", "ExceptionGroup"]:
    attempt(f"try: raise KeyError\nexcept {classes}: print('caught')")
    attempt(f"try: raise KeyError\nexcept* {classes}: print('caught')")
