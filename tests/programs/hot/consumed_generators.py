"""A generator expression that a builtin consumes is a generator whenever anything can tell."""
import sys, traceback

class Spy:
    """Says which frames are under each of its methods."""
    def say(self, what):
        frame = sys._getframe(2)
        print(what, frame.f_code.co_name, frame.f_lineno, frame.f_locals.get("item") is self)
    def __gt__(self, other):
        self.say("compared")
        return True
    __lt__ = __gt__
    def __radd__(self, other):
        self.say("added")
        return other
    def __bool__(self):
        self.say("tested")
        return False
    def __hash__(self):
        self.say("hashed")
        return 1

class Noisy(Spy):
    def __del__(self):
        self.say("freed")

def double(n):
    return n * 2

def hot_any(items, limit):
    return any(item > limit for item in items)

def hot_all(items, limit):
    return all(item for item in items if item != limit)

def hot_sum(items, limit):
    total = sum(double(item) for item in items)
    return total, sum(item > limit for item in items), sum(item / 10 for item in items)

def hot_collected(items, limit):
    return tuple(item for item in items), len(set(item for item in items)), max(item for item in items)

def hot_joined(items, limit):
    return "-".join(text.upper() for text, _ in [("a", items), ("b", limit)])

def hot_ranges(items, limit):
    return sum(n * n for n in range(len(items), limit, -1)), min(n - limit for n in range(len(items)))

def hot_temporary(items, limit):
    return any(item is None for item in [*items, Noisy() if limit == 0 else limit])

def hot_shared(items, limit):
    rest = iter(items)
    return any(item > limit for item in rest), len([*rest])

def hot_effects(items, limit):
    seen = []
    return sum(len(seen) + item for item in items if not seen.append(item)), len(seen)

def show(function, *arguments):
    try:
        result = function(*arguments)
        print(function.__name__, repr(result).partition(" at ")[0][:70])
    except Exception as error:
        places = traceback.extract_tb(error.__traceback__)
        print(function.__name__, repr(error), [(place.name, place.lineno) for place in places])

all_hot = [function for name, function in globals().items() if name.startswith("hot_")]
unusual = [[], [1, 2 ** 59, 2 ** 59] * 5, [1, 2.5], [1, True], [1, "a"], (1, 2, 3), [0, Spy(), 1], [*range(3000)]]
for function in all_hot:
    for n in range(25_000):
        function([1, n % 3, 500, 3], n % 1000 + 1)
    for items in unusual:
        show(function, items, 2)
    show(function, [1, 2], 0)

def hot_awaiting(consumer, items):
    return consumer(item for item in items if item and await item)

def drain(generator):
    try:
        generator.asend(None).send(None)
    except StopAsyncIteration:
        pass

hot_awaiting(drain, [0] * 100_000)
refusals = 0
for _ in range(30_000):
    try:
        hot_awaiting(any, [0, 0])
    except TypeError:
        refusals += 1
print(refusals)

large = [1000 + n for n in range(3)]
print([one is other for one, other in zip(hot_collected(large, 0)[0], large)], hot_collected(large, 0)[2] is large[2])

def dive(depth):
    return dive(depth - 1) if depth else hot_sum([1, 2], 1)

def fits(depth):
    try:
        return dive(depth)
    except RecursionError:
        return None

deepest = next(depth for depth in range(sys.getrecursionlimit(), 0, -1) if fits(depth))
print(fits(deepest), fits(deepest + 1))

any = sum = lambda given: type(given).__name__
print(hot_any([1], 2), hot_sum([1], 2))
