"""A hot attribute site notices when a class attribute's class gains or loses descriptor methods."""
class Marker:
    pass

class Box:
    width = Marker()
    depth = Marker()

def read(box):
    return box.width, type(box.depth).__name__

def write(box, value):
    box.width = value

def hot_access(box):
    seen = set()
    for _ in range(30_000):
        write(box, 7)
        seen.add(read(box))
    return seen

box, stores = Box(), []
print(hot_access(box))
Marker.__get__ = lambda self, instance, owner=None: 1.5
print(hot_access(box))
Marker.__set__ = lambda self, instance, value: stores.append(value)
print(hot_access(box), len(stores))
del Marker.__get__
print(hot_access(box), len(stores))
del Marker.__set__
print(hot_access(box), len(stores))
