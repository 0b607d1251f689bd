"""Reads the files that are named on the command line."""

import re
import sys

_CODING_LINE = rb"(?:.*\n)?[ \t\f]*#.*coding[:=]"


class UsageError(Exception):
    """A mistake on the command line, reported in one line with exit status 2."""


def read_source(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read()
    if path.endswith(".pyc"):
        raise UsageError(f"{path!r} is CPython's bytecode, and funcvm needs the source")
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        reason = f"[Errno {error.errno}] {error.strerror}"
        raise UsageError(f"can't open file {path!r}: {reason}") from None


def check_text(source: bytes, filename: str) -> None:
    """Refuse a file that is not text as `python` does, which says more than `compile` would."""
    text, null, _ = source.partition(b"\0")
    try:
        text.decode()
    except UnicodeDecodeError as error:
        if not re.match(_CODING_LINE, source):
            byte, line = source[error.start], source.count(b"\n", 0, error.start) + 1
            raise SyntaxError(
                f"Non-UTF-8 code starting with '\\x{byte:02x}' in file {filename} on line {line}, "
                "but no encoding declared; see https://peps.python.org/pep-0263/ for details"
            ) from None
    if null:
        lines = text.decode(errors="replace").split("\n")
        place = (filename, len(lines), 0, lines[-1], len(lines), 0)
        raise SyntaxError("source code cannot contain null bytes", place)
