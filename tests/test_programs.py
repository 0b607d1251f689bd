"""Each program under programs/ must do in the VM what it does in the host.

A program that needs a newer Python says so in a line such as `# requires: 3.12`.
"""

import re
import sys
from pathlib import Path

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

PROGRAMS = Path(__file__).with_name("programs")


def case(path):
    required = re.search(rb"^# requires: ([\d.]+)", path.read_bytes(), re.MULTILINE)
    is_too_new = bool(required) and sys.version_info < tuple(map(int, required[1].split(b".")))
    skip = pytest.mark.skipif(is_too_new, reason="needs a newer Python")
    return pytest.param(path, id=f"{path.parent.name}/{path.stem}", marks=skip)


pytestmark = pytest.mark.parametrize(
    "path", [case(path) for path in sorted(PROGRAMS.rglob("*.py"))]
)


def test_in_process(path):
    printed = assert_same_behavior(path.read_bytes(), filename=str(path))
    assert printed, "a program that prints nothing shows nothing"


@pytest.mark.parametrize("native_mode", ["eager", "failing"], indirect=True)
def test_in_native_code(path, native_mode):
    before = funcvm.native_stats().compiled
    assert_same_behavior(path.read_bytes(), filename=str(path))
    assert funcvm.native_stats().compiled > before


def test_from_the_command_line(path, same_as_python):
    result = same_as_python(path)
    assert result.returncode == 0, f"the program must run to its end\n{result.stderr}"
