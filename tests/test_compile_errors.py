"""What the host refuses or warns of after parsing, funcvm does too, in the same words."""

import ast
import builtins

import pytest

import funcvm
from compiling import assert_compiles_alike, verdict


def cases(text):
    """One source on each line, in which `\\n` stands for a line break."""
    return [line.replace("\\n", "\n") for line in text.strip().splitlines()]


REFUSED = cases(r"""
return
yield
class C: yield from a
await x
def f(): await x
lambda: await x
def f(): [await x for x in y]
def f(): [[x async for x in y] for z in w]
def f():\n async for a in b: pass
async with a: pass
async def f(): yield from a
async def f():\n yield\n return 1
def f(): [(yield) for x in y]
def f(): {(yield): 1 for x in y}
def f(): ((yield from a) for x in y)
break\nawait x
await x\nbreak
await x\nnonlocal y
def f(*, a, __debug__=1): pass
lambda __debug__: 1
f(__debug__=1)
a.__debug__ = 1
del __debug__
__debug__ += 1
__debug__: int
a.__debug__: int
import a as __debug__
from a import __debug__
def __debug__(): pass
class C(__debug__=1): pass
try: pass\nexcept a as __debug__: pass
match a:\n case C(__debug__=1): pass
match a:\n case {**__debug__}: pass
def f[__debug__](): pass
type __debug__ = 1
f(a=1, b=2, b=3, a=4)
class C(a=1, a=2): pass
def f(a, a): pass
class C:\n def f(__a, _C__a): pass
def f[T, T](): pass
def f[T=1, U](): pass
def f[T: (yield)](): pass
def f[T: (a, (yield))](): pass
def f[*T=(a:=1)](): pass
def f[**T=(await a)](): pass
def f[T](a: (yield)): pass
class C[T]((a:=1)): pass
type A = (yield)
type A = [(a:=1) for b in c]
class C[T]([(a:=1) for b in c]): pass
def f[T: [(a:=1) for b in c]](): pass
def f[T]():\n def g():\n  nonlocal T
from __future__ import annotations\nx: (a:=1)
from __future__ import annotations\ndef f(a: (yield)): pass
nonlocal a
def f():\n nonlocal a
def f():\n a = 1\n def g():\n  global a\n  nonlocal a
def f():\n a = 1\n def g():\n  global a\n  def h(): nonlocal a
def f(a):\n global a
def f():\n a\n global a
def f():\n a: int\n nonlocal a
def f():\n global a\n a: int
a = 1\nglobal a
def f():\n from a import *
a = 1\nfrom __future__ import annotations
def f():\n from __future__ import annotations
try: pass\nexcept: pass\nexcept a: pass
break
while a: pass\nelse: continue
while a:\n def f(): break
while a:\n try: pass\n except* b: break
def f():\n try: pass\n except* a: return 1
*a = 1
*a
*a, *b = 1
match a:\n case {1: a, 1.0: b}: pass
match a:\n case {0: a, False: b}: pass
match a:\n case {-1+2j: a, -1.0+2j: b}: pass
match a:\n case {"it's": a, "it" "'s": b}: pass
match a:\n case {f"a": a}: pass
match a:\n case f"a": pass
match a:\n case a: pass\n case b: pass
match a:\n case _ | 1: pass
match a:\n case [a, a]: pass
match a:\n case a as a: pass
match a:\n case C(a=1, a=2): pass
match a:\n case [*a, *b]: pass
match a:\n case [a] | [b]: pass
try: pass\nfinally:\n lazy import a
def f():\n lazy from a import b
class C:\n lazy import a
lazy from a import *
lazy from __future__ import annotations
[a for a in (b:=1)]
[a for a in [lambda: (b:=1)]]
[(a:=1) for a in b]
[a for a in b if (c:=1) for c in d]
class C: [(a:=1) for b in c]
""")

WARNED_OF = cases(r"""
assert (a, b)
assert (1, 2)
a is 1
a is not ()
a is (1, 2)
a < b is "x"
b"x" is a is 1
not a is 1
while a is 1.5: pass
try: pass\nfinally: a is 1
def f():\n try: return\n finally: a is 1
(1, 2)(3)
[a](3)
f"{a}"()
(1, 2)[1, 2]
1[2]
(lambda: 1)[2]
"a"["b"]
[1][None]
{1}[0]
...[0]
(a for a in b)[0]
""")

DEPENDING_ON_VERSION = cases(r"""
a.__debug__ += 1
del a.__debug__
x: (a:=1)
def f():\n x: (yield)
def f():\n x: await a
class C[__classdict__]: pass
class C:\n type A = lambda: 1
class C:\n type A = [a for a in b]
[(b:=0) for a[b] in c]
def f():\n try: pass\n except a: global b\n else: b
a is -1
(-1)(2)
t"{a}"(1)
t"{a}"[1]
def f():\n try: pass\n finally: return 1
def f():\n try: pass\n finally:\n  for a in b: return
for a in b:\n try: pass\n finally: continue
for a in b:\n try: pass\n finally:\n  while c: break\n  else: break
""")


@pytest.mark.parametrize("source", REFUSED)
def test_refused(source):
    refusal, _ = assert_compiles_alike(source)
    assert refusal


@pytest.mark.parametrize("source", WARNED_OF)
def test_warned_of(source):
    _, warnings = assert_compiles_alike(source)
    assert warnings


@pytest.mark.parametrize("source", DEPENDING_ON_VERSION)
def test_depending_on_version(source):
    assert_compiles_alike(source)


@pytest.mark.parametrize("names", ["braces", "annotations, nothing", "*"])
def test_unknown_future_feature(names):
    source = f"'doc'\nfrom __future__ import {names}"
    ours, theirs = verdict(funcvm, source)[1], verdict(builtins, source)[1]
    # Older hosts give the error no end.
    compared = slice(None) if theirs[5] else slice(4)
    assert ours[compared] == theirs[compared]


@pytest.mark.parametrize("opening", ["def f():", "async def f():"])
@pytest.mark.parametrize("depth", [20, 21, 22])
def test_limit_on_nested_blocks(opening, depth):
    lines = [opening, *["while a:"] * depth, "pass"]
    assert_compiles_alike("\n".join(" " * indent + line for indent, line in enumerate(lines)))


@pytest.mark.parametrize("before", [255, 256])
def test_limit_on_targets_before_a_star(before):
    assert_compiles_alike("a, " * before + "*b = c")


@pytest.mark.parametrize(
    "source", ["await a", "async with a: pass", "[a async for a in b]", "class C: await a", "a"]
)
@pytest.mark.parametrize("mode", ["exec", "single"])
def test_top_level_await(source, mode):
    assert_compiles_alike(source + "\n", mode, flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)


@pytest.mark.parametrize("source", ["assert await a", "assert a, f(b=1, b=2)", "assert (a, b)"])
def test_dropped_assertion(source):
    assert_compiles_alike(source, optimize=1)
