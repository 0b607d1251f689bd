"""Exceptions that pass through two calls."""

def check(n):
    if n % 3 == 0:
        raise ValueError(n)
    return n

def parse(n):
    return check(n) + 1

def run():
    total = 0
    for n in range(90_000):
        try:
            total += parse(n)
        except ValueError:
            total -= 1
    return total
