# ruff: noqa: E501
"""Statements in which the host would call VM code, for executions to run and pause in.

Each runs after `PRELUDE`, as the body of a function, and leaves what it observes in `log`.
"""

import textwrap

PRELUDE = """
import contextlib, functools, operator, sys
log = []

def note(value):
    log.append(("note", repr(value)))
    return value

def each(*items):
    for item in items:
        log.append(("yield", repr(item)))
        yield item
    log.append("end")
    return "returned"

def failing(*items, error=KeyError):
    yield from items
    raise error("failed")

def fail(*ignored, error=KeyError):
    raise error("failed")

def caller(*ignored):
    return sys._getframe(1).f_code.co_name

class Counting:
    def __init__(self, count): self.left = count
    def __iter__(self):
        log.append("iter")
        return self
    def __next__(self):
        if not self.left:
            raise StopIteration("counted")
        self.left -= 1
        return note(self.left)

class Bag:
    def __init__(self, *items): self.items = items
    def __iter__(self):
        log.append("iter")
        yield from self.items

class Sized(Bag):
    def __len__(self): return note(len(self.items))

class Number:
    def __init__(self, value): self.value = value
    def __repr__(self): return f"Number({self.value})"
    def __lt__(self, other): return note(self.value < other.value)
    def __eq__(self, other): return note(self.value == other.value)
    def __add__(self, other): return Number(note(self.value + other.value))
    def __radd__(self, other): return Number(note(other + self.value))
    def __bool__(self): return note(self.value != 0)

class Mortal(Number):
    def __del__(self): log.append(("del", self.value))

def mortals(*values):
    for value in values:
        log.append(("make", value))
        yield Mortal(value)

def giving(name, result):
    return type("Giver", (), {name: lambda self, *rest: note(result)})()

@contextlib.contextmanager
def managed(catch=()):
    try:
        yield note("enter")
    except catch as error:
        note(error)
    finally:
        note("exit")

def describe(error):
    places, entry = [], error.__traceback__
    while entry:
        places.append((entry.tb_frame.f_code.co_name, entry.tb_lineno))
        entry = entry.tb_next
    more = getattr(error, "__notes__", None), getattr(error, "name", None), repr(error.__context__)
    return repr(error), places, more
"""

# At every step of these an execution can be saved.
OPEN = """
    next(each(1))
    g = each(1); next(g); next(g)
    next(each(), 5), next(each(1), 5)
    next(failing())
    next(failing(), 5)
    next(failing(error=StopIteration), 5)
    next(Counting(1)), next(Counting(0), 7)
    next(Counting(0))
    next(Bag(1))
    next(each(1), 2, 3)
    g = each(1, 2); g.send(None), g.send(4), g.send(5)
    each(1).send(4)
    g = each(1, 2); next(g); g.throw(KeyError("thrown"))
    g = each(1, 2); next(g); g.throw(StopIteration)
    g = each(1, 2); next(g); g.throw(5)
    g = (next(g) for _ in "a"); next(g)
    sum(each(1, 2, True))
    sum(each(1, 2), 10), sum(each(), start=2.5), sum(each([1], [2]), [])
    sum(each("a"), "")
    sum(each(b"a"), b"")
    sum(each(1, "a", 2))
    sum(each(0.1, 0.1, 0.1, 1e100, 1, -1e100))
    sum(each(1, 2**62, 2**62, 0.1, 0.2, 1e100, 0.3, -1e100))
    sum(each(-5, 2**63, -2**63, 0.1, 1e100, 0.3, -1e100))
    sum(each(0.1, 1e100, 2**70, 0.3, -1e100)), sum(each(1e16, 1, 1, True, -1e16))
    sum(each(1.0, 10**400))
    sum(each(-0.0), -0.0), sum(each(1e308, 1e308, -1e308)), sum(each(float("inf"), 1.0, 0.1))
    sum(each(0.1, 1j, 1e100, 0.1 + 1e100j, 3, -1e100 - 1e100j))
    sum(each(0.1, 0.2, Number(1), Number(2)))
    sum([Number(1), Number(2)])
    sum(failing(1, 2))
    sum(each(1), 2, 3)
    sum(iterable=each(1))
    any(each(0, "", 3, 4)), any(each()), all(each(1, 0, 2)), all(each())
    any(each(Number(0), Number(1))), all([Number(1), Number(0)])
    any(failing(0))
    min(each(3, 1, 2)), max(each(3, 1, 3.0)), min(each(), default=None)
    min(each())
    max(each(), key=note)
    min(3, 1, 2, key=note), max([1, -2], key=lambda n: note(abs(n))), max(each(1, 2), key=None)
    min(1, 2, key=note, default=0)
    min(1, key=note)
    min(each(1, "a"))
    max(each(1, "a"))
    min(each(1), key=5)
    min(each(1), other=5)
    min(Number(2), Number(1)), max([Number(1), Number(2)])
    max(a := giving("__gt__", 1), a) is a, sum([giving("__radd__", 1)]), any([giving("__len__", 0)])
    sorted(each(3, 1, 2)), sorted(each(3, 1, 2), reverse=True)
    sorted([3, 1, 2], key=lambda n: note(-n)), sorted("bAa", key=lambda c: c.lower(), reverse=True)
    sorted([1, "a"], key=note)
    sorted([1, 2], key=fail)
    sorted(5, key=note)
    sorted([1], key=caller), list(map(caller, "a")), functools.partial(caller)()
    items = [3, 1, 2]; items.sort(key=lambda n: note(len(items)) - n); items
    items = [3, 1]; note(items); items.sort(key=lambda n: items.append(n) or n)
    items = [3, 1]; attempt(lambda: items.sort(key=fail)); items
    list(each(1, 2)), tuple(each(1, 2)), set(each(1, 2, 1))
    list(Bag(1, 2)), tuple(Bag(1, 2)), set(Bag(1)), sorted(Bag(2, 1)), sum(Bag(1))
    list(Counting(2)), tuple(Counting(2)), max(Counting(2))
    list(failing(1))
    list(each(1), 2)
    list(note)
    list(giving("__iter__", 5))
    set(each([]))
    dict(each((1, 2), [3, 4], "ab"), c=5), dict(Bag((1, 2))), dict(a=note)["a"] is note
    dict(each((1, 2), (1, 2, 3)))
    dict(each((1, 2), (3, 4), 5))
    dict(each(([], 2)))
    dict(zip("ab", each(1, 2)))
    entries = {1: 0}; attempt(lambda: entries.update(failing((1, 2)))); entries
    items = [0]; attempt(lambda: items.extend(failing(1, 2))); items
    members = {0}; members.update(each(1)); members
    "-".join(each("a", "b")), b"".join(each(b"a")), "".join(Bag("a")), "".join(map(str, each(2)))
    "".join(each("a", 1))
    "".join(giving("__iter__", 5))
    "".join(note)
    list(map(note, "ab")), list(map(str, each(1))), list(map(operator.add, each(1, 2), [3]))
    list(map(lambda a, b: note(a + b), [1], each(3, 4))), list(map(Number, [1]))
    list(map(fail, "a"))
    list(map(functools.partial(fail, error=StopIteration), "a"))
    next(map(str, each()))
    list(map(max, each(1, 2), [3], strict=True))
    list(map(max, each(1), [3, 4], strict=True))
    local = 4; list(map(eval, each("local")))
    list(filter(note, [0, 1])), list(filter(None, each(0, 1))), list(filter(bool, each(0, Number(1))))
    list(zip(each(1, 2), "a")), list(zip("a", each(1, 2))), list(zip(each(1), "a", strict=True))
    list(zip(each(1, 2), "a", strict=True))
    list(zip(each(1), "a", "ab", strict=True))
    list(zip(each(1, 2), "ab", "a", strict=True))
    list(zip("", failing(), strict=True))
    g = each(1, 2, 3); list(zip(g, g))
    list(enumerate(each("a", "b"), 5)), list(enumerate(each("a", "b"), sys.maxsize))
    e = enumerate(failing("a")); attempt(lambda: list(e)); e.__reduce__()[1][1]
    [pair for pair in enumerate(zip(map(note, "ab"), filter(None, each(0, 1))))]
    list((lambda: (note((yield from map(note, "ab")))))())
    list((lambda: (note((yield from Counting(1)))))())
    a, b = each(1, 2); a, b
    a, b = each(1)
    a, b = each(1, 2, 3, 4)
    a, b = failing(1, 2)
    a, = map(note, "a"); () = each(); a
    a, *b, c = each(1, 2, 3, 4); *d, = Counting(2); a, b, c, d
    a, *b, c = each(1)
    a, b, *c = each(1)
    [0, *each(1)], (*Bag(1), 2), {*each(1)}, max(*each(1, 2)), max(0, *each(1)), dict(*each(), a=1)
    max(*failing(1))
    2 in each(1, 2, 3), 5 not in map(note, [1]), Number(1) in [Number(0), Number(1)]
    functools.reduce(lambda a, b: note(a + b), [1, 2, 3]), functools.reduce(max, each(), 1)
    functools.reduce(note, [])
    functools.reduce(note, 5)
    functools.partial(note, 1)(), functools.partial(lambda *a, **k: (a, k), 1, b=2, c=3)(4, b=5)
    functools.partial(note, 1)(2)
    functools.partial(sum, start=1)(each(1))
    functools.partial(lambda *a: a, getattr(functools, "Placeholder", 0), 2)(1, 3)
    functools.partial(lambda *a: a, getattr(functools, "Placeholder", 0), 2)()
    f = functools.cache(lambda n: n and f(n - 1) + note(n)); f(3)
    f = functools.cache(note); f([])
    f = functools.cache(fail); attempt(lambda: f(1)); f(1)
    type("A", (), {"f": functools.cache(lambda self, n: note(n))})().f(1)
    Number(1) + Number(2), 1 + Number(2), Number(1) > Number(2), not Number(0)
    1 if Number(1) < Number(2) else 0, (0, 5 + Number(1))
    giving("__add__", NotImplemented) + giving("__radd__", 1)
    giving("__add__", NotImplemented) + giving("__radd__", NotImplemented)
    1 if giving("__lt__", Number(0)) < 1 else 2, 1 in giving("__contains__", 1)
    -giving("__neg__", 1), giving("__getitem__", 1)[0], giving("__getitem__", 1)[1:2]
    giving("__setitem__", 1)[0] = 1; giving("__setitem__", 1)[1:2] = 1; del giving("__delitem__", 1)[0]
    len(giving("__len__", 2)), abs(giving("__abs__", 2)), hash(giving("__hash__", -1))
    len(giving("__len__", -1))
    len(giving("__len__", "a"))
    len(giving("__len__", 2**70))
    hash(giving("__hash__", 2**70)), hash(giving("__hash__", 5)), hash(giving("__hash__", True))
    hash(giving("__hash__", "a"))
    bool(Number(0)), bool(Sized(1)), round(giving("__round__", 1)), reversed(giving("__reversed__", 1))
    int(giving("__int__", 1)), float(giving("__float__", 1.5)), list(iter(Bag(1)))
    int(giving("__int__", "a"))
    float(giving("__float__", 1))
    iter(giving("__iter__", 1))
    repr(Number(1)), str(Number(1)), str(giving("__str__", "a")), format(giving("__format__", "a"), "x")
    repr(giving("__repr__", 1))
    str(giving("__repr__", 1))
    str(giving("__str__", 1))
    format(giving("__format__", 1))
    format(Number(1), "x")
    f"{Number(1)} {Number(2)!r:>12} {giving('__str__', 'a')!s} {giving('__format__', 'b'):x}"
    type("A", (), {"p": property(lambda self: note(1))})().p
    a = type("A", (), {"p": property(None, lambda self, value: note(value))})(); a.p = 1
    a = type("A", (), {"f": note, "p": property(None, None, lambda self: note(1))})(); del a.p
    giving("__getattr__", 1).a, giving("__getattr__", int).a()
    type("A", (), {"__getattr__": lambda s, n: fail(error=AttributeError)})().a
    type("A", (), {"p": property(lambda s: s.q), "__getattr__": lambda s, n: getattr(1, n) if n == "q" else n})().p
    giving("__setattr__", 1).a = 1; del giving("__delattr__", 1).a
    type("A", (), {"d": type("D", (), {"__get__": lambda s, a, kind: s if a is None else note(1)})()})().d
    a = type("A", (), {"d": giving("__set__", 1), "e": giving("__delete__", 1)})(); a.d = 2; del a.e
    p = functools.cached_property(lambda self: note(1)); a = type("A", (), {"p": p})(); a.p, a.p
    type("A", (), {"__new__": lambda kind, n: note(n)})(1)
    type("A", (Exception,), {"__init__": lambda self, n: note(None)})(1)
    type("A", (list,), {"__init__": lambda self, n: note(n)})(1)
    with managed() as entered: note(entered)
    with managed(): fail()
    with managed(KeyError): fail()
    with managed(): fail(error=StopIteration)
    with contextlib.contextmanager(each)(): pass
    with contextlib.contextmanager(each)(1, 2): pass
    with type("A", (), {"__enter__": lambda s: note(1), "__exit__": lambda s, *e: Number(1)})(): fail()
    with contextlib.ExitStack() as stack: stack.enter_context(managed()); stack.callback(note, 1); fail()
    with contextlib.closing(giving("close", 1)): pass
    managed()(note)(1)
"""

# These depend on what saving does not keep, or have steps under host code.
OTHERS = """
    list(Sized(1)), tuple(Sized(1)), sorted(Sized(1)), [*Sized(1)], "".join(Sized("a")), set(Sized(1))
    a, *b = Sized(1, 2); max(*Sized(1, 2)), dict(Sized((1, 2)))
    any(mortals(0, 0, 1, 0)), all(mortals(1, 1)), 0
    min(mortals(2, 3, 1, 4)).value, max(mortals(2, 1, 3), key=lambda m: Mortal(-m.value)).value
    sum(mortals(1, 2, 3)), Number(9) in mortals(1, 2)
    len(list(filter(None, mortals(0, 1, 0)))), list(map(bool, mortals(0, 1)))
    list(map(lambda m: note(m.value), mortals(0, 1))), next(mortals(1, 2)).value, note(0)
    sorted(mortals(2, 1), key=lambda m: Mortal(m.value)) and note(0)
    functools.reduce(lambda a, b: Mortal(a.value + b.value), mortals(1, 2, 3)).value
    sorted([Number(2), Number(1)], key=note, reverse=1)
    sorted([1], key=note, reverse="a")
    f = functools.lru_cache(2)(note); [f(n) for n in (1, 2, 1, 3, 2, 1.0, 1)], f.cache_info()
    f = functools.lru_cache(None, True)(note); [f(value=n) for n in (1, 1.0, 1)], f.cache_info()
    f = functools.lru_cache(0)(note); f(1), f(1), f.cache_info()
    f = functools.cache(lambda n: f.cache_clear()); f(1), f.cache_info()
    f = functools.cache(lambda key: 1); key = giving("__hash__", 1); f(key), f((key,)), f(key)
    f = functools.cache(fail); attempt(lambda: f(1)); f.cache_info()
    dict(type("A", (Bag,), {"keys": lambda s: note("a"), "__getitem__": lambda s, k: 1})())
    dict(type("A", (Bag,), {"__getattr__": lambda s, n: getattr(1, note(n))})((1, 2)))
    odd = {"__iter__": lambda self: each("odd")}; [k(type("A", (k,), odd)()) for k in (set, dict, list, tuple)]
    odd = {"__iter__": lambda self: each("odd")}; ["".join(type("A", (k,), odd)("a")) for k in (set, list, tuple)]
    items = type("A", (list,), {"append": fail})(); items.extend(each(1)); items
    items = [1]; items.extend(n + 1 for n in items if n < 4); items
    dict(Bag(failing(1, error=TypeError)))
    dict(Bag((1, 2), failing(1, error=ValueError)))
    g = each(1); g.throw(KeyError)
    g = (lambda: (yield from each(1)))(); next(g); g.throw(KeyError)
    type(each()).send(5, None)
    f = functools.cache(lambda n: n and f(n - 1)); f(150)
    format(giving("__format__", "a"), 5)
    f = functools.cache(lambda n: n if n < 2 else f(n - 1) + f(n - 2)); f(4), f(4), f.cache_info()
    giving("__getattribute__", 1).a, functools.singledispatch(note)(1)
    a = type("A", (), {"d": giving("__get__", 1)})(); note(a.d); vars(a)["d"] = 2; a.d
    int(giving("__int__", 1), 10)
    1 in giving("__contains__", Number(1))
"""


def statements(text):
    return textwrap.dedent(text).strip().splitlines()


def program(statement):
    """One that logs the statement's last value, or else its exception."""
    *before, last = statement.split("; ")
    try:
        compile(last, "last", "eval")
    except SyntaxError:
        pass
    else:
        if not statement.startswith("with"):
            statement = "; ".join([*before, f"return {last}"])
    return f"""{PRELUDE}
def attempt(function):
    try:
        return function()
    except Exception as error:
        failures.append(error)

def case():
    {statement}

failures = []
def main():
    return attempt(case), log, failures
"""
