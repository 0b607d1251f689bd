"""A value that is stored in an object on its last reference is finalized there, in a real frame."""

import sys


class Box:
    __slots__ = ("item",)


class Noisy:
    def __del__(self):
        global shared
        shared = None
        print("freed in", sys._getframe(1).f_code.co_name)


def take(items):
    return items.pop()


def attribute(owners, values):
    owners.pop().item = values.pop()


def item(owners, values):
    take(owners)[0] = values.pop()


def appended(owners, values):
    owners.pop().append(values.pop())


def rebound(owners, values):
    owner = owners.pop()
    owner = owner.append(values.pop())


def hot_attribute(owners, values):
    return shared, attribute(owners, values)


def hot_item(owners, values):
    return shared, item(owners, values)


def hot_appended(owners, values):
    return shared, appended(owners, values)


def hot_rebound(owners, values):
    return shared, rebound(owners, values)


def run(hot, make):
    global shared
    for n in range(30_000):
        shared = [n]
        result = hot([make()], [Noisy() if n % 10_000 == 9_999 else "plain"])
        if result != ([n], None):
            print("wrong at", n)


def hot_replaced(owners, number):
    owners.pop().item = number + 0.5


def old_values_are_freed():
    witness = object()
    before = sys.getrefcount(witness)
    for n in range(30_000):
        owners = [Box()]
        owners[0].item = [witness]
        hot_replaced(owners, n)
    return sys.getrefcount(witness) == before


print(old_values_are_freed())
run(hot_attribute, Box)
run(hot_item, lambda: [None])
run(hot_appended, list)
run(hot_rebound, list)
