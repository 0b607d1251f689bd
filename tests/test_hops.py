"""All that looks behind a callable finds the call that the host makes."""

import functools
import inspect
import textwrap
from types import MethodType

import pytest

import funcvm

SOURCE = """
    def f(*args, last=0): return args, last
    class Callable:
        __call__ = f
    class Inheriting(Callable): pass
    class Meta(type):
        __call__ = f
    class Made(metaclass=Meta): pass
"""
CALLABLES = [
    "f",
    "MethodType(f, 'self')",
    "MethodType(MethodType(f, 'inner'), 'outer')",
    "partial(f, 'bound', last='default')",
    "partial(MethodType(f, 'self'), 'bound')",
    "MethodType(partial(f, 'bound'), 'self')",
    "Inheriting()",
    "partial(Callable(), 'bound')",
    "Made",
]


@pytest.fixture
def namespace(define):
    return define(SOURCE) | {"MethodType": MethodType, "partial": functools.partial}


@pytest.mark.parametrize("expression", CALLABLES)
@pytest.mark.parametrize("keywords", [{}, {"last": 3}])
def test_all_reach_the_same_call(expression, keywords, namespace):
    callee = eval(expression, namespace)
    args, last = callee(1, 2, **keywords)
    execution = funcvm.start(callee, 1, 2, **keywords)
    assert execution.run()
    assert execution.result == (args, last)
    assert funcvm.Binder(callee)(1, 2, **keywords) == {"args": (1, 2), "last": last}
    assert funcvm.signature(callee) == inspect.signature(callee)
    assert funcvm.trace(callee, 1, 2, **keywords).steps == execution.steps


@pytest.mark.parametrize("callee", ["Inheriting()", "Made"])
def test_a_trace_shows_how_the_arguments_are_bound(callee):
    trace = funcvm.trace(f"{textwrap.dedent(SOURCE)}{callee}(last=37)")
    assert "last=37" in str(trace).partition("-> f(")[2].partition("\n")[0]


def test_a_partial_that_calls_itself():
    endless = functools.partial(print)
    endless.__setstate__((endless, (), {}, {}))
    with pytest.raises(RecursionError):
        funcvm.start(endless)
    with pytest.raises(ValueError, match="without end"):
        funcvm.Binder(endless)
