# What class and mapping patterns ask of their subject, and what they refuse.
def attempt(source, /, **names):
    try:
        exec(source, globals() | names)
    except BaseException as error:
        print(repr(source), "->", repr(error), repr(error.__context__))

import collections

class Point:
    __match_args__ = ("x", "y")
    x, y = 1, 2
    @property
    def broken(self):
        raise KeyError("broken")

class Listed:
    __match_args__ = ["x"]
class Numbered:
    __match_args__ = (1,)
class Text(str):
    pass
class Key:
    one, same, name, unhashable = 1, 1.0, "a", []

growing = collections.defaultdict(int, a=1)
for subject, pattern in [
    ("Point()", "Point(a, y=b)"), ("Point()", "Point(a, x=b)"), ("Point()", "Point(a, b, c)"),
    ("Point()", "Point(z=a)"), ("Point()", "Point(broken=a)"), ("Listed()", "Listed(a)"),
    ("Numbered()", "Numbered(a)"), ("Text('t')", "Text(a)"), ("1", "int(a, real=b)"),
    ("1", "int(a, b)"), ("1", "object(a)"), ("1", "len()"), ("{1: 2}", "{Key.one: a, Key.same: b}"),
    ("{'a': 2}", "{'a': a, Key.name: b}"), ("{1: 2}", "{Key.unhashable: a}"), ("growing", "{'b': a}"),
    ("{1: 2, 3: 4}", "{Key.unhashable: a}"), ("{1: 2, 3: 4}", "{Key.one: a, Key.same: b}"),
    ("{'a': 2, 3: 4}", "{'a': a, Key.name: b}"), ("growing", "{'a': a, **b}"), ("'ab'", "[a, b]"),
    ("collections.deque('abc')", "[a, *b]"), ("range(9)", "[a, *_, b]"), ("{}", "[]"), ("[]", "{}"),
]:
    attempt(f"a = b = None\nmatch {subject}:\n case {pattern}: print(a, b)\n case _: print('no match')")
print(growing)
