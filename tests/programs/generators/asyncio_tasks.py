import asyncio
import contextlib
import contextvars
import io
import re
import sys
import traceback

request = contextvars.ContextVar("request")


async def worker(name, queue, results):
    request.set(name)
    try:
        while True:
            results.append((request.get(), await queue.get()))
            await asyncio.sleep(0)
            queue.task_done()
    except asyncio.CancelledError as error:
        print(name, "cancelled", error.args)
        raise


async def fail(error):
    await asyncio.sleep(0)
    raise error


async def ticks(name):
    try:
        for number in range(5):
            yield number
    finally:
        await asyncio.sleep(0)
        print(name, "cleaned up")


@contextlib.asynccontextmanager
async def guard():
    try:
        yield "guarded"
    except KeyError as error:
        await asyncio.sleep(0)
        print("swallowed", repr(error), repr(sys.exception()))


async def main():
    queue, results = asyncio.Queue(), []
    tasks = [asyncio.create_task(worker(name, queue, results)) for name in "ab"]
    for item in range(4):
        queue.put_nowait(item)
    await queue.join()
    print(results, [frame.f_lineno for frame in tasks[0].get_stack()])
    print(re.match(r"<Task pending name='\S+ coro=<(\S+) running at .*?:(\d+)", repr(tasks[0])).groups())
    tasks[0].print_stack(file=(text := io.StringIO()))
    print(text.getvalue().splitlines()[-1])
    for task in tasks:
        task.cancel("enough")
    print(await asyncio.gather(*tasks, fail(OSError(1)), return_exceptions=True))

    try:
        async with asyncio.TaskGroup() as group:
            group.create_task(fail(KeyError(2)))
            group.create_task(asyncio.Event().wait())
    except* KeyError as errors:
        print([entry.name for entry in traceback.extract_tb(errors.exceptions[0].__traceback__)])

    try:
        async with asyncio.timeout(0):
            await asyncio.Event().wait()
    except TimeoutError as error:
        print("timed out", type(error.__cause__ or error.__context__).__name__)

    async with guard() as word:
        print(word, await asyncio.wait_for(asyncio.to_thread(lambda: 6), 60))
        await asyncio.shield(fail(KeyError(3)))

    async with contextlib.aclosing(ticks("closed")) as numbers:
        print(await anext(numbers), await anext(numbers, None))
    print([number async for number in (n * n async for n in ticks("finished")) if number])
    async for _ in ticks("dropped"):
        break
    for _ in range(4):
        await asyncio.sleep(0)
    global left_open
    await anext(left_open := ticks("left open"))

    if factory := getattr(asyncio, "eager_task_factory", None):
        asyncio.get_running_loop().set_task_factory(factory)
        print(await asyncio.gather(asyncio.create_task(fail(OSError(4))), return_exceptions=True))
    try:
        await fail(StopIteration(5))
    except RuntimeError as error:
        print(error, repr(error.__cause__))
    return "done"


print(asyncio.run(main()))
