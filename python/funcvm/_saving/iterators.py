"""Recipes for the host's iterators that cannot be pickled, or not on every host."""

import ast
import functools
import gc
import itertools
import math
import re
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from funcvm._native import opaque_fields
from funcvm._saving import building, loading
from funcvm._saving.recipes import PLAIN, Recipe, own_recipe

EXHAUSTED = Recipe(iter, ((),))


def _dict_iterator(iterator: Any) -> Recipe:
    """Its own recipe is a list of what is left, which misses later changes to the dict's values."""
    _, [remaining] = iterator.__reduce__()
    for table in gc.get_referents(iterator):
        if isinstance(table, dict) and (walk := _walk_of(type(iterator), table, remaining)):
            return Recipe(loading.dict_iterator, (table, len(table), *walk, remaining))
    return Recipe(iter, (remaining,), standing=PLAIN)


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


def _count(counter: Any) -> Recipe:
    text = repr(counter)[len("count") : -1] + ",)"
    try:
        return Recipe(itertools.count, ast.literal_eval(text))
    except (ValueError, SyntaxError):
        # It counts in numbers of some other class, and has only those to show the collector.
        numbers = [each for each in gc.get_referents(counter) if not isinstance(each, type)]
        return Recipe(itertools.count, (*numbers,))


def _with_fields(iterator: Any, arguments: tuple[Any, ...], *fields: object) -> Recipe:
    return Recipe(type(iterator), arguments, [(building.set_fields, iterator, *fields)])


def _all_fields(*arguments: object) -> Callable[[Any], Recipe]:
    """For a class whose state is all in fields that can be written."""
    return lambda iterator: _with_fields(iterator, arguments, *opaque_fields(iterator))


def _of_its_fields(iterator: Any) -> Recipe:
    """For a class whose fields are the two objects that it was made of."""
    [first], [second] = opaque_fields(iterator)
    return Recipe(type(iterator), (first, second))


def _while(iterator: Any) -> Recipe:
    [test], [source], has_turned = opaque_fields(iterator)
    return _with_fields(iterator, (test, source), has_turned)


def _accumulate(iterator: Any) -> Recipe:
    total, [source], function, initial = opaque_fields(iterator)
    return _with_fields(iterator, (source, *function), total, initial)


def _batched(iterator: Any) -> Recipe:
    source, size, *strict = opaque_fields(iterator)
    kind: Any = type(iterator)
    make = functools.partial(kind, strict=True) if any(strict) else kind
    return Recipe(make, (*source, size)) if source else EXHAUSTED


def _cycle(iterator: Any) -> Recipe:
    source, [saved], index = opaque_fields(iterator)
    if source:
        return Recipe(building.cycle, (*source, [*saved]))
    return Recipe(itertools.cycle, (saved[index:] + saved[:index],))


def _repeat(iterator: Any) -> Recipe:
    [item], count = opaque_fields(iterator)
    return _with_fields(iterator, (item,), count)


def _zip_longest(iterator: Any) -> Recipe:
    active, sources, [filler] = opaque_fields(iterator)
    sources = [() if source is None else source for source in sources] if active else []
    return Recipe(functools.partial(itertools.zip_longest, fillvalue=filler), (*sources,))


def _groupby(iterator: Any) -> Recipe:
    [source], [key], *progress, _ = opaque_fields(iterator)
    return _with_fields(iterator, (source, key), *progress)


def _group(group: Any) -> Recipe:
    [parent], [key] = opaque_fields(group)
    is_current = opaque_fields(parent)[-1] == id(group)
    return Recipe(building.group, (parent, key)) if is_current else EXHAUSTED


def _combinatorial(iterator: Any) -> Recipe:
    """It is started again, and goes past as many results as its indices show it to have given."""
    [pool], indices, result, *length, has_stopped = opaque_fields(iterator)
    kind, size = type(iterator), len(pool)
    if has_stopped:
        return EXHAUSTED
    rank = 0
    if kind is itertools.combinations_with_replacement:
        indices, size = [index + at for at, index in enumerate(indices)], size + len(indices) - 1
    for at, index in enumerate(indices):
        if kind is itertools.product:
            rank = rank * len(pool[at]) + index
        elif kind is itertools.permutations:
            rank = rank * (size - at) + index - sum(earlier < index for earlier in indices[:at])
        else:
            rank += math.comb(size - 1 - index, len(indices) - at)
    if result and kind not in (itertools.product, itertools.permutations):
        rank = math.comb(size, len(indices)) - 1 - rank
    arguments = pool if kind is itertools.product else (pool, *length)
    return Recipe(kind, arguments, [(building.advanced, iterator, rank + 1 if result else 0)])


def _matches(iterator: Any) -> Recipe | None:
    """For `finditer`, which is made as any `iter` of a function and a sentinel is."""
    reduced = iterator.__reduce__()
    scanner = getattr(reduced[1][0], "__self__", None)
    if type(scanner).__name__ != "SRE_Scanner":
        return own_recipe(iterator)
    [pattern], beginning, start, end, [text] = opaque_fields(scanner)
    widest = ord(max(text, default="a")) if isinstance(text, str) else 0
    width = 1 if widest < 0x100 else 2 if widest < 0x10000 else 4
    if not start:
        return EXHAUSTED
    if not vars(re)["_parser"].parse(pattern.pattern, pattern.flags).getwidth()[0]:
        raise TypeError("cannot pickle the finditer of a pattern that can match nothing")
    return Recipe(
        pattern.finditer, (text, (start - beginning) // width, (end - beginning) // width)
    )


def _tee(branch: Any) -> Recipe:
    [block], index = opaque_fields(branch)
    return Recipe(building.tee, (block, index))


def _tee_block(block: Any) -> Recipe:
    """The branches of a `tee` share a chain of these, which keep the items that were read."""
    [source], count, following = opaque_fields(block)
    items = [each for each in gc.get_referents(block) if each is not type(block)][1 : 1 + count]
    return Recipe(type(block), (source, items, following[0] if following else None))


_BY_NAME: dict[str, Callable[[Any], Recipe | None]] = {
    "accumulate": _accumulate,
    "batched": _batched,
    "chain": _all_fields(),
    "combinations": _combinatorial,
    "combinations_with_replacement": _combinatorial,
    "compress": _of_its_fields,
    "count": _count,
    "cycle": _cycle,
    "dropwhile": _while,
    "filterfalse": _of_its_fields,
    "groupby": _groupby,
    "islice": _all_fields((), None),
    "pairwise": _all_fields(()),
    "permutations": _combinatorial,
    "product": _combinatorial,
    "repeat": _repeat,
    "starmap": _of_its_fields,
    "takewhile": _while,
    "_tee": _tee,
    "_tee_dataobject": _tee_block,
    "zip_longest": _zip_longest,
}
RULES: dict[type, Callable[[Any], Recipe | None]] = {
    **{vars(itertools)[name]: rule for name, rule in _BY_NAME.items() if name in vars(itertools)},
    **{
        type(order(view(kind()))): _dict_iterator
        for kind in (dict, OrderedDict)
        for view in (kind.values, kind.items)
        for order in (iter, reversed)
    },
    type(next(itertools.groupby("a"))[1]): _group,
    type(iter(int, 1)): _matches,
}
