"""Instances, iterators and functions that hot code makes start clean, whatever had their memory."""
import abc, gc, sys, weakref

class Pair:
    def __init__(self, left, right):
        self.left, self.right = left, right

class Reversed(Pair, metaclass=abc.ABCMeta):
    def __init__(self, left, right):
        self.right, self.left = right, left

class Noisy:
    def __init__(self, name):
        self.name = name
    def __del__(self):
        print("freed", self.name, sys._getframe(1).f_lineno)

def hot_pairs(turns, disturb):
    for n in range(turns):
        pair = Pair(n, n / 2) if n % 2 else Reversed(n, str(n))
        if n == turns - 3:
            seen = disturb(pair)
    return seen, vars(pair), gc.is_tracked(pair)

def fill(pair):
    pair.right, pair.left = Noisy("right"), Pair(Noisy("inner"), pair.left)

def forget(pair):
    del pair.left

def finalize(pair):
    Pair.__del__ = lambda self: print("finalized", self.left)

def make_abstract(pair):
    del Pair.__del__
    Reversed.__abstractmethods__ = frozenset(["missing"])

for disturb in fill, forget, vars, lambda pair: weakref.ref(pair, lambda _: print("gone")), finalize:
    seen, *rest = hot_pairs(30_000, disturb)
    print(seen if isinstance(seen, dict) else None, rest)
Pair.__del__ = lambda self: None
try:
    hot_pairs(100, make_abstract)
except TypeError as error:
    print("abstract" in str(error))

Reversed.__abstractmethods__ = frozenset()

def hot_chain(length):
    head = Noisy("tail")
    for _ in range(length):
        head = Pair(head, head)
    return head

hot_chain(200_000)

def class_dies():
    class Brief(Pair):
        pass
    hot = [Brief(n, n).left for n in range(200)]
    return weakref.ref(Brief), len(hot)

brief, count = class_dies()
gc.collect()
print(brief(), count, hot_pairs(100, id)[1:])

def hot_ranges(start, stop, step):
    found = []
    for n in range(stop):
        found.append(n)
    for n in range(start, stop):
        found.append(n)
    for n in range(start, stop, step):
        found.append(n)
    return found, (n for n in range(start, stop, step))

bounds = range(-4, 5)
for _ in range(20):
    every = [hot_ranges(a, b, c) for a in bounds for b in bounds for c in bounds if c]
print(hash(tuple((*found, *rest) for found, rest in every)))
for odd in (1, 3, 0), (0, 2, 2 ** 62), (1, -2, -2 ** 70), (True, 3, True), (0, 2.0, 1):
    try:
        found, rest = hot_ranges(*odd)
        print(found, [*rest])
    except (TypeError, ValueError) as error:
        print(error)

def hot_first(make):
    for item in make():
        return sys._getframe().f_lineno

for n in range(30_000):
    hot_first(lambda: [n, n] if n % 2 else (n,))
print(hot_first(lambda: [Noisy("in a list")]), hot_first(lambda: (Noisy("in a tuple"),)))

def adder(amount):
    def add(value, times=amount % 3):
        return value + amount * times
    return add

def hot_closures(turns):
    total = 0
    for n in range(turns):
        add = adder(n)
        total = add(total) % 1009
    return total, add.__module__, add.__defaults__, add.__closure__[0].cell_contents, add is adder(n)

print(hot_closures(30_000))
own_name, __name__ = __name__, "renamed"
print(hot_closures(100))
__name__ = own_name

def swap(left, right):
    return right, left

def remember(table, key, value):
    table[key] = value

def hot_pairs_returned(left, right, table, turns):
    for n in range(turns):
        left, right = swap(left, right)
        old = table["last"]
        remember(table, "last", n + 0.5)
        remember(table, n % 3, left)
        same, other = swap(n + 1000, old)
    return left, right, old, same, other, len(table)

table = {"last": 0}
print(hot_pairs_returned(1, 2.5, table, 30_001))
table[1] = Noisy("in a dict")
print(hot_pairs_returned(1, 2, table, 3), hot_pairs_returned(Noisy("swapped"), 2, table, 3)[2:], table.clear())
