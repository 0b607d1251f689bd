"""A fixed sample of the differential fuzzer's programs. `make fuzz` runs many more."""

import re
from pathlib import Path

import pytest

from funcvm._native import shuffle_forms

ROOT = Path(__file__).parents[1]


@pytest.fixture
def fuzz(python):
    def fuzz(*arguments, setup=""):
        start = f"import sys; sys.path.append({str(ROOT)!r})\n{setup}\n"
        return python("-c", start + "from tools.fuzz.__main__ import main; main()", *arguments)

    return fuzz


def test_random_programs_behave_as_in_the_host(fuzz):
    result = fuzz("--count", 150)
    assert (result.stdout, result.stderr) == ("150 programs, 0 with a difference\n", "")


@pytest.mark.usefixtures("native_mode")
@pytest.mark.parametrize("modes", [["eager", "failing"], ["1"]], ids=" ".join)
def test_random_programs_behave_so_in_native_code(fuzz, modes):
    result = fuzz("--count", 30, "--native", *modes)
    assert (result.stderr, result.returncode) == ("", 0), result.stdout
    assert result.stdout.startswith("30 programs, 0 with a difference\n")
    assert re.search(r" [1-9]\d* inlined", result.stdout)


@pytest.mark.usefixtures("native_mode")
def test_a_fault_of_native_code_alone_is_found(fuzz):
    sabotage = """
import funcvm
real = funcvm.compile
def compile(source, *a, **k):
    return real(source.replace("2.5", "2.6") if funcvm.native_stats().enabled else source, *a, **k)
funcvm.compile = compile
"""
    result = fuzz("--count", 10, "--whole", "--native", "eager", setup=sabotage)
    assert result.returncode == 1
    assert "+++ FUNCVM_NATIVE=eager" in result.stdout


def test_a_fault_is_found_and_reduced(fuzz):
    sabotage = """
import funcvm
real = funcvm.compile
funcvm.compile = lambda source, *a, **k: real(source.replace("2.5", "2.6"), *a, **k)
"""
    result = fuzz("--count", 10, setup=sabotage)
    assert result.returncode == 1
    assert result.stdout.startswith("== seed ")
    program = result.stdout.partition("--- CPython")[0]
    assert "2.5" in program
    assert program.count("\n") < 12


def test_shuffling_changes_the_form_of_a_running_frame(define):
    if shuffle_forms(0) is None:
        pytest.skip("only a development build shuffles")
    count = define("def count(n):\n    while n: n -= 1\n    return n")["count"]
    shuffle_forms(1)
    result = count(1000)
    assert (result, shuffle_forms(0) > 100) == (0, True)
