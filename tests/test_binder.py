"""`Binder` and `explain_call`, with a real call as the reference."""

import copy
import dataclasses
import enum
import functools
import gc
import inspect
import pickle
import sys
import types
import typing
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

import funcvm
from callables import (
    CALLS,
    CLASSES,
    ENGINES,
    SEEDED,
    calls,
    define,
    layers,
    outcome,
    sources,
)
from funcvm import Binder, explain_call


@ENGINES
@SEEDED
@given(sources(), CALLS)
def test_functions(run, source, calls):
    reference, function = define(exec, source), define(run, source)
    binder = Binder(function)
    for args, kwargs in calls:
        expected = outcome(reference, *args, **kwargs)
        assert repr(outcome(binder, *args, **kwargs)) == repr(expected)
        explanation = explain_call(function, *args, **kwargs)
        if isinstance(expected, str):
            assert outcome(binder.key, *args, **kwargs) == str(explanation.error) == expected
            continue
        assert explanation.error is None
        assert {each.name: each.value for each in explanation.arguments} == expected
        for each in explanation.arguments:
            places = {"position": args, "default": function.__defaults__}
            places |= {"keyword": kwargs, "keyword_default": function.__kwdefaults__}
            if each.source != "collected":
                place = each.name if each.index is None else each.index
                assert places[each.source][place] is each.value


@SEEDED
@given(sources(), st.lists(layers(), min_size=1, max_size=3), CALLS)
def test_methods_partials_and_wrappers(source, layers, calls):
    function = callee = define(exec, source)
    for layer in layers:
        callee = layer(callee)
    binder, kinds = Binder(callee), funcvm.parameters(function)
    for args, kwargs in calls:
        frame, bound = outcome(callee, *args, **kwargs), outcome(binder, *args, **kwargs)
        if isinstance(frame, str):
            assert bound == frame
            continue
        if star := kinds.var_positional:
            frame[star] = tuple(value for value in frame[star] if value in args)
        assert repr(bound) == repr({name: frame[name] for name in bound})
        assert all(value == () or value.startswith("bound") for value in without(frame, bound))
        for each in explain_call(callee, *args, **kwargs).arguments:
            if each.source == "position":
                assert args[each.index] is each.value
            if each.source != "collected":
                assert (each.source == "bound") == each.value.startswith("bound")


def without(frame, bound):
    return [value for name, value in frame.items() if name not in bound]


@SEEDED
@given(sources(), st.lists(calls("same", 3), min_size=8, max_size=8))
def test_keys_are_equal_when_frames_are(source, calls):
    function = define(exec, source)
    function.__defaults__ = ("same",) * 5
    key = Binder(function).key
    calls = [(["same"] * len(args), dict.fromkeys(kwargs, "same")) for args, kwargs in calls]
    calls += [(args, dict(reversed(kwargs.items()))) for args, kwargs in calls]
    seen = [(outcome(function, *a, **k), outcome(key, *a, **k)) for a, k in calls]
    seen = [(frame, key) for frame, key in seen if isinstance(frame, dict)]
    for frame, key in seen:
        for other_frame, other_key in seen:
            assert (other_key in {key}) == (frame == other_frame)


@ENGINES
def test_later_changes_are_seen(run):
    function = define(run, "def f(a, b=1, *, c=2): raise AssertionError")
    binder = Binder(function)
    assert binder(0) == {"a": 0, "b": 1, "c": 2}
    function.__defaults__ = (inspect.Parameter.empty, 5)
    function.__kwdefaults__["c"] = 6
    assert binder() == {"a": inspect.Parameter.empty, "b": 5, "c": 6}
    function.__code__ = define(run, "def f(x, *rest): pass").__code__
    assert (binder(), binder(1, 2)) == ({"x": 5, "rest": ()}, {"x": 1, "rest": (2,)})
    function.__qualname__ = "renamed"
    assert outcome(binder, y=1) == "renamed() got an unexpected keyword argument 'y'"


@ENGINES
def test_many_and_private_parameters(run):
    names = [f"p{n}" for n in range(300)]
    function = define(run, f"def f({', '.join(names)}): pass")
    assert Binder(function)(*names) == {name: name for name in names}
    method = define(run, "class C:\n def m(self, __x, *, __y=2): pass", "C")().m
    assert Binder(method)(_C__x=1) == {"_C__x": 1, "_C__y": 2}
    assert outcome(Binder(method), __x=1) == outcome(method, __x=1)


class Loose(str):
    """A keyword that matches in any case, and counts its comparisons."""

    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Loose.comparisons += 1
        return self.lower() == other.lower()


@pytest.mark.parametrize("keyword", ["b", "B", "other"])
def test_str_subclass_keywords(keyword):
    def function(a=1, b=2, **rest):
        return {"a": a, "b": b, "rest": rest}

    def explained(**kwargs):
        return {each.name: each.value for each in explain_call(function, **kwargs).arguments}

    results = []
    for callee in (function, Binder(function), explained):
        Loose.comparisons = 0
        results.append((repr(callee(**{Loose(keyword): 9})), Loose.comparisons))
    assert results[0] == results[1] == results[2]


@ENGINES
def test_a_keyword_may_change_the_function_meanwhile(run):
    function = define(run, "def f(a, b, c=[]): pass")
    binder = Binder(function)

    class Meddling(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            function.__code__ = define(run, "def f(): pass").__code__
            function.__defaults__ = (7,)
            assert binder() == {}
            return str.__eq__(self, other)

    assert binder(1, **{Meddling("b"): 2}) == {"a": 1, "b": 2, "c": 7}


AB = {"a": 1, "b": 2}


@ENGINES
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        *[(name, AB) for name in ("Init", "New", "InitBelowNew", "Made", "Error", "Static")],
        *[(name, AB) for name in ("Data", "Pair", "Box[int]", "type(list[int])(Init, int)")],
        *[(each, AB) for each in ("Init.of", "Init.static", "vars(Init)['static']")],
        ("Init(0)", {"c": 1, "d": 4}),
        ("Init(0).half", {"b": 1}),
        ("Init.half", {"self": 1, "b": 2}),
        ("Half", {"b": 1}),
        ("Both", {"x": 1, "b": 3}),
        ("NewBelowInit", {"args": (1,), "kwargs": {}}),
        ("functools.partial(Init, b=5)", {"a": 1, "b": 5}),
        ("functools.update_wrapper(functools.partial(Init.static, 0), Init.static)", {"b": 1}),
        ("functools.cache(Init.static)", AB),
        ("Plain", "Plain() takes no arguments"),
        ("object", "object() takes no arguments"),
        ("Selfless", "Selfless.__init__() takes 0 positional arguments but 2 were given"),
    ],
)
def test_other_callables(run, expression, expected):
    callee = define(run, f"{CLASSES}\nf = {expression}")
    binder = Binder(callee)
    assert outcome(binder, 1) == expected
    for args in [(), (1,), (1, 2), (1, 2, 3)]:
        for kwargs in [{}, {"a": 1}, {"b": 1}, {"x": 1}, {"self": 1}, {"cls": 1}]:
            real, bound = outcome(callee, *args, **kwargs), outcome(binder, *args, **kwargs)
            assert bound == real if isinstance(real, str) else isinstance(bound, dict)
            error = explain_call(callee, *args, **kwargs).error
            assert str(error) == str(real if isinstance(real, str) else None)


def test_a_partial_keyword_closes_the_way_to_args():
    partial = functools.partial(lambda a, b, *args, **kw: None, b=2, c=3)
    assert Binder(partial)(1) == {"a": 1, "b": 2, "kw": {"c": 3}}
    assert list(Binder(partial)(1)) == list(inspect.signature(partial).parameters)


def test_follow_wrapped():
    @functools.wraps(lambda a, b=2: None)
    def wrapper(*args, **kwargs):
        pass

    assert Binder(wrapper)(1) == AB
    assert Binder(wrapper, follow_wrapped=False)(1) == {"args": (1,), "kwargs": {}}
    assert explain_call(Binder(wrapper, follow_wrapped=False), 1).arguments[0].value == (1,)
    for target in (wrapper, functools.partial(wrapper), types.MethodType(wrapper, 0)):
        wrapper.__wrapped__ = target
        with pytest.raises(ValueError, match="<lambda>"):
            Binder(wrapper)


def test_a_declared_signature_counts_only_where_the_code_says_nothing():
    def vague(*args, **kwargs):
        pass

    def definite(x):
        pass

    vague.__signature__ = definite.__signature__ = inspect.signature(lambda a, b=2: None)
    assert Binder(vague)(1) == AB
    assert Binder(vague, follow_wrapped=False)(1) == {"args": (1,), "kwargs": {}}
    assert Binder(definite)(1) == {"x": 1}
    assert Binder(functools.wraps(definite)(lambda *args: None))(1) == {"x": 1}


def test_builtins():
    assert Binder(sorted)([], reverse=1) == {"iterable": [], "key": None, "reverse": 1}
    assert Binder("".split)(maxsplit=1) == {"sep": None, "maxsplit": 1}
    assert outcome(Binder(len)) == "len() missing 1 required positional argument: 'obj'"
    # From 3.14 an enum declares the signature `(*values)`.
    name, value = ("values", (1,)) if sys.version_info >= (3, 14) else ("value", 1)
    assert Binder(enum.Enum("Colour", "RED"))(1)[name] == value
    with pytest.raises(ValueError, match="parameters of <class 'dict'> cannot be known"):
        Binder(dict)
    with pytest.raises(TypeError, match="42 is not a callable"):
        Binder(42)


def test_keys_and_types():
    def function(a=1, *args, **kwargs):
        pass

    key, typed = Binder(function).key, Binder(function, typed=True).key
    assert key() == key(1) == key(a=1) == key(1.0) == key(True)
    assert typed() == typed(a=1)
    assert len({typed(1), typed(1.0), typed(1, 1), typed(1, 1.0), typed(x=1), typed(x=1.0)}) == 6
    assert key(1, ("x", 1)) != key(1, x=1)


def test_keys_and_unhashable_values():
    def function(a, memo=[], *args, seen={}, **kwargs):  # noqa: B006
        pass

    key = Binder(function).key
    assert len({key(1), key(1, function.__defaults__[0]), key(2)}) == 2
    for name, args, kwargs in [("a", [[]], {}), ("args", [1, 2, [1]], {}), ("x", [1], {"x": {}})]:
        with pytest.raises(TypeError, match=f"'{name}' cannot be part of a key: .*unhashable"):
            key(*args, **kwargs)


def test_cycles_are_collected():
    class Holder:
        def method(self, a):
            pass

    holder = Holder()
    holder.binders = [Binder(holder.method), Binder(functools.partial(Holder.method, a=holder))]
    holder.bound = holder.binders[0](holder)
    holder.parameters = funcvm.parameters(lambda a=holder: None)
    reference = weakref.ref(holder)
    del holder
    gc.collect()
    assert reference() is None


def test_references_are_given_back():
    value = object()
    binder = Binder(functools.partial(lambda a, *args, b, **kwargs: None, 1, 2, c=3))
    before = sys.getrefcount(value)
    for call in (binder, binder.key, functools.partial(explain_call, binder)):
        outcome(call, value, b=value, d=value)
        outcome(call, value, d=value)
    assert sys.getrefcount(value) == before


def test_copying_and_pickling():
    binder = Binder(define, typed=True)
    for twin in (copy.deepcopy(binder), pickle.loads(pickle.dumps(binder))):
        assert twin.key(1, 2) == binder.key(1, 2) != binder.key(1.0, 2)


def test_table_of_a_bad_call():
    @dataclasses.dataclass
    class Point:
        x: typing.Any
        y: typing.Any

    Point.__qualname__ = Point.__init__.__qualname__ = "Point"
    assert str(explain_call(Point, y="<b>")).splitlines() == [
        "Point()",
        "  parameter  value        from",
        "  self       <new Point>  already bound",
        "  x                       unfilled",
        "  y          '<b>'        keyword",
        "TypeError: Point() missing 1 required positional argument: 'x'",
    ]


@ENGINES
@pytest.mark.parametrize(
    ("args", "kwargs", "rejected", "unfilled"),
    [
        ((1, 2, "cm"), {}, [(None, "cm", "surplus", 2)], []),
        ((1,), {"colour": "red"}, [("colour", "red", "unknown", None)], ["height"]),
        ((1,), {"width": 7, "height": 2}, [("width", 7, "repeated", None)], []),
        ((), {"unit": "cm"}, [], ["width", "height"]),
    ],
)
def test_a_failed_call_shows_the_argument_at_fault(run, args, kwargs, rejected, unfilled):
    function = define(run, "def f(width, height, *, unit='m'): pass")
    explanation = explain_call(function, *args, **kwargs)
    assert str(explanation.error) == outcome(function, *args, **kwargs)
    assert [dataclasses.astuple(each) for each in explanation.rejected] == rejected
    assert [each.name for each in explanation if each.source == "unfilled"] == unfilled
    assert all(repr(value) in str(explanation) for _, value, _, _ in rejected)


def test_tables_withstand_any_repr():
    shown = []

    def with_repr(name, describe):
        return type(name, (), {"__repr__": lambda self: shown.append(name) or describe()})()

    endless = []
    endless.append(endless)
    values = [
        with_repr("Failing", lambda: 1 / 0),
        with_repr("list", lambda: None),
        with_repr("Tall", lambda: "<script>\n\x1b[2J\ud800" * 10**5),
        *[10**10000, [[0] * 1000] * 1000, b"x" * 10**6, endless],
    ]
    explanation = explain_call(lambda a, b, c, d, e, f, g: None, *values, **{"<script>\n": 1})
    assert not shown
    lines = str(explanation).encode().decode().splitlines()
    assert len(lines) == 11
    assert all(len(line) < 110 and line.isprintable() for line in lines[1:-1])
    page = explanation._repr_html_()
    assert (page.count("<tr>"), "<script>" in page, "&lt;script&gt;" in page) == (9, False, True)
