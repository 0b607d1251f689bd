"""Gives a function of either engine a counterpart on the other, for a test to compare it with."""

import builtins
import dis
import functools
import inspect
import types
import warnings
from typing import Any

from funcvm import _assertions, _native
from funcvm._adopt import adopt, is_same, namesakes, source_around
from funcvm._functions import FUNCTION_TYPES, contents, copy_attributes
from funcvm._listing import get_instructions


def on_engine(function: Any, *, vm: bool) -> Any:
    """`function` as it would be if it had been defined in the VM, or else in CPython.

    Of a decorated function it is the innermost that moves, inside copies of its wrappers.
    """
    if type(function) is types.MethodType:
        return types.MethodType(on_engine(function.__func__, vm=vm), function.__self__)
    if type(function) not in FUNCTION_TYPES:
        raise TypeError(f"{function!r} is not a function written in Python")
    if hasattr(function, "__wrapped__"):
        return _rewrap(function, on_engine(function.__wrapped__, vm=vm))
    if (type(function) is _native.Function) == vm:
        return function
    if vm and _assertions.HELPER not in function.__globals__:
        return adopt(function)
    return _remake(function, _translate(function, vm), function.__closure__)


def _rewrap(wrapper: Any, inner: Any) -> Any:
    wrapped = wrapper.__wrapped__
    if inner is wrapped:
        return wrapper
    cells = wrapper.__closure__ or ()
    holders = [cell for cell in cells if any(held is wrapped for held in contents(cell))]
    if not holders:
        raise TypeError(f"cannot reach the function inside the decorator of {wrapper.__qualname__}")
    closure = [types.CellType(inner) if id(cell) in map(id, holders) else cell for cell in cells]
    copy = _remake(wrapper, wrapper.__code__, closure)
    copy.__wrapped__ = inner
    return copy


def _remake(function: Any, code: Any, closure: Any) -> Any:
    cells = dict(zip(function.__code__.co_freevars, closure or (), strict=True))
    kind: Any = _native.Function if type(code) is _native.Code else types.FunctionType
    closure = tuple(cells[name] for name in code.co_freevars) or None
    made = kind(code, function.__globals__, function.__name__, function.__defaults__, closure)
    copy_attributes(function, made)
    return made


def _translate(function: Any, vm: bool) -> Any:
    """Find the function's code in its own engine's compilation, and take that of the other."""
    original = function.__code__
    source = source_around(original, function)
    is_rewritten = _assertions.HELPER in function.__globals__
    config = getattr(function.__globals__.get("__loader__"), "config", None)

    def definitions(vm: bool) -> dict[dis.Positions, Any]:
        module = _compile(source, original.co_filename, vm, is_rewritten, config)
        return dict(namesakes(original, module, get_instructions if vm else dis.get_instructions))

    for span, candidate in definitions(not vm).items():
        if is_same(candidate, original):
            others = definitions(vm)
            code = others[span] if len(others) > 1 else others.popitem()[1]
            # `types.coroutine` sets this flag after compiling.
            added = original.co_flags & inspect.CO_ITERABLE_COROUTINE
            return code.replace(co_flags=code.co_flags | added)
    place = f"the source in {original.co_filename}"
    raise ValueError(f"{place} no longer matches {original.co_qualname}")


@functools.lru_cache(maxsize=4)
def _compile(source: str, filename: str, vm: bool, is_rewritten: bool, config: Any) -> Any:
    engine: Any = _native if vm else builtins
    with warnings.catch_warnings(action="ignore"):
        if is_rewritten:
            # A coding line must find the bytes that it describes.
            with open(filename, "rb") as file:
                source = _assertions.rewritten(file.read(), filename, config)
        return engine.compile(source, filename, "exec", dont_inherit=True)
