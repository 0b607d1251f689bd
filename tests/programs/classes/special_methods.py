"""Which special methods an instruction tries, in what order, and what it makes of their results."""
import itertools

def attempt(source, **names):
    try:
        outcome = eval(f"lambda {', '.join(names)}: {source}")(*names.values())
    except Exception as error:
        outcome = repr(error), getattr(error, "name", None), type(getattr(error, "obj", None))
    print(source, *(type(each).__name__ for each in names.values()), calls, outcome)
    calls.clear()

calls = []
def make(name, bases, result, methods):
    def method(title):
        def special(self, *others):
            calls.append(f"{name}.{title}")
            if isinstance(result, Exception):
                raise result
            return result
        return special
    members = {f"__{title}__": method(title) for title in methods.split()}
    return type(name, bases, members | {"__repr__": lambda self: name})

ALL = "add radd iadd mul rmul pow rpow ipow rshift lt gt eq"
Shy = make("Shy", (), NotImplemented, ALL)
Heir = make("Heir", (Shy,), None, "")
Rebel = make("Rebel", (Shy,), NotImplemented, "radd gt")
Keen = make("Keen", (), "keen", ALL)
Number = make("Number", (int,), NotImplemented, "radd iadd lt")
Row = make("Row", (list,), NotImplemented, "radd iadd")
Odd = type("Odd", (Shy,), {"__add__": None, "__eq__": staticmethod(lambda other: "static"), "__repr__": lambda _: "Odd"})
def add_to(a, b):
    a += b
    return a
def raise_to(a, b):
    a **= b
    return a
values = Shy(), Heir(), Rebel(), Keen(), Number(3), Row(), Odd(), 2, [1], "text"
for a, b in itertools.product(values, repeat=2):
    for source in ("a + b", "add_to(a, b)", "a * b", "a ** b", "raise_to(a, b)", "a < b", "a != b", "1 if a == b else 0"):
        attempt(source, a=a, b=b)
attempt("print >> a", a=Shy())

Doubtful = make("Doubtful", (), False, "bool")
for result in (True, False, 0, 3, -1, -2**80, 2**80, "text", Doubtful(), iter("ab"), KeyError(), StopIteration()):
    for title, sources in {
        "bool": ("not a", "1 if a else 0", "a and 1"),
        "len": ("not a",),
        "contains": ("1 in a", "1 not in a"),
        "lt": ("1 if a < 1 else 0", "0 < 1 > a < 2"),
        "iter": ("[item for item in a]",),
        "neg pos invert": ("(-a, +a, ~a)",),
        "getitem": ("(a[0], a[1:2], a[a])",),
    }.items():
        if not isinstance(result, type(iter(""))) or title == "iter":
            for source in sources:
                attempt(source, a=make("Subject", (), result, title)())

class Countdown:
    def __init__(self, left, ending): self.left, self.ending = left, ending
    def __iter__(self): return self
    def __next__(self):
        if not self.left:
            raise self.ending
        self.left -= 1
        return self.left
for ending in StopIteration, StopIteration(1), KeyError:
    attempt("[item for item in a]", a=Countdown(2, ending))

class Paint:
    @property
    def colour(self): raise AttributeError("not set")
    @property
    def shade(self): return (1).missing
    @property
    def brush(self): return len
    @brush.setter
    def brush(self, value): calls.append(value)
def paint(a):
    a.brush = "wide"
    a.brush = "narrow"
for source in "a.colour", "a.colour()", "a.shade", "a.brush('ab')", "paint(a)":
    attempt(source, a=Paint())
