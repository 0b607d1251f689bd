"""The parts of the standard library that look inside functions, given the VM's."""

import sys

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

defers_annotations = pytest.mark.skipif(sys.version_info < (3, 14), reason="needs PEP 649")


def test_inspect(write, same_as_python):
    program = """
        import inspect
        LIMIT = 3
        def decorate(function): return function
        def outer(a, /, b: int = 2, *rest, c, **options) -> str:
            "The doc."
            @decorate
            def inner():
                return a, LIMIT, len(rest), missing, inner.attribute
            return inner
        class Box:
            # A comment.
            async def method(self): pass
            def items(self): yield
        square = lambda x: x * x
        for each in outer, outer(1, c=2), Box.method, Box().items, square:
            print(inspect.getsource(each), inspect.getsourcelines(each.__code__)[1])
            print(inspect.signature(each), inspect.getfullargspec(each), inspect.getdoc(each))
            *found, unbound = inspect.getclosurevars(each)
            print([sorted(names.items(), key=str) for names in found], sorted(unbound))
            print(inspect.getcomments(each), inspect.getmodule(each), inspect.getfile(each))
            print([name for name in dir(inspect) if name.startswith("is") and name != "isabstract"
                   and getattr(inspect, name)(each)])
            print([name for name, _ in inspect.getmembers(each)], hasattr(each, "__set_name__"))
        print(inspect.getsource(Box), inspect.getcallargs(outer, 1, c=3))
        print([each.kind for each in inspect.classify_class_attrs(Box) if each.name == "items"])
    """
    assert same_as_python(write("program.py", program)).returncode == 0


def test_functools():
    assert_same_behavior("""
        import functools, inspect
        def base(x: int, y=2):
            "The doc."
            return x + y
        base.note = 1
        @functools.wraps(base)
        def wrapper(*arguments): return base(*arguments)
        print(wrapper, wrapper.__doc__, wrapper.__annotations__, wrapper.note)
        print(inspect.signature(wrapper))
        print(functools.lru_cache(base)(1), inspect.signature(functools.partial(base, y=5)))

        @functools.singledispatch
        def show(value): return "object"
        @show.register
        def _(value: int | str): return "int or str"

        @functools.total_ordering
        class Size:
            def __lt__(self, other): return True
            def add(self, x, y): return x + y
            add_one = functools.partialmethod(add, 1)
            @functools.cached_property
            def once(self): return print("computed")
        size = Size()
        print(show(1), show(1.5), size >= size, size.add_one(2), size.once, size.once)
    """)


def test_implicit_class_and_static_methods():
    assert_same_behavior("""
        def new(cls): return object.__new__(cls)
        def subclassed(cls, **options): print(cls.__name__, options)
        def item(cls, key): return cls.__name__, key
        body = {"__new__": new, "__init_subclass__": subclassed, "__class_getitem__": item}
        Base = type("Base", (), body | {"other": item})
        class Derived(Base, flag=1): pass
        print([type(vars(Base)[name]).__name__ for name in [*body, "other"]], Derived[1], Derived())
    """)


def test_dataclasses_and_typing():
    printed = assert_same_behavior("""
        import dataclasses, inspect, typing
        @dataclasses.dataclass(order=True, slots=True)
        class Point:
            x: int
            tags: "list[Point]" = dataclasses.field(default_factory=lambda: [])
            scale: typing.ClassVar[int] = 2
            def move(self, by: "Point | None" = None) -> "Point": ...
        class Pair(typing.NamedTuple):
            left: int
            right: str = "r"
            def swap(self): return self.right, self.left
        class Options(typing.TypedDict, total=False):
            name: typing.Required[str]
            size: int
        @typing.runtime_checkable
        class Swaps(typing.Protocol):
            def swap(self): ...
        @typing.overload
        def f(x: int) -> int: ...
        def f(x): return x
        for each in Point, Point.move, Pair, Options:
            print(typing.get_type_hints(each))
        print(Point(1), inspect.signature(Point), Pair(1).swap(), Options.__required_keys__)
        print(isinstance(Pair(1), Swaps), len(typing.get_overloads(f)))
    """)
    assert printed.endswith("True 1\n")


def test_mock():
    assert_same_behavior("""
        from unittest import mock
        class Service:
            def fetch(self, key, *, fresh=False): return "real"
            async def later(self): pass
        with mock.patch.object(Service, "fetch", autospec=True, return_value="fake") as fetch:
            print(Service().fetch(1), fetch.call_count)
        double = mock.create_autospec(Service)()
        print(type(double.later).__name__, Service().fetch(1))
        try: double.fetch()
        except TypeError as error: print(error)
    """)


def test_doctest(write, same_as_python):
    program = '''
        import doctest
        def double(x):
            """
            >>> double(2)
            5
            """
            return 2 * x
        class Box:
            @staticmethod
            def make():
                """
                >>> Box.make()
                """
        print(doctest.testmod())
    '''
    assert "failed=1, attempted=2" in same_as_python(write("program.py", program)).stdout


def test_post_mortem(write, same_as_python):
    program = """
        import pdb
        def divide(a, b):
            total = a + b
            return total / b
        try:
            divide(3, 0)
        except ZeroDivisionError as error:
            pdb.post_mortem(error.__traceback__)
    """
    commands = "p total\nargs\nlonglist\nup\np divide.__name__\nwhere\ncontinue\n"
    assert "a = 3" in same_as_python(write("program.py", program), stdin=commands).stdout


def test_pytest_collects_vm_functions(write, python):
    write(
        "sample.py",
        """
        import pytest
        @pytest.fixture
        def number(): yield 2
        @pytest.mark.parametrize("factor", [1, 2])
        def test_product(number, factor): assert number * factor == 2
        class TestGroup:
            def test_method(self, number, unused=1): assert number == 2
    """,
    )
    write("test_it.py", "import funcvm\nwith funcvm.importing('sample'):\n    from sample import *")
    result = python("-m", "pytest", "-q", "-p", "no:cacheprovider", "test_it.py")
    assert "1 failed, 2 passed" in result.stdout
    assert "sample.py:6: AssertionError" in result.stdout


@defers_annotations
def test_annotationlib():
    printed = assert_same_behavior("""
        import annotationlib, dataclasses, sys, typing
        from annotationlib import Format
        top: Missing | int
        def make(known):
            def f(a: known, b: list[Missing], *, c: late.attribute = 1) -> int: ...
            class C[T: Missing]:
                inner = int
                x: inner
                y: Missing[known, T]
            return f, C
            late = 1
        type Alias = Missing | str
        @dataclasses.dataclass
        class Data:
            value: Missing
        class Pair(typing.NamedTuple):
            value: Missing
        class Options(typing.TypedDict):
            value: typing.NotRequired[Missing]
        def by_hand(format, /, first=1, *rest, second=2, **options):
            if format > 2:
                raise NotImplementedError
            return {"a": Missing[first, rest, second, len(options)]}

        def attempt(function, *arguments, **options):
            try: print(function(*arguments, **options))
            except NameError as error: print(error)
        f, C = make(str)
        for format in Format.VALUE, Format.FORWARDREF, Format.STRING:
            for each in f, C, Data, Data.__init__, Pair, Options, sys.modules[__name__]:
                attempt(annotationlib.get_annotations, each, format=format)
            for each in Alias.evaluate_value, C.__type_params__[0].evaluate_bound:
                attempt(annotationlib.call_evaluate_function, each, format)
            attempt(annotationlib.call_annotate_function, by_hand, format)
        print("done")
    """)
    assert printed.endswith("done\n")


@defers_annotations
def test_annotations_are_evaluated_in_the_vm(define):
    import annotationlib

    function = define("def f(a: Missing, b: lambda: 0): pass")["f"]
    annotations = annotationlib.get_annotations(function, format=annotationlib.Format.FORWARDREF)
    assert type(annotations["b"]) is funcvm.Function
