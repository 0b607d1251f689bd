"""What executions cost: budgets against ordinary calls, steps at depth, and where pauses fall."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import funcvm
from benchmarks.engines import Program, in_funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload, timed
from benchmarks.programs import programs_in, pyperformance_programs

STEPS_PER_TURN = 100_000
SLICE = 1000
MOST_OVERRUN = 200
DEPTH = 5000
DESCENT = """
def descend(depth):
    if depth:
        descend(depth - 1)
    while True:
        depth += 1
"""


def run_in_turns(function: Callable[[], object]) -> object:
    execution = funcvm.start(function)
    while not execution.run(STEPS_PER_TURN):
        pass
    return execution.result


def defined(program: Program) -> dict[str, Any]:
    namespace: dict[str, Any] = {"__name__": program.name}
    funcvm.exec(funcvm.compile(program.source, program.name, "exec"), namespace)
    return namespace


def budgeted(program: Program) -> Trial:
    namespace = defined(program)
    return program.trial({**namespace, "run": partial(run_in_turns, namespace["run"])})


def budgets() -> Group:
    workloads = [
        Workload(
            f"{program.name}+",
            {HOST: partial(in_funcvm, program), FUNCVM: partial(budgeted, program)},
        )
        for program in [*programs_in("kernels"), *pyperformance_programs()]
    ]
    title = f"Pausing every {STEPS_PER_TURN:,} steps, against an ordinary run in the VM"
    return Group("budgets", title, workloads, baseline="ordinary", has_mean=True)


def counting_pauses(program: Program, *, only_good: bool) -> Trial:
    run = defined(program)["run"]

    def turn() -> Sample:
        execution, count, before = funcvm.start(run), 0, 0
        while not execution.run(SLICE):
            is_good = execution.can_save and execution.steps - before <= SLICE + MOST_OVERRUN
            count, before = count + (is_good or not only_good), execution.steps
        return Sample(count, None)

    return Trial(turn)


def pauses() -> Group:
    workloads = [
        Workload(
            f"{program.name}@",
            {
                HOST: partial(counting_pauses, program, only_good=True),
                FUNCVM: partial(counting_pauses, program, only_good=False),
            },
            turns=1,
        )
        for program in pyperformance_programs()
    ]
    title = (
        f"In slices of {SLICE:,} steps: the pauses that are within {MOST_OVERRUN} steps and can be "
        "saved, against all the pauses"
    )
    return Group("pauses", title, workloads, unit="pauses", baseline="good")


def stepping_at(depth: int, method: str) -> Trial:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 2 * DEPTH))
    execution = funcvm.start(defined(Program("descent", DESCENT))["descend"], depth)
    execution.run(20 * DEPTH)
    step = getattr(execution, method)
    return Trial(lambda: timed(lambda: any(step() for _ in range(10_000))))


def steps() -> Group:
    workloads = [
        Workload(
            method,
            {HOST: partial(stepping_at, 0, method), FUNCVM: partial(stepping_at, DEPTH, method)},
        )
        for method in ("step", "step_line")
    ]
    title = f"10,000 steps under {DEPTH:,} frames, against as many in the outermost frame"
    return Group("steps", title, workloads, baseline="shallow")
