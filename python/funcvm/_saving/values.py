"""Recipes for values of the standard library and NumPy that `pickle` refuses or gets wrong."""

import array
import contextvars
import copy
import csv
import enum
import functools
import gc
import io
import marshal
import operator
import re
import struct
import sys
import types
import typing
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import ContextDecorator
from typing import Any

from funcvm import _native
from funcvm._functions import class_member, inner_code
from funcvm._saving import building, iterators, loading
from funcvm._saving.parts import is_library_class
from funcvm._saving.recipes import PLAIN, Recipe, Step, instance, own_recipe

Rule = Callable[[Any], Recipe | None]

CachedFunction = type(functools.cache(len))
_OVER_MEMBERS = [
    code
    for each in (enum.EnumType.__iter__, enum.EnumType.__reversed__)
    for code in inner_code(each.__code__)
]
"""The code of the generators that loop over an enum."""
_DIALECT = "delimiter doublequote escapechar lineterminator quotechar quoting skipinitialspace"


def refuse(value: object, why: str = "") -> typing.NoReturn:
    raise TypeError(f"cannot pickle {type(value).__name__!r} object{why}")


def _method(method: types.MethodType) -> Recipe:
    """`pickle` goes by its function's name, which may find an override, or nothing."""
    function, receiver = method.__func__, method.__self__
    name = getattr(function, "__name__", "")
    owner = receiver if isinstance(receiver, type) else type(receiver)
    found = class_member(owner, name)
    if getattr(found, "__func__", found) is not function:
        return Recipe(loading.method, (function, receiver))
    if is_library_class(owner):
        # A library's method need not be found by its own qualified name.
        return Recipe(getattr, (receiver, name), (), PLAIN)
    return Recipe(building.own_method, (function, receiver, name), (), PLAIN)


def _builtin_method(method: Any) -> Recipe | None:
    """One that `super()` gave is got that way again, as its name leads to the override."""
    receiver, name = method.__self__, method.__name__
    for owner in (
        *type(receiver).__mro__,
        *(receiver.__mro__ if isinstance(receiver, type) else ()),
    ):
        if name in vars(owner) and getattr(super(owner, receiver), name, None) == method:
            return Recipe(getattr, (Recipe(super, (owner, receiver)), name))
    return own_recipe(method)


def cached_function(cached: Any) -> Recipe:
    def steps() -> Iterator[Step]:
        yield building.add_attributes, cached, {**vars(cached), "cache_parameters": None}
        yield building.fill_cache, cached, [*_cached_calls(cached)], *cached.cache_info()[:2]

    [function] = _native.opaque_fields(cached)[2]
    return Recipe(loading.cached, (function, *cached.cache_parameters().values()), steps())


def _cached_calls(cached: Any) -> Iterator[tuple[Any, Any, Any]]:
    """The arguments and result of each entry, from the one that was used longest ago."""
    [table], *_, [marker] = _native.opaque_fields(cached)
    entries = table.items()
    if cached.cache_info().maxsize is not None:
        # The collector is shown the key, the result and the class of each link, in their order.
        shown = gc.get_referents(cached)
        first = shown[0] is type(cached)
        entries = [shown[at : at + 2] for at in range(first, first + 3 * len(table), 3)]
    for key, result in entries:
        key = key if type(key) is tuple else (key,)
        at = next((at for at, part in enumerate(key) if part is marker), None)
        if cached.cache_parameters()["typed"]:
            count = len(key) // 2 if at is None else at + (len(key) - 2 * at - 1) // 3
            key = key[: len(key) - count]
        keywords = () if at is None else key[at + 1 :]
        yield key[:at], dict(zip(keywords[::2], keywords[1::2], strict=True)), result


def _cached_property(value: Any) -> Recipe:
    # That of 3.11 has a lock.
    state = {name: held for name, held in vars(value).items() if name != "lock"}
    return Recipe(type(value), (value.func,), [(building.set_state, value, state)])


def _host_code(code: types.CodeType) -> Recipe:
    data = marshal.dumps(code)
    return Recipe(loading.host_code, (sys.version_info[:2], zlib.crc32(data), data))


def _type_variable(value: Any) -> Recipe | None:
    if getattr(sys.modules.get(value.__module__), value.__name__, None) is value and (
        value.__module__ not in ("__main__", "__mp_main__")
    ):
        return None
    options = {}
    if hasattr(value, "has_default") and value.has_default():
        options["default"] = value.__default__
    if type(value) is typing.TypeVar:
        options |= {
            name: getattr(value, f"__{name}__") for name in ("bound", "covariant", "contravariant")
        }
    arguments = value.__name__, *getattr(value, "__constraints__", ())
    return Recipe(building.with_keywords, (type(value), arguments, options))


def _match(found: re.Match[Any]) -> Recipe:
    """It is looked for again, in each way that could have found it."""
    pattern, text = found.re, found.string
    tries = [(way, found.pos, 0) for way in ("match", "fullmatch", "search")]
    # Searching from its own start keeps a long list of the results of `finditer` from being slow.
    for way, start, skip in [*tries, ("match", found.start(), 0), ("finditer", found.start(), 1)]:
        arguments = pattern, way, text, start, found.endpos, skip
        if (again := building.match(*arguments)) and again.regs == found.regs:
            return Recipe(building.match, arguments)
    refuse(found)


def _file(file: Any) -> Recipe | None:
    if not file.closed:
        refuse(file, f" while {getattr(file, 'name', 'it')!r} is open")
    mode = getattr(file, "mode", "r")
    encoding = getattr(file, "encoding", None)
    return Recipe(building.closed_file, (file.name, mode, encoding, type(file) is not io.FileIO))


def _memory_file(file: Any) -> Recipe | None:
    return Recipe(building.closed, (type(file),)) if file.closed else own_recipe(file)


def _dialect(table: Any) -> dict[str, Any]:
    return {name: getattr(table.dialect, name) for name in (*_DIALECT.split(), "strict")}


def _table_reader(reader: Any) -> Recipe:
    lines = next(each for each in gc.get_referents(reader) if isinstance(each, Iterator))
    if getattr(lines, "closed", False):
        lines = iter(())
    return Recipe(building.table_reader, (lines, reader.line_num, _dialect(reader)))


def _table_writer(writer: Any) -> Recipe:
    shown = (each for each in gc.get_referents(writer) if not isinstance(each, type))
    file = Recipe(building.writable, (next(filter(callable, shown)),))
    return Recipe(building.with_keywords, (csv.writer, (file,), _dialect(writer)))


def _host_generator(generator: Any) -> Recipe:
    if generator.gi_frame is None:
        return iterators.EXHAUSTED
    if generator.gi_code in _OVER_MEMBERS:
        held = generator.gi_frame.f_locals
        if isinstance(held[".0"], Iterator):
            members = [held["cls"][name] for name in copy.copy(held[".0"])]
            return Recipe(iter, (members,))
    refuse(generator, f": {generator.__qualname__}() runs in CPython, not in the VM")


def decimal_manager(manager: Any) -> Recipe:
    steps = [(building.set_fields, manager, *_native.opaque_fields(manager))]
    return Recipe(sys.modules["decimal"].localcontext, (), steps)


def _catches_warnings(manager: Any) -> bool:
    if (context := getattr(manager, "_saved_context", None)) is not None:
        return manager._module._get_context() is not context
    return getattr(manager, "_filters", manager._module.filters) is not manager._module.filters


PATCHES: dict[tuple[str, str], Callable[[Any], object]] = {
    ("contextlib", "chdir"): lambda manager: manager._old_cwd,
    ("unittest.mock", "_patch"): lambda manager: hasattr(manager, "temp_original"),
    ("unittest.mock", "_patch_dict"): lambda manager: manager._original is not None,
    ("warnings", "catch_warnings"): _catches_warnings,
    ("_py_warnings", "catch_warnings"): _catches_warnings,
}
"""Context managers that change what is borrowed, each with a test of whether it has done so."""


def patch(is_in_force: Callable[[Any], object], manager: object) -> Recipe:
    """A copy would go on without the change, or undo it a second time."""
    if is_in_force(manager):
        refuse(manager, " while its change to the process is in force")
    return instance(manager)


def _weak_table(table: Any) -> Recipe:
    return Recipe(type(table), (), [(type(table).update, table, [*table.items()])])


def _weak_method(reference: Any) -> Recipe:
    if (method := reference()) is None:
        return Recipe(building.weak_reference, (False,))
    return Recipe(weakref.WeakMethod, (method,))


def _context(context: contextvars.Context) -> Recipe:
    steps = [(building.set_in_context, context, *item) for item in context.items()]
    return Recipe(contextvars.Context, (), steps)


def _memory_owner(view: Any) -> Any:
    """The array or buffer that the memory of an array belongs to."""
    owner = base = view
    while base is not None:
        if isinstance(base, (sys.modules["numpy"].ndarray, bytearray, array.array)):
            owner = base
        base = base.obj if type(base) is memoryview else getattr(base, "base", None)
    return owner


def _address(buffer: Any) -> int:
    numpy = sys.modules["numpy"]
    buffer = buffer if isinstance(buffer, numpy.ndarray) else numpy.frombuffer(buffer, "uint8")
    return buffer.__array_interface__["data"][0]  # type: ignore[no-any-return]


def numpy_array(value: Any, whole: Rule) -> Recipe | None:
    """A view stays one. `whole` gives the recipe of an array that owns its memory."""
    numpy, owner = sys.modules["numpy"], _memory_owner(value)
    if isinstance(owner, numpy.memmap) and owner.filename:
        if owner.mode != "r":
            refuse(owner, f" while {owner.filename!r} is open for writing")
        if owner is value:
            order = "C" if value.flags.c_contiguous else "F"
            options = value.dtype, "r", value.offset, value.shape, order
            return Recipe(numpy.memmap, (str(value.filename), *options))
    if (
        owner is value
        or not value.size
        or type(value) not in (numpy.ndarray, numpy.memmap, numpy.recarray)
    ):
        return whole(value)
    if isinstance(owner, numpy.ndarray) and not owner.flags.forc:
        # Its axes are in some other order, which only this keeps.
        axes = sorted(range(owner.ndim), key=lambda axis: -owner.strides[axis])
        memory: Any = Recipe(operator.methodcaller("transpose", axes), (owner,))
    else:
        memory = owner
    layout = value.shape, value.strides, value.dtype, value.flags.writeable
    offset = _address(value) - _address(owner)
    return Recipe(building.array_view, (memory, offset, type(value), *layout))


def _of_attributes(*names: str) -> Rule:
    return lambda value: Recipe(type(value), tuple(getattr(value, name) for name in names))


def _of_referents(make: Callable[..., object]) -> Rule:
    return lambda value: Recipe(make, (*gc.get_referents(value),))


def _descriptor(value: Any) -> Recipe:
    """From 3.15 all classes share those of `__dict__` and `__weakref__`, so any can give them."""
    owner, name = value.__objclass__, value.__name__
    return Recipe(building.member_of, (owner if name in vars(owner) else ContextDecorator, name))


RULES: dict[type, Rule] = {
    **iterators.RULES,
    **{
        type(view(kind())): _of_referents(view)
        for kind in (dict, OrderedDict)
        for view in (kind.keys, kind.values, kind.items)
    },
    **dict.fromkeys((typing.TypeVar, typing.ParamSpec, typing.TypeVarTuple), _type_variable),
    **dict.fromkeys((typing.ParamSpecArgs, typing.ParamSpecKwargs), _of_attributes("__origin__")),
    **dict.fromkeys((types.BuiltinMethodType, types.MethodWrapperType), _builtin_method),
    **dict.fromkeys((classmethod, staticmethod), _of_attributes("__func__")),
    **dict.fromkeys((types.GetSetDescriptorType, types.MemberDescriptorType), _descriptor),
    **dict.fromkeys((io.TextIOWrapper, io.FileIO, io.BufferedRandom), _file),
    **dict.fromkeys((io.BufferedReader, io.BufferedWriter), _file),
    **dict.fromkeys((io.StringIO, io.BytesIO), _memory_file),
    **dict.fromkeys((weakref.WeakKeyDictionary, weakref.WeakValueDictionary), _weak_table),
    weakref.WeakSet: lambda held: Recipe(type(held), (), [(type(held).update, held, [*held])]),
    weakref.WeakMethod: _weak_method,
    contextvars.Context: _context,
    types.CodeType: _host_code,
    types.GeneratorType: _host_generator,
    types.MappingProxyType: _of_referents(building.mapping_proxy),
    types.MethodType: _method,
    types.TracebackType: lambda _: Recipe(None, (None,)),
    functools.cached_property: _cached_property,
    property: _of_attributes("fget", "fset", "fdel", "__doc__"),
    re.Match: _match,
    struct.Struct: _of_attributes("format"),
    super: _of_attributes("__thisclass__", "__self__"),
    type(csv.reader(())): _table_reader,
    type(csv.writer(io.StringIO())): _table_writer,
}
