"""Programs that use real libraries. Each engine imports them in a process of its own."""

import os
import resource
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload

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
WARM_RUNS = 8

# It imports nothing that the program would not, since a cold run pays for all of it.
DRIVER = """
import sys, time

def main():
    run, costs = __import__(program).run, []
    for _ in range(int(runs)):
        start = time.process_time()
        result = run()
        costs.append(time.process_time() - start)
    print(min(costs), ascii(result))

_, engine, runs, program, *packages = sys.argv
if engine == "funcvm":
    import funcvm
    with funcvm.importing(program, *packages):
        main()
else:
    main()
"""


def in_new_process(folder: str, program: str, engine: str, runs: int) -> Sample:
    """The cost of the best of some runs."""
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).with_name(folder)),
        "PYTHONHASHSEED": "0",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    command = [sys.executable, "-c", DRIVER, engine, str(runs), program, *PACKAGES[folder][program]]
    cost, result = subprocess.check_output(command, env=environment, text=True).split(maxsplit=1)
    return Sample(float(cost), result)


def warm(run: Callable[[int], Sample]) -> Trial:
    return Trial(partial(run, WARM_RUNS))


def cold(run: Callable[[int], Sample]) -> Trial:
    """The whole of a process that runs the program once, after another has filled the caches."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    def turn() -> Sample:
        before = spent()
        result = run(1).result
        return Sample(spent() - before, result)

    run(1)
    return Trial(turn)


def workloads(folder: str, trial: Callable[..., Trial], turns: int) -> list[Workload]:
    def workload(program: str) -> Workload:
        run = partial(in_new_process, folder, program)
        engines = {each: partial(trial, partial(run, each)) for each in (HOST, FUNCVM)}
        return Workload(program, engines, turns)

    return [*map(workload, PACKAGES[folder])]


def warm_group(folder: str) -> Group:
    return Group(folder, "Real libraries, once warm", workloads(folder, warm, 3), has_mean=True)


def cold_group(folder: str) -> Group:
    title = "Real libraries as a whole second process: start, import and run once"
    return Group(f"{folder}_cold", title, workloads(folder, cold, 7), has_mean=True)
