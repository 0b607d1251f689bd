"""An execution's steps are exact, and the code that runs cannot catch or outlast its budget."""

import contextlib
import gc
import inspect
import sys
import threading
import traceback

import pytest

import funcvm
from collector import collector_off

SPIN = """
    log = []
    def spin(*ignored):
        while True:
            try:
                while True:
                    pass
            except BaseException:
                log.append("except")
            finally:
                log.append("finally")
"""


def count(function, *arguments):
    execution = funcvm.start(function, *arguments)
    assert execution.run()
    return execution.steps


def test_a_step_is_one_listed_instruction(define):
    add = define("def add(a, b=2): return a + b")["add"]
    execution = funcvm.start(add, 1, b=5)
    assert (execution.steps, execution.done) == (0, False)
    listed = len([*funcvm.get_instructions(add)])
    assert [execution.step() for _ in range(listed)] == [False] * (listed - 1) + [True]
    assert (execution.steps, execution.done, execution.result) == (listed, True, 6)
    assert execution.run() and execution.step() and execution.steps == listed


@pytest.mark.parametrize("budget", [0, 1, 2, 63, 64, 65, 1000, 100_003])
def test_a_budget_pauses_exactly(define, budget):
    namespace = define(SPIN)
    execution = funcvm.start(namespace["spin"])
    for turn in (1, 2, 3):
        assert execution.run(budget) is False
        assert execution.steps == turn * budget
    del execution
    assert namespace["log"] == []


def test_a_budget_pauses_as_soon_as_a_short_callback_has_returned(define):
    main = define("""
        class Point:
            def __hash__(self): return 1
        def main(point=Point()):
            for _ in range(30):
                a = len({point}) + 1; b = a * a; c = {point: a - b}
    """)["main"]
    stepped, stops = funcvm.start(main), []
    while not stepped.step():
        stops.append(stepped.steps)
    for budget in range(1, stops[-1], 7):
        execution = funcvm.start(main)
        execution.run(budget)
        assert execution.steps == min(stop for stop in stops if stop >= budget)


CALLBACKS = {
    "sort key": "sorted([1], key=spin)",
    "property": "type('A', (), {'x': property(spin)})().x",
    "operator": "type('A', (), {'__add__': spin})() + 1",
    "with": "with type('A', (), {'__enter__': spin, '__exit__': spin})(): pass",
    "exec": "exec('while True: pass')",
    "eval": "eval('spin()')",
    "class body": "exec('class A: spin()')",
    "generator": "sum(spin() for _ in 'a')",
    "endless generator": "sum(1 for _ in iter(int, 1))",
    "swallowed by the host": "swallow(spin)",
    "retried by the host": "retry(spin)",
    "replaced by the host": "replace(spin)",
    "inner execution": "funcvm.start(spin).run()",
    "inner executions": "while True: funcvm.start(spin).run(10**9)",
}


def swallow(function):
    with contextlib.suppress(BaseException):
        function()


def retry(function):
    while True:
        with contextlib.suppress(Exception):
            function()


def replace(function):
    try:
        function()
    except BaseException:
        raise KeyError from None


@pytest.mark.parametrize("statement", CALLBACKS.values(), ids=CALLBACKS)
def test_the_limit_ends_any_code(define, statement):
    namespace = define(
        f"""{SPIN}
    def main():
        try:
            {statement}
            log.append("after")
        except BaseException:
            log.append("except")
        finally:
            log.append("finally")
    """
    )
    namespace.update(swallow=swallow, retry=retry, replace=replace, funcvm=funcvm)
    execution = funcvm.start(namespace["main"])
    execution.allowance, execution.limit = 200, 600
    with pytest.raises(funcvm.BudgetExceeded, match="limit of 600 steps") as caught:
        while not execution.run(100):
            pass
    assert (execution.done, execution.steps, namespace["log"]) == (True, 600, [])
    assert execution.exception is caught.value


def test_the_exception_shows_where_the_code_was(define):
    main = define(SPIN + "    def main(): sorted([1], key=spin)")["main"]
    execution = funcvm.start(main)
    execution.limit = 1000
    with pytest.raises(funcvm.BudgetExceeded) as caught:
        execution.run()
    assert [entry.name for entry in traceback.extract_tb(caught.tb)][-2:] == ["main", "spin"]


def test_a_limit_is_enough_for_that_many_steps(define):
    main = define("def main(): return sum(n for n in range(100))")["main"]
    enough, short = funcvm.start(main), funcvm.start(main)
    assert enough.limit is None
    enough.limit, short.limit = count(main), count(main) - 1
    assert enough.run() and not short.run(short.limit)
    with pytest.raises(funcvm.BudgetExceeded):
        short.step()


def test_a_callback_may_be_stopped_at_any_step(define):
    main = define("""
        def main(free=1):
            def key(item):
                yield (lambda: item + free)()
            return sorted([1], key=lambda item: [*key(item)])
    """)["main"]
    ended = 0
    for budget in range(count(main)):
        execution = funcvm.start(main)
        execution.limit = budget
        try:
            execution.run()
        except funcvm.BudgetExceeded as error:
            ended += 1
            assert all(
                dict(frame.f_locals) is not None
                for frame, _ in traceback.walk_tb(error.__traceback__)
            )
        assert execution.steps == budget
    assert ended > 20


@pytest.mark.parametrize("allowance", [5000, None])
def test_a_callback_within_the_allowance_goes_on(define, allowance):
    main = define(
        "import heapq\ndef main(): return heapq.nsmallest(1, range(200), lambda n: -n)[0]"
    )["main"]
    execution = funcvm.start(main)
    execution.allowance = allowance
    assert execution.run(50) is False
    assert 600 < execution.steps < count(main)
    assert execution.run() and (execution.result, execution.steps) == (199, count(main))


SUSPENDED = (
    SPIN
    + """
    def lingering():
        try:
            yield
        finally:
            spin()
    def main(go_on):
        held = lingering()
        next(held)
        go_on(spin)
"""
)


@pytest.mark.parametrize("go_on", ["lambda spin: spin()", "lambda spin: max([1], key=spin)"])
def test_a_suspended_generator_cannot_outlast_the_execution(define, monkeypatch, go_on):
    monkeypatch.setattr(sys, "unraisablehook", lambda report: None)
    namespace = define(SUSPENDED)
    execution = funcvm.start(namespace["main"], funcvm.eval(go_on, {}))
    execution.limit = 2000
    with contextlib.suppress(funcvm.BudgetExceeded):
        execution.run(1000)
    del execution
    gc.collect()
    assert namespace["log"] == []


@pytest.mark.parametrize("is_added_first", [True, False])
def test_the_collectors_callbacks_are_neither_counted_nor_paused(is_added_first, command):
    source = f"""if True:
        import gc, funcvm
        def callback(phase, details):
            phases.append(phase)
        def main():
            gc.collect()
        def turns():
            execution = funcvm.start(main)
            execution.allowance = 0
            return [execution.steps for _ in iter(execution.step, True)]
        gc.disable()
        phases = []
        {"" if is_added_first else "turns()"}
        gc.callbacks.append(callback)
        disturbed = turns()
        print(phases, gc.callbacks.pop() is callback, disturbed == turns())
    """
    assert command("run", "-c", source).stdout == "['start', 'stop'] True True\n"


def test_finalizers_that_the_collector_calls_are_not_counted(define):
    namespace = define("""
        finalized = []
        class Knot:
            def __init__(self): self.knot = self
            def __del__(self): finalized.append(1)
        def main():
            for _ in range(5000): Knot()
    """)
    with collector_off():
        undisturbed = count(namespace["main"])
    gc.collect()
    namespace["finalized"].clear()
    assert count(namespace["main"]) == undisturbed
    assert namespace["finalized"]


def test_an_inner_execution_counts_for_both(define):
    namespace = define("""
        import funcvm
        def inner(rounds):
            for _ in range(rounds): pass
        def outer(rounds):
            execution = funcvm.start(inner, rounds)
            while not execution.run(10**6): pass
    """)
    inner, outer = (
        count(namespace[name], 90) - count(namespace[name], 0) for name in ("inner", "outer")
    )
    assert inner == outer > 0


def test_it_pauses_as_soon_as_an_inner_execution_has(define):
    outer = define("""
        import funcvm
        def inner():
            while True: pass
        def outer():
            execution = funcvm.start(inner)
            while True: execution.run(50)
    """)["outer"]
    execution = funcvm.start(outer)
    for _ in range(5):
        before = execution.steps
        assert not execution.run(30) and 30 <= execution.steps - before < 80


def test_other_threads_are_not_counted(define):
    namespace = define("def main(call): call()\ndef other(): sum(n for n in range(100))")

    def in_thread():
        thread = threading.Thread(target=namespace["other"])
        thread.start()
        thread.join()

    assert count(namespace["main"], in_thread) == count(namespace["main"], int)


DESCENT = """
    def descend(depth=1):
        try:
            return descend(depth + 1)
        except RecursionError:
            return depth
"""


def test_the_recursion_limit_counts_from_the_first_frame(define):
    descend = define(DESCENT)["descend"]

    def from_depth(depth):
        if depth:
            return from_depth(depth - 1)
        execution = funcvm.start(descend)
        while not execution.run(999):
            pass
        return execution.result, execution.steps

    assert from_depth(0) == from_depth(600) == (sys.getrecursionlimit(), count(descend))


def test_frames_that_exceed_the_recursion_limit_stay_paused(define):
    execution, limit = funcvm.start(define(DESCENT)["descend"]), sys.getrecursionlimit()
    execution.run(5000)
    sys.setrecursionlimit(len(inspect.stack(0)) + 100)
    try:
        with pytest.raises(RecursionError):
            execution.run()
    finally:
        sys.setrecursionlimit(limit)
    assert execution.run() and execution.result == limit
