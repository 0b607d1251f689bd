"""Whose a module is, and which of its variables hold data that running code may change."""

import collections
import functools
import os
import sys
import sysconfig
import zlib
from collections.abc import Iterator
from types import BuiltinFunctionType, ModuleType
from typing import Any

from funcvm._functions import FUNCTION_TYPES

SCRIPTS = ("__main__", "__mp_main__")
ATOMS = (type(None), bool, int, float, complex, str, bytes)
ABSENT: Any = object()
"""The value of a variable that has none."""

Owner = dict[str, Any] | type
"""What a variable is in: some globals, or a class."""


def module_of(namespace: dict[str, Any]) -> ModuleType | None:
    """The imported module that has these globals."""
    for name in namespace.get("__name__"), getattr(namespace.get("__spec__"), "name", None):
        module = sys.modules.get(name) if isinstance(name, str) else None
        if getattr(module, "__dict__", None) is namespace:
            return module
    return None


def is_script(namespace: dict[str, Any]) -> bool:
    return namespace.get("__name__") in SCRIPTS and module_of(namespace) is not None


def is_users_own(namespace: dict[str, Any]) -> bool:
    """Whether these are the globals of a module that is neither standard nor installed."""
    places = [namespace["__file__"]] if namespace.get("__file__") else namespace.get("__path__", ())
    return any(isinstance(place, str) and _is_users_place(place) for place in places)


@functools.lru_cache(1024)
def _is_users_place(path: str) -> bool:
    libraries = (sysconfig.get_path("stdlib"), os.path.dirname(__file__))
    path = os.path.realpath(path)
    if path.startswith(tuple(os.path.realpath(folder) + os.sep for folder in libraries)):
        return False
    return {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def read(owner: Owner, name: str) -> Any:
    return (owner if isinstance(owner, dict) else vars(owner)).get(name, ABSENT)


def write(owner: Owner, name: str, value: object) -> None:
    if read(owner, name) is value:
        return
    if isinstance(owner, dict):
        owner.pop(name) if value is ABSENT else owner.__setitem__(name, value)
    else:
        type.__delattr__(owner, name) if value is ABSENT else type.__setattr__(owner, name, value)


def is_data(name: str, value: object) -> bool:
    kinds = (type, ModuleType, BuiltinFunctionType, *FUNCTION_TYPES)
    return not (name.startswith("__") or issubclass(type(value), kinds))


def class_variables(kind: type) -> list[str]:
    """Its members that are data. An enum's and a named tuple's own do not count."""
    if hasattr(type(kind), "__members__") or issubclass(kind, tuple):
        return []
    return [
        name
        for name, value in vars(kind).items()
        if is_data(name, value)
        and not hasattr(type(value), "__get__")
        and not name.startswith(("_abc_", "_is_protocol", "_is_runtime_protocol"))
    ]


def variables(namespace: dict[str, Any]) -> Iterator[tuple[Owner, str]]:
    """Those of a module, and of the classes that it defines, that hold data."""
    for name, value in [*namespace.items()]:
        if isinstance(name, str) and is_data(name, value):
            yield namespace, name
        elif issubclass(type(value), type) and value.__module__ == namespace.get("__name__"):
            yield from ((value, member) for member in class_variables(value))


def full_name(owner: Owner, name: str) -> str:
    if isinstance(owner, dict):
        return f"{owner.get('__name__')}.{name}"
    return f"{owner.__module__}.{owner.__qualname__}.{name}"


def digest(value: object, most_parts: int = sys.maxsize, *, is_in_set: bool = False) -> int | None:
    """A number that is the same for equal data in any process. None if it is no plain data.

    The items of a set are read one by one, so they must be immutable, which rules out cycles.
    """
    total, parts, seen = 0, [value], set()
    for part in parts:
        kind = type(part)
        item: Any = part
        if kind in ATOMS or part is ABSENT:
            text = hex(item) if kind is int else "" if part is ABSENT else repr(part)
        elif issubclass(kind, (type, *FUNCTION_TYPES)):
            text = item.__qualname__
        elif is_in_set and not issubclass(kind, (tuple, frozenset)):
            return None
        elif id(part) in seen and kind not in (tuple, frozenset):
            text = "again"
        else:
            seen.add(id(part))
            if (inner := _parts_of(part, most_parts - len(parts))) is None:
                return None
            text = f"{kind.__name__} {len(inner)}"
            parts += inner
        total = zlib.crc32(f"{text}\0".encode("utf-8", "surrogatepass"), total)
    return total


def _parts_of(value: Any, room: int) -> list[Any] | None:
    kind = type(value)
    if issubclass(kind, (list, tuple, collections.deque, dict, set, frozenset)):
        if len(value) > room:
            return None
        if issubclass(kind, (set, frozenset)):
            digests: list[Any] = [digest(item, room, is_in_set=True) for item in value]
            return None if None in digests else sorted(digests)
        return [*value, *value.values()] if issubclass(kind, dict) else [*value]
    return [object.__getattribute__(value, "__dict__")] if is_all_in_dict(kind) else None


def is_all_in_dict(kind: type) -> bool:
    """Whether it is the user's class, and its instances have nothing but their `__dict__`."""
    return bool(kind.__dictoffset__) and all(
        base.__module__ in sys.modules
        and is_users_own(vars(sys.modules[base.__module__]))
        and "__slots__" not in vars(base)
        for base in kind.__mro__[:-1]
    )
