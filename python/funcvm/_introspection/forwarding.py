"""Forwarders: code that takes given parameters, and passes their values to a *body*.

A forwarder is compiled from a syntax tree once for each shape of parameters, and then given names.
The body is in its one cell, whose name no source can spell.
"""

import ast
import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any, NamedTuple, Self

from funcvm import _native
from funcvm._functions import inner_code

FILENAME = "<made by funcvm>"
# The flags of a code object that say what calling it gives.
KIND_FLAGS = (
    inspect.CO_GENERATOR
    | inspect.CO_COROUTINE
    | inspect.CO_ITERABLE_COROUTINE
    | inspect.CO_ASYNC_GENERATOR
)
_BODY, _RELAY, _ITEM = ".body", ".relay", ".item"


def forwarder(names: Sequence[list[str]], kind: int, name: str, qualname: str) -> _native.Code:
    """`names` has a list for each of `inspect.Parameter`'s kinds, in their order."""
    positional_only, either, star, keyword_only, double_star = names
    positional = positional_only + either
    template = _template(len(positional), len(star), len(keyword_only), len(double_star), kind)
    constants = template.constants
    if keyword_only:
        constants = tuple([_renamed(constant, keyword_only) for constant in constants])
    return template.code.replace(
        co_name=name,
        co_qualname=qualname,
        co_varnames=(*positional, *keyword_only, *star, *double_star, *template.variables),
        co_posonlyargcount=len(positional_only),
        co_consts=constants,
    )


class _Template(NamedTuple):
    """A forwarder whose keyword-only parameters are named by their indexes."""

    code: _native.Code
    constants: tuple[object, ...]
    variables: tuple[str, ...]
    """Those that are no parameters."""


def _renamed(constant: object, keywords: list[str]) -> object:
    if type(constant) is tuple:
        return tuple([keywords[int(index)] for index in constant])
    return keywords[int(constant)] if type(constant) is str else constant


@functools.lru_cache(256)
def _template(count: int, star: int, keyword_count: int, double_star: int, kind: int) -> _Template:
    positional = [f"p{index}" for index in range(count)]
    keywords = [str(index) for index in range(keyword_count)]
    parameters = ast.arguments(
        posonlyargs=[],
        args=[ast.arg(name) for name in positional],
        vararg=ast.arg("args") if star else None,
        kwonlyargs=[ast.arg(name) for name in keywords],
        kw_defaults=[None] * keyword_count,
        kwarg=ast.arg("kwargs") if double_star else None,
        defaults=[],
    )
    call = ast.Call(
        _load(_BODY),
        [*map(_load, positional), *[ast.Starred(_load("args"), ast.Load())] * star],
        [ast.keyword(name, _load(name)) for name in keywords]
        + [ast.keyword(None, _load("kwargs"))] * double_star,
    )
    is_async = kind & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR)
    made = _definition(ast.AsyncFunctionDef if is_async else ast.FunctionDef, parameters)
    made.body = _statements(call, kind)
    maker = _definition(
        ast.FunctionDef, ast.arguments([], [ast.arg(_BODY)], None, [], [], None, [])
    )
    maker.body = [made]
    module = ast.fix_missing_locations(ast.Module([maker], []))
    [outer] = inner_code(_native.compile(module, FILENAME, "exec", dont_inherit=True))
    [code] = inner_code(outer)
    variables = code.co_varnames[count + star + keyword_count + double_star :]
    return _Template(code.replace(co_flags=code.co_flags | kind), code.co_consts, variables)


def _statements(call: ast.expr, kind: int) -> list[ast.stmt]:
    if kind & inspect.CO_COROUTINE:
        return [ast.Return(ast.Await(call))]
    if kind & inspect.CO_GENERATOR:
        return [ast.Return(ast.YieldFrom(call))]
    if not kind & inspect.CO_ASYNC_GENERATOR:
        return [ast.Return(call)]
    reply = ast.Assign([ast.Attribute(_load(_RELAY), "sent", ast.Store())], ast.Yield(_load(_ITEM)))
    turn = ast.With([ast.withitem(_load(_RELAY))], [reply])
    return [
        ast.Assign([ast.Name(_RELAY, ast.Store())], call),
        ast.AsyncFor(ast.Name(_ITEM, ast.Store()), _load(_RELAY), [turn], []),
    ]


def _load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _definition(statement: Any, parameters: ast.arguments) -> Any:
    definition = statement(name="made", args=parameters, body=[], decorator_list=[])
    definition.type_params = []
    return definition


class Relay:
    """Does for an asynchronous generator what `yield from` would.

    The forwarder iterates over it, and yields inside `with` it, so that it gets what is thrown.
    """

    def __init__(self, body: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self._generator: AsyncGenerator[Any, Any] = body(*args, **kwargs)
        self._has_started = False
        self._thrown: BaseException | None = None
        self.sent = None

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Awaitable[Any]:
        sent, thrown, self.sent, self._thrown = self.sent, self._thrown, None, None
        if self._has_started:
            return self._generator.asend(sent) if thrown is None else self._generator.athrow(thrown)
        # The event loop will close the forwarder, and must not also close this under it.
        self._has_started, hooks = True, sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(None, lambda generator: None)
        try:
            return self._generator.asend(None)
        finally:
            sys.set_asyncgen_hooks(*hooks)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, thrown: BaseException | None, traceback: object) -> bool:
        self._thrown = thrown
        return True
