"""Each code object of the host's standard library has the host's metadata, positions and lines.

A sample of the files is checked, or all of them if FUNCVM_WHOLE_STDLIB is set.
"""

import builtins
import dis
import os
import random
import sys
import sysconfig
from pathlib import Path

import pytest

import funcvm
from compiling import assert_compiles_alike, pairs, verdict
from line_steps import line_steps

ROOT = Path(sysconfig.get_path("stdlib"))

# Instructions that can raise, and that mean the same on every host.
BLAMED = {
    *("STORE_ATTR", "DELETE_ATTR", "DELETE_SUBSCR", "CONTAINS_OP", "UNARY_NEGATIVE"),
    *("CALL_FUNCTION_EX", "DICT_MERGE", "RAISE_VARARGS", "CHECK_EXC_MATCH", "WITH_EXCEPT_START"),
    *("LOAD_GLOBAL", "LOAD_NAME", "IMPORT_NAME", "IMPORT_FROM", "UNPACK_EX", "MATCH_CLASS"),
    *("GET_AWAITABLE", "GET_ANEXT", "YIELD_VALUE", "CALL", "LOAD_ATTR", "BINARY_OP", "FOR_ITER"),
}


def sample(count):
    paths = (path.relative_to(ROOT) for path in ROOT.rglob("*.py"))
    # The test package has sources that are broken on purpose.
    names = sorted(str(each) for each in paths if not {"site-packages", "test"} & {*each.parts})
    return names if os.environ.get("FUNCVM_WHOLE_STDLIB") else random.Random(0).sample(names, count)


@pytest.mark.parametrize("name", sample(120))
def test_metadata(name):
    assert_compiles_alike((ROOT / name).read_bytes())


@pytest.mark.parametrize("name", sample(25))
def test_positions(name):
    """Wherever we would blame an operation, the host has one too."""
    source = (ROOT / name).read_bytes()
    ours, refusal, _ = verdict(funcvm, source)
    if refusal:
        pytest.skip("not valid on this host")
    for our_code, their_code in pairs(ours, verdict(builtins, source)[0]):
        theirs = {family(each) for each in dis.get_instructions(their_code)}
        blamed = {family(each) for each in funcvm.get_instructions(our_code)}
        assert {each for each in blamed if each[0] in BLAMED} <= theirs, their_code


@pytest.mark.parametrize("name", sample(60))
def test_steps_between_lines(name):
    source = (ROOT / name).read_bytes()
    ours, refusal, _ = verdict(funcvm, source)
    if refusal:
        pytest.skip("not valid on this host")
    for our_code, their_code in pairs(ours, verdict(builtins, source)[0]):
        assert line_steps(our_code) == line_steps(their_code), their_code


@pytest.mark.parametrize(
    "statement",
    [
        "if p:\n  return (\n   'a'\n  )",
        "with p:\n  return (\n   'a'\n  )",
        "p([x for x in [1,\n 2]])",
        "p(x for x in {1,\n 2})",
        "p(not (\n p < 1))",
    ],
)
def test_steps_of_a_statement_over_several_lines(statement):
    source = f"def f(p):\n {statement}"
    for our_code, their_code in pairs(verdict(funcvm, source)[0], verdict(builtins, source)[0]):
        assert line_steps(our_code) == line_steps(their_code)


def family(instruction):
    """The instruction's name in 3.12's vocabulary, and its position."""
    renamed = {"CALL_KW": "CALL", "IMPORT_NAME_EAGER": "IMPORT_NAME"}
    if sys.version_info < (3, 12):
        renamed["LOAD_METHOD"] = "LOAD_ATTR"
    return renamed.get(instruction.opname, instruction.opname), tuple(instruction.positions)
