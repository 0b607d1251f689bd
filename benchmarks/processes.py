"""Programs that use real libraries. Each engine imports them in a process of its own."""

import resource
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Group, Sample, Trial, Unsupported, Workload
from benchmarks.runtimes import JITS, RUNTIMES

# The packages that run in the VM, for each program of each folder.
PACKAGES = {
    "libraries": {
        "document_publishing": ["docutils"],
        "graph_paths": ["networkx"],
        "highlighting": ["pygments"],
        "markdown_rendering": ["markdown_it", "mdurl"],
        "sql_rewriting": ["sqlglot"],
        "templating": ["jinja2", "markupsafe"],
        "toml_reading": ["tomli"],
        "yaml_loading": ["yaml"],
    },
    # Nobody profiles these, so they show whether a gain on the others is general.
    "held_out": {"precise_numerics": ["mpmath"], "terminal_layout": ["rich"]},
}
# A JIT is still compiling a library long after the first few runs.
WARM_RUNS = 8
WARM_SECONDS = 4

# It imports nothing that the program would not, since a cold run pays for all of it.
DRIVER = """
import sys, time

def main():
    run, costs = __import__(program).run, []
    while len(costs) < int(runs) or sum(costs) < float(seconds):
        start = time.process_time()
        result = run()
        costs.append(time.process_time() - start)
    return min(costs), result

_, place, runs, seconds, program, *packages = sys.argv
if place == "vm":
    import funcvm
    with funcvm.importing(program, *packages):
        best, result = main()
else:
    best, result = main()
"""

# On Linux, `ru_maxrss` starts from the size of the parent process. On macOS it is in bytes.
REPORT = """
try:
    with open("/proc/self/status", "rb") as status:
        peak = 1024 * int(status.read().split(b"VmHWM:")[1].split()[0])
except FileNotFoundError:
    import resource
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(best, peak, ascii(result))
"""


class Report(NamedTuple):
    best_run: float
    whole_process: float
    peak_bytes: int
    result: str


def spent_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report_of(engine: str, source: str, import_path: Path, *arguments: str) -> Report:
    """Runs source that sets `best` and `result`, in a new process."""
    runtime, before = RUNTIMES[engine], spent_by_children()
    process = subprocess.run(
        runtime.command(source + REPORT, *arguments),
        env=runtime.environment(str(import_path)),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL if engine in JITS else None,
        text=True,
        check=engine not in JITS,
    )
    if process.returncode:
        raise Unsupported
    best, peak, result = process.stdout.split(maxsplit=2)
    return Report(float(best), spent_by_children() - before, int(peak), result)


def run_program(folder: str, program: str, engine: str, runs: int = 1, seconds: int = 0) -> Report:
    """Runs it at least so many times, and for at least so long."""
    place = "vm" if RUNTIMES[engine].in_vm else "host"
    arguments = [place, str(runs), str(seconds), program, *PACKAGES[folder][program]]
    return report_of(engine, DRIVER, Path(__file__).with_name(folder), *arguments)


def warm(run: Callable[[int, int], Report]) -> Trial:
    def turn() -> Sample:
        report = run(WARM_RUNS, WARM_SECONDS)
        return Sample(report.best_run, report.result)

    return Trial(turn)


def cold(run: Callable[[], Report]) -> Trial:
    """The whole of a process that runs the program once, after another has filled the caches."""

    def turn() -> Sample:
        report = run()
        return Sample(report.whole_process, report.result)

    run()
    return Trial(turn)


def workloads(folder: str, trial: Callable[..., Trial], turns: int) -> list[Workload]:
    def workload(program: str) -> Workload:
        run = partial(run_program, folder, program)
        engines = {each: partial(trial, partial(run, each)) for each in RUNTIMES}
        return Workload(program, engines, turns)

    return [*map(workload, PACKAGES[folder])]


def warm_group(folder: str, *, by_default: bool = True) -> Group:
    rows = workloads(folder, warm, 1)
    return Group(folder, "Real libraries, once warm", rows, has_mean=True, by_default=by_default)


def cold_group(folder: str, *, by_default: bool = True) -> Group:
    title = "Real libraries as a whole second process: start, import and run once"
    rows = workloads(folder, cold, 3)
    return Group(f"{folder}_cold", title, rows, has_mean=True, by_default=by_default)
