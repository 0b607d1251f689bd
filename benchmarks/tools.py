"""The kernels under coverage.py, which measures their branches with each of its cores."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import coverage

import funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload, timed

KERNELS = Path(__file__).with_name("kernels")
# Before 3.14, coverage.py cannot measure branches with `sys.monitoring`.
CORES = {"ctrace": True} | (
    {"sysmon": sys.version_info >= (3, 14)} if sys.version_info >= (3, 12) else {}
)
RUNNERS: dict[str, Callable[[str, str, dict[str, object]], None]] = {
    HOST: lambda source, name, namespace: exec(compile(source, name, "exec"), namespace),
    FUNCVM: lambda source, name, namespace: funcvm.exec(
        funcvm.compile(source, name, "exec"), namespace
    ),
}


def covered(path: Path, core: str, engine: str) -> Trial:
    def turn() -> Sample:
        measurer = coverage.Coverage(
            None, branch=CORES[core], config_file=False, include=[str(path)]
        )
        measurer.set_option("run:core", core)
        source = path.read_text(encoding="utf-8") + "\nresult = run()"
        namespace: dict[str, object] = {"__name__": path.stem, "__file__": str(path)}
        with measurer.collect():
            cost, _ = timed(lambda: RUNNERS[engine](source, str(path), namespace))
        lines = sorted(measurer.get_data().lines(str(path)) or ())
        return Sample(cost, (namespace["result"], lines))

    return Trial(turn)


def under_coverage() -> Group:
    workloads = [
        Workload(
            f"{path.stem}@{core}", {each: partial(covered, path, core, each) for each in RUNNERS}
        )
        for core in CORES
        for path in sorted(KERNELS.glob("*.py"))
    ]
    return Group("coverage", "Calls under coverage.py", workloads, has_mean=True)
