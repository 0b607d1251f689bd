"""Compiles for the VM whatever source or tree a piece of host code has CPython compile.

The host's `compile` audit event shows the input, wherever the call is made. An audit hook cannot be
removed, so this module is only imported when it is needed.
"""

import __future__

import functools
import marshal
import operator
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from types import CodeType
from typing import Any

from funcvm import _native

_FUTURE_FLAGS = functools.reduce(
    operator.or_, (getattr(__future__, name).compiler_flag for name in __future__.all_feature_names)
)
_inputs: ContextVar[list[Any] | None] = ContextVar("inputs", default=None)


def _note_input(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "compile" and (inputs := _inputs.get()) is not None:
        inputs.append(arguments[0])


sys.addaudithook(_note_input)


def recompile(make_code: Callable[[], object]) -> CodeType | None:
    """A launcher that does what the result of `make_code` would, if that came from `compile`."""
    inputs: list[Any] = []
    token = _inputs.set(inputs)
    try:
        code = make_code()
    finally:
        _inputs.reset(token)
    if not isinstance(code, CodeType):
        return None
    if _native.behind_launcher(code):
        return code
    # The host has given any warnings already.
    with warnings.catch_warnings(action="ignore"):
        for arguments in _possible_calls(code, inputs):
            if _gives(code, arguments):
                return _native.compile_launcher(*arguments)
    return None


def _possible_calls(code: CodeType, inputs: list[Any]) -> Iterator[tuple[Any, ...]]:
    """The event has no options, and shows a `str` as bytes, in which a coding line would count."""
    flags = code.co_flags & _FUTURE_FLAGS
    for given in reversed(inputs):
        sources = [given, given.decode(errors="replace")] if isinstance(given, bytes) else [given]
        for source in sources:
            for optimize in (-1, 0, 1, 2):
                yield source, code.co_filename, "exec", flags, True, optimize


def _gives(code: CodeType, arguments: tuple[Any, ...]) -> bool:
    with suppress(SyntaxError, TypeError, ValueError):
        return bool(_comparable(compile(*arguments)) == _comparable(code))
    return False


def _comparable(constant: Any) -> Any:
    """A NaN is not equal to itself, and so neither is code that holds one to its twin."""
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=()), _comparable(constant.co_consts)
    if isinstance(constant, tuple | frozenset):
        return type(constant)(map(_comparable, constant))
    return marshal.dumps(constant, 2) if isinstance(constant, float | complex) else constant
