"""`funcvm.adopt` gives the VM twin of a host function."""

import ast
import functools
import importlib
import inspect
import linecache
import posixpath
import sys
import types

import pytest

import funcvm


def adopted(function):
    twin = funcvm.adopt(function)
    assert type(twin) is funcvm.Function
    return twin


@pytest.fixture
def load(write, importable):
    def load(source):
        write("sample.py", source)
        return importlib.import_module("sample")

    return load


def test_keeps_everything_but_the_engine():
    def original(a: int, b=[], /, *c, d=2, **e) -> str:  # noqa: B006
        """The doc."""
        return a, b, c, d, e

    original.label = "kept"
    original.__name__ = "renamed"
    twin = adopted(original)
    for name in (
        "__name__",
        "__qualname__",
        "__doc__",
        "__module__",
        "__dict__",
        "__annotations__",
    ):
        assert getattr(twin, name) == getattr(original, name)
    assert twin.__globals__ is original.__globals__
    assert twin.__defaults__[0] is original.__defaults__[0]
    assert inspect.signature(twin) == inspect.signature(original)
    assert twin(1, x=3) == original(1, x=3)
    assert funcvm.adopt(twin) is twin


def test_shares_cells():
    count = 0

    @adopted
    def bump(times):
        nonlocal count
        count += 1
        return times and bump(times - 1)

    bump(2)
    assert count == 3


def test_methods_super_and_private_names():
    class Base:
        def greet(self):
            return "base"

    class Child(Base):
        __secret = "secret"

        @adopted
        def greet(self, __mark="!"):
            return super().greet(), self.__secret, __mark

        @funcvm.adopt
        @classmethod
        def make(cls):
            return cls

        def plain(self):
            return self

    child = Child()
    assert child.greet() == ("base", "secret", "!")
    assert child.make() is Child
    assert funcvm.adopt(child.plain)() is child
    assert type(funcvm.adopt(child.plain).__func__) is type(Child.make.__func__) is funcvm.Function


def test_lambdas_on_one_line():
    functions = [lambda x: x + 1, lambda x: x - 1, lambda x: 7, lambda x: 8, lambda x: lambda: x]
    *results, inner = [adopted(function)(5) for function in functions]
    assert results == [6, 4, 7, 8]
    assert inner() == adopted(functions[-1](5))() == 5


def test_a_wrapper_is_adopted_and_not_what_it_wraps():
    @functools.wraps(len)
    def doubled(items):
        return 2 * len(items)

    assert adopted(doubled)("abc") == 6
    assert adopted(doubled).__wrapped__ is len


def test_generator_based_coroutine():
    @types.coroutine
    def pause():
        yield

    assert inspect.isawaitable(adopted(pause)())


def test_function_whose_assertions_pytest_rewrote():
    def check(value):
        assert value, "refused"

    with pytest.raises(AssertionError, match="refused"):
        adopted(check)(0)


def test_future_import_applies(load):
    module = load("""
        from __future__ import annotations
        def outer():
            def inner(x: undefined): pass
            return inner.__annotations__
    """)
    assert adopted(module.outer)() == {"x": "undefined"}


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are deferred from 3.14")
def test_annotations_stay_unevaluated(load):
    module = load("def f[T](x: later): return T")
    twin = adopted(module.f)
    module.later = int
    assert twin.__annotations__ == {"x": int}
    assert twin.__type_params__ == (twin(0),)


def test_notebook_cell(monkeypatch):
    cell = "import math\ndef root(x):\n    return math.sqrt(x)\nawait later()\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, cell.splitlines(True), "<cell>"))
    namespace = {}
    for statement in ast.parse(cell).body[:2]:
        exec(compile(ast.Module([statement], []), "<cell>", "exec"), namespace)
    assert adopted(namespace["root"])(9) == 3


@pytest.mark.parametrize(
    "edited",
    [
        "def f(a):\n    return a - 1\n\n",
        "def f(a):\n    return a + 22\n",
        "def g(): pass\n",
        "def f(\n",
    ],
)
def test_changed_source(edited, load, write):
    module = load("def f(a):\n    return a + 1\n")
    adopted(module.f)
    write("sample.py", edited)
    with pytest.raises(ValueError, match=r"cannot adopt f: .*sample\.py no longer matches"):
        funcvm.adopt(module.f)


def test_edit_elsewhere_in_the_file(load, write):
    module = load("def f(a):\n    return a + 1\n")
    write("sample.py", "def f(a):\n    return a + 1\nprint('new')\n")
    assert adopted(module.f)(1) == 2


def test_missing_source():
    with pytest.raises(OSError, match="source is not available"):
        funcvm.adopt(eval("lambda: 0"))


@pytest.mark.parametrize("thing", [len, int, 3, functools.partial(adopted)])
def test_not_a_function(thing):
    with pytest.raises(TypeError, match="needs a function written in Python"):
        funcvm.adopt(thing)


def test_function_of_a_frozen_module():
    twin = funcvm.adopt(posixpath.join)
    assert (type(twin), twin("a", "b")) == (funcvm.Function, "a/b")


@pytest.mark.skipif(sys.version_info < (3, 13), reason="the host does not keep what is typed")
def test_function_typed_at_the_prompt(python):
    typed = "import funcvm\n@funcvm.adopt\ndef f(): return 3\n\n"
    typed += "print(type(f) is funcvm.Function, f())\n"
    assert python("-i", stdin=typed).stdout == "True 3\n"
    assert python("-c", typed).stdout == "True 3\n"


def test_hint_for_the_wrong_order_of_decorators():
    with pytest.raises(TypeError, match="directly above the def"):
        funcvm.adopt(property(lambda self: 0))


def test_vm_code_can_give_its_function_the_code_that_cpython_compiled(define):
    namespace = define("""
        import colorsys, functools
        def lazy(*args): pass
        def other(): pass
        code = compile("def real(a, b): return a * b * scale", "<generated>", "exec")
        functools.partial(exec)(code, made := {})
        lazy.__code__, other.__code__, scale = made["real"].__code__, colorsys._v.__code__, 10
        ONE_SIXTH = 1
        twin = __import__("funcvm").adopt(made["real"])
    """)
    assert namespace["lazy"](2, 3) == 60 and namespace["other"](1, 2, 0.5) == 4
    assert type(namespace["lazy"].__code__) is type(namespace["twin"].__code__) is funcvm.Code
