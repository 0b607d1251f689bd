"""Compares one call of a function on the two engines."""

import copy
import inspect
import io
import itertools
import types
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from funcvm._counterparts import on_engine
from funcvm._report import differences
from funcvm._testing.observing import Observer
from funcvm._testing.values import spell_out

# How much of an iterator is compared, since it may have no end.
_MAX_ITEMS = 10_000


def assert_same_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call `function` in CPython and in funcvm, and raise AssertionError if the calls differ.

    Each call gets its own deep copy of the arguments. They are compared by result or exception,
    the arguments afterwards, stdout, stderr and warnings. A coroutine is run and an iterator is
    read. Returns CPython's result, or the exception that both calls raised.
    """
    __tracebackhide__ = True
    on_host, in_vm = on_engine(function, vm=False), on_engine(function, vm=True)
    observer = Observer(inspect.unwrap(on_host).__code__.co_filename)
    outcome, host = _observe(on_host, args, kwargs, observer)
    _, vm = _observe(in_vm, args, kwargs, observer)
    if report := differences(host, vm):
        raise AssertionError(f"funcvm and CPython behave differently\n{report}")
    return outcome


def _observe(
    function: Any, args: Any, kwargs: Any, observer: Observer
) -> tuple[Any, dict[str, str]]:
    __tracebackhide__ = True
    if type(function) is types.MethodType:
        function, args = function.__func__, (function.__self__, *args)
    try:
        args, kwargs = copy.deepcopy((args, kwargs))
    except Exception as error:
        raise TypeError(f"each call needs its own copy of the arguments: {error}") from error
    aspects: dict[str, str] = {}
    values = {"args": args, "kwargs": kwargs}
    failure = None
    with observer.watching(aspects):
        try:
            values["result"] = function(*args, **kwargs)
            _finish(values)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            if "result" not in values and _never_started(function, error):
                raise
            values["exception"] = failure = error
    aspects.update(exception=observer.describe(failure), values=spell_out(values))
    return values["result"] if failure is None else failure, aspects


def _never_started(function: Any, error: BaseException) -> bool:
    """Whether the arguments did not fit, also if it was a wrapper that passed them on."""
    traceback, code = error.__traceback__, inspect.unwrap(function).__code__
    while traceback:
        running = traceback.tb_frame.f_code
        if (running.co_filename, running.co_qualname) == (code.co_filename, code.co_qualname):
            return False
        traceback = traceback.tb_next
    return type(error) is TypeError and f"{function.__name__}()" in str(error)


def _finish(values: dict[str, Any]) -> None:
    """Run what the call has only set up, and put what that gives in place of the result."""
    result = values["result"]
    if inspect.iscoroutine(result):
        values["result"] = None
        values["result"] = _run(result)
    elif isinstance(result, AsyncIterator):
        values["result"] = []
        _run(_read_async(result, values["result"]))
    elif isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        values["result"] = []
        values["result"].extend(itertools.islice(_yields(result, values), _MAX_ITEMS))


def _yields(iterator: Any, values: dict[str, Any]) -> Iterator[object]:
    values["returned"] = yield from iterator


async def _read_async(iterator: AsyncIterator[object], items: list[object]) -> None:
    async for item in iterator:
        items.append(item)
        if len(items) == _MAX_ITEMS:
            return


def _run(coroutine: Any) -> object:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        # The caller's loop is busy with the caller.
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(_run, coroutine).result()
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(coroutine)
