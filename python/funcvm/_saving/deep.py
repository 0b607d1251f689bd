"""`copy.deepcopy` of frames and generators.

A copy shares code, globals and classes. A closure or a class that works on the variables of a
copied frame is part of its state, and is copied with it.
"""

import contextlib
import copy
import functools
import pickle
import sys
import types
import typing
import weakref
from collections.abc import Callable, Iterator
from types import CellType, FunctionType, ModuleType
from typing import Any

from funcvm import _native
from funcvm._functions import contents
from funcvm._native import Function
from funcvm._saving.parts import (
    GENERATORS,
    CannotSave,
    FrameParts,
    GeneratorParts,
    is_found_by_name,
    is_static,
    own_dict,
    remade,
)
from funcvm._saving.recipes import ByCloudpickle, CachedFunction, Recipe, recipe

Memo = dict[Any, Any]

_SHARED = {
    *(type(None), bool, int, float, complex, str, bytes, range, object, weakref.ref),
    *(types.CodeType, types.GetSetDescriptorType, types.MemberDescriptorType, types.TracebackType),
    *(typing.ParamSpec, typing.ParamSpecArgs, typing.ParamSpecKwargs, typing.TypeVarTuple),
}


def deep_copy(original: object, memo: Memo) -> Any:
    with Copier.at_work(memo) as copier:
        return copier.copy(original)


class Copier:
    """The state of one `deepcopy`, which its memo keeps."""

    def __init__(self) -> None:
        self._memo: Memo = {}
        self._originals: list[object] = []
        """Kept alive, so that their ids are not used again."""
        self._unfilled: list[tuple[object, GeneratorParts]] = []
        """Generators are filled in turn, so that a long chain of them needs no recursion."""
        self._own_cells: set[int] = set()
        self._classes: dict[int, bool] = {}
        self._by_cloudpickle = ByCloudpickle()

    @classmethod
    @contextlib.contextmanager
    def at_work(cls, memo: Memo) -> Iterator["Copier"]:
        copier: Copier = memo.get(cls) or memo.setdefault(cls, cls())
        # The memo is only lent, as a cycle would put off the end of every copy.
        outer, copier._memo = copier._memo, memo
        try:
            yield copier
            copier.finish()
        finally:
            copier._memo = outer

    def finish(self) -> None:
        """Does what has been put off."""
        while self._unfilled:
            self._fill(*self._unfilled.pop())

    def _note(self, original: object, twin: Any) -> Any:
        self._originals.append(original)
        return self._memo.setdefault(id(original), twin)

    def _fill(self, twin: object, parts: GeneratorParts) -> None:
        frame = parts.frame and self.frame(parts.frame)
        handled = self.held(parts.handled, lambda: parts.handled_location)
        _native.restore_generator(twin, frame, handled, parts.details)

    def frame(self, frame: FrameParts) -> FrameParts:
        function = frame.function
        self._own_cells.update(map(id, frame.own_cells()))
        slots = {
            slot: self.held(value, functools.partial(frame.location, slot))
            for slot, value in frame.slots.items()
        }
        name = function.__code__.co_qualname
        namespace = self.held(frame.namespace, lambda: f"the namespace of {name}")
        closure = self.held(function.__closure__ or (), lambda: f"the closure of {name}()")
        if closure or id(function.__globals__) in self._memo:
            function = remade(function, self._globals(function), closure)
        return FrameParts(function, frame.instruction, slots, namespace)

    def _globals(self, function: Any) -> Any:
        """If the memo has a copy of a function's globals, the function's copy uses that."""
        return self._memo.get(id(function.__globals__), function.__globals__)

    def held(self, value: object, location: Callable[[], str]) -> Any:
        try:
            return self.copy(value)
        except CannotSave:
            raise
        except (TypeError, RuntimeError, copy.Error, pickle.PicklingError) as error:
            if isinstance(error, RecursionError):
                raise
            raise CannotSave(f"cannot copy {location()}: {error}") from error

    def copy(self, value: Any) -> Any:
        kind = type(value)
        if id(value) in self._memo:
            return self._memo[id(value)]
        if kind in _SHARED or issubclass(kind, ModuleType):
            return value
        if kind in GENERATORS:
            parts = GeneratorParts.of(value)
            self._unfilled.append((twin := _native.make_generator(parts.code), parts))
            return self._note(value, twin)
        if awaitable := _native.awaitable_parts(value):
            return self._build(value, Recipe(_native.make_awaitable, awaitable))
        if kind in (Function, FunctionType):
            return self._function(value) if self._has_state(value) else value
        if kind is CachedFunction or issubclass(kind, type):
            if not self._has_state(value):
                return value
        elif hasattr(kind, "__deepcopy__"):
            return copy.deepcopy(value, self._memo)
        elif kind is tuple:
            items = [self.copy(item) for item in value]
            is_same = all(new is old for new, old in zip(items, value, strict=True))
            return value if is_same else self._note(value, tuple(items))
        found = recipe(value, self._by_cloudpickle)
        return self._build(value, found) if found else value

    def _build(self, original: Any, recipe: Recipe) -> Any:
        make, arguments = self.copy(recipe.make), [self.copy(each) for each in recipe.arguments]
        if id(original) in self._memo:
            # It is part of a cycle through its own arguments.
            return self._memo[id(original)]
        twin = self._note(original, make(*arguments))
        if recipe.items is not None:
            append = _writer(type(twin), "append", "__iter__")
            for item in recipe.items:
                append(twin, self.copy(item))
        if recipe.pairs is not None:
            store = _writer(type(twin), "__setitem__", "items")
            for key, value in recipe.pairs:
                store(twin, self.copy(key), self.copy(value))
        attributes = own_dict(original)
        if type(attributes) is dict and _is_whole_state(attributes, recipe, type(twin)):
            self._copy_attributes(attributes, twin)
        elif recipe.state is not None:
            (recipe.fill or _set_state)(twin, self.copy(recipe.state))
        if isinstance(original, BaseException):
            twin.__traceback__ = original.__traceback__
        return twin

    def _copy_attributes(self, attributes: dict[str, Any], twin: object) -> None:
        """The program may hold an instance's `__dict__` too, so that is copied only once."""
        if id(attributes) in self._memo:
            with contextlib.suppress(AttributeError):
                object.__setattr__(twin, "__dict__", self._memo[id(attributes)])
                return
        # In a cycle, the twin may be hashed by the attributes that it has so far.
        self._note(attributes, own := vars(twin))
        for name, value in attributes.items():
            own[name] = self.copy(value)

    def _has_state(self, value: Any) -> bool:
        """Whether a function, a wrapper of one or a class must be copied."""
        if isinstance(value, type):
            if id(value) not in self._classes:
                members = (vars(base).values() for base in value.__mro__ if not is_static(base))
                has_state = any(any(map(self._works_on_copy, each)) for each in members)
                self._classes[id(value)] = has_state
                self._originals.append(value)
            return self._classes[id(value)]
        function = unwrapped(value)
        if function is None:
            return type(value) is FunctionType and self._is_part_of_state(value)
        if id(function.__globals__) in self._memo:
            return True
        free = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if "__class__" in free:
            # A method goes with its class.
            return any(map(self._has_state, contents(free["__class__"]))) or any(
                id(cell) in self._own_cells for cell in free.values()
            )
        return bool(free) and not is_found_by_name(value)

    def _is_part_of_state(self, host_function: Any) -> bool:
        """Whether it closes over what the program gave it, as the callbacks of `ExitStack` do."""
        enclosed = [value for cell in host_function.__closure__ or () for value in contents(cell)]
        if not enclosed or is_found_by_name(host_function):
            return False
        package = str(host_function.__globals__.get("__name__")).partition(".")[0]
        return package in sys.stdlib_module_names or any(
            type(value) is Function and self._has_state(value) for value in enclosed
        )

    def _works_on_copy(self, member: object) -> bool:
        function = unwrapped(member)
        return function is not None and (
            id(function.__globals__) in self._memo
            or any(id(cell) in self._own_cells for cell in function.__closure__ or ())
        )

    def _function(self, function: Any) -> Any:
        closure: tuple[CellType, ...] = self.copy(function.__closure__ or ())
        # A recursive closure has been copied on the way through its own cell.
        if id(function) in self._memo:
            return self._memo[id(function)]
        twin = self._note(function, remade(function, self._globals(function), closure))
        twin.__defaults__ = self.copy(function.__defaults__)
        twin.__kwdefaults__ = self.copy(function.__kwdefaults__)
        vars(twin).update(self.copy(vars(function)))
        return twin


def unwrapped(value: Any) -> Function | None:
    """The VM's function that this is, or that the host's decorators have made it from."""
    for _ in range(100):
        if type(value) is property:
            value = value.fget
        elif type(value) in (FunctionType, CachedFunction, classmethod, staticmethod):
            value = getattr(value, "__wrapped__", None)
        else:
            break
    return value if type(value) is Function else None


def _is_whole_state(attributes: dict[str, Any], recipe: Recipe, kind: type) -> bool:
    is_ordinary = kind.__dictoffset__ and not (recipe.fill or hasattr(kind, "__setstate__"))
    return bool(is_ordinary) and recipe.state is (attributes or None)


def _writer(kind: type, write: str, read: str) -> Any:
    """Items that were read from a built-in container go back into it, past any override."""
    base = next(filter(is_static, kind.__mro__))
    is_direct = hasattr(base, write) and getattr(kind, read, None) is getattr(base, read, None)
    return getattr(base if is_direct else kind, write)


def _set_state(twin: Any, state: Any) -> None:
    """What `pickle` does with the state of an object."""
    if hasattr(twin, "__setstate__"):
        twin.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        vars(twin).update(attributes)
    for name, value in (slots or {}).items():
        setattr(twin, name, value)
