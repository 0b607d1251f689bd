"""Functions and classes for the introspection tests to ask about, in either engine."""

import functools
import inspect
import types

import pytest
from hypothesis import settings
from hypothesis import strategies as st

import funcvm

ENGINES = pytest.mark.parametrize("run", [exec, funcvm.exec], ids=["host", "vm"])
SEEDED = settings(max_examples=150, derandomize=True, database=None, deadline=None)
NAMES = ["a", "b", "self", "f", "args", "kwargs", "value", "values", "callable", "é"]
KEYWORDS = st.sampled_from(NAMES)


def define(run, source, name="f"):
    namespace = {"__name__": "sample"}
    run(source, namespace)
    return namespace[name]


def outcome(function, /, *args, **kwargs):
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        return str(error)


@st.composite
def sources(draw):
    """A function that returns its frame's variables, with defaults that need not fit it."""
    names = iter(draw(st.permutations(NAMES)))

    def take(most):
        return [next(names) for _ in range(draw(st.integers(0, most)))]

    positional_only, either, star, keyword_only, double_star = map(take, (2, 3, 1, 3, 1))
    parts = [*positional_only, "/"] if positional_only else []
    parts += either
    if star or keyword_only:
        parts += ["*" + "".join(star), *keyword_only]
    parts += [f"**{name}" for name in double_star]
    order = positional_only + either + star + keyword_only + double_star
    defaults = tuple(f"default {n}" for n in range(draw(st.integers(0, 6))))
    keyword_defaults = {name: f"default {name}" for name in sorted(draw(st.sets(KEYWORDS)))}
    return (
        f"def f({', '.join(parts)}): return {{{', '.join(f'{n!r}: {n}' for n in order)}}}\n"
        f"f.__defaults__, f.__kwdefaults__ = {defaults or None}, {keyword_defaults or None}"
    )


PLACEHOLDER = getattr(functools, "Placeholder", None)


def calls(label, most):
    return st.tuples(
        st.integers(0, most).map(lambda count: [f"{label} {n}" for n in range(count)]),
        st.lists(KEYWORDS, max_size=3).map(lambda names: {n: f"{label} {n}" for n in names}),
    )


CALLS = st.lists(calls("given", 5), min_size=5, max_size=5)


@st.composite
def layers(draw):
    """Something to put around a callable."""
    args, kwargs = draw(calls("bound", 2))
    kwargs = dict(list(kwargs.items())[: draw(st.integers(0, 2))])
    kwargs.pop("self", None)
    if PLACEHOLDER and args and draw(st.booleans()):
        args.insert(draw(st.integers(0, len(args) - 1)), PLACEHOLDER)

    def in_class(callee):
        return type("C", (), {"m": functools.partialmethod(callee, *args, **kwargs)}).m

    def forwarding(callee):
        return functools.wraps(callee, updated=())(lambda *a, **k: callee(*a, **k))

    choices = [
        lambda callee: functools.partial(callee, *args, **kwargs),
        lambda callee: types.MethodType(callee, "bound receiver"),
        lambda callee: type("C", (), {"__call__": staticmethod(callee)})(),
        lambda callee: in_class(callee) if inspect.isfunction(callee) else callee,
        forwarding,
    ]
    return draw(st.sampled_from(choices))


CLASSES = """
import dataclasses, functools, typing
class Plain: pass
class Init:
    def __init__(self, a, b=2): pass
    def __call__(self, c, *, d=4): pass
    @classmethod
    def of(cls, a, b=2): pass
    @staticmethod
    def static(a, b=2): pass
    half = functools.partialmethod(__init__, 1)
class New:
    def __new__(cls, a, b=2): return object.__new__(cls)
class AnyNew:
    def __new__(cls, *args, **kwargs): return object.__new__(cls)
class InitBelowNew(AnyNew):
    def __init__(self, a, b=2): pass
class NewBelowInit(AnyNew, Init): pass
class Both(New):
    def __init__(self, x, b=3): pass
class Meta(type):
    def __call__(cls, a, b=2): pass
class Made(metaclass=Meta):
    def __init__(self, x): pass
class Error(Exception):
    def __init__(self, a, b=2): pass
class Static:
    __init__ = staticmethod(lambda a, b=2: None)
class Half:
    __init__ = functools.partialmethod(Init.__init__, 1)
class Selfless:
    def __init__(): pass
class Box(Init, typing.Generic[typing.TypeVar("T")]): pass
@dataclasses.dataclass
class Data:
    a: int
    b: int = dataclasses.field(default=2, kw_only=True)
class Pair(typing.NamedTuple):
    a: int
    b: int = 2
"""
