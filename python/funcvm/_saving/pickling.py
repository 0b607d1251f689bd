"""How any pickler saves the VM's code, functions, generators and executions.

A value that the pickler can save is handed to it as it is, so it stays shared with the rest of the
pickle. For any other it is handed stand-ins, which load as the value's twin.
"""

import _thread
import contextvars
import copyreg
import functools
import operator
import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Container, Iterable, Iterator
from types import FunctionType, ModuleType, NoneType
from typing import Any, TypeVar

from funcvm import _homes, _native
from funcvm._functions import FUNCTION_TYPES
from funcvm._homes import ABSENT, SCRIPTS, Owner
from funcvm._native import Code, Function
from funcvm._saving import building, definitions, loading, picklers, recipes, settling, values
from funcvm._saving.parts import (
    FrameParts,
    functions_in,
    is_found_by_name,
    is_library_class,
    is_static,
)
from funcvm._saving.plan import Plan
from funcvm._saving.recipes import ANSWERED, PLAIN, Recipe, Step, verbatim
from funcvm._saving.seals import code_seal
from funcvm._saving.values import CachedFunction, Rule

Reduced = tuple[Any, ...]
"""What `__reduce__` returns."""

_TYPES = sys.modules["types"]
_MODULES_OF_DATA = ("builtins", "collections", "funcvm", "itertools", "numpy", "types")
_UNNAMED_CLASSES = {
    id(kind): name
    for name, kind in vars(_TYPES).items()
    if isinstance(kind, type) and is_static(kind)
}


def reduce(original: Any) -> Reduced | str:
    """`__reduce__` of each of the VM's objects. The work waits until the header has been saved."""
    if _this_thread.is_rehearsing:
        raise pickle.PicklingError
    if type(original) is Function and is_found_by_name(original):
        hooks = picklers.Hooks(caller) if (caller := picklers.calling_pickler()) else None
        if (
            not hooks
            or not (hooks.cloudpickle or hooks.dill)
            or _is_importable(original.__module__, hooks)
        ):
            is_owned = any(
                each.plan.walker.answer(original) not in (None, original) for each in _sessions()
            )
            if not is_owned:
                return original.__qualname__
    entry = _Entry(original)
    header = _Session.current()
    return (
        building.made,
        (header, _Later(entry.make)),
        _Later(entry.fill),
        None,
        None,
        building.same,
    )


class _Later:
    """Pickles as whatever a function says when the pickler gets to it."""

    def __init__(self, reducer: Callable[[], Reduced]) -> None:
        self._reducer = reducer

    def __reduce__(self) -> Reduced:
        return self._reducer()


class _Entry:
    """One of the VM's objects that the pickler has met. It is made first, and then filled."""

    def __init__(self, original: object) -> None:
        self._original = original
        self._stand_ins: list[object] = []

    def make(self) -> Reduced:
        session = _Session.current()
        plan, original = session.plan, self._original
        if plan.walker.answer(original) is None:
            plan.find_saved = functools.partial(_saved_with, weakref.ref(session))
            try:
                self._stand_ins = [each for walked in plan.take(original) for each in walked]
            except BaseException:
                # The traceback may keep it alive, and the next pickler must not find it.
                _this_thread.sessions = [
                    each for each in _this_thread.sessions if each() is not session
                ]
                raise
            finally:
                plan.execution = plan.saved = None
                plan.is_first_entry = False
        return building.same, (plan.walker.answer(original),)

    def fill(self) -> Reduced:
        caller = picklers.calling_pickler()
        # dill makes a class from its finished methods, so their cells must wait for the class.
        for waiting in getattr(caller, "_postproc", {}).values():
            waiting.append((building.same, (None, self._stand_ins)))
            return building.same, (None,)
        return building.same, (None, self._stand_ins)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.sessions: list[weakref.ref[_Session]] = []
        self.is_rehearsing = False


_this_thread = _PerThread()


def _sessions() -> list["_Session"]:
    alive = [session for each in _this_thread.sessions if (session := each())]
    _this_thread.sessions = [*map(weakref.ref, alive)]
    return alive


def _saved_with(session: "weakref.ref[_Session]") -> Container[int]:
    return picklers.pickler_that_saved(session())[1]


class _Session:
    """One run of a pickler, in whose memo it lives. It pickles as the header of the saved state."""

    def __init__(self) -> None:
        self._is_saved = False
        self._plan: _Pickling | None = None
        _this_thread.sessions.append(weakref.ref(self))

    @classmethod
    def current(cls) -> "_Session":
        return (_sessions() or [cls()])[-1]

    @property
    def plan(self) -> "_Pickling":
        if self._plan is None:
            pickler, saved = picklers.pickler_that_saved(self)
            self._plan = _Pickling(picklers.Hooks(pickler))
            self._plan.saved = saved
        return self._plan

    def __reduce__(self) -> Reduced:
        if self._is_saved:
            # Each pickler asks once, so this is another.
            return building.same, (_Session(),)
        self._is_saved = True
        return loading.header, (loading.FORMAT, sys.version_info[:2])


def _is_importable(module: object, hooks: picklers.Hooks) -> bool:
    by_value = hooks.cloudpickle.list_registry_pickle_by_value() if hooks.cloudpickle else ()
    return module not in SCRIPTS and not any(f"{module}.".startswith(f"{n}.") for n in by_value)


def can_pickle(value: object) -> bool:
    """It is only walked. The script's functions and classes are taken to be at hand."""
    if type(value) in _homes.ATOMS:
        return True
    try:
        _Trial(picklers.Hooks(None)).take(value)
    except MemoryError:
        raise
    except Exception:
        return False
    return True


def is_resource(value: object) -> bool:
    """Whether a module's variable holds a part of the outside world, such as a connection."""
    kind = type(value)
    return (
        kind.__module__ not in _MODULES_OF_DATA and is_library_class(kind) and not can_pickle(value)
    )


class _Discard:
    def write(self, data: object) -> None:
        pass


class _Pickling(Plan):
    action = "pickle"
    tools = operator.call, object.__new__, building.fill, list, dict, set, frozenset

    def __init__(self, hooks: picklers.Hooks) -> None:
        super().__init__()
        self.hooks = hooks
        if hooks.persistent_id or hooks.reducer_override:
            self.singled_out = None
        self.saved: Container[int] | None = None
        """The ids of what the pickler had saved when it met the object that is being walked."""
        self.find_saved: Callable[[], Container[int]] = tuple
        self.is_first_entry = True
        self._has_frames = False
        self._parted: set[int] = set()
        self._claims: dict[str, Recipe] = {}
        self._leaves: dict[tuple[int, str], tuple[Any, ...] | None] = {}

    def walk(self, root: object) -> Any:
        return self.walker.stand_ins(root, self)

    def is_saved(self, value: object) -> bool:
        """To find out is slow for a pickler in C, so it is only done where a twin would do harm."""
        kind = type(value)
        if (
            self.saved is None
            and not is_static(kind)
            and is_found_by_name(kind)
            and kind is not Recipe
        ):
            self.saved = self.find_saved()
        return id(value) in (self.saved or ())

    def special(self, value: Any) -> Any:
        hooks = self.hooks
        if type(value) is not Recipe:
            if hooks.persistent_id and hooks.persistent_id(value) is not None:
                return None
            is_plain = type(value) in (list, dict, set, tuple, frozenset)
            is_definition = issubclass(type(value), type) or type(value) is FunctionType
            is_exempt = is_plain or (is_definition and hooks.cloudpickle)
            override = None if is_exempt else hooks.reducer_override
            if override and (reduced := override(value)) is not NotImplemented:
                return recipes.reduced_recipe(value, reduced)
        return super().special(value)

    def borrowed(self, value: object, module: str, path: str) -> Recipe:
        found = Recipe(loading.module, (module,))
        return Recipe(operator.attrgetter(path), (found,)) if path else found

    def own_rule(self, kind: type) -> Rule | None:
        numpy, hooks = sys.modules.get("numpy"), self.hooks
        is_array = numpy is not None and issubclass(kind, numpy.ndarray)
        if (reducer := hooks.reducers.get(kind)) and not (is_array or kind in _TYPES_OF_METHODS):
            return lambda value: recipes.reduced_recipe(value, reducer(value))
        rules: dict[type, Rule] = {
            Code: self._code,
            object: self._by_any_name,
            contextvars.ContextVar: self._by_any_name,
            weakref.finalize: self._finalizer,
        }
        if kind in rules:
            return rules[kind]
        if kind is TypeVar and hooks.cloudpickle:
            # It knows those that it has sent before.
            return lambda _: None
        if is_array:
            return lambda value: values.numpy_array(value, self._whole_array)
        if kind in (_thread.LockType, _thread.RLock) and kind in hooks.known_classes:
            return lambda _: None
        is_installed = kind.__module__.partition(".")[0] not in (*sys.stdlib_module_names, "funcvm")
        if is_installed and hasattr(kind, "__deepcopy__") and is_library_class(kind):
            return None if issubclass(kind, type) else self._whole_if_possible
        return None

    def _module(self, module: ModuleType) -> Recipe | None:
        """cloudpickle saves one that is registered with it to go by value."""
        is_registered = module.__name__ not in SCRIPTS and not _is_importable(
            module.__name__, self.hooks
        )
        is_owned = id(vars(module)) in self._modules
        return None if is_registered and not is_owned else super()._module(module)

    def _whole_array(self, array: Any) -> Recipe | None:
        if array.dtype.hasobject:
            return recipes.own_recipe(array)
        if not array.flags.forc and array.base is None:
            axes = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
            back = operator.methodcaller("transpose", [*map(axes.index, range(array.ndim))])
            return Recipe(back, (verbatim(array.transpose(axes)),))
        return Recipe(building.same, (verbatim(array),)) if self.hooks.forgets_arrays else None

    def _whole_if_possible(self, value: object) -> Recipe | None:
        """A class that copies itself, such as a data frame, knows best what its arrays share."""
        _this_thread.is_rehearsing = True
        try:
            _Rehearsal(_Discard(), pickle.HIGHEST_PROTOCOL).dump(value)
        except (TypeError, AttributeError, pickle.PicklingError):
            return recipes.own_recipe(value)
        finally:
            _this_thread.is_rehearsing = False
        return None

    def _finalizer(self, finalizer: Any) -> Recipe:
        """What it would clean up may be needed by the saved state, after this process has ended."""
        if self.execution:
            finalizer.atexit = False
        return Recipe(building.bare, (weakref.finalize,))

    @functools.cached_property
    def _names(self) -> dict[int, tuple[str, str]]:
        """Where the importable modules have objects that are nothing but their identity."""
        return {
            id(value): (module, name)
            for module, held in reversed([*sys.modules.items()])
            if module not in SCRIPTS and type(held) is ModuleType
            for name, value in [*vars(held).items()]
            if type(value) in (object, contextvars.ContextVar)
        }

    def _by_any_name(self, value: Any) -> Recipe:
        if id(value) in self._names:
            return self.borrowed(value, *self._names[id(value)])
        if type(value) is object:
            return Recipe(object, (), (), PLAIN)
        try:
            default = (contextvars.Context().run(value.get),)
        except LookupError:
            default = ()  # type: ignore[assignment]
        return Recipe(building.context_variable, (value.name, *default))

    def inherited_value(self, variable: object, value: object) -> object:
        is_known = self.walker.reached(variable) or id(variable) in self._names
        return value if is_known and can_pickle(value) else ABSENT

    def _code(self, code: Code) -> Recipe:
        *saved, (constants, *names) = parts = _native.code_parts(code)
        tables = (*map(_in_order, constants),), *names
        return Recipe(
            loading.code, (sys.version_info[:2], code_seal(parts), *saved, tables), (), ANSWERED
        )

    # Globals, functions and classes.

    def meet(self, frame: FrameParts) -> None:
        self._has_frames = True
        super().meet(frame)

    def borrowed_globals(self, namespace: dict[str, Any]) -> Recipe | None:
        module = _homes.module_of(namespace)
        if self.hooks.shares_script and not self._has_frames and self.is_script(namespace):
            return Recipe(loading.module_globals, ("__main__",))
        if module is None or not _is_importable(module.__name__, self.hooks):
            return None
        # cloudpickle parts each function from its module. A frame, and what it holds, must stay.
        if self.hooks.cloudpickle and not self._has_frames:
            return None
        return Recipe(loading.module_globals, (getattr(module.__spec__, "name", module.__name__),))

    def new_globals(self, namespace: dict[str, Any]) -> Recipe:
        recipe = super().new_globals(namespace)
        if self.execution and self.is_script(namespace):
            classes = [
                name
                for name, value in namespace.items()
                if issubclass(type(value), type)
                and value.__module__ in SCRIPTS
                and not definitions.is_self_contained(value)
            ]
            if classes:
                return Recipe(settling.script_globals, (classes, *recipe.arguments))
        return recipe

    def owned_global(self, namespace: dict[str, Any], name: str, value: object) -> Iterator[Step]:
        place = self.globals(namespace)
        if place.make is settling.script_globals and self.execution:
            yield settling.variable, self.execution, place, name, None, *[value][value is ABSENT :]
            return
        if (
            type(value) is _thread.LockType
            and id(namespace) in self._modules
            and not value.locked()
        ):
            self.pin(value, "_free_lock")
        elif type(value) in (set, frozenset) and not self._has_frames:
            self.pin(value, "_in_order")
        yield from super().owned_global(namespace, name, value)

    def _free_lock(self, lock: object) -> Recipe:
        return Recipe(_thread.allocate_lock)

    def _in_order(self, items: Any) -> Any:
        return NotImplemented if (recipe := _in_order(items)) is items else recipe

    def function_attributes(self, function: Any) -> Iterator[Step]:
        for default in function.__defaults__ or ():
            if type(default) is frozenset:
                self.pin(default, "_in_order")
        for name, value in definitions.attributes_of(function).items():
            yield f"{name} of {function.__qualname__}()"
            yield setattr, function, name, value

    def _goes_by_name(self, value: Any) -> bool:
        """Saved work does not depend on the script that wrote it, but for a generator's classes."""
        if not is_found_by_name(value):
            return False
        if value.__module__ not in SCRIPTS:
            return _is_importable(value.__module__, self.hooks)
        return not self.execution and (isinstance(value, type) or type(value) is FunctionType)

    def definition(self, value: Any) -> Recipe | None:
        if type(value) is type and (value in loading.OWN_CLASSES or id(value) in _UNNAMED_CLASSES):
            if value in loading.OWN_CLASSES:
                return Recipe(loading.own_class, (value.__name__,))
            if not is_found_by_name(value) and value is not NoneType:
                return self.borrowed(value, "types", _UNNAMED_CLASSES[id(value)])
            return None
        is_class = isinstance(value, type)
        if is_class and type(value) in copyreg.dispatch_table:
            return recipes.own_recipe(value)
        if self._goes_by_name(value) and not self._is_changing(value):
            return self.home_uses(value)
        if type(value) is CachedFunction:
            return values.cached_function(value)
        if is_class and is_static(value):
            values.refuse(value, f": {value!r} cannot be imported by its name")
        is_left_to_pickler = self.hooks.cloudpickle or (self.hooks.dill and not self._has_frames)
        if type(value) is not Function and is_left_to_pickler and not self.execution:
            return None
        return self._class(value) if is_class else self.function(value)

    def _is_changing(self, value: Any) -> bool:
        """Whether it is a function of the execution's module with data that an import lacks."""
        if type(value) not in (CachedFunction, *FUNCTION_TYPES):
            return False
        namespace = getattr(sys.modules.get(value.__module__), "__dict__", {})
        return self.is_home(namespace) and (
            type(value) is CachedFunction
            or (
                namespace.get(value.__qualname__) is value
                and any(map(definitions.holds_data, functions_in(value)))
            )
        )

    def _class(self, kind: type) -> Recipe:
        outline, tracker = definitions.outline_of(kind), None
        in_script = kind.__module__ in SCRIPTS and self.is_named(kind)
        if cloudpickle := self.hooks.cloudpickle:
            key = cloudpickle._get_or_create_tracker_id(kind)
            tracker = cloudpickle.__name__, key, definitions.is_self_contained(kind)
        return Recipe(building.known_class, (in_script, tracker, *outline), self.class_steps(kind))

    # The variables of the user's own module, in which the execution's frames run.

    def make_home(self, namespace: dict[str, Any]) -> None:
        if self.is_home(namespace) or self.is_owned(namespace):
            return
        super().make_home(namespace)
        name = namespace["__name__"]
        self._claims[name] = Recipe(settling.claim, (self.execution, name))
        for owner, variable in _homes.variables(namespace):
            self.pin(self.value_of(owner, variable), "_module_value", owner, variable)

    def before_frames(self) -> Iterable[Step]:
        return [(None, *self._claims.values())]

    def _place(self, owner: Owner) -> object:
        return self.globals(owner) if isinstance(owner, dict) else owner

    def _leave(self, owner: Owner, name: str, value: object) -> tuple[Any, ...] | None:
        """See `settling.Leave`. It is None for a variable that is borrowed."""
        assert self.execution
        if (key := (id(owner), name)) not in self._leaves:
            belongings = self.execution._belongings
            saved = _homes.digest(value) if _homes.is_data(name, value) else None
            first = belongings.baseline.get(_homes.full_name(owner, name))
            module = owner["__name__"] if isinstance(owner, dict) else owner.__module__
            digests = tuple(each for each in (saved, first) if each is not None)
            leave = self._claims.get(module, "busy"), digests
            self._leaves[key] = None if is_resource(value) else leave
        return self._leaves[key]

    def _module_value(self, value: Any, owner: Owner, name: str) -> Any:
        if self.execution is None or type(value) is CachedFunction:
            return NotImplemented
        if (leave := self._leave(owner, name, value)) is None:
            return Recipe(_homes.read, (self._place(owner), name))
        if type(value) in (list, dict, set):
            contents = value.copy()
        elif _homes.is_all_in_dict(type(value)) and self.rule(type(value)) is False:
            contents = vars(value).copy()
        else:
            return NotImplemented
        arguments = self._place(owner), name, leave, type(value)
        return Recipe(settling.container, arguments, [(settling.refill, value, contents)])

    def own_variable(self, owner: Owner, name: str, value: object) -> Iterator[Step]:
        held = () if value is ABSENT else (value,)
        if isinstance(owner, type) and not self._goes_by_name(owner):
            if self.execution is None:
                yield building.set_member, owner, name, value
            else:
                yield settling.variable, self.execution, owner, name, None, *held
        elif not held or not (_homes.is_data(name, value) or self._is_changing(value)):
            yield from [(None, value)] if callable(value) and self._goes_by_name(value) else ()
        elif leave := self._leave(owner, name, value):
            yield settling.variable, self.execution, self._place(owner), name, leave, value


class _Trial(_Pickling):
    def definition(self, value: Any) -> None:
        return None

    def _finalizer(self, finalizer: Any) -> Recipe:
        return Recipe(object)


class _Rehearsal(pickle.Pickler):
    """Refuses what would need the script."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, (type, FunctionType)) and value.__module__ in SCRIPTS:
            raise pickle.PicklingError
        return NotImplemented


_TYPES_OF_METHODS = (_TYPES.MethodType, functools.partial)


def _in_order(value: Any) -> Any:
    """A set of text is saved in one order, whatever the seed of its hashes."""
    if type(value) not in (set, frozenset) or all(type(item) in (int, float) for item in value):
        return value
    if not all(type(item) in (*_homes.ATOMS, tuple) for item in value):
        return value
    return Recipe(type(value), (sorted(value, key=repr),))
