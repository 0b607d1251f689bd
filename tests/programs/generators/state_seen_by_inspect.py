import asyncio
import inspect
import sys
import types


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except BaseException as error:
        return f"{type(error).__name__}: {error}"


def show(generator, prefix):
    frame = getattr(generator, f"{prefix}_frame")
    waiting = getattr(generator, "gi_yieldfrom" if prefix == "gi" else f"{prefix}_await")
    print(
        getattr(generator, f"{prefix}_running"),
        getattr(generator, f"{prefix}_suspended", "absent"),
        getattr(generator, f"{prefix}_code").co_name,
        type(waiting).__name__,
        frame and (frame.f_lineno, frame.f_code.co_name, sorted(frame.f_locals)),
        frame and frame.f_back and frame.f_back.f_code.co_name,
    )


def inner(outer):
    show(outer, "gi")
    yield inspect.getgeneratorstate(outer)


def plain(first, *rest):
    me = yield
    show(me, "gi")
    print(me.gi_frame is sys._getframe(), attempt(next, me), attempt(me.close))
    captured = 1
    yield from inner(me)
    yield lambda: captured


generator = plain(1, 2)
for value in (None, generator, None, None):
    show(generator, "gi")
    print(inspect.getgeneratorstate(generator), sorted(inspect.getgeneratorlocals(generator)))
    print(type(attempt(generator.send, value)).__name__)
show(generator, "gi")
print(inspect.getgeneratorstate(generator), inspect.getgeneratorlocals(generator))


@types.coroutine
def pause():
    yield "paused"


async def waiter(argument):
    await pause()
    show(coroutine, "cr")
    return argument


coroutine = waiter(3)
for _ in range(3):
    show(coroutine, "cr")
    print(inspect.getcoroutinestate(coroutine), inspect.getcoroutinelocals(coroutine))
    print(attempt(coroutine.send, None))


async def ticker():
    await pause()
    yield 1


ticks = ticker()
step = anext(ticks)
for _ in range(3):
    show(ticks, "ag")
    if hasattr(inspect, "getasyncgenstate"):
        print(inspect.getasyncgenstate(ticks), inspect.getasyncgenlocals(ticks))
    print(attempt(step.send, None), attempt(anext(ticks).send, 1) if ticks.ag_running else "")

checks = [inspect.isgenerator, inspect.iscoroutine, inspect.isasyncgen, inspect.isawaitable]
for each in (generator, coroutine, ticks, pause(), step, coroutine.__await__()):
    print(type(each).__name__, [check(each) for check in checks])
    print([name for name in dir(each) if not name.startswith("_")])
print(asyncio.iscoroutine(coroutine), asyncio.iscoroutine(ticks))

frame = (kept := plain(4)).gi_frame
next(kept)
print(frame is kept.gi_frame, frame.f_lineno)
kept.close()
print(kept.gi_frame, frame.f_code.co_name)
