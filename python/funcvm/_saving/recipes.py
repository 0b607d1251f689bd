"""Recipes, and those that follow from an object's class or its own `__reduce__`."""

import copyreg
import functools
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import MemberDescriptorType
from typing import Any, NamedTuple

from funcvm._saving import building, loading
from funcvm._saving.parts import (
    is_library_class,
    is_static,
    needs_only_its_class,
    own_dict,
    static_base,
)

PLAIN, SPECIAL, ANSWERED = range(3)
"""A pickler that is handed the object itself does the same; fails or loses something; asks us."""

Step = tuple[Any, ...] | str | Callable[[], str] | None
"""A function and its arguments, or else a label that says where those of the next steps are.

A step whose function is None only has its arguments walked.
"""


class Recipe(NamedTuple):
    """How to make the twin of an object. Each value in it stands for its own twin.

    So the steps name the object to mean what was made. A recipe may itself be used as a value.
    """

    make: Callable[..., Any] | None
    arguments: tuple[Any, ...] = ()
    steps: Iterable[Step] = ()
    standing: int = SPECIAL


def verbatim(value: object) -> Recipe:
    """Stands for the value itself, not its twin."""
    return Recipe(None, (value,))


def kept(steps: Iterable[Step]) -> Recipe:
    """For an object that is its own twin, and leads to others that need theirs."""
    return Recipe(None, (), steps, ANSWERED)


_HOOKS = frozenset({"__reduce__", "__reduce_ex__", "__getstate__", "__setstate__"})
_ARGUMENT_HOOKS = frozenset({"__getnewargs__", "__getnewargs_ex__"})
_UNREDUCED_FIELDS = {
    AttributeError: ("name",),
    NameError: ("name",),
    SyntaxError: ("msg", "filename", "lineno", "offset", "text", "end_lineno", "end_offset"),
}
"""What an exception's own recipe leaves out."""
_NEW_OBJECT: Any = vars(copyreg)["__newobj__"]
_NEW_WITH_KEYWORDS: Any = vars(copyreg)["__newobj_ex__"]


def members_in_python(kind: type) -> set[str]:
    return {name for base in kind.__mro__ if not is_static(base) for name in vars(base)}


def rule_of_class(kind: type) -> Callable[[Any], Recipe | None] | bool:
    """For instances that are only a `__dict__`, whether they have their own hash.

    For any others, the function that gives their recipes.
    """
    members = members_in_python(kind)
    if issubclass(kind, BaseException):
        return functools.partial(_exception, members)
    is_ordinary = static_base(kind) is object and not members & (_HOOKS | _ARGUMENT_HOOKS)
    if not is_ordinary or is_static(kind) or kind in copyreg.dispatch_table:
        return lambda value: own_recipe(value, members)
    if "__new__" not in members and kind.__new__ is not object.__new__:
        # It is written in C, although it can be changed.
        return lambda value: own_recipe(value, members)
    slots = _slots(kind)
    # These would be run on an instance that is still empty, or without their arguments.
    is_fragile = members & {"__new__", "__getattr__", "__getattribute__"}
    if "__new__" in members and is_library_class(kind) and needs_only_its_class(kind.__new__):
        # As for `pickle`, the library gets to know of the new instance.
        return lambda value: instance(value, slots)._replace(make=building.new)
    if markers := _markers(kind):
        return functools.partial(_marked_instance, slots, markers)
    if slots or is_fragile or not kind.__dictoffset__:
        is_plain = not is_fragile and not members & {"__setattr__", "__hash__"}
        return functools.partial(instance, slots=slots, standing=PLAIN if is_plain else SPECIAL)
    return "__hash__" in members


def _markers(kind: type) -> dict[int, Recipe]:
    """Text that a standard module may tell by its identity, such as `argparse.SUPPRESS`."""
    modules = {str(base.__module__) for base in kind.__mro__[:-1]} & sys.stdlib_module_names
    return {
        id(value): Recipe(loading.module_global, (module, name))
        for module in sorted(modules & sys.modules.keys())
        for name, value in vars(sys.modules[module]).items()
        if type(value) is str and name.isupper() and len(value) > 1 and not value.isidentifier()
    }


def _marked_instance(
    slots: list[tuple[str, Any]], markers: dict[int, Recipe], value: Any
) -> Recipe:
    recipe, attributes = instance(value, slots), own_dict(value)
    held = attributes.items() if isinstance(attributes, dict) else ()
    more = [
        (building.set_slot, value, name, markers[id(it)]) for name, it in held if id(it) in markers
    ]
    return recipe._replace(steps=[*recipe.steps, *more])


def _slots(kind: type) -> list[tuple[str, Any]]:
    return [
        (name, member)
        for base in kind.__mro__
        if not is_static(base)
        for name, member in vars(base).items()
        if type(member) is MemberDescriptorType
    ]


def instance(value: Any, slots: Iterable[tuple[str, Any]] = (), standing: int = SPECIAL) -> Recipe:
    """For one with slots, or whose `__dict__` the program holds too. None of its code is run."""
    steps: list[Step] = []
    for name, slot in slots:
        try:
            steps.append((building.set_slot, value, name, slot.__get__(value)))
        except AttributeError:
            continue
    if (attributes := own_dict(value)) is not None:
        steps.append((building.set_slot, value, "__dict__", attributes))
    return Recipe(building.bare, (type(value),), steps, standing)


def reduced_recipe(value: Any, reduced: Any, standing: int = PLAIN) -> Recipe | None:
    """From what a reducer returns. None if the value goes by its name."""
    if isinstance(reduced, str):
        return None
    make, arguments, state, items, pairs, fill = (*reduced, None, None, None, None)[:6]
    # A pickler allows these two only with a class itself, and a twin may be a stand-in.
    if make is _NEW_OBJECT:
        make = building.new
    elif make is _NEW_WITH_KEYWORDS:
        make = building.new_with_keywords
    steps: list[Step] = []
    if items is not None:
        steps.append((building.add_items, value, [*items]))
    if pairs is not None:
        steps.append((building.add_pairs, value, [*pairs]))
    if state is not None:
        steps.append((fill or building.set_state, value, state))
    return Recipe(make, tuple(arguments or ()), steps, standing)


def own_recipe(value: Any, members: set[str] | None = None) -> Recipe | None:
    """What `pickle` would do, mended where a subclass has outgrown the reducer that it inherits."""
    kind = type(value)
    members = members_in_python(kind) if members is None else members
    if reducer := copyreg.dispatch_table.get(kind):
        return reduced_recipe(value, reducer(value))
    reduced = value.__reduce_ex__(4)
    recipe = reduced_recipe(value, reduced)
    if recipe is None or not members or members & {"__reduce__", "__reduce_ex__"}:
        return recipe
    make, arguments, steps, _ = recipe
    is_mended = bool(members & {"__getattr__", "append", "extend", "__setitem__"})
    if make is kind and members & {"__init__", "__new__"}:
        make, arguments, is_mended = building.initialized, (kind, *arguments), True
    elif make is building.new and "__new__" in members and not members & _ARGUMENT_HOOKS:
        make, is_mended = building.bare, True
    has_state = len(reduced) > 2 and reduced[2] is not None
    if not has_state and not members & _HOOKS and (attributes := own_dict(value)):
        steps, is_mended = [*steps, (building.set_slot, value, "__dict__", attributes)], True
    return Recipe(make, arguments, steps, SPECIAL if is_mended else PLAIN)


def _exception(members: set[str], exception: BaseException) -> Recipe | None:
    kind = type(exception)
    if (own := own_recipe(exception, members)) is None:
        return None
    if isinstance(exception, BaseExceptionGroup) and own.make is building.initialized:
        own = own._replace(arguments=(kind, exception.message, exception.exceptions))
    names = [name for base in kind.__mro__ for name in _UNREDUCED_FIELDS.get(base, ())]
    links = exception.__cause__, exception.__context__, exception.__suppress_context__

    def steps() -> Iterator[Step]:
        yield from own.steps
        yield from ((setattr, exception, name, getattr(exception, name)) for name in names)
        yield loading.fill_exception, exception, (None, *links)
        yield building.set_slot, exception, "__traceback__", exception.__traceback__

    has_more = names or any(map(operator.is_not, links, (None, None, False)))
    return own._replace(steps=steps(), standing=SPECIAL if has_more else own.standing)
