"""Reads the files that are named on the command line."""

import sys


class UsageError(Exception):
    """A mistake on the command line, reported in one line with exit status 2."""


def read_source(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read()
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        raise UsageError(f"can't open file {path!r}: {reason}") from None
