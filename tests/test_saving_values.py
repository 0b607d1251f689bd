"""Values that `pickle` alone refuses or gets wrong, in a frame that is copied or saved.

The iterators are read through private layouts, so each is compared with its original at every item.
"""

import collections
import copy
import functools
import itertools as it
import operator
import pickle
import re
import sys

import pytest

import funcvm

WAYS = {"deepcopy": copy.deepcopy, "pickle": lambda value: pickle.loads(pickle.dumps(value))}


@pytest.fixture(params=WAYS.values(), ids=WAYS)
def duplicate(request, define):
    hold = define("def hold(value): yield value")["hold"]
    return lambda value: next(request.param(hold(value)))


ITERATORS = [
    "it.accumulate(range(5))",
    "it.accumulate(range(1, 5), operator.mul, initial=2)",
    "it.chain('ab', [], range(2))",
    "it.chain.from_iterable(['ab', 'cd'])",
    "it.combinations(range(4), 2)",
    "it.combinations('ab', 3)",
    "it.combinations_with_replacement('abc', 2)",
    "it.compress('abcd', [1, 0, 1, 1])",
    "it.count(2.5, 2)",
    "it.count(10**30)",
    "it.cycle('abc')",
    "it.dropwhile(bool, [1, 1, 0, 1, 0])",
    "it.filterfalse(None, [0, 1, '', 2, ()])",
    "map(operator.itemgetter(0), it.groupby('aAbbc', str.lower))",
    "it.islice(range(20), 2, 11, 3)",
    "it.islice(it.count(), 3)",
    "it.pairwise('abcd')",
    "it.permutations('abc')",
    "it.permutations('abcd', 2)",
    "it.product('ab', range(3))",
    "it.product()",
    "it.repeat('a', 3)",
    "it.repeat('a')",
    "it.starmap(pow, [(2, 3), (3, 2)])",
    "it.takewhile(bool, [1, 2, 0, 3])",
    "zip(*it.tee(range(70)))",
    "it.zip_longest('abc', 'a', fillvalue=0)",
    "map(re.Match.span, re.finditer('a+', 'a€aa a'))",
    "map(re.Match.span, re.finditer(b'a+', b'a aa a'))",
    "iter({1: 2, 3: 4}.items())",
    "reversed(collections.OrderedDict(a=1, b=2).values())",
    "iter(collections.deque('abc'))",
    *["it.batched('abcde', 2)"] * (sys.version_info >= (3, 12)),
]


@pytest.mark.parametrize("source", ITERATORS)
def test_an_iterator_at_every_item(source, duplicate):
    names = {"it": it, "operator": operator, "re": re, "collections": collections}
    expected, original = [*it.islice(eval(source, names), 150)], eval(source, names)
    for taken in range(min(len(expected) + 2, 65)):
        assert [*it.islice(duplicate(original), 75)] == expected[taken : taken + 75]
        assert [*it.islice(original, 1)] == expected[taken : taken + 1]


@pytest.mark.parametrize("size", [None, 0, 2])
@pytest.mark.parametrize("is_typed", [False, True])
def test_a_cache_keeps_its_entries_and_their_order(size, is_typed, define):
    source = """
        def main(cache):
            cached = cache(lambda *positional, **keywords: next(numbers))
            numbers = iter(range(99))
            return [(cached(1), cached("a", n % 2), cached(n, key=1.0)) for n in range(2)], cached.cache_info()
    """  # noqa: E501
    main, cache = define(source)["main"], functools.partial(functools.lru_cache, typed=is_typed)
    expected = main(cache(size))
    execution = funcvm.start(main, cache(size))
    execution.run(12)
    while not execution.step():
        for way in WAYS.values():
            twin = way(execution)
            assert twin.run() and twin.result == expected


class Link:
    def __init__(self, rest):
        self.rest = rest


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [(Link, operator.attrgetter("rest")), (lambda rest: [(rest,)], lambda link: link[0][0])],
)
def test_a_long_chain(wrap, unwrap, duplicate):
    chain, length = functools.reduce(lambda rest, _: wrap(rest), range(100_000), None), 0
    twin = duplicate(chain)
    assert twin is not chain
    while twin is not None:
        twin, length = unwrap(twin), length + 1
    assert length == 100_000


def test_a_match(duplicate):
    pattern = re.compile(r"(?P<letter>[a-z])(\d)?|")
    for found in (*pattern.finditer("a1-b"), pattern.fullmatch("a1"), pattern.search("--a", 2)):
        twin = duplicate(found)
        assert (twin.regs, twin.groupdict(), twin.string) == (
            found.regs,
            found.groupdict(),
            found.string,
        )


@pytest.mark.parametrize("mode", ["r", "w", "rb", "ab", "r+b"])
def test_a_closed_file_is_not_touched(mode, duplicate, write):
    with open(path := write("data"), mode) as file:
        pass
    path.write_text("kept")
    twin = duplicate(file)
    assert (type(twin), twin.closed, twin.name, twin.mode) == (
        type(file),
        True,
        file.name,
        file.mode,
    )
    assert path.read_text() == "kept"
