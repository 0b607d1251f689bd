"""The recipes by which any pickler saves code, functions, frames and generators.

A recipe is what `__reduce__` returns. A value that the pickler can save is handed to it as it is,
so it stays shared with the rest of the pickle. For any other it is handed a surrogate: an object
that loads as the value, and takes it apart until the pickler can save each piece.
"""

import builtins
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType, TracebackType
from typing import Any

from funcvm import _native
from funcvm._execution import Execution
from funcvm._functions import contents
from funcvm._native import Code, Function
from funcvm._saving import loading, parts, recipes
from funcvm._saving.executions import Call, ExecutionParts
from funcvm._saving.parts import GENERATORS, CannotSave, FrameParts
from funcvm._saving.seals import code_seal, execution_seal, frame_seal, frame_shape
from funcvm._saving.session import Reduced, Session, Surrogate, running_cloudpickle, this_thread

Location = Callable[[], str]
"""Says where a value is. It is only called for an error message."""

_SCRIPTS = ("__main__", "__mp_main__")
_PLAIN = (type(None), bool, int, float, complex, str, bytes, Code, *GENERATORS)
_OWN_FILLERS = (loading.fill_cell, loading.fill_exception)
_MODULE_IDENTITY = ("__name__", "__package__", "__path__", "__file__")


class _CopiedGlobals(Surrogate):
    """Globals that cloudpickle takes by value even if they are an importable module's."""


def reduce(original: Any) -> Reduced | str:
    """`__reduce__` of each of the VM's objects."""
    if this_thread.is_rehearsing:
        return object, ()
    if type(original) is Function:
        return original.__qualname__ if _goes_by_name(original) else _function(original)
    session = Session.current()
    if type(original) is Code:
        saved = _native.code_parts(original)
        return loading.code, (session, code_seal(saved), *saved)
    if awaitable := _native.awaitable_parts(original):
        driven, method, argument, *progress = awaitable
        held = _later(lambda: [portable(argument, lambda: f"the argument of {method}()")], 0)
        return loading.awaitable, (session, driven, method, held, *progress)
    if type(original) is Execution:
        return _execution(ExecutionParts.of(original))

    def state() -> Iterable[object]:
        generator = session.generator_parts(original)
        handled = portable(generator.handled, lambda: generator.handled_location)
        frame = generator.frame and portable_frame(generator.frame)
        return _nested_generators(original), frame, handled, generator.details

    arguments = session, session.generator_parts(original).code
    return loading.generator, arguments, _later(state), None, None, loading.fill_generator


def _nested_generators(outermost: object) -> list[object]:
    """Those that it drives, innermost first. Saved in this order, they need no recursion."""
    seen, found = Session.current().generators_in_turn, [outermost]
    if id(outermost) in seen:
        return []
    seen.add(id(outermost))
    for generator in found:
        frame = Session.current().generator_parts(generator).frame
        for value in frame.slots.values() if frame else ():
            if type(value) in GENERATORS and id(value) not in seen:
                seen.add(id(value))
                found.append(value)
    return found[:0:-1]


def _execution(execution: ExecutionParts) -> Reduced:
    session = Session.current()

    def state() -> Iterable[object]:
        for call in execution.calls:
            if call.generator:
                session.emptied[id(call.generator)] = call.emptied()
        by_name = [each for call in execution.calls for each in _module_values(call)]
        calls = [
            (
                portable_frame(call.frame),
                call.generator,
                portable(call.handled, call.handled_location),
            )
            for call in execution.calls
        ]
        outcome = portable(execution.outcome, lambda: "what the execution ended in")
        rest = execution.steps, outcome, execution.has_raised, execution.settings
        return by_name, execution_seal(execution), calls, *rest

    return loading.execution, (session,), _later(state), None, None, loading.fill_execution


def _module_values(call: Call) -> Iterator[Surrogate]:
    """Has the values in a frame go by name where they are its module's."""
    home, held = _home(call.frame.function.__globals__), {*map(id, call.frame.slots.values())}
    for name, value in call.module_values().items() if home else ():
        if id(value) in held and type(value) not in (*_PLAIN, Function):
            yield Surrogate.of(
                value, functools.partial(tuple, (loading.module_global, (home, name)))
            )


def _later(items: Callable[[], Iterable[object]], index: int | None = None) -> Surrogate:
    """A tuple, or one item of it, that is worked out once the session's header has been saved."""
    if index is None:
        return Surrogate(lambda: (tuple, ([*items()],)))
    return Surrogate(lambda: (operator.getitem, ([*items()], index)))


def _is_importable(module: object, cloudpickle: ModuleType | None) -> bool:
    by_value = cloudpickle.list_registry_pickle_by_value() if cloudpickle else ()
    return module not in _SCRIPTS and not any(f"{module}.".startswith(f"{n}.") for n in by_value)


def _goes_by_name(function: Function) -> bool:
    """As for the host's functions: `pickle` takes the script to be importable, cloudpickle not."""
    cloudpickle = running_cloudpickle()
    is_reachable = not cloudpickle or _is_importable(function.__module__, cloudpickle)
    return is_reachable and parts.is_found_by_name(function)


def _home(namespace: dict[str, Any]) -> str | None:
    """The name of the importable module that has these globals."""
    is_imported = parts.module_of(namespace) is not None
    name, cloudpickle = namespace.get("__name__"), running_cloudpickle()
    is_copied = cloudpickle and type(this_thread.surrogates.get(id(namespace))) is _CopiedGlobals
    return name if is_imported and not is_copied and _is_importable(name, cloudpickle) else None


def portable_frame(frame: FrameParts) -> Surrogate:
    """What to pickle for a frame, after the `Session`. It loads as `FrameParts`."""
    function = frame.function
    Session.current().has_frames = True

    def recipe() -> Reduced:
        slots = {number: _slot(frame, number, value) for number, value in frame.slots.items()}
        if frame.namespace is function.__globals__:
            namespace: object = _whole_globals(function)
        else:
            namespace = portable(frame.namespace, lambda: f"the body of {function.__qualname__}")
        saved = _bare(function), frame.instruction, slots, namespace
        shape = frame_shape(frame)
        return loading.frame, (frame_seal(frame, shape), shape, *saved)

    return Surrogate(recipe)


def _slot(frame: FrameParts, number: int, value: object) -> object:
    namespace = frame.function.__globals__
    if type(value) is object and (home := _home(namespace)):
        # A sentinel is nothing but its identity.
        for name in [name for name, held in namespace.items() if held is value]:
            return Surrogate.of(value, lambda: (loading.module_global, (home, name)))  # noqa: B023
    for owner in frame.slots.values() if type(value) is dict else ():
        if parts.own_dict(owner) is value:
            # `pickle` would part the instance from its `__dict__`.
            return Surrogate(functools.partial(tuple, (vars, (_slot(frame, number, owner),))))
    return portable(value, lambda: frame.location(number))


def _bare(function: Function) -> Surrogate:
    """All that a frame needs of its function. It goes by value, as the source may be edited."""
    bare = Surrogate(lambda: _function(function, has_attributes=False), function)
    return Session.current().bare_functions.setdefault(id(function), bare)


def _function(function: Function, *, has_attributes: bool = True) -> Reduced:
    code, namespace = function.__code__, function.__globals__

    def held(value: object, what: str) -> object:
        return portable(value, lambda: f"{what} of {function.__qualname__}()")

    def state() -> Iterable[object]:
        names = () if _home(namespace) else parts.global_names(code)
        used = {name: namespace[name] for name in names if name in namespace}
        attributes = _attributes(function) if has_attributes else {}
        enclosed = itertools.chain.from_iterable(map(contents, function.__closure__ or ()))
        return (
            {name: held(value, f"global variable {name!r}") for name, value in used.items()},
            {name: held(value, name) for name, value in attributes.items()},
            [held(module, "a module") for module in _submodules(code, [*used.values(), *enclosed])],
        )

    closure = zip(code.co_freevars, function.__closure__ or (), strict=True)
    cells = [held(cell, f"variable {name!r}") for name, cell in closure]
    arguments = Session.current(), code, _globals(function), *cells
    return loading.function, arguments, _later(state), None, None, loading.fill_function


def _attributes(function: Any) -> dict[str, object]:
    names = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__")
    attributes = {name: getattr(function, name) for name in names}
    try:
        annotations = function.__annotations__
    except Exception:
        # Deferred annotations may fail, as when they name what is never defined.
        annotationlib = __import__("annotationlib")
        annotations = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    optional = {
        "__annotations__": annotations,
        "__type_params__": getattr(function, "__type_params__", ()),
        "__dict__": vars(function),
    }
    return attributes | {name: value for name, value in optional.items() if value}


def _submodules(code: Code, values: list[object]) -> list[ModuleType]:
    """Those that the code reaches as attributes of a package, and so needs imported."""
    pending = [value for value in values if type(value) is ModuleType]
    found: list[ModuleType] = []
    names = {name: None for inner in parts.nested_code(code) for name in inner.co_names}
    while pending:
        inner = map(sys.modules.get, map(f"{pending.pop().__name__}.{{}}".format, names))
        new = [module for module in inner if module and module not in found]
        found, pending = found + new, pending + new
    return found


def _globals(function: Any) -> Surrogate:
    """The module's own globals if it can be imported, or else new ones for functions to fill."""
    namespace = function.__globals__

    def recipe() -> Reduced:
        if home := _home(namespace):
            return loading.module_globals, (home,)
        entries = {name: namespace[name] for name in _MODULE_IDENTITY if name in namespace}
        if function.__builtins__ is not vars(builtins):
            entries["__builtins__"] = function.__builtins__
        location = f"the builtins of {function.__qualname__}()"
        return loading.new_globals, (portable(entries, lambda: location),)

    # cloudpickle parts each function from its module. A frame, and what it holds, must stay.
    is_parted = running_cloudpickle() and not Session.current().has_frames
    return (_CopiedGlobals if is_parted else Surrogate).of(namespace, recipe)


def _whole_globals(function: Function) -> Surrogate:
    """The globals of a module's body, with every name that it has defined so far."""
    namespace = function.__globals__
    own = {} if _home(namespace) else namespace
    entries = {
        name: portable(value, lambda name=name: f"global variable {name!r}")  # type: ignore[misc]
        for name, value in own.items()
        if name not in ("__builtins__", "__loader__", "__spec__")
    }
    return Surrogate(lambda: (operator.ior, (_globals(function), entries)))


def portable(value: Any, location: Location) -> object:
    """The value if the pickler can save it, or else a surrogate that loads as its copy."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is TracebackType:
        return None
    if kind is Function:
        # Saved state does not depend on the script that wrote it.
        is_of_script = value.__module__ in _SCRIPTS and _goes_by_name(value)
        return Surrogate.of(value, lambda: _function(value)) if is_of_script else value
    if id(value) not in this_thread.surrogates and Session.current().can_save(value):
        return value
    return Surrogate.of(value, lambda: _take_apart(value, location))


def _take_apart(value: Any, location: Location) -> Reduced:
    try:
        recipe = recipes.recipe(value, Session.current().by_cloudpickle)
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        raise CannotSave(f"cannot pickle {location()}: {error}") from error
    if recipe is None:
        raise CannotSave(f"cannot pickle {location()}: {value!r} cannot be imported by its name")
    make, arguments, state, items, pairs, fill = recipe

    def each(values: Iterable[object]) -> tuple[object, ...]:
        return tuple(portable(value, location) for value in values)

    return (
        operator.call,
        each((make, *arguments)),
        each(state) if fill in _OWN_FILLERS else portable(state, location),
        None if items is None else iter(each(items)),
        None if pairs is None else iter([*map(each, pairs)]),
        fill,
    )
