"""`Execution.fork`, and `copy.deepcopy` of a generator.

A generator's copy shares its globals and classes, but for closures and classes that work on its
variables. A fork also has its own of all that the execution owns.
"""

import contextvars
import copy
import enum
import logging
import sys
import types
import typing
import weakref
from collections.abc import Iterator
from types import CellType, FunctionType
from typing import Any

from funcvm import _homes, _native
from funcvm._functions import contents, copy_attributes
from funcvm._homes import ABSENT, Owner
from funcvm._native import Code, Function
from funcvm._saving import building, definitions, settling, values
from funcvm._saving.parts import (
    GENERATORS,
    FrameParts,
    functions_in,
    is_static,
)
from funcvm._saving.pickling import is_resource
from funcvm._saving.plan import Plan
from funcvm._saving.recipes import Recipe, Step, verbatim
from funcvm._saving.values import CachedFunction, Rule

Memo = dict[Any, Any]

_SHARED = {
    *(complex, range, object, Code, contextvars.ContextVar, types.EllipsisType),
    *(types.CodeType, types.TracebackType, types.FrameType, types.NotImplementedType),
    *(typing.ParamSpec, typing.ParamSpecArgs, typing.ParamSpecKwargs),
    *(typing.TypeVar, typing.TypeVarTuple, getattr(typing, "TypeAliasType", None)),
}


def deep_copy(original: object, memo: Memo) -> Any:
    copier: _Copier = memo.get(_Copier) or memo.setdefault(_Copier, _Copier())
    # The memo is only lent, as a cycle would put off the end of every copy.
    outer = copier.memo, copier.walker, copier.execution
    copier.memo, copier.walker = memo, _native.Walker()
    try:
        return copier.take(original)[0]
    except BaseException:
        # What has been made so far is no one's, and must not clean up after the original.
        for twin in [twin for key, twin in memo.items() if type(twin) in GENERATORS]:
            if not (getattr(twin, "gi_running", False) or getattr(twin, "cr_running", False)):
                _native.discard(twin)
        raise
    finally:
        # The originals are kept alive, so that their ids are not used again.
        memo.setdefault(id(memo), []).append(copier.walker)
        copier.memo, copier.walker, copier.execution = outer


class _Copier(Plan):
    action = "copy"

    def __init__(self) -> None:
        super().__init__()
        self.memo: Memo = {}
        self._own_cells: set[int] = set()
        self._runs_a_body = False
        """Whether a frame is a module's, which may have made any class and may still change it."""
        self._classes: dict[int, tuple[type, bool]] = {}

    def walk(self, root: object) -> Any:
        return self.walker.copy(root, self, self.memo)

    def borrowed(self, value: object, module: str = "", path: str = "") -> None:
        return None

    def borrowed_globals(self, namespace: dict[str, Any]) -> Recipe | None:
        if id(namespace) in self.memo:
            return verbatim(self.memo[id(namespace)])
        is_live = _homes.module_of(namespace) and not (
            self._runs_script and _homes.is_script(namespace)
        )
        return verbatim(namespace) if self.execution is None or is_live else None

    def new_globals(self, namespace: dict[str, Any]) -> Recipe:
        """They start with the old values, each of which is copied once some code names it."""
        return Recipe(copy.copy, (verbatim(namespace),))

    @property
    def owns_modules(self) -> bool:
        return self.execution is not None

    def own_rule(self, kind: type) -> Rule | None:
        numpy = sys.modules.get("numpy")
        if kind in _SHARED or issubclass(kind, (logging.Handler, logging.Logger)):
            return self.borrowed
        if numpy and issubclass(kind, numpy.ndarray):
            return lambda value: values.numpy_array(value, self._by_its_own_method)
        if kind is weakref.finalize:
            return lambda _: Recipe(building.bare, (kind,))
        if kind.__module__ in ("_hashlib", "_blake2", "_sha3"):
            return lambda value: Recipe(kind.copy, (verbatim(value),))  # type: ignore[attr-defined]
        is_ours = kind.__module__ == "funcvm" or kind in _native.namesake_classes()
        is_known = (
            kind in values.RULES or kind is CachedFunction or issubclass(kind, (type, enum.Enum))
        )
        if hasattr(kind, "__deepcopy__") and not (is_ours or is_known):
            return self._by_its_own_method
        return None

    def _by_its_own_method(self, value: Any) -> Recipe:
        """Its class is walked first, so that the method finds the twin of that in the memo."""
        return Recipe(_copied_by_itself, (verbatim(value), verbatim(self.memo), type(value)))

    def inherited_value(self, variable: object, value: object) -> object:
        return value if id(value) in self.memo else verbatim(value)

    def own_variable(self, owner: Owner, name: str, value: object) -> Iterator[Step]:
        held = () if value is ABSENT else (value,)
        if self.execution is None:
            yield building.set_member, owner, name, value
            return
        if isinstance(owner, type) and not self._has_state(owner) and held:
            self.pin(value, "_module_value")
        place = self.globals(owner) if isinstance(owner, dict) else owner
        yield settling.variable, self.execution, place, name, None, *held

    def make_home(self, namespace: dict[str, Any]) -> None:
        if id(namespace) not in self._homes and not self.is_owned(namespace):
            super().make_home(namespace)
            for variable in _homes.variables(namespace):
                self.pin(self.value_of(*variable), "_module_value")

    def _module_value(self, value: Any) -> Any:
        is_shared = self.own_rule(type(value)) is None and is_resource(value)
        return None if is_shared else NotImplemented

    def meet(self, frame: FrameParts) -> None:
        super().meet(frame)
        if self.execution and self.is_script(frame.function.__globals__):
            self.make_home(frame.function.__globals__)
        self._runs_a_body |= frame.namespace is not None
        self._own_cells.update(map(id, frame.own_cells()))
        if self.execution and not self._has_state(frame.function):
            for cell in frame.function.__closure__ or ():
                self.memo.setdefault(id(cell), cell)

    def empty_cell(self, cell: CellType) -> Recipe:
        return verbatim(cell) if self.memo.get(id(cell)) is cell else super().empty_cell(cell)

    def frame(self, frame: FrameParts) -> Recipe:
        """It needs no seal."""
        return Recipe(FrameParts, (self.frame_function(frame.function), *frame[1:]))

    def frame_function(self, function: Any) -> object:
        is_own = self._has_state(function) if self.execution else function.__closure__
        if self.execution or not is_own:
            return function
        return super().frame_function(function)

    def function_attributes(self, function: Any) -> Iterator[Step]:
        yield copy_attributes, verbatim(function), function
        yield f"a default or attribute of {function.__qualname__}()"
        for name in ("__name__", "__defaults__", "__kwdefaults__", "__dict__"):
            if value := getattr(function, name):
                yield setattr, function, name, value

    def definition(self, value: Any) -> Recipe | None:
        if not self._has_state(value):
            return self.home_uses(value)
        if isinstance(value, type):
            return Recipe(
                building.blank_class, definitions.outline_of(value), self.class_steps(value)
            )
        return (
            values.cached_function(value) if type(value) is CachedFunction else self.function(value)
        )

    def _has_state(self, value: Any) -> bool:
        """Whether a function, a cached function or a class must be copied."""
        if isinstance(value, type):
            if id(value) not in self._classes:
                self._classes[id(value)] = value, self._class_has_state(value)
            return self._classes[id(value)][1]
        if not (functions := functions_in(value)):
            return not self.is_named(value)
        innermost = functions[-1]
        namespace = innermost.__globals__
        is_made_by_a_library = type(innermost) is FunctionType and "__spec__" not in namespace
        if self.is_owned(namespace) and not (is_made_by_a_library and self.is_named(value)):
            return True
        free = dict(zip(innermost.__code__.co_freevars, innermost.__closure__ or (), strict=True))
        if "__class__" in free:
            # A method goes with its class.
            return any(map(self._has_state, contents(free["__class__"]))) or any(
                id(cell) in self._own_cells for cell in free.values()
            )
        if self.is_home(namespace) and "." not in innermost.__qualname__.rpartition("<locals>.")[2]:
            return type(value) is CachedFunction or any(map(definitions.has_own_state, functions))
        if self.is_named(value):
            return False
        if type(innermost) is Function or (self.execution and type(value) is CachedFunction):
            return bool(free) or (self.execution is not None and type(value) is CachedFunction)
        return self._is_part_of_state(innermost)

    def _is_part_of_state(self, host_function: Any) -> bool:
        """Whether it closes over what the program gave it, as the callbacks of `ExitStack` do."""
        enclosed = [value for cell in host_function.__closure__ or () for value in contents(cell)]
        package = str(host_function.__globals__.get("__name__")).partition(".")[0]
        return bool(enclosed) and (
            package in sys.stdlib_module_names
            or any(type(value) is Function and self._has_state(value) for value in enclosed)
        )

    def _class_has_state(self, kind: type) -> bool:
        if is_static(kind) or self.is_named(kind) or isinstance(kind, enum.EnumType):
            return False
        if any(map(self._has_state, (*kind.__bases__, type(kind)))):
            return True
        is_its_work = self._runs_a_body or "<locals>" in kind.__qualname__
        if self.execution and (is_its_work or definitions.has_behaviour_or_data(kind)):
            return True
        return any(
            id(method.__globals__) in self._modules
            or any(id(cell) in self._own_cells for cell in method.__closure__ or ())
            for method in definitions.methods_of(kind)
        )


def _copied_by_itself(value: Any, memo: Memo, kind: type) -> Any:
    """`copy.deepcopy` takes a class for its own copy, so the result may be of the original one."""
    twin = copy.deepcopy(value, memo)
    if kind is not type(value) and type(twin) is type(value) and twin is not value:
        object.__setattr__(twin, "__class__", kind)
    return twin
