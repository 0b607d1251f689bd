"""What `Execution.frames` shows."""

import functools
from types import CellType
from typing import Any, NamedTuple

from funcvm import _native
from funcvm._listing import Instruction, get_instructions
from funcvm._native import Code, ExecutionState, Function


class FrameView(NamedTuple):
    """One frame of a paused execution. Its values are the live objects, not copies."""

    function: Function
    code: Code
    line: int
    instruction: Instruction
    """The next to run. In any frame but the innermost, the one that entered the next frame."""
    locals: dict[str, Any]
    """Each variable that has a value, as `locals()` would give it."""
    cells: dict[str, CellType]
    """The cell of each variable that is shared with a closure."""
    stack: tuple[Any, ...]
    """From the bottom, without the NULL that marks a plain call."""


def view_frames(state: ExecutionState) -> list[FrameView]:
    """Those that funcvm has put in between the program's own are left out."""
    frames = (frame for frame, _, _ in _native.execution_calls(state))
    ours = _native.HIDDEN | _native.UNCOUNTED
    return [_view(*frame) for frame in frames if not frame[0].__code__.co_flags & ours]


def _view(function: Function, index: int, slots: dict[int, Any], namespace: Any) -> FrameView:
    code = function.__code__
    names, listing = code._variable_names, _listing(code, id(code))
    first_free = len(names) - len(code.co_freevars)
    values, cells = dict(namespace or {}), {}
    # The first instructions are yet to bring in the closure, and to put variables in their cells.
    for slot, value in (slots | dict(enumerate(function.__closure__ or (), first_free))).items():
        if slot >= len(names):
            continue
        if type(value) is CellType and (slot >= first_free or slot in listing.cells_by(index)):
            cells[names[slot]] = value
            if value != _EMPTY_CELL and (namespace is None or slot < first_free):
                values[names[slot]] = value.cell_contents
        else:
            values[names[slot]] = value
    stack = tuple(value for slot, value in slots.items() if slot >= len(names))
    return FrameView(
        function, code, listing.line(index), listing.instructions[index], values, cells, stack
    )


_EMPTY_CELL = CellType()


class _Listing:
    def __init__(self, code: Code) -> None:
        self.instructions = list(get_instructions(code))
        self._first_line = code.co_firstlineno
        self._cell_makers = [one for one in self.instructions if one.opname == "MAKE_CELL"]

    def cells_by(self, index: int) -> list[int | None]:
        """The slots that have been given cells before this instruction."""
        offset = self.instructions[index].offset
        return [maker.arg for maker in self._cell_makers if maker.offset < offset]

    def line(self, index: int) -> int:
        """An instruction that has no line goes with the next that has."""
        lines = (
            self.instructions[i].positions.lineno for i in range(index, len(self.instructions))
        )
        return next(filter(None, lines), self._first_line)


@functools.lru_cache(maxsize=32)
def _listing(code: Code, _identity: int) -> _Listing:
    """Code objects that are equal may still differ in their file and nested code."""
    return _Listing(code)
