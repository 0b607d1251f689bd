"""What recipes call to make ordinary values, classes and modules.

Saved state names these functions, so their names and parameters are part of the format.
"""

import abc
import collections
import contextvars
import csv
import functools
import importlib
import importlib.util
import io
import itertools
import os
import re
import sys
import weakref
from collections.abc import Callable, Iterator
from types import (
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from funcvm import _native
from funcvm._functions import class_member
from funcvm._saving.parts import is_found_by_name, is_static, needs_only_its_class, static_base


def same(value: Any, *_loaded_first: object) -> Any:
    return value


def made(_header: object, value: Any) -> Any:
    return value


def fill(container: Any, contents: Any) -> None:
    """Completes a built-in container or an ordinary instance that is part of a cycle."""
    if type(container) is list:
        container.extend(contents)
    elif type(container) in (dict, set):
        container.update(contents)
    else:
        attributes = object.__getattribute__(container, "__dict__")
        attributes.clear()
        attributes.update(_interned(contents))


def _interned(attributes: dict[Any, Any]) -> dict[Any, Any]:
    return {sys.intern(key) if type(key) is str else key: it for key, it in attributes.items()}


def new(kind: Any, *arguments: object) -> Any:
    return kind.__new__(kind, *arguments)


def new_with_keywords(kind: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return kind.__new__(kind, *arguments, **keywords)


def with_keywords(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function(*arguments, **keywords)


def mapping_proxy(mapping: Any) -> Any:
    return MappingProxyType(mapping)


def writable(write: Callable[[str], object]) -> object:
    return SimpleNamespace(write=write)


def bare(kind: type, *arguments: object) -> Any:
    """An instance for which only the built-in base's `__new__` has run."""
    return static_base(kind).__new__(kind, *arguments)


def initialized(kind: type, *arguments: object) -> Any:
    """An instance that is made as its built-in base makes them."""
    made, base = bare(kind, *arguments), static_base(kind)
    if base.__init__ is not object.__init__:
        base.__init__(made, *arguments)
    return made


def set_slot(instance: Any, name: str, value: object) -> None:
    static_base(type(instance)).__setattr__(instance, name, value)


def set_state(instance: Any, state: Any) -> None:
    if hasattr(type(instance), "__setstate__"):
        instance.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, None)
    if attributes:
        object.__getattribute__(instance, "__dict__").update(_interned(attributes))
    for name, value in (slots or {}).items():
        setattr(instance, name, value)


def _writer(kind: type, write: str, read: str) -> Any:
    """Items that were read from a built-in container go back into it, past any override."""
    base = static_base(kind)
    is_direct = hasattr(base, write) and getattr(kind, read, None) is getattr(base, read, None)
    return getattr(base if is_direct else kind, write)


def add_items(container: Any, items: list[Any]) -> None:
    append = _writer(type(container), "append", "__iter__")
    for item in items:
        append(container, item)


def add_pairs(container: Any, pairs: list[tuple[Any, Any]]) -> None:
    store = _writer(type(container), "__setitem__", "items")
    for key, value in pairs:
        store(container, key, value)


def member_of(kind: type, name: str) -> Any:
    return vars(kind)[name]


def host_function(code: CodeType, namespace: dict[str, Any], *cells: CellType) -> FunctionType:
    return FunctionType(code, namespace, closure=cells or None)


def new_module(name: str, file: str | None, path: list[str] | None) -> ModuleType:
    module = ModuleType(name)
    if file:
        spec = importlib.util.spec_from_file_location(name, file, submodule_search_locations=path)
        vars(module).update(__spec__=spec, __loader__=spec and spec.loader)
    if path is not None:
        module.__path__ = path
    vars(module)["__builtins__"] = vars(sys.modules["builtins"])
    return module


_BLANK = "__funcvm_blank__"
"""A class has this member from when it is made until it is complete."""


def blank_class(
    metaclass: type, name: str, bases: tuple[type, ...], members: dict[str, Any]
) -> type:
    """The hooks of the classes that come with it have run before, and left their effects."""
    hooks = {
        owner: vars(owner)["__init_subclass__"]
        for base in bases
        for owner in base.__mro__
        if "__init_subclass__" in vars(owner) and not _hook_runs_again(owner)
    }
    try:
        for owner in hooks:
            type.__setattr__(owner, "__init_subclass__", classmethod(same))
        made: type = static_base(metaclass).__new__(metaclass, name, bases, {**members})
    finally:
        for owner, hook in hooks.items():
            type.__setattr__(owner, "__init_subclass__", hook)
    type.__setattr__(made, _BLANK, True)
    if isinstance(made, abc.ABCMeta):
        vars(abc)["_abc_init"](made)
    return made


def _hook_runs_again(owner: type) -> bool:
    """That of an importable class gets to know of a subclass, if it can do without its keywords."""
    hook = vars(owner)["__init_subclass__"]
    return is_static(owner) or (is_found_by_name(owner) and needs_only_its_class(hook))


def known_class(in_script: bool, tracker: tuple[str, str, bool] | None, *parts: Any) -> type:
    """The class that this process has for it, in its script or from cloudpickle, or a blank one."""
    found: Any = None
    if tracker:
        cloudpickle, key, may_reuse = importlib.import_module(tracker[0]), *tracker[1:]
        found = cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.get(key) if may_reuse else None
    if in_script and found is None:
        names = parts[-1]["__qualname__"].split(".")
        found = functools.reduce(lambda it, name: getattr(it, name, None), names, script())
    if not isinstance(found, type):
        found = blank_class(*parts)
    if tracker:
        cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID.setdefault(key, found)
        cloudpickle._DYNAMIC_CLASS_TRACKER_BY_CLASS.setdefault(found, key)
    return found  # type: ignore[no-any-return]


def script() -> Any:
    return sys.modules["__main__"]


def is_blank(kind: type) -> bool:
    return _BLANK in vars(kind)


def own_method(function: Any, receiver: Any, name: str) -> Any:
    """The class may be the running script's, whose function then takes the saved one's place."""
    owner = receiver if isinstance(receiver, type) else type(receiver)
    found: Any = None if any(map(is_blank, owner.__mro__)) else class_member(owner, name)
    found = getattr(found, "__func__", found)
    return MethodType(found if type(found) is type(function) else function, receiver)


def set_member(kind: type, name: str, value: object) -> None:
    if is_blank(kind):
        type.__setattr__(kind, name, value)


def finish_class(kind: Any, virtual_subclasses: list[type]) -> None:
    if is_blank(kind):
        type.__delattr__(kind, _BLANK)
        for subclass in virtual_subclasses:
            abc.ABCMeta.register(kind, subclass)


def enum_member(kind: Any, name: str | None, value: object, *arguments: object) -> Any:
    """One of a class that is being rebuilt is made afresh, and gets its attributes later."""
    if is_blank(kind):
        return bare(kind, *arguments)
    return kind.__members__[name] if name in kind.__members__ else kind(value)


def add_attributes(instance: object, attributes: dict[str, Any]) -> None:
    for name, value in _interned(attributes).items():
        vars(instance).setdefault(name, value)


def context_variable(name: str, *default: object) -> contextvars.ContextVar[Any]:
    return (
        contextvars.ContextVar(name, default=default[0])
        if default
        else contextvars.ContextVar(name)
    )


def set_in_context(context: contextvars.Context, variable: Any, value: object) -> None:
    context.run(variable.set, value)


def fill_cache(cached: Any, calls: list[tuple[Any, Any, Any]], hits: int, misses: int) -> None:
    """Calls it again with each of its keys, over a function that only hands back the result."""
    results = iter([result for *_, result in calls])
    function = _native.opaque_fields(cached)[2]
    _native.set_opaque_fields(cached, (0, (lambda *_, **__: next(results),), 0))
    try:
        for positional, keywords, _ in calls:
            cached(*positional, **keywords)
    finally:
        _native.set_opaque_fields(cached, (hits, function, misses))


def closed_file(name: object, mode: str, encoding: str | None, is_buffered: bool) -> Any:
    """A file like one that has been closed. The file of that name is not touched."""
    with open(os.devnull, mode.replace("x", "w"), -is_buffered, encoding) as file:
        raw: Any = getattr(getattr(file, "buffer", file), "raw", file)
        raw.name = name
    return file


def closed(kind: Callable[[], io.IOBase]) -> io.IOBase:
    with kind() as stream:
        return stream


def weak_reference(is_proxy: bool, *target_and_callback: Any) -> object:
    """With no target, it is one that has died."""
    refer: Any = weakref.proxy if is_proxy else weakref.ref
    return refer(*target_and_callback or [set()])


def match(pattern: re.Pattern[Any], way: str, text: Any, start: int, end: int, skip: int) -> Any:
    if way == "finditer":
        return next(itertools.islice(pattern.finditer(text, start, end), skip, None), None)
    return getattr(pattern, way)(text, start, end)


def advanced(iterator: Iterator[Any], count: int) -> Iterator[Any]:
    collections.deque(itertools.islice(iterator, count), 0)
    return iterator


def table_reader(lines: Iterator[str], line_number: int, dialect: dict[str, Any]) -> Any:
    """It is fed empty lines until it has counted as many as the original."""
    reader = csv.reader(itertools.chain(itertools.repeat("", line_number), lines), **dialect)
    return advanced(reader, line_number)


def set_fields(iterator: object, *fields: object) -> None:
    _native.set_opaque_fields(iterator, fields)


def cycle(rest: Iterator[Any], saved: list[Any]) -> Iterator[Any]:
    made = itertools.cycle(rest)
    _native.opaque_fields(made)[1][0].extend(saved)
    return made


def group(parent: Any, key: object) -> Any:
    kind: Any = type(next(itertools.groupby("a"))[1])
    return kind(parent, key)


def tee(block: object, index: int) -> Any:
    branch: Iterator[Any] = itertools.tee((), 1)[0]
    _native.set_opaque_fields(branch, ((block,),))
    return advanced(branch, index)


def array_view(owner: Any, offset: int, kind: type, *layout: Any) -> Any:
    import numpy

    shape, strides, dtype, is_writeable = layout
    view: Any = numpy.ndarray.__new__(kind, shape, dtype, owner, offset, strides)
    view.flags.writeable = is_writeable and view.flags.writeable
    return view
