"""Saved state is stored data: old state still loads, and bad state is refused.

The samples in saved/ were written once, by Python 3.13, and must never be written again.

- format-1.pickle holds each program of saving_programs.py half way through, beside what CPython
  yielded from there on.
- format-2.zip holds a folder for each of some scripts of idioms/: a stop that interrupting.py
  saved, the files that it needs, and what CPython printed.
"""

import io
import json
import pickle
import pickletools
import random
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from funcvm import _native
from funcvm._saving import loading
from saving_programs import GENERATORS, events
from test_saving_idioms import TESTS, output

FORMAT_1 = Path(__file__).with_name("saved") / "format-1.pickle"
FORMAT_2 = FORMAT_1.with_name("format-2.zip")


def test_format_1():
    saved = pickle.loads(FORMAT_1.read_bytes())
    assert len(saved["generators"]) == 13
    for generator, position, expected in saved["generators"].values():
        assert list(events(generator, position)) == expected
    bump, read, calculate = saved["functions"]
    bump()
    assert read() == 11
    assert calculate(7, 2) == saved["calculated"]
    assert {*saved["opcodes"]} <= {row[:2] for row in _native.opcode_table()}


@pytest.mark.parametrize("case", [*zipfile.Path(FORMAT_2).iterdir()], ids=lambda case: case.name)
def test_format_2(case, tmp_path):
    if case.name.endswith("-3.13") and sys.version_info[:2] != (3, 13):
        pytest.skip("holds the bytecode or the private classes of Python 3.13")
    shutil.unpack_archive(FORMAT_2, tmp_path)
    folder = tmp_path / case.name / "loading"
    [printed] = json.loads(output(folder, TESTS / "interrupting.py", "load", seed="3")).values()
    assert printed == (case / "expected.txt").read_text(encoding="utf-8")


def saved_as(value, format=loading.FORMAT, host=sys.version_info[:2]):
    """A pickle of the value as another release or another host would have written it."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, held):
            if type(held).__module__.startswith("funcvm._saving"):
                recipe = held.__reduce__()
                return (loading.header, (format, host)) if recipe[0] is loading.header else recipe
            if type(held).__name__ == "Deferred":
                function, arguments, *_ = held.__reduce_ex__(4)
                if function is loading.code:
                    return function, (host, *arguments[1:])
            return NotImplemented

    Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


@pytest.fixture
def generator(define):
    generator = define(GENERATORS["loops"])["program"]()
    next(generator)
    return generator


def test_newer_format(generator, define):
    for value in (generator, generator.gi_code, define("def f(): pass")["f"]):
        with pytest.raises(pickle.UnpicklingError, match="format 3, and this funcvm reads up to 2"):
            pickle.loads(saved_as(value, format=3))


def test_other_host(generator):
    assert list(pickle.loads(saved_as(generator, host=(3, 99)))) == list(generator)


@pytest.mark.parametrize(
    "minor, source",
    [(12, "type A = int"), (12, "def g[T](): pass"), (14, "t'{1}'"), (14, "def g(x: int): pass")],
)
def test_syntax_that_is_bound_to_its_host(minor, source, define):
    if sys.version_info < (3, minor):
        pytest.skip("needs a newer Python")
    function = define(f"def f():\n {source}")["f"]
    assert pickle.loads(saved_as(function)).__code__ == function.__code__
    with pytest.raises(pickle.UnpicklingError, match=r"only Python 3\.99 can load"):
        pickle.loads(saved_as(function, host=(3, 99)))


def test_bytecode_of_another_host(define, monkeypatch):
    function = define("def f(): return helper()")["f"]
    function.__globals__["helper"] = lambda: "from CPython"
    saved = pickle.dumps(function)
    assert pickle.loads(saved)() == "from CPython"
    with monkeypatch.context() as patch:
        patch.setattr(loading, "sys", type("sys", (), {"version_info": (3, 99)}))
        with pytest.raises(pickle.UnpicklingError, match="CPython's own bytecode"):
            pickle.loads(saved)


def test_truncated(generator):
    saved = pickle.dumps(generator)
    for length in range(0, len(saved), 7):
        with pytest.raises((pickle.UnpicklingError, EOFError)):
            pickle.loads(saved[:length])


def test_every_damaged_byte_of_the_bytecode_is_noticed(generator):
    saved = pickle.dumps(generator)
    body = _native.code_parts(generator.gi_code)[0]
    for place in range(start := saved.index(body), start + len(body)):
        with pytest.raises(pickle.UnpicklingError, match="saved state is damaged"):
            pickle.loads(saved[:place] + bytes([saved[place] ^ 1]) + saved[place + 1 :])


@pytest.mark.parametrize(
    "damage",
    [
        lambda instruction, slots: (instruction + 1, slots),
        lambda instruction, slots: (instruction, dict([*slots.items()][1:])),
        lambda instruction, slots: (instruction, {**slots, 900: 1}),
        lambda instruction, slots: (instruction, {**slots, 0: []}),
        lambda instruction, slots: (instruction, {**slots, 0: slots[0] + 1}),
        lambda instruction, slots: (instruction, None),
    ],
)
def test_damaged_frame(generator, damage):
    def frame(seal, shape, function, instruction, slots, namespace):
        return loading.frame(seal, shape, function, *damage(instruction, slots), namespace)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            return frame if name == "frame" else super().find_class(module, name)

    with pytest.raises(pickle.UnpicklingError, match="saved state is damaged"):
        Unpickler(io.BytesIO(pickle.dumps(generator))).load()


LOAD_EACH = """
import contextlib, pickle, sys
refused = 0
with open("damaged", "rb") as file:
    pickles = pickle.load(file)
for damaged in pickles:
    try:
        loaded = pickle.loads(damaged)
    except Exception:
        refused += 1
    else:
        with contextlib.suppress(Exception):
            list(loaded)
print(refused, file=sys.__stdout__)
"""


@pytest.mark.parametrize("name", ["handlers", "cells", "operands on the stack", "delegation"])
def test_mixed_up_numbers_and_references_never_crash(name, define, python, tmp_path):
    """Such damage leaves a pickle well formed, so it reaches funcvm.

    It may then set an attribute of anything that the pickle names, so another process loads it.
    """
    original = define(GENERATORS[name])["program"]()
    next(original), next(original)
    saved, chance = pickle.dumps(original), random.Random(1)
    numbered = ("BINGET", "BININT", "BININT1")
    places = [at + 1 for opcode, _, at in pickletools.genops(saved) if opcode.name in numbered]
    damaged = [saved[:at] + bytes([chance.randrange(256)]) + saved[at + 1 :] for at in places]
    (tmp_path / "damaged").write_bytes(pickle.dumps(damaged))
    result = python("-c", LOAD_EACH)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > len(places) / 2
