"""Very deep sources compile or get an ordinary exception, even on a small stack."""

import builtins
import sys

import pytest

import funcvm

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
        ("'try: a\\nfinally: ' + 'lambda: ' * 2_900 + 'a'", "compiled"),
        ("'[0 for ' + ', '.join(f'a{i}' for i in range(20_000)) + ' in b]'", "compiled"),
        ("'9 ** 9 ** 9, 1 << 10 ** 12, (1,) * 10 ** 12'", "compiled"),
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


@pytest.mark.parametrize(
    ("nest", "most"),
    [
        (lambda n: "(" * n + "a" + ")" * n, 200),
        (lambda n: "".join(" " * i + "if a:\n" for i in range(n)) + " " * n + "a", 99),
        (lambda n: "-" * n + "a", 6000),
        (lambda n: "a if a else " * n + "a", 6000),
        (lambda n: "if a: a\n" + "elif a: a\n" * (n - 1), 6000),
        (lambda n: "lambda: " * n + "a", 3000),
        (lambda n: "a ** " * n + "a", 3000),
        (lambda n: " + ".join("a" * n), 40_000),
    ],
)
def test_the_host_goes_no_deeper(nest, most):
    funcvm.compile(nest(most))
    for engine in (funcvm, builtins):
        with pytest.raises((SyntaxError, RecursionError, MemoryError)):
            engine.compile(nest(most + 1), "<deep>", "exec")
