"""`parameters`, `signature`, `copy_function`, `captured` and `funcvm params`."""

import argparse
import collections
import dataclasses
import decimal
import enum
import functools
import inspect
import json
import logging
import pathlib
import pickle
import sys
import types
import typing
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funcvm
from callables import CLASSES, ENGINES, KEYWORDS, SEEDED, define, outcome, sources
from funcvm import captured, copy_function, parameters, signature

EVERY_KIND = "def f(a, b=1, /, c=2, *args, d, e=3, **kwargs): 'Doc.'"
DEFERRED = pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are eager")


@ENGINES
def test_parameters(run):
    function = define(run, EVERY_KIND)
    found = parameters(function)
    assert repr(found) == (
        "Parameters(positional_only=('a', 'b'), positional_or_keyword=('c',), "
        "var_positional='args', keyword_only=('d', 'e'), var_keyword='kwargs', "
        "defaults={'b': 1, 'c': 2, 'e': 3}, required=('a', 'd'))"
    )
    assert (found.positional_only, found.positional_or_keyword) == (("a", "b"), ("c",))
    assert (found.var_positional, found.var_keyword) == ("args", "kwargs")
    assert (found.keyword_only, found.defaults) == (("d", "e"), {"b": 1, "c": 2, "e": 3})
    assert {found} == {parameters(staticmethod(function)), parameters(classmethod(function))}
    assert parameters(function.__code__).required == ("a", "b", "c", "d", "e")
    assert parameters(types.MethodType(function, 0)).required == ("d",)
    assert found == pickle.loads(pickle.dumps(found)) == eval(repr(found), vars(funcvm).copy())
    with pytest.raises(AttributeError):
        found.required = ()
    with pytest.raises(TypeError):
        found.defaults["a"] = 0
    function.__defaults__ = (7, inspect.Parameter.empty, 8, 9)
    assert parameters(function).defaults == {"a": inspect.Parameter.empty, "b": 8, "c": 9, "e": 3}
    assert parameters(function) != found


@ENGINES
def test_parameters_are_a_collection_of_names(run):
    found = parameters(define(run, EVERY_KIND))
    assert list(found) == ["a", "b", "c", "args", "d", "e", "kwargs"]
    assert (len(found), "args" in found, "z" in found) == (7, True, False)


def test_parameters_of_whatever_a_binder_takes():
    function = define(exec, EVERY_KIND)
    holder = type("C", (), {"__init__": function, "__call__": function})
    subjects = [holder, object.__new__(holder), functools.partial(function, 1, c=5), sorted]
    for subject in subjects:
        expected = inspect.signature(subject)
        assert list(parameters(subject)) == list(expected.parameters)
        assert parameters(subject) == parameters(expected) == parameters(funcvm.Binder(subject))
    assert outcome(parameters, 42) == "42 is not a callable object"


@pytest.mark.parametrize("helper", [captured, copy_function])
@pytest.mark.parametrize("subject", [len, int, 42, functools.partial(print)])
def test_refusals_name_the_object(helper, subject):
    assert repr(subject) in outcome(helper, subject)


@ENGINES
@SEEDED
@given(sources())
def test_signature_has_the_defaults_of_a_real_call(run, source):
    function, reference = define(run, source), define(exec, source)
    if count := reference.__code__.co_argcount:
        reference.__defaults__ = (reference.__defaults__ or ())[-count:]
    for wrap in (lambda f: f, lambda f: types.MethodType(f, 0), functools.partial):
        assert described(signature, wrap(function)) == described(inspect.signature, wrap(reference))


@SEEDED
@given(sources(), st.integers(0, 3), st.lists(KEYWORDS, max_size=2), st.integers(0, 3))
def test_signature_of_partials(source, count, keywords, choice):
    function = define(exec, source)
    function.__defaults__ = ("default",) * min(choice, function.__code__.co_argcount)
    kinds = parameters(function)
    if kinds.var_keyword:
        keywords = [name for name in keywords if name not in kinds.positional_only]
    holder = type("C", (), {"__init__": function, "__call__": function})
    callee = [function, types.MethodType(function, 0), holder, object.__new__(holder)][choice]
    partial = functools.partial(callee, *range(count), **dict.fromkeys(keywords, "bound"))
    assert described(signature, partial) == described(inspect.signature, partial)


@pytest.mark.parametrize("name", ["__signature__", "__wrapped__"])
def test_signature_of_objects_that_claim_another(name):
    def other(x):
        pass

    claim = {"__signature__": inspect.signature(other), "__wrapped__": other}[name]
    body = {"__call__": lambda self, a: None}
    on_instance, partial = type("C", (), body)(), functools.partial(lambda a: None)
    for callee in (on_instance, partial):
        setattr(callee, name, claim)
    on_class = type("C", (), {**body, name: property(lambda self: claim)})()
    on_demand = type("C", (), {**body, "__getattr__": lambda _, n: getattr(on_instance, n)})()
    for callee in (on_instance, partial, on_class, on_demand):
        assert str(signature(callee)) == "(x)"


def described(describe, callee, **options):
    try:
        result = describe(callee, **options)
    except (TypeError, ValueError) as error:
        return type(error)
    assert type(result) is inspect.Signature
    return result, repr(result.parameters)


def library_callables():
    modules = [argparse, collections, dataclasses, decimal, enum, functools, logging, mock]
    for module in [*modules, pathlib, typing, sys.modules["builtins"]]:
        for value in list(vars(module).values()):
            yield value
            if isinstance(value, type):
                yield from (getattr(value, name, None) for name in list(vars(value)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("options", [{}, {"follow_wrapped": False}])
def test_signature_agrees_with_inspect(options):
    own = [*define(exec, f"{CLASSES}\nf = globals()").values()]
    own += define(funcvm.exec, f"{CLASSES}\nf = globals()").values()
    for callee in filter(callable, [*library_callables(), *own, (n for n in ()).gi_code]):
        expected = described(inspect.signature, callee, **options)
        assert described(signature, callee, **options) == expected, callee


@ENGINES
def test_signature_options_and_claims(run):
    function = define(run, "def f(a: 'int', *, b: 'Later' = 1) -> None: pass")
    found = signature(function)
    assert pickle.loads(pickle.dumps(found)) == found == inspect.signature(function)
    options = {"eval_str": True, "locals": {"Later": str}}
    assert str(signature(function, **options)) == "(a: int, *, b: str = 1) -> None"
    function.__signature__ = claim = inspect.Signature()
    assert signature(function) is claim
    del function.__signature__
    function.__wrapped__ = function
    with pytest.raises(ValueError, match="wrapper loop"):
        signature(function)
    assert signature(function, follow_wrapped=False) == found
    with pytest.raises(TypeError, match="unknown"):
        signature(function, unknown=1)


def around(function):
    """Callables that bind the function's first parameter."""
    return [
        types.MethodType(function, 0),
        functools.partial(function, 0),
        functools.partial(functools.wraps(function)(lambda *args: None), 0),
        type("C", (), {"__init__": function}),
        type("C", (), {"__new__": function}),
        type("C", (), {"__call__": function})(),
        type("C", (), {"m": functools.partialmethod(function)})().m,
    ]


@ENGINES
def test_signature_with_surplus_defaults(run):
    function = define(run, "def f(self, a, b): pass")
    function.__defaults__ = (1, 2, 3, 4)
    assert {str(signature(callee)) for callee in around(function)} == {"(a=3, b=4)"}
    assert str(signature(function, eval_str=True)) == "(self=2, a=3, b=4)"


def test_signature_of_a_partial_that_names_a_positional_only_parameter():
    partial = functools.partial(lambda a=1, b=2, /, **kw: (a, b, kw), b=9)
    assert partial() == (1, 2, {"b": 9})
    assert str(signature(partial)) == "(a=1, b=2, /, **kw)"


@DEFERRED
@ENGINES
@pytest.mark.parametrize("undefined", ["Missing", "int.missing"])
def test_undefined_annotations(run, undefined):
    function = define(run, f"def f(self, a: {undefined}, b: int = 1): pass")
    assert parameters(function).required == ("self", "a")
    assert copy_function(function).__annotate__ is function.__annotate__
    for callee in [function, *around(function)]:
        found = signature(callee).parameters
        assert (found["a"].annotation.__forward_arg__, found["b"].default) == (undefined, 1)
    with pytest.raises((NameError, AttributeError)):
        signature(function, annotation_format=1)


COUNTER = """
def make(count, step):
    def f(a: int = 1, *, b=2) -> str:
        "Doc."
        nonlocal count
        count += step
        return count + a + b + offset
    def other(): return step
    def empty(): return gone
    gone = 0
    del gone
    f.other, f.empty = other, empty
    return f
offset = 0
f = make(0, 100)
"""
COPIED = "code globals closure name qualname doc module defaults kwdefaults annotations dict"


@ENGINES
def test_a_copy_is_whole_and_independent(run):
    function = define(run, COUNTER)
    function.__name__, function.__qualname__, function.__module__ = "n", "q", None
    function.__annotations__["added"] = function.__doc__ = "changed"
    function.__type_params__ = (typing.TypeVar("T"),)
    twin = copy_function(function)
    assert type(twin) is type(function)
    for name in [*COPIED.split(), "type_params"]:
        assert getattr(twin, f"__{name}__") == getattr(function, f"__{name}__")
    for name in ("__kwdefaults__", "__annotations__", "__dict__"):
        assert getattr(twin, name) is not getattr(function, name)
    assert (function(), twin(), function()) == (103, 203, 303)
    fresh = copy_function(function, fresh_cells=True)
    assert (fresh(), fresh(), function()) == (403, 503, 403)
    assert captured(copy_function(function.empty, fresh_cells=True)).empty_cells == {"gone"}


@ENGINES
def test_a_copy_with_changes(run):
    function = define(run, COUNTER)
    changes = {"name": "n", "qualname": "q", "doc": None, "module": "m", "defaults": (10,)}
    changes |= {"kwdefaults": {"b": 20}, "annotations": {"a": str}, "dict": {"x": 1}}
    changes |= {"globals": {"offset": 1000}, "closure": (types.CellType(1), types.CellType(2))}
    twin = copy_function(function, **changes)
    assert {name: getattr(twin, f"__{name}__") for name in changes} == changes
    assert (twin(), function()) == (1033, 103)
    assert copy_function(function, code=function.other.__code__)() == 100
    assert "unexpected keyword argument 'nmae'" in outcome(copy_function, function, nmae="x")
    for bad in ({"name": 1}, {"code": 1}, {"defaults": [1]}, {"closure": (1, 2)}):
        with pytest.raises(TypeError):
            copy_function(function, fresh_cells=True, **bad)
    foreign = define(funcvm.exec if run is exec else exec, COUNTER).__code__
    assert "'s own, not <code object f" in outcome(copy_function, function, code=foreign)
    with pytest.raises(ValueError, match="closure"):
        copy_function(function, closure=())


CAPTURING = """
used = nested = attribute = shadowed = early = sometimes = looped = written = imported = 1
def make(full, passed):
    def f(parameter=attribute):
        global written, fresh
        import imported
        written = fresh = parameter.attribute, used, full, empty, len, missing
        class C:
            shadowed = 2
            early = early, shadowed
            if shadowed:
                sometimes = own = 2
            for looped in ():
                looped, sometimes, own
            field: shadowed
            def m(self, a: shadowed): return [lambda: (nested, passed, max) for _ in ()]
    return f
    empty = 0
f = make("full", "passed")
"""


@ENGINES
def test_captured(run):
    function = define(run, CAPTURING)
    found = captured(function)
    assert found.cells == {"full": "full", "passed": "passed"}
    assert found.globals == dict.fromkeys(["used", "nested", "early", "sometimes", "written"], 1)
    assert found.builtins == {"len": len, "max": max}
    assert (found.unbound, found.empty_cells) == ({"missing", "fresh"}, {"empty"})
    assert captured(types.MethodType(function, 0)) == found


@ENGINES
def test_captured_among_many_names(run):
    names = {f"g{n}" for n in range(300)}
    assert captured(define(run, f"def f(): {'.real, '.join(names)}")).unbound == names


LISTED = """\
raise SystemExit("it ran")
class C:
    @property
    async def m(self, __x=[1, 'é'], /, *, key=lambda item, n=2: 0, flag): pass
try:
    pass
finally:
    def twice(*args, **kwargs): pass
if False:
    def never():
        def inner(a, b=C.m): return (n for n in a)
"""


def test_params_command(command, write):
    write("listed.py", LISTED)
    assert command("params", "listed.py").stdout.splitlines() == [
        "listed.py:3: C.m(self, _C__x=[1, 'é'], /, *, key=lambda item, n=2: 0, flag)",
        "listed.py:4: C.<lambda>(item, n=2)",
        "listed.py:8: twice(*args, **kwargs)",
        "listed.py:10: never()",
        "listed.py:11: never.<locals>.inner(a, b=C.m)",
    ]
    assert json.loads(command("params", "--json", "-", stdin=EVERY_KIND).stdout) == [
        {
            "name": "f",
            "qualname": "f",
            "line": 1,
            "positional_only": ["a", "b"],
            "positional_or_keyword": ["c"],
            "var_positional": "args",
            "keyword_only": ["d", "e"],
            "var_keyword": "kwargs",
            "defaults": {"b": "1", "c": "2", "e": "3"},
            "required": ["a", "d"],
        }
    ]


def test_params_command_refuses_bad_input(command):
    result = command("params", "-", stdin="def f(a, a): pass")
    assert (result.returncode, result.stdout) == (1, "")
    assert "SyntaxError: duplicate" in result.stderr
    assert command("params", "absent.py").returncode == 2


@pytest.mark.parametrize(
    ("example", "ending"),
    [
        ("normalising_cache.py", "4 calls, 2 computed\n"),
        ("checked_arguments.py", "repeat() argument 'times' must be int, not str\n"),
    ],
)
def test_examples(python, example, ending):
    result = python(pathlib.Path(__file__).parents[1] / "examples" / example)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.endswith(ending)


def test_a_change_may_be_spelled_as_the_attribute_or_as_for_the_constructor():
    copy = funcvm.copy_function(lambda a=1: a, __name__="other", argdefs=(2,))
    assert (copy.__name__, copy()) == ("other", 2)


def test_an_explanation_is_indexed_by_parameter():
    explanation = funcvm.explain_call(lambda a, b=2: None, 1)
    assert [argument.name for argument in explanation] == ["a", "b"]
    assert (explanation["b"].value, "b" in explanation, "c" in explanation) == (2, True, False)
