"""What the native tier costs a short process: time and peak memory, against the tier off."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import funcvm
from benchmarks import processes
from benchmarks.measure import FUNCVM, HOST, TIER_OFF, Group, Sample, Trial, Workload
from benchmarks.processes import Report

IMPORT = "import funcvm\nbest, result = 0, None"


def only_importing(engine: str) -> Report:
    return processes.report_of(engine, IMPORT, Path(funcvm.__file__).parents[1])


def peak_memory(run: Callable[[], Report]) -> Trial:
    def turn() -> Sample:
        report = run()
        return Sample(report.peak_bytes, report.result)

    run()  # Fills the caches.
    return Trial(turn)


def workloads(trial: Callable[[Callable[[], Report]], Trial], turns: int) -> list[Workload]:
    runs: dict[str, Callable[[str], Report]] = {
        program: partial(processes.run_program, folder, program)
        for folder, programs in processes.PACKAGES.items()
        for program in programs
    }
    runs["import_funcvm"] = only_importing
    columns = {HOST: TIER_OFF, FUNCVM: FUNCVM}
    return [
        Workload(
            name,
            {column: partial(trial, partial(run, engine)) for column, engine in columns.items()},
            turns,
        )
        for name, run in runs.items()
    ]


def time() -> Group:
    title = "The CPU time of a whole second process, against the same with the native tier off"
    rows = workloads(processes.cold, 7)
    return Group("tier_time", title, rows, baseline=TIER_OFF, by_default=False)


def memory() -> Group:
    title = "The peak memory of a whole second process, against the same with the native tier off"
    rows = workloads(peak_memory, 2)
    return Group("tier_memory", title, rows, unit="MB", baseline=TIER_OFF, by_default=False)
