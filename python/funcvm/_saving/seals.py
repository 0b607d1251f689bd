"""Seals: checksums of what the VM trusts in saved state. They catch damage, not malice.

A frame is also saved with its shape, which is a letter for the kind of value in each slot.
Both are part of the format, so they use nothing that a later release could work out differently.
"""

import zlib
from types import CellType, NoneType
from typing import Any

from funcvm._native import Code
from funcvm._saving.executions import ExecutionParts
from funcvm._saving.parts import FrameParts

_EMPTY, _ANY, _EXCEPTION = "-", "?", "e"
_LETTERS = {
    NoneType: "n",
    CellType: "c",
    Code: "k",
    dict: "d",
    int: "i",
    list: "l",
    set: "s",
    str: "u",
    tuple: "t",
}
"""The classes that an instruction may take a value to have."""


def code_seal(parts: tuple[Any, ...]) -> int:
    body, *rest = parts
    return zlib.crc32(_encoded(tuple(rest)), zlib.crc32(body))


def frame_seal(frame: FrameParts, shape: str) -> int:
    code = frame.function.__code__
    identity = code.co_qualname, code.co_firstlineno, code._variable_names
    scalars = tuple(frame.slots.get(slot) for slot, letter in enumerate(shape) if letter in "iu")
    position = frame.instruction, frame.namespace is None
    return zlib.crc32(_encoded((identity, position, shape, scalars)))


def execution_seal(execution: ExecutionParts) -> int:
    """Each frame has its own seal. This one is also over their number and order."""
    positions = tuple(call.frame.instruction for call in execution.calls)
    return zlib.crc32(
        _encoded((positions, execution.steps, execution.has_raised, execution.settings))
    )


def frame_shape(frame: FrameParts) -> str:
    """A letter for what each slot holds."""
    slots = range(max(frame.slots, default=-1) + 1)
    return "".join(_letter(frame.slots[slot]) if slot in frame.slots else _EMPTY for slot in slots)


def has_shape(frame: FrameParts, shape: str) -> bool:
    expected = {slot: letter for slot, letter in enumerate(shape) if letter != _EMPTY}
    return expected.keys() == frame.slots.keys() and all(
        expected[slot] in (_ANY, _letter(value)) for slot, value in frame.slots.items()
    )


def _letter(value: object) -> str:
    kind = type(value)
    return _EXCEPTION if issubclass(kind, BaseException) else _LETTERS.get(kind, _ANY)


def _encoded(value: object) -> bytes:
    return _spelled(value).encode("utf-8", "surrogatepass")


def _spelled(value: Any) -> str:
    kind = type(value)
    if kind is tuple:
        return f"({','.join(map(_spelled, value))})"
    if kind is str:
        return f"{len(value)}:{value}"
    if kind in (bytes, float):
        return str(value.hex())
    return hex(value) if kind in (int, bool) else _letter(value)
