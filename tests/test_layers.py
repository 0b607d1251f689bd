"""Holds the source tree to its plan: which way imports point, and where `unsafe` may be."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Besides `memory`, which lies under all of them.
MAY_IMPORT = {
    "memory": set(),
    "syntax": set(),
    "bytecode": set(),
    "scope": {"syntax"},
    "compile": {"bytecode", "scope", "syntax"},
    "cpython": {"bytecode", "pyo3"},
    "runtime": {"bytecode", "cpython"},
    "vm": {"bytecode", "cpython", "runtime"},
    "frontend": {"bytecode", "compile", "cpython", "pyo3", "runtime", "syntax"},
    "introspection": {"cpython", "runtime"},
    "execution": {"bytecode", "cpython", "pyo3", "runtime", "vm"},
    "trace": {"bytecode", "cpython", "frontend", "introspection", "pyo3", "runtime", "vm"},
    "api": {
        *("bytecode", "compile", "cpython", "pyo3", "runtime", "syntax", "vm"),
        *("execution", "frontend", "introspection", "trace"),
    },
}


def rust_code(folder):
    """Each file under a folder of `src`, and its text without comments."""
    paths = sorted((ROOT / "src" / folder).rglob("*.rs"))
    assert paths
    return {path: re.sub(r"//.*", "", path.read_text(encoding="utf-8")) for path in paths}


def files_with(pattern):
    found = (path for path, code in rust_code("").items() if re.search(pattern, code))
    return {path.relative_to(ROOT / "src") for path in found}


def test_every_folder_has_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir()} == {*MAY_IMPORT, "lib.rs"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    # A grouped `crate::{...}` would hide its members, so it counts as a layer that none may import.
    for path, code in rust_code(layer).items():
        imported = {*re.findall(r"\bcrate::(\w+|\{)", code), *re.findall(r"\b(pyo3)::", code)}
        assert imported - {layer, "memory"} <= MAY_IMPORT[layer], path


@pytest.mark.parametrize(
    ("pattern", "layers"),
    [
        (r"\brustpython_parser\b", {"syntax"}),
        (r"\bffi::Py|\bPy_3_\d+", {"cpython"}),
        (r"\bunsafe\b", {"cpython", "memory", "runtime", "vm"}),
    ],
    ids=["the parser crate", "the C API and its versions", "unsafe"],
)
def test_kept_to_its_layers(pattern, layers):
    assert {path.parts[0] for path in files_with(pattern)} == layers


def test_version_differences_are_named():
    comparing = files_with(r"\bV3_\d+|\.since\(|\bMINOR *[<>=]")
    assert {path.name for path in comparing} == {"version.rs"}


def test_each_file_opens_with_its_job():
    for path in (ROOT / "src").rglob("*.rs"):
        assert path.read_text(encoding="utf-8").startswith("//! "), path
    for path in (ROOT / "python").rglob("*.py"):
        assert ast.get_docstring(ast.parse(path.read_bytes())), path
