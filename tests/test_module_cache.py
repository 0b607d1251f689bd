"""Modules that run in the VM are compiled once, and kept in `__pycache__`."""

import importlib
import importlib.util
import os
import shutil
import stat
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import SourceFileLoader
from pathlib import Path

import pytest

import funcvm
from funcvm._loaders import in_vm

pytestmark = pytest.mark.usefixtures("importable")

CACHE = f"__pycache__/sample.{sys.implementation.cache_tag}.funcvm"
SAMPLE = "def f(x=2):\n    return [x * 1.5, 'text', (lambda: x)()]\nvalue = f()\n"
VALUE = [3.0, "text", 2]

# Says on its last line whether `sample` was compiled.
IMPORT = """
import contextlib, sys
import funcvm

compiled = []
sys.addaudithook(lambda event, details: event == "compile" and compiled.append(details[1]))
with funcvm.importing("sample") if sys.argv[1] == "vm" else contextlib.nullcontext():
    import sample
print("compiled" if sample.__file__ in compiled else "cached")
"""


@pytest.fixture(autouse=True)
def default_settings(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr(sys, "pycache_prefix", None)
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONOPTIMIZE"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def run(python):
    """Imports `sample` in a new process. Gives the lines that it printed, and its warnings."""

    def run(*options, engine="vm"):
        result = python(*options, "-c", IMPORT, engine)
        assert result.returncode == 0, result.stderr
        return [*result.stderr.splitlines(), *result.stdout.splitlines()]

    return run


def load():
    sys.modules.pop("sample", None)
    importlib.invalidate_caches()
    with funcvm.importing("sample"):
        return importlib.import_module("sample")


def caches(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("sample*.funcvm*"))


def test_a_module_is_compiled_once(write, run, tmp_path):
    write("sample.py", SAMPLE + "print(value)")
    assert [run(), run()] == [[f"{VALUE}", "compiled"], [f"{VALUE}", "cached"]]
    assert caches(tmp_path) == [CACHE]


def test_a_cached_module_runs_in_the_vm(write):
    write("sample.py", SAMPLE)
    fresh, cached = load(), load()
    assert type(cached.f) is funcvm.Function
    assert cached.f.__code__ == fresh.f.__code__
    assert cached.f.__code__ is not fresh.f.__code__


def test_nothing_is_made_for_a_function_until_it_is_used(write):
    if not sys.getallocatedblocks():
        pytest.skip("the host's allocator keeps no count")
    size = 50_000
    write("sample.py", f"def f():\n    return {tuple(range(1000, 1000 + size))}")
    for _ in ("compiled", "cached"):
        before = sys.getallocatedblocks()
        sample = load()
        imported = sys.getallocatedblocks()
        assert len(sample.f()) == size
        assert imported - before < size / 2 < sys.getallocatedblocks() - imported


SUBJECTS = {
    "warnings": """
        print(len("\\d") is 2)
    """,
    "constants": """
        import sys

        def first():
            "A docstring \\N{SNOWMAN}."
            return "not a name", "a_name", 10**30, (1.5, -0.0, 2j, b"\\xff", ...), "\\ud800"

        def second():
            return "not a name", "a_name", 10**30, (1.5, -0.0, 2j, b"\\xff", ...), "\\ud800", 1

        print(ascii(first()), ascii(first.__doc__))
        print([a is b for a, b in zip(first(), second())])
        print(sys.intern("_".join(["a", "name"])) is first()[1])
    """,
    "tracebacks": """
        import sys, traceback

        class Outer:
            def method(self):
                return [(lambda: 1 + self.missing * 2)() for _ in "a"]

        try:
            Outer().method()
        except AttributeError:
            traceback.print_exc(file=sys.stdout)
    """,
}


@pytest.mark.parametrize("options", [[], ["-O"], ["-OO"]], ids=str)
@pytest.mark.parametrize("subject", SUBJECTS)
def test_both_imports_are_as_on_the_host(subject, options, write, run):
    write("sample.py", SUBJECTS[subject])
    expected = [run(*options, engine="host") for _ in range(2)]
    assert [run(*options) for _ in range(2)] == expected


def test_a_constant_set_keeps_the_order_of_a_fresh_compilation(write, run):
    """The host's own order changes once it has a `.pyc` file."""
    write("sample.py", "print([x for x in {'pear', 'fig', 'plum', 64, 0, 8, (1, 'a'), 2.5, 32}])")
    order, _ = run(engine="host")
    assert [run(), run()] == [[order, "compiled"], [order, "cached"]]


def test_each_level_of_optimization_has_its_own(write, run, tmp_path):
    write("sample.py", "'Doc.'\nprint(__debug__, __doc__)")
    levels = {(): "True Doc.", ("-O",): "False Doc.", ("-OO",): "False None"}
    for state in ("compiled", "cached"):
        assert {level: run(*level) for level in levels} == {
            level: [output, state] for level, output in levels.items()
        }
    for name in caches(tmp_path)[1:]:
        shutil.copy(tmp_path / CACHE, tmp_path / name)
    assert run("-OO") == ["False None", "compiled"]


def test_without_writing_bytecode_it_is_only_read(write, run, tmp_path):
    write("sample.py")
    assert run("-B") == ["compiled"]
    assert not (tmp_path / "__pycache__").exists()
    run()
    assert run("-B") == ["cached"]


def test_a_prefix_moves_it(write, run, tmp_path):
    write("sample.py")
    option = f"-Xpycache_prefix={tmp_path / 'elsewhere'}"
    assert [run(option), run(option)] == [["compiled"], ["cached"]]
    mirror = Path("elsewhere", *tmp_path.parts[1:], Path(CACHE).name)
    assert caches(tmp_path) == [mirror.as_posix()]


def test_the_pyc_file_is_left_alone(write, run, tmp_path):
    pyc = Path(importlib.util.cache_from_source(write("sample.py", SAMPLE)))
    run(engine="host")
    before = pyc.read_bytes(), pyc.stat().st_mtime_ns
    assert run() == ["compiled"]
    assert (pyc.read_bytes(), pyc.stat().st_mtime_ns) == before


def test_an_edit_that_keeps_the_time_and_size_is_noticed(write):
    before = write("sample.py", "value = 1").stat()
    assert load().value == 1
    os.utime(write("sample.py", "value = 2"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert load().value == 2


def test_an_edit_to_a_broken_source_is_reported_as_on_the_host(write, run, python):
    write("sample.py", SAMPLE)
    run()
    write("sample.py", "def f(:")
    assert python("-c", IMPORT, "vm").stderr == python("-c", IMPORT, "host").stderr != ""


def test_a_moved_tree_keeps_its_cache_and_knows_its_place(write, run, tmp_path):
    write("old/sample.py", SAMPLE + "print(f.__code__.co_filename == __file__)")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path / "old")
        load()
    shutil.copytree(tmp_path / "old", tmp_path, dirs_exist_ok=True, copy_function=shutil.copy)
    assert run() == ["True", "cached"]


def damaged(data):
    for index in range(len(data)):
        yield data[:index]
        yield data[:index] + bytes([data[index] ^ 1 << index % 8]) + data[index + 1 :]
    yield from (data + b"\0", data * 2, bytes(len(data)))


def test_any_damage_is_mended(write, tmp_path):
    write("sample.py", SAMPLE)
    load()
    cache = tmp_path / CACHE
    good = cache.read_bytes()
    for data in damaged(good):
        cache.write_bytes(data)
        assert load().value == VALUE
        assert cache.read_bytes() == good


def test_the_cache_of_another_module_is_not_used(write, tmp_path):
    write("sample.py", "value = 1")
    load()
    other = (tmp_path / CACHE).read_bytes()
    write("sample.py", SAMPLE)
    load()
    (tmp_path / CACHE).write_bytes(other)
    assert load().value == VALUE


@pytest.mark.parametrize("obstacle", ["__pycache__", f"{CACHE}/file"])
def test_a_cache_that_cannot_be_written_is_no_error(obstacle, write, tmp_path):
    write("sample.py", SAMPLE)
    write(obstacle, "in the way")
    before = sorted(tmp_path.rglob("*"))
    assert load().value == load().value == VALUE
    assert sorted(tmp_path.rglob("*")) == before


def test_a_full_disk_is_no_error(write, python, run):
    write("sample.py", SAMPLE + "print(value)")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150))"
    result = python("-c", f"import funcvm; funcvm.importing; {limit}{IMPORT}", "vm")
    assert (result.stderr, result.stdout) == ("", f"{VALUE}\ncompiled\n")
    assert run() == [f"{VALUE}", "compiled"]


def test_a_host_that_keeps_no_caches_gets_none(write, tmp_path, monkeypatch):
    write("sample.py", SAMPLE)
    monkeypatch.setattr(sys.implementation, "cache_tag", None)
    assert load().value == VALUE
    assert not caches(tmp_path)


def test_it_is_as_private_as_its_source(write, tmp_path):
    write("sample.py", SAMPLE).chmod(0o400)
    load()
    assert stat.S_IMODE((tmp_path / CACHE).stat().st_mode) == 0o600


def test_processes_can_write_it_at_once(write, run, tmp_path):
    write("sample.py", SAMPLE * 300 + "print(value)")
    with ThreadPoolExecutor(6) as pool:
        assert {lines[0] for lines in pool.map(lambda _: run(), range(6))} == {f"{VALUE}"}
    assert caches(tmp_path) == [CACHE]
    assert run()[-1] == "cached"


def test_an_archive_has_none(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("sample.py", SAMPLE)
    monkeypatch.syspath_prepend(tmp_path / "archive.zip")
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path / "elsewhere"))
    assert load().value == VALUE
    assert not caches(tmp_path)


class Decrypting(SourceFileLoader):
    def get_data(self, path):
        return super().get_data(path).replace(b"1", b"2")


class Rewriting(SourceFileLoader):
    def source_to_code(self, data, *arguments, **options):
        return super().source_to_code(data.replace(b"1", b"2"), *arguments, **options)


@pytest.mark.parametrize("kind", [Decrypting, Rewriting])
def test_other_loaders_neither_read_nor_write_it(kind, write, tmp_path):
    path = str(write("sample.py", "value = 1"))
    load()
    before = (tmp_path / CACHE).read_bytes()
    spec = in_vm(
        importlib.util.spec_from_file_location("sample", path, loader=kind("sample", path))
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.value == 2
    assert (tmp_path / CACHE).read_bytes() == before
