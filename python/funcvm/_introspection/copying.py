"""Whole copies of functions, the host's and the VM's."""

import types
from collections.abc import Callable
from typing import Any, TypeVar, cast

from funcvm import _native
from funcvm._functions import FUNCTION_TYPES, contents
from funcvm._versions import DEFERS_ANNOTATIONS

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Each is an attribute's name without its underscores.
_CONSTRUCTED = ("code", "globals", "closure")
_ASSIGNED = ("dict", "name", "qualname", "doc", "module", "defaults", "kwdefaults", "type_params")
_CHANGES = (*_CONSTRUCTED, *_ASSIGNED, "annotations")
_SPELLINGS = {f"__{name}__": name for name in _CHANGES} | {"argdefs": "defaults"}
_OWN_DICTS = ("dict", "kwdefaults", "annotations")


def copy_function(f: _Function, /, *, fresh_cells: bool = False, **changes: Any) -> _Function:
    """Return an independent function of the same kind as `f`, with some attributes changed.

    The changes can be `code`, `globals`, `closure`, `name`, `qualname`, `doc`, `module`,
    `defaults`, `kwdefaults`, `annotations`, `type_params` and `dict`, with or without the
    underscores of the attribute. Cells are shared, unless `fresh_cells` asks for new ones with the
    same contents.
    """
    original: Any = f
    if type(original) not in FUNCTION_TYPES:
        raise TypeError(f"copy_function() needs a function written in Python, not {f!r}")
    changes = {_SPELLINGS.get(name, name): value for name, value in changes.items()}
    if unknown := [name for name in changes if name not in _CHANGES]:
        raise TypeError(
            f"copy_function() got an unexpected keyword argument {unknown[0]!r}; "
            f"it can change {', '.join(_CHANGES)}"
        )
    code = changes.get("code", original.__code__)
    if type(code) is not type(original.__code__):
        maker = "funcvm" if type(original) is _native.Function else "CPython"
        raise TypeError(f"the code for a copy of {f!r} must be {maker}'s own, not {code!r}")
    closure = changes["closure"] if "closure" in changes else _closure_for(code, original)
    if fresh_cells and isinstance(closure, tuple):
        fresh = {id(cell): _fresh(cell) for cell in closure}
        closure = tuple(fresh[id(cell)] for cell in closure)
    copy = type(original)(code, changes.get("globals", original.__globals__), None, None, closure)

    if DEFERS_ANNOTATIONS:
        copy.__annotate__ = original.__annotate__
    _native.copy_annotations(original, copy)
    values = {n: getattr(original, f"__{n}__") for n in _ASSIGNED if hasattr(original, f"__{n}__")}
    for name, value in (values | changes).items():
        if name not in _CONSTRUCTED:
            is_own = name in _OWN_DICTS and isinstance(value, dict)
            setattr(copy, f"__{name}__", dict(value) if is_own else value)
    return cast(_Function, copy)


def _closure_for(code: Any, original: Any) -> tuple[types.CellType, ...] | None:
    """The original's cells: by name if it has all that `code` needs, and otherwise in order."""
    closure: tuple[types.CellType, ...] | None = original.__closure__
    cells = dict(zip(original.__code__.co_freevars, closure or (), strict=True))
    needed = code.co_freevars
    if code is original.__code__ or not cells.keys() >= set(needed):
        return closure
    return tuple(cells[name] for name in needed) or None


def _fresh(cell: object) -> object:
    if not isinstance(cell, types.CellType):
        return cell  # The function's constructor words the refusal.
    return types.CellType(*contents(cell))
