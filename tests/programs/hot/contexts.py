"""Hot code enters context managers, which fail, swallow errors and change halfway."""

import sys


class Depth:
    level = 0

    def __init__(self, n):
        self.n = n

    def __enter__(self):
        if self.n == 29_000:
            raise KeyError(sys._getframe(1).f_lineno)
        Depth.level += self.n % 2
        return self.n + 1000

    def __exit__(self, kind, error, traceback):
        return kind is ZeroDivisionError


class Quiet:
    def __enter__(self):
        return self

    def __exit__(self, *details):
        pass


def guarded(manager, n):
    with manager as same:
        return n + (same is manager)


def hot_total(turns):
    result, quiet = 0, Quiet()
    for n in range(turns):
        try:
            with Depth(n) as value:
                result += value // (n % 7_000) + guarded(quiet, n)
        except (KeyError, TypeError) as error:
            print(error)
        if n == 29_200:
            Depth.__exit__ = lambda self, *details: print(details)
        elif n == 29_201:
            Depth.__exit__, Quiet.__enter__ = Quiet.__exit__, lambda self: 0
        elif n == turns - 2:
            del Quiet.__exit__
    return result


print(hot_total(30_000), Depth.level)
