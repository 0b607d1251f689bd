# Objects are freed at the same moments.
import gc
import weakref

class Noisy:
    def __init__(self, name):
        self.name = name
    def __del__(self):
        print("freed", self.name)
    def __iter__(self):
        return iter([1, 2])
    def __enter__(self):
        pass
    def __exit__(self, *details):
        pass

def fails(argument):
    raise KeyError

def steps():
    Noisy("statement")
    value = Noisy("rebound")
    value = print("before rebinding")
    first, second = Noisy("unpacked")
    for item in Noisy("iterated"):
        print("item")
    with Noisy("manager"):
        print("body")
    try:
        [Noisy("on the stack"), fails(Noisy("argument"))]
    except KeyError:
        print("handling")
    print("handled")
    one, two = Noisy("first local"), Noisy("second local")

steps()

def cycle():
    def inner():
        return inner
    return weakref.ref(inner)

reference = cycle()
gc.collect()
print(reference())
