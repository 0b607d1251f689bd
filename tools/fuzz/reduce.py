"""Shrinks a program for as long as it goes on failing."""

import ast
from collections.abc import Callable, Iterator, Sequence


def reduce(source: str, fails: Callable[[str], bool]) -> str:
    tree = ast.parse(source)
    if not fails(ast.unparse(tree)):
        return source
    while True:
        before = ast.unparse(tree)
        _shrink(tree, lambda: fails(ast.unparse(tree)))
        if ast.unparse(tree) == before:
            return before


def _shrink(node: ast.AST, still_fails: Callable[[], bool]) -> None:
    """Tries simpler things in the place of each child, and then goes into what is left."""
    if isinstance(node, ast.JoinedStr):
        return
    for field, old in ast.iter_fields(node):
        if isinstance(old, list):
            for index in reversed(range(len(old))):
                for simpler in _simpler_lists(old[index], is_alone=len(old) == 1):
                    kept = old.copy()
                    old[index : index + 1] = simpler
                    if still_fails():
                        break
                    old[:] = kept
        elif isinstance(old, ast.expr):
            for expression in _simpler_expressions(old):
                setattr(node, field, expression)
                if still_fails():
                    break
                setattr(node, field, old)
    for child in ast.iter_child_nodes(node):
        _shrink(child, still_fails)


def _simpler_lists(item: object, is_alone: bool) -> Iterator[Sequence[ast.AST]]:
    if isinstance(item, ast.stmt):
        if not is_alone:
            yield []
        elif not isinstance(item, ast.Pass):
            yield [ast.Pass()]
        blocks = (getattr(item, field, None) for field in ("body", "orelse", "finalbody"))
        yield from filter(None, blocks)
    elif isinstance(item, ast.expr):
        yield from ([expression] for expression in _simpler_expressions(item))


def _simpler_expressions(old: ast.expr) -> Iterator[ast.expr]:
    if isinstance(getattr(old, "ctx", ast.Load()), ast.Load) and not isinstance(old, ast.Constant):
        yield ast.Constant(1)
        yield from (child for child in ast.iter_child_nodes(old) if isinstance(child, ast.expr))
