"""Searches that the VM makes by itself agree with the host's for unusual keys."""


class Aloof(str):
    __eq__, __ne__, __lt__ = object.__eq__, object.__ne__, object.__lt__
    __le__, __gt__, __ge__ = object.__le__, object.__gt__, object.__ge__
    __hash__ = str.__hash__


def compare(left, right):
    return left == right, left != right, left in [right], right in {left}, {left: 1}.get(right)


for _ in range(3):
    print(compare(Aloof("a"), "a"), compare("a", Aloof("a")), compare(Aloof("a"), Aloof("a")))


class Fickle:
    def __hash__(self):
        return 7


# From 3.14 a tuple keeps its hash. Before that, a key is found only if it is met by chance.
keys = [(Fickle(), n) for n in range(100)]
table, members = dict.fromkeys(keys), set(keys)
del Fickle.__hash__
print(all(key in table for key in keys), all(key in members for key in keys))
