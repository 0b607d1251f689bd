"""Runs one program in the host and in each of the VM's ways, and compares what they record."""

import builtins
import contextlib
import difflib
import gc
import itertools
import re
import signal
import sys
import warnings
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import funcvm
from funcvm._native import shuffle_forms
from tools.fuzz import world
from tools.fuzz.listeners import LISTENERS, Runner, heard_by, silent_tool


def _stepped(code: Any, names: dict[str, Any]) -> None:
    execution = funcvm.start(code, names)
    while not execution.step():
        pass


def _budgeted(code: Any, names: dict[str, Any]) -> None:
    execution = funcvm.start(code, names)
    while not execution.run(max_steps=37):
        pass


def _parked(code: Any, names: dict[str, Any]) -> None:
    execution = funcvm.start(code, names)
    execution.allowance = 0
    while not execution.run(max_steps=3):
        pass


def _asked(code: Any, names: dict[str, Any]) -> None:
    names["__builtins__"]["ask"] = funcvm.suspend
    execution = funcvm.start(code, names)
    try:
        while not execution.step_line():
            if execution.waiting:
                execution.send(execution.request)
    finally:
        names["__builtins__"]["ask"] = int


def _metered(code: Any, names: dict[str, Any]) -> None:
    funcvm.start(code, names).run()


def _shuffled(code: Any, names: dict[str, Any]) -> None:
    shuffle_forms(zlib.crc32(code.co_code) + 1)
    try:
        funcvm.exec(code, names)
    finally:
        shuffle_forms(0)


def unspecialised(code: Any, names: dict[str, Any]) -> None:
    """The host stops polling after some calls once they are hot, but not while a tool listens."""
    with silent_tool():
        builtins.exec(code, names)


# These share one code object, so each after the first finds caches that were filled for other
# globals and classes.
WAYS: dict[str, Runner] = {
    "cold": funcvm.exec,
    "hot": funcvm.exec,
    "stepped": _stepped,
    "budgeted": _budgeted,
    "parked": _parked,
    "asked": _asked,
}
# Between the turns of an execution the host would take the signal.
INTERRUPTED_WAYS: dict[str, Runner] = {"interrupted": funcvm.exec, "metered": _metered}
if shuffle_forms(0) is not None:
    WAYS["shuffled"] = INTERRUPTED_WAYS["shuffled and interrupted"] = _shuffled
if world.CLOSES_IN_ITS_OWN_WAY:
    LISTENERS.clear()


@contextlib.contextmanager
def controlled() -> Iterator[None]:
    """Makes runs repeatable and cheap: the collector runs only when asked, on new objects only."""
    usual_hook = sys.unraisablehook
    usual_handler = signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    sys.unraisablehook = lambda unraisable: world.report(unraisable.exc_value, "ignored")
    gc.collect()
    gc.disable()
    gc.freeze()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        gc.unfreeze()
        gc.enable()
        sys.unraisablehook = usual_hook
        signal.signal(signal.SIGUSR1, usual_handler)


def _is_comparable(event: str) -> bool:
    """A generator that is dropped while it refuses to close leaves a cycle in the host alone."""
    return not (event.startswith("ignored") and "ignored GeneratorExit" in event)


def _with_releases_sorted(events: Iterable[str]) -> list[str]:
    """The order of objects that are freed together is left open."""
    runs = itertools.groupby(events, lambda event: event.startswith("del "))
    return [event for releases, run in runs for event in (sorted(run) if releases else run)]


def observe(run: Runner, code: Any) -> list[str]:
    alive = world.V.alive
    names = world.new_globals()
    try:
        run(code, names)
    except BaseException as error:
        world.report(error, "ended by")
        # An `Execution` keeps its exception, so every way must.
        names["ending"] = error
    world.finish()
    events = _with_releases_sorted(itertools.takewhile(_is_comparable, world.events))
    # The order in which cycles are freed is open, but all must go.
    del names
    for generation in (0, 1, 2, 2):
        gc.collect(generation)
        world.finish()
        if world.V.alive == alive:
            break
    events.append(f"{world.V.alive - alive} left alive")
    return re.sub(r" at 0x\w+", "", "\n".join(events)).split("\n")


def host_code(source: str) -> Any:
    return builtins.compile(source, world.FILENAME, "exec", dont_inherit=True)


def refusal(source: str) -> str | None:
    """Why funcvm does not compile the program. Very few that the grammar writes are invalid."""
    try:
        funcvm.compile(source, world.FILENAME, "exec", dont_inherit=True)
    except SyntaxError as error:
        return str(error)
    return None


def _has_comparable_events(record: list[str]) -> bool:
    """From 3.15 they differ where a generator expression gets its iterator. See docs/tools.md."""
    if sys.version_info < (3, 15):
        return True
    text = "\n".join(record)
    has_failed = re.search(r"(exception (\S+) \w+\n)return \2 None\n\1", text)
    may_call_method = "call __iter__" in text and "call <genexpr>" in text
    return not (has_failed or may_call_method)


def difference(source: str) -> str | None:
    """How the VM's run of a program differs from the host's. Call it under `controlled`."""
    try:
        theirs = host_code(source)
    except SyntaxError as error:
        return None if refusal(source) == str(error) else f"CPython refuses it: {error}"
    code = funcvm.compile(source, world.FILENAME, "exec", dont_inherit=True)
    finding = _compare(observe(builtins.exec, theirs), code, WAYS)
    for way, listener in LISTENERS.items():
        expected = observe(heard_by(listener, builtins.exec), host_code(source))
        if not _has_comparable_events(expected):
            break
        ways = {way: heard_by(listener, funcvm.exec)}
        finding = finding or _compare(expected, code, ways)
    if finding or "alarm" not in source:
        return finding
    signal.signal(signal.SIGUSR1, world.interrupt)
    try:
        return _compare(observe(unspecialised, theirs), code, INTERRUPTED_WAYS)
    finally:
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)


def _compare(expected: list[str], code: Any, ways: dict[str, Runner]) -> str | None:
    findings = (mismatch(expected, observe(run, code), way) for way, run in ways.items())
    return next(filter(None, findings), None)


def mismatch(expected: list[str], events: list[str], way: str) -> str | None:
    expected = [*expected[:-1], "0 left alive"]  # Even where the host leaks.
    pairs = enumerate(zip(expected, events, strict=False))
    end = next((index for index, pair in pairs if world.OPEN_INTERRUPTION in pair), None)
    if events[:end] == expected[:end]:
        return None
    lines = difflib.unified_diff(expected, events, "CPython", way, n=2, lineterm="")
    return "\n".join(list(lines)[:24])
