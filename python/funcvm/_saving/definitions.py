"""Functions and classes taken apart, and whether they hold state."""

import abc
import enum
import sys
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from funcvm import _homes
from funcvm._functions import FUNCTION_TYPES, contents
from funcvm._native import Function
from funcvm._saving import building
from funcvm._saving.parts import functions_in, global_names, nested_code, static_base
from funcvm._saving.recipes import Recipe

_NAMING = ("__name__", "__qualname__", "__module__", "__doc__")
_NEEDED_FIRST = ("__module__", "__slots__", "__orig_bases__")


def attributes_of(function: Any) -> dict[str, object]:
    try:
        annotations = function.__annotations__
    except Exception:
        # Deferred annotations may fail, as when they name what is never defined.
        annotationlib = __import__("annotationlib")
        annotations = annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
    optional = {
        "__defaults__": function.__defaults__,
        "__kwdefaults__": function.__kwdefaults__,
        "__annotations__": annotations,
        "__type_params__": getattr(function, "__type_params__", ()),
        "__dict__": vars(function),
    }
    naming = {name: getattr(function, name) for name in _NAMING}
    return naming | {name: value for name, value in optional.items() if value}


def submodules(code: Any, values: list[object]) -> list[ModuleType]:
    """Those that the code reaches as attributes of a package, and so needs imported."""
    pending: list[Any] = [value for value in values if issubclass(type(value), ModuleType)]
    found: list[ModuleType] = []
    names = pending and {name: None for inner in nested_code(code) for name in inner.co_names}
    while pending:
        inner = map(sys.modules.get, map(f"{pending.pop().__name__}.{{}}".format, names))
        new = [module for module in inner if module and module not in found]
        found, pending = found + new, pending + new
    return found


def outline_of(kind: type) -> tuple[Any, ...]:
    """The arguments of `building.blank_class`."""
    first = {name: vars(kind)[name] for name in _NEEDED_FIRST if name in vars(kind)}
    return type(kind), kind.__name__, kind.__bases__, {**first, "__qualname__": kind.__qualname__}


def members_of(kind: type) -> dict[str, Any]:
    """Those that a blank class lacks."""
    return {
        name: member
        for name, member in vars(kind).items()
        if name not in (*_NEEDED_FIRST, "_abc_impl", "__slotnames__")
        and not (
            type(member) in (GetSetDescriptorType, MemberDescriptorType)
            # From 3.15 classes share the descriptors of `__dict__` and `__weakref__`.
            and member.__objclass__ in (kind, object)
        )
    }


def methods_of(kind: type) -> list[Any]:
    return [function for member in vars(kind).values() for function in functions_in(member)]


def virtual_subclasses(kind: type) -> list[type]:
    references = vars(abc)["_get_dump"](kind)[0] if "_abc_impl" in vars(kind) else ()
    return [subclass for reference in references if (subclass := reference())]


def enum_member(member: Any) -> Recipe:
    kind = type(member)
    base = static_base(kind)
    arguments = (
        () if base is object else getattr(base, "__getnewargs__", lambda it: (it._value_,))(member)
    )
    steps = [(building.add_attributes, member, {**vars(member)})]
    return Recipe(building.enum_member, (kind, member._name_, member._value_, *arguments), steps)


def has_own_state(function: Any) -> bool:
    """Whether it has cells, defaults or attributes that running it could change."""
    free = {*function.__code__.co_freevars} - {"__class__", "__classdict__"}
    return bool(free) or _has_own_values(function)


def _has_own_values(function: Any) -> bool:
    defaults = *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()
    return any(type(value) not in _homes.ATOMS for value in defaults) or any(
        not name.startswith("__") for name in vars(function)
    )


def holds_data(function: Any) -> bool:
    """Whether it is the user's code, and has state other than the functions that it encloses."""
    cells = function.__closure__ or ()
    has_data = any(_homes.is_data("", value) for cell in cells for value in contents(cell))
    return _homes.is_users_own(function.__globals__) and (has_data or _has_own_values(function))


def has_behaviour_or_data(kind: type) -> bool:
    """Whether the class itself has VM methods or class variables."""
    is_written = (
        type(each) is Function for each in methods_of(kind) if each.__name__ != "__annotate__"
    )
    return not isinstance(kind, enum.EnumType) and (
        any(is_written) or bool(_homes.class_variables(kind))
    )


def is_self_contained(kind: type) -> bool:
    """Whether its methods use no variables but those of the class and its instances."""
    return not any(_uses_variables(kind, method) for method in methods_of(kind))


def _uses_variables(kind: type, method: Any) -> bool:
    namespace, code = method.__globals__, method.__code__
    is_generated = type(method) is not Function and code.co_filename.startswith("<string")
    if (
        is_generated
        or namespace.get("__name__") != kind.__module__
        or code.co_name == "__annotate__"
    ):
        return False
    used = {name: namespace[name] for name in global_names(code) if name in namespace}
    return bool({*code.co_freevars} - {"__class__"}) or any(
        _homes.is_data(name, value)
        or (type(value) in FUNCTION_TYPES and value.__globals__ is namespace)
        for name, value in used.items()
    )
