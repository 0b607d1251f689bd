"""A folded constant must be exactly what the operation gives at run time."""

import itertools
import random
import warnings

import pytest

import funcvm

NUMBERS = [
    *("True", "False", "0", "1", "-1", "7", "-3", "64", "9007199254740993"),
    *("-9223372036854775808", "340282366920938463463374607431768211457"),
    *("0.0", "-0.0", "0.1", "-2.5", "3.0", "1e308", "5e-324", "1e999", "0j", "-0j", "2.5j"),
]
OTHERS = [
    "None",
    "''",
    "'aé\\ud800'",
    "b'xy'",
    "()",
    "(1, 2.0, 'a')",
    "2",
    "-1",
    "-4",
    "True",
    "1.0",
]


def outcome(evaluate, source):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(evaluate(source, {}))
        except Exception as error:
            result = repr(error)
    return source, result, [each.category for each in caught]


def check(sources):
    for source in sources:
        assert outcome(funcvm.eval, source) == outcome(eval, source)


@pytest.mark.parametrize("operator", ["+", "-", "*", "/", "//", "%", "&", "|", "^", ">>", "@"])
def test_arithmetic(operator):
    check(f"({a}) {operator} ({b})" for a, b in itertools.product(NUMBERS, repeat=2))


@pytest.mark.parametrize("operator", ["**", "<<"])
def test_growing_arithmetic(operator):
    small = [number for number in NUMBERS if len(number) < 9]
    check(f"({a}) {operator} ({b})" for a, b in itertools.product(NUMBERS, small))


@pytest.mark.parametrize("operator", ["+", "-", "~", "not "])
def test_unary(operator):
    check(f"{operator}({operand})" for operand in NUMBERS + OTHERS)


@pytest.mark.parametrize("form", ["({}) + ({})", "({}) * ({})", "({}) % ({})", "({})[{}]"])
def test_sequences(form):
    check(itertools.starmap(form.format, itertools.product(OTHERS, repeat=2)))


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("-1", -1),
        ("-7.5 // 2", -4.0),
        ("-7.5 % 2", 0.5),
        ("2 ** 10 * 1.5", 1536.0),
        ("1 - 2j", 1 - 2j),
        ("('ab' * 2 + 'c', (1, 2)[-1], not 0)", ("ababc", 2, True)),
        ("x in {1, 2}", frozenset({1, 2})),
        ("x in [1, 2]", (1, 2)),
    ],
)
def test_is_folded(source, value):
    assert value in funcvm.compile(source, mode="eval").co_consts


@pytest.mark.parametrize(
    "source", ["9 ** 9 ** 9", "1 << 10 ** 9", "'a' * 10 ** 9", "(((0,) * 200,) * 200,) * 200"]
)
def test_huge_value_is_left_for_run_time(source):
    assert "BINARY_OP" in [each.opname for each in funcvm.get_instructions(source)]


def test_quotients_of_large_ints():
    choose = random.Random(0)
    numbers = [choose.getrandbits(choose.randrange(1, 380)) + 1 for _ in range(600)]
    # These are half way between two floats, or just beside that.
    numbers += [(2**53 + odd) * 2**70 + nudge for odd in (1, 3) for nudge in (-1, 0, 1)]
    check(f"{left} / {right}" for left in numbers for right in (choose.choice(numbers), -1, 2**90))
