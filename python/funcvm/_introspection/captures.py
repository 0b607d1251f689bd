"""What a function takes from outside itself: cells, globals and builtins."""

import dis
import inspect
import types
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from funcvm import _native
from funcvm._functions import FUNCTION_TYPES, inner_code
from funcvm._listing import get_instructions

_ON_GLOBALS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_FROM_DICT_OR_GLOBALS"}


class Captured(NamedTuple):
    """The outside names that a function refers to, with the values that they have now."""

    cells: dict[str, Any]
    globals: dict[str, Any]
    builtins: dict[str, Any]
    unbound: frozenset[str]
    """Neither in the globals nor in the builtins."""
    empty_cells: frozenset[str]


class _Use(NamedTuple):
    name: str
    is_read: bool = True
    is_certain: bool = True
    """False if a class body may have bound the name itself by then."""


def captured(f: object, /) -> Captured:
    """Return the cells, globals and builtins that a function and the code in it refer to."""
    function: Any = f
    while type(function) in (types.MethodType, classmethod, staticmethod):
        function = function.__func__
    if type(function) not in FUNCTION_TYPES:
        raise TypeError(f"captured() needs a function written in Python, not {f!r}")

    cells, empty = {}, set()
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = cell.cell_contents
        except ValueError:
            empty.add(name)

    globals, builtins, unbound = {}, {}, set()
    for name, is_read, is_certain in _global_uses(function.__code__):
        if name in function.__globals__:
            globals[name] = function.__globals__[name]
        elif is_read and name in function.__builtins__:
            builtins[name] = function.__builtins__[name]
        elif is_certain:
            unbound.add(name)
    return Captured(cells, globals, builtins, frozenset(unbound - {*builtins}), frozenset(empty))


def _global_uses(outermost: Any) -> Iterator[_Use]:
    pending: list[tuple[Any, set[str]]] = [(outermost, set())]
    while pending:
        code, class_names = pending.pop()
        if not code.co_flags & inspect.CO_OPTIMIZED:
            instructions = _instructions(code)
            class_names = {each.argval for each in instructions if each.opname == "STORE_NAME"}
            yield from _namespace_misses(instructions)
        for opname, name in _global_instructions(code):
            if opname != "LOAD_FROM_DICT_OR_GLOBALS" or name not in class_names:
                yield _Use(name, is_read=opname.startswith("LOAD"))
        pending.extend((inner, class_names) for inner in reversed(inner_code(code)))


def _instructions(code: Any) -> list[Any]:
    read = get_instructions if type(code) is _native.Code else dis.get_instructions
    return [each for each in read(code) if each.opname != "EXTENDED_ARG"]


def _global_instructions(code: Any) -> Iterator[tuple[str, str]]:
    """The instructions that name a global, with that name. `dis` would take most of the time."""
    if type(code) is _native.Code:
        yield from ((i.opname, i.argval) for i in _instructions(code) if i.opname in _ON_GLOBALS)
        return
    units, argument = code.co_code, 0
    for opcode, low in zip(units[::2], units[1::2], strict=True):
        opname, argument = dis.opname[opcode], argument | low
        if opname in _ON_GLOBALS:
            yield opname, code.co_names[argument >> (opname == "LOAD_GLOBAL")]
        argument = argument << 8 if opname == "EXTENDED_ARG" else 0


def _namespace_misses(instructions: Iterable[Any]) -> Iterator[_Use]:
    """The names that a class body may read before it has bound them."""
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
                yield _Use(each.argval, is_certain=each.argval not in maybe)
        elif ("JUMP" in each.opname or each.opname == "FOR_ITER") and each.argval > each.offset:
            on_arrival[each.argval] = on_arrival.get(each.argval, surely) & surely
