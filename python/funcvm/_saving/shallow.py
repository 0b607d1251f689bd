"""`copy.copy` of a generator: a new frame over the same objects, which goes on by itself.

For that it needs its own cells, and its own copy of what the frame works on: the iterators of its
loops, its delegate, and the containers that it is in the middle of building.
"""

import copy
import pickle
from collections.abc import AsyncIterator, Iterator
from types import CellType
from typing import Any

from funcvm import _native
from funcvm._functions import contents
from funcvm._native import Function
from funcvm._saving.parts import GENERATORS, CannotSave, FrameParts, GeneratorParts, remade
from funcvm._saving.recipes import own_recipe
from funcvm._saving.values import RULES


def shallow_copy(original: object) -> Any:
    copier = _Copier()
    twin = copier.advanceable(original)
    copier.fill_generators()
    return twin


class _Copier:
    def __init__(self) -> None:
        self._copies: dict[int, tuple[object, Any]] = {}
        self._unfilled: list[tuple[object, GeneratorParts]] = []

    def _note(self, original: object, twin: Any) -> Any:
        self._copies[id(original)] = original, twin
        return twin

    def advanceable(self, value: Any) -> Any:
        """A copy that advances without moving the original, or the value if it is no iterator."""
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        if type(value) in GENERATORS:
            parts = GeneratorParts.of(value)
            self._unfilled.append((twin := _native.make_generator(parts.code), parts))
            return self._note(value, twin)
        if awaitable := _native.awaitable_parts(value):
            driven = self.advanceable(awaitable[0])
            return self._note(value, _native.make_awaitable(driven, *awaitable[1:]))
        if not isinstance(value, Iterator | AsyncIterator):
            return value
        if hasattr(type(value), "__copy__"):
            return self._note(value, copy.copy(value))
        # An iterator such as `zip` is made of others, which `copy.copy` would share.
        if not (recipe := RULES.get(type(value), own_recipe)(value)) or recipe.make is None:
            return value
        twin = self._note(value, recipe.make(*self._inside(recipe.arguments, is_data=True)))
        for function, *arguments in (step for step in recipe.steps if isinstance(step, tuple)):
            function(*self._inside((*arguments,)))
        return twin

    def _inside(self, part: Any, *, is_data: bool = False) -> Any:
        """A dict is the state of an iterator, unless it is among the arguments that make one."""
        if type(part) is tuple:
            return tuple(self._inside(each, is_data=is_data) for each in part)
        if type(part) is dict and not is_data:
            return {name: self.advanceable(value) for name, value in part.items()}
        return self.advanceable(part)

    def fill_generators(self) -> None:
        while self._unfilled:
            twin, (_, frame, handled, details) = self._unfilled.pop()
            _native.restore_generator(twin, frame and self._frame(frame), handled, details)

    def _frame(self, frame: FrameParts) -> FrameParts:
        code, slots = frame.function.__code__, frame.slots
        cells = [self._note(cell, CellType(*contents(cell))) for cell in frame.own_cells()]
        workspace = _native.frame_workspace(code, frame.instruction)
        # A generator expression is given its first iterator as an argument.
        for slot in [0, *workspace] if code._variable_names[:1] == (".0",) else workspace:
            try:
                if type(value := slots.get(slot)) in (list, set, dict):
                    self._note(value, copy.copy(value))
                else:
                    self.advanceable(value)
            except (TypeError, pickle.PicklingError) as error:
                raise CannotSave(f"cannot copy {frame.location(slot)}: {error}") from error
        for cell in cells:
            for value in contents(cell):
                cell.cell_contents = self._in_copy(value)
        slots = {slot: self._in_copy(value) for slot, value in slots.items()}
        return frame._replace(function=self._in_copy(frame.function), slots=slots)

    def _in_copy(self, value: Any) -> Any:
        """What the new frame holds where the old one holds this."""
        if id(value) in self._copies:
            return self._copies[id(value)][1]
        closure = (type(value) is Function and value.__closure__) or ()
        if not any(id(cell) in self._copies for cell in closure):
            return value
        closure = tuple(map(self._in_copy, closure))
        return self._note(value, remade(value, value.__globals__, closure))
