"""Fixtures that start processes and write source files."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import funcvm
from funcvm._native import native_counts, set_native_mode


@pytest.fixture(autouse=True)
def no_compiler_faults():
    """The native tier hides a panic of its compiler, by leaving the code to the interpreter."""
    before = native_counts()[1].get("faults")
    yield
    assert native_counts()[1].get("faults") == before


@pytest.fixture
def native_mode(request):
    """Puts the native tier in its default mode, or in the one that is given as a parameter."""
    mode = getattr(request, "param", "1")
    usual = set_native_mode(mode)
    try:
        if native_counts()[0] != mode:
            pytest.skip("this platform has no native tier")
        yield mode
    finally:
        set_native_mode(usual)


@pytest.fixture
def write(tmp_path):
    """Writes a source file under a temporary directory, and returns its path."""

    def write(name, source=""):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        return path

    return write


@pytest.fixture
def python(tmp_path):
    """Runs this interpreter in the temporary directory."""
    package_home = str(Path(funcvm.__file__).parents[1])
    environment = {
        **os.environ,
        "PYTHONPATH": package_home,
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }

    def python(*arguments, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            cwd=tmp_path,
            env=environment | variables,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    return python


@pytest.fixture
def command(python):
    """Runs the `funcvm` command."""
    return lambda *arguments, **options: python("-m", "funcvm", *arguments, **options)


@pytest.fixture
def same_as_python(python, command):
    """Checks that `funcvm run` does what `python` does, and returns the result."""

    def observed(result):
        streams = (re.sub(r"at 0x\w+", "at 0x", text) for text in (result.stdout, result.stderr))
        return dict(zip(("stdout", "stderr"), streams, strict=True), status=result.returncode)

    def same_as_python(*arguments, **options):
        expected = python(*arguments, **options)
        assert observed(command("run", *arguments, **options)) == observed(expected)
        return expected

    return same_as_python


@pytest.fixture
def same(same_as_python, write):
    """Checks that a program gets to its end as it does in `python`, and returns its lines."""

    def same(source):
        result = same_as_python(write("program.py", source))
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    return same


@pytest.fixture
def define():
    """Runs source in the VM, and returns its globals."""

    def define(source):
        namespace = {"__name__": "sample"}
        funcvm.exec(textwrap.dedent(source), namespace)
        return namespace

    return define


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Puts the temporary directory on `sys.path`, and afterwards forgets what came from it."""
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in [name for name in sys.modules if name.startswith("sample")]:
        del sys.modules[name]
