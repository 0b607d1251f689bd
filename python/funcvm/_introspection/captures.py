"""The result of `captured`, and what a class body takes from outside itself."""

import dis
import functools
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from funcvm import _native
from funcvm._listing import get_instructions


class Captured(NamedTuple):
    """The outside names that a function refers to, with the values that they have now."""

    cells: dict[str, Any]
    globals: dict[str, Any]
    builtins: dict[str, Any]
    unbound: frozenset[str]
    """Neither in the globals nor in the builtins."""
    empty_cells: frozenset[str]


# This spares a call of the `__new__` that a named tuple has in Python.
make_captured = functools.partial(tuple.__new__, Captured)


class ClassBody(NamedTuple):
    bound: set[str]
    misses: dict[str, bool]
    """The names that it may read before binding them, each with whether it is sure to."""


def read_class_body(code: Any) -> ClassBody:
    read = get_instructions if type(code) is _native.Code else dis.get_instructions
    instructions = [each for each in read(code) if each.opname != "EXTENDED_ARG"]
    misses: dict[str, bool] = {}
    for name, is_certain in _namespace_misses(instructions):
        misses[name] = misses.get(name) or is_certain
    return ClassBody({each.argval for each in instructions if each.opname == "STORE_NAME"}, misses)


def _namespace_misses(instructions: Iterable[Any]) -> Iterator[tuple[str, bool]]:
    surely: set[str] = set()
    maybe: set[str] = set()
    on_arrival: dict[int, set[str]] = {}
    for each, following in pairwise(instructions):
        for target in [offset for offset in on_arrival if offset <= each.offset]:
            surely &= on_arrival.pop(target)
        if each.opname in ("STORE_NAME", "SETUP_ANNOTATIONS"):
            name = each.argval or "__annotations__"
            surely.add(name)
            maybe.add(name)
        elif each.opname == "DELETE_NAME":
            surely.discard(each.argval)
        elif each.opname == "LOAD_NAME" and each.argval not in surely:
            # Every class body starts with `__module__ = __name__`, which is not in its source.
            if maybe or (each.argval, following.argval) != ("__name__", "__module__"):
                yield each.argval, each.argval not in maybe
        elif ("JUMP" in each.opname or each.opname == "FOR_ITER") and each.argval > each.offset:
            on_arrival[each.argval] = on_arrival.get(each.argval, surely) & surely
