"""An execution that is forked or pickled at any step finishes as an uninterrupted run does."""

import copy
import importlib
import io
import operator
import pickle
import textwrap
import weakref
from pathlib import Path

import cloudpickle
import pytest

import funcvm
from collector import collector_off
from execution_programs import PROGRAMS
from funcvm._saving import loading

WAYS = {"fork": funcvm.Execution.fork, "pickle": lambda value: pickle.loads(pickle.dumps(value))}
every_way = pytest.mark.parametrize("duplicate", WAYS.values(), ids=WAYS)


def through_cloudpickle(value):
    return pickle.loads(cloudpickle.dumps(value))


def outcome(action):
    try:
        return repr(action())
    except Exception as error:
        return repr(error), repr(error.__context__)


def finish(execution):
    return outcome(lambda: execution.run() and execution.result), execution.steps


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
def test_at_every_step(source, define):
    exec(textwrap.dedent(source), host := {"__name__": "sample"})
    expected = finish(funcvm.start(define(source)["main"]))
    assert expected[0] == outcome(host["main"])
    execution = funcvm.start(define(source)["main"])
    while not execution.done:
        for way, duplicate in WAYS.items():
            assert finish(duplicate(execution)) == expected, (way, execution)
        last = outcome(lambda: execution.step() and execution.result)
    assert (last, execution.steps) == expected


@pytest.mark.parametrize("save", [funcvm.Execution.fork, pickle.dumps, cloudpickle.dumps])
def test_saving_keeps_nothing_of_the_original_alive(save, define):
    source = """
        def main():
            class Local: pass
            def pending(item): yield item
            watched = Local()
            held = [pending(watched), lambda item=watched: item, {"key": watched}]
            return len(held)
    """
    execution = funcvm.start(define(source)["main"])
    while "held" not in execution.frames[0].locals:
        execution.step()
    watched = weakref.ref(execution.frames[0].locals["watched"])
    with collector_off():
        save(execution)
        execution.run()
        assert watched() is None


MODULE = """
    import sys
    class Tally:
        total = 0
    def scaled(factor):
        def scale(n): return factor * n
        return scale
    results = [scaled(n)(2) for n in range(2)]
    for result in results:
        Tally.total += result
    print(results, globals()["Tally"].total, sep="/", file=sys.stdout)
"""


@every_way
def test_a_module_at_every_step(duplicate, capfd):
    execution = funcvm.start(funcvm.compile(textwrap.dedent(MODULE)))
    while not execution.done and not capfd.readouterr().out:
        duplicate(execution).run()
        assert capfd.readouterr().out == "[0, 2]/2\n"
        execution.step()
    assert execution.steps > 50


def paused(function, steps=40):
    execution = funcvm.start(function)
    assert not execution.run(steps)
    return execution


@pytest.mark.parametrize(
    "duplicate", [*WAYS.values(), copy.copy, copy.deepcopy, through_cloudpickle]
)
def test_a_copy_of_a_copy_keeps_the_settings(duplicate, define):
    execution = funcvm.start(define(PROGRAMS["generators"])["main"])
    execution.allowance = 77
    execution.add_breakpoint(5)
    execution.run()
    twin = duplicate(duplicate(execution))
    for each in (twin, execution):
        assert (each.allowance, each.breakpoints, each.at_breakpoint) == (
            77,
            [("<string>", 5)],
            True,
        )
        assert [frame.code.co_name for frame in each.frames] == ["main", "<genexpr>", "countdown"]
        each.remove_breakpoint(5)
    assert finish(twin) == finish(execution)


@every_way
@pytest.mark.parametrize("name", ["globals", "an uncaught exception"])
def test_a_finished_execution(duplicate, name, define):
    execution = funcvm.start(define(PROGRAMS[name])["main"])
    finish(execution)
    twin = duplicate(execution)
    assert (twin.done, twin.steps) == (True, execution.steps)
    assert repr(twin.exception or twin.result) == repr(execution.exception or execution.result)


@every_way
def test_executions_inside_executions(duplicate, define):
    namespace = define("""
        import funcvm
        def count():
            for n in range(20): pass
            return n
        def main():
            inner = funcvm.start(count)
            while not inner.run(10): pass
            return inner.result, type(itself).__name__
    """)
    namespace["itself"] = execution = funcvm.start(namespace["main"])
    assert not execution.run(35) and execution.frames[0].locals["inner"].steps
    assert finish(duplicate(execution)) == finish(execution)
    assert execution.result == (19, "Execution")


@every_way
def test_a_deep_chain(duplicate, define):
    main = define("""
        def relay(depth):
            yield from relay(depth - 1) if depth else range(100)
        def main(depth=400):
            return main(depth - 1) if depth else [item for item in relay(400)][-1]
    """)["main"]
    execution = paused(main, 20_000)
    while len(execution.frames) < 800:
        execution.run(100)
    assert finish(duplicate(execution)) == finish(execution)
    assert execution.result == 99


@every_way
def test_a_value_that_cannot_be_copied_is_named(duplicate, define):
    main = define("""
        import threading
        def guarded():
            lock = threading.Lock()
            for n in range(30):
                yield n
        def main(): return [n for n in guarded()][-1]
    """)["main"]
    execution = paused(main)
    while execution.frames[-1].code.co_name != "guarded":
        execution.step()
    with pytest.raises(TypeError, match=r"variable 'lock' of guarded\(\)"):
        duplicate(execution)
    assert execution.run() and execution.result == 29


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickle.dumps])
def test_a_generator_is_only_saved_with_the_execution_that_is_inside_it(duplicate, define):
    namespace = define("def main():\n for _ in source: pass\nsource = (n for n in range(99))")
    execution = paused(namespace["main"])
    while len(execution.frames) < 2:
        execution.step()
    pickler = pickle.Pickler(io.BytesIO())
    pickler.dump(execution)
    with pytest.raises(ValueError, match="while it is running"):
        duplicate(namespace["source"])


LOGGING = """
    log = []
    class Entry:
        def note(self): log.append(self)
    def main(own):
        own.append(Entry())
        log.append("once")
        return own
"""


@every_way
def test_a_copy_has_the_classes_of_its_module(duplicate, write, importable):
    write("sample_logging.py", LOGGING)
    with funcvm.importing("sample_logging"):
        module = importlib.import_module("sample_logging")
    given = []
    execution = funcvm.start(module.main, given)
    while not module.log:
        twin = duplicate(execution)
        twin.run()
        assert not module.log
        assert twin.result is not given and type(twin.result[0]) is module.Entry
        execution.step()


def test_a_fork_shares_what_holds_no_state_of_its_own(define):
    namespace = define("""
        import enum, sys, threading
        unused = threading.Lock()
        marker, text, stream, host = object(), "x" * 99, sys.stdout, enum.unique
        class Refusal(Exception): pass
        class Colour(enum.Enum): RED = 1
        def main(): return marker, text, stream, host, sys, Refusal, Colour, Colour.RED
    """)
    twin = funcvm.start(namespace["main"]).fork()
    assert twin.run() and all(map(operator.is_, twin.result, namespace["main"]()))


SAMPLE = Path(__file__).with_name("saved") / "execution-format-1.pickle"


def test_a_fork_rebuilds_what_pickle_cannot(define):
    source = """
        class Node:
            def __init__(self, key): self.key, self.neighbours = key, set()
            def __hash__(self): return self.key
        class Counting(dict):
            writes = 0
            def __setitem__(self, key, value):
                self.writes += 1
                super().__setitem__(key, value + 1)
        def main():
            left, right, table = Node(1), Node(2), Counting()
            left.neighbours.add(right), right.neighbours.add(left)
            table["key"] = 1
            return left in right.neighbours, table, table.writes
    """
    execution = funcvm.start(define(source)["main"])
    while not execution.step():
        assert finish(execution.fork())[0] == repr((True, {"key": 2}, 1))


@every_way
@pytest.mark.parametrize(
    "manager",
    [
        "contextlib.chdir('..')",
        "warnings.catch_warnings()",
        "mock.patch('os.getlogin', len)",
        "mock.patch.dict(os.environ, PATCHED='yes')",
    ],
)
def test_a_change_to_the_process_stops_a_save_while_it_is_in_force(manager, duplicate, define):
    source = f"""
        import contextlib, funcvm, os, warnings
        from unittest import mock
        def main():
            with {manager}:
                funcvm.suspend("inside")
            funcvm.suspend("after")
    """
    execution = funcvm.start(define(source)["main"])
    execution.run()
    try:
        with pytest.raises(pickle.PicklingError, match="its change to the process is in force"):
            duplicate(execution)
    finally:
        execution.send(None)
        execution.run()
    assert duplicate(execution).request == "after"


def test_the_saved_sample():
    """It is the "generators" program, which Python 3.13 paused in the inner `countdown`."""
    execution = pickle.loads(SAMPLE.read_bytes())
    assert [frame.line for frame in execution.frames] == [10, 10, 5, 4]
    assert execution.run() and execution.result == ([4, 2], [1])


def test_frames_that_are_missing_or_out_of_order_are_refused(monkeypatch):
    fill = loading.fill_execution
    for order in ([0, 1, 2], [1, 2, 3], [0, 2, 1, 3], [0, 1, 2, 3, 3], []):

        def fill_wrongly(execution, state, order=order):
            fill(execution, (*state[:2], [state[2][index] for index in order], *state[3:]))

        monkeypatch.setattr(loading, "fill_execution", fill_wrongly)
        with pytest.raises(pickle.UnpicklingError, match="damaged"):
            pickle.loads(SAMPLE.read_bytes())


def test_the_checkpoint_example(python):
    result = python(Path(__file__).parents[1] / "examples" / "checkpoint.py")
    saved, killed, resumed, finished, expected = result.stdout.splitlines()
    assert (saved, killed, result.stderr) == ("saved step 500,000", "killed", "")
    assert resumed.startswith("resumed at step")
    assert finished.endswith("(262, 6171)") and expected.endswith("(262, 6171)")
