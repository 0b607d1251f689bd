"""`funcvm.testing` must notice each kind of difference, and must not pass with nothing run."""

import functools
import importlib
import logging
import sys
import threading

import pytest

import funcvm
from funcvm.testing import assert_same_behavior, assert_same_call

PROLOGUE = "import funcvm, sys, warnings; vm = type(lambda: 0) is funcvm.Function\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("print(vm)", "-False\n+True"),
        ("print('a', end='\\n' * vm)", "stdout (funcvm)"),
        ("sys.stdout.buffer.write(bytes([200 + vm]))", "+\\xc9"),
        ("print(vm, file=sys.stderr)", "stderr (funcvm)"),
        ("if vm: warnings.warn('odd')", "+<program>:2: UserWarning: odd"),
        ("raise (KeyError if vm else OSError)", "+KeyError"),
        ("raise ValueError(vm)", "+ValueError: True"),
        ("sys.exit(int(vm))", "+SystemExit: 1"),
        ("if vm: 1 / 0\n1 / 0", "-line 3, in <module>\n+line 2, in <module>"),
        ("raise ValueError from KeyError(vm)", "+  KeyError: True"),
        ("raise ExceptionGroup('group', [KeyError(vm)])", "+  KeyError: True"),
    ],
)
def test_difference_is_shown(source, expected):
    with pytest.raises(AssertionError) as failure:
        assert_same_behavior(PROLOGUE + source)
    assert expected in str(failure.value)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("1 / 0", ZeroDivisionError),
        ("def f(:", SyntaxError),
        ("assert 1 == 2", AssertionError),
        ("raise SystemExit", SystemExit),
    ],
)
def test_an_exception_must_be_expected(source, error):
    main = sys.modules["__main__"]
    for raises in (None, KeyError):
        with pytest.raises(AssertionError, match=f"raises={error.__name__}"):
            assert_same_behavior(source, raises=raises)
    assert assert_same_behavior(source, raises=(KeyError, error)) == ""
    assert sys.modules["__main__"] is main


def test_an_expected_exception_must_be_raised():
    with pytest.raises(AssertionError, match="did not raise KeyError"):
        assert_same_behavior("pass", raises=KeyError)


@pytest.mark.parametrize("source", [None, lambda: 0, compile("", "", "exec"), ["pass"]])
def test_what_is_not_source(source):
    with pytest.raises(TypeError, match="source must be str or bytes"):
        assert_same_behavior(source, raises=TypeError)


def test_no_source():
    with pytest.raises(ValueError, match="source is empty"):
        assert_same_behavior(" \n")


def test_what_is_not_an_exception_class():
    with pytest.raises(TypeError, match="raises must be"):
        assert_same_behavior("1 / 0", raises=ZeroDivisionError())


def test_addresses_are_ignored():
    assert assert_same_behavior("print(object())").startswith("<object")


def test_logging_starts_afresh_and_is_compared():
    handlers = list(logging.root.handlers)
    source = """
        import logging, sys
        logging.warning("to the root")
        own = logging.getLogger("a program's own")
        own.addHandler(logging.StreamHandler(sys.stdout))
        own.info("too low")
        own.setLevel("INFO")
        own.info("once")
    """
    assert assert_same_behavior(source) == "once\n"
    assert logging.root.handlers == handlers
    with pytest.raises(AssertionError, match=r"\+WARNING:root:True"):
        assert_same_behavior(PROLOGUE + "import logging; logging.warning(vm)")


@pytest.mark.usefixtures("importable")
class TestLibraries:
    def test_one_that_keeps_a_stream(self, write):
        write(
            "sample.py",
            "import logging\nlog = logging.getLogger(__name__)\nlog.propagate = False\n"
            "log.addHandler(logging.StreamHandler())",
        )
        assert assert_same_behavior("import sample; sample.log.error('x'); print(1)") == "1\n"

    def test_each_run_has_its_own_copy_of_an_included_one(self, write):
        write("sample/__init__.py", "print('loading')\ncalls = []")
        original = importlib.import_module("sample")
        source = "import sample; sample.calls.append(1); print(sample.calls)"
        assert assert_same_behavior(source, include=["sample"]) == "loading\n[1]\n"
        assert sys.modules["sample"] is original

    def test_an_included_one_runs_on_each_engine(self, write):
        write("sample.py", PROLOGUE)
        with funcvm.importing("sample"), pytest.raises(AssertionError, match=r"-False\n\+True"):
            importlib.import_module("sample")
            assert_same_behavior("import sample; print(sample.vm)", include="sample")

    def test_an_included_one_must_run(self):
        with pytest.raises(AssertionError, match="'sample' never ran in the VM"):
            assert_same_behavior("pass", include=["sample"])


def test_indented_source_is_run():
    source = """
        if __name__ == "__main__":
            print("ran")
    """
    assert assert_same_behavior(source) == "ran\n"


def is_vm(function):
    return type(function) is funcvm.Function


class Box:
    def __init__(self, content=None):
        self.content = content

    def fill(self):
        self.content = is_vm(lambda: 0)


def decorated(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


def fails(box):
    raise KeyError(is_vm(lambda: 0))


def yields(box):
    yield is_vm(lambda: 0)


def returns_at_the_end(box):
    yield
    return is_vm(lambda: 0)


async def awaits(box):
    return is_vm(lambda: 0)


async def yields_later(box):
    yield is_vm(lambda: 0)


@pytest.mark.parametrize("home", [lambda function: function, funcvm.adopt], ids=["host", "vm"])
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda box: is_vm(lambda: 0), "-result = False\n+result = True"),
        (lambda box: 1 if is_vm(lambda: 0) else 1.0, "+result = 1"),
        (lambda box: {"a": Box(is_vm(lambda: 0))}, "+result['a'].content = True"),
        (lambda box: box if is_vm(lambda: 0) else Box(), "+result is args[0]"),
        (lambda box: print(is_vm(lambda: 0)), "stdout (funcvm)"),
        (Box.fill, "+args[0].content = True"),
        (fails, "+KeyError: True"),
        (yields, "+result[0] = True"),
        (returns_at_the_end, "+returned = True"),
        (awaits, "+result = True"),
        (yields_later, "+result[0] = True"),
    ],
)
def test_difference_in_a_call_is_shown(function, expected, home):
    box = Box()
    with pytest.raises(AssertionError) as failure:
        assert_same_call(home(function), box)
    assert expected in str(failure.value)
    assert box.content is None


def test_methods_and_decorated_functions_move():
    with pytest.raises(AssertionError, match=r"\+args\[0\].content = True"):
        assert_same_call(Box().fill)
    with pytest.raises(AssertionError, match=r"\+KeyError: True"):
        assert_same_call(decorated(fails), None)


def test_calls_that_agree():
    def gather(items, *, function):
        assert items != [0]
        items.append(items)
        return Box(float("nan")), {Box(), 1}, lambda: 0, (n for n in items), 10**5000, function

    def count():
        while True:
            yield 1

    assert assert_same_call(gather, [], function=3)[-1] == 3
    assert type(assert_same_call(gather, [0], function=3)) is AssertionError
    assert assert_same_call(count) == [1] * 10_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ((None,), "not a function"),
        ((len, []), "not a function"),
        ((fails,), "missing 1 required"),
        ((decorated(fails),), "missing 1 required"),
        ((fails, threading.Lock()), "its own copy of the arguments"),
    ],
)
def test_a_call_that_cannot_be_compared(call, message):
    with pytest.raises(TypeError, match=message):
        assert_same_call(*call)
