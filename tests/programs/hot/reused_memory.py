"""Tuples, cells, methods and slotted instances are made from dead ones, which leaves no trace."""

import gc
import weakref

order = []


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        order.append((self.name, len(order)))


class Slotted:
    __slots__ = ("second", "first")

    def __init__(self, first, second=None):
        self.first = first
        if second:
            self.second = second

    def method(self):
        return self.first


class Derived(Slotted):
    __slots__ = ("added",)


class Alike:
    __slots__ = ("first", "second")


def hot_members(turns):
    total = 0
    for n in range(turns):
        total += hasattr(Slotted(n, n % 2), "second") + Slotted(n).method()
    return total


def close_over(value):
    return lambda: value


def hashes(turns):
    return all(hash((n, n + 1)) == hash(tuple([n, n + 1])) for n in range(turns))


def cycle(name):
    items = [Noisy(name)]
    items.append((items, close_over(items)))


def unbound():
    def read():
        return late

    try:
        return read()
    except NameError:
        return "empty"
    late = 0


print(hashes(30_000), {(close_over(n)(), unbound())[1] for n in range(30_000)})
triple = Noisy("a"), (Noisy("b"), close_over(Noisy("c"))), Noisy("d")
del triple
print(hot_members(30_000))
Slotted(Noisy("first"), Noisy("second"))
derived = Derived(Noisy("first"), Noisy("second"))
derived.added = Noisy("added")
del derived
Slotted(Noisy("changed")).__class__ = Alike
watched = weakref.ref(Slotted(Noisy("receiver")).method, lambda _: order.append("method"))
Slotted.__del__ = lambda self: order.append(self.first)
Slotted("finalized")
del Slotted.__del__
cycle("e")
gc.collect()
print(order)

chain = None
for n in range(200_000):
    chain = (n, Slotted(chain).method) if n % 3 else (close_over(chain).__closure__[0],)
del chain
