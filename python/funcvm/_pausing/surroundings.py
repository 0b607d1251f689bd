"""What an event loop sets on its thread, and so takes along when its execution is paused."""

import _signal  # type: ignore[import-not-found]
import sys
import threading
from functools import partial
from typing import Any

from funcvm._native import Function

Surroundings = tuple[Any, Any, Any, Any]
"""The running loop, its task, the hooks for asynchronous generators and the handler of Ctrl-C."""


def exchange_surroundings(new: Surroundings | None) -> Surroundings:
    """Gives the thread's, and puts `new` in their place if there are any."""
    asyncio: Any = sys.modules.get("_asyncio")
    loop = asyncio and asyncio._get_running_loop()
    task = loop and sys.modules["asyncio.tasks"].current_task(loop)
    old = loop, task, sys.get_asyncgen_hooks(), _signal.getsignal(_signal.SIGINT)
    if new is None:
        return old
    new_loop, new_task, hooks, handler = new
    sys.set_asyncgen_hooks(*hooks)
    if new_loop is not loop:
        if task:
            asyncio._leave_task(loop, task)
        asyncio._set_running_loop(new_loop)
        if new_task:
            asyncio._enter_task(new_loop, new_task)
    is_a_loops = new_loop is not loop or _is_a_runners(handler) or _is_a_runners(old[3])
    if is_a_loops and handler is not None and threading.current_thread() is threading.main_thread():
        _signal.signal(_signal.SIGINT, handler)
    return old


def is_in_own_loop(callers: Surroundings) -> bool:
    """Whether asyncio has changed the thread's. In the VM, it can pause without being parked."""
    runners = sys.modules.get("asyncio.runners")
    if runners is None or type(getattr(runners, "run", None)) is not Function:
        return False
    loop, _, hooks, handler = exchange_surroundings(None)
    has_own_handler = handler is not callers[3] and _is_a_runners(handler)
    return loop is not callers[0] or hooks != callers[2] or has_own_handler


def _is_a_runners(handler: object) -> bool:
    """`asyncio.run` sets its handler before its loop starts, and takes it away afterwards."""
    method = handler.func if type(handler) is partial else None
    return getattr(method, "__module__", None) == "asyncio.runners"
