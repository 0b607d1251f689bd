"""What an event loop sets on its thread, and so takes along when its execution is parked."""

import _signal  # type: ignore[import-not-found]
import sys
import threading
from typing import Any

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
        if handler is not None and threading.current_thread() is threading.main_thread():
            _signal.signal(_signal.SIGINT, handler)
    return old
