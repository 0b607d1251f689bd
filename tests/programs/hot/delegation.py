"""Hot chains of `yield from` and `await` pass on items, values, errors and results."""
import sys, types

def chain():
    frame, names = sys._getframe(1), []
    while frame.f_code.co_name != "<module>":
        names.append((frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return names

def hot_leaf(n):
    try:
        got = yield n
    except KeyError:
        return -1
    if got == "look":
        print(chain())
    elif got == "fail":
        raise ValueError(n)
    return n + (got is None)

def hot_middle(n, depth):
    if depth:
        return 1 + (yield from hot_middle(n, depth - 1))
    yield from (n, -n)
    return (yield from hot_leaf(n))

def hot_top(depths):
    total = 0
    for n in range(10 ** 9):
        try:
            total += yield from hot_middle(n, n % depths)
        except ValueError as error:
            print(repr(error), error.__traceback__.tb_next.tb_lineno, total)

def delegates(generator):
    while generator := getattr(generator, "gi_yieldfrom", None):
        yield getattr(generator, "__name__", "other"), getattr(generator, "gi_running", None)

def hot_driver(generator, turns):
    total = 0
    for item in generator:
        total += item
        turns -= 1
        if not turns:
            return total

for depths in 1, 4:
    top = hot_top(depths)
    print(hot_driver(top, 90_000), [*delegates(top)], top.gi_frame.f_lineno)
    print(top.send("look"), hot_driver(top, 299), top.send("fail"), hot_driver(top, 299))
    print(top.throw(KeyError), hot_driver(top, 299), top.gi_frame.f_locals["total"])
    top.close()

class Noisy:
    def __del__(self):
        if self.n % 20_000 == 0:
            print("freed", self.n, chain())

def hot_ending(n):
    kept, result = Noisy(), Noisy()
    kept.n = result.n = n
    yield n
    return result

def hot_endings(turns):
    for n in range(turns):
        for _ in hot_ending(n):
            pass
        yield from hot_ending(n)

print(sum(hot_endings(40_001)))

@types.coroutine
def pause(value):
    return (yield value)

async def hot_fibonacci(n):
    if n < 2:
        return await pause(n) if n == pausing else n
    return await hot_fibonacci(n - 1) + await hot_fibonacci(n - 2)

def finish(coroutine):
    try:
        value = coroutine.send(None)
        while True:
            value = coroutine.send(value + 1)
    except StopIteration as stop:
        return stop.value

for pausing in None, 0, 1:
    print(finish(hot_fibonacci(22)))

async def hot_await(make, turns):
    for n in range(turns):
        await make(n)

waiting, done, pausing = hot_fibonacci(0), hot_fibonacci(1), 0
waiting.send(None), finish(done)
for last in waiting, done, 3, hot_leaf(1):
    try:
        finish(hot_await(lambda n: last if n == 30_000 else hot_fibonacci(1), 30_001))
    except (RuntimeError, TypeError) as error:
        print(error)
