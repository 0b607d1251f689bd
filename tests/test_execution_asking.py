"""`funcvm.suspend`: code asks the outside, and goes on with the answer, wherever that is given."""

import gc
import pickle
import re
import textwrap
import traceback
import weakref
from pathlib import Path

import pytest

import funcvm

FLOWS = {
    "plain": "out = ask('q')",
    "stars": "out = ask(*'q')",
    "generator expression": "out = sum(ask('q') for _ in 'a')",
    "map": "out, = map(ask, 'q')",
    "sort key": "out, = sorted([5], key=lambda n: ask('q'))",
    "enumerate": "def g(): yield ask('q')\nfor _, out in enumerate(g()): pass",
    "partial": "out = functools.partial(ask, 'q')()",
    "cache": "@functools.cache\ndef c(q): return ask(q)\nout = c('q')",
    "property": "class A:\n  @property\n  def p(self): return ask('q')\nout = A().p",
    "operator": "class A:\n  def __radd__(self, n): return ask('q')\nout = 1 + A()",
    "contextmanager": "@contextlib.contextmanager\ndef c(): yield ask('q')\nwith c() as out: pass",
    "coroutine": "async def c(): return ask('q')\ntry: c().send(None)\n"
    "except StopIteration as stop: out = stop.value",
}
UNDER_THE_HOST = {
    "callback": "out = int(re.sub('a', lambda match: str(ask('q')), 'a'))",
    "host function": "out = from_host('q')",
    "class body": "class A: out = ask('q')\nout = A.out",
    "asyncio": "async def c(): await asyncio.sleep(0); return ask('q')\nout = asyncio.run(c())",
}


@pytest.fixture
def waiting(define):
    def waiting(source):
        names = define(
            "import asyncio, contextlib, functools, re\nfrom funcvm import suspend as ask\n"
            f"def flow():\n  try:\n{textwrap.indent(source, '    ')}\n"
            "  except TimeoutError:\n    return 'late'\n  return out"
        )
        if "from_host" in source:
            names["from_host"] = lambda request: funcvm.suspend(request)
        execution = funcvm.start(names["flow"])
        assert (execution.run(), execution.waiting, execution.request) == (False, True, "q")
        return execution

    return waiting


def finished(execution, answer):
    execution.throw(answer) if answer is TimeoutError else execution.send(answer)
    assert (execution.waiting, execution.request) == (False, None)
    assert execution.run()
    return execution.result


@pytest.mark.parametrize("source", FLOWS.values(), ids=FLOWS)
def test_a_waiting_execution_is_saved_and_answered(waiting, source):
    execution = waiting(source)
    loaded = pickle.loads(pickle.dumps(execution))
    assert (execution.can_save, loaded.waiting, loaded.request) == (True, True, "q")
    assert finished(execution.fork(), TimeoutError) == "late"
    assert finished(loaded, 5) == finished(execution, 5) == 5


@pytest.mark.parametrize("source", UNDER_THE_HOST.values(), ids=UNDER_THE_HOST)
def test_it_waits_under_host_code_too(waiting, source):
    first, second = waiting(source), waiting(source)
    assert not first.can_save
    assert (finished(first, 5), finished(second, TimeoutError)) == (5, "late")


def test_an_answer_is_saved_until_it_is_used(waiting):
    execution = waiting("out = ask('q')")
    execution.send([5])
    for _ in range(2):
        for twin in (execution.fork(), pickle.loads(pickle.dumps(execution))):
            assert not twin.waiting and twin.run() and twin.result == [5]
        execution.step()


def test_it_is_shown_at_the_call(waiting):
    execution = waiting("out = ask('q')")
    assert re.fullmatch(r"<Execution waiting in flow at line 5 after \d+ steps>", repr(execution))
    execution.throw(KeyError("refused"))
    with pytest.raises(KeyError, match="refused") as caught:
        execution.run()
    assert traceback.extract_tb(caught.tb)[-1].name == "flow"


def test_each_request_needs_one_answer(waiting):
    execution = waiting("out = ask('q')")
    with pytest.raises(ValueError, match="waiting for an answer"):
        execution.run()
    with pytest.raises(TypeError, match="takes an exception"):
        execution.throw(5)
    execution.send(1)
    with pytest.raises(ValueError, match="not waiting"):
        execution.send(2)
    assert execution.run() and execution.result == 1


def test_outside_an_execution_it_is_an_error():
    with pytest.raises(RuntimeError, match="outside an execution"):
        funcvm.suspend("q")
    with pytest.raises(RuntimeError, match="outside an execution"):
        funcvm.eval("ask('q')", {"ask": funcvm.suspend})


def test_the_innermost_execution_is_asked(define):
    outer = define("""
        import funcvm
        def inner(): return funcvm.suspend("inner") + 1
        def outer():
            execution = funcvm.start(inner)
            execution.run()
            execution.send(funcvm.suspend(f"for {execution.request}"))
            return execution.run() and execution.result
    """)["outer"]
    execution = funcvm.start(outer)
    assert not execution.run() and execution.request == "for inner"
    assert finished(execution, 1) == 2


def test_a_cycle_through_the_request_is_collected(define):
    main = define("import funcvm\ndef main(box): funcvm.suspend(box)")["main"]
    execution = funcvm.start(main, box := [])
    execution.run()
    box.append(execution)
    reference = weakref.ref(execution)
    del execution, box
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("workers", ["pool", "joblib", "dask"])
def test_work_is_relayed_between_processes(python, workers):
    result = python(Path(__file__).with_name("relay.py"), workers)
    assert (result.stdout, result.returncode) == ("60 after 3 requests\n", 0), result.stderr


def test_the_approval_example(python):
    result = python(Path(__file__).parents[1] / "examples" / "approval.py")
    assert result.stderr == ""
    assert result.stdout.splitlines() == [
        "reserved the laptop",
        "waiting for manager: buy a laptop for 1800?",
        "killed",
        "waiting for director: buy a laptop for 1800?",
        "killed",
        "released the reservation",
        "ordered the laptop",
    ]
