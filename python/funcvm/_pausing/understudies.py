"""Versions in Python of the host's builtins, which executions run where those would call VM code.

Each makes the calls that the original makes, in the same order, and lets go of each item as early.
Errors are the host's own: it is handed something harmless that goes wrong in the same way.

The VM runs these functions in its own way:

- They take no steps, and their frames are hidden. Nested functions and comprehensions would be
  neither, so there are none.
- `for` takes an iterator, and does not call `iter` on it.
- A builtin that they call may have its understudy in turn. Through `call` it is the host's own.

Saved executions hold these functions' code, and find its globals here by name. So none of those
may be removed, or change its parameters.
"""

# ruff: noqa: SIM113
import functools
from collections.abc import Callable, Iterator
from itertools import repeat
from math import isfinite
from operator import call, length_hint
from struct import calcsize
from sys import maxsize
from typing import Any

from funcvm import _native, _versions
from funcvm._native import (
    bound_special_method,
    is_iterator,
    is_small_int,
    next_index,
    remember_result,
)
from funcvm._pausing.hiding import hide_functions

Method = Callable[..., Any]

_LONGEST = 2 ** (8 * calcsize("l") - 1) - 1
_SHORTEST = -_LONGEST - 1
_HASHED = set, frozenset, dict
_FIRST_ELEMENT = "dictionary update sequence element #0"


class _Nothing:
    """Stands for an argument that was not given. Unlike an `object()`, a class survives saving."""


_PLACEHOLDER = getattr(functools, "Placeholder", _Nothing)


# The next item of an iterator


def next_or(iterator: Iterator[Any], default: Any, /) -> Any:
    for item in iterator:
        return item
    return default


def next_of_simple_map(function: Method, iterator: Iterator[Any]) -> Any:
    item = next(iterator)
    return function(item)


def next_of_map(function: Method, iterators: tuple[Any, ...], is_strict: bool) -> Any:
    items = _next_of_each(iterators, is_strict, (map, max))
    return function(*items)


def next_of_zip(iterators: tuple[Any, ...], is_strict: bool) -> Any:
    return tuple(_next_of_each(iterators, is_strict, (zip,)))


def _next_of_each(iterators: tuple[Any, ...], is_strict: bool, maker: tuple[Any, ...]) -> list[Any]:
    items: list[Any] = []
    for iterator in iter(iterators):
        item = next(iterator, _Nothing) if is_strict else next(iterator)
        if item is _Nothing and is_strict:
            break
        items.append(item)
    else:
        return items
    # The host is given as many iterables, of lengths that differ in the same way.
    likenesses: list[tuple[int, ...]] = [(0,)] * len(items) + [()]
    for iterator in iter(() if items else iterators[1:]):
        for _ in iterator:
            likenesses.append((0,))
            break
        else:
            likenesses.append(())
            continue
        break
    unequal: list[Any] = next(call(*maker, *likenesses, strict=True))
    return unequal


def next_of_filter(function: Method | None, iterator: Iterator[Any]) -> Any:
    while True:
        item = next(iterator)
        if item if function is None or function is bool else function(item):
            return item
        del item


def next_of_enumerate(enumerator: Any, iterator: Iterator[Any]) -> Any:
    item = next(iterator)
    return next_index(enumerator), item


# Gathering items


def extend(items: list[Any], iterable: Any, /) -> None:
    if type(iterable) is list or type(iterable) is tuple:
        items += iterable
        return
    iterator = iter(iterable)
    length_hint(iterable)
    for item in iterator:
        items.append(item)


def make_list(iterable: Any, /) -> list[Any]:
    items: list[Any] = []
    extend(items, iterable)
    return items


def make_tuple(iterable: Any, /) -> tuple[Any, ...]:
    items = []
    iterator = iter(iterable)
    if _versions.TUPLE_ASKS_FOR_LENGTH:
        length_hint(iterable)
    for item in iterator:
        items.append(item)
    return tuple(items)


def update_set(members: set[Any], iterable: Any, /) -> None:
    if issubclass(type(iterable), _HASHED):
        return call(members.update, iterable)
    for item in iter(iterable):
        members.add(item)
        del item
    return None


def make_set(iterable: Any, /) -> set[Any]:
    members: set[Any] = set()
    update_set(members, iterable)
    return members


def update_dict(entries: dict[Any, Any], pairs: Any, /, **keywords: Any) -> None:
    if _may_be_mapping(pairs):
        return call(entries.update, pairs, **keywords)
    index = 0
    for pair in iter(pairs):
        try:
            entries.update((pair,))
        except (TypeError, ValueError) as error:
            _renumber(error, index)
            raise
        index += 1
        del pair
    return entries.update(keywords)


def _may_be_mapping(pairs: Any) -> bool:
    """The host looks for `keys` once, so this must not run any of the program's code to find it."""
    for kind in iter(type(pairs).__mro__):
        members = vars(kind)
        if "keys" in members or "__getattr__" in members:
            return True
        if type(members.get("__getattribute__", object.__init__)) is not type(object.__init__):
            return True
    return hasattr(pairs, "keys")


def _renumber(error: Exception, index: int) -> None:
    """The host has been given one pair at a time, so it takes each for the first."""
    element = f"{_FIRST_ELEMENT[:-1]}{index}"
    notes = vars(error).get("__notes__")
    if notes and _FIRST_ELEMENT in notes[-1]:
        notes[-1] = notes[-1].replace(_FIRST_ELEMENT, element)
    elif error.__traceback__ is None and _FIRST_ELEMENT in str(error):
        error.args = (str(error).replace(_FIRST_ELEMENT, element),)


def make_dict(pairs: Any, /, **keywords: Any) -> dict[Any, Any]:
    entries: dict[Any, Any] = {}
    update_dict(entries, pairs, **keywords)
    return entries


def join(separator: Any, iterable: Any, /) -> Any:
    try:
        iterator = iter(iterable)
    except TypeError:
        iterator = None
    return separator.join(None if iterator is None else make_list(iterator))


def take(iterable: Any, count: int) -> Iterator[Any]:
    """At most so many items, for an unpacking."""
    return iter(_first(iter(iterable), count))


def take_all(iterable: Any, count: int) -> Iterator[Any]:
    """The items for an unpacking that has so many targets before its starred one."""
    iterator = iter(iterable)
    items = _first(iterator, count)
    if len(items) == count:
        extend(items, iterator)
    return iter(items)


def _first(iterator: Iterator[Any], count: int) -> list[Any]:
    items = []
    if count:
        for item in iterator:
            items.append(item)
            if len(items) == count:
                break
    return items


# Searching and folding


def any_of(iterable: Any, /) -> bool:
    for item in iter(iterable):
        if item:
            return True
        del item
    return False


def all_of(iterable: Any, /) -> bool:
    for item in iter(iterable):
        if not item:
            return False
        del item
    return True


def contains(iterable: Any, wanted: Any) -> bool:
    for item in iter(iterable):
        if item is wanted or item == wanted:
            return True
        del item
    return False


def least(first: Any, /, *others: Any, key: Any = None, default: Any = _Nothing) -> Any:
    return _extreme(min, first, others, key, default)


def greatest(first: Any, /, *others: Any, key: Any = None, default: Any = _Nothing) -> Any:
    return _extreme(max, first, others, key, default)


def _extreme(original: Method, first: Any, others: tuple[Any, ...], key: Any, default: Any) -> Any:
    if others and default is not _Nothing:
        return original(0, 0, default=0)
    has_best, is_least = False, original is min
    best = best_rank = None
    for item in iter((first, *others) if others else first):
        rank = item if key is None else key(item)
        if not has_best or (rank < best_rank if is_least else rank > best_rank):
            best_rank, best, has_best = rank, item, True
        del item, rank
    if has_best:
        return best
    return original(()) if default is _Nothing else default


def reduce(function: Method, iterable: Any, result: Any = _Nothing, /) -> Any:
    try:
        iterator = iter(iterable)
    except TypeError:
        iterator = None
    if iterator is None:
        return call(functools.reduce, function, None)  # type: ignore[arg-type]
    for item in iterator:
        if result is _Nothing:
            result = item
        else:
            # The host keeps both arguments until it has the next two.
            left = result
            right = item
            result = function(left, right)
    return call(functools.reduce, function, ()) if result is _Nothing else result


def add_up(iterable: Any, /, start: Any = 0) -> Any:
    """The host goes through stages, each for one kind of total, and never back to an earlier."""
    iterator = iter(iterable)
    if type(start) is not int and issubclass(type(start), (str, bytes, bytearray)):
        return call(sum, (), start)
    total, has_ended = start, False
    if _versions.COMPENSATES_SUMS:
        if is_small_int(total) or (type(total) is int and _SHORTEST <= total <= _LONGEST):
            total, has_ended = _add_ints(iterator, total)
        if type(total) is float and not has_ended:
            total, has_ended = _add_floats(iterator, total)
        if type(total) is complex and not has_ended and _versions.COMPENSATES_ALL_SUMS:
            total, has_ended = _add_complex_numbers(iterator, total)
    if not has_ended:
        for item in iterator:
            total = total + item
            del item
    return total


def _add_ints(iterator: Iterator[Any], total: Any) -> tuple[Any, bool]:
    """Each stage gives the total, and whether the items have ended."""
    for item in iterator:
        total = total + item
        # The first line is a quick test for the commonest case.
        if not (
            (is_small_int(item) and is_small_int(total))
            or (
                (type(item) is int or type(item) is bool)
                and _SHORTEST <= item <= _LONGEST
                and _SHORTEST <= total <= _LONGEST
            )
        ):
            return total, False
    return total, True


def _add_floats(iterator: Iterator[Any], total: float) -> tuple[Any, bool]:
    """`lost` is the sum of what rounding has taken from the total."""
    lost = 0.0
    for item in iterator:
        if type(item) is not float:
            if not issubclass(type(item), int):
                return _restored(total, lost) + item, False
            if not _versions.COMPENSATES_ALL_SUMS:
                if not _SHORTEST <= int.__index__(item) <= _LONGEST:
                    return _restored(total, lost) + item, False
                total, item = total + int.__float__(item), None
                continue
            item = int.__float__(item)
        rounded = total + item
        is_larger = (total if total > 0.0 else -total) >= (item if item > 0.0 else -item)
        lost += (total - rounded) + item if is_larger else (item - rounded) + total
        total = rounded
    return _restored(total, lost), True


def _add_complex_numbers(iterator: Iterator[Any], total: complex) -> tuple[Any, bool]:
    real, imaginary = (total.real, 0.0), (total.imag, 0.0)
    for item in iterator:
        if type(item) is complex:
            real, imaginary = _added(*real, item.real), _added(*imaginary, item.imag)
        elif issubclass(type(item), float):
            real = _added(*real, float.__float__(item))
        elif issubclass(type(item), int):
            real = _added(*real, int.__float__(item))
        else:
            return complex(_restored(*real), _restored(*imaginary)) + item, False
        del item
    return complex(_restored(*real), _restored(*imaginary)), True


def _added(total: float, lost: float, item: float) -> tuple[float, float]:
    larger, smaller = (total, item) if abs(total) >= abs(item) else (item, total)
    return total + item, lost + ((larger - (total + item)) + smaller)


def _restored(total: float, lost: float) -> float:
    return total + lost if lost and isfinite(lost) else total


def sort_copy(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> list[Any]:
    items = make_list(iterable)
    sort(items, key=key, reverse=reverse)
    return items


def sort(items: list[Any], /, *, key: Any = None, reverse: Any = False) -> None:
    """As in the host, the list is empty meanwhile."""
    if key is None or type(reverse) is not bool:
        return call(items.sort, key=key, reverse=reverse)
    own, ranks = items.copy(), []
    items.clear()
    try:
        for item in iter(own):
            ranks.append(key(item))
        own.sort(key=functools.partial(next, iter(ranks)), reverse=reverse)
    finally:
        is_modified = items.__sizeof__() > [].__sizeof__()
        items[:] = own
    if is_modified:
        own = [0]
        own.sort(key=own.append)  # type: ignore[arg-type]
    return None


# Wrappers of functions


def call_partial(partial: Any, /, *args: Any, **keywords: Any) -> Any:
    given, rest = [], iter(args)
    for value in iter(partial.args):
        if value is _PLACEHOLDER and (value := next(rest, _Nothing)) is _Nothing:
            return call(partial, *args, **keywords)
        given.append(value)
    return partial.func(*given, *rest, **(partial.keywords | keywords))


def call_and_remember(cache: Any, function: Method, /, *args: Any, **keywords: Any) -> Any:
    result = function(*args, **keywords)
    remember_result(cache, result, args, keywords)
    return result


# Special methods


def construct(kind: Any, /, *args: Any, **keywords: Any) -> Any:
    instance = kind.__new__(kind, *args, **keywords)
    if type.__subclasscheck__(kind, type(instance)):
        result = bound_special_method(instance, "__init__")(*args, **keywords)
        if result is not None:
            type(_answering(instance, "__init__", result))()
    return instance


def read_or_fall_back(fallback: Method, owner: Any, name: str, read: Method, *args: Any) -> Any:
    try:
        return read(*args)
    except AttributeError:
        pass
    return fallback(owner, name)


def _answering(owner: Any, name: str, result: Any) -> Any:
    """An object that is named like `owner`, and whose special method gives this result."""
    kind, answer = type(owner), staticmethod(functools.partial(next, repeat(result)))
    members = {name: answer, "__qualname__": kind.__qualname__, "__module__": kind.__module__}
    return object.__new__(type(kind.__name__, (), members))


def result_of(name: str, method: Method, owner: Any, /) -> Any:
    return method(owner)


def truth_of(name: str, method: Method, owner: Any, /) -> bool:
    return True if owner else False  # noqa: SIM210


def length_of(name: str, method: Method, owner: Any, /) -> int:
    result = method(owner)
    is_usual = type(result) is int and 0 <= result <= maxsize
    return result if is_usual else len(_answering(owner, name, result))


def hash_of(name: str, method: Method, owner: Any, /) -> int:
    result = method(owner)
    is_usual = type(result) is int and -maxsize <= result <= maxsize and result != -1
    return result if is_usual else hash(_answering(owner, name, result))


def int_of(name: str, method: Method, owner: Any, /) -> int:
    result = method(owner)
    return result if type(result) is int else int(_answering(owner, name, result))


def float_of(name: str, method: Method, owner: Any, /) -> float:
    result = method(owner)
    return result if type(result) is float else float(_answering(owner, name, result))


def iterator_of(name: str, method: Method, owner: Any, /) -> Any:
    result = method(owner)
    return result if is_iterator(result) else iter(_answering(owner, name, result))


def repr_of(name: str, method: Method, owner: Any, /) -> str:
    result = method(owner)
    return result if type(result) is str else repr(_answering(owner, name, result))


def str_of(name: str, method: Method, owner: Any, /) -> str:
    result = method(owner)
    return result if type(result) is str else str(_answering(owner, name, result))


def format_of(name: str, method: Method, owner: Any, specification: Any = "", /) -> str:
    if type(specification) is not str or (specification and name != "__format__"):
        return call(format, owner, specification)
    if name != "__format__":
        return str(owner)
    result = method(owner, specification)
    return result if type(result) is str else format(_answering(owner, name, result))


def format_field(value: Any, conversion: int, specification: str) -> str:
    if conversion:
        value = str(value) if conversion == 1 else repr(value)
    return format(value, specification)


hide_functions(globals(), _native.UNCOUNTED)
