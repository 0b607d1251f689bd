"""The package's public names, its cost to import, and its documentation."""

import doctest
import runpy
from pathlib import Path

import pytest

import funcvm

ROOT = Path(__file__).parents[1]


def test_public_names():
    public = {name for name in dir(funcvm) if not name.startswith("_")}
    assert public - {"testing"} == set(funcvm.__all__)
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    for name in funcvm.__all__:
        assert getattr(funcvm, name)
        assert f"`{name}" in reference
    assert not hasattr(funcvm, "absent")


def test_import_loads_no_python_feature(python):
    source = "import sys, funcvm; print(*sys.modules)"
    loaded = set(python("-S", "-c", source).stdout.split())
    assert {name for name in loaded if "funcvm" in name} == {"funcvm", "funcvm._native"}
    assert not loaded & {"ast", "dis", "inspect", "re", "typing"}


def test_instruction_reference_is_current():
    render = runpy.run_path(str(ROOT / "tools" / "instruction_reference.py"))["render"]
    page = (ROOT / "docs" / "instructions.md").read_text(encoding="utf-8")
    assert page == render(), "run `make reference`"


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if b">>> " in page.read_bytes()], ids=lambda page: page.name
)
def test_examples_in_the_docs(page):
    text = page.read_text(encoding="utf-8").replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples).failed == 0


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
