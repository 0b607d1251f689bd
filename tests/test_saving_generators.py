"""A generator that is copied or pickled, wherever it stands, goes on as the host's would."""

import asyncio
import copy
import gc
import inspect
import itertools
import pickle
import textwrap
import threading
import weakref
from pathlib import Path

import cloudpickle
import pytest

import funcvm
from saving_programs import COROUTINES, GENERATORS, events

PROGRAMS = GENERATORS | COROUTINES
WAYS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda value: pickle.loads(pickle.dumps(value)),
    "cloudpickle": lambda value: pickle.loads(cloudpickle.dumps(value)),
}
every_way = pytest.mark.parametrize("duplicate", WAYS.values(), ids=WAYS)
every_deep_way = pytest.mark.parametrize("duplicate", [*WAYS.values()][1:], ids=[*WAYS][1:])


@every_way
@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_at_every_suspension(source, duplicate, define):
    exec(textwrap.dedent(source), host := {"__name__": "sample"})
    expected = list(events(host["program"]()))
    original = define(source)["program"]()
    for position, event in enumerate(expected):
        assert list(events(duplicate(original), position)) == expected[position:]
        assert next(events(original, position)) == event


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("pickler", [pickle.dumps, pickle._dumps], ids=["in C", "in Python"])
def test_every_protocol(protocol, pickler, define):
    original = define(GENERATORS["handlers"])["program"]()
    assert [*itertools.islice(events(original), 3)] == ["try", "except", "inner"]
    loaded = pickle.loads(pickler(original, protocol))
    assert list(events(loaded, 3)) == list(events(original, 3))


@every_way
def test_keeps_its_kind_state_and_names(duplicate, define):
    original = define("def numbers(): yield 1")["numbers"]()
    original.__name__, original.__qualname__ = "renamed", "also.renamed"
    for state in (inspect.GEN_CREATED, inspect.GEN_SUSPENDED, inspect.GEN_CLOSED):
        twin = duplicate(original)
        assert type(twin) is funcvm.Generator
        assert inspect.getgeneratorstate(twin) == state
        assert (twin.__name__, twin.__qualname__) == ("renamed", "also.renamed")
        assert twin.gi_code == original.gi_code
        next(original, None)


@every_way
def test_throw_and_close_reach_the_copy_alone(duplicate, define):
    original = define("""
        def inner():
            try:
                yield "waiting"
            except KeyError:
                yield "caught"
            except GeneratorExit:
                raise OSError("closed")
            yield "finished"
        def outer():
            yield from inner()
    """)["outer"]()
    next(original)
    thrown = duplicate(original)
    assert [thrown.throw(KeyError), *thrown] == ["caught", "finished"]
    with pytest.raises(OSError, match="closed"):
        duplicate(original).close()
    assert list(original) == ["finished"]


TICKS = """
    import types
    @types.coroutine
    def ask():
        return (yield "asking")
    async def ticks():
        for number in range(3):
            yield number, await ask()
    async def quiet_ticks():
        for number in range(3):
            yield number
"""


def finish(step, value):
    with pytest.raises(StopIteration) as stop:
        step.send(value)
    return stop.value.value


@every_way
def test_asynchronous_generator_under_asyncio(duplicate, define):
    async def main():
        original = define(TICKS)["quiet_ticks"]()
        await anext(original)
        return [[item async for item in each] for each in (duplicate(original), original)]

    assert asyncio.run(main()) == [[1, 2], [1, 2]]


@every_way
def test_asynchronous_generator_in_the_middle_of_a_step(duplicate, define):
    original = define(TICKS)["ticks"]()
    step = anext(original)
    assert step.send(None) == "asking"
    assert finish(duplicate(step), "with its step") == (0, "with its step")
    assert finish(duplicate(original).asend("alone"), None) == (0, "alone")
    assert finish(step, "original") == (0, "original")


COLLECTOR = """
    def collect(items, source):
        add = items.append
        for item in source:
            add(item)
            yield items
"""


def test_copy_shares_what_variables_name(define):
    items = []
    original = define(COLLECTOR)["collect"](items, iter("abc"))
    next(original)
    assert next(copy.copy(original)) is next(original) is items
    assert items == ["a", "b", "b"]


def test_copy_never_takes_the_items_of_the_original(define):
    doubled = define("def doubled(source):\n for n in source: yield 2 * n")["doubled"]
    original = doubled(zip(doubled(iter(range(4))), "abcd", strict=True))
    next(original)
    assert list(copy.copy(original)) == list(original) != []
    original = doubled(n for n in range(3))
    next(original)
    with pytest.raises(TypeError, match=r"using at line 2: .* runs in CPython"):
        copy.copy(original)
    assert list(original) == [2, 4]


@every_deep_way
def test_deep_copy_shares_with_its_companions_alone(duplicate, define):
    items = []
    original = define(COLLECTOR)["collect"](items, iter("abc"))
    next(original)
    twin, own_items, same_twin = duplicate([original, items, original])
    assert twin is same_twin
    assert next(twin) is own_items
    assert (own_items, items) == (["a", "b"], ["a"])


@every_deep_way
def test_generator_that_holds_itself(duplicate, define):
    original = define("def mirror(): me = yield; yield; yield me")["mirror"]()
    next(original), original.send(original)
    twin = duplicate(original)
    assert next(twin) is twin


@every_way
def test_long_chain(duplicate, define):
    original = define("""
        def chain(depth):
            if depth % 2:
                yield from chain(depth - 1)
            elif depth:
                for item in chain(depth - 1):
                    yield item
            else:
                yield from range(3)
    """)["chain"](400)
    next(original)
    assert list(duplicate(original)) == list(original) == [1, 2]


@every_way
def test_copies_are_collected(duplicate, define):
    original = define(GENERATORS["cells"])["program"]()
    next(original)
    references = [weakref.ref(duplicate(original)), weakref.ref(original)]
    del original
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_tee_does_not_copy(define):
    namespace = define("""
        runs = []
        def numbers():
            runs.append("run")
            yield 1
    """)
    assert [*map(list, itertools.tee(namespace["numbers"]()))] == [[1], [1]]
    assert namespace["runs"] == ["run"]


@every_way
def test_running_generator_is_refused(duplicate, define):
    original = define("def inside(copy): yield copy((yield))")["inside"](duplicate)
    next(original)
    with pytest.raises(ValueError, match="generator 'inside' while it is running"):
        original.send(original)


@every_deep_way
@pytest.mark.parametrize(
    "body, place",
    [
        ("held = make(); yield 1", r"variable 'held' of holder\(\)"),
        ("held = {'deep': [make()]}; yield 1", r"variable 'held' of holder\(\)"),
        ("held = make(); inner = lambda: held; yield 1", r"variable 'held' of holder.*\(\)"),
        ("[make(), (yield 1)]", r"a value that holder\(\) is using at line 2"),
    ],
)
def test_error_names_the_function_and_the_variable(duplicate, body, place, define):
    source = f"def holder(make):\n {body}; yield 2\ndef outer(make): yield from holder(make)"
    original = define(source)["outer"](threading.Lock)
    next(original)
    with pytest.raises(TypeError, match=f"{place}: cannot pickle '_thread.lock' object") as caught:
        duplicate(original)
    assert isinstance(caught.value, pickle.PicklingError)
    assert list(original) == [2]


def test_open_file_is_refused_and_not_read(define, write):
    path = write("lines.txt", "a\nb\n")
    reader = define("def lines(path):\n with open(path) as file: yield from file")["lines"](path)
    next(reader)
    with pytest.raises(pickle.PicklingError, match=r"variable 'file' of lines\(\)"):
        pickle.dumps(reader)
    assert list(reader) == ["b\n"]


@pytest.mark.parametrize("duplicate", [WAYS["deepcopy"], WAYS["pickle"]])
def test_local_class_works_on_the_variables_of_the_copy(duplicate, define):
    original = define("""
        def program():
            count = 0
            class Counter:
                def bump(self):
                    nonlocal count
                    count += 1
            class Louder(Counter):
                def bump(self):
                    super().bump()
            counter = Louder()
            while True:
                counter.bump()
                yield count
    """)["program"]()
    next(original)
    twin = duplicate(original)
    assert [next(twin), next(twin), next(original)] == [2, 3, 2]


def test_forked_search_example(python):
    result = python(Path(__file__).parents[1] / "examples" / "forked_search.py")
    assert (result.stdout.splitlines()[-1:], result.stderr) == (["92 solutions"], "")
