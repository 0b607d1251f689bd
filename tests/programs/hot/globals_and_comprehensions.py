"""Hot code stores globals and saves the variables of comprehensions, as finalizers look on."""

import sys

count, last = 0, None


class Loud:
    def __del__(self):
        print("freed in", sys._getframe(1).f_code.co_name, count, type(last).__name__)


def hot_bump(value):
    global count, last
    before, count = count, count + 1000
    last = value
    return before


def hot_total(turns):
    total = 0
    for n in range(turns):
        total += count + hot_bump(Loud() if n % 50_000 == 49_999 else (n, [n])) + count
    return total


def hot_shadowing(turns):
    seen = set()
    for n in range(turns):
        if n % 40_000 == 39_999:
            item = n
        doubled = [item * 2 for item in (n, 1)]
        if n % 20_000 == 0:
            try:
                seen.add((item, doubled[1]))
            except UnboundLocalError:
                seen.add((None, doubled[1]))
    return sorted(seen, key=repr)


print(hot_total(110_000), count)
print(hot_shadowing(110_000))
