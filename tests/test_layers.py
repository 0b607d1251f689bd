"""Holds the source tree to its plan: which way imports point, and where `unsafe` may be."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import funcvm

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
    "native": {"bytecode", "cpython", "runtime", "vm"},
    "frontend": {"bytecode", "compile", "cpython", "pyo3", "runtime", "syntax"},
    "helpers": {"cpython"},
    "execution": {"bytecode", "cpython", "helpers", "pyo3", "runtime", "vm"},
    "introspection": {"bytecode", "cpython", "helpers", "runtime"},
    "trace": {"bytecode", "cpython", "frontend", "introspection", "pyo3", "runtime", "vm"},
    "api": {
        *("bytecode", "compile", "cpython", "pyo3", "runtime", "syntax", "vm"),
        *("execution", "frontend", "helpers", "introspection", "native", "trace"),
    },
}

# The parts of the package, from the bottom. Each may import only those of earlier rows.
PACKAGE_LAYERS = [
    {"_assertions", "_caching", "_native", "_report", "_versions"},
    {"_functions", "_hops", "_rebind", "_recompiling", "_statistics"},
    {"_homes", "_listing", "_loaders", "_settings"},
    {"_adopt", "_belongings", "_frames", "_importing", "_introspection"},
    {"_pausing"},
    {"_counterparts", "_execution", "_tracing"},
    {"_cli", "_saving", "_testing"},
    {"_notebook"},
    {"__init__", "__main__", "testing"},
]
PACKAGE = ROOT / "python" / "funcvm"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in sorted([*PACKAGE.rglob("*.py"), PACKAGE / "_native.pyi"])
}


def rust_code(folder):
    """Each file under a folder of `src`, and its text without comments."""
    paths = sorted((ROOT / "src" / folder).rglob("*.rs"))
    assert paths
    return {path: re.sub(r"//.*", "", path.read_text(encoding="utf-8")) for path in paths}


def files_with(pattern):
    found = (path for path, code in rust_code("").items() if re.search(pattern, code))
    return {path.relative_to(ROOT / "src") for path in found}


def imports_of(module):
    """The package's modules that one imports, also inside its functions."""
    # The extension's stub names our classes only as types.
    source = b"" if module == "_native" else MODULES[module].read_bytes()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            members = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [m if m.removeprefix("funcvm.") in MODULES else node.module for m in members]
        else:
            continue
        for package, _, inner in (name.partition(".") for name in names):
            if package == "funcvm":
                yield inner or "__init__"


def part_of(module):
    return module.partition(".")[0]


def test_every_folder_has_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir()} == {*MAY_IMPORT, "lib.rs"}


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    # A grouped `crate::{...}` would hide its members, so it counts as a layer that none may import.
    for path, code in rust_code(layer).items():
        imported = {*re.findall(r"\bcrate::(\w+|\{)", code), *re.findall(r"\b(pyo3)::", code)}
        assert imported - {layer, "memory"} <= MAY_IMPORT[layer], path


def test_every_part_of_the_package_has_a_layer():
    assert {*map(part_of, MODULES)} == set().union(*PACKAGE_LAYERS)


def test_the_packages_imports_point_down():
    height = {part: row for row, parts in enumerate(PACKAGE_LAYERS) for part in parts}
    for module in MODULES:
        for part in {*map(part_of, imports_of(module))} - {part_of(module)}:
            assert height[part] < height[part_of(module)], f"{module} imports {part}"


def test_no_modules_import_each_other():
    order = graphlib.TopologicalSorter({module: {*imports_of(module)} for module in MODULES})
    assert {*order.static_order()} == {*MODULES}


def test_the_plugin_lies_above_the_package():
    packages = {path.parent.name for path in PACKAGE.parent.glob("*/__init__.py")}
    assert packages == {"funcvm", "pytest_funcvm"}
    for module, path in MODULES.items():
        assert not re.search(r"(?m)^ *(import|from) _?pytest", path.read_text("utf-8")), module


def test_the_extension_imports_nothing_of_the_package():
    assert not files_with(r'import\w*\(\s*c?"funcvm|"funcvm\._(?!native\b)')


def test_the_package_hands_over_the_helpers_that_are_asked_for():
    sources = [*rust_code("").values(), *(path.read_text("utf-8") for path in MODULES.values())]
    asked = set(re.findall(r'\bhelper\((?:name!\()?"(\w+)"', "".join(sources)))
    assert asked == {*funcvm._HELPER_HOMES}
    assert all(callable(funcvm._native.helper(name)) for name in asked)


@pytest.mark.parametrize(
    ("pattern", "layers"),
    [
        (r"\brustpython_parser\b", {"syntax"}),
        (r"\bffi::Py|\bPy_3_\d+", {"cpython"}),
        (r"\bunsafe\b", {"cpython", "memory", "native", "runtime", "vm"}),
        (r"\bcranelift", {"native"}),
    ],
    ids=["the parser crate", "the C API and its versions", "unsafe", "Cranelift"],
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
