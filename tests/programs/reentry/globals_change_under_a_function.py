"""A load remembers where it last found a global, and the dict then changes in every way."""
import types

FIRST = SECOND = None


def template():
    return FIRST, SECOND, len


def attempt():
    try:
        return read()
    except NameError as error:
        return str(error)


class Colliding:
    def __hash__(self):
        return hash("SECOND")

    def __eq__(self, other):
        names.pop("FIRST", None)
        return False


class Rebinds:
    def __del__(self):
        names.clear()
        names.update(SECOND="again", FIRST="again")


names, fallback = {}, {"len": "builtin"}
names["__builtins__"] = fallback
read = types.FunctionType(template.__code__, names)
changes = [
    lambda: names.update(FIRST=[1], SECOND=[2]),
    names.clear,
    lambda: names.update(SECOND=[3], FIRST=[4]),
    names.popitem,
    lambda: names.update(len="global", FIRST=[5]),
    lambda: names.update(dict.fromkeys(map(str, range(300)))),
    lambda: names.pop("len"),
    fallback.clear,
    lambda: fallback.update(SECOND="hidden", len="back"),
    lambda: names.update(dict.fromkeys(map(str, range(50_000)))),
    lambda: names.update(FIRST=Rebinds()) or names.update(FIRST=[6]),
    lambda: names.update({0: 0}),
    lambda: names.clear() or names.update({Colliding(): 0, "SECOND": [7]}, FIRST=[8]),
]
for change in changes:
    change()
    print(attempt(), attempt())

module = types.ModuleType("module")
for change in [dict.clear, lambda names: names.update(value=[1]), dict.clear] * 2:
    change(vars(module))
    for _ in range(2):
        try:
            print(module.value)
        except AttributeError:
            print("absent")
