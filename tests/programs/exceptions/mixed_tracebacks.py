# A report has the same lines, carets, chain and suggestions when it passes through the host's code.
import contextlib
import functools
import traceback

class Lookup:
    counter = 0
    def __init__(self, fails=False):
        if fails:
            self.value
    @property
    def value(self):
        return functools.reduce(lambda total, row: total + row["key"][0], [1, {"key": ["text"]}])
    def __add__(self, other):
        return sorted([1, 2], key=lambda _: Lookup(True))
    def forgets_self(self):
        return counter

@contextlib.contextmanager
def translating():
    try:
        yield
    except TypeError as error:
        raise KeyError("translated") from error

def items():
    yield Lookup() + 1

def chained():
    try:
        with translating():
            list(items())
    finally:
        Lookup.countr

def misspelt(argument):
    return argumnet

for start in [chained, Lookup().forgets_self, lambda: misspelt(1)]:
    try:
        start()
    except Exception:
        print(traceback.format_exc())
