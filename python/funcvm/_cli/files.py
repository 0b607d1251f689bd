"""Reads the files that are named on the command line."""

import codecs
import re
import sys

from funcvm import _native, _versions

# How `run` starts a line that says that an included package did not run in the VM.
INCLUDE_FAILED = "funcvm: --include: "

_CODING_LINE = rb"(?:.*\n)?[ \t\f]*#.*coding[:=][ \t]*([-\w.]*)"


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


def compile_file(source: bytes, filename: str) -> _native.Code:
    """Compile, and word a refusal as `python` does for a file, which is not as `compile` does."""
    source = re.sub(rb"\r\n?", b"\n", source)
    _check_text(source, filename)
    try:
        return _native.compile(source, filename, "exec", dont_inherit=True)
    except SyntaxError as error:
        declared = re.match(_CODING_LINE, source.removeprefix(codecs.BOM_UTF8))
        if error.lineno == 0 and declared and _versions.REPORTS_ENCODING_PROBLEM:
            problem = f"encoding problem: {declared[1].decode()}"
            raise SyntaxError(error.msg if error.msg.endswith("with BOM") else problem) from None
        if error.end_offset == -1 and _is_at_end(error, source):
            error.offset = 0
        raise


def _is_at_end(error: SyntaxError, source: bytes) -> bool:
    """Whether it is the end of the file that is blamed, which moves when lines are added."""
    # Under `run --all`, a copy that was imported earlier is no longer the one in use.
    import warnings

    try:
        with warnings.catch_warnings(action="ignore"):
            _native.compile(source + b"\n\n", dont_inherit=True)
    except SyntaxError as longer:
        return longer.lineno != error.lineno
    return False


def _check_text(source: bytes, filename: str) -> None:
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
        location = (filename, len(lines), 0, lines[-1], len(lines), 0)
        raise SyntaxError("source code cannot contain null bytes", location)
