"""Dropping or discarding paused work runs none of its cleanup. Closing it runs all of that."""

import gc
import os
import pickle

import pytest

import funcvm

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

MANAGERS = """
    import contextlib, funcvm, re, tempfile
    log = []
    class Plain:
        def __enter__(self): log.append("enter plain")
        def __exit__(self, *error): log.append("exit plain")
    @contextlib.contextmanager
    def managed():
        log.append("enter managed")
        try:
            yield
        finally:
            log.append("exit managed")
    def items():
        try:
            yield from range(3)
        finally:
            log.append("exit items")
    def nested():
        with Plain(), managed():
            with contextlib.suppress(KeyError), Plain():
                {}[0]
            for n in range(2):
                with managed():
                    if n: return n
    def wait():
        source = items()
        next(source)
        try:
            with Plain(), managed():
                funcvm.suspend(log)
        finally:
            log.append("finally")
    def parked():
        with managed():
            re.sub("a", lambda match: wait(), "a")
    def stubborn():
        with contextlib.suppress(GeneratorExit):
            funcvm.suspend()
        return funcvm.suspend() if log else "went on"
    def temporary():
        with tempfile.TemporaryDirectory() as folder:
            funcvm.suspend(folder)
"""


@pytest.fixture
def names(define):
    return define(MANAGERS)


def waiting(function):
    execution = funcvm.start(function)
    assert not execution.run() and execution.waiting
    return execution


@pytest.mark.parametrize("name", ["wait", "parked"])
@pytest.mark.parametrize("let_go", [funcvm.discard, id], ids=["discarded", "dropped"])
def test_letting_go_runs_no_cleanup(names, name, let_go):
    execution = waiting(names[name])
    entered = names["log"].copy()
    let_go(execution)
    del execution
    gc.collect()
    assert names["log"] == entered


def test_a_dropped_cycle_runs_no_cleanup(names):
    log = names["log"]
    names["itself"] = waiting(names["wait"])
    entered = log.copy()
    cycle = [names.pop("itself")]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert log == entered


def test_a_dropped_fork_runs_no_cleanup(names):
    twin = waiting(names["wait"]).fork()
    log = twin.request
    del twin
    gc.collect()
    assert log == ["enter plain", "enter managed"]


def test_a_generator_that_others_hold_still_cleans_up(define):
    names = define(MANAGERS + "    def borrow(source): next(source), funcvm.suspend()")
    source = names["items"]()
    funcvm.start(names["borrow"], source).run()
    assert not names["log"]
    del source
    assert names["log"] == ["exit items"]


def test_a_temporary_directory_outlives_its_dropped_execution(names):
    execution = waiting(names["temporary"])
    folder, saved = execution.request, pickle.dumps(execution)
    del execution
    gc.collect()
    assert os.path.isdir(folder)
    pickle.loads(saved).close()
    assert not os.path.exists(folder)


def test_exiting_runs_no_cleanup(python, write):
    script = MANAGERS.replace("log.append", "print")
    script += "    execution = funcvm.start(funcvm.adopt(wait))\n    execution.run()\n"
    for name in ("items", "managed"):
        script = script.replace(f"    def {name}(", f"    @funcvm.adopt\n    def {name}(")
    result = python(write("job.py", script))
    assert (result.stdout, result.stderr) == ("enter plain\nenter managed\n", "")


@pytest.mark.parametrize("name", ["wait", "parked"])
def test_close_unwinds(names, name):
    execution = waiting(names[name])
    entered = len(names["log"])
    execution.close()
    assert names["log"][entered:][:3] == ["exit managed", "exit plain", "finally"]
    assert names["log"].count("enter managed") == names["log"].count("exit managed")
    assert execution.done and type(execution.exception) is GeneratorExit
    execution.close()


def test_close_at_any_step_leaves_each_block_that_was_entered(names):
    steps, log = 0, names["log"]
    while not (execution := funcvm.start(names["nested"])).run(steps):
        execution.close()
        for manager in ("plain", "managed"):
            assert log.count(f"enter {manager}") == log.count(f"exit {manager}"), steps
        assert execution.done
        log.clear()
        steps += 1
    assert steps > 100


def test_the_code_may_catch_the_exit_but_not_wait_again(names):
    execution = waiting(names["stubborn"])
    execution.close()
    assert execution.result == "went on"
    names["log"].append("again")
    execution = waiting(names["stubborn"])
    with pytest.raises(RuntimeError, match="while it was being closed"):
        execution.close()
    assert execution.done


def test_an_execution_cannot_end_itself(define):
    for end in (funcvm.Execution.close, funcvm.discard):
        names = define("def main(end): end(itself)")
        names["itself"] = execution = funcvm.start(names["main"], end)
        with pytest.raises(ValueError, match="running"):
            execution.run()


def test_discard_a_generator_and_a_coroutine(define, recwarn):
    names = define(MANAGERS + "    def outer():\n        with managed(): yield from items()")
    generator, coroutine = names["outer"](), define("async def f(): pass")["f"]()
    next(generator)
    funcvm.discard(generator), funcvm.discard(coroutine)
    assert list(generator) == []
    del generator, coroutine
    gc.collect()
    assert (names["log"], recwarn.list) == (["enter managed"], [])
    with pytest.raises(TypeError, match="takes funcvm's generator"):
        funcvm.discard(n for n in ())


@pytest.mark.parametrize("go_on", ["run", "step", "step_line"])
def test_one_that_has_failed_cannot_go_on(define, go_on):
    execution = funcvm.start(define("def main(): 1 / 0")["main"])
    with pytest.raises(ZeroDivisionError):
        execution.run()
    for each in (execution, pickle.loads(pickle.dumps(execution))):
        with pytest.raises(ValueError, match="it ended in ZeroDivisionError"):
            getattr(each, go_on)()
