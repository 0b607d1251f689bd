"""The pytest plugin, used as a package's maintainer would use it."""

import re
import tomllib
import zipfile
from pathlib import Path

import pytest

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
IN_VM = '(type(lambda: 0) is not __import__("types").FunctionType)'
TEST = f"""
    import shop, shop.prices
    def test_engines(conftest_in_vm):
        print("engines:", shop.IN_VM, shop.prices.IN_VM, conftest_in_vm, {IN_VM})
"""


@pytest.fixture
def project(write):
    """A package in a `src` layout with one test, which prints where each part ran."""
    write("pytest.ini", "[pytest]\npythonpath = src\nfilterwarnings = error")
    write("src/shop/__init__.py", f"IN_VM = {IN_VM}")
    write("src/shop/prices.py", f"IN_VM = {IN_VM}")
    write("tests/test_shop.py", TEST)
    write(
        "tests/conftest.py",
        f"""
        import pytest
        def pytest_addoption(parser):
            parser.addoption("--own", action="store_true")
        @pytest.fixture
        def conftest_in_vm():
            return {IN_VM}
        """,
    )


@pytest.fixture
def run(python, project, monkeypatch):
    """Runs pytest in the project with few plugins, and checks its exit status."""

    def run(*arguments, status=0, under=()):
        plugins = ["--disable-plugin-autoload", "-p", "pytest_funcvm"]
        plugins += ["-p", "xdist"] if "-n1" in arguments else []
        result = python(*under, "-m", "pytest", *plugins, "-rA", *arguments)
        output = result.stdout + result.stderr
        assert result.returncode == status, output
        return output

    return run


def including(package):
    return ["-m", "funcvm", "run", "--include", package]


@pytest.fixture
def install(write):
    """Makes a distribution with one pytest plugin visible to `python -m pytest`."""

    def install(name, plugin, module):
        write(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1")
        write(f"{name}-1.dist-info/RECORD", f"{name}/__init__.py,,")
        write(f"{name}-1.dist-info/entry_points.txt", f"[pytest11]\n{plugin} = {module}")

    return install


def test_an_ordinary_run_finds_the_plugin_and_loads_nothing_more(project, install, python, write):
    [entry_point] = PROJECT["project"]["entry-points"]["pytest11"].items()
    install("funcvm", *entry_point)
    write(
        "test_loaded.py", "import sys\ndef test(): print([n for n in sys.modules if 'funcvm' in n])"
    )
    assert "['pytest_funcvm']" in python("-m", "pytest", "-s", "test_loaded.py").stdout
    # pytest would like to rewrite the assertions of the `funcvm` that is running it.
    result = python(*including("shop"), "-m", "pytest", "-Werror", "-s", "tests")
    assert (result.returncode, result.stderr) == (0, "")
    assert "engines: True True False False" in result.stdout


@pytest.mark.parametrize(
    "options",
    ["", "--import-mode=importlib", "--assert=plain", "-p no:cacheprovider", "-n1", "tests --own"],
)
def test_package_tests_and_conftest_run_in_the_vm(options, run):
    output = run("--funcvm=shop", *options.split())
    assert "engines: True True True True" in output
    assert "funcvm: ran in the VM: shop (2 modules), 1 test module, 1 conftest" in output


@pytest.mark.parametrize(
    ("options", "engines"),
    [
        ("-o funcvm=shop", "True True True True"),
        ("--funcvm=shop.prices", "False True True True"),
        ("--funcvm-tests", "False False True True"),
    ],
)
def test_choosing_what_runs(options, engines, run):
    assert f"engines: {engines}" in run(*options.split())


def test_assertions_are_explained_and_no_bytecode_is_shared(run, write):
    write("tests/test_shop.py", f"def test():\n    assert [1, {IN_VM}] == [1, 2]")
    for options, seen in [([], False), (["--funcvm-tests"], True), ([], False)]:
        assert f"At index 1 diff: {seen} != 2" in run(*options, status=1)


def test_tests_of_any_name_and_tests_that_import_each_other(run, write):
    write("checks/odd.py", f"import test_other\ndef test(): assert {IN_VM} and test_other.IN_VM")
    write("checks/test_other.py", f"IN_VM = {IN_VM}")
    assert "1 passed" in run("--funcvm-tests", "checks/odd.py")


@pytest.mark.parametrize(
    ("helper", "name", "options"),
    [
        ("helper", "helper", ""),
        ("__init__", "tests", "-n1"),
        ("__init__", "tests", "--import-mode=importlib"),
    ],
)
def test_helpers_among_the_tests(helper, name, options, run, write):
    write(f"tests/{helper}.py", f"class Mixin:\n    def test(self): assert {IN_VM}")
    write("tests/test_more.py", f"import {name}\nclass TestMore({name}.Mixin): pass")
    output = run("--funcvm-tests", *options.split())
    assert "engines: False False True True" in output
    assert "ran in the VM: 2 test modules, 1 conftest, 1 helper" in output


@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_a_test_module_that_gives_no_test_is_no_helper(options, run, write):
    write("tests/test_empty.py", "")
    write("tests/test_broken.py", "import missing")
    output = run("--funcvm-tests", "--continue-on-collection-errors", *options, status=1)
    assert "ran in the VM: 3 test modules, 1 conftest\n" in output


def test_an_archive_among_the_tests_is_left_alone(run, write, tmp_path):
    with zipfile.ZipFile(tmp_path / "tests" / "data.zip", "w") as archive:
        archive.writestr("zipped.py", f"IN_VM = {IN_VM}")
    write("tests/test_shop.py", "import zipped\ndef test(): assert not zipped.IN_VM")
    assert "1 passed" in run("--funcvm-tests", "-o", "pythonpath=tests/data.zip")


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_doctests(mode, run, write):
    write("src/shop/__init__.py", f"'''\n>>> IN_VM, {IN_VM}\n(True, True)\n'''\nIN_VM = {IN_VM}")
    write("src/test_manual.txt", f">>> {IN_VM}\nTrue")
    output = run("--funcvm=shop", "--doctest-modules", f"--import-mode={mode}", "src")
    assert "shop (2 modules), 2 doctests" in output


@pytest.mark.parametrize(
    ("source", "message"),
    [("def f(:", "SyntaxError"), ("import absent", "No module named 'absent'")],
)
def test_collection_error(source, message, run, write):
    write("tests/test_broken.py", source)
    output = run("--funcvm=shop", status=2)
    assert message in output
    assert "_loaders.py" not in output


@pytest.mark.parametrize("options", ["", "-n1"])
def test_a_package_that_never_ran(options, run):
    output = run("--funcvm=shop", "--funcvm=shpo", *options.split(), status=4)
    assert output.count("never ran") == 1
    assert "ERROR: funcvm: 'shpo' never ran in the VM" in output


def test_a_bad_name(run):
    assert "not the absolute name" in run("--funcvm=src/shop", status=4)


def test_a_module_that_another_hook_takes(run, write):
    write(
        "conftest.py",
        """
        import sys, shop
        from importlib.machinery import PathFinder, SourceFileLoader
        class Own(SourceFileLoader):
            def source_to_code(self, data, path, *_):
                return compile(data, path, "exec")
            def find_spec(name, path, target=None):
                if name == "shop.prices":
                    spec = PathFinder.find_spec(name, path)
                    spec.loader = Own(name, spec.origin)
                    return spec
        sys.meta_path.insert(0, Own)
        import shop.prices
        """,
    )
    assert "'shop.prices' ran in CPython" in run("--funcvm=shop", status=4)


class TestEarlyPlugin:
    @pytest.fixture(autouse=True)
    def plugin(self, project, write):
        write("pytest.ini", "[pytest]\nfilterwarnings = error")
        write("shop/__init__.py", f"IN_VM = {IN_VM}")
        write("shop/prices.py", f"IN_VM = {IN_VM}")
        write(
            "shop/plugin.py",
            """
            import pytest, shop
            @pytest.fixture
            def copy():
                return shop
            def check(value):
                assert value == 2
            """,
        )
        write(
            "tests/test_plugin.py",
            """
            import pytest, shop.plugin
            def test_is_one_copy_with_rewritten_assertions(copy):
                assert copy is shop
                with pytest.raises(AssertionError, match="assert 1 == 2"):
                    shop.plugin.check(1)
            """,
        )

    @pytest.mark.parametrize("options", ["tests --own", "-n1"])
    def test_named_on_the_command_line(self, options, run):
        output = run("-p", "shop.plugin", "--funcvm=shop", *options.split())
        assert "engines: True True True True" in output
        assert output.count("2 passed") == 1

    def test_found_by_its_entry_point(self, install, python):
        install("shop", "shop", "shop.plugin")
        result = python("-m", "pytest", "-p", "pytest_funcvm", "--funcvm=shop", "-s")
        assert result.returncode == 0, result.stdout + result.stderr
        assert "engines: True True True True" in result.stdout

    @pytest.mark.parametrize("options", ["", "-n1"])
    def test_under_include(self, options, run):
        output = run("-p", "shop.plugin", *options.split(), under=including("shop"))
        assert "engines: True True False False" in output


def test_include_without_the_plugin(project, python, write):
    write("conftest.py", "import pytest\npytest.register_assert_rewrite('shop')\nimport shop")
    command = [*including("shop"), "-m", "pytest", "--disable-plugin-autoload", "-s"]
    result = python(*command)
    assert (result.returncode, "engines: True True False False" in result.stdout) == (0, True)
    result = python(*command, "-p", "xdist", "-n1")
    assert (result.returncode, "workers ran in CPython" in result.stderr) == (2, True)


class TestCompare:
    def test_agreement(self, run, write):
        write("tests/test_more.py", "def test_fails(): assert 0")
        output = run("--funcvm-compare", "--funcvm=shop", "-x", "-p", "no:cacheprovider")
        assert "CPython: 1 failed, 1 passed" in output
        assert "ran in the VM: shop (2 modules)" in output
        assert "agree on 2 tests" in output

    @pytest.mark.parametrize("options", ["", "-n1"])
    def test_differences(self, options, run, write):
        write("tests/test_import.py", f"assert not {IN_VM}\ndef test(): pass")
        write(
            "tests/test_more.py",
            f"""
            import pytest, shop
            def test_outcome():
                print("said", shop.IN_VM)
                assert not shop.IN_VM
            def test_skip():
                if not shop.IN_VM: pytest.skip("for a reason")
            if {IN_VM}:
                def test_extra(): pass
            """,
        )
        output = run("--funcvm-compare", "--funcvm=shop", *options.split(), status=1)
        assert sorted(line for line in output.splitlines() if line.startswith("DIFFERS")) == [
            "DIFFERS tests/test_import.py: not collected in CPython, collection error in funcvm",
            "DIFFERS tests/test_import.py::test: passed in CPython, not collected in funcvm",
            "DIFFERS tests/test_more.py::test_extra: not collected in CPython, passed in funcvm",
            "DIFFERS tests/test_more.py::test_outcome: passed in CPython, failed in funcvm",
            "DIFFERS tests/test_more.py::test_skip: skipped in CPython, passed in funcvm",
        ]
        for part in ("said False", "said True", "assert not True", "for a reason"):
            assert part in output

    def test_a_crash(self, run, write):
        write("tests/test_more.py", f"import os\ndef test():\n    if {IN_VM}: os._exit(0)")
        output = run("--funcvm-compare", status=1)
        assert "test_more.py::test: passed in CPython, crashed in funcvm" in output
        assert "test_engines: passed in CPython, not run in funcvm" in output

    @pytest.mark.parametrize(
        ("options", "status", "message"),
        [
            ("--funcvm=shpo", 4, "never ran in the VM"),
            ("-k nothing", 5, "deselected"),
            ("--odd", 4, "unrecognized arguments"),
            ("broken.py", 2, "neither engine can collect broken.py"),
        ],
    )
    def test_nothing_compared_is_no_agreement(self, options, status, message, run, write):
        write("broken.py", "import absent")
        assert message in run("--funcvm-compare", *options.split(), status=status)

    def test_both_sides_get_the_same_last_failures(self, run, write):
        write("tests/test_more.py", "def test(): assert 0")
        run(status=1)
        write("tests/test_more.py", "def test(): assert True")
        assert "agree on 1 test " in run("--funcvm-compare", "--last-failed")


@pytest.mark.parametrize("options", ["", "--funcvm-tests", "--assert=plain"])
def test_marker_and_fixture(options, run, write):
    write(
        "tests/test_shop.py",
        f"""
        import os, unittest
        from unittest import mock
        import pytest
        from hypothesis import given, settings, strategies

        seen = []

        @pytest.mark.funcvm
        @pytest.mark.parametrize("n", [1])
        def test_plain(n, tmp_path):
            seen.append({IN_VM})

        @pytest.mark.funcvm
        class TestClass:
            @mock.patch("os.getpid")
            def test_decorated(self, getpid):
                assert os.getpid is getpid and __class__ is TestClass
                seen.append({IN_VM})

        @pytest.mark.funcvm
        @settings(database=None)
        @given(strategies.just(1))
        def test_property(n):
            seen.append({IN_VM})

        def test_fixture(funcvm_engine):
            names, local = {{}}, 1
            funcvm_engine.exec(funcvm_engine.compile('a = {IN_VM}', "f", "exec"), names)
            funcvm_engine.exec('b = {IN_VM}', names)
            assert names["a"] == names["b"] == funcvm_engine.eval('{IN_VM}')
            assert names["a"] == (funcvm_engine.name == "funcvm")
            assert funcvm_engine.eval("local") == 1
            seen.append(names["a"])

        def test_each_ran_on_both():
            assert seen == [False, True] * 4

        @pytest.mark.funcvm
        def test_explained():
            assert [{IN_VM}] == [2]

        @pytest.mark.funcvm
        class Unit(unittest.TestCase):
            def test_refused(self): pass
        """,
    )
    output = run("--strict-markers", *options.split(), status=1)
    assert "2 failed, 9 passed, 1 error" in output
    assert "cannot run this test on both engines" in output
    if options != "--assert=plain":
        assert "test_explained[cpython] - assert [False] == [2]" in output
        assert "test_explained[funcvm] - assert [True] == [2]" in output


@pytest.mark.parametrize(
    ("options", "under"),
    [("--funcvm=*", ""), ("--funcvm=* -n1", ""), ("", "--all"), ("-n1", "--all")],
)
def test_the_whole_of_pytest_runs_in_the_vm(options, under, run, write):
    source = '''
        """
        >>> type(lambda: 0) is funcvm.Function
        True
        """
        import argparse, funcvm, pluggy, pytest

        def test():
            functions = argparse.ArgumentParser.error, pluggy.PluginManager.register, pytest.main
            assert [*map(type, functions)] == [funcvm.Function] * 3

        def test_failure():
            assert [1, 2] == [1, 3]
    '''
    write("tests/test_whole.py", source)
    command = ["-m", "funcvm", "run", under] if under else []
    output = run(*options.split(), "--doctest-modules", "tests", under=command, status=1)
    assert "engines: True True True True" in output
    assert "At index 1 diff: 2 != 3" in output
    assert "1 failed, 3 passed" in output
    assert re.search(r"funcvm: ran in the VM: \d+ modules", output)
