"""Checksums over what the VM trusts in saved state. They catch damage, not malice."""

import zlib
from types import CellType
from typing import Any

from funcvm import _native
from funcvm._native import Code
from funcvm._saving.parts import FrameParts

_TRUSTED = {kind: kind.__name__ for kind in (CellType, Code, dict, list, set, str, tuple)}
"""The classes that an instruction may take a value to have."""


def code_seal(parts: tuple[Any, ...]) -> int:
    body, *rest = parts
    return zlib.crc32(_outline(tuple(rest)).encode("utf-8", "surrogatepass"), zlib.crc32(body))


def _outline(value: Any) -> str:
    kind = type(value)
    if kind is tuple:
        return f"({','.join(map(_outline, value))})"
    if kind is str:
        return f"{len(value)}:{value}"
    if kind in (bytes, float):
        return str(value.hex())
    return hex(value) if kind is int else _TRUSTED.get(kind, "")


def frame_seal(frame: FrameParts) -> int:
    body = _native.code_parts(frame.function.__code__)[0]
    slots = ",".join(
        f"{slot}{_TRUSTED.get(type(value), '')}" for slot, value in frame.slots.items()
    )
    return zlib.crc32(f"{frame.instruction};{slots}".encode(), zlib.crc32(body))
