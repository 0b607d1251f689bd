"""Writes each test's outcome to a file as it comes, so that a crash loses none, and reads them."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pytest

NOT_COLLECTED, NOT_RUN, CRASHED = "not collected", "not run", "crashed"
UNCOLLECTABLE = "collection error"
# A test has a report for each phase and each subtest. Its outcome is the last of them in this list.
_RANKS = [NOT_RUN, "passed", "skipped", "xfailed", "xpassed", "error", UNCOLLECTABLE, "failed"]


class Outcome(NamedTuple):
    word: str
    report: str = ""


class Recorder:
    def __init__(self, path: str) -> None:
        self._path = Path(path).absolute()
        self._file: Any = None

    def pytest_configure(self, config: pytest.Config) -> None:
        # One failure must not hide the outcomes of the other tests.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if not hasattr(config, "workerinput"):
            # Held open, since a test may patch `open` or change the directory.
            self._file = self._path.open("w", encoding="utf-8", buffering=1)
            config.add_cleanup(self._file.close)

    def _write(self, test: str, word: str, report: str = "") -> None:
        if self._file:
            self._file.write(json.dumps([test, word, report]) + "\n")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            word = UNCOLLECTABLE if report.failed else "skipped"
            self._write(report.nodeid, word, report.longreprtext)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.pytest_xdist_node_collection_finished(item.nodeid for item in session.items)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Iterable[str]) -> None:
        for test in ids:
            self._write(test, NOT_RUN)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._write(nodeid, CRASHED)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        word: str = report.outcome
        if hasattr(report, "wasxfail"):
            word = "xpassed" if report.passed else "xfailed"
        elif report.failed and report.when != "call":
            word = "error"
        if word in _RANKS and (word != "passed" or report.when == "call"):
            output = (f"--- {title}\n{text}" for title, text in report.sections)
            self._write(report.nodeid, word, "\n".join([report.longreprtext, *output]).strip())

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._write(nodeid, NOT_RUN)


def read(path: Path) -> dict[str, Outcome]:
    """The outcome of each test, and of each file or class that was not collected in full."""
    outcomes: dict[str, Outcome] = {}
    unfinished = set()
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    for test, word, report in map(json.loads, lines):
        if word == CRASHED:
            unfinished.add(test)
            continue
        if word == NOT_RUN:
            unfinished.discard(test)
        if test not in outcomes or _RANKS.index(word) > _RANKS.index(outcomes[test].word):
            outcomes[test] = Outcome(word, report)
    for test in unfinished:
        # xdist gives its own account of a worker's crash.
        if outcomes.get(test, Outcome(NOT_RUN)).word not in ("error", "failed"):
            outcomes[test] = Outcome(CRASHED, "The run ended during this test.")
    return outcomes
