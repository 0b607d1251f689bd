"""Finalizers and weak reference callbacks take a function apart while it is called."""
import gc
import weakref


class Runs:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        self.action()


def other(a=None, b=None, *, c=None):
    return "other"


def make():
    def target(a, b=[1], *, c=[2]):
        a = None
        gc.collect(1)
        return b, c

    return target


def strip(function):
    function.__defaults__ = function.__kwdefaults__ = None
    function.__code__ = other.__code__.replace()
    function.__name__ = function.__qualname__ = "stripped"
    function.__module__ = ["elsewhere"]
    function.__dict__ = {}


for _ in range(3):
    target = make()
    target.__code__ = target.__code__.replace()
    print(target(Runs(lambda: strip(target))), target(1, 2, c=3))

# The only reference to the running function goes.
box = [make()]
print(box[0](Runs(box.clear)), box)

# Replacing an attribute frees the old value, whose finalizer replaces it again.
for name, wrap in [
    ("__defaults__", lambda value: (value,)),
    ("__kwdefaults__", lambda value: {"c": value}),
    ("__annotations__", lambda value: {"a": value}),
    ("__doc__", lambda value: value),
    ("__dict__", lambda value: {"a": value}),
]:
    target = make()
    setattr(target, name, wrap(Runs(lambda: setattr(target, name, wrap("inner")))))
    setattr(target, name, wrap("outer"))
    print(name, getattr(target, name))

# A callback runs as the function dies, and another function of the same code is called in it.
target = make()
watcher = weakref.ref(target, lambda reference: print(reference(), make()(0)))
del target
