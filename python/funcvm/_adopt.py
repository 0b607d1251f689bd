"""Gives a CPython function a twin in the VM, compiled from the function's source.

A twin is a VM function with the original's globals, cells, defaults and attributes.
CPython's compiler is used here only to check that the source is still that of the function.
"""

import __future__

import ast
import dis
import functools
import inspect
import tokenize
import types
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from funcvm import _assertions, _native
from funcvm._functions import copy_attributes, inner_code
from funcvm._listing import get_instructions

_Adoptable = TypeVar("_Adoptable")

_FUTURE_FLAGS = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag


def adopt(function: _Adoptable) -> _Adoptable:
    """Return a VM function with the globals, cells, defaults and attributes of `function`.

    A bound method, class method or static method gives one of the same kind, and a VM function is
    returned as it is. Raises OSError if there is no source, and ValueError if it has changed.
    """
    original: Any = function
    twin: object
    if type(original) is _native.Function:
        twin = original
    elif type(original) is types.FunctionType:
        twin = twin_with(adopt_code(original.__code__, original), original)
    elif type(original) is types.MethodType:
        twin = types.MethodType(adopt(original.__func__), original.__self__)
    elif type(original) in (classmethod, staticmethod):
        twin = type(original)(adopt(original.__func__))
    else:
        is_decorated = isinstance(original, property) or hasattr(original, "__wrapped__")
        hint = ": put @funcvm.adopt directly above the def" if is_decorated else ""
        raise TypeError(f"adopt() needs a function written in Python, not {original!r}{hint}")
    return cast(_Adoptable, twin)


def twin_with(code: _native.Code, function: types.FunctionType) -> _native.Function:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    twin = _native.Function(
        code,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        tuple(cells[name] for name in code.co_freevars) or None,
    )
    copy_attributes(function, twin)
    return twin


def adopt_code(code: types.CodeType, function: types.FunctionType | None = None) -> _native.Code:
    """What a twin runs, as does a VM function once VM code has set its `__code__` to CPython's."""
    return _native.vm_code_for(code) or _recompile(code, source_around(code, function))


def source_around(code: types.CodeType, function: types.FunctionType | None = None) -> str:
    """The text of the file, cell or interactive input that holds `code`."""
    name, filename = code.co_qualname, code.co_filename
    try:
        if function and filename.startswith("<frozen ") and "__file__" in function.__globals__:
            with tokenize.open(function.__globals__["__file__"]) as file:
                return file.read()
        return "".join(inspect.findsource(function or code)[0])
    except OSError as error:
        reason = f"its source is not available from {filename}"
        raise OSError(f"cannot adopt {name}: {reason}") from error


def _recompile(original: types.CodeType, source: str) -> _native.Code:
    """Compile the whole file, since a function's meaning depends on the blocks around it."""
    name, filename = original.co_qualname, original.co_filename
    changed = ValueError(f"cannot adopt {name}: the source in {filename} no longer matches it")
    # A cell of a notebook may await outside any function.
    flags = original.co_flags & _FUTURE_FLAGS | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings(action="ignore"):
            span = _locate(original, source, flags)
            module = _compile_in_vm(source, filename, flags)
    except SyntaxError as error:
        raise changed from error
    candidates = dict(namesakes(original, module, get_instructions))
    if span is None or not candidates:
        raise changed
    code: _native.Code = candidates[span] if len(candidates) > 1 else candidates.popitem()[1]
    # `types.coroutine` sets this flag after compiling.
    return code.replace(co_flags=code.co_flags | original.co_flags & inspect.CO_ITERABLE_COROUTINE)


def _locate(original: types.CodeType, source: str, flags: int) -> dis.Positions | None:
    """The span of the definition in `source` that CPython compiles to `original`."""
    for module in _host_compilations(original, source, flags):
        for span, candidate in namesakes(original, module, dis.get_instructions):
            if is_same(candidate, original):
                return span
    return None


def _host_compilations(original: types.CodeType, source: str, flags: int) -> Iterator[Any]:
    filename = original.co_filename
    yield _compile_on_host(source, filename, flags)
    # Notebooks compile one statement at a time, which can give different instructions.
    for statement in ast.parse(source, filename).body:
        if original.co_firstlineno <= (statement.end_lineno or 0):
            yield compile(ast.Module([statement], []), filename, "exec", flags, dont_inherit=True)
            return


# Adopting one function of a file is often followed by adopting the next.
@functools.lru_cache(maxsize=4)
def _compile_on_host(source: str, filename: str, flags: int) -> Any:
    return compile(source, filename, "exec", flags, dont_inherit=True)


@functools.lru_cache(maxsize=4)
def _compile_in_vm(source: str, filename: str, flags: int) -> _native.Code:
    return _native.compile(source, filename, "exec", flags, dont_inherit=True)


def namesakes(
    original: types.CodeType, module: Any, instructions: Callable[[Any], Iterable[Any]]
) -> Iterator[tuple[dis.Positions, Any]]:
    """The code in `module` with the name and line of `original`, each with its definition's span.

    There are several if lambdas share a line.
    """
    wanted = (original.co_qualname, original.co_firstlineno)
    pending = [module]
    while pending:
        parent = pending.pop()
        nested = inner_code(parent)
        pending.extend(nested)
        found = {id(code) for code in nested if (code.co_qualname, code.co_firstlineno) == wanted}
        for instruction in instructions(parent) if found else ():
            if id(instruction.argval) in found:
                yield instruction.positions, instruction.argval


def is_same(candidate: types.CodeType, original: types.CodeType) -> bool:
    if _has_rewritten_assertions(original):
        return inspect.getargs(candidate) == inspect.getargs(original)
    original = original.replace(co_flags=original.co_flags & ~inspect.CO_ITERABLE_COROUTINE)
    return candidate == original and list(candidate.co_positions()) == list(original.co_positions())


def _has_rewritten_assertions(code: types.CodeType) -> bool:
    nested = map(_has_rewritten_assertions, inner_code(code))
    return _assertions.HELPER in code.co_names or any(nested)
