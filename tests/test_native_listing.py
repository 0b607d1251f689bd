"""The native tier's IR, as `dis` and the command show it.

Each file in `native/` is a function `f` with a loop that makes it hot, a rule, and its listing. To
accept a change, set FUNCVM_REWRITE_LISTINGS and read the diff.
"""

import io
import os
import re
import sys
from pathlib import Path

import pytest

import funcvm

pytestmark = pytest.mark.usefixtures("native_mode")

RULE = "-" * 40 + "\n"
FILES = sorted((Path(__file__).parent / "native").glob("*.txt"))
PROGRAM = """
import sys
def cold(): pass
class Counter:
    def count(self, n):
        while n: n -= 1
Counter().count(int(sys.argv[1]))
print(sys.argv[1:])
"""


def listing_of(x):
    printed = io.StringIO()
    funcvm.dis(x, printed, depth=0, native=True)
    return printed.getvalue()


@pytest.mark.skipif(sys.version_info[:2] != (3, 13), reason="the IR follows the host's layouts")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_listing(path, define):
    source, expected = path.read_text(encoding="utf-8").split(RULE)
    # A debug build also empties two fields of a frame that has returned.
    listing = re.sub(r" *store (function|code) of frame, 0\n", "", listing_of(define(source)["f"]))
    assert listing.startswith("b0")
    if os.environ.get("FUNCVM_REWRITE_LISTINGS"):
        path.write_text(source + RULE + listing, encoding="utf-8")
    assert listing == expected


@pytest.mark.parametrize(
    ("native_mode", "reason"),
    [("1", "has not been hot"), ("0", "is off")],
    indirect=["native_mode"],
)
def test_dis_says_why_there_is_no_ir(define, reason):
    assert reason in listing_of(define("def f(): pass")["f"])


def test_dis_shows_one_form():
    with pytest.raises(ValueError, match="lowered and native"):
        funcvm.dis("1", lowered=True, native=True)


@pytest.fixture
def dis(command, write):
    def dis(*arguments, ending="", mode="1"):
        write("sample.py", PROGRAM + ending)
        return command("dis", "--native", "sample.py", *arguments, FUNCVM_NATIVE=mode)

    return dis


@pytest.mark.parametrize(
    ("ending", "status"),
    [("", 0), ("sys.exit(3)", 3), ("1 / 0", 1), ("sys.stdout = None", 0)],
)
def test_the_command_runs_the_program_and_shows_what_was_hot(dis, ending, status):
    result = dis(30_000, "--lowered", ending=ending)
    assert result.stdout.startswith("['30000', '--lowered']\nIR of Counter.count, line 5:\nb0")
    assert (result.stdout.count("IR of"), result.returncode) == (1, status)


def test_the_command_says_that_nothing_was_hot(dis):
    assert dis(10).stdout == "['10']\nNo code in sample.py was hot.\n"


def test_the_command_says_that_the_tier_is_off(dis):
    result = dis(10, mode="0")
    assert (result.stderr, result.returncode) == ("funcvm: --native: the native tier is off\n", 2)


def test_the_command_shows_only_a_syntax_error(dis):
    result = dis(10, ending="(")
    assert (result.stdout, result.returncode) == ("", 1)
    assert "SyntaxError" in result.stderr
