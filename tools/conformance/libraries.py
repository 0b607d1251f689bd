"""Runs the test suites of real libraries in CPython, and then in three ways in the VM."""

import argparse
import os
import signal
import subprocess
import sys

from pytest_funcvm import outcomes
from tools.conformance.suites import (
    ENVIRONMENT,
    HOME,
    LIBRARIES,
    PYTHON,
    Library,
    fetch,
    make_environment,
)
from tools.conformance.verdict import PASSED, Comparison, judge

WAYS = {
    "library": "Library and tests in the VM",
    "tests": "Tests in the VM, library in CPython",
    "whole": "The whole program in the VM, with pytest and the standard library",
}
REQUIRED_SHARE = 0.99
SECONDS_PER_RUN = 600
RESULTS = ENVIRONMENT / "results"


def pytest_command(library: Library, way: str) -> list[str]:
    engine = {
        "host": [],
        "library": [f"--funcvm={package}" for package in (library.name, *library.also)],
        "tests": ["--funcvm-tests"],
        "whole": ["--funcvm=*"],
    }[way]
    # typeguard is a plugin, which the other libraries' tests must not get.
    plugins = ["--disable-plugin-autoload", "-p", "pytest_funcvm"]
    arguments = ["--rootdir=.", *library.arguments.split()]
    return [str(PYTHON), "-m", "pytest", *plugins, *engine, *arguments]


def run_tests(library: Library, way: str) -> dict[str, str]:
    """What became of each test."""
    record = RESULTS / f"{library.name}-{way}.jsonl"
    record.unlink(missing_ok=True)
    with (
        record.with_suffix(".log").open("wb") as log,
        subprocess.Popen(
            [*pytest_command(library, way), f"--funcvm-outcomes={record}"],
            cwd=fetch(library),
            env={**os.environ, "PYTHONHASHSEED": "0"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as pytest,
    ):
        try:
            pytest.wait(SECONDS_PER_RUN)
        except subprocess.TimeoutExpired:
            pass
        finally:
            # The plugin may have started pytest again, so there is more than one process to end.
            if pytest.poll() is None:
                os.killpg(pytest.pid, signal.SIGKILL)
    if pytest.returncode not in (0, 1):
        # Among these is the plugin's error for a package that did not run in the VM.
        sys.exit(f"{library.name} ({way}) ended with status {pytest.returncode}: see {log.name}")
    return {
        f"{library.name}/{test}": PASSED if word == "passed" else f"{word}\n{report}"
        for test, (word, report) in outcomes.read(record).items()
    }


def main() -> int:
    known = {library.name: library for library in LIBRARIES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(known)}")
    parser.add_argument("--way", action="append", choices=WAYS, help="only this way (repeatable)")
    options = parser.parse_args()
    names = options.names
    for name in set(names) - known.keys():
        parser.error(f"no library is called {name!r}")
    # A background job ignores Ctrl-C, as would its children, and trio's tests wait for one.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    make_environment()
    RESULTS.mkdir(exist_ok=True)
    # This keeps pytest from finding funcvm's own configuration, further up.
    (HOME / "pytest.ini").touch()

    on_host = {known[name]: run_tests(known[name], "host") for name in names or known}
    status = 0
    for way in options.way or WAYS:
        print(f"== {WAYS[way]}", flush=True)
        comparisons = [
            Comparison.of(f"{library.name} {library.version}", host, run_tests(library, way))
            for library, host in on_host.items()
        ]
        status |= judge(comparisons, 0 if names else REQUIRED_SHARE)
    return status


if __name__ == "__main__":
    sys.exit(main())
