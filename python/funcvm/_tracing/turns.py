"""The call tree, as *turns*. A turn is one stay of a frame on the call stack.

A function's call is one turn. A generator has one in which it is made, and one for each item.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Literal

from funcvm._tracing.record import NO_CALL, Record

Entry = Literal["call", "starts", "resumes"]

EXITS = ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE", "RETURN_GENERATOR")
# The argument of the `RESUME` that follows an `await`.
_AFTER_AWAIT = 3


@dataclass
class Turn:
    call: int
    depth: int
    entry: Entry
    first: int
    last: int
    """The last step of its own."""
    end: int = 0
    """The first step that is neither its own nor that of something it has called."""
    outcome: str = ""
    """How it left, as in "returns". It is empty if the trace stopped first."""
    value: int = 0


def turns(record: Record) -> list[Turn]:
    """All of them, in the order in which they began."""
    found: list[Turn] = []
    stack: list[Turn] = []
    for step, (call, index, depth, *_) in enumerate(record.steps):
        innermost = stack[depth - 1] if 0 < depth <= len(stack) else None
        goes_on = innermost and innermost.call == call and not _has_exited(record, innermost)
        while len(stack) > max(depth - (not goes_on), 0):
            stack.pop().end = step
        if goes_on:
            stack[-1].last = step
        elif call != NO_CALL:
            stack.append(Turn(call, depth, _entry(record, step) if index else "call", step, step))
            found.append(stack[-1])
    values = dict(record.values)
    for turn in found:
        if _has_exited(record, turn):
            turn.outcome, turn.value = _exit(record, turn, values)
        elif turn.end:
            turn.outcome, turn.value = _failure(record, turn)
    return found


def _entry(record: Record, step: int) -> Entry:
    """For a frame that was suspended."""
    return "starts" if record.opcode(step, -1) == "RETURN_GENERATOR" else "resumes"


def _has_exited(record: Record, turn: Turn) -> bool:
    return record.opcode(turn.last) in EXITS


def _exit(record: Record, turn: Turn, values: dict[int, int]) -> tuple[str, int]:
    block, step = record.block_of(turn.call), turn.last
    makes, value = block["makes"], values.get(step, 0)
    match record.opcode(step):
        case "RETURN_GENERATOR":
            return f"makes {'an' if makes == 'async generator' else 'a'} {makes}", 0
        case "YIELD_VALUE" if record.instruction(step, 1)[1] == _AFTER_AWAIT:
            return "waits", 0
        case "YIELD_VALUE" if makes == "async generator":
            return "yields", values.get(step - 1, value)
        case "YIELD_VALUE":
            return "yields", value
    has_result = makes in (None, "coroutine") or record.text(value) != "None"
    return ("returns", value) if block["is_function"] and has_result else ("ends", 0)


def _failure(record: Record, turn: Turn) -> tuple[str, int]:
    """Finalizers may raise exceptions of their own while the frame is on its way out."""
    start, end = (bisect_left(record.sightings, (step,)) for step in (turn.last, turn.end))
    latest = {(one.exception, one.call == turn.call): one for one in record.sightings[start:end]}
    for (number, is_own), sighting in sorted(latest.items(), key=lambda item: not item[0][1]):
        text, purpose = record.exceptions[number]
        if not sighting.is_caught and (is_own or purpose != "close"):
            return ("is closed", 0) if purpose == "close" else ("raises", text)
    return "fails", 0
