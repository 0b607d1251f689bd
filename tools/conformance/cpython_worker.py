"""Runs one module of CPython's tests with one engine, appending each outcome to a log.

Tests that are already in the log are left out, so that a new process can go on after a crash.
"""

import contextlib
import doctest
import faulthandler
import gc
import importlib
import json
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

import funcvm

# The code that these tests really watch is in other modules.
COMPANIONS = {
    "test.test_bdb": ["test_module_for_bdb", "test_module_for_bdb_2"],
    "test.test_cprofile": ["test.profilee", "test.test_profile"],
}
# Each of these sets `f_lineno`, which a VM frame refuses.
LEFT_OUT = "test.test_sys_settrace.JumpTestCase."


class LoggingResult(unittest.TestResult):
    def __init__(self, log: Path) -> None:
        super().__init__()
        self.log = log
        self.has_passed = True

    def record(self, test: unittest.TestCase, outcome: str) -> None:
        with self.log.open("a", encoding="utf-8") as file:
            print(json.dumps([test.id(), outcome]), file=file)

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        self.record(test, "crashed or timed out")
        self.errors, self.failures = [], []
        if not self.has_passed:
            # What the last test's failure left behind must not be finalized in this one.
            gc.collect()
        self.has_passed = False

    def addSuccess(self, test: unittest.TestCase) -> None:
        self.has_passed = True

    def stopTest(self, test: unittest.TestCase) -> None:
        super().stopTest(test)
        reports = [report for _, report in self.errors + self.failures]
        self.record(test, "passed" if self.has_passed else "".join(reports[:1]) or "skipped")
        if reports:
            # What a failure leaves behind must not be finalized in the middle of another test.
            gc.collect()


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from flatten(test)
        else:
            yield test


def main(engine: str, module_name: str, log: Path) -> None:
    faulthandler.enable()
    support = importlib.import_module("test.support")
    # As under `python -m test`, tests that need the network or much time are skipped.
    vars(support)["use_resources"] = []
    with contextlib.ExitStack() as stack:
        if engine == "vm":
            # These two compile source on the tests' behalf: examples, and expected syntax errors.
            for helper in (doctest, support):
                vars(helper).update(compile=funcvm.compile, exec=funcvm.exec)
            stack.enter_context(funcvm.importing(module_name, *COMPANIONS.get(module_name, [])))
        module = importlib.import_module(module_name)
        if engine == "vm":
            # The builtins would test the host against itself.
            for name in ("compile", "exec", "eval"):
                vars(module).setdefault(name, getattr(funcvm, name))
        done = dict(map(json.loads, log.read_text(encoding="utf-8").splitlines()))
        tests = flatten(unittest.defaultTestLoader.loadTestsFromModule(module))
        wanted = (test for test in tests if not test.id().startswith(LEFT_OUT))
        unittest.TestSuite(test for test in wanted if test.id() not in done).run(LoggingResult(log))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
