"""`funcvm.trace` and its result."""

import html
import os
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, final

from funcvm import _native
from funcvm._tracing import DEFAULT_MAX_STEPS, document, terminal
from funcvm._tracing.record import Record, record
from funcvm._tracing.twins import Twins


@final
class Trace:
    """A recorded run. It holds only text, and none of the program's objects."""

    def __init__(self, recorded: Record) -> None:
        self._record = recorded

    @property
    def steps(self) -> int:
        """How many instructions ran."""
        return self._record.step_count

    @property
    def stopped(self) -> bool:
        """Whether the run was cut short at `max_steps`."""
        return self._record.stopped

    @property
    def error(self) -> str | None:
        """The exception that ended the run, as text. A successful exit does not count."""
        return self._record.error

    @property
    def output(self) -> str:
        """What was written to `sys.stdout` and `sys.stderr`."""
        return "".join(text for _, _, text in self._record.output)

    def html(self) -> str:
        """The page, which needs no other file and no network."""
        return document.render(self._record)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).write_text(self.html(), encoding="utf-8")

    def __str__(self) -> str:
        return "\n".join(terminal.lines(self._record))

    def __repr__(self) -> str:
        return f"<Trace: {self._record.summary}>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and keys from the notebook's.
        return (
            '<iframe title="funcvm trace" sandbox="allow-scripts" '
            'style="width: 100%; height: 720px; border: 1px solid #8886; border-radius: 6px" '
            f'srcdoc="{html.escape(self.html(), quote=False).replace(chr(34), "&#34;")}"></iframe>'
        )


def trace(
    target: str | bytes | _native.Code | Callable[..., object],
    /,
    *args: Any,
    max_steps: int = DEFAULT_MAX_STEPS,
    **kwargs: Any,
) -> Trace:
    """Run source, or call a function with these arguments, and record each step in the VM.

    An exception ends the trace and is not raised, unless it is a `KeyboardInterrupt`.
    """
    if not isinstance(max_steps, int):
        raise TypeError(f"max_steps must be an int, not {type(max_steps).__name__}")
    if max_steps < 1:
        raise ValueError(f"max_steps must be at least 1, not {max_steps}")
    if isinstance(target, str | bytes | _native.Code):
        if args or kwargs:
            raise TypeError("trace() takes arguments for a function, but not for source")
        args = (_compiled(target), {"__name__": "__main__"})
        target = _native.exec
    elif not callable(target):
        raise TypeError(f"trace() needs source or a callable, not {type(target).__name__}")
    twins = Twins()
    recorded, error = record(twins.first(target), args, kwargs, max_steps, twins or None)
    try:
        if type(error) is KeyboardInterrupt:
            raise error
        return Trace(recorded)
    finally:
        # Its traceback leads back to this frame, and that cycle would hold the program's frames.
        del error


def _compiled(source: str | bytes | _native.Code) -> _native.Code:
    if isinstance(source, _native.Code):
        return source
    if isinstance(source, str) and source.lstrip("\r\n").startswith((" ", "\t")):
        source = textwrap.dedent(re.sub(r"\r\n?", "\n", source)).lstrip("\n")
    return _native.compile(source, "<trace>", "exec", dont_inherit=True)
