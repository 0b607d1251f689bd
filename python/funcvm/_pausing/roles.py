"""Tells the VM which of the host's callables have an understudy or a twin, and which that is."""

import builtins
import contextlib
import functools
from collections.abc import Iterator
from types import CodeType, FunctionType

from funcvm import _native, _versions
from funcvm._functions import inner_code
from funcvm._native import Code, Coroutine, Generator


def assign_roles() -> None:
    """An installation that has no source for the understudies does without them."""
    try:
        from funcvm._pausing import understudies
    except OSError:
        return
    _native.receive_understudies(vars(understudies))
    for original, understudy, *item_methods in [
        (builtins.all, understudies.all_of, "__bool__", "__len__"),
        (builtins.any, understudies.any_of, "__bool__", "__len__"),
        (builtins.max, understudies.greatest, "__lt__", "__gt__"),
        (builtins.min, understudies.least, "__lt__", "__gt__"),
        (builtins.sorted, understudies.sort_copy),
        (builtins.sum, understudies.add_up, "__add__", "__radd__"),
        (dict, understudies.make_dict),
        (functools.reduce, understudies.reduce),
        (list, understudies.make_list),
        (set, understudies.make_set),
        (tuple, understudies.make_tuple),
    ]:
        _native.assign_role(original, "consumer", (understudy, None, *item_methods))
    for kind, name, understudy in [
        (bytes, "join", understudies.join),
        (dict, "update", understudies.update_dict),
        (list, "extend", understudies.extend),
        (list, "sort", understudies.sort),
        (set, "update", understudies.update_set),
        (str, "join", understudies.join),
    ]:
        _native.assign_role(vars(kind)[name], "consumer", (understudy, kind))
    for converter, *details in [
        (abs, understudies.result_of, "__abs__"),
        (bool, understudies.truth_of, "__bool__", "__len__"),
        (float, understudies.float_of, "__float__"),
        (format, understudies.format_of, "__format__", "__str__", "__repr__"),
        (hash, understudies.hash_of, "__hash__"),
        (int, understudies.int_of, "__int__"),
        (iter, understudies.iterator_of, "__iter__"),
        (len, understudies.length_of, "__len__"),
        (repr, understudies.repr_of, "__repr__"),
        (reversed, understudies.result_of, "__reversed__"),
        (round, understudies.result_of, "__round__"),
        (str, understudies.str_of, "__str__", "__repr__"),
    ]:
        _native.assign_role(converter, "converter", tuple(details))
    _native.assign_role(next, "next", ())
    for resumable in (Generator, Coroutine):
        _native.assign_role(resumable.send, "send", ())
        _native.assign_role(resumable.throw, "throw", ())
    _native.assign_role(functools.partial, "partial", ())
    sample = functools.lru_cache(3)(int)
    for _ in range(3):
        sample()
    _native.recognize_cache(sample, int)
    for code in _code_with_twins():
        _native.assign_role(code, "twin", (_twin_code,))


def _code_with_twins() -> Iterator[CodeType]:
    """The standard library's functions in Python whose job is to call the program's."""
    manager, stack = contextlib._GeneratorContextManager, contextlib.ExitStack
    methods = manager.__enter__, manager.__exit__, stack.enter_context, stack.__exit__, stack.close
    for method in (*methods, contextlib.closing.__exit__):
        yield method.__code__
    if not _versions.LOCKS_CACHED_PROPERTIES:
        yield functools.cached_property.__get__.__code__
    for maker in (contextlib.ContextDecorator.__call__, stack._create_cb_wrapper):  # type: ignore[attr-defined]
        yield from inner_code(maker.__code__)
    for code in inner_code(functools.singledispatch.__code__):
        if code.co_name == "wrapper":
            yield code


def _twin_code(function: FunctionType) -> Code | None:
    from funcvm._adopt import adopt

    try:
        code: Code = adopt(function).__code__  # type: ignore[assignment]
    except (OSError, ValueError):
        return None
    fits = code.co_freevars == function.__code__.co_freevars and not function.__kwdefaults__
    return code.replace(co_flags=code.co_flags | _native.UNCOUNTED) if fits else None
