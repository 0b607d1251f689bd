"""Golden listings of the operations that lowering makes.

Each file in `lowering/` is a function, a rule, and its listing. To accept a change, set
FUNCVM_REWRITE_LISTINGS and read the diff.
"""

import io
import os
import sys
from pathlib import Path

import pytest

import funcvm

RULE = "-" * 40 + "\n"
FILES = sorted((Path(__file__).parent / "lowering").glob("*.txt"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_listing(path, define):
    if path.stem.startswith("metered") and sys.version_info < (3, 12):
        pytest.skip("this host polls at other points")
    source, expected = path.read_text(encoding="utf-8").split(RULE)
    listing = define(source)["f"].__code__._operations(path.stem.startswith("metered"))
    if os.environ.get("FUNCVM_REWRITE_LISTINGS"):
        path.write_text(source + RULE + listing, encoding="utf-8")
    assert listing == expected


def test_the_command_prints_what_dis_does(command, write):
    printed = io.StringIO()
    funcvm.dis("total = price * 2", printed, lowered=True)
    assert "MultiplyInt" in printed.getvalue()
    result = command("dis", "--lowered", write("sample.py", "total = price * 2"))
    assert (result.stdout, result.returncode) == (printed.getvalue(), 0)
