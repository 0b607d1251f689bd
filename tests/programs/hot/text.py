"""Hot code joins, orders and formats strings, and meets what only looks like one."""

import sys


class Loud(str):
    def __add__(self, other):
        return f"loud at line {sys._getframe(1).f_lineno}"

    def __lt__(self, other):
        return "less"

    def __format__(self, specification):
        return Loud("formatted")

    def __del__(self):
        print("freed in", sys._getframe(1).f_code.co_name)


class Count(int):
    def __str__(self):
        return "many"


WORDS = ["", "a", "ab", "b", "\xe9", "a\u20ac", "\U0001f600", "\x7f"]
ODD = {29_000: Loud, 29_100: lambda: b"x", 29_200: lambda: None, 29_300: Count, 29_400: bool}


def joined(left, right):
    return left + right


def label(name, number):
    return f"{name}:{number}"


def hot_words(turns):
    seen = set()
    for n in range(turns):
        left, right = ODD[n]() if n in ODD else WORDS[n % 8], WORDS[n // 8 % 8]
        try:
            seen.add((label(left, n % 3), f"{left!s}{right}", "%s=%r" % (left, right)))
            seen.add((joined(left, right), left + right + left, left + "" is left))
            seen.add((left < right, left <= right, left > right, "a" <= left <= "z"))
        except TypeError as error:
            print(error)
        left = None
    return sorted(map(ascii, seen))


def hot_numbers(turns):
    seen = []
    for n in range(turns):
        number = ODD[n]() if n >= 29_300 and n in ODD else (n - 20_000) ** (n % 4 + 1)
        digit = f"{n % 10}"
        texts = f"{number}", f"{number!r}", f"{n * n - 7}|{-n}", digit is f"{n % 10}", digit
        if n % 997 == 0 or n in ODD:
            seen.append(texts)
    return seen


def hot_growth(turns):
    """A string grows in place only while nothing else has it."""
    text, kept = "", []
    for n in range(turns):
        text += WORDS[n % 4 if n < 29_000 else n % 8]
        if n % 500 == 0:
            kept.append(text)
            text += text
            kept.append(text)
            text = text[-3:]
    return [len(one) for one in kept], ascii(text[-20:])


print(*hot_words(30_000), sep="\n")
print(*hot_numbers(30_000), sep="\n")
print(hot_growth(30_000))
