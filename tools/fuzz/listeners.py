"""Tools that listen to a random program, and add each event to its record."""

import contextlib
import functools
import inspect
import itertools
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from tools.fuzz import world

Listener = Callable[[], contextlib.AbstractContextManager[None]]
Runner = Callable[[Any, dict[str, Any]], object]
TOOL = 3
# Instructions and jumps are each engine's own. Whether the host tells of the end of a generator,
# by STOP_ITERATION or by an exception, depends on how warm the loop is.
MONITORED = [
    *("PY_START", "PY_RESUME", "PY_RETURN", "PY_YIELD", "PY_THROW", "PY_UNWIND", "LINE"),
    *("CALL", "C_RETURN", "C_RAISE", "RAISE", "RERAISE", "EXCEPTION_HANDLED"),
]
_last_lines: dict[int, int | None] = {}


def _record(frame: FrameType, event: str, line: int | None, shown: str) -> None:
    if event in ("call", "PY_START"):
        _last_lines.pop(id(frame), None)
    elif event in ("line", "LINE"):
        # The host may send the line that it is on once more, after a jump or on 3.12 a call.
        if _last_lines.get(id(frame)) == line:
            return
        _last_lines[id(frame)] = line
    world.events.append(f"{event} {frame.f_code.co_name}:{line} {shown}")


def _describe(value: Any, code: Any) -> str:
    if isinstance(value, BaseException):
        return type(value).__name__
    if code.co_flags & inspect.CO_ASYNC_GENERATOR:
        return ""  # The host shows its tools the wrapper that it puts around each item.
    return str(value.__name__) if type(value) in (type, type(len)) else world.show(value)


def _hook(frame: FrameType, event: str, argument: Any) -> Any:
    if frame.f_code.co_filename != world.FILENAME:
        return None
    shown = _describe(argument[1] if event == "exception" else argument, frame.f_code)
    if (event, shown) != ("exception", "StopIteration"):
        _record(frame, event, frame.f_lineno, shown)
    return _hook


@contextlib.contextmanager
def _hooked(install: Callable[[Any], None], hook: object = _hook) -> Iterator[None]:
    install(hook)
    try:
        yield
    finally:
        install(None)


def _callback(event: str, code: Any, place: int, *details: object) -> None:
    is_end = event == "RAISE" and isinstance(details[0], StopIteration)
    if code.co_filename == world.FILENAME and not is_end:
        if event in ("RAISE", "PY_UNWIND"):
            # The host gives the offset of the instruction before or after a failed call.
            place = sys._getframe(1).f_lineno
        elif event != "LINE":
            place = next(itertools.islice(code.co_positions(), place // 2, None))[0]
        shown = _describe(details[0], code) if details else ""
        _record(sys._getframe(1), event, place, shown)


@contextlib.contextmanager
def _monitored(events: list[str], callback: Callable[..., None] | None) -> Iterator[None]:
    monitoring = vars(sys)["monitoring"]
    monitoring.use_tool_id(TOOL, "fuzz")
    numbers = [getattr(monitoring.events, event) for event in events]
    for event, number in zip(events, numbers, strict=True):
        monitoring.register_callback(TOOL, number, callback and functools.partial(callback, event))
    monitoring.set_events(TOOL, sum(numbers))
    try:
        yield
    finally:
        monitoring.set_events(TOOL, 0)
        monitoring.free_tool_id(TOOL)


def silent_tool() -> contextlib.AbstractContextManager[None]:
    """One that runs no Python code. From 3.12 a profiler would change how `f(*args)` is called."""
    if hasattr(sys, "monitoring"):
        return _monitored(["INSTRUCTION"], None)
    return _hooked(sys.setprofile, slice)


LISTENERS: dict[str, Listener] = {
    "traced": functools.partial(_hooked, sys.settrace),
    "profiled": functools.partial(_hooked, sys.setprofile),
}
if hasattr(sys, "monitoring"):
    LISTENERS["monitored"] = functools.partial(_monitored, MONITORED, _callback)


def heard_by(listener: Listener, run: Runner) -> Runner:
    """Whether a failed instruction's operands go before its event or after it is left open."""

    def run_aloud(code: Any, names: dict[str, Any]) -> None:
        usual, world.V.ends_quietly = world.V.ends_quietly, True
        try:
            with listener():
                run(code, names)
        finally:
            world.V.ends_quietly = usual

    return run_aloud
