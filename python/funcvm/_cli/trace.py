"""`funcvm trace`: runs a program as `funcvm run` does, and shows its steps."""

import contextlib
import os
import sys
from pathlib import Path

from funcvm._cli.files import UsageError
from funcvm._cli.run import run
from funcvm._tracing import document, terminal
from funcvm._tracing.record import Record, record


def trace(program: list[str], packages: list[str], page: str | None, max_steps: int) -> int:
    # The program may change the directory and the streams.
    destination = None if page is None else _destination(page, program[0])
    own_process = os.getpid()

    status = 0

    def start() -> None:
        nonlocal status
        status = run(program, packages)

    recorded, error = record(start, (), {}, max_steps)
    for stream in (sys.stdout, sys.stderr):
        # The program may have closed it, or set it to None.
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    if recorded.step_count and os.getpid() == own_process:
        if destination:
            _save(recorded, destination)
        else:
            _print(recorded)
    if error is not None:
        raise error
    if recorded.stopped:
        # An ordinary exit would go on with the program: its threads, finalizers and exit handlers.
        os._exit(0)
    return status


def _destination(page: str, program: str) -> Path:
    path = Path(page).absolute()
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"--html: can't write to {page!r}")
    if path.exists() and os.path.exists(program) and path.samefile(program):
        raise UsageError(f"--html: {page!r} is the program itself")
    return path


def _save(recorded: Record, path: Path) -> None:
    try:
        path.write_text(document.render(recorded), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"--html: can't write to {str(path)!r}: {error.strerror}") from None
    print(f"funcvm: wrote {path}; the run {recorded.summary}", file=sys.__stderr__, flush=True)


def _print(recorded: Record) -> None:
    with (
        contextlib.suppress(BrokenPipeError),
        open(1, "w", errors="backslashreplace", closefd=False) as stdout,
    ):
        if recorded.output:
            print(file=stdout)
        stdout.writelines(f"{line}\n" for line in terminal.lines(recorded))
