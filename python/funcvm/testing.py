"""Checks in a test that a program behaves the same in funcvm as in CPython."""

import builtins
import contextlib
import gc
import io
import linecache
import sys
import textwrap
import traceback
import types
import warnings
from collections.abc import Iterator
from typing import Any

from funcvm import _native
from funcvm._report import differences

__all__ = ["assert_same_behavior"]


def assert_same_behavior(source: str | bytes, *, filename: str = "<program>") -> str:
    """Run `source` in CPython and in funcvm, and raise AssertionError with a diff if they differ.

    The runs are compared by stdout, stderr, warnings, and any uncaught exception's type, message,
    lines and causes. Each is `__main__` in a new namespace, in this process. A string that starts
    with indentation is dedented. Returns what the program printed to stdout.
    """
    __tracebackhide__ = True
    if isinstance(source, str) and source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)
    host = _observe(builtins, source, filename)
    if report := differences(host, _observe(_native, source, filename)):
        raise AssertionError(f"funcvm and CPython behave differently\n{report}")
    return host["stdout"]


class _Capture(io.TextIOWrapper):
    """A stream that keeps what is written to it or to its `buffer`."""

    def __init__(self) -> None:
        self._written = io.BytesIO()
        super().__init__(self._written, "utf-8", "backslashreplace", "\n", write_through=True)

    def close(self) -> None:
        """Stay readable after the program has closed the stream."""

    def text(self) -> str:
        return self._written.getvalue().decode("utf-8", "backslashreplace")


def _observe(engine: Any, source: str | bytes, filename: str) -> dict[str, str]:
    with (
        contextlib.redirect_stdout(_Capture()) as stdout,
        contextlib.redirect_stderr(_Capture()) as stderr,
        warnings.catch_warnings(record=True) as caught,
        _as_main(source, filename) as namespace,
    ):
        warnings.simplefilter("always")
        exception = ""
        try:
            engine.exec(engine.compile(source, filename, "exec", dont_inherit=True), namespace)
        except BaseException as error:
            exception = "\n".join(_describe(error, filename, set()))
        return {
            "stdout": stdout.text(),
            "stderr": stderr.text(),
            "warnings": "\n".join(
                f"{each.filename}:{each.lineno}: {each.category.__name__}: {each.message}"
                for each in caught or ()
            ),
            "exception": exception,
        }


@contextlib.contextmanager
def _as_main(source: str | bytes, filename: str) -> Iterator[dict[str, Any]]:
    """A namespace that `pickle`, `inspect` and the like take for that of the running script."""
    real_main = sys.modules["__main__"]
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __file__=filename)
    if isinstance(source, str):
        lines = io.StringIO(source, newline=None).readlines()
        linecache.cache[filename] = (len(source), None, lines, filename)
    try:
        yield vars(module)
    finally:
        sys.modules["__main__"] = real_main
        linecache.cache.pop(filename, None)
        # Finalizers must not print in the middle of the next run.
        vars(module).clear()
        gc.collect()


def _describe(error: BaseException, filename: str, seen: set[int]) -> Iterator[str]:
    if id(error) in seen:
        return
    seen.add(id(error))
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == filename:
            yield f"line {line}, in {frame.f_code.co_name}"
    yield f"{type(error).__qualname__}: {_message(error)}"
    yield from map(str, getattr(error, "__notes__", ()))
    context = None if error.__suppress_context__ else error.__context__
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    related = [("caused by", error.__cause__), ("while handling", context)]
    for relation, other in [*related, *(("containing", member) for member in members)]:
        if other is not None:
            yield f"{relation}:"
            yield from (f"  {line}" for line in _describe(other, filename, seen))


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception as failure:
        return f"<str() raised {type(failure).__name__}>"
