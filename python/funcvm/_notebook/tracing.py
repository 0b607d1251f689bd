"""`%%funcvm --trace`: records a cell, shows its page, and then ends as the cell would have."""

import os
import sys
import types
from collections.abc import Callable, Coroutine, Generator
from inspect import CO_COROUTINE
from typing import Any, TypeVar, cast

import greenlet
from IPython.display import display

from funcvm import _native
from funcvm._cli.options import page_path, write_page
from funcvm._notebook.cell import Cell
from funcvm._tracing.api import Trace
from funcvm._tracing.record import record
from funcvm._tracing.twins import Twins

_Result = TypeVar("_Result")


async def trace(cell: Cell, page: str | None, max_steps: int) -> None:
    shell, blocks = cell.shell, cell.compile()
    # The cell may change the directory.
    destination = None if page is None else page_path(os.path.expanduser(page))
    value: Any = None

    def run() -> object:
        nonlocal value
        for block in blocks:
            value = _native.eval(block, shell.user_global_ns, shell.user_ns)
            if block.co_flags & CO_COROUTINE:
                value = _wait_for(value)
        return value

    # Functions from the notebook's ordinary cells are followed, as they share the cell's globals.
    twins = Twins()
    twins.first(types.FunctionType(_native.compile_launcher(""), shell.user_global_ns))
    if any(block.co_flags & CO_COROUTINE for block in blocks):
        recorded, error = await _on_greenlet(lambda: record(run, (), {}, max_steps, twins))
    else:
        recorded, error = record(run, (), {}, max_steps, twins)

    if destination:
        write_page(destination, Trace(recorded).html())
        print(f"funcvm: wrote {destination}")
    elif "text/html" in shell.display_formatter.active_types:
        cast(Any, display)(Trace(recorded))
    else:
        print(Trace(recorded))
    if error is not None:
        _report(cell, error)
    elif recorded.stopped:
        print(f"funcvm: the cell {recorded.summary}", file=sys.stderr)
    else:
        sys.displayhook(value)


def _report(cell: Cell, error: BaseException) -> None:
    frames = error.__traceback__
    while frames and str(frames.tb_frame.f_globals.get("__name__")).startswith("funcvm."):
        frames = frames.tb_next
    try:
        raise error
    except BaseException:
        # The shell shows the exception that is being handled.
        error.__traceback__ = frames
        is_exit = isinstance(error, SystemExit)
        cell.shell.showtraceback(tb_offset=0, exception_only=is_exit, running_compiled_code=True)
        cell.fail(error)


@types.coroutine
def _on_greenlet(function: Callable[[], _Result]) -> Generator[Any, Any, _Result]:
    """Lets `function` wait for coroutines. A recording is one call, and covers one greenlet."""
    worker = greenlet.greenlet(function)
    worker.gr_context = greenlet.getcurrent().gr_context
    message = worker.switch()
    while not worker.dead:
        try:
            reply = "send", (yield message)
        except BaseException as error:
            reply = "throw", error
        message = worker.switch(*reply)
    return cast(_Result, message)


def _wait_for(coroutine: Coroutine[Any, Any, _Result]) -> _Result:
    """Passes what `coroutine` asks of the event loop to `_on_greenlet`, and the replies back."""
    waiter: Any = greenlet.getcurrent().parent
    method, argument = "send", None
    while True:
        try:
            request = getattr(coroutine, method)(argument)
        except StopIteration as stop:
            return cast(_Result, stop.value)
        method, argument = waiter.switch(request)
