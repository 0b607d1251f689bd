"""`make_function` and `wraps`, with a `def` of the same parameters as the reference."""

import asyncio
import functools
import inspect
import pickle
import sys
import typing
from inspect import Parameter
from unittest import mock

import cloudpickle
import fastapi
import httpx
import pydantic
import pytest
from hypothesis import given

import funcvm
from callables import CALLS, ENGINES, SEEDED, define, outcome, sources

VERBOSE = Parameter("verbose", Parameter.KEYWORD_ONLY, default=False, annotation=bool)


def given_to(*args, **kwargs):
    return args, kwargs


def with_verbose(function):
    @funcvm.wraps(function, add=[VERBOSE])
    def wrapper(*args, verbose, **kwargs):
        return [verbose, function(*args, **kwargs)]

    return wrapper


def with_unit(function):
    @funcvm.wraps(function, remove=["unit"])
    def wrapper(*args, **kwargs):
        return function(*args, unit="m", **kwargs)

    return wrapper


@with_verbose
@with_unit
def area(width: int, height: int = 2, *, unit: str) -> list:
    """Measures."""
    return f"{width * height} {unit}"


@ENGINES
@SEEDED
@given(sources(), CALLS)
def test_a_made_function_binds_like_a_def(run, source, calls):
    reference = define(exec, source)
    made = funcvm.make_function(define(run, source), reference)
    assert inspect.signature(made) == funcvm.signature(reference)
    assert funcvm.parameters(made.__code__) == funcvm.parameters(reference.__code__)
    reference.__defaults__ = made.__defaults__
    for args, kwargs in calls:
        assert outcome(made, *args, **kwargs) == outcome(reference, *args, **kwargs)


def test_the_body_gets_values_by_position_where_it_can():
    made = funcvm.make_function(lambda a, /, b=2, *c, d=4, **e: 0, given_to, name="made")
    assert made(1, b=5, a=6) == ((1, 5), {"d": 4, "a": 6})
    made.__defaults__, made.__kwdefaults__["d"] = (7, 8), 9
    assert made() == ((7, 8), {"d": 9})
    made.__defaults__ = None
    assert outcome(made, 1) == "made() missing 1 required positional argument: 'b'"


def test_hundreds_of_parameters_and_any_name():
    names = [f"k{number}" for number in range(300)]
    parameters = [Parameter(name, Parameter.KEYWORD_ONLY, default=name) for name in names]
    made = funcvm.make_function(parameters, given_to, name="no identifier'")
    assert made(k7=0) == ((), {**dict(zip(names, names, strict=True)), "k7": 0})
    assert made.__name__ == "no identifier'"


KINDS = """
import asyncio
log = []
def generator(a):
    try:
        log.append((yield a))
        yield 2
    except KeyError:
        yield "caught"
    finally:
        log.append("closed")
async def coroutine(a):
    await asyncio.sleep(0)
    return a
async def agenerator(a):
    try:
        log.append((yield a))
        yield 2
    except KeyError:
        await asyncio.sleep(0)
        yield "caught"
    finally:
        log.append("closed")
f = globals()
"""


@ENGINES
def test_the_body_gives_the_kind(run):
    async def drive(change):
        found = define(run, KINDS)
        functions = [change(found[name]) for name in ("generator", "coroutine", "agenerator")]
        tests = inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction
        seen = [[test(each) for test in tests] for each in functions]
        seen += [outcome(each) for each in functions]
        generator, coroutine, agenerator = (each(1) for each in functions)
        seen += [next(generator), generator.send("s"), generator.throw(KeyError), generator.close()]
        seen += [await coroutine, await anext(agenerator), await agenerator.asend("t")]
        seen += [await agenerator.athrow(KeyError), await agenerator.aclose()]
        return seen, [each async for each in functions[2](3)], found["log"]

    expected = asyncio.run(drive(lambda body: body))
    assert asyncio.run(drive(lambda body: funcvm.wraps(body)(body))) == expected


@ENGINES
def test_annotations_that_are_strings_stay_so(run):
    function = define(run, "class Here: pass\ndef f(a: 'Here') -> 'int': pass")
    wrapper = funcvm.wraps(function)(given_to)
    assert wrapper.__annotations__ == {"a": "Here", "return": "int"}
    assert typing.get_type_hints(wrapper) == typing.get_type_hints(function)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are eager")
@ENGINES
def test_deferred_annotations_stay_so(run):
    function = define(run, "def f(a: Later, b: int): pass")
    wrapper = with_verbose(function)
    assert funcvm.signature(wrapper).parameters["a"].annotation.__forward_arg__ == "Later"
    function.__globals__["Later"] = bytes
    assert wrapper.__annotations__ == {"a": bytes, "b": int, "verbose": bool}


def test_stacked_wrappers_have_the_metadata():
    assert (area(3), area(3, verbose=True)) == ([False, "6 m"], [True, "6 m"])
    assert (area.__name__, area.__doc__, area.__module__) == ("area", "Measures.", __name__)
    assert inspect.unwrap(area)(1, unit="cm") == "2 cm"
    shown = "(width: int, height: int = 2, *, verbose: bool = False) -> list"
    outer = functools.wraps(area)(lambda *args, **kwargs: None)
    for describe in (inspect.signature, funcvm.signature):
        assert str(describe(area)) == str(describe(outer)) == shown
    assert funcvm.Binder(outer)(3) == {"width": 3, "height": 2, "verbose": False}


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"remove": ["depth"]}, "depth"),
        ({"add": [Parameter("width", Parameter.KEYWORD_ONLY)]}, "width"),
        ({"add": [Parameter("depth", Parameter.POSITIONAL_OR_KEYWORD)]}, "depth"),
        ({"add": [Parameter(name, Parameter.VAR_KEYWORD) for name in ("some", "more")]}, "more"),
    ],
)
def test_an_impossible_signature_names_the_parameter(changes, name):
    with pytest.raises(ValueError, match=repr(name)):
        funcvm.wraps(area, **changes)(given_to)


def test_as_a_method():
    class Box:
        @with_verbose
        def scale(self, factor=2):
            return self, factor

        @classmethod
        @with_verbose
        def of(cls):
            return cls

    box = Box()
    assert (box.scale(verbose=1), box.of()) == ([1, (box, 2)], [False, Box])
    assert list(inspect.signature(box.scale).parameters) == ["factor", "verbose"]


def test_pickled_by_name_and_by_value():
    assert pickle.loads(pickle.dumps(area)) is area
    twin = pickle.loads(cloudpickle.dumps(with_verbose(lambda a, b=1: a + b)))
    assert twin(1, verbose=True) == [True, 2]
    assert list(inspect.signature(twin).parameters) == ["a", "b", "verbose"]


@pytest.fixture
@with_unit
def length(tmp_path, *, unit):
    return tmp_path, unit


@pytest.fixture
def supplied():
    return "by pytest"


def with_fixture(test):
    @funcvm.wraps(test, add=[Parameter("supplied", Parameter.KEYWORD_ONLY)], remove=["unit"])
    def wrapper(*args, supplied):
        test(*args, unit=supplied)

    return wrapper


@with_fixture
def test_with_pytest(length, tmp_path, *, unit):
    assert (length, unit) == ((tmp_path, "m"), "by pytest")


def test_with_fastapi():
    app = fastapi.FastAPI()
    app.get("/area/{width}")(area)

    async def get(*paths):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            return [await client.get(f"http://localhost{path}") for path in paths]

    good, bad = asyncio.run(get("/area/4?verbose=true", "/area/wide"))
    assert (good.json(), bad.status_code) == ([True, "8 m"], 422)


def test_with_pydantic():
    checked = pydantic.validate_call(area)
    assert checked("4", verbose="yes") == [True, "8 m"]
    with pytest.raises(pydantic.ValidationError, match="unit"):
        checked(4, unit="cm")


def test_with_autospec():
    fake = mock.create_autospec(area)
    fake(1, verbose=True)
    fake.assert_called_once_with(width=1, verbose=True)
    assert "unit" in outcome(fake, 1, unit="cm")
