"""Counts of what the native tier has done."""

from typing import NamedTuple

from funcvm import _native


class NativeStats(NamedTuple):
    """What the native tier has done in this process."""

    enabled: bool
    compiled: int
    inlined: int
    discarded: int
    left_alone: int
    refused: int
    code_bytes: int
    compile_seconds: float
    exits: dict[str, int]


def native_stats() -> NativeStats:
    """Count what has been compiled to machine code, and why that went back to the interpreter."""
    mode, totals, exits = _native.native_counts()
    return NativeStats(
        enabled=mode != "0",
        compiled=totals.get("compiled", 0),
        inlined=totals.get("inlined", 0),
        discarded=totals.get("discarded", 0),
        left_alone=totals.get("left_alone", 0),
        refused=totals.get("refused", 0),
        code_bytes=totals["bytes"],
        compile_seconds=totals.get("microseconds", 0) / 1e6,
        exits=dict(sorted(exits.items(), key=lambda entry: -entry[1])),
    )
