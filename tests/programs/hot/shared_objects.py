"""Hot code sees each store and each release, by whichever name it reached the object."""

import sys

order = []


class Noisy:
    def __init__(self, name, last_words=None):
        self.name, self.last_words = name, last_words

    def __del__(self):
        if self.last_words:
            self.last_words()
        order.append(self.name)


def unpack_again(pair, new):
    first, second = pair
    second = None
    pair[1] = new
    first, second = pair
    return second


def unpack_new(old, new):
    pair = [0, old]
    pair[-1] = new
    _, second = pair
    return second


def hot_unpacking(turns):
    wrong = 0
    for n in range(turns):
        wrong += unpack_again([n, [n]], n) is not n
        wrong += unpack_new("old", n) is not n
    return wrong


class Point:
    def __init__(self, n):
        self.x, self.y = 1.5, n


def read_across_a_release(owner, twin):
    before = twin.y
    owner = 0.5 * twin.x
    return twin.y


def hot_shared_dicts(turns):
    """From 3.13 the dict's values lie in its first owner, until that is freed.

    A read of their old place shows only with the checking allocator.
    """
    wrong = 0
    for n in range(turns):
        twin, owners = Point(0), [Point(n)]
        twin.__dict__ = owners[0].__dict__
        kept = owners[0] if n < turns - 1000 else None
        wrong += read_across_a_release(owners.pop(), twin) is not n
    return wrong


def forget_rest(*rest):
    rest = None
    return 1


def forget_named(**named):
    named, other = divmod(7, 2)
    return 1


def hot_rebound_collectors(turns):
    late = 0
    for n in range(turns):
        forget_rest(Noisy(n))
        forget_named(item=Noisy(n))
        late += order != [n, n]
        order.clear()
    return late


def hot_repeated_targets(values):
    a, b = values.pop(), values.pop()
    a, b, a = values.pop()
    a, a, b = values.pop()


def orders_of_repeated_targets(turns):
    orders = set()
    for _ in range(turns):
        hot_repeated_targets([(Noisy("first"), 2, 3), (1, Noisy("new b"), 3), Noisy("b"), Noisy("a")])
        orders.add(tuple(order))
        order.clear()
    return orders


class Nest:
    def __init__(self):
        self.witness = Noisy("instance")
        self.row = [None, Noisy("list")]


def drop_row():
    nest.row = None


def drop_nest():
    global nest
    nest = None


def hot_stores():
    nest.row[0] = 0
    nest.item = 0


def owners_outlive_their_stores(turns):
    global nest
    orders = set()
    for _ in range(turns):
        nest = Nest()
        nest.row[0], nest.item = Noisy("item", drop_row), Noisy("attribute", drop_nest)
        hot_stores()
        orders.add(tuple(order))
        order.clear()
    return orders


print(hot_unpacking(30_000), hot_shared_dicts(30_000), hot_rebound_collectors(30_000))
print(orders_of_repeated_targets(110_000))
orders = owners_outlive_their_stores(110_000)
# From 3.14 the host's own order changes when its code is warm.
print(sys.version_info >= (3, 14) or orders)
