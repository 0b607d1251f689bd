"""A session whose packages and tests run in the VM, and which says what did."""

import doctest
import os
import sys
from collections.abc import Generator
from pathlib import Path
from types import FunctionType
from typing import Any

import pytest

from funcvm._importing import EVERYTHING, Finder, modules_in_vm
from funcvm._loaders import Loader, loaded
from funcvm._rebind import rebind, vm_globals
from pytest_funcvm.finding import TestFinder
from pytest_funcvm.processes import prologue

_RUN_EXAMPLES = "_DocTestRunner__run"
_ORDINARY_ENDS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class InVm:
    """`named` has this session's packages, and `hooked` those of a hook that was there before."""

    def __init__(
        self, config: pytest.Config, named: Finder, hooked: list[str], has_tests: bool
    ) -> None:
        self._config, self._named = config, named
        self._packages = Finder([*named.packages, *hooked])
        self._tests = TestFinder(config) if has_tests else None
        self._finders = [named, self._tests] if self._tests else []
        # What this process and its workers have seen.
        self._seen: dict[str, set[str]] = {
            kind: set() for kind in ("files", "collected", "doctests", "problems")
        }
        self._seen["taken"] = self._tests.taken if self._tests else set()
        self._has_run_tests = False
        for finder in self._finders:
            finder.install()
        config.add_cleanup(self._uninstall)

    def _uninstall(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in self._finders]

    # Collecting and running

    def pytest_collectstart(self) -> None:
        """Get ahead of the hooks that plugins and conftests have added, so as to follow them."""
        self._uninstall()
        sys.meta_path[:0] = self._finders

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makemodule(self, module_path: Path) -> Generator[None, object, object]:
        if self._tests:
            self._tests.expect(module_path)
            self._seen["collected"].add(str(module_path))
        return (yield)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not self._tests:
            return
        if isinstance(item, pytest.DoctestItem):
            run = getattr(doctest.DocTestRunner, _RUN_EXAMPLES)
            if type(run) is FunctionType:
                run = rebind(run, vm_globals("doctest"))
                setattr(item.runner, _RUN_EXAMPLES, run.__get__(item.runner))
            self._seen["doctests"].add(item.nodeid)
        elif isinstance(item, pytest.Function):
            self._check(item.module)

    def pytest_plugin_registered(self, plugin: object) -> None:
        path = getattr(plugin, "__file__", None)
        if self._tests and isinstance(path, str) and os.path.basename(path) == "conftest.py":
            self._check(plugin)

    def _check(self, module: Any) -> None:
        if isinstance(getattr(module, "__loader__", None), Loader):
            self._seen["files"].add(module.__file__)
        elif module is not None:
            self._seen["problems"].add(
                f"{module.__file__} ran in CPython, because it was loaded without funcvm's hook"
            )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        self._has_run_tests = not self._config.option.collectonly

    # xdist

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: Any) -> None:
        source = prologue(self._packages.packages, shares_path=bool(gateway.spec.popen))
        gateway.remote_exec(source).waitclose()

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        modules, seen = getattr(node, "workeroutput", {}).get("funcvm", ({}, {}))
        loaded.update(modules)
        for kind, names in seen.items():
            self._seen[kind].update(names)

    # The end

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        problems = self._seen["problems"]
        problems.update(self._packages.missed().values())
        if (output := getattr(self._config, "workeroutput", None)) is not None:
            output["funcvm"] = dict(loaded), self._seen
            return
        if self._has_run_tests and session.exitstatus in _ORDINARY_ENDS:
            problems.update(self._named.unused())
        if problems and session.exitstatus in _ORDINARY_ENDS:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.write_line(f"funcvm: ran in the VM: {self._summary()}")

    def pytest_unconfigure(self) -> None:
        if not hasattr(self._config, "workeroutput"):
            for problem in sorted(self._seen["problems"]):
                print(f"ERROR: funcvm: {problem}", file=sys.stderr)

    def _summary(self) -> str:
        counted = {package: len(modules_in_vm(package)) for package in self._packages.packages}
        total = counted.pop(EVERYTHING, 0)
        parts = [f"{_count(total, 'module')} in all"] if total else []
        parts += [f"{name} ({_count(size, 'module')})" for name, size in counted.items() if size]
        # A test module may have given no test, as when its import failed.
        files = self._seen["files"] | (self._seen["collected"] & self._seen["taken"])
        conftests = sum(os.path.basename(path) == "conftest.py" for path in files)
        counts = {
            "test module": len(files) - conftests,
            "conftest": conftests,
            "helper": len(self._seen["taken"] - files),
            "doctest": len(self._seen["doctests"]),
        }
        parts += [_count(number, noun) for noun, number in counts.items() if number]
        return ", ".join(parts) or "nothing"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
