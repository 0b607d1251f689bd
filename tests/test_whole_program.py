"""`--all` and `importing("*")` run every module that is imported from then on in the VM."""

import importlib
import importlib.util
import sys

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

FUNCTION = "def f():\n    return 1\n"
ENGINE = """
def engine(function):
    return "host" if type(function) is __import__("types").FunctionType else "vm"
"""
# Names the modules that CPython has run from source since the interpreter's own start-up.
ON_HOST = """
import sys

def on_host(earlier):
    later = sys.modules.keys() - earlier
    specs = {name: getattr(sys.modules[name], "__spec__", None) for name in later}
    return sorted(
        name for name, spec in specs.items()
        if spec and spec.name == name and spec.origin.endswith((".py", "frozen"))
        and not type(spec.loader).__module__.startswith("funcvm") and not name.startswith("funcvm")
    )
"""
IMPORTS = "import argparse, asyncio, collections, contextlib, enum, functools, re, runpy, typing"


@pytest.fixture
def same_with_all(python, command, write):
    """Checks that a program does under `run --all` what it does in `python`."""

    def same_with_all(source, *options):
        write("program.py", source)
        host = python(*options, "program.py")
        vm = python(*options, "-m", "funcvm", "run", "--all", "program.py")
        assert (vm.stdout, vm.stderr, vm.returncode) == (host.stdout, host.stderr, host.returncode)
        return host

    return same_with_all


@pytest.mark.usefixtures("importable")
def test_a_block_takes_what_is_new_and_leaves_the_rest(write):
    for name in ("sample_early", "sample/__init__", "sample/inner", "sample_late"):
        write(f"{name}.py", FUNCTION)
    early = importlib.import_module("sample_early")
    with funcvm.importing("*"):
        assert importlib.import_module("sample_early") is early
        inner = importlib.import_module("sample.inner")
    late = importlib.import_module("sample_late")
    assert sys.modules["sample.inner"] is inner
    assert [type(each.f) is funcvm.Function for each in (early, inner, late)] == [
        False,
        True,
        False,
    ]


@pytest.mark.usefixtures("importable")
def test_a_package_that_is_named_as_well_is_imported_again(write):
    write("sample.py", FUNCTION)
    original = importlib.import_module("sample")
    with funcvm.importing("*", "sample"):
        assert type(importlib.import_module("sample").f) is funcvm.Function
    assert sys.modules["sample"] is original


@pytest.mark.usefixtures("importable")
def test_a_lazy_module_stays_unloaded(write):
    write("sample.py", "1 / 0")
    with funcvm.importing("*"):
        spec = importlib.util.find_spec("sample")
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules["sample"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    with pytest.raises(ZeroDivisionError):
        _ = module.anything


@pytest.mark.usefixtures("importable")
def test_a_comparison_gives_each_engine_its_own_modules(write):
    write("sample.py", FUNCTION + ENGINE)
    assert assert_same_behavior("import sample; print(sample.f())", include="*") == "1\n"
    with pytest.raises(AssertionError, match=r"-host\n\+vm"):
        assert_same_behavior("from sample import *; print(engine(f))", include="*")


@pytest.mark.parametrize("name", ["sample.*", "sam*", "**"])
def test_the_star_is_no_pattern(name):
    with pytest.raises(ValueError, match="name of a package"), funcvm.importing(name):
        pass


def test_a_block_in_a_new_process_misses_only_what_the_hook_is_made_of(python):
    source = f"""{ON_HOST}
earlier = {{*sys.modules}}
import funcvm
with funcvm.importing("*"):
    {IMPORTS}
print(*on_host(earlier))
"""
    result = python("-S", "-c", f"import os{source}")
    assert result.stderr == ""
    allowed = {
        "__future__",
        "importlib",
        "importlib.machinery",
        "types",
        "warnings",
        "_py_warnings",
    }
    assert {"types"} <= set(result.stdout.split()) <= allowed


@pytest.mark.parametrize("program", [["program.py"], ["-m", "program"]], ids=str)
def test_the_command_takes_what_funcvm_has_itself_imported(program, python, command, write):
    earlier = python("-c", "import sys; print({*sys.modules})").stdout
    write("program.py", f"{ON_HOST}\n{IMPORTS}\nprint(*on_host({earlier.strip()} | {{'types'}}))")
    result = command("run", "--all", *program)
    assert (result.stdout, result.stderr, result.returncode) == ("\n", "", 0)


def test_generated_source_of_the_standard_library_is_in_the_vm(command, write):
    source = """
import collections, dataclasses

@dataclasses.dataclass
class Point:
    x: int

print(engine(Point.__init__), engine(collections.namedtuple("Pair", "a b").__new__))
"""
    write("program.py", ENGINE + source)
    assert command("run", "program.py").stdout == "host host\n"
    assert command("run", "--all", "program.py").stdout == "vm vm\n"


@pytest.mark.parametrize("options", [[], ["-OO"], ["-Xfrozen_modules=off"], ["-Xdev"]], ids=str)
def test_the_standard_library_works_together(options, same_with_all):
    source = """
        import asyncio, copy, dataclasses, enum, functools, inspect, json, logging, pickle, re
        import sys, types, typing, warnings
        from concurrent.futures import ThreadPoolExecutor
        from unittest import mock

        class Colour(enum.Flag):
            RED = enum.auto()
            BLUE = enum.auto()

        @dataclasses.dataclass(frozen=True, slots=True)
        class Box(typing.Generic[typing.AnyStr]):
            colour: Colour
            pattern: "re.Pattern[str] | None" = None

        @functools.singledispatch
        def show(value): return json.dumps(value, indent=1)

        @show.register
        def _(value: Box): return repr(value)

        async def main():
            return await asyncio.gather(asyncio.to_thread(show, [1]), asyncio.sleep(0, "slept"))

        box = Box(Colour.RED | Colour.BLUE, re.compile("a+", re.I))
        print(show(pickle.loads(pickle.dumps(copy.deepcopy(box)))), typing.get_type_hints(Box))
        print(asyncio.run(main()), inspect.signature(Box), inspect.iscoroutinefunction(main))
        print(types.FunctionType, isinstance(main, types.FunctionType))
        with ThreadPoolExecutor(2) as pool:
            print(*pool.map(show, range(3)))
        with mock.patch("json.dumps", autospec=True) as dumps:
            show(1)
        print(dumps.mock_calls)
        logging.basicConfig(format="%(funcName)s %(lineno)d %(message)s")
        logging.warning("logged")
        warnings.warn("shown")
        warnings.simplefilter("error")
        try:
            compile("1 is 1", "made", "eval")
        except SyntaxError as error:
            print(error)
    """
    result = same_with_all(source, *options)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "source",
    [
        "import json; json.loads('{')",
        "import runpy; runpy.run_module('absent')",
        "import importlib.util; importlib.util.resolve_name('.a', None)",
        "import sample",
        "x = (",
    ],
)
def test_errors_are_reported_as_on_the_host(source, same_with_all, write):
    write("sample.py", "import colorsys\nimport absent")
    assert same_with_all(source).returncode == 1


def test_a_frozen_module_keeps_its_origin(same_with_all):
    source = (
        "import runpy as m; print(m.__spec__.origin, m.__file__, m.run_path.__code__.co_filename)"
    )
    assert same_with_all(source).returncode == 0


def test_the_programs_own_import_hook_keeps_its_effect(same_with_all, command, write):
    write("sample.py", "print(1)")
    source = """
        import sys
        from importlib.machinery import ModuleSpec, SourceFileLoader

        class Hook(SourceFileLoader):
            def find_spec(self, name, path, target=None):
                return ModuleSpec(name, self, origin=self.path) if name == self.name else None

            def source_to_code(self, data, path, *_):
                return compile(data.replace(b"1", b"2"), path, "exec")

        sys.meta_path.insert(0, Hook("sample", "sample.py"))
        import sample
    """
    assert same_with_all(source, "-B").stdout == "2\n"
    named = command("run", "--all", "--include=sample", "program.py")
    assert named.returncode == 2
    assert "'sample' ran in CPython" in named.stderr


def test_a_path_hook_that_rewrites_every_module(command, write):
    write("sample.py", FUNCTION)
    source = """
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ExtensionFileLoader
from importlib.machinery import FileFinder, SourceFileLoader

class Rewriting(SourceFileLoader):
    def source_to_code(self, data, path, *_):
        return super().source_to_code(data + b"\\nrewritten = True", path)

kinds = (ExtensionFileLoader, EXTENSION_SUFFIXES), (Rewriting, [".py"])
sys.path_hooks.insert(0, FileFinder.path_hook(*kinds))
sys.path_importer_cache.clear()
sys.dont_write_bytecode = True
import sample, colorsys
print(sample.rewritten, engine(sample.f), colorsys.rewritten, engine(colorsys.rgb_to_hsv))
"""
    result = command("run", "--all", write("program.py", ENGINE + source))
    assert (result.stdout, result.stderr) == ("True vm True vm\n", "")


def test_it_needs_no_site(same_with_all):
    source = """
        import collections.abc, os
        print(isinstance((x for x in ""), collections.abc.Generator), os.environ["PYTHONUTF8"])
    """
    assert same_with_all(source, "-S").stdout == "True 1\n"


def test_funcvms_own_features_work_over_a_standard_library_in_the_vm(command, write):
    source = """
        import copy, pickle
        import funcvm

        def total(count):
            return sum(x * x for x in range(count))

        execution = funcvm.start(total, 100)
        execution.run(50)
        for each in (copy.deepcopy(execution), pickle.loads(pickle.dumps(execution)), execution):
            each.run()
            print(each.result)
        print(funcvm.signature(total), funcvm.trace(total, 3).error)
    """
    result = command("run", "--all", write("program.py", source))
    assert (result.stdout, result.stderr) == ("328350\n" * 3 + "(count) None\n", "")


def test_an_execution_takes_along_an_event_loop_that_is_in_the_vm(command, write):
    source = """
        import asyncio, signal, sys
        import funcvm

        async def answer(name):
            task = asyncio.current_task()
            await asyncio.sleep(0)
            return name, task is asyncio.current_task()

        def surroundings():
            return asyncio._get_running_loop(), sys.get_asyncgen_hooks(), signal.getsignal(2)

        usual = surroundings()
        executions = [funcvm.start(asyncio.run, answer(name)) for name in "ab"]
        while waiting := [each for each in executions if not each.done]:
            for each in waiting:
                each.run(23)
                assert surroundings() == usual
            assert asyncio.run(answer("mine")) == ("mine", True)
        print(*(each.result for each in executions))
    """
    result = command("run", "--all", write("program.py", source))
    assert (result.stdout, result.stderr) == ("('a', True) ('b', True)\n", "")


def test_an_execution_is_let_go_of_as_usual(command, write):
    source = """
        import gc, os, tempfile, weakref
        import funcvm

        def in_folder():
            with tempfile.TemporaryDirectory(dir=".") as folder:
                funcvm.suspend(folder)

        class Held:
            pass

        def endless(box):
            held = box.pop()
            while True:
                pass

        execution = funcvm.start(in_folder)
        execution.run()
        folder = execution.request
        del execution
        gc.collect()
        print(os.path.isdir(folder))

        box = [Held()]
        watcher, execution = weakref.ref(box[0]), funcvm.start(endless, box)
        execution.limit = 100
        try:
            execution.run()
        except funcvm.BudgetExceeded:
            print(watcher())
    """
    write("program.py", source)
    results = [command("run", *options, "program.py") for options in ([], ["--all"])]
    assert [(each.stdout, each.stderr) for each in results] == [("True\nNone\n", "")] * 2


def test_compare_and_trace_take_the_option(command, write):
    write("program.py", f"{ENGINE}import colorsys\nprint(engine(colorsys.rgb_to_hsv))")
    assert command("compare", "program.py").returncode == 0
    assert "-host\n+vm\n" in command("compare", "--all", "program.py").stdout
    assert command("trace", "--all", "program.py").stdout.startswith("vm\n")
