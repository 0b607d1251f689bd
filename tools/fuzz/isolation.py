"""Runs a check in a child process, so that a crash or a hang is a finding like any other."""

import multiprocessing
import resource
import signal
from collections.abc import Callable
from typing import TypeVar

MOST_MEMORY = 4 << 30

T = TypeVar("T")


def isolated(check: Callable[[], T], seconds: int) -> T | str:
    """What `check` returns, or else how its process died."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
        sender.send(check())

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        finding: T = receiver.recv()
    except EOFError:
        process.join()
        status = process.exitcode or 0
        return f"died: {signal.strsignal(-status) if status < 0 else f'status {status}'}"
    process.join()
    return finding
