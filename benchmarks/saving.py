"""What saving and forking an execution cost, against plain `pickle` on the data that it holds."""

import pickle
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Trial, Workload, timed

COUNT = 30_000
SCRIPT = f"""
from funcvm import suspend
class Particle:
    def __init__(self, number):
        self.name, self.mass, self.place = f"p{{number}}", number / 7, [number, -number]
    def weight(self):
        return 9.8 * self.mass
def simulate():
    particles = [Particle(number) for number in range({COUNT})]
    suspend(particles)
    return sum(particle.weight() for particle in particles)
"""


def round_trip(value: object) -> object:
    return pickle.loads(pickle.dumps(value))


def trial(action: Callable[[Any], object], *, is_data_alone: bool = False) -> Trial:
    """The class is put in the script, where `pickle` looks for it."""
    script = vars(sys.modules["__main__"])
    if "simulate" not in script:
        funcvm.exec(SCRIPT, script)
    execution = funcvm.start(script["simulate"])
    execution.run()
    subject = execution.request if is_data_alone else execution
    return Trial(lambda: timed(lambda: action(subject) is None))


def saving() -> Group:
    rows: list[tuple[str, Callable[[Any], object], Callable[[Any], object]]] = [
        ("save", pickle.dumps, pickle.dumps),
        ("save_and_load", round_trip, round_trip),
        ("fork", round_trip, funcvm.Execution.fork),
    ]
    workloads = [
        Workload(
            name, {HOST: partial(trial, plain, is_data_alone=True), FUNCVM: partial(trial, ours)}
        )
        for name, plain, ours in rows
    ]
    title = (
        f"An execution that holds {COUNT:,} instances of its script's class, against pickling "
        "their list. A fork is set against a round trip"
    )
    return Group("saving", title, workloads, baseline="pickle")
