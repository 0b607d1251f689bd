"""Hot arithmetic on small ints stays exact when they outgrow a word, or stop being ints."""
SOURCE = """
def hot_results(pairs):
    results = []
    for a, b in pairs:
        try:
            results.append({})
        except (ArithmeticError, ValueError) as error:
            results.append(repr(error))
    return results
"""
edges = [0, -1, 3, 64, True, 0.5, -0.0, 1e308, 2 ** 53 + 1, float(2 ** 53)]
edges += [sign * 2 ** power + offset for power in (30, 62, 63) for sign in (1, -1) for offset in (-1, 0)]
pairs = [(a, b) for a in edges for b in edges]
for expression in ["a + b", "a - b", "a * b * b", "a // b", "a % b", "a / b", "-a", "abs(a)", "a < b", "a == b"]:
    names = {}
    exec(SOURCE.format(expression), names)
    print(expression, names["hot_results"]([(5, 3)] * 30_000 + pairs)[-len(pairs):])

def hot_growth(turns):
    total, shifted = 1, 0
    for n in range(turns):
        total = total * 3 + 1 if n > turns - 90 else n
        shifted = n << (n - turns + 90 if n > turns - 90 else 1)
    return total, shifted

print(hot_growth(30_000))


def hot_divided(pairs):
    for left, right in pairs:
        quotient, rest = divmod(left, right)
        yield quotient, rest, quotient is left, rest is left


odd = [(-7, 2), (7, -2), (-(2**60), 1), (1000, 2**40), (2**40, 1), (7.5, 2), (True, 1), (1, 0)]
try:
    for index, found in enumerate(hot_divided([(n + 300, 7) for n in range(30_000)] + odd)):
        if index >= 29_999:
            print(found)
except ZeroDivisionError as error:
    print(error)
