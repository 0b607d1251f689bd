"""Hot code frees each object at the same moment, with the same frames under its finalizer."""
import sys
import weakref

def where(label):
    frame = sys._getframe(2)
    print(label, "in", frame.f_code.co_name, frame.f_lineno, "at turn", turn)

class Plain:
    def __init__(self, n):
        self.n = n

class Noisy(Plain):
    def __del__(self):
        where("finalized")

def take(items):
    item = items.pop()
    return item.n

def size(item):
    return item.n

def hot_dropping(first, second, third, holder):
    global turn
    total = 0
    for turn in range(30_000):
        total += take(first)
        item = second.pop()
        total += size(third.pop())
        holder.n = item
        item = None
        total += 1
        holder.n = total
    return total

lists = [[(Noisy if n % 20_000 == 5 else Plain)(n) for n in range(30_000)] for _ in range(3)]
watchers = [weakref.ref(items[2], lambda _: where("cleared")) for items in lists]
print(hot_dropping(*lists, Plain(0)))

def hot_making(turns):
    global turn
    total = 0
    for turn in range(turns):
        total += Plain(turn).n
        if turn == turns - 3:
            Plain.__del__ = Noisy.__del__
    return total

print(hot_making(30_000))
