# The recursion limit counts VM frames, whichever way they are entered.
import sys

def direct():
    direct()
def through_builtin():
    list(map(lambda _: through_builtin(), [1]))
def delegating():
    yield from delegating()
class Looping:
    def __init__(self, again=False):
        if again:
            Looping(True)
    def __getattr__(self, name):
        return self.other
    def __repr__(self):
        return repr(self)

for start in [direct, through_builtin, lambda: next(delegating()), lambda: Looping(True),
              lambda: Looping().a, lambda: repr(Looping())]:
    try:
        start()
    except RecursionError as error:
        print(str(error)[:32])

def room():
    try:
        return room() + 1
    except RecursionError:
        return 0

def depth(count):
    return count and depth(count - 1) + 1

limit, before = sys.getrecursionlimit(), room()
sys.setrecursionlimit(limit + 50_000)
print(room() - before, depth(50_000))
sys.setrecursionlimit(limit)
