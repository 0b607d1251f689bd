"""A default, global, builtin, cell or class that changes in a hot loop counts from the next turn."""
SOURCE = """
RATE = 2
class Shape:
    sides = 3
    def __init__(self): self.size = 5
    def area(self): return self.size * self.sides
class Other(Shape):
    def area(self): return -1
def scaled(n, by=3, *, plus=1): return abs(n) * by * RATE + plus
def make(step): return lambda n: n + step
shape, stepped = Shape(), make(4)

def hot_total(turns, change):
    total = 0
    for n in range(30_000):
        total += 1
    for n in range(turns):
        if n >= turns - 200 or n % 16 == 0:
            change(n == turns - 100)
        total += scaled(n) + shape.area() + stepped(n)
    return total
"""
for change in [
    "scaled.__defaults__ = (0.5,)",
    "scaled.__defaults__ = (7, 8)",
    "scaled.__kwdefaults__['plus'] = 2 ** 70",
    "scaled.__kwdefaults__ = {'other': 0, 'plus': 9}",
    "RATE = 2.5",
    "abs = float",
    "scaled = abs",
    "stepped.__closure__[0].cell_contents = 0.25",
    "Shape.sides = 4",
    "Shape.size = property(lambda self: 11)",
    "Shape.area = Other.area",
    "shape.area = int",
    "shape.__class__ = Other",
    "shape.__dict__ = {'size': 1, 'sides': 1}",
]:
    names = {}
    exec(SOURCE, names)
    print(change, names["hot_total"](2000, lambda now: now and exec(change, names)))
