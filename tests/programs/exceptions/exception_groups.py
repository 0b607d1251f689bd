# `except*` splits a group, and joins what its clauses raise with what none of them took.
import sys
import traceback

def group():
    return ExceptionGroup("all", [KeyError(1), ExceptionGroup("inner", [OSError(2), KeyError(3)])])

def describe(error):
    lines = [entry.lineno for entry in traceback.extract_tb(error.__traceback__)]
    return repr(error), lines, repr(error.__context__)

def handle(make, action):
    try:
        raise make()
    except* KeyError as part:
        print("took", repr(part), sys.exception() is part)
        if action == "again":
            raise
        if action == "named":
            raise part
        if action == "other":
            raise TypeError("new")
    except* ValueError:
        print("never")

for make in [group, KeyError, OSError, KeyboardInterrupt]:
    for action in ["pass", "again", "named", "other"]:
        try:
            handle(make, action)
        except BaseException as error:
            print(action, describe(error))
        print(sys.exception())
