"""Calls give back what they take, and the collector can free a cycle through each of our types."""

import gc
import sys
import textwrap
import weakref
from itertools import pairwise

import pytest

import funcvm

PRELUDE = """
import contextlib, copy, functools, sys, types, funcvm

def function(a, b=2, *rest, c=3, **more): return a
def strict(a, b, *, c): pass
def fails(a): raise KeyError(a)
def generator(a):
    try:
        yield a
        yield a
    finally:
        a = None
def delegator(a): yield from generator(a)
def loops(a):
    while True:
        for b in delegator(a): pass
@types.coroutine
def pause(): yield
async def coroutine(a): await pause()
async def stream(a):
    yield a
    await pause()
def started(it):
    it.send(None)
    return it

class Plain:
    def __init__(self, a): self.a = a
    def method(self, a, *, b=2): return a
    broken = property(fails)
class Returns:
    def __init__(self, a): return a
class Child(Plain):
    def method(self, a): return super().method(a)
"""

CALLS = [
    "function(x), function(x, x, x, c=x, d=x), function(*[x, x], **{'c': x, 'd': x})",
    "Plain(x).method(x, b=x), Child(x).method(x), Plain(*[x]).a",
    "list(map(function, [x])), functools.partial(function, c=x)(x), sorted([x], key=function)",
    "(lambda *a, **k: function(*a, **k))(x, d=x)",
    "def inner(a: x = x, *, b=x) -> x: return x\ninner(), inner.__annotations__",
    "class Inner(Plain):\n    a = x\n    def method(self): return __class__",
    "[x for _ in 'ab'], {x: x for _ in 'ab'}, {x}, (x, *[x]), f'{x}{x!r:>9}'",
    "a, (b, *c) = x, [x, x]\na = b = [x][0]\ndel a",
    "n = 10**6\nfor i in range(n, n + 3): n += i * 1.5 // 2\ns = str(n)\ns += s",
    "match [x, {'k': Plain(x)}]:\n    case [a, {'k': Plain(a=b), **c}] if a is not b: pass",
    "eval('x'), locals(), sys._getframe().f_back.f_lineno",
    "funcvm.exec('def f(a): return [a]\\nf(x)', {'x': x})",
    "funcvm.Function(function.__code__.replace(co_consts=(None, x)), {'x': x})(x, x, c=x)",
]
FAILED_CALLS = [
    "strict(x)",
    "strict(x, x, x, c=x)",
    "strict(x, x, a=x)",
    "strict(x, x, c=x, d=x)",
    "strict(*[x], **{'b': x})",
    "function(x, c=x, **{'c': x})",
    "function(x, **{x: x})",
    "function(x, *x)",
    "Plain(x, x)",
    "Returns(x)",
    "x(x, a=x)",
    "len(x, x)",
    "funcvm.compile('def f(a, a): pass')",
]
EXCEPTIONS = [
    "[x, function(x, fails(x))]",
    "Plain(x).broken",
    "list(map(fails, [x]))",
    "[fails(a) for a in [x]]",
    "a, b = x, x, x",
    "x + x, x[x]",
    "try: fails(x)\nexcept KeyError as error: raise ValueError(x) from error",
    "try: fails(x)\nfinally: return x",
    "for a in [x]:\n    with contextlib.suppress(KeyError): fails(a)",
    "try: raise ExceptionGroup('', [KeyError(x), OSError(x)])\nexcept* KeyError: raise",
    "class Inner: a = x; fails(x)",
]
GENERATORS = [
    "generator(x), started(generator(x)), started(delegator(x)), list(delegator(x))",
    "for a in generator(x): break",
    "started(generator(x)).gi_frame.f_locals, generator(x).gi_frame",
    "started(delegator(x)).throw(KeyError(x))",
    "started(delegator(x)).close(), started(generator(x)).send(x)",
    "generator(x).send(x)",
    "started(coroutine(x)), started(coroutine(x).__await__()), coroutine(x).close()",
    "stream(x).asend(None).send(None)",
    "stream(x).athrow(KeyError(x)).send(None)",
]
EXECUTIONS = [
    "funcvm.start(function, x).run(), funcvm.start(function, x).step()",
    "run = funcvm.start(loops, x)\nrun.run(40), run.frames, copy.copy(started(generator(x)))",
    "with contextlib.suppress(KeyError): funcvm.start(fails, x).run()",
]
INTROSPECTION = [
    "funcvm.Binder(Plain(x).method)(x), funcvm.Binder(Plain).key(x)",
    "funcvm.explain_call(strict, x, d=x), funcvm.captured(lambda: x)",
    "f = lambda a=x: 0\nfuncvm.signature(f), funcvm.parameters(f), funcvm.copy_function(f)",
]
SUCCEEDING = CALLS + EXECUTIONS + INTROSPECTION


class Value:
    pass


@pytest.fixture(scope="module")
def prelude():
    """With the rest of the heap frozen, a collection is quick."""
    names = {"__name__": "sample"}
    funcvm.exec(PRELUDE, names)
    gc.freeze()
    yield names
    gc.unfreeze()


def function_of(body, prelude):
    names = dict(prelude)
    funcvm.exec(f"def action(x):\n{textwrap.indent(body, '    ')}", names)
    return names["action"]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("body", SUCCEEDING + FAILED_CALLS + EXCEPTIONS + GENERATORS)
def test_nothing_is_left_behind(prelude, body):
    action, value, repeats = function_of(body, prelude), Value(), 100

    def after_repeating():
        for _ in range(repeats):
            try:
                action(value)
            except Exception:
                assert body not in SUCCEEDING
            else:
                assert body not in FAILED_CALLS
        gc.collect()
        # The cache of class attributes keeps names alive.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        shared = [value, action, action.__code__]
        return sys.getallocatedblocks(), [sys.getrefcount(each) for each in shared]

    # Caches fill at first, so the least of a few rounds counts.
    rounds = [after_repeating() for _ in range(4)]
    assert min(later[0] - earlier[0] for earlier, later in pairwise(rounds)) < repeats / 2
    assert rounds[0][1] == rounds[-1][1]


CYCLES = [
    *(
        f"f = lambda a: 0\nf.{name} = {value}"
        for name, value in {
            "__defaults__": "f, x",
            "__kwdefaults__": "{'a': (f, x)}",
            "__annotations__": "{'a': (f, x)}",
            "__annotate__": "types.MethodType(f, x)",
            "__type_params__": "f, x",
            "__doc__": "f, x",
            "__module__": "f, x",
            "__name__": "type('Name', (str,), {'held': (f, x)})()",
            "__qualname__": "type('Name', (str,), {'held': (f, x)})()",
            "attribute": "f, x",
        }.items()
    ),
    "def f(): return f, x",
    "funcvm.exec('def f(): pass', {'x': x})",
    "x.f = funcvm.eval('lambda: 0', {'__builtins__': {'x': x}})",
    "x.method = Plain(x).method",
    "x.it = generator(x)",
    "x.it = started(delegator(x))",
    "def f(x):\n    me = yield\n    yield\nit = started(f(x))\nit.send(it)",
    "def f(box): yield [box.pop(), (yield)]\nx.it = started(f([x]))",
    "def f(box):\n    try: fails(box.pop())\n    except KeyError: yield\nx.it = started(f([x]))",
    "def f(x): locals(); yield\nx.it = started(f(x))",
    "x.it = started(generator(x))\nx.frame = x.it.gi_frame",
    "x.it = generator(0)\nx.it.__name__ = type('Name', (str,), {'held': x})()",
    "x.it = started(coroutine(x))",
    "x.it = started(coroutine(x).__await__())",
    "x.it = stream(x)",
    "x.step = stream(0).asend(x)\nx.step.close()",
    "x.step = stream(0).athrow(KeyError(x))\nwith contextlib.suppress(KeyError): x.step.close()",
    "frame = sys._getframe()",
    "try: fails(x)\nexcept KeyError as error: kept = error",
    "x.run = funcvm.start(loops, x)\nx.run.run(40)",
    "x.run = funcvm.start(function, x)\nx.run.run()",
    "x.binder = funcvm.Binder(Plain(x).method)",
    "x.parameters = funcvm.parameters(lambda a=x: 0)",
]


@pytest.mark.parametrize("body", CYCLES)
def test_a_cycle_is_collected(prelude, body):
    value = Value()
    value.mark = mark = object()
    before, watcher = sys.getrefcount(mark), weakref.ref(value)
    function_of(body, prelude)(value)
    del value
    gc.collect()
    # The collector clears a weak reference even to what it then fails to free.
    gc.collect()
    assert (watcher(), sys.getrefcount(mark)) == (None, before - 1)
