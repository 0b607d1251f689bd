"""A generator is resumed, closed or dropped from the middle of its own business."""
import gc


class Runs:
    def __init__(self, action):
        self.action = action

    def __del__(self):
        try:
            print("finalizer:", self.action())
        except (ValueError, StopIteration) as error:
            print("finalizer:", repr(error))


def holder(action):
    value = Runs(action)
    yield 1
    del value
    yield 2


for action in (lambda: next(it), lambda: it.close(), lambda: it.gi_running):
    it = holder(action)
    print(list(it))


def drops_itself():
    box.clear()
    gc.collect()
    yield "alive"


box = [drops_itself()]
print(next(box[0]))
box = [drops_itself()]
for item in box[0]:
    print(item)


def make_cycle():
    me = yield
    try:
        yield
    finally:
        box.append(me)


it = make_cycle()
next(it)
it.send(it)
del it
gc.collect()
print([list(each) for each in box], box[0].gi_frame)


class Delegate:
    def __iter__(self):
        return self

    def __next__(self):
        return "item"

    def close(self):
        Runs(lambda: next(it))

    def throw(self, error):
        Runs(lambda: next(it))
        return "caught"


def delegator():
    yield from Delegate()


it = delegator()
print(next(it), it.throw(KeyError()), it.close(), list(it))
