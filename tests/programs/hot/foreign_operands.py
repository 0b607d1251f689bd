"""Hot code works on the host's own containers and numbers, whose methods call back and fail."""

import sys
import traceback
from collections import defaultdict, deque
from decimal import Decimal


def where():
    frame = sys._getframe(2)
    return frame.f_code.co_name, frame.f_lineno, frame.f_locals.get("n")


class Vague:
    """What a comparison gives in place of a bool."""

    def __bool__(self):
        print("tested", where())
        return False

    def __del__(self):
        print("freed", where())


class Item:
    def __eq__(self, other):
        print("compared", where())
        return False

    def __lt__(self, other):
        return Vague()


class Own(bytearray):
    def __getitem__(self, key):
        return 7 if type(key) is int else ""


def missing():
    if len(counts) % 1_000 == 999:
        raise LookupError(where())
    return 0


counts = defaultdict(missing)


def report(error):
    last = traceback.extract_tb(error.__traceback__)[0]
    print(repr(error), last.lineno, last.colno, last.end_colno)


def hot_containers(turns):
    queue, data, total = deque([1, 2]), bytearray(4), 0
    for n in range(turns):
        try:
            data[n % 4] = 256 if n == 28_000 else n % 256
            total += data[n % 3] + queue[2 if n == 28_100 else -1] + len(data[::2])
            if queue and n % 5 in queue:
                total += not queue
            total += n % 7 not in queue
            counts[n // 10] += 1
        except (LookupError, ValueError) as error:
            report(error)
            counts[n // 10] = 0
        queue[0] = Item() if n == 29_000 else n % 3
        if n == 29_500:
            data = Own(4)
    return total, data[0], sum(counts.values())


def hot_operators(turns):
    total, price, items = 0, Decimal("0.5"), []
    for n in range(turns):
        pair = (Item() if n in (28_000, 29_000) else n % 3, n)
        try:
            if pair < (1, 5_000):
                total += 1
            kept = pair < (2, 0)
            price = price * (None if n == 28_500 else 3) % 101
            same = items
            items += [n]
            total += (same is items) + (n * 2**70 - n * 2**70 is total * 0) + len(pair + pair)
        except TypeError as error:
            report(error)
        kept = None
    return total, price, len(items), kept


def record(key, value):
    return {"key": key, "value": value, 3: None}


def hot_displays(turns):
    total = 0
    for n in range(turns):
        key = {28_000: 1, 28_100: 1.0, 28_200: []}.get(n, n % 2 + 2)
        try:
            made = {1: Vague() if n in (27_000, 28_000) else n + 0.5, key: n * 1_000}
        except TypeError as error:
            report(error)
        number = n + 1_000
        total += len(made) + len({}) + (record(key, number)["value"] is number)
        made = {}
    return total, record(1, 2)


print(hot_containers(30_000))
print(hot_operators(30_000))
print(hot_displays(30_000))
