"""The package's public names, what importing it does, and its demo."""

from pathlib import Path

import pytest

import funcvm

ROOT = Path(__file__).parents[1]


def test_public_names():
    public = {name for name in dir(funcvm) if not name.startswith("_")}
    assert public - {"testing"} == set(funcvm.__all__)
    for name in funcvm.__all__:
        assert getattr(funcvm, name)
    assert not hasattr(funcvm, "absent")


def test_import_loads_no_python_feature(python):
    source = "import sys, funcvm; print(*sys.modules)"
    loaded = set(python("-S", "-c", source).stdout.split())
    ours = {name for name in loaded if "funcvm" in name}
    assert ours == {"funcvm", "funcvm._native"}
    assert not loaded & {"ast", "dis", "inspect", "re", "typing"}


def test_demo(python):
    result = python(ROOT / "examples" / "demo.py")
    assert (result.returncode, result.stderr) == (0, "")
    assert "106 and 112" in result.stdout


def test_subinterpreters_are_refused(python):
    pytest.importorskip("_testcapi")
    inner = "try: import funcvm\nexcept ImportError as error: print(error, flush=True)"
    visit = f"_testcapi.run_in_subinterp({inner!r})"
    source = f"import _testcapi; {visit}; import funcvm; {visit}; print(funcvm.eval('1 + 1'))"
    result = python("-c", source)
    assert result.returncode == 0, result.stderr
    *refusals, answer = result.stdout.splitlines()
    assert (["subinterpreter" in line for line in refusals], answer) == ([True, True], "2")
