"""`funcvm dis --native`: runs a program as `funcvm run` does, and shows the IR of its hot code."""

import contextlib
import os
import sys
from collections.abc import Iterator

from funcvm import _native
from funcvm._cli.files import UsageError
from funcvm._cli.run import run
from funcvm._functions import inner_code


def dis_native(program: list[str]) -> int:
    mode = _native.native_counts()[0]
    if mode == "0":
        raise UsageError("--native: the native tier is off")
    if os.path.isdir(program[0]):
        raise UsageError(f"--native: {program[0]!r} is a directory")
    # This lifts the limit on the time for compiling, so what is shown does not depend on the clock.
    _native.set_native_mode(mode)
    own_process = os.getpid()
    scripts: list[_native.Code] = []
    try:
        return run(program, [], on_script=scripts.append)
    finally:
        if scripts and os.getpid() == own_process:
            _print([*_listings(scripts[0])] or [f"No code in {program[0]} was hot.\n"])


def _listings(script: _native.Code) -> Iterator[str]:
    pending = [script]
    while pending:
        code = pending.pop()
        if listing := _native.native_listing(code):
            yield f"IR of {code.co_qualname}, line {code.co_firstlineno}:\n{listing}"
        pending.extend(reversed(inner_code(code)))


def _print(listings: list[str]) -> None:
    # The program may have closed its stream, or replaced it.
    for stream in (sys.stdout, sys.__stdout__):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    with (
        contextlib.suppress(BrokenPipeError),
        open(1, "w", errors="backslashreplace", closefd=False) as stdout,
    ):
        stdout.write("\n".join(listings))
