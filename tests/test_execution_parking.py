"""An execution pauses under any host code, and also by the clock or when it is asked to."""

import asyncio
import contextvars
import gc
import pickle
import signal
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import funcvm

HEAD = """\
def work(*ignored):
    for _ in range(300): pass
    return 'b'
import asyncio, collections, contextlib, dataclasses, functools, heapq, re
"""
UNDER_THE_HOST = {
    "re.sub": "re.sub('a', work, 'aa')",
    "Counter": "collections.Counter(work() for _ in 'ab')",
    "post_init": "@dataclasses.dataclass\nclass A:\n  __post_init__ = work\nA(), A()",
    "hash": "class A:\n  def __hash__(self): return len(work())\n{A(), A()}",
    "sort": "class A:\n  __lt__ = work\nsorted([A(), A()]), sorted([A(), A()])",
    "class body": "class A: work(), work()",
    "exec": "exec('work()'), eval('work()')",
    "finalizer": "class A:\n  __del__ = work\nA()\nA()",
    "asyncio": "async def one(): await asyncio.sleep(0); work()\n"
    "async def main(): await asyncio.gather(one(), one())\nasyncio.run(main())",
}


def started(source):
    return funcvm.start(funcvm.compile(HEAD + source, "flow", "exec"))


@pytest.fixture(params=UNDER_THE_HOST.values(), ids=UNDER_THE_HOST)
def source(request):
    """Each calls `work` twice."""
    return request.param


def test_a_breakpoint_is_reached_at_once(source):
    execution = started(source)
    execution.add_breakpoint(3)
    for _ in range(2):
        assert not execution.run() and execution.at_breakpoint and not execution.can_save
        outermost, *_, innermost = execution.frames
        assert (outermost.code.co_name, innermost.code.co_name) == ("<module>", "work")
        assert (innermost.line, innermost.locals["_"]) == (3, 299)
    assert execution.run() and execution.can_save


def test_a_budget_parks_after_the_allowance_and_is_exact_from_then_on(source):
    whole, execution = started(source), started(source)
    whole.run()
    execution.allowance, turns = 100, []
    while not execution.done:
        before, was_open = execution.steps, execution.can_save
        execution.run(50)
        turns.append((was_open, execution.can_save, execution.steps - before))
    assert (True, False, 150) in turns and (False, False, 50) in turns
    assert max(steps for *_, steps in turns) == 150
    assert execution.steps == whole.steps


def test_lines_are_stepped_into_and_out_of_a_callback(define):
    main = define("""\
        import re
        def swap(match):
            text = match[0]
            return text.upper()
        def main():
            result = re.sub("a", swap, "a")
            return result
    """)["main"]

    def lines(*moves):
        execution = funcvm.start(main)
        return [getattr(execution, f"step_{move}")() or execution.frames[-1].line for move in moves]

    assert lines("line", "line", "line", "line") == [6, 3, 4, 7]
    assert lines("line", "over") == [6, 7]
    assert lines("line", "line", "out") == [6, 3, 6]


@pytest.mark.parametrize(
    "source",
    [
        "sum(i * i for i in range(200_000))",
        "collections.Counter(w.lower() for w in ['A'] * 160_000)",
        "async def main():\n  for i in range(500_000): pass\nasyncio.run(main())",
    ],
)
def test_no_default_ends_a_correct_program(source):
    execution = started(source)
    while not execution.run(1000):
        pass
    assert execution.steps > execution.allowance


ENDLESS = """
    import re
    stop, log = [], []
    def swap(match):
        try:
            while not stop: pass
            return "b"
        finally:
            log.append("finally")
    def main(held=None): return re.sub("a", swap, "a")
"""


@pytest.fixture
def parked(define):
    def parked(*arguments):
        names = define(ENDLESS)
        execution = funcvm.start(names["main"], *arguments)
        execution.allowance = 10
        assert not execution.run(100) and not execution.can_save
        return execution, names

    return parked


@pytest.mark.parametrize("save", [pickle.dumps, funcvm.Execution.fork])
def test_saving_names_the_callback(parked, save):
    execution, names = parked()
    with pytest.raises(pickle.PicklingError, match=r"paused in swap\(\), which host code"):
        save(execution)
    names["stop"].append(True)
    assert execution.run() and execution.result == "b"


def test_dropping_it_frees_its_values_and_runs_none_of_its_code(parked):
    released = []

    class Held:
        def __del__(self):
            released.append(True)

    execution, names = parked(Held())
    del execution
    assert (released, names["log"]) == ([True], [])


def test_it_belongs_to_its_thread_while_it_is_parked(parked):
    execution, names = parked()
    with ThreadPoolExecutor(1) as pool:
        with pytest.raises(RuntimeError, match="same thread"):
            pool.submit(execution.run).result()
        assert pool.submit(lambda: execution.frames[-1].code.co_name).result() == "swap"
    names["stop"].append(True)
    assert execution.run() and execution.result == "b"


def test_dropped_by_another_thread_it_is_freed_at_the_next_turn_of_its_own(parked):
    held = threading.Event()
    reference, (*kept, names) = weakref.ref(held), parked(held)
    del held
    with ThreadPoolExecutor(1) as pool:
        pool.submit(kept.clear).result()
    assert started("pass").run()
    gc.collect()
    assert (reference(), names["log"]) == (None, [])


def test_it_may_outlive_its_thread_and_the_interpreter(python):
    script = f"""if True:
        import funcvm, gc, textwrap, threading
        funcvm.exec(textwrap.dedent({ENDLESS!r}), names := {{}})
        kept = []
        def park():
            kept.append(execution := funcvm.start(names["main"]))
            execution.allowance = 0
            execution.run(100)
        def in_thread(function):
            (thread := threading.Thread(target=function)).start()
            thread.join()
        park(), in_thread(kept.clear), park(), in_thread(park), gc.collect()
        print([len(execution.frames) for execution in kept])
        del kept[1]
        in_thread(park), gc.collect(), print(names["log"])
    """
    result = python("-X", "dev", "-c", script)
    assert (result.stdout, result.stderr, result.returncode) == ("[2, 2]\n[]\n", "", 0)


LOOP = """
    import asyncio, contextvars
    user = contextvars.ContextVar("user")
    async def items():
        for item in range(20):
            await asyncio.sleep(0)
            yield item
    async def total(name):
        user.set(name)
        task, loop = asyncio.current_task(), asyncio.get_running_loop()
        found = sum([item async for item in items()])
        return user.get(), found, task is asyncio.current_task(), loop is asyncio.get_running_loop()
    def main(name): return asyncio.run(total(name))
"""


def test_event_loops_take_turns_and_stay_out_of_the_caller(define):
    names = define(LOOP)
    executions = [funcvm.start(names["main"], name) for name in "ab"]
    usual = sys.get_asyncgen_hooks(), signal.getsignal(signal.SIGINT)
    for execution in executions:
        execution.allowance = 0
    while waiting := [execution for execution in executions if not execution.done]:
        for execution in waiting:
            execution.run(37)
            assert asyncio.run(asyncio.sleep(0, "mine")) == "mine"
            assert (sys.get_asyncgen_hooks(), signal.getsignal(signal.SIGINT)) == usual
            assert names["user"].get(None) is None
    assert [execution.result for execution in executions] == [(n, 190, True, True) for n in "ab"]


def test_a_coroutine_may_resume_or_drop_a_parked_loop(define):
    main = define(LOOP)["main"]
    executions = [funcvm.start(main, name) for name in "ab"]
    for execution in executions:
        execution.allowance = 0
        execution.run(200)
    del execution

    async def driver():
        task = asyncio.current_task()
        executions.pop()
        while not executions[0].run(50):
            await asyncio.sleep(0)
        return asyncio.current_task() is task

    assert asyncio.run(driver()) and executions[0].result == ("a", 190, True, True)
    gc.collect()


def test_the_code_sees_the_callers_context_variables(define):
    (variable := contextvars.ContextVar("variable")).set(5)
    execution = funcvm.start(define("def main(variable): return variable.get()")["main"], variable)
    assert execution.run() and execution.result == 5


def test_it_parks_inside_an_inner_execution(define):
    outer = define("""
        import funcvm
        def inner(): return sum(n for n in range(500))
        def outer():
            execution = funcvm.start(inner)
            return execution.run(), execution.result
    """)["outer"]
    execution = funcvm.start(outer)
    execution.allowance = 0
    assert not execution.run(500) and not execution.can_save
    assert [frame.code.co_name for frame in execution.frames] == ["outer"]
    while not execution.run(100):
        pass
    assert execution.result == (True, 124750)


SPINS = {
    "loop": "while True: pass",
    "sleeps": "for _ in range(9999): pass\nwhile True: time.sleep(0.01)",
    "callback": "re.sub('a', lambda match: any(time.sleep(0.01) for _ in iter(int, 1)), 'a')",
}


@pytest.mark.parametrize("spin", SPINS.values(), ids=SPINS)
def test_a_run_ends_when_its_time_is_up(spin):
    execution = started(f"import time\n{spin}")
    execution.allowance = None
    for _ in range(3):
        before = execution.steps
        assert execution.run(max_seconds=0.02) is False and execution.steps > before


def test_any_time_is_enough_to_make_progress():
    execution = started("work()")
    while not execution.run(max_seconds=0):
        assert execution.can_save
    for seconds in (-1, float("nan")):
        with pytest.raises(ValueError, match="max_seconds"):
            execution.run(max_seconds=seconds)


@pytest.mark.parametrize("spin", SPINS.values(), ids=SPINS)
def test_another_thread_can_pause_it(spin):
    execution = started(f"import time\n{spin}")
    threading.Timer(0.05, execution.pause).start()
    assert execution.run() is False
    before = execution.steps
    assert execution.run(10) is False and execution.steps >= before + 10


def test_a_signal_handler_can_pause_it_for_a_checkpoint(define):
    main = define("""
        import signal
        def main():
            return sum(n == 50 and signal.raise_signal(signal.SIGUSR1) or n for n in range(99))
    """)["main"]
    execution = funcvm.start(main)
    usual = signal.signal(signal.SIGUSR1, lambda *_: execution.pause())
    try:
        assert not execution.run() and execution.frames[-1].locals["n"] == 50
    finally:
        signal.signal(signal.SIGUSR1, usual)
    loaded = pickle.loads(pickle.dumps(execution))
    assert loaded.run() and loaded.result == sum(range(99))


def test_a_pause_that_comes_between_runs_is_not_lost():
    execution = started("work()")
    execution.pause()
    assert (execution.run(), execution.steps, execution.run()) == (False, 0, True)
