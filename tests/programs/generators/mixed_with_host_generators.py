import functools
import sys
import traceback
import warnings

# It is host code that calls exec, so these functions are the host's in both runs.
functools.partial(exec)(compile('''
import types
def host_relay(inner):
    try:
        return (yield from inner)
    finally:
        print("host relay ends with", repr(sys.exception()))
async def host_await(inner):
    return await inner
async def host_collect(inner):
    return [item async for item in inner]
@types.coroutine
def pause():
    return (yield "paused")
''', "<host>", "exec"))


def attempt(action, *arguments):
    try:
        print("gave", repr(action(*arguments)))
    except BaseException as error:
        names = [entry.name for entry in traceback.extract_tb(error.__traceback__)]
        print(repr(error), repr(error.__context__), repr(error.__cause__), names)


def relay(inner):
    try:
        raise OSError("relay")
    except OSError:
        return (yield from inner)


def leaf(reaction):
    try:
        yield repr(sys.exception())
    except BaseException as error:
        if reaction == "yield":
            yield repr(error)
        elif reaction == "return":
            return "returned"
        elif reaction == "stop":
            raise StopIteration("stop")
        else:
            raise
    return (1, 2)


for reaction in ("yield", "return", "stop", "raise"):
    for outer, middle in ((relay, host_relay), (host_relay, relay), (relay, relay)):
        for method, *arguments in (
            ("send", 1), ("throw", KeyError), ("throw", StopIteration(7)), ("throw", GeneratorExit), ("close",)
        ):
            chain = outer(middle(innermost := leaf(reaction)))
            print(reaction, outer.__name__, middle.__name__, method, next(chain))
            attempt(getattr(chain, method), *arguments)
            list(chain), list(innermost)


async def waits():
    return await pause()


async def items():
    yield await host_await(waits())


coroutine = host_await(inner := waits())
attempt(coroutine.send, None)
attempt(host_await(inner).send, None)
attempt(coroutine.send, ("a", "tuple"))
attempt(host_await(inner).send, None)
attempt(host_await(leaf("")).send, None)
attempt(host_await(items()).send, None)
coroutine = host_collect(items())
attempt(coroutine.send, None)
attempt(coroutine.send, StopIteration("an item"))

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    waits()
    sys.set_coroutine_origin_tracking_depth(1)
    print([origin[1:] for origin in waits().cr_origin])
    sys.set_coroutine_origin_tracking_depth(0)
print([(str(each.message).splitlines()[0], each.lineno) for each in caught])
