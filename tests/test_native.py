"""The native tier: its switch, its memory, and what only a process of its own can show.

The programs in `programs/hot/` show that nothing can tell it from the host.
"""

import copy
import ctypes
import gc
import os
import pickle
import re
import sys
import textwrap
import tracemalloc
from pathlib import Path

import pytest

import funcvm
from funcvm._native import native_counts

pytestmark = pytest.mark.usefixtures("native_mode")
in_each_mode = pytest.mark.parametrize("native_mode", ["1", "eager", "failing"], indirect=True)

HOT_PROGRAMS = sorted((Path(__file__).with_name("programs") / "hot").glob("*.py"))
TURNS = 30_000
# By then code has been compiled, however slowly it turned and however young the process is.
MANY_TURNS = 400_000
TOTAL = """
def double(n):
    return n * 2
def total(items):
    result = 0
    for item in items:
        result += double(item)
    return result
"""


@pytest.fixture
def compiled(monkeypatch):
    """Gives the names of what this process has compiled since the test began."""
    path = Path(f"/tmp/perf-{os.getpid()}.map")
    monkeypatch.setenv("FUNCVM_PERF_MAP", "1")
    path.write_text("")
    yield lambda: re.findall(r"(?m)^\w+ \w+ funcvm::([^:]+):", path.read_text())
    path.unlink()


@pytest.fixture
def run(command, write, native_mode):
    """Runs sources as one program in the VM, and gives the words that it prints."""

    def run(*sources):
        opening = f"import funcvm\nfuncvm._native.set_native_mode({native_mode!r})"
        source = "\n".join(map(textwrap.dedent, [opening, *sources]))
        result = command("run", write("program.py", source), FUNCVM_NATIVE=native_mode)
        assert (result.stderr, result.returncode) == ("", 0)
        return result.stdout.split()

    return run


def executable_ranges():
    rows = [line.split() for line in Path("/proc/self/maps").read_text().splitlines()]
    return {
        tuple(int(end, 16) for end in row[0].split("-")): row[1] for row in rows if "x" in row[1]
    }


def address_of(name):
    lines = Path(f"/tmp/perf-{os.getpid()}.map").read_text()
    return int(re.findall(rf"(?m)^(\w+) \w+ funcvm::{name}:", lines)[-1], 16)


def permissions_at(address):
    return [how for (start, end), how in executable_ranges().items() if start <= address < end]


@in_each_mode
@pytest.mark.parametrize("path", HOT_PROGRAMS, ids=lambda path: path.stem)
def test_hot_programs_are_compiled(path, compiled, native_mode):
    """`test_programs.py` judges them. Each function whose name says so must be machine code."""
    source, forced = path.read_text(encoding="utf-8"), native_counts()[1].get("forced", 0)
    funcvm.exec(source, {"__name__": "sample"})
    wanted = set(re.findall(r"def (hot_\w+)", source))
    assert wanted
    assert wanted <= {*compiled()}
    assert (native_counts()[1].get("forced", 0) > forced) == (native_mode == "failing")


# The switch


@pytest.mark.parametrize(
    ("setting", "turns", "printed"),
    [
        ("", MANY_TURNS, "True True"),
        ("1", MANY_TURNS, "True True"),
        ("1", 100, "True False"),
        ("0", MANY_TURNS, "False False"),
        ("eager", 1, "True True"),
        ("failing", 1, "True True"),
    ],
)
def test_the_switch(command, setting, turns, printed):
    report = (
        "import funcvm; stats = funcvm.native_stats(); print(stats.enabled, stats.compiled > 0)"
    )
    result = command("run", "-c", f"{TOTAL}total(range({turns}))\n{report}", FUNCVM_NATIVE=setting)
    assert (result.stdout, result.stderr) == (f"{printed}\n", "")


def test_an_unknown_setting_is_refused(python):
    result = python("-c", "import funcvm", FUNCVM_NATIVE="off")
    assert "ImportError: FUNCVM_NATIVE must be 0, 1, eager or failing, not 'off'" in result.stderr


# Memory


def test_code_is_not_writable_and_goes_with_its_code_object(define, compiled):
    gc.collect()
    before, names = funcvm.native_stats().code_bytes, define(TOTAL)
    names["total"](range(TURNS))
    address = address_of("total")
    assert permissions_at(address) == ["r-xp"]
    assert funcvm.native_stats().code_bytes > before
    del names
    gc.collect()
    assert (funcvm.native_stats().code_bytes, permissions_at(address)) == (before, [])


def test_a_long_string_still_grows_in_place_in_a_small_callee(define):
    """A copy is made before its original is freed, so it never has the same address."""
    names = define("""
        def extended(text):
            text += "0123456789"
            return text
        def count_moves(turns):
            texts, moves = [""], 0
            for _ in range(turns):
                before = id(texts[0])
                texts.append(extended(texts.pop()))
                moves += id(texts[0]) != before
            return moves
    """)
    assert names["count_moves"](TURNS) < TURNS / 2


@in_each_mode
def test_code_can_be_dropped_while_it_runs(run):
    program = f"""
        def items():
            yield from range({TURNS})
            total.__code__ = double.__code__ = (lambda n: 0).__code__
            yield from range({TURNS})
        names = dict(__builtins__=__builtins__)
        exec({TOTAL!r}, names)
        total, double = names["total"], names["double"]
        print(total(items()), funcvm.native_stats().compiled > 0)
    """
    assert run(program) == [str(TURNS * (TURNS - 1)), "True"]


def test_the_interpreter_runs_where_executable_memory_is_refused(run):
    set_policy, get_policy = 65, 66  # Linux's PR_SET_MDWE and PR_GET_MDWE.
    if ctypes.CDLL(None).prctl(get_policy, 0, 0, 0, 0) < 0:
        pytest.skip("Linux can be asked to refuse it from 6.3")
    program = f"""
        import ctypes
        assert ctypes.CDLL(None).prctl({set_policy}, 1, 0, 0, 0) == 0
        print(total(range({TURNS})))
        stats = funcvm.native_stats()
        print(stats.refused > 0, stats.compiled, stats.code_bytes)
    """
    assert run(TOTAL, program) == [str(TURNS * (TURNS - 1)), "True", "0", "0"]


@pytest.mark.parametrize("native_mode", ["eager"], indirect=True)
def test_code_memory_has_a_bound(run):
    program = """
        sample = (lambda: 7).__code__
        functions = [funcvm.Function(sample.replace(), {}) for _ in range(17_000)]
        print(sum(function() for function in functions), funcvm.native_stats().code_bytes >> 10)
        del functions
        before = funcvm.native_stats().compiled
        print(funcvm.Function(sample.replace(), {})(), funcvm.native_stats().compiled > before)
    """
    assert run(program) == [str(7 * 17_000), str(64 << 10), "7", "True"]


@in_each_mode
def test_no_reference_is_leaked_or_lost(define, compiled):
    names = define("""
        class Box:
            def __init__(self, item): self.item = item
            content = property(lambda self: self.item)
        def forward(*args, **kwargs): return pick(*args, **kwargs)
        def pick(first, second, *, n): return first if n % 3 else second
        def items(item, turns):
            for n in range(turns): yield n, item
        def churn(item, number, turns):
            for n in range(3 * turns): pass
            for n, found in items(item, turns):
                pair = [forward(found, number, n=n), Box(found).content]
                first, second = pair
                try:
                    n = number + n // (n % 50)
                except ZeroDivisionError:
                    pair[0] = max(number, n)
    """)
    item, numbers = object(), [int("5000"), float("0.5"), int("9" * 30)]
    watched = [item, *numbers, names["Box"], names["pick"], names["pick"].__code__]
    before = [*map(sys.getrefcount, watched)]
    blocks = []
    for _ in range(3):
        for index in range(3):
            names["churn"](item, numbers[index], TURNS // 3)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    assert [*map(sys.getrefcount, watched)] == before
    assert blocks[2] - blocks[1] < 50
    assert "churn" in compiled()


# Giving up


def test_code_whose_guards_keep_failing_is_left_alone(define, compiled):
    """Each branch is first taken, and then very often, after the last has been compiled."""
    branches = "".join(f"    if kind == {kind}: return n + {kind}\n" for kind in range(12))
    choose = define(f"def choose(kind, n):\n{branches}")["choose"]
    before = funcvm.native_stats()
    for kind in range(12):
        turns = max(TURNS, 60 * 4 ** min(kind, 6))
        assert sum(map(choose, [kind] * turns, [1] * turns)) == (1 + kind) * turns
    after = funcvm.native_stats()
    assert compiled() == ["choose"] * 7
    assert (after.discarded - before.discarded, after.left_alone - before.left_alone) == (7, 1)
    assert after.exits["unseen code"] > before.exits.get("unseen code", 0)


# Depth, threads and tools


@in_each_mode
def test_a_million_deep_on_a_small_stack(run):
    program = """
        import sys, threading
        def descend(n): return descend(n - 1) + 1 if n else 0
        class Node:
            def __getitem__(self, n): return self[n - 1] + 1 if n else 0
        def main():
            for _ in range(1500): descend(20), Node()[20]
            print(funcvm.native_stats().compiled > 1, descend(1_000_000), Node()[200_000])
        sys.setrecursionlimit(1_000_100)
        threading.stack_size(256 << 10)
        threading.Thread(target=main).start()
    """
    assert run(program) == ["True", "1000000", "200000"]


@in_each_mode
def test_daemon_threads_may_be_in_native_code_at_exit(run):
    program = f"""
        import threading, time
        turns = [0, 0, 0]
        def nap(): time.sleep(0)
        def calls(index, action):
            while True:
                turns[index] += 1
                action()
        def spins():
            while True: turns[2] += 1
        for target, arguments in [(calls, (0, nap)), (calls, (1, lambda: 0)), (spins, ())]:
            threading.Thread(target=target, args=arguments, daemon=True).start()
        while min(turns[1:]) < {TURNS} or turns[0] < 20: time.sleep(0.001)
        print(funcvm.native_stats().compiled > 1)
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.05)
        lets_them_wake_during_shutdown = Slow()
    """
    assert run(program) == ["True"]


@in_each_mode
def test_tracemalloc_sees_where_hot_code_allocates(define, compiled):
    fill = define("""
        def half(n):
            return n / 2
        def fill(items):
            for n in range(len(items)):
                items[n] = half(n)
    """)["fill"]
    fill([0] * TURNS)
    tracemalloc.start()
    try:
        fill(items := [0] * 1000)
        assert tracemalloc.get_object_traceback(items[-1])[0].lineno == 3
    finally:
        tracemalloc.stop()
    assert "fill" in compiled()


# Saving and stepping


@in_each_mode
@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))]
)
def test_a_hot_generator_can_be_duplicated(define, compiled, duplicate):
    source = """
        def numbers(turns):
            total = 0.5
            for n in range(turns):
                total += n
                yield total * 2
        def consume(generator, duplicate, turn):
            total = 0
            for item in generator:
                total += item
                turn -= 1
                if turn == 0: twin = duplicate(generator)
            return total, twin
    """
    names, host = define(source), {}
    exec(textwrap.dedent(source), host)
    expected = [*host["numbers"](TURNS + 100)]
    total, twin = names["consume"](names["numbers"](TURNS + 100), duplicate, TURNS)
    assert (total, [*twin]) == (sum(expected), expected[TURNS:])
    assert {"numbers", "consume"} <= {*compiled()}


@in_each_mode
def test_executions_and_traces_count_the_same_steps(define, compiled):
    def steps():
        execution = funcvm.start(total, range(2000))
        execution.run()
        return execution.result, execution.steps, funcvm.trace(total, range(50)).steps

    total = define(TOTAL)["total"]
    cold = steps()
    assert "total" not in compiled()
    total(range(TURNS))
    assert "total" in compiled()
    assert steps() == cold


# Seeing it


def test_stats_count_inlining_and_exits(define):
    total, before = define(TOTAL)["total"], funcvm.native_stats()
    total([1] * TURNS + [0.5])
    after = funcvm.native_stats()
    assert after.inlined > before.inlined
    assert after.compile_seconds > before.compile_seconds
    assert after.exits["MultiplyInt"] == before.exits.get("MultiplyInt", 0) + 1


@pytest.mark.parametrize("setting", ["1", ""])
def test_the_perf_map_is_written_on_request(command, setting):
    program = f"{TOTAL}total(range({MANY_TURNS}))\nimport os; print(os.getpid())"
    result = command("run", "-c", program, FUNCVM_NATIVE="1", FUNCVM_PERF_MAP=setting)
    path = Path(f"/tmp/perf-{int(result.stdout)}.map")
    text = path.read_text() if path.exists() else ""
    path.unlink(missing_ok=True)
    assert bool(re.search(r"(?m)^[0-9a-f]+ [0-9a-f]+ funcvm::total:<string>$", text)) == bool(
        setting
    )


def test_a_handler_that_is_first_needed_later_is_compiled(define, compiled):
    source = """
        def parse(text):
            try:
                return int(text)
            except ValueError:
                return 0
    """
    parse = define(source)["parse"]
    assert sum(map(parse, ["1"] * TURNS)) == TURNS
    assert compiled() == ["parse"]
    assert sum(map(parse, ["one"] * 1000)) == 0
    assert compiled() == ["parse"] * 2
