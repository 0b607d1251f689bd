"""What a budget costs: the same programs in the VM, as ordinary calls and as executions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import funcvm
from benchmarks.engines import Program, in_funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Trial, Workload
from benchmarks.programs import kernel_programs, pyperformance_programs

STEPS_PER_TURN = 100_000


def run_in_turns(function: Callable[[], object]) -> object:
    execution = funcvm.start(function)
    while not execution.run(STEPS_PER_TURN):
        pass
    return execution.result


def budgeted(program: Program) -> Trial:
    namespace: dict[str, Any] = {"__name__": program.name}
    funcvm.exec(funcvm.compile(program.source, program.name, "exec"), namespace)
    return program.trial({**namespace, "run": partial(run_in_turns, namespace["run"])})


def budgets() -> Group:
    workloads = [
        Workload(
            f"{program.name}+",
            {HOST: partial(in_funcvm, program), FUNCVM: partial(budgeted, program)},
        )
        for program in [*kernel_programs(), *pyperformance_programs()]
    ]
    title = f"Pausing every {STEPS_PER_TURN:,} steps, against an ordinary run in the VM"
    return Group("budgets", title, workloads, baseline="ordinary", has_mean=True)
