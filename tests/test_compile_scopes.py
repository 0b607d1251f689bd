"""Code objects have the host's metadata where scoping is at its most intricate, and at any size."""

import sys
import threading

import pytest

import funcvm
from compiling import assert_compiles_alike

SOURCES = [
    "def f(a, /, b, *c, d, **e):\n g = 1\n return lambda: (g, d)",
    "def f(x):\n class C:\n  x = 1\n  def m(self): return x",
    "def f(x):\n class C:\n  global x\n  def m(self): return x",
    "def f():\n global g\n def g(): pass\n class C:\n  def m(self): super().m()",
    "class C:\n def m(self):\n  class D:\n   x = __class__\n   def n(self): __class__",
    "class _C:\n import __a.b, __c\n def __m(self, __p, *, __k=1): self.__x = __y",
    "class C:\n def m(self):\n  self.b = self.a = 1\n  self.c += 1\n  class D: self.d = 1",
    "[a for a in b]\n[lambda: c for c in d]\n[(e := a) for a in b]",
    "class C:\n [(a, b) for a in c]\n [lambda: d for d in c]\n [super() for a in c]",
    "def f():\n [[(g := b) for b in a] for a in c for d in [a]]\n return lambda: g",
    "def f(a):\n def g(): return a, [lambda: a for a in b]",
    "async def f(): [a async for a in b], (await a for a in b), {a: await b for a in c}",
    "def f():\n a: (lambda: b)\n c.d: e\n (g): h\n b = e = g = 1",
    "a: int\nif b:\n c: str = 1\nclass C:\n d: T\n if e:\n  g: U",
    "def f(T):\n class C:\n  if a:\n   b: T\n  class D:\n   if a:\n    c: T",
    "class C:\n @d\n def m(self, a: T, /, b: U, *c: *V, d: W, **e: X) -> Y: pass",
    "from __future__ import annotations\ndef f(T):\n def g(a: T): b: T\n class C: c: T",
    "def f[T: int, *U, **V](a: T = 1, *, b=2): return T",
    "def f[T = int](*, a=1): pass",
    "class C[__T](B[__T], __base, k=1):\n type A[U] = lambda: U\n def m[V](a: V): super()",
    "def f():\n T = 1\n class C:\n  T = 2\n  class D[U](T): x = T",
    "type A = (a for a in b)\ntype B[T] = lambda: T",
    "def f(): [*a for a in b], {**c for c in d}, (*e for e in g)",
    "lazy import a.b as c\nlazy from . import d\nt'{a!r:{b}}'",
    "f'" + "{a}" * 31 + "'",
    "def f():\n '''One.\n\n\tTwo.\n\t  Three.\n    '''",
    "def f(): 'not ' + 'a docstring'\ndef g(): f'nor this'\nlambda: 'nor this'",
]


@pytest.mark.parametrize("optimize", [0, 2])
@pytest.mark.parametrize("source", SOURCES)
def test_metadata(source, optimize):
    if sys.version_info[:3] == (3, 12, 0) and "[super() for" in source:
        pytest.skip("the host fails on this valid source with a SystemError")
    assert_compiles_alike(source, optimize=optimize)


@pytest.mark.parametrize("mode", ["eval", "single"])
@pytest.mark.parametrize("source", ["'text'", "[(a := b) for b in c]", "lambda a: (yield a)"])
def test_modes(source, mode):
    assert_compiles_alike(source, mode)


def test_many_variables():
    names = [f"v{number}" for number in range(70_000)]
    assignments = "".join(f" {name} = 1\n" for name in names)
    module = funcvm.compile(f"def f():\n{assignments} return lambda: [{', '.join(names[::2])}]")
    function = module.co_consts[0]
    assert function.co_varnames == tuple(names[1::2])
    assert function.co_cellvars == tuple(sorted(names[::2]))


@pytest.mark.parametrize(
    "source",
    [
        "a" + " + a" * 2000,
        "a" + ".a()" * 900,
        "not " * 900 + "a",
        "lambda: " * 2900 + "a",
        "a if a else " * 900 + "a",
        "if a: pass\n" + "elif a: pass\n" * 900,
        "[a" + " for a in a" * 900 + "]",
    ],
    ids=lambda source: source[:12],
)
def test_deep_tree_on_a_small_stack(source):
    names = []
    usual_size = threading.stack_size(256 << 10)
    try:
        thread = threading.Thread(target=lambda: names.append(funcvm.compile(source).co_name))
        thread.start()
    finally:
        threading.stack_size(usual_size)
    thread.join()
    assert names == ["<module>"]
