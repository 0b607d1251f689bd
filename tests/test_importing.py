"""`funcvm.importing` runs chosen packages in the VM."""

import copy
import importlib
import importlib.resources
import importlib.util
import inspect
import pickle
import pkgutil
import py_compile
import runpy
import sys
import zipfile

import pytest

import funcvm

pytestmark = pytest.mark.usefixtures("importable")

FUNCTION = "def f():\n    return 1\n"


def runs_in_vm(name):
    return type(importlib.import_module(name).f) is funcvm.Function


def test_covers_the_named_packages_only(write):
    for name in ("sample/__init__", "sample/deep/inner", "sample_two", "sample_three"):
        write(f"{name}.py", FUNCTION)
    with funcvm.importing("sample", "sample_three"):
        assert runs_in_vm("sample")
        assert runs_in_vm("sample.deep.inner")
        assert runs_in_vm("sample_three")
        assert not runs_in_vm("sample_two")


def test_ends_with_the_block(write):
    write("sample/__init__.py", FUNCTION)
    write("sample/late.py", FUNCTION)
    write("sample/broken.py", "1 / 0")
    finders = list(sys.meta_path)
    with pytest.raises(ZeroDivisionError), funcvm.importing("sample"):
        importlib.import_module("sample.broken")
    assert sys.meta_path == finders
    assert "sample.broken" not in sys.modules
    assert runs_in_vm("sample")
    assert not runs_in_vm("sample.late")


def test_writes_no_pyc(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("sample.py", FUNCTION)
    with funcvm.importing("sample"):
        assert runs_in_vm("sample")
    assert not list(tmp_path.rglob("*.pyc"))


def test_reads_no_pyc(write):
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(write("sample.py", "stale = True"), invalidation_mode=unchecked)
    write("sample.py", "stale = False")
    with funcvm.importing("sample"):
        assert not importlib.import_module("sample").stale


@pytest.mark.parametrize("package", ["sample", "sample.inner"])
def test_an_imported_package_is_set_aside_and_put_back(package, write):
    write("sample/__init__.py")
    write("sample/inner.py", FUNCTION)
    original = importlib.import_module("sample.inner")
    with funcvm.importing(package):
        from sample import inner

        assert type(inner.f) is funcvm.Function
    assert sys.modules["sample.inner"] is sys.modules["sample"].inner is original


def test_module_looks_like_any_other(write):
    path = write("sample/__init__.py", "from .inner import f\n")
    write("sample/inner.py", FUNCTION)
    write("sample/data.txt", "resource")
    with funcvm.importing("sample"), funcvm.importing("sample.inner"):
        sample = importlib.import_module("sample")
        assert type(importlib.reload(sample.inner).f) is funcvm.Function
    assert (sample.__file__, sample.__path__) == (str(path), [str(path.parent)])
    assert inspect.getsource(sample.f) == FUNCTION
    assert (importlib.resources.files(sample) / "data.txt").read_text() == "resource"


def test_package_in_an_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("sample/__init__.py", "")
        archive.writestr("sample/inner.py", FUNCTION)
    monkeypatch.syspath_prepend(tmp_path / "archive.zip")
    with funcvm.importing("sample"):
        assert runs_in_vm("sample.inner")


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_loader_passes_for_the_one_that_found_the_module(is_zipped, write, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        (archive.writestr if is_zipped else write)("sample.py", FUNCTION)
    monkeypatch.syspath_prepend(tmp_path / "archive.zip")
    kind = type(importlib.util.find_spec("sample").loader)
    with funcvm.importing("sample"):
        spec = importlib.util.find_spec("sample")
    for loader in (spec.loader, copy.copy(spec.loader), pickle.loads(pickle.dumps(spec.loader))):
        assert isinstance(loader, kind)
        assert loader.__class__ is kind
        module = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        assert type(module.f) is funcvm.Function


def test_missing_module():
    with funcvm.importing("sample"), pytest.raises(ModuleNotFoundError, match="sample"):
        importlib.import_module("sample")


@pytest.mark.parametrize(
    ("name", "error"), [(["sample"], TypeError), ("", ValueError), (".sample", ValueError)]
)
def test_bad_name(name, error):
    with pytest.raises(error, match="package"), funcvm.importing(name):
        pass


@pytest.mark.parametrize("is_zipped", [False, True])
def test_users_of_a_loader(is_zipped, write, tmp_path, monkeypatch):
    files = {"__init__.py": "", "__main__.py": FUNCTION, "inner.py": FUNCTION, "data.txt": "text"}
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        for name, text in files.items():
            (archive.writestr if is_zipped else write)(f"sample/{name}", text)
    monkeypatch.syspath_prepend(tmp_path / "archive.zip")
    with funcvm.importing("sample"):
        namespaces = [runpy.run_module("sample"), runpy.run_module("sample.inner", alter_sys=True)]
        code = importlib.util.find_spec("sample.inner").loader.get_code("sample.inner")
        for run in (exec, funcvm.exec):
            namespaces.append({})
            run(code, namespaces[-1])
        assert [type(namespace["f"]) for namespace in namespaces] == [funcvm.Function] * 4
        found = pkgutil.walk_packages(sys.modules["sample"].__path__)
        assert [module.name for module in found] == ["__main__", "inner"]
        assert pkgutil.get_data("sample", "data.txt") == b"text"
        assert (importlib.resources.files("sample") / "data.txt").read_text() == "text"
        assert inspect.getsource(importlib.import_module("sample.inner")) == FUNCTION
