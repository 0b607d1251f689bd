"""How to rebuild a value that a frame holds, also where `pickle` and `copy` do not know how.

The answer is a recipe: a callable, its arguments, and what to fill the result with.
"""

import ast
import copyreg
import functools
import gc
import io
import itertools
import marshal
import pickle
import sys
import typing
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable
from types import CellType, CodeType, MethodType, ModuleType
from typing import Any, NamedTuple

from funcvm._functions import contents
from funcvm._native import Function
from funcvm._saving import loading
from funcvm._saving.parts import is_static


class Recipe(NamedTuple):
    """What `__reduce__` returns, in full."""

    make: Callable[..., Any]
    arguments: tuple[Any, ...]
    state: Any = None
    items: Iterable[Any] | None = None
    pairs: Iterable[tuple[Any, Any]] | None = None
    fill: Callable[[Any, Any], object] | None = None


CachedFunction = type(functools.cache(len))
_VIEWS: dict[type, Any] = {
    type(method(kind())): method
    for kind in (dict, OrderedDict)
    for method in (kind.keys, kind.values, kind.items)
}
_DICT_ITERATORS: set[type] = {
    type(order(view(kind())))
    for kind in (dict, OrderedDict)
    for view in (kind.values, kind.items)
    for order in (iter, reversed)
}
_UNREDUCED_FIELDS = {
    AttributeError: ("name",),
    NameError: ("name",),
    SyntaxError: ("msg", "filename", "lineno", "offset", "text", "end_lineno", "end_offset"),
}
"""What an exception's own recipe leaves out."""
_CLASS_MEMBERS = {
    "_FIELD_BASE",
    "TypeVar",
    "classmethod",
    "getset_descriptor",
    "mappingproxy",
    "property",
    "staticmethod",
}
"""The kinds of value, besides classes and functions, that are left to cloudpickle."""


def is_mishandled(value: object) -> bool:
    """Whether `pickle` may take the value without complaint, and not give the same back."""
    kind = type(value)
    if issubclass(kind, BaseException):
        links: Any = value
        has_links = links.__cause__ is not None or links.__context__ is not None
        is_odd = issubclass(kind, (*_UNREDUCED_FIELDS,)) or _may_refuse_own_arguments(kind)
        return has_links or links.__suppress_context__ or is_odd
    if kind is type:
        # cloudpickle would take one of ours apart.
        return value in loading.OWN_CLASSES
    if kind is MethodType:
        # It goes by its function's name, which may find an override, or nothing.
        method: Any = value
        return type(method.__func__) is Function and not _is_found_on_receiver(method)
    return (
        kind in (CellType, super, itertools.count, *_VIEWS, *_DICT_ITERATORS)
        or kind.__name__ == "_FIELD_BASE"
    )


def _is_found_on_receiver(method: MethodType) -> bool:
    found = getattr(type(method.__self__), method.__func__.__name__, None)
    return found is method.__func__


def recipe(value: Any, by_cloudpickle: "ByCloudpickle") -> Recipe | None:
    """None if the value goes by its name."""
    kind = type(value)
    if kind in (tuple, set, frozenset):
        return Recipe(kind, ([*value],))
    if kind is list:
        return Recipe(list, (), items=value)
    if kind is dict:
        return Recipe(dict, (), pairs=value.items())
    if kind in _VIEWS:
        return Recipe(_VIEWS[kind], (*gc.get_referents(value),))
    if kind in _DICT_ITERATORS:
        return _dict_iterator(value)
    if kind is CellType:
        return Recipe(loading.cell, (), contents(value), fill=loading.fill_cell)
    if kind is MethodType:
        return Recipe(loading.method, (value.__func__, value.__self__))
    if kind is super:
        return Recipe(super, (value.__thisclass__, value.__self__))
    if kind is CachedFunction:
        return Recipe(loading.cached, (value.__wrapped__, *value.cache_parameters().values()))
    if kind is CodeType:
        data = marshal.dumps(value)
        return Recipe(loading.host_code, (sys.version_info[:2], zlib.crc32(data), data))
    if kind is itertools.count:
        return count_recipe(value)
    if kind is type and value in loading.OWN_CLASSES:
        return Recipe(loading.own_class, (value.__name__,))
    if kind in (typing.ParamSpec, typing.TypeVarTuple) and not _is_module_global(value):
        has_default = hasattr(value, "has_default") and value.has_default()
        options = {"default": value.__default__} if has_default else {}
        return Recipe(functools.partial(value.__class__, **options), (value.__name__,))
    if kind in (typing.ParamSpecArgs, typing.ParamSpecKwargs):
        return Recipe(kind, (value.__origin__,))
    if kind is functools.cached_property:
        # That of 3.11 has a lock.
        state = {name: held for name, held in vars(value).items() if name != "lock"}
        return Recipe(kind, (value.func,), state)
    if issubclass(kind, BaseException):
        return _exception(value)
    if issubclass(kind, ModuleType) and sys.modules.get(name := value.__name__) is value:
        return Recipe(loading.module, (name,))
    for stream in ("stdout", "stderr", "stdin"):
        if value is getattr(sys, stream):
            return Recipe(loading.module_global, ("sys", stream))
    if issubclass(kind, type) or kind.__name__ in ("function", *_CLASS_MEMBERS):
        return by_cloudpickle.recipe(value)
    return _own_recipe(value)


def _is_module_global(value: Any) -> bool:
    return getattr(sys.modules.get(value.__module__), value.__name__, None) is value


def _own_recipe(value: Any) -> Recipe | None:
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    return None if isinstance(reduced, str) else Recipe(*reduced)


def _dict_iterator(iterator: Any) -> Recipe:
    """Its own recipe is a list of what is left, which misses later changes to the dict's values."""
    _, [remaining] = iterator.__reduce__()
    for table in gc.get_referents(iterator):
        if isinstance(table, dict) and (walk := _walk_of(type(iterator), table, remaining)):
            return Recipe(loading.dict_iterator, (table, len(table), *walk, remaining))
    return Recipe(iter, (remaining,))


def _walk_of(kind: type, table: Any, remaining: list[Any]) -> tuple[Any, Any] | None:
    """The view and the order of an iterator. Only its items tell those of an `OrderedDict`'s."""
    base: Any = OrderedDict if kind is type(iter(OrderedDict())) else dict
    orders: tuple[Any, ...] = iter, reversed
    for view, order in itertools.product((base.items, base.values), orders):
        if type(order(view(table))) is kind:
            tail = [*order(view(table))][len(table) - len(remaining) :]
            if base is dict or [*map(_identity, tail)] == [*map(_identity, remaining)]:
                return view, order
    return None


def _identity(item: Any) -> object:
    return [*map(id, item)] if type(item) is tuple else id(item)


def count_recipe(counter: Any) -> Recipe | None:
    """Later hosts refuse to copy the iterator of an endless loop. Its `repr` has its state."""
    try:
        return Recipe(itertools.count, ast.literal_eval(repr(counter)[len("count") : -1] + ",)"))
    except (ValueError, SyntaxError):
        return _own_recipe(counter)


def _members_in_python(kind: type) -> set[str]:
    return {name for base in kind.__mro__ if not is_static(base) for name in vars(base)}


def _has_own_recipe(kind: type) -> bool:
    return bool(_members_in_python(kind) & {"__reduce__", "__reduce_ex__"})


def _may_refuse_own_arguments(kind: type) -> bool:
    """Whether the class has its own way to be made, and `pickle` would just pass it `args`."""
    return bool(_members_in_python(kind) & {"__init__", "__new__"}) and not _has_own_recipe(kind)


def _exception(exception: BaseException) -> Recipe | None:
    if not (own := _own_recipe(exception)):
        return None
    if _may_refuse_own_arguments(kind := type(exception)):
        is_group = isinstance(exception, BaseExceptionGroup)
        group: Any = exception
        arguments = (group.message, group.exceptions) if is_group else own.arguments
        own = own._replace(make=loading.exception, arguments=(kind, arguments))
    names = (name for base in kind.__mro__ for name in _UNREDUCED_FIELDS.get(base, ()))
    if (fields := {name: getattr(exception, name) for name in names}) and not _has_own_recipe(kind):
        own = own._replace(state={**(own.state or {}), **fields})
    links = exception.__cause__, exception.__context__, exception.__suppress_context__
    return own._replace(state=(own.state, *links), fill=loading.fill_exception)


class ByCloudpickle:
    """Gives the recipes of classes and of the host's functions.

    cloudpickle has no public way to load a class as a new one, so this edits its private recipes.
    `tests/test_cloudpickle.py` states what they must look like, and `pyproject.toml` allows only
    the releases that have passed it.
    """

    @functools.cached_property
    def _pickler(self) -> Any:
        import cloudpickle

        return cloudpickle.CloudPickler(io.BytesIO())

    def recipe(self, value: object) -> Recipe | None:
        reduced = self._pickler.reducer_override(value)
        if reduced is NotImplemented:
            reducer = self._pickler.dispatch_table.get(type(value))
            return Recipe(*reducer(value)) if reducer else None
        found = Recipe(*reduced)
        if found.make.__name__ not in ("_make_skeleton_class", "_make_skeleton_enum"):
            return found
        # Given the class's tracking id, loading would overwrite the original's methods.
        *arguments, _tracking_id, extra = found.arguments
        if isinstance(value, type) and found.make.__name__ == "_make_skeleton_class":
            arguments[-1] = {**arguments[-1], "__qualname__": value.__qualname__}
            if loading.hooks_of(type(value), value.__bases__):
                return found._replace(make=loading.class_without_hooks, arguments=(*arguments,))
        return found._replace(arguments=(*arguments, None, extra))
