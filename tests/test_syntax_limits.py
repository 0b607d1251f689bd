"""Very deep sources compile or get an ordinary exception, even on a small stack."""

import sys

import pytest

# Each runs in a process of its own, because the failure to look for is a crash.
RUNNER = """
import threading, funcvm

def attempt():
    try:
        funcvm.compile({source})
        print("compiled")
    except (SyntaxError, RecursionError, MemoryError) as error:
        print(type(error).__name__)

threading.stack_size(256 * 1024)
threading.Thread(target=attempt).start()
"""


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("'(' * 200 + 'a' + ')' * 200", "compiled"),
        ("'[' * 200 + 'a' + ']' * 200 + ' = b'", "compiled"),
        pytest.param(
            """'f"{' * 149 + 'é' + '}"' * 149""",
            "compiled" if sys.version_info >= (3, 12) else "SyntaxError",
            id="f-strings",
        ),
        ("'a' + ' + a' * 30_000", "compiled"),
        ("'a' + ' or a.b' * 50_000", "compiled"),
        ("'-' * 5_900 + 'a'", "compiled"),
        ("'if a: a\\n' + 'elif a: a\\n' * 5_900", "compiled"),
        ("'a' + ' + a' * 200_000", "RecursionError"),
        ("'a' + '()' * 200_000", "RecursionError"),
        ("'f\"{a' + ' + a' * 200_000 + '}\"'", "RecursionError"),
        ("'-' * 200_000 + 'a'", "MemoryError"),
        ("'lambda: ' * 100_000 + 'a'", "MemoryError"),
        ("'if a: a\\n' + 'elif a: a\\n' * 100_000", "MemoryError"),
        ("'a' + ' + a' * 200_000 + ' = = 1'", "SyntaxError"),
        ("'(' * 1_000_000", "SyntaxError|MemoryError"),
    ],
)
def test_deep_source_on_a_small_stack(source, outcome, python):
    result = python("-c", RUNNER.format(source=source))
    assert (result.stderr, result.returncode) == ("", 0)
    assert result.stdout.strip() in outcome.split("|")
