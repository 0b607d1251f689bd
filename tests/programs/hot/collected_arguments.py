"""Hot code collects `*args` and `**kwargs` and passes them on, through wrappers that keep count."""

import functools
import sys

log = []


class Noisy:
    def __del__(self):
        log.append(sys._getframe(1).f_code.co_name)


def counted(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        wrapper.calls += 1
        return function(*args, **kwargs)

    wrapper.calls = 0
    return wrapper


@counted
def double(n):
    return 2 * n


@counted
def digits(n, base=10):
    total = 0
    while n:
        n, digit = divmod(n, base)
        total += digit
    return total


def keep(first, *rest, flag=False, **named):
    for _ in range(1):
        return first, rest, named


def hot_total(turns):
    result = 0
    for n in range(turns):
        result += double(n) + digits(n, 7)
        first, rest, named = keep(big := n + 1000, big, n * 0.5, flag=True, same=big)
        assert first is rest[0] is named["same"] and list(named) == ["same"]
        named["n"] = n
        if n % 10_000 == 9_999:
            print(rest, named, digits(n), digits(n, base=2))
            keep(0, Noisy(), other=Noisy())
            log.append("after")
        if n == 29_000:
            double.__dict__ = {"calls": 0.5}
        elif n == 29_500:
            double.__wrapped__ = None
            del digits.calls
    return result


def hot_spreads(turns):
    def three(a, b, c):
        for _ in range(1):
            return a + b + c

    result, options = 0, {}
    for n in range(turns):
        arguments = (n, 1, 2) if n % 9_000 else [n, 1, 3] if n % 2_000 else (n,)
        if n == 29_000:
            options["c"] = 1
        try:
            result += three(*arguments, **options)
        except TypeError as error:
            log.append(str(error))
            options.clear()
    return result


try:
    hot_total(30_000)
except AttributeError as error:
    print(error, error.__traceback__.tb_next.tb_frame.f_locals["result"])
print(double.calls, hot_spreads(30_000), log)
