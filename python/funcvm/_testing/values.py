"""Spells out values part by part, so that a diff shows where two of them differ.

Equality would not do: it takes `1` for `True`, no NaN for itself, and most instances for unequal.
"""

import copyreg
import types
from collections.abc import Mapping
from typing import Any

from funcvm._functions import FUNCTION_TYPES
from funcvm._report import without_addresses

_ATOMS = (type(None), bool, float, complex, str, bytes, range, type, types.ModuleType)
_SELF_CONTAINED = (tuple, frozenset)


def spell_out(roots: Mapping[str, object]) -> str:
    """A line for each part of each value. A part that is met again is given by its first path."""
    lines = []
    # The objects are kept so that no other takes their identity.
    seen: dict[int, tuple[str, object]] = {}
    pending = list(roots.items())[::-1]
    while pending:
        path, value = pending.pop()
        if id(value) in seen:
            lines.append(f"{path} is {seen[id(value)][0]}")
            continue
        label, parts = _take_apart(value)
        lines.append(f"{path} = {label}")
        if parts is not None:
            if type(value) not in _SELF_CONTAINED:
                seen[id(value)] = path, value
            pending.extend((path + step, part) for step, part in reversed(parts))
    return "\n".join(lines)


def _take_apart(value: Any) -> tuple[str, list[tuple[str, object]] | None]:
    kind = type(value)
    if kind is int:
        # Long numbers have no decimal form.
        return (repr if value.bit_length() < 2000 else hex)(value), None
    if kind in _ATOMS or isinstance(value, type):
        return repr(value), None
    if kind in FUNCTION_TYPES:
        defaults = [
            (f".{name}", getattr(value, name)) for name in ("__defaults__", "__kwdefaults__")
        ]
        return f"function {value.__qualname__}", defaults
    if kind in (list, tuple):
        return kind.__name__, [(f"[{index}]", item) for index, item in enumerate(value)]
    if kind is dict:
        return "dict", [(f"[{_inline(key)}]", item) for key, item in value.items()]
    if isinstance(value, set | frozenset):
        return f"{kind.__name__} of {sorted(map(_inline, value))}", []
    return _reduce(value)


def _inline(key: object) -> str:
    """A key or a member of a set, which may lead back to its container, in one line."""
    if type(key) is tuple:
        return f"({', '.join(map(_inline, key))})"
    return _take_apart(key)[0] if type(key) is int else without_addresses(repr(key))


def _reduce(value: Any) -> tuple[str, list[tuple[str, object]] | None]:
    """Any other object is what `pickle` would save of it, or failing that its repr."""
    if isinstance(value, types.GeneratorType | types.CoroutineType | types.AsyncGeneratorType):
        return repr(value), None
    if isinstance(value, types.CodeType):
        return f"code {value.co_qualname}", None
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        recipe: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        return repr(value), None
    if isinstance(recipe, str):
        return recipe, None
    _, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
    parts = [(f"<argument {index}>", each) for index, each in enumerate(arguments or ())]
    if type(state) is dict:
        parts += [(f".{name}", each) for name, each in state.items()]
    elif state is not None:
        parts.append(("<state>", state))
    parts += [(f"[{index}]", item) for index, item in enumerate(items or ())]
    parts += [(f"[{_inline(key)}]", item) for key, item in pairs or ()]
    return type(value).__qualname__, parts
