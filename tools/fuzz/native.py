"""Judges programs in the native tier, and counts what that did with them."""

import builtins
import signal
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import funcvm
from funcvm._native import native_counts, set_native_mode
from tools.fuzz import world
from tools.fuzz.heap_writer import heap_program
from tools.fuzz.hot_writer import hot_program
from tools.fuzz.judge import host_code, mismatch, observe, refusal, unspecialised
from tools.fuzz.writer import program

MODES = ("eager", "failing", "1")
# By default, a loop is compiled after fewer turns than this, if there is time for that.
WARM_UP = 1700
# One seed in so many gives a program of the general kind, which is larger and uses more syntax.
GENERAL_SHARE = 10
# One in so many gives a program that only reads and writes a few objects.
HEAP_SHARE = 3


class Verdict(NamedTuple):
    finding: str | None
    counts: Counter[str]


def native_program(modes: Sequence[str], seed: int) -> str:
    write = hot_program if seed % HEAP_SHARE else heap_program
    if "1" in modes:
        return write(seed, WARM_UP)
    return write(seed) if seed % GENERAL_SHARE else program(seed)


def native_verdict(modes: Sequence[str], source: str) -> Verdict:
    """Call it under `controlled`, in a new process: which guards fail depends on all before."""
    if refusal(source):
        return Verdict(None, Counter(invalid=1))
    expected = host_events(source)
    before, counts = _counts(), Counter[str]()
    for mode in modes:
        for index, events in enumerate(_runs(mode, source)):
            if not (finding := mismatch(expected, events, f"FUNCVM_NATIVE={mode}")):
                continue
            # Where the interpreter is known to differ from the host, native code must follow it.
            if mismatch(_runs("0", source)[index], events, mode):
                return Verdict(finding, counts)
            counts["as the interpreter"] = 1
    counts += _counts() - before
    counts["ran"] = int(counts["exits"] + counts["forced"] > 0)
    return Verdict("the compiler panicked" if counts["faults"] else None, counts)


def host_events(source: str) -> list[str]:
    """From now on, the process takes the signals that a program sends itself."""
    signal.signal(signal.SIGUSR1, world.interrupt)
    return observe(unspecialised if "alarm" in source else builtins.exec, host_code(source))


def _runs(mode: str, source: str) -> list[list[str]]:
    """Code that has no hot loop runs again, so that its functions are called often enough."""
    set_native_mode(mode)
    code = funcvm.compile(source, world.FILENAME, "exec", dont_inherit=True)
    return [observe(funcvm.exec, code) for _ in range(1 if "first_turn" in source else 3)]


def _counts() -> Counter[str]:
    _, totals, exits = native_counts()
    return Counter(totals | {"exits": sum(exits.values())})


def summary(counts: Counter[str]) -> str:
    return (
        f"{counts['ran']} left native code by an exit, {counts['invalid']} were invalid, and "
        f"{counts['as the interpreter']} differed from CPython only as the interpreter does\n"
        + ", ".join(
            f"{counts[name]} {name}"
            for name in ("compiled", "inlined", "discarded", "exits", "forced")
        )
    )
