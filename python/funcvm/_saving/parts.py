"""Frames and generators as plain values, and what copying and pickling both ask about them."""

import dis
import functools
import inspect
import pickle
import sys
from collections.abc import Iterator
from types import CellType
from typing import Any, NamedTuple

from funcvm import _native
from funcvm._functions import FUNCTION_TYPES, contents, copy_attributes, inner_code
from funcvm._homes import SCRIPTS, is_users_own
from funcvm._native import AsyncGenerator, Code, Coroutine, Generator

GENERATORS = (Generator, Coroutine, AsyncGenerator)


class CannotSave(pickle.PicklingError, TypeError):
    """A value cannot be pickled or copied. The host raises either base, depending on the value."""


class FrameParts(NamedTuple):
    """A frame that is not running."""

    function: Any
    instruction: int
    slots: dict[int, Any]
    """The value of each slot that is in use: first the variables, then the stack."""
    namespace: Any
    """That of a module's or a class's body, or else None."""

    def location(self, slot: int) -> str:
        """Where a value is, for an error message."""
        code = self.function.__code__
        if slot < len(code._variable_names):
            return f"variable {code._variable_names[slot]!r} of {code.co_qualname}()"
        line = code._instructions()[self.instruction][-1][0]
        return f"a value that {code.co_qualname}() is using at line {line}"

    def held(self) -> list[Any]:
        """The values of its slots, with each cell's contents in the cell's place."""
        slots = self.slots.values()
        return [each for it in slots for each in (contents(it) if type(it) is CellType else [it])]

    def own_cells(self) -> list[CellType]:
        """The cells that this call has made, and not taken from its closure."""
        code = self.function.__code__
        names = code._variable_names
        taken = range(len(names) - len(code.co_freevars), len(names))
        own = (slot for slot, name in enumerate(names) if name in code.co_cellvars)
        values = (self.slots.get(slot) for slot in own if slot not in taken)
        return [value for value in values if type(value) is CellType]


class GeneratorParts(NamedTuple):
    """A generator, coroutine or asynchronous generator that is not running."""

    code: Code
    frame: FrameParts | None
    handled: BaseException | None
    details: tuple[str, str, bool]
    """Its name, its qualified name, and whether `aclose` has been awaited."""

    @classmethod
    def of(cls, generator: object) -> "GeneratorParts":
        code, frame, handled, details = _native.generator_parts(generator)
        return cls(code, frame and FrameParts(*frame), handled, details)

    @property
    def handled_location(self) -> str:
        return f"the exception that {self.code.co_qualname}() is handling"


def opcodes(*names: str) -> set[int]:
    return {number for number, name, *_ in _native.opcode_table() if name in names}


def nested_code(code: Any) -> Iterator[Any]:
    """The code and all that is defined inside it."""
    pending = [code]
    while pending:
        yield (code := pending.pop())
        pending += inner_code(code)


_GLOBAL_OPNAMES = (
    *("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"),
    *("STORE_GLOBAL", "DELETE_GLOBAL"),
)
_GLOBAL_OPCODES = opcodes(*_GLOBAL_OPNAMES)


@functools.lru_cache(1024)
def global_names(code: Any) -> tuple[str, ...]:
    """The globals that the VM's or the host's code, or any defined inside it, may use."""
    names: list[str] = []
    for inner in nested_code(code):
        if type(inner) is Code:
            rows = inner._instructions()
            names += [inner.co_names[row[3]] for row in rows if row[0] in _GLOBAL_OPCODES]
        else:
            listed = dis.get_instructions(inner)
            names += [each.argval for each in listed if each.opname in _GLOBAL_OPNAMES]
    return (*dict.fromkeys(names),)


def is_found_by_name(value: Any) -> bool:
    """Whether its module and qualified name lead to this very function or class."""
    found: object = sys.modules.get(str(getattr(value, "__module__", None)))
    for name in str(getattr(value, "__qualname__", "")).split("."):
        found = getattr(found, name, None)
    return found is value


def is_library_class(kind: type) -> bool:
    """Whether it belongs to the standard library or an installed package."""
    module = sys.modules.get(str(kind.__module__))
    if module is None or kind.__module__ in SCRIPTS or is_users_own(vars(module)):
        return is_static(kind)
    return is_static(kind) or is_found_by_name(kind)


def functions_in(member: Any) -> list[Any]:
    """The functions that this is, or that decorators have made it from."""
    found, pending = [], [member]
    for value in pending:
        if type(value) in FUNCTION_TYPES:
            found.append(value)
        if issubclass(type(value), property):
            pending += [value.fget, value.fset, value.fdel]
        elif type(value) in (classmethod, staticmethod):
            pending.append(value.__func__)
        elif type(value) is functools.cached_property:
            pending.append(value.func)
        elif callable(value) and len(pending) < 100 and type(attributes := own_dict(value)) is dict:
            pending += [attributes["__wrapped__"]] if "__wrapped__" in attributes else []
    return found


def remade(function: Any, namespace: dict[str, Any], closure: tuple[CellType, ...]) -> Any:
    """A function like this one over other globals and cells."""
    twin = type(function)(
        function.__code__, namespace, function.__name__, function.__defaults__, closure or None
    )
    copy_attributes(function, twin)
    return twin


def own_dict(instance: object) -> object:
    """The `__dict__` of an instance, or else None. No `__getattribute__` is asked."""
    try:
        return object.__getattribute__(instance, "__dict__")
    except AttributeError:
        return None


def is_static(kind: type) -> bool:
    """Whether the class is written in C and cannot be changed."""
    immutable_type_flag = 1 << 8
    return bool(kind.__flags__ & immutable_type_flag)


def static_base(kind: type) -> Any:
    return next(filter(is_static, kind.__mro__))


def needs_only_its_class(method: Any) -> bool:
    """Whether a `__new__` or an `__init_subclass__` can be called with no further arguments."""
    try:
        inspect.signature(getattr(method, "__func__", method)).bind(None)
    except (TypeError, ValueError):
        return False
    return True
