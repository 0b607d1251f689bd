"""`copy.deepcopy` of frames and generators. The copy shares its code and its globals."""

import contextlib
import copy
import itertools
import pickle
from collections.abc import Iterator
from types import BuiltinMethodType, CellType, MethodType, ModuleType, TracebackType
from typing import Any

from funcvm import _native
from funcvm._native import Function
from funcvm._saving.iterators import count_recipe
from funcvm._saving.parts import (
    CannotSave,
    FrameParts,
    GeneratorParts,
    contents,
    exception_recipe,
    is_found_by_name,
    remade,
)

Memo = dict[Any, Any]

_INSIDE_FRAME = "funcvm.frame"
"""A key of the memo, which `Function.__deepcopy__` looks for."""


def deep_copy(original: object, memo: Memo) -> Any:
    if awaitable := _native.awaitable_parts(original):
        parts = copy.deepcopy(awaitable, memo)
        # The generator may hold its own awaitable, which has then just been copied.
        return memo.get(id(original)) or _native.make_awaitable(*parts)
    parts = GeneratorParts.of(original)
    twin = _note(original, _native.make_generator(parts.code), memo)
    frame = parts.frame and copy_frame(parts.frame, memo)
    handled = copy_value(parts.handled, parts.handled_place, memo)
    _native.restore_generator(twin, frame, handled, parts.details)
    return twin


def copy_frame(frame: FrameParts, memo: Memo) -> FrameParts:
    """If the memo has a copy of the frame's globals, the new frame and its functions use that."""
    function, code = frame.function, frame.function.__code__
    slots = {}
    for slot, value in frame.slots.items():
        with _inside_frame(memo, lambda slot=slot: frame.place(slot)):
            slots[slot] = _copy(value, memo)
    namespace = copy_value(frame.namespace, f"the namespace of {code.co_qualname}", memo)
    closure = copy_value(function.__closure__ or (), f"the closure of {code.co_qualname}()", memo)
    globals_ = memo.get(id(function.__globals__), function.__globals__)
    if closure or globals_ is not function.__globals__:
        function = remade(function, globals_, closure)
    return FrameParts(function, frame.instruction, slots, namespace)


def copy_value(value: Any, place: str, memo: Memo) -> Any:
    """A copy of something that a frame holds, which an error says is at `place`."""
    with _inside_frame(memo, lambda: place):
        return _copy(value, memo)


def deep_copy_function(function: Function, memo: Memo) -> Any:
    """A closure that a frame holds is part of its state, so the frame's copy gets its own."""
    namespace = memo.get(id(function.__globals__), function.__globals__)
    has_state = {*function.__code__.co_freevars} - {"__class__"} and not is_found_by_name(function)
    if not has_state and namespace is function.__globals__:
        return function
    closure = _copy(function.__closure__ or (), memo)
    # A recursive closure has been copied on the way through its own cell.
    if id(function) in memo:
        return memo[id(function)]
    twin = _note(function, remade(function, namespace, closure), memo)
    twin.__defaults__ = copy.deepcopy(function.__defaults__, memo)
    twin.__kwdefaults__ = copy.deepcopy(function.__kwdefaults__, memo)
    vars(twin).update(copy.deepcopy(vars(function), memo))
    return twin


@contextlib.contextmanager
def _inside_frame(memo: Memo, place: Any) -> Iterator[None]:
    is_outermost = _INSIDE_FRAME not in memo
    memo[_INSIDE_FRAME] = True
    try:
        yield
    except CannotSave:
        raise
    except (TypeError, copy.Error, pickle.PicklingError) as error:
        raise CannotSave(f"cannot copy {place()}: {error}") from error
    finally:
        if is_outermost:
            del memo[_INSIDE_FRAME]


def _note(original: object, twin: Any, memo: Memo) -> Any:
    memo[id(original)] = twin
    # As `copy` does, keep the original alive so that its id is not used again.
    memo.setdefault(id(memo), []).append(original)
    return twin


def _copy(value: Any, memo: Memo) -> Any:
    """`copy.deepcopy`, also for what frames hold that it refuses or would share."""
    kind = type(value)
    if id(value) in memo:
        return memo[id(value)]
    if kind in (object, TracebackType) or isinstance(value, ModuleType):
        return value
    if kind is CellType:
        cell = _note(value, CellType(), memo)
        for held in contents(value):
            cell.cell_contents = _copy(held, memo)
        return cell
    if kind is tuple and any(type(item) is CellType for item in value):
        return tuple(_copy(item, memo) for item in value)
    if kind is MethodType:
        return MethodType(copy.deepcopy(value.__func__, memo), _copy(value.__self__, memo))
    if kind is BuiltinMethodType and not isinstance(value.__self__, ModuleType | type | None):
        return getattr(_copy(value.__self__, memo), value.__name__)
    if kind is itertools.count:
        return _note(value, itertools.count(*count_recipe(value)[1]), memo)
    if isinstance(value, BaseException) and not hasattr(value, "__deepcopy__"):
        return _copy_exception(value, memo)
    return copy.deepcopy(value, memo)


def _copy_exception(original: BaseException, memo: Memo) -> BaseException:
    make, arguments, *state = exception_recipe(original)
    twin: BaseException = _note(original, make(*copy.deepcopy(arguments, memo)), memo)
    if state and state[0] is not None:
        twin.__setstate__(copy.deepcopy(state[0], memo))
    twin.__cause__ = _copy(original.__cause__, memo)
    twin.__context__ = _copy(original.__context__, memo)
    twin.__suppress_context__ = original.__suppress_context__
    return twin.with_traceback(original.__traceback__)
