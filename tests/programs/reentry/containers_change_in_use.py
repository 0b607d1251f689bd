"""A list or a dict changes while an instruction is using it."""
import gc


class Runs:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        self.action()


def loop(change):
    items = [Runs(lambda: change(items)), [1], [2], [3]]
    seen = []
    for item in items:
        if not seen:
            items[0] = None
        seen.append(type(item).__name__)
    return seen


for change in (list.clear, list.pop, list.reverse, lambda items: items.extend([0] * 3)):
    print(loop(change))


def store():
    items = [Runs(lambda: items.clear()), 1]
    items[0] = [2]
    return items


def unpack():
    items = [[1], [2], [3]]
    first = Runs(items.clear)
    first, second, third = items
    return first, second, third, items


def spread():
    items = [[1], [2]]
    return (lambda *arguments: (items.clear(), arguments))(*items)


print(store(), unpack(), spread())


class Clears:
    def __init__(self, container):
        self.container = container

    def __index__(self):
        self.container.clear()
        return 0

    def __hash__(self):
        return 0

    def __eq__(self, other):
        self.container.clear()
        return False


items, table = [[1]], {0: [1]}
for container in (items, table):
    try:
        print(container[Clears(container)])
    except LookupError as error:
        print(type(error).__name__)
items += [Clears(items), [1]]
print([1] in items)


# The collector can show a display that is only half built.
def empty_the_unfinished(marker):
    for found in gc.get_referrers(marker):
        if type(found) is list:
            found.clear()
    return "last"


marker = Runs(int)
print([marker if n < 3 else empty_the_unfinished(marker) for n in range(4)])
