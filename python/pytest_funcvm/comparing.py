"""`--funcvm-compare`: runs the selection on each engine in a process of its own, and compares."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from pytest_funcvm import outcomes
from pytest_funcvm.outcomes import NOT_COLLECTED, NOT_RUN, UNCOLLECTABLE, Outcome
from pytest_funcvm.processes import run_pytest

_ABSENT = Outcome(NOT_COLLECTED)
_ORDINARY_ENDS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class _Side(NamedTuple):
    name: str
    status: int
    output: str
    outcomes: dict[str, Outcome]

    def outcome(self, test: str) -> Outcome:
        return self.outcomes.get(test, _ABSENT)


def compare(config: pytest.Config, packages: list[str]) -> int:
    """Print the differences, and return the exit status."""
    host = _run(config, "CPython", [])
    if host.status == pytest.ExitCode.INTERRUPTED:
        _show_output(host)
        return host.status
    vm = _run(config, "funcvm", packages)
    tests = list({**host.outcomes, **vm.outcomes})
    different = [test for test in tests if host.outcome(test).word != vm.outcome(test).word]
    for test in different:
        _heading(test, "_")
        for side in (host, vm):
            _heading(f"{side.name}: {side.outcome(test).word}", "-")
            if report := side.outcome(test).report:
                print(report)
    broken = [side for side in (host, vm) if side.status not in _ORDINARY_ENDS]
    for side in broken:
        _show_output(side)
    uncollected = [test for test in tests if host.outcome(test).word == UNCOLLECTABLE]
    uncollected = [test for test in uncollected if test not in different]
    for test in uncollected:
        _heading(f"neither engine can collect {test}", "_")
        print(host.outcome(test).report)

    for test in different:
        words = (f"{side.outcome(test).word} in {side.name}" for side in (host, vm))
        print(f"DIFFERS {test}: {', '.join(words)}")
    if different:
        _heading(f"{len(different)} of {len(tests)} outcomes differ", "=")
        return pytest.ExitCode.TESTS_FAILED
    if broken or uncollected:
        _heading("the comparison is incomplete", "=")
        return broken[0].status if broken else pytest.ExitCode.INTERRUPTED
    if host.status != vm.status:
        # A plugin has failed one run, as pytest-cov does for low coverage.
        _show_output(host if host.status else vm)
        _heading("the outcomes agree, but only one run succeeded", "=")
        return pytest.ExitCode.TESTS_FAILED
    has_run = any(outcome.word != NOT_RUN for outcome in host.outcomes.values())
    _heading(f"CPython and funcvm {'agree on' if has_run else 'collect'} {_tests(tests)}", "=")
    return pytest.ExitCode.OK


def _tests(tests: list[str]) -> str:
    return "1 test" if len(tests) == 1 else f"{len(tests)} tests"


def _run(config: pytest.Config, name: str, packages: list[str]) -> _Side:
    print(f"{name}: ", end="", flush=True)
    with tempfile.TemporaryDirectory(prefix="funcvm-") as directory:
        record, log = Path(directory, "outcomes"), Path(directory, "log")
        arguments = [f"--funcvm-side={name.lower()}", f"--funcvm-outcomes={record}"]
        given = [*config.invocation_params.args]
        end = given.index("--") if "--" in given else len(given)
        arguments += [*given[:end], *_own_cache(config, Path(directory, "cache")), *given[end:]]
        with log.open("wb") as output:
            status = run_pytest(
                config,
                arguments,
                packages,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # The ids of tests may come from a set of strings.
                env={"PYTHONHASHSEED": "0", **os.environ},
            )
        side = _Side(name, status, log.read_text(errors="replace"), outcomes.read(record))
    counts = Counter(outcome.word for outcome in side.outcomes.values())
    print(", ".join(f"{count} {word}" for word, count in counts.items()) or "no tests")
    for line in side.output.splitlines():
        if line.startswith("funcvm: ran in the VM"):
            print(line)
    return side


def _own_cache(config: pytest.Config, copy: Path) -> list[str]:
    """The options that keep the first run from changing what `--last-failed` gives the second."""
    if not config.pluginmanager.has_plugin("cacheprovider"):
        return []
    original = config.rootpath / os.path.expandvars(os.path.expanduser(config.getini("cache_dir")))
    if original.is_dir():
        shutil.copytree(original, copy)
    return ["-o", f"cache_dir={copy}"]


def _show_output(side: _Side) -> None:
    _heading(f"the run in {side.name} ended with status {side.status}", "!")
    print(side.output.rstrip())


def _heading(title: str, rule: str) -> None:
    print(f" {title} ".center(shutil.get_terminal_size().columns, rule))
