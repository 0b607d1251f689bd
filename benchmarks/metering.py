"""What ordinary calls lose to executions: `python -m benchmarks.metering`, which needs Valgrind.

It builds funcvm with and without the meter, and counts the machine instructions that each build
takes over the kernels. Two builds differ in time by more than the effect, from their layout alone.
The native tier is off, since only the interpreter has a meter.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path

from benchmarks.engines import BUILDS, Program
from benchmarks.measure import FUNCVM, HOST, TIER_OFF, Group, Sample, Trial, Workload, measure
from benchmarks.programs import programs_in
from benchmarks.runtimes import RUNTIMES
from benchmarks.table import Table

ROOT = Path(__file__).resolve().parents[1]
DRIVER = """
import funcvm, sys
funcvm.exec(sys.argv[1], namespace := {})
print([namespace["run"]() for _ in range(int(sys.argv[2]))])
"""


def build(name: str, *options: str) -> Path:
    """Gives the folder to import this build from."""
    target = Path(os.environ.get("CARGO_TARGET_DIR", BUILDS / "cargo"))
    settings = {"PYO3_PYTHON": sys.executable, "PYO3_BUILD_EXTENSION_MODULE": "1"}
    command = ["cargo", "build", "--quiet", "--release", f"--target-dir={target}", *options]
    subprocess.run(command, cwd=ROOT, env=os.environ | settings, check=True)
    package = BUILDS / name / "funcvm"
    sources_only = shutil.ignore_patterns("*.so")
    shutil.copytree(ROOT / "python" / "funcvm", package, ignore=sources_only, dirs_exist_ok=True)
    extension = package / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
    shutil.copy(target / "release" / "libfuncvm.so", extension)
    return package.parent


def count(home: Path, program: Program, runs: int) -> tuple[int, str]:
    """The instructions of a process that runs the program so many times, and what it printed."""
    valgrind = [
        "valgrind",
        "--tool=cachegrind",
        "--cache-sim=no",
        "--cachegrind-out-file=/dev/null",
    ]
    command = [*valgrind, sys.executable, "-S", "-B", "-c", DRIVER, program.source, str(runs)]
    environment = RUNTIMES[TIER_OFF].environment(str(home))
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    [total] = re.findall(r"I\s+refs:\s+([\d,]+)", result.stderr)
    return int(total.replace(",", "")), result.stdout


def trial(home: Path, program: Program) -> Trial:
    def turn() -> Sample:
        (idle, _), (busy, printed) = count(home, program, 0), count(home, program, 1)
        return Sample(busy - idle, printed)

    return Trial(turn)


def main() -> None:
    homes = {HOST: build("unmetered", "--features=unmetered"), FUNCVM: build("metered")}
    workloads = [
        Workload(
            program.name, {name: partial(trial, home, program) for name, home in homes.items()}
        )
        for program in programs_in("kernels")
    ]
    title = "Millions of machine instructions in ordinary calls, against a build with no meter"
    table = Table(Group("metering", title, workloads, "M", "unmetered", has_mean=True), [*homes])
    for workload in workloads:
        table.add(workload.name, measure(workload, homes, turns=1))
    table.finish()


if __name__ == "__main__":
    main()
