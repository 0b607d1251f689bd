"""The recipes that copying and pickling share, and the table of what an execution owns.

`_native.Walker` walks all that a value reaches, and asks a plan about each object that is more
than a built-in container or an ordinary instance. What is *owned* gets a twin. What is *borrowed*
is shared with a copy, and goes by name in a pickle.
"""

import abc
import builtins
import collections
import contextvars
import enum
import functools
import gc
import itertools
import operator
import os
import pickle
import random
import sys
import weakref
from collections.abc import Iterable, Iterator
from types import CellType, FunctionType, ModuleType
from typing import Any

from funcvm import _homes, _native
from funcvm._execution import Execution
from funcvm._functions import contents
from funcvm._homes import ABSENT, Owner
from funcvm._native import Function
from funcvm._saving import building, definitions, loading, recipes, settling, values
from funcvm._saving.executions import ExecutionParts
from funcvm._saving.parts import (
    GENERATORS,
    CannotSave,
    FrameParts,
    GeneratorParts,
    functions_in,
    global_names,
    is_found_by_name,
    is_library_class,
    own_dict,
)
from funcvm._saving.recipes import ANSWERED, Recipe, Step
from funcvm._saving.seals import execution_seal, frame_seal, frame_shape
from funcvm._saving.values import Rule
from funcvm._settings import STREAMS

_IDENTITY = ("__name__", "__package__", "__path__", "__file__")
_IMPORT_SYSTEM = ("__builtins__", "__loader__", "__spec__", "__path__")
_REACHING_ALL = frozenset({"globals", "eval", "exec"})
_SEQUENCE_ITERATORS: tuple[type, ...] = (type(iter([])), type(reversed([])))
_WEAK = (weakref.ref, weakref.ProxyType, weakref.CallableProxyType)
_DECIMAL_VARIABLES = ("current_context", "decimal_context")
"""What `decimal` calls its context variable, when it is written in C and in Python."""
_AWAITABLES = (*loading.OWN_CLASSES[-3:],)


def _of_the_process() -> Iterator[tuple[object, str, str]]:
    """What is borrowed wherever it is met, each with its module and its path from there."""
    for name in ("modules", "path", "argv", "meta_path", "__dict__"):
        yield getattr(sys, name, None), "sys", name
    for name in (*STREAMS, *(f"__{stream}__" for stream in STREAMS)):
        yield (stream := getattr(sys, name, None)), "sys", name
        yield getattr(stream, "buffer", None), "sys", f"{name}.buffer"
    yield vars(builtins), "builtins", "__dict__"
    yield vars(os.environ).get("_data"), "os", "environ._data"
    yield vars(random)["_inst"], "random", "_inst"


class Plan(abc.ABC):
    """The walk calls `rule`, `special` and `instance`, and reads `singled_out`."""

    def __init__(self) -> None:
        self.walker = _native.Walker()
        self.location: Any = None
        self.execution: Execution | None = None
        """The one whose frames are being walked."""
        self._pins: dict[int, tuple[object, str, tuple[Any, ...]]] = {}
        """Objects that have a recipe of their own, each with a method and its further arguments."""
        self._namespaces: dict[int, Recipe] = {}
        self._modules: dict[int, ModuleType] = {}
        """The owned ones, by the id of their globals."""
        self._homes: dict[int, dict[str, Any]] = {}
        """The live globals in which the execution has variables of its own."""
        self._runs_script = False
        self._variables: set[tuple[int, str]] = set()
        self._methods_to_come: set[int] = set()
        self._frame_functions: dict[int, tuple[object, Recipe]] = {}
        self._cells: dict[int, tuple[CellType, Recipe]] = {}
        self._emptied: dict[int, GeneratorParts] = {}
        self._last_steps: list[Step] = []
        self._unfinished: list[Execution] = []
        self._weakly_held: list[object] = []
        self.singled_out: Any = self._pins
        for value, module, path in _of_the_process():
            self.pin(value, "borrowed", module, path)

    # What copying and pickling decide differently.

    action: str

    @abc.abstractmethod
    def walk(self, root: object) -> Any: ...

    @abc.abstractmethod
    def borrowed(self, value: object, module: str, path: str) -> Recipe | None: ...

    @abc.abstractmethod
    def borrowed_globals(self, namespace: dict[str, Any]) -> Recipe | None:
        """None if they are owned."""

    @abc.abstractmethod
    def definition(self, value: Any) -> Recipe | None:
        """For a function, a cached function or a class."""

    @abc.abstractmethod
    def function_attributes(self, function: Any) -> Iterator[Step]: ...

    @abc.abstractmethod
    def own_variable(self, owner: Owner, name: str, value: object) -> Iterator[Step]:
        """For a variable of a live module or class, which the execution's code may change."""

    @abc.abstractmethod
    def own_rule(self, kind: type) -> Rule | None: ...

    @abc.abstractmethod
    def inherited_value(self, variable: object, value: object) -> object:
        """What stands for a value that the context has from the caller's, or else `ABSENT`."""

    # What the walk asks.

    def take(self, value: object) -> Any:
        """Walks from the value, and then from what had to wait until all of that was known."""
        try:
            results = [self.walk(value)]
            while self._last_steps or self._unfinished:
                steps, self._last_steps = self._last_steps, []
                if self._unfinished:
                    steps += self._context(self._unfinished.pop())
                results.append(self.walk(recipes.kept(steps)))
            return results
        except (CannotSave, MemoryError, RecursionError):
            raise
        except (TypeError, RuntimeError, ValueError, AttributeError, pickle.PicklingError) as error:
            location, self.location = self.location, None
            if location is None or (type(error) is ValueError and "running" in str(error)):
                raise
            place = location if isinstance(location, str) else location()
            raise CannotSave(f"cannot {self.action} {place}: {error}") from error

    def pin(self, value: object, method: str, *arguments: object) -> None:
        if type(value) not in _homes.ATOMS:
            self._pins.setdefault(id(value), (value, method, arguments))

    def special(self, value: Any) -> Any:
        if pinned := self._pins.get(id(value)):
            return getattr(self, pinned[1])(value, *pinned[2])
        if type(value) is dict and "__builtins__" in value:
            steps = self.uses(value, [*value], "global variable {!r}")
            return Recipe(building.same, (self.globals(value),), steps)
        return NotImplemented

    def instance(self, value: object) -> Recipe:
        return recipes.instance(value)

    def rule(self, kind: type) -> Rule | bool:
        if kind is Recipe:
            return building.same
        rule = self.own_rule(kind) or self._general_rule(kind)
        singletons = self._singletons(kind)
        if not singletons:
            return rule
        others = recipes.instance if isinstance(rule, bool) else rule
        return lambda value: (
            self.borrowed(value, kind.__module__, singletons[id(value)])
            if id(value) in singletons
            else others(value)
        )

    def _general_rule(self, kind: type) -> Rule | bool:
        rules: dict[type, Rule] = (
            {
                **dict.fromkeys((Function, FunctionType, values.CachedFunction), self.definition),
                **dict.fromkeys(GENERATORS, self._generator),
                **dict.fromkeys(_AWAITABLES, self._awaitable),
                **dict.fromkeys(_SEQUENCE_ITERATORS, self._sequence_iterator),
                **dict.fromkeys(_WEAK, self._weak_reference),
                CellType: self._cell,
                Execution: self._execution,
                contextvars.Token: self._token,
            }
            if kind not in values.RULES
            else values.RULES
        )
        if kind in rules:
            return rules[kind]
        if issubclass(kind, type):
            return self.definition
        if (kind.__module__, kind.__name__) == ("decimal", "ContextManager"):
            return values.decimal_manager
        if is_in_force := values.PATCHES.get((kind.__module__, kind.__name__)):
            return functools.partial(values.patch, is_in_force)
        if issubclass(kind, ModuleType):
            return self._module
        if issubclass(kind, enum.Enum):
            return lambda member: definitions.enum_member(member) if self.has_twin(kind) else None
        return recipes.rule_of_class(kind)

    def _singletons(self, kind: type) -> dict[int, str]:
        """The instances that the class's module names, if it is a library or they are empty."""
        module = sys.modules.get(str(kind.__module__))
        is_exempt = (
            kind in values.RULES
            or kind in loading.OWN_CLASSES
            or issubclass(kind, (type, enum.Enum))
        )
        if module is None or is_exempt or kind.__module__ in (*_homes.SCRIPTS, "builtins"):
            return {}
        named = [(name, value) for name, value in [*vars(module).items()] if type(value) is kind]
        is_library = named and is_library_class(kind)
        return {id(value): name for name, value in named if is_library or own_dict(value) == {}}

    def has_twin(self, kind: type) -> bool:
        return (recipe := self.definition(kind)) is not None and recipe.make is not None

    # Globals, functions and classes.

    def globals(self, namespace: dict[str, Any]) -> Recipe:
        """What stands for a function's globals. Owned ones start empty, and `uses` fills them."""
        if id(namespace) not in self._namespaces:
            if module := self._modules.get(id(namespace)):
                recipe = Recipe(vars, (module,))
            else:
                recipe = self.borrowed_globals(namespace) or self.new_globals(namespace)
            self._namespaces[id(namespace)] = recipe
            self._frame_functions[id(namespace)] = namespace, recipe
        return self._namespaces[id(namespace)]

    def new_globals(self, namespace: dict[str, Any]) -> Recipe:
        entries = {name: namespace[name] for name in _IDENTITY if name in namespace}
        own = namespace.get("__builtins__", builtins)
        if own is not builtins and own is not vars(builtins):
            entries["__builtins__"] = own
        # As a dict, they would themselves be taken for globals.
        return Recipe(loading.new_globals, (Recipe(dict, ([*entries.items()],)),))

    def is_owned(self, namespace: dict[str, Any]) -> bool:
        return self.globals(namespace).make not in (None, loading.module_globals)

    def value_of(self, owner: Owner, name: str) -> Any:
        """That which the execution sees."""
        own = self.execution and self.execution._belongings.variables.get((id(owner), name))
        return own[1] if own else _homes.read(owner, name)

    def uses(self, owner: Owner, names: Iterable[str], label: str) -> Iterator[Step]:
        """Gives the twin those variables that it has not been given yet."""
        is_owned = isinstance(owner, dict) and self.is_owned(owner)
        if isinstance(owner, dict) and not is_owned and not self.is_home(owner):
            return
        for name in names:
            if (id(owner), name) in self._variables or name in _IMPORT_SYSTEM:
                continue
            self._variables.add((id(owner), name))
            value = self.value_of(owner, name)
            yield functools.partial(label.format, name)
            if not is_owned:
                yield from self.own_variable(owner, name, value)
            else:
                yield from self.owned_global(owner, name, value)  # type: ignore[arg-type]

    def owned_global(self, namespace: dict[str, Any], name: str, value: object) -> Iterator[Step]:
        if value is not ABSENT:
            yield operator.setitem, self.globals(namespace), name, value

    def is_script(self, namespace: dict[str, Any]) -> bool:
        """Whether they are the running script's globals, unless the execution is that script."""
        return _homes.is_script(namespace) and not self._runs_script

    def is_named(self, value: Any) -> bool:
        """Whether a function or class is found by its name, in a module that is not owned."""
        return is_found_by_name(value) and not (
            self._runs_script and value.__module__ in _homes.SCRIPTS
        )

    def is_home(self, namespace: dict[str, Any]) -> bool:
        return self.execution is not None and (
            id(namespace) in self._homes or self.is_script(namespace)
        )

    def function_uses(self, function: Any) -> Iterator[Step]:
        namespace = function.__globals__
        if not self.is_owned(namespace) and not self.is_home(namespace):
            return
        names: Iterable[str] = global_names(function.__code__)
        reaches_all = not _REACHING_ALL.isdisjoint(names) and not _homes.module_of(namespace)
        if reaches_all and self.execution:
            names = [*namespace]
        place = function.__qualname__.replace("{", "{{").replace("}", "}}")
        yield from self.uses(namespace, names, f"global variable {{!r}} of {place}()")
        used = [namespace.get(name) for name in names]
        used += [value for cell in function.__closure__ or () for value in contents(cell)]
        if modules := definitions.submodules(function.__code__, used):
            yield building.same, *modules

    def function(self, function: Any, *, is_for_frame: bool = False) -> Recipe:
        """The recipe of one that is owned."""
        code = function.__code__

        def steps() -> Iterator[Step]:
            for name, cell in zip(code.co_freevars, cells, strict=True):
                yield f"variable {name!r} of {function.__qualname__}()"
                yield None, cell
            if not is_for_frame:
                yield from self.function_attributes(function)
            if is_for_frame or id(function) not in self._methods_to_come:
                yield from self.function_uses(function)

        cells = function.__closure__ or ()
        parts = code, self.globals(function.__globals__), *map(self.empty_cell, cells)
        if type(function) is FunctionType:
            return Recipe(building.host_function, parts, steps())
        standing = recipes.SPECIAL if is_for_frame else ANSWERED
        return Recipe(loading.function, (None, *parts), steps(), standing)

    def empty_cell(self, cell: CellType) -> Recipe:
        """What stands for a cell before it is filled, so that a function needs nothing it holds."""
        return self._cells.setdefault(id(cell), (cell, Recipe(loading.cell)))[1]

    def _cell(self, cell: CellType) -> Recipe:
        steps = [(loading.fill_cell, cell, contents(cell))]
        return Recipe(building.same, (self.empty_cell(cell),), steps)

    def class_steps(self, kind: type) -> Iterator[Step]:
        """It gets its methods before they get their globals, which may hold its instances."""
        members, variables = definitions.members_of(kind), _homes.class_variables(kind)
        methods = definitions.methods_of(kind)
        self._methods_to_come.update(map(id, methods))
        for name in sorted(members, key=lambda name: not hasattr(type(members[name]), "__get__")):
            yield f"{kind.__qualname__}.{name}"
            if name not in variables:
                yield building.set_member, kind, name, members[name]
        yield from self.class_uses(kind)
        yield building.finish_class, kind, definitions.virtual_subclasses(kind)

    def class_uses(self, kind: type) -> Iterator[Step]:
        for method in definitions.methods_of(kind):
            yield from self.function_uses(method)
        yield from self.uses(kind, _homes.class_variables(kind), f"{kind.__qualname__}.{{}}")

    def home_uses(self, value: Any) -> Recipe | None:
        """For a function or class that is borrowed, while the variables that it uses may not be."""
        if self.execution is None:
            return None
        if isinstance(value, type):
            namespace = getattr(sys.modules.get(str(value.__module__)), "__dict__", {})
            steps = itertools.chain([(None, *value.__bases__)], self.class_uses(value))
            return recipes.kept(steps) if self.is_home(namespace) else None
        functions = [each for each in functions_in(value) if self.is_home(each.__globals__)]
        return (
            recipes.kept(itertools.chain(*map(self.function_uses, functions)))
            if functions
            else None
        )

    def _module(self, module: ModuleType) -> Recipe | None:
        name, namespace = module.__name__, vars(module)
        if id(namespace) not in self._modules and (
            sys.modules.get(name) is module or _homes.module_of(namespace) or not self.owns_modules
        ):
            return self.borrowed(module, name, "")
        self._modules[id(namespace)] = module

        def steps() -> Iterator[Step]:
            yield from self.uses(namespace, [*namespace], f"variable {{!r}} of module {name}")
            yield building.fill, Recipe(vars, (module,)), self.globals(namespace)

        path = [*namespace["__path__"]] if "__path__" in namespace else None
        return Recipe(building.new_module, (name, namespace.get("__file__"), path), steps())

    @property
    def owns_modules(self) -> bool:
        return True

    # Values whose recipes depend on the rest of the walk.

    def _sequence_iterator(self, iterator: Any) -> Recipe | None:
        """Its sequence may still be empty, and would then not let it go to its place."""
        recipe = recipes.own_recipe(iterator)
        self._last_steps += recipe.steps if recipe else ()
        return recipe

    def _weak_reference(self, reference: Any) -> Recipe:
        is_proxy = type(reference) is not weakref.ref
        try:
            target = reference.__repr__.__self__ if is_proxy else reference()
        except ReferenceError:
            target = None
        if target is None:
            return Recipe(building.weak_reference, (is_proxy,))
        self._weakly_held.append(target)
        return Recipe(building.weak_reference, (is_proxy, target, *gc.get_referents(reference)))

    def _token(self, token: Any) -> Recipe:
        context = self.execution and self.execution._belongings.context
        is_used = repr(token).startswith("<Token used")
        if context is None or not (is_used or any(it is context for it in gc.get_referents(token))):
            values.refuse(token, " of a context that is not the execution's")
        old = () if token.old_value is contextvars.Token.MISSING else (token.old_value,)
        return Recipe(settling.token, (self.execution, is_used, token.var, *old))

    # Frames, generators and executions.

    def frame_steps(self, frame: FrameParts) -> Iterator[Step]:
        """Walks its values one by one, so that an error can say where it is."""
        for slot, value in frame.slots.items():
            if type(value) not in _homes.ATOMS:
                yield functools.partial(frame.location, slot)
                yield None, value
        yield f"the namespace of {frame.function.__qualname__}"
        yield None, frame.namespace, self.frame_function(frame.function)
        if modules := definitions.submodules(frame.function.__code__, frame.held()):
            yield building.same, *modules

    def frame_function(self, function: Any) -> object:
        """All that a frame needs of its function. It goes by value, as the source may be edited."""
        if id(function) not in self._frame_functions:
            self._frame_functions[id(function)] = (
                function,
                self.function(function, is_for_frame=True),
            )
        return self._frame_functions[id(function)][1]

    def frame(self, frame: FrameParts) -> Recipe:
        shape = frame_shape(frame)
        saved = self.frame_function(frame.function), *frame[1:]
        return Recipe(loading.frame, (frame_seal(frame, shape), shape, *saved))

    def meet(self, frame: FrameParts) -> None:
        """Is told of a frame before anything that may refer to it is walked."""
        namespace = frame.function.__globals__
        if self.execution is None or not (module := _homes.module_of(namespace)):
            return
        if _homes.is_script(namespace):
            self._runs_script |= frame.namespace is namespace
        elif _homes.is_users_own(namespace):
            self.make_home(namespace)
        else:
            # The frame may be about to change a value that it has loaded, which must be no copy.
            for name in global_names(frame.function.__code__):
                if _homes.is_data(name, value := namespace.get(name)):
                    self.pin(value, "borrowed", module.__name__, name)

    def make_home(self, namespace: dict[str, Any]) -> None:
        self._homes[id(namespace)] = namespace

    def _generator(self, generator: Any) -> Recipe:
        parts = self._emptied.get(id(generator)) or GeneratorParts.of(generator)

        def steps() -> Iterator[Step]:
            if parts.frame:
                self.meet(parts.frame)
                yield from self.frame_steps(parts.frame)
            yield parts.handled_location
            frame = parts.frame and self.frame(parts.frame)
            yield loading.fill_generator, generator, (None, frame, parts.handled, parts.details)

        return Recipe(loading.generator, (None, parts.code), steps(), ANSWERED)

    def _awaitable(self, awaitable: object) -> Recipe:
        return Recipe(
            loading.awaitable, (None, *(_native.awaitable_parts(awaitable) or ())), (), ANSWERED
        )

    def _execution(self, execution: Execution) -> Recipe:
        parts = ExecutionParts.of(execution)
        return Recipe(loading.execution, (None,), self._execution_steps(execution, parts), ANSWERED)

    def _execution_steps(self, execution: Execution, parts: ExecutionParts) -> Iterator[Step]:
        belongings, outer, self.execution = execution._belongings, self.execution, execution
        self._modules.update((id(vars(module)), module) for module in belongings.modules.values())
        for name, stream in belongings.replaced.items():
            self.pin(stream, "borrowed", "sys", name)
        for call in parts.calls:
            self.meet(call.frame)
            if call.generator:
                self._emptied[id(call.generator)] = call.emptied()
        yield settling.begin, execution, belongings.baseline, belongings.may_seed
        yield from self.before_frames()
        yield "what the execution has imported or redirected"
        own = belongings.modules, belongings.settings, belongings.replaced
        yield settling.surroundings, execution, *map(dict, own)
        for call in parts.calls:
            yield from self.frame_steps(call.frame)
            yield call.handled_location
            yield None, call.handled, call.generator
        for (_, name), (owner, _) in [*belongings.variables.items()]:
            yield from self.uses(owner, [name], "variable {!r}")
        yield "the request, answer or outcome of the execution"
        calls = [(self.frame(call.frame), *call[1:]) for call in parts.calls]
        yield loading.fill_execution, execution, (None, execution_seal(parts), calls, *parts[1:])
        self._unfinished.append(execution)
        self.execution = outer

    def before_frames(self) -> Iterable[Step]:
        return ()

    def _context(self, execution: Execution) -> list[Step]:
        belongings, saved, decimal_context = execution._belongings, [], None
        steps: list[Step] = []
        self.execution = execution
        for variable, value in sorted(belongings.context.items(), key=lambda item: item[0].name):
            is_inherited = belongings.inherited.get(variable, ABSENT) is value
            if type(value).__module__ == "decimal" and variable.name in _DECIMAL_VARIABLES:
                decimal_context = value
            elif not is_inherited or (value := self.inherited_value(variable, value)) is not ABSENT:
                steps += f"context variable {variable.name!r}", (None, variable, value)
                saved.append((variable, value, is_inherited))
        # Whatever keeps these alive is not being copied.
        counts = collections.Counter(map(id, self._weakly_held))
        kept = [each for each in self._weakly_held if self.walker.reached(each) <= counts[id(each)]]
        self._weakly_held = []
        return [*steps, (settling.context, execution, saved, decimal_context, kept)]
