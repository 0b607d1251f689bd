"""Operators, `super` and `hasattr` follow the host for methods that are not plain functions."""

import weakref
from array import array
from collections import deque
from functools import partialmethod, singledispatchmethod


def show(action):
    for _ in range(3):
        try:
            print(action())
        except (AttributeError, TypeError) as error:
            print(repr(error))


for base, arguments in (list, [[1]]), (deque, [[1]]), (bytearray, [b"a"]), (array, ["b", [1]]):

    class Vector(base):
        def __add__(self, other):
            return "added"

        def __mul__(self, other):
            return "scaled"

    def in_place():
        results = [Vector(*arguments) for _ in range(3)]
        results[0] *= 3
        results[1] *= 0.5
        results[2] += base(*arguments)
        return results

    show(in_place)


class Partial:
    def __add__(self, other):
        return "add"

    def __sub__(self, other):
        return "sub"

    __radd__ = partialmethod(lambda self, other, name: name, name="radd")

    @singledispatchmethod
    def __rsub__(self, other):
        return "rsub"


class Derived(Partial):
    pass


show(lambda: (Partial() + Derived(), Partial() - Derived(), Derived() + Partial()))


class Declining:
    __eq__ = __add__ = lambda self, other: NotImplemented


class Unbindable:
    @property
    def __eq__(self):
        raise AttributeError("not here")

    __radd__ = __eq__


show(lambda: Declining() == Unbindable())
show(lambda: Declining() + Unbindable())


class Borrower:
    upper, add = str.upper, int.__add__
    handler = Declining()


class Heir(Borrower):
    def inherited(self):
        return type(super().handler).__name__


show(lambda: hasattr(Borrower(), "upper"))
show(lambda: hasattr(Borrower(), "add"))

show(Heir().inherited)
weakref.finalize(Borrower.handler, show, Heir().inherited)
Borrower.handler = "new"


class Mixin:
    tags = ["old"] * 3


class Mixing(type):
    def mro(cls):
        return [cls, Mixin, object]


class Mixed(metaclass=Mixing):
    def inherited(self):
        return super().tags


show(Mixed().inherited)
kept, Mixin.tags = Mixin.tags, "new"
show(Mixed().inherited)
