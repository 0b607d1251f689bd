"""Compiling trees of the `ast` module."""

import ast
import builtins
from pathlib import Path

import pytest

import funcvm

LIBRARY = Path(ast.__file__).parent
SOURCES = [
    *(LIBRARY / name for name in ["dataclasses.py", "traceback.py", "asyncio/tasks.py"]),
    *sorted((Path(__file__).parent / "programs").glob("*/*.py")),
]


def without_empty_text(tree):
    """Before 3.12.5 a format spec has empty strings around its fields, which cost instructions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.JoinedStr):
            node.values = [part for part in node.values if getattr(part, "value", None) != ""]
    return tree


def test_a_tree_gives_the_code_that_its_source_does():
    compared = 0
    for path in SOURCES:
        source = path.read_bytes()
        try:
            tree = without_empty_text(ast.parse(source))
        except SyntaxError:  # It is for a newer host.
            continue
        assert funcvm.compile(tree) == funcvm.compile(source), path
        compared += 1
    assert compared > len(SOURCES) / 2


@pytest.mark.parametrize(("source", "mode"), [("1 + x", "eval"), ("x; 2", "single")])
def test_modes(source, mode):
    assert funcvm.compile(ast.parse(source, mode=mode), mode=mode) == funcvm.compile(
        source, mode=mode
    )


@pytest.mark.parametrize("value", [(1, ("a", None)), -(2**80), -0.0, 1 - 2j, -1j, 3 + 0j, "\ud800"])
def test_constants_without_a_literal(value):
    tree = ast.fix_missing_locations(ast.Expression(ast.Constant(value)))
    assert repr(funcvm.eval(funcvm.compile(tree, mode="eval"))) == repr(value)


def test_names_and_positions_are_kept():
    tree = ast.increment_lineno(ast.parse("a = lambda: 1\nb = lambda: 2"), 40)
    tree.body[0].targets[0].id = "@hidden"
    funcvm.exec(funcvm.compile(tree), namespace := {})
    assert (namespace["@hidden"](), namespace["b"].__code__.co_firstlineno) == (1, 42)


@pytest.mark.parametrize(
    ("source", "damage"),
    [
        ("x = 1", "node.targets[0].ctx = ast.Load()"),
        ("x = 1", "node.targets = [node.value]"),
        ("x = 1", "node.targets = []"),
        ("x = 1", "node.targets = ()"),
        ("x = 1", "del node.lineno"),
        ("x = 1", "del node.value"),
        ("x = 1", "node.value = None"),
        ("x = 1", "node.end_lineno = 0"),
        ("x = 1", "node.value.value = []"),
        ("x = y", "node.value.id = 3"),
        ("x = y", "node.value.id = 'None'"),
        ("if x: pass", "node.body = []"),
        ("if x: pass", "node.body = [None]"),
        ("a and b", "node.value.values.pop()"),
        ("a < b", "node.value.ops.pop()"),
        ("{a: b}", "node.value.keys.pop()"),
        ("[a for a in b]", "node.value.generators.pop()"),
        ("def f(a=1): pass", "node.args.args.pop()"),
        ("def f(*, a): pass", "node.args.kw_defaults.pop()"),
        ("try: pass\nfinally: pass", "node.finalbody.pop()"),
        ("raise a from b", "node.exc = None"),
        ("match a:\n case 1 | 2: pass", "node.cases[0].pattern.patterns.pop()"),
        (
            "match a:\n case [*b]: pass",
            "case = node.cases[0]; case.pattern, = case.pattern.patterns",
        ),
        ("while a: break", "tree.body = node.body"),
        ("a", "tree = node"),
    ],
)
def test_malformed_tree(source, damage):
    namespace = {"ast": ast, "tree": ast.parse(source)}
    exec(f"node = tree.body[0]; {damage}", namespace)
    errors = []
    for engine in (builtins, funcvm):
        with pytest.raises((TypeError, ValueError, SyntaxError)) as caught:
            engine.compile(namespace["tree"], "<tree>", "exec")
        errors.append((caught.type, str(caught.value)))
    assert errors[1] == errors[0]


def test_tree_that_contains_itself():
    tree = ast.parse("-x", mode="eval")
    tree.body.operand = tree.body
    with pytest.raises(RecursionError):
        funcvm.compile(tree, mode="eval")
