"""`funcvm trace`: runs a program as `funcvm run` does, and shows its steps."""

import atexit
import contextlib
import gc
import os
import sys
from traceback import walk_tb
from typing import Any, NoReturn

from funcvm._cli.files import UsageError
from funcvm._cli.flushing import flush_files
from funcvm._cli.options import page_path, write_page
from funcvm._cli.run import run
from funcvm._tracing import document, terminal
from funcvm._tracing.record import Record, Stopped, record

# What `timeout` exits with when it has cut a command short.
STOPPED_STATUS = 124


def trace(program: list[str], packages: list[str], page: str | None, max_steps: int) -> int:
    # The program may change the directory and the streams.
    destination = None if page is None else _destination(page, program[0])
    streams = sys.stdout, sys.stderr
    own_process = os.getpid()

    status = 0

    def start() -> None:
        nonlocal status
        try:
            status = run(program, packages)
        except Stopped:
            # The collector would run finalizers, and may close a file before the buffer above it.
            gc.disable()
            raise

    recorded, error = record(start, (), {}, max_steps)
    is_own_process = os.getpid() == own_process
    _flush(*streams)
    if recorded.stopped:
        _end_stopped(recorded if is_own_process else None, destination)
    _flush(sys.stdout, sys.stderr)
    if not recorded.step_count or _is_refusal(error):
        if page is not None and not isinstance(error, UsageError):
            # This follows the error, which the interpreter has yet to print.
            atexit.register(_say, f"the program did not start, so no page was written to {page!r}")
    elif is_own_process:
        _show(recorded, destination)
    if error is not None:
        raise error
    return status


def _flush(*streams: Any) -> None:
    for stream in streams:
        # The program may have closed it, or set it to None.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _say(message: str) -> None:
    with (
        contextlib.suppress(OSError),
        open(2, "w", errors="backslashreplace", closefd=False) as file,
    ):
        print(f"funcvm: {message}", file=file)


def _is_refusal(error: BaseException | None) -> bool:
    """Whether the program did not compile. Under `--all`, finding that out takes steps."""
    return isinstance(error, SyntaxError) and not any(
        frame.f_globals.get("__name__") == "__main__" for frame, _ in walk_tb(error.__traceback__)
    )


def _end_stopped(recorded: Record | None, destination: str | None) -> NoReturn:
    """An ordinary exit would go on with the program: its threads, finalizers and exit handlers."""
    for problem in flush_files():
        _say(problem)
    try:
        if recorded:
            _show(recorded, destination)
    except UsageError as error:
        _say(str(error))
        os._exit(2)
    os._exit(STOPPED_STATUS)


def _destination(page: str, program: str) -> str:
    path = page_path(page)
    if os.path.exists(path) and os.path.exists(program) and os.path.samefile(path, program):
        raise UsageError(f"--html: {page!r} is the program itself")
    return path


def _show(recorded: Record, destination: str | None) -> None:
    if destination:
        write_page(destination, document.render(recorded))
        _say(f"wrote {destination}; the run {recorded.summary}")
    else:
        _print(recorded)


def _print(recorded: Record) -> None:
    with (
        contextlib.suppress(BrokenPipeError),
        open(1, "w", errors="backslashreplace", closefd=False) as stdout,
    ):
        if recorded.output:
            print(file=stdout)
        stdout.writelines(f"{line}\n" for line in terminal.lines(recorded))
