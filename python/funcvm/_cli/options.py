"""The options of a trace, which the command shares with the cell magic."""

import argparse
import os

from funcvm._cli.files import UsageError
from funcvm._tracing import DEFAULT_MAX_STEPS


def add_trace_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", metavar="OUT", help="write a self-contained page to this file")
    parser.add_argument(
        "--max-steps",
        type=_step_count,
        default=DEFAULT_MAX_STEPS,
        metavar="N",
        help=f"stop the program after this many instructions (default: {DEFAULT_MAX_STEPS})",
    )


def _step_count(text: str) -> int:
    if not text.replace("_", "").isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def page_path(page: str) -> str:
    """Where `--html` leads, whatever the program goes on to make the current directory."""
    path = os.path.join(os.getcwd(), page)
    writable = path if os.path.exists(path) else os.path.dirname(path)
    if os.path.isdir(path) or not os.access(writable, os.W_OK):
        raise UsageError(f"--html: can't write to {page!r}")
    return path


def write_page(path: str, text: str) -> None:
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"--html: can't write to {path!r}: {error.strerror}") from None
