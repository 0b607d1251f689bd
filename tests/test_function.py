"""Function objects: their attributes, their constructor and their place among Python's objects."""

import gc
import inspect
import weakref

import pytest

import funcvm
from funcvm.testing import assert_same_behavior


@pytest.mark.parametrize(
    "name",
    [
        "__name__",
        "__qualname__",
        "__doc__",
        "__module__",
        "__defaults__",
        "__kwdefaults__",
        "__annotations__",
        "__annotate__",
        "__type_params__",
        "__dict__",
        "__code__",
        "__closure__",
        "__globals__",
        "__builtins__",
        "custom",
    ],
)
def test_get_set_and_delete(name):
    assert_same_behavior(f"""
        def attempt(action, *arguments):
            try:
                result = action(*arguments)
                print(len(result) > 9 or result if isinstance(result, dict) else result)
            except Exception as error:
                print(type(error).__name__, error)

        for value in [..., None, "text", (5, 6), {{"c": 7}}, [], 3, len, attempt.__code__]:
            def f(a: int = 1, b=2, *, c=3) -> str:
                "The doc."
                return a, b, c
            if value is ...:
                attempt(lambda: type(getattr(f, {name!r})).__name__)
                attempt(delattr, f, {name!r})
            else:
                attempt(setattr, f, {name!r}, value)
            attempt(lambda: getattr(f, {name!r}) is value)
            attempt(f)
            attempt(repr, f)
    """)


def test_constructor(define):
    add = define("def adder(n):\n    return lambda x, y=1, *, z: n + x + y + z")["adder"](10)
    twin = funcvm.FunctionType(add.__code__, {}, "twin", (7,), add.__closure__, {"z": 100})
    assert type(twin) is type(add) is funcvm.Function
    assert (twin.__name__, twin(5)) == ("twin", 122)
    assert str(inspect.signature(twin)) == "(x, y=7, *, z=100)"
    assert inspect.isfunction(twin)


def test_constructor_explains_host_code():
    with pytest.raises(TypeError, match=r"funcvm\.(adopt|compile)"):
        funcvm.Function((lambda: 0).__code__, {})


def test_binds_as_a_method(define):
    function = define("def f(self, x): return self, x")["f"]
    instance = type("Host", (), {"f": function})()
    assert instance.f(1) == (instance, 1)
    assert instance.f.__func__ is function


def test_pickles_and_copies_by_reference():
    printed = assert_same_behavior("""
        import copy, pickle
        class A:
            def method(self): pass
        print(pickle.loads(pickle.dumps(A.method)) is copy.deepcopy(A.method) is A.method)
    """)
    assert printed == "True\n"


@pytest.mark.parametrize(
    "cycle",
    [
        "f.attribute = f",
        "f.__defaults__ = (f,)",
        "f.__kwdefaults__ = {'a': f}",
        "f.__annotations__ = {'a': f}",
        "f.__doc__ = f",
        "f.__module__ = f",
        "f.__closure__[0].cell_contents = f",
        "f.__globals__['kept'] = f",
        "f.suspended = f(f); next(f.suspended)",
    ],
)
def test_cycle_is_collected(cycle, define):
    namespace = define(f"f = (lambda cell: lambda a: (yield cell))(0)\n{cycle}")
    reference = weakref.ref(namespace.pop("f"))
    assert reference() is not None
    del namespace
    gc.collect()
    assert reference() is None


def test_audit_hooks_hear_what_they_would_of_the_host(write, same_as_python):
    """A hook cannot be removed, so this needs a process of its own."""
    source = """
        import os, sys
        def plain(): pass
        def generator(): yield
        async def coroutine(): pass
        async def stream(): yield
        subjects = [plain, generator(), coroutine(), stream()]
        code, is_strict = plain.__code__, False
        def hook(event, arguments):
            print(event, *(it if type(it) is str else type(it).__name__ for it in arguments))
            if is_strict:
                raise PermissionError
        sys.addaudithook(hook)
        for subject in subjects:
            for name in sorted(dir(subject)):
                getattr(subject, name)
        for is_strict in (True, False):
            for name in ("__defaults__", "__kwdefaults__", "__code__", "__doc__"):
                for value in ((2,), {}, code, None):
                    try:
                        setattr(plain, name, value)
                    except (PermissionError, TypeError) as error:
                        print(repr(error))
        type(plain)(code, {})
        subjects[2].close()
        sys.stdout.flush()
        os._exit(0)
    """
    assert "function.__new__ code" in same_as_python(write("audit.py", source)).stdout
