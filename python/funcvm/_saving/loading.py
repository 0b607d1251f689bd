"""What a pickle calls to rebuild the VM's objects.

Saved state names this module and these functions, so their names and parameters are the format and
never change. A later format keeps them too, so that this release gets as far as its `header`.
"""

import builtins
import contextlib
import functools
import importlib
import itertools
import marshal
import pickle
import sys
import types
import zlib
from collections.abc import Iterator
from types import CellType, CodeType, MethodType
from typing import Any

from funcvm import _native
from funcvm._execution import Execution
from funcvm._native import Code, Function
from funcvm._saving import building, parts
from funcvm._saving.executions import Call, ExecutionParts
from funcvm._saving.seals import code_seal, execution_seal, frame_seal, has_shape

FORMAT = 2
OWN_CLASSES = _native.namesake_classes()

_BOUND_TO_HOST = parts.opcodes("BUILD_TEMPLATE", "IMPORT_NAME_EAGER", "IMPORT_NAME_LAZY")
"""With type parameters and deferred annotations, these rest on one host's own objects."""


@contextlib.contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (
        AttributeError,
        LookupError,
        OverflowError,
        SystemError,
        TypeError,
        ValueError,
    ) as error:
        raise pickle.UnpicklingError(f"funcvm's saved state is damaged: {error}") from error


def _check_seal(found: int, saved: object) -> None:
    if found != saved:
        raise ValueError("its checksum is wrong")


def header(format: object, host: object = None, *_later_additions: object) -> object:
    """Is loaded before anything else. It gives the version of the host that saved the state."""
    if format not in range(1, FORMAT + 1):
        raise pickle.UnpicklingError(
            f"the state was saved in format {format!r}, and this funcvm reads up to {FORMAT}"
        )
    return host


@_reporting_damage()
def code(host: tuple[int, int], seal: int, *saved: Any) -> Code:
    _check_seal(code_seal(saved), seal)
    loaded = _native.make_code(*saved)
    if _is_bound_to_host(loaded):
        _require_host(
            host, f"{loaded.co_qualname}, whose syntax needs the version that compiled it"
        )
    return loaded


@_reporting_damage()
def host_code(host: tuple[int, int], seal: int, data: bytes) -> CodeType:
    _require_host(host, "a function in CPython's own bytecode")
    _check_seal(zlib.crc32(data), seal)
    loaded: CodeType = marshal.loads(data)
    return loaded


def _require_host(host: tuple[int, int], what: str) -> None:
    major, minor = host
    if (major, minor) != sys.version_info[:2]:
        raise pickle.UnpicklingError(f"only Python {major}.{minor} can load {what}")


def _is_bound_to_host(code: Code) -> bool:
    return code.co_name == "__annotate__" or any(
        opcode in _BOUND_TO_HOST
        or (note.startswith("INTRINSIC_") and ("TYPE" in note or "PARAMSPEC" in note))
        for opcode, _, _, _, note, _ in code._instructions()
    )


def module(name: str) -> object:
    return importlib.import_module(name)


def module_globals(name: str) -> dict[str, Any]:
    return vars(importlib.import_module(name))


def module_global(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


def own_class(name: str) -> type:
    return {kind.__name__: kind for kind in OWN_CLASSES}[name]


def new_globals(entries: dict[str, Any]) -> dict[str, Any]:
    return {"__builtins__": vars(builtins), **entries}


def cell() -> CellType:
    return CellType()


def fill_cell(cell: CellType, contents: tuple[Any, ...]) -> None:
    for value in contents:
        cell.cell_contents = value


def method(function: Any, receiver: object) -> MethodType:
    return MethodType(function, receiver)


def dict_iterator(table: Any, size: int, view: Any, order: Any, remaining: list[Any]) -> Any:
    if len(table) != size:
        # The dict holds the iterator, and so is still being loaded.
        return iter(remaining)
    iterator, taken = order(view(table)), size - len(remaining)
    next(itertools.islice(iterator, taken, taken), None)
    return iterator


def exception(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    """Only format 1 names this."""
    made: BaseException = building.initialized(kind, *arguments)
    return made


def class_without_hooks(
    metaclass: type, name: str, bases: tuple[type, ...], members: dict[str, Any]
) -> type:
    """Only format 1 names this."""
    made = building.blank_class(metaclass, name, types.resolve_bases(bases), members)
    building.finish_class(made, [])
    return made


def cached(function: Any, size: int | None, is_typed: bool) -> object:
    return functools.lru_cache(size, is_typed)(function)


@_reporting_damage()
def fill_exception(exception: BaseException, state: tuple[Any, ...]) -> None:
    attributes, exception.__cause__, exception.__context__, exception.__suppress_context__ = state
    if attributes is not None:
        exception.__setstate__(attributes)


@_reporting_damage()
def function(_host: object, code: Code, namespace: dict[str, Any], *cells: CellType) -> Function:
    return Function(code, namespace, closure=cells or None)


@_reporting_damage()
def fill_function(function: Function, state: tuple[Any, ...]) -> None:
    used_globals, attributes, _submodules = state
    function.__globals__.update(used_globals)
    for name, value in attributes.items():
        setattr(function, name, value)


@_reporting_damage()
def frame(seal: int, shape: str, *saved: Any) -> parts.FrameParts:
    loaded = parts.FrameParts(*saved)
    _check_seal(frame_seal(loaded, shape), seal)
    if not has_shape(loaded, shape):
        raise ValueError(f"{loaded.function.__qualname__}() does not hold what it held when saved")
    return loaded


@_reporting_damage()
def generator(_host: object, code: Code) -> object:
    return _native.make_generator(code)


@_reporting_damage()
def fill_generator(generator: object, state: tuple[Any, ...]) -> None:
    _nested, *saved = state
    _native.restore_generator(generator, *saved)


@_reporting_damage()
def awaitable(_host: object, *saved: Any) -> object:
    return _native.make_awaitable(*saved)


def execution(_host: object) -> Execution:
    return Execution._blank()


@_reporting_damage()
def fill_execution(execution: Execution, state: tuple[Any, ...]) -> None:
    _module_values, seal, calls, *rest = state
    loaded = ExecutionParts([Call(*call) for call in calls], *rest)
    _check_seal(execution_seal(loaded), seal)
    loaded.restore(execution)
