"""Compares the results of two runs by test id, and judges them against the expected failures."""

import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

PASSED = "passed"
HOST = "{}.{}".format(*sys.version_info)
EXPECTED_FAILURES = Path(__file__).with_name("expected_failures.toml")


@dataclass
class Comparison:
    """The tests of one suite that pass in CPython, and what became of those that fail in the VM."""

    name: str
    tests: set[str]
    failures: dict[str, str]

    @classmethod
    def of(cls, name: str, native: dict[str, str], vm: dict[str, str]) -> "Comparison":
        """Each run maps test ids to `PASSED`, or to a description of what went wrong."""
        tests = {test for test, outcome in native.items() if outcome == PASSED}
        outcomes = {test: vm.get(test, "did not run") for test in sorted(tests)}
        return cls(name, tests, {test: why for test, why in outcomes.items() if why != PASSED})


def expected_failures() -> set[str]:
    groups = tomllib.loads(EXPECTED_FAILURES.read_text(encoding="utf-8")).get("failure", [])
    return {test for group in groups if HOST in group["hosts"] for test in group["tests"]}


def judge(comparisons: list[Comparison], required_share: float) -> int:
    """Print the results, and return an exit status."""
    expected = expected_failures()
    problems = []
    for each in comparisons:
        if not each.tests:
            problems.append(f"NO TEST PASSES NATIVELY {each.name}")
        for test, why in each.failures.items():
            if test not in expected:
                problems.append(f"FAILED {test}\n{why}")
        for test in sorted(expected & each.tests - each.failures.keys()):
            problems.append(f"PASSED, BUT LISTED AS FAILING {test}")
    for problem in problems:
        print(problem, end="\n\n")

    for each in comparisons:
        print(f"{each.name:<28}{len(each.tests) - len(each.failures):>6} of {len(each.tests)}")
    total = sum(len(each.tests) for each in comparisons)
    passed = total - sum(len(each.failures) for each in comparisons)
    share = passed / max(total, 1)
    print(f"Python {sys.version.split()[0]}: {passed} of {total} pass in the VM ({share:.1%})")
    if share < required_share:
        print(f"At least {required_share:.0%} must pass.")
    return int(bool(problems) or share < required_share)
