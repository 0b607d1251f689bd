"""Runs a workload's engines in turns, keeps each one's best cost and checks that they agree."""

import gc
import reprlib
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

HOST = "host"
FUNCVM = "funcvm"
TIER_OFF = "tier off"
OURS = (FUNCVM, TIER_OFF)


class Sample(NamedTuple):
    cost: float
    result: object


@dataclass
class Trial:
    """A workload that is ready to run in one engine."""

    turn: Callable[[], Sample]
    witness: Callable[[], object] = lambda: None
    """Gives further evidence of what the engine computes. It runs once, after the last turn."""
    close: Callable[[], None] = lambda: None


@dataclass
class Workload:
    name: str
    engines: Mapping[str, Callable[[], Trial]]
    """Has `HOST`, `FUNCVM` and any others."""
    turns: int = 5
    warm_ups: int = 0
    """Turns that come first. Their results are checked, and their costs do not count."""


@dataclass
class Group:
    name: str
    title: str
    workloads: Sequence[Workload]
    unit: str = "ms"
    baseline: str = HOST
    """The heading of the `HOST` column."""
    has_mean: bool = False
    by_default: bool = True
    """Whether it runs when no names are given."""


class Unsupported(Exception):
    """A rival cannot run this workload."""


class Disagreement(Exception):
    """funcvm computed something else than the host did."""


def timed(action: Callable[[], object]) -> Sample:
    """The CPU time of this process, which other work on the machine disturbs least."""
    start = time.process_time()
    result = action()
    return Sample(time.process_time() - start, result)


def measure(workload: Workload, engines: Collection[str], turns: int | None) -> dict[str, float]:
    """The best cost in each engine. A rival that fails or disagrees is left out."""
    with ExitStack() as stack:
        trials = {}
        for engine, prepare in workload.engines.items():
            if engine in engines:
                try:
                    trials[engine] = prepare()
                except Unsupported:
                    continue
                stack.callback(trials[engine].close)
        samples = _take_turns(trials, workload.warm_ups + (turns or workload.turns))
        if HOST in samples and len(samples) > 1:
            _check(trials, samples)
    return {
        engine: min(sample.cost for sample in taken[workload.warm_ups :])
        for engine, taken in samples.items()
    }


def _take_turns(trials: dict[str, Trial], turns: int) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {engine: [] for engine in trials}
    for _ in range(turns):
        for engine in list(samples):
            gc.collect()
            try:
                samples[engine].append(trials[engine].turn())
            except Unsupported:
                del samples[engine]
    return samples


def _check(trials: dict[str, Trial], samples: dict[str, list[Sample]]) -> None:
    def results(engine: str) -> list[object]:
        return [*(sample.result for sample in samples[engine]), trials[engine].witness()]

    expected = results(HOST)
    for engine in samples.keys() - {HOST}:
        try:
            pairs = list(zip(expected, results(engine), strict=True))
        except Unsupported:
            del samples[engine]
            continue
        if difference := next((pair for pair in pairs if pair[0] != pair[1]), None):
            if engine in OURS:
                wanted, found = map(reprlib.repr, difference)
                raise Disagreement(f"the host computed {wanted} and {engine} {found}")
            del samples[engine]
