"""What became of each exception. Most are no crash: they are caught, or only end a loop."""

from typing import Literal, NamedTuple

from funcvm._tracing.record import NO_CALL, Record, Sighting

Kind = Literal["fatal", "caught", "exit", "signal"]

# The handlers that the compiler adds for a `StopIteration` or `StopAsyncIteration`.
_BUILT_IN_HANDLERS: dict[str, tuple[Kind, str]] = {
    "END_ASYNC_FOR": ("signal", "ends the loop"),
    "CLEANUP_THROW": ("signal", "delivers a result"),
    "CALL_INTRINSIC_1": ("caught", "is turned into a RuntimeError"),
}


class Fate(NamedTuple):
    text: int
    step: int
    """The step that was under way when it was first raised."""
    call: int
    """Where that was. If the host raised it after a callback, this is not the step's own call."""
    kind: Kind
    words: str
    """The rest of a sentence that starts with "it"."""


def fates(record: Record) -> list[Fate]:
    first = {sighting.exception: sighting for sighting in reversed(record.sightings)}
    last = {sighting.exception: sighting for sighting in record.sightings}
    return [
        Fate(text, first[number].step, first[number].call, *_fate(record, purpose, last[number]))
        for number, (text, purpose) in enumerate(record.exceptions)
    ]


def _fate(record: Record, purpose: str, last: Sighting) -> tuple[Kind, str]:
    if last.is_caught:
        otherwise: tuple[Kind, str] = "caught", f"is caught in {record.name_of(last.call)}"
        return _BUILT_IN_HANDLERS.get(record.opcode(last.step), otherwise)
    if purpose == "exit":
        return "exit", "asks Python to exit"
    if last.call == NO_CALL:
        return "fatal", "is never caught"
    if purpose == "close":
        return "signal", f"closes {record.name_of(last.call)}"
    if last.step + 1 == len(record.steps):
        return "caught", "is on its way when the trace stops"
    if purpose == "stop":
        ends_loop = "END_FOR" in (record.opcode(last.step + 1, offset) for offset in (0, -1))
        return "signal", "ends the loop" if ends_loop else "says that there are no more items"
    return "caught", "is caught by the host's code"
