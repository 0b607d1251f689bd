"""`Binder.unbind`, `partial` and `ignore`, and that `signature`, `Binder` and the call agree."""

import functools
import inspect
import pickle
import types

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import funcvm
from callables import CALLS, ENGINES, SEEDED, calls, define, layers, outcome, sources
from funcvm import Binder

FETCH = "def f(url, /, retries=3, *parts, timeout=1, **headers): return locals()"


@st.composite
def named_layers(draw):
    """Like `layers`, but these all say that they wrap the callable."""
    args, kwargs = draw(calls("bound", 1))
    kwargs = dict(list(kwargs.items())[:1])

    def named_partial(callee):
        partial = functools.partial(callee, *args, **kwargs)
        return functools.update_wrapper(partial, callee, updated=())

    def forwarding(callee):
        return functools.wraps(callee, updated=())(lambda *a, **k: callee(*a, **k))

    def declared(callee):
        wrapper = forwarding(callee)
        wrapper.__signature__ = funcvm.signature(callee)
        return wrapper

    def dispatching(callee):
        method = functools.singledispatchmethod(forwarding(callee))
        return type("C", (), {"m": method, "__repr__": lambda _: "bound"})().m

    def made(callee):
        return funcvm.wraps(callee)(callee)

    return draw(st.sampled_from([named_partial, declared, dispatching, made]))


STACKS = st.lists(layers() | named_layers(), max_size=3)


def stacked(function, layers):
    """The callable and its signature. One that no call could satisfy has none, and is skipped."""
    try:
        callee = functools.reduce(lambda callee, layer: layer(callee), layers, function)
        return callee, funcvm.signature(callee)
    except ValueError:
        assume(False)


@SEEDED
@given(sources(), STACKS, CALLS)
def test_signature_binder_and_the_call_agree(source, layers, calls):
    callee, signature = stacked(define(exec, source), layers)
    binder, by_signature = Binder(callee), Binder(signature)
    assert list(funcvm.parameters(binder)) == list(signature.parameters)
    for args, kwargs in calls:
        # A dispatcher needs an argument to go by, and no signature shows a name that is taken.
        if not args or any(name not in signature.parameters for name in kwargs if name != "é"):
            continue
        frame, bound = outcome(callee, *args, **kwargs), outcome(binder, *args, **kwargs)
        assert isinstance(frame, str) == isinstance(bound, str)
        if isinstance(frame, str):
            continue
        for name, value in by_signature(*args, **kwargs).items():
            if isinstance(value, str):
                assert value == bound[name] == frame[name]


@ENGINES
@SEEDED
@given(sources(), st.lists(layers(), max_size=2), CALLS)
def test_unbinding_gives_an_equivalent_call(run, source, layers, calls):
    callee = functools.reduce(lambda callee, layer: layer(callee), layers, define(run, source))
    binder = Binder(callee)
    for args, kwargs in calls:
        if isinstance(bound := outcome(binder, *args, **kwargs), str):
            continue
        again, by_keyword = binder.unbind(bound)
        assert callee(*again, **by_keyword) == callee(*args, **kwargs)
        changed = {
            name: "new" if isinstance(value, str) else value for name, value in bound.items()
        }
        again, by_keyword = binder.unbind(types.MappingProxyType(changed))
        assert binder(*again, **by_keyword) == changed


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda values: values.pop("retries"), "has no value for 'retries'"),
        (lambda values: values.update(tries=1), "has a value for no parameter: 'tries'"),
        (lambda values: values.update(parts=5), "needs an iterable for 'parts'"),
        (lambda values: values.update(headers=5), "needs a mapping for 'headers'"),
        (lambda values: values["headers"].update(timeout=5), "has two values for 'timeout'"),
    ],
)
def test_unbinding_names_what_is_wrong(change, words):
    binder = Binder(define(exec, FETCH))
    values = binder("/home")
    change(values)
    assert outcome(binder.unbind, values) == f"the call of f() {words}"


def test_nothing_can_be_passed_beyond_a_partials_keyword():
    binder = Binder(functools.partial(define(exec, FETCH), retries=5))
    assert "for no parameter: 'parts'" in outcome(binder.unbind, binder("/") | {"parts": (1,)})


@ENGINES
@SEEDED
@given(sources(), CALLS)
def test_partial_binds_what_is_given(run, source, calls):
    function, lenient = define(run, source), define(exec, source)
    lenient.__defaults__ = (None,) * lenient.__code__.co_argcount
    lenient.__kwdefaults__ = dict.fromkeys(funcvm.parameters(lenient).keyword_only)
    for args, kwargs in calls:
        frame = outcome(lenient, *args, **kwargs)
        bound = outcome(Binder(function).partial, *args, **kwargs)
        if isinstance(frame, str):
            assert isinstance(bound, str)
        else:
            assert bound == {name: value for name, value in frame.items() if value}


@ENGINES
def test_ignored_parameters_are_no_part_of_a_key(run):
    key = Binder(define(run, FETCH), ignore=["timeout", "headers"]).key
    assert key("/a", timeout=[]) == key("/a", accept="*") != key("/a", 4)


def test_ignore_is_checked_and_kept():
    with pytest.raises(ValueError, match="no parameter 'nam' to ignore"):
        Binder(define, ignore=["nam"])
    assert "a list of names" in outcome(Binder, define, ignore="name")
    key = pickle.loads(pickle.dumps(Binder(define, ignore=["name"]))).key
    assert key(1, 2, "a") == key(1, 2, "b")


def test_a_declared_signature_counts_when_the_wrapper_names_a_parameter():
    def wrapper(*args, verbose=False, **kwargs): ...

    wrapper.__signature__ = inspect.signature(lambda user, limit=10, *, verbose=False: None)
    assert Binder(wrapper)("ann", verbose=True) == {"user": "ann", "limit": 10, "verbose": True}


def test_a_partial_that_passes_its_call_to_what_it_wraps():
    def retry(function, *args, **kwargs): ...

    function = define(exec, FETCH)
    partial = functools.update_wrapper(functools.partial(retry, function), function)
    assert funcvm.signature(partial) == inspect.signature(function)
    assert Binder(partial)("/home") == function("/home")
