"""Hot code calls objects, pops lists and adds bools, and each changes its mind halfway."""

from functools import cache, partial


class Adder:
    def __init__(self, amount):
        self.amount = amount

    def __call__(self, value, times=1):
        return value + self.amount * times


def compose(outer, inner):
    return lambda value: outer(inner(value))


def hot_total(turns):
    add, stack, total = Adder(3), [], 0
    chain = compose(compose(lambda n: n + 1, add), compose(lambda n: -n, lambda n: n * 2))
    for n in range(turns):
        if n == turns - 300:
            Adder.__call__ = lambda self, value: value / 2
        elif n == turns - 200:
            chain = compose(chain, chain)
        stack.append(chain(n) + 1000)
        total += max(stack[-1], stack.pop()) + (n % 3 == 0) - (n > 5) * True
        if n == turns - 100:
            try:
                stack.pop()
            except IndexError as error:
                print(error)
    return total, (turns > 0) & (turns > 1)


print(hot_total(110_000))


def hot_through_c(turns):
    add, half, total = partial(max, 5), cache(lambda n: n // 2), 0
    for n in range(turns):
        if n == turns - 200:
            add, half = half, Adder(1)
        total += add(n % 9) + half(n % 300)
    return total


print(hot_through_c(30_000))
