"""A module whose loader does work of its own keeps that work, and still runs in the VM."""

import ast
import importlib
import importlib.abc
import importlib.resources
import marshal
import sys
import types
import warnings
from importlib.machinery import PathFinder, SourceFileLoader

import pytest

import funcvm

pytestmark = pytest.mark.usefixtures("importable")

SOURCE = '"""Doc."""\ndef f():\n    return 1\n'


def compile_with_two(data, path):
    tree = ast.parse(data)
    tree.body[1].body[0].value.value = 2
    return compile(tree, path, "exec")


class RewritesBytes(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        return super().source_to_code(data.replace(b"1", b"2"), path)


class RewritesText(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        return compile("# coding: latin-1\ndef f(): return len('éé')", path, "exec")


class RewritesTree(SourceFileLoader):
    source_to_code = staticmethod(lambda data, path, *_: compile_with_two(data, path))


class RewritesData(SourceFileLoader):
    def get_data(self, path):
        data = super().get_data(path)
        return data.replace(b"1", b"2") if path == self.path else data


class RewritesInGetCode(SourceFileLoader):
    def get_code(self, fullname):
        code = compile_with_two(self.get_data(self.path), self.path)
        compile("something + later", "<other>", "eval")
        return code


class Optimizes(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        return compile(
            "def f():\n assert (1e999 * 0,) is None\n return 2", path, "exec", optimize=1
        )


class HoldsNan(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        return compile("def f(): return len((1e999 * 0, 0))", path, "exec")


class PreparesTheModule(SourceFileLoader):
    def exec_module(self, module):
        module.given = 2
        super().exec_module(module)

    def source_to_code(self, data, path, *_):
        return super().source_to_code(data.replace(b"1", b"given"), path)


class HasNoFile(importlib.abc.InspectLoader):
    def __init__(self, *_):
        pass

    def get_source(self, fullname):
        return SOURCE.replace("1", "2")


class RewritesBytecode(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        code = super().source_to_code(data, path)
        return code.replace(co_names=tuple(name.upper() for name in code.co_names))


class KeepsBytecode(SourceFileLoader):
    kept = marshal.dumps(compile(SOURCE, "sample.py", "exec"))

    def get_code(self, fullname):
        return marshal.loads(self.kept)


class RunsItself(SourceFileLoader):
    def exec_module(self, module):
        exec(self.get_source(self.name), vars(module))


class OnlyRuns(importlib.abc.Loader):
    def __init__(self, *_):
        pass

    def exec_module(self, module):
        pytest.fail("the module was run")


@pytest.fixture
def hook(monkeypatch):
    """Installs an import hook that gives `sample` a loader of some class."""
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))

    def hook(loader):
        def find_spec(name, path, target=None):
            spec = PathFinder.find_spec(name, path) if name.startswith("sample") else None
            if spec:
                spec.loader = loader(name, spec.origin)
            return spec

        sys.meta_path.insert(0, types.SimpleNamespace(find_spec=find_spec))

    return hook


@pytest.mark.parametrize(
    "loader",
    [
        RewritesBytes,
        RewritesText,
        RewritesTree,
        RewritesData,
        RewritesInGetCode,
        Optimizes,
        HoldsNan,
        PreparesTheModule,
        HasNoFile,
    ],
)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_the_loader_keeps_its_effect(loader, hook, write, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("sample.py", SOURCE)
    hook(loader)
    # This leaves a `.pyc` file, which must not keep the loader from compiling again.
    assert importlib.import_module("sample").f() == 2
    with funcvm.importing("sample"):
        sample = importlib.import_module("sample")
        assert (type(sample.f), sample.f()) == (funcvm.Function, 2)
        del sample.f
        importlib.reload(sample)
        assert (type(sample.f), sample.f()) == (funcvm.Function, 2)


@pytest.mark.parametrize("loader", [RewritesBytecode, KeepsBytecode, RunsItself, OnlyRuns])
def test_a_loader_that_cannot_be_followed(loader, hook, write):
    write("sample.py", SOURCE)
    hook(loader)
    with funcvm.importing("sample"), pytest.raises(ImportError, match=loader.__name__):
        importlib.import_module("sample")
    assert "sample" not in sys.modules


def test_a_hook_that_gets_ahead(hook, write):
    write("sample.py", SOURCE)
    with pytest.raises(ImportError, match="install that hook first"), funcvm.importing("sample"):
        hook(RewritesTree)
        importlib.import_module("sample")


def test_packages_errors_and_warnings(hook, write):
    write("sample/__init__.py", "from . import inner")
    write("sample/inner.py", "same = 1 is 1")
    write("sample/broken.py", "def f(:")
    write("sample/data.txt", "resource")
    hook(RewritesBytes)
    with funcvm.importing("sample"), warnings.catch_warnings(record=True, action="always") as seen:
        sample = importlib.import_module("sample")
        assert [warning.category for warning in seen] == [SyntaxWarning]
        assert (importlib.resources.files(sample) / "data.txt").read_text() == "resource"
        with pytest.raises(SyntaxError):
            importlib.import_module("sample.broken")


def test_a_hook_that_patches_the_standard_loader(write, monkeypatch):
    write("sample.py", SOURCE)
    importlib.import_module("funcvm._loaders")
    original = SourceFileLoader.source_to_code

    def source_to_code(self, data, path, *rest):
        is_sample = self.name == "sample"
        return compile_with_two(data, path) if is_sample else original(self, data, path, *rest)

    monkeypatch.setattr(SourceFileLoader, "source_to_code", source_to_code)
    with funcvm.importing("sample"):
        sample = importlib.import_module("sample")
    assert (type(sample.f), sample.f()) == (funcvm.Function, 2)
