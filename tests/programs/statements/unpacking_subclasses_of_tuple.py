"""A subclass of tuple is unpacked by its own `__iter__`, and is freed before any target is set."""

from collections import namedtuple


class Pair(namedtuple("Pair", "first second")):
    def __del__(self):
        print("freed with", a, b)


def unpack(make):
    global a, b
    try:
        a, b = make()
    except ValueError as error:
        print(error)
    print(a, b)


a = b = None
unpack(lambda: Pair(1, 2))
unpack(lambda: namedtuple("Triple", "x y z")(1, 2, 3))
unpack(lambda: namedtuple("Single", "x")(1))
Pair.__iter__ = lambda self: iter("xy")
unpack(lambda: Pair(3, 4))
