"""Runs the test suites of real libraries, with the library in CPython and then in the VM."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from tools.conformance.verdict import PASSED, Comparison, judge


class Library(NamedTuple):
    package: str
    version: str
    tests: str


LIBRARIES = [Library("toolz", "1.1.0", "toolz"), Library("more_itertools", "10.8.0", "tests")]
REQUIRED_SHARE = 0.99
DOWNLOADS = Path(__file__).resolve().parents[2] / "target" / "libraries"


def fetch(library: Library) -> Path:
    """The unpacked source distribution, which unlike a wheel has the tests."""
    source = DOWNLOADS / f"{library.package}-{library.version}"
    if not source.exists():
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        options = ["--no-binary", library.package, "--dest", str(DOWNLOADS)]
        subprocess.run([*download, *options, f"{library.package}=={library.version}"], check=True)
        shutil.unpack_archive(f"{source}.tar.gz", DOWNLOADS)
    return source


def run_tests(library: Library, engine: list[str]) -> dict[str, str]:
    source = fetch(library)
    report = source / "report.xml"
    report.unlink(missing_ok=True)
    # Rewriting assertions would take the modules that hold tests away from funcvm's import hook.
    pytest = ["-m", "pytest", "--doctest-modules", "--assert=plain", f"--junitxml={report}"]
    # An empty configuration keeps pytest from finding funcvm's own, further up.
    (source / "pytest.ini").touch()
    command = [sys.executable, *engine, *pytest, library.tests]
    subprocess.run(command, cwd=source, stdout=subprocess.DEVNULL, check=False)
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else ()
    return {f"{case.get('classname')}.{case.get('name')}": outcome(case) for case in cases}


def outcome(case: ElementTree.Element) -> str:
    problems = (child for child in case if child.tag in ("failure", "error", "skipped"))
    return next((problem.text or problem.tag for problem in problems), PASSED)


def compare(library: Library) -> Comparison:
    vm = ["-m", "funcvm", "run", "--include", library.package]
    name = f"{library.package} {library.version}"
    return Comparison.of(name, run_tests(library, []), run_tests(library, vm))


if __name__ == "__main__":
    sys.exit(max(judge([compare(library)], REQUIRED_SHARE) for library in LIBRARIES))
