"""`assert_same_behavior` must notice each kind of difference."""

import sys

import pytest

from funcvm.testing import assert_same_behavior

PROLOGUE = "import funcvm, sys, warnings; vm = type(lambda: 0) is funcvm.Function\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(vm)", "-False\n+True"),
        ("print('a', end='\\n' * vm)", "stdout (funcvm)"),
        ("sys.stdout.buffer.write(bytes([200 + vm]))", "+\\xc9"),
        ("print(vm, file=sys.stderr)", "stderr (funcvm)"),
        ("if vm: warnings.warn('odd')", "+<program>:2: UserWarning: odd"),
        ("raise (KeyError if vm else OSError)", "+KeyError"),
        ("raise ValueError(vm)", "+ValueError: True"),
        ("sys.exit(int(vm))", "+SystemExit: 1"),
        ("if vm: 1 / 0\n1 / 0", "-line 3, in <module>\n+line 2, in <module>"),
        ("raise ValueError from KeyError(vm)", "+  KeyError: True"),
        ("raise ExceptionGroup('group', [KeyError(vm)])", "+  KeyError: True"),
    ],
)
def test_difference_is_shown(source, expected):
    with pytest.raises(AssertionError) as failure:
        assert_same_behavior(PROLOGUE + source)
    assert expected in str(failure.value)


@pytest.mark.parametrize("source", ["1 / 0", "def f(:", "print(object())", "raise SystemExit(3)"])
def test_same_failure_is_agreement(source):
    main = sys.modules["__main__"]
    assert_same_behavior(source)
    assert sys.modules["__main__"] is main


def test_indented_source_is_run():
    source = """
        if __name__ == "__main__":
            print("ran")
    """
    assert assert_same_behavior(source) == "ran\n"
