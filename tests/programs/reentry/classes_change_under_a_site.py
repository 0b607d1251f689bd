"""Attribute instructions remember classes, which then change or die."""
import gc
import warnings


def read(it):
    return it.value


def call(it):
    return it.method()


def write(it, value):
    it.value = value


def show(it):
    for _ in range(3):
        seen = []
        for action in (read, call):
            try:
                seen.append(action(it))
            except AttributeError:
                seen.append("absent")
    print(seen)


class Runs:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        self.action()


class Base:
    value = ["base"]

    def method(self):
        return "base"


class Child(Base):
    pass


class Other:
    method = lambda self: "other"


it = Child()
for change in [
    lambda: None,
    lambda: setattr(Base, "value", ["changed"]),
    lambda: setattr(Child, "value", property(lambda self: "property")),
    lambda: delattr(Child, "value"),
    lambda: write(it, ["own"]),
    lambda: [setattr(it, f"extra{n}", n) for n in range(40)],
    lambda: setattr(it, "method", lambda: "own"),
    lambda: vars(it).clear(),
    lambda: setattr(it, "__dict__", {0: 0, "value": "new dict"}),
    lambda: setattr(Child, "__bases__", (Base,)) or delattr(Base, "method"),
    lambda: setattr(it, "__class__", Other),
    lambda: delattr(it, "__dict__"),
]:
    change()
    gc.collect(0)
    show(it)


# A method and a getter that remove themselves as they run.
class Fleeting:
    def method(self):
        del Fleeting.method
        return "once"

    @property
    def value(self):
        del Fleeting.value
        return "once"


it = Fleeting()
print(read(it), call(it))
show(it)


# The value that a store replaces changes the instance.
class Slotted:
    __slots__ = ("value",)


for cls in (Other, Slotted):
    for action in (lambda: write(it, "inner"), lambda: delattr(it, "value")):
        it = cls()
        write(it, 0)
        write(it, Runs(action))
        write(it, "outer")
        show(it)

# New classes take the addresses of dead ones.
for number in range(6):
    show(type("Brief", (), {"value": [number], "method": lambda self, n=number: n})())
    gc.collect(1)


# A lookup in the class runs Python code, which removes what the lookup before it found.
class Colliding:
    def __hash__(self):
        return hash("__getattribute__")

    def __eq__(self, other):
        if armed:
            armed.pop().value = "replaced"
        return False


armed = []
with warnings.catch_warnings(action="ignore"):
    Odd = type("Odd", (), {Colliding(): 0, "value": bytearray(600), "__getattr__": print})
it = Odd()
Odd.touched = True
armed.append(Odd)
print(read(it), read(it))
