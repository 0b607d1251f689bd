"""Where memory cannot be had, the result is `MemoryError`: never an abort, a crash or a panic."""

import mmap
import sys
from pathlib import Path

import pytest

import funcvm
from memory_sweep import SHAPES

SWEEP = Path(__file__).with_name("memory_sweep.py")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")


@pytest.fixture
def sweep(python):
    def sweep(*arguments):
        result = python(SWEEP, *arguments)
        assert (result.stderr, result.returncode) == ("", 0)
        return result.stdout.strip().split(maxsplit=3)[3]

    return sweep


@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_of_source(shape, sweep):
    assert sweep(shape, "text", 8_000, 3_000) == "MemoryError, done"


@pytest.mark.parametrize("shape", ["statements", "sum"])
def test_on_a_small_thread(shape, sweep):
    assert sweep(shape, "text", 30_000, 12_000, "thread") == "MemoryError, done"


@pytest.mark.parametrize("stage", ["bytes", "tree", "call", "replace", "save", "load"])
def test_each_stage(stage, sweep):
    assert sweep("statements", stage, 20_000, 8_000) == "MemoryError, done"


def test_a_long_trace(sweep):
    assert sweep("loop", "trace", 40_000, 9_000) == "MemoryError, done"


def test_a_deep_execution(sweep):
    assert sweep("recursion", "calls", 300_000, 9_000) == "MemoryError, done"


@pytest.mark.parametrize("take", [funcvm.compile, funcvm.exec, funcvm.eval])
def test_a_source_that_is_too_long_is_not_read(take):
    unreadable = mmap.mmap(-1, 500_000_001, prot=0)
    with pytest.raises(MemoryError, match="too long"):
        take(unreadable)


def test_text_that_is_too_long():
    with pytest.raises(MemoryError, match="too long"):
        funcvm.compile("#" * 500_000_001)


FAIL_EACH_ALLOCATION = r"""
import _testcapi, ast, contextlib, funcvm, gc, pickle
from funcvm import _native
gc.disable()  # The host prints an error if it has no memory to call a collection's callbacks.
SOURCE = "def f(a, é=2j):\n return f'{a}\\N{PLUS SIGN}'\nclass C: x = 10 ** 30, {b'a'}"
tree, code = ast.parse(SOURCE), funcvm.compile(SOURCE)
saved, refusals = pickle.dumps(code), 0
vm = {}
funcvm.exec('''
def count(n):
    for i in [n, 10 ** 9]: yield i
async def stream(): yield 1
def spin(_):
    while True: pass
def stuck(): sorted([1], key=spin)
def busy(): return [*count(300), *(i for i in range(300))]
''', vm)
generator, call, execution = vm["count"](1000), vm["stream"]().asend(None), funcvm.start(vm["busy"])
next(generator), execution.run(500)
def action(): ACTION
with contextlib.suppress(SyntaxError, TypeError): action()
for count in range(2000):
    try:
        _testcapi.set_nomemory(count, count + 1)
        try: action()
        finally: _testcapi.remove_mem_hooks()
    except MemoryError: refusals += 1
    # The host turns the odd MemoryError into another.
    except Exception as error: assert "internal error" not in str(error)
call.close()
print(refusals > 0)
"""


@pytest.mark.parametrize(
    ("action", "makes_host_functions"),
    [
        ("funcvm.exec(SOURCE, {})", False),
        ("funcvm.compile(tree)", False),
        ("funcvm.compile(ast.Module([1], []))", False),
        ("funcvm.exec('(lambda a: 0)(b=1)', {})", False),
        ("list(code.co_lines()), list(code.co_positions())", False),
        ("funcvm.compile('return 1')", False),
        ("_native.definitions(SOURCE, 'file')", False),
        ("_native.record(vm['stuck'], (), {}, 20, ValueError(), [], None)", False),
        ("_native.record(list, (vm['count'](1000),), {}, 99, ValueError(), [], None)", False),
        ("_native.generator_parts(generator), _native.awaitable_parts(call)", False),
        ("_native.frame_workspace(generator.gi_code, generator.gi_frame.f_lasti // 2)", False),
        ("execution.steps, execution.done, _native.execution_calls(execution._state)", False),
        ("funcvm.compile(SOURCE.encode())", True),
        ("pickle.dumps(code)", True),
        ("funcvm.exec(pickle.loads(saved), {})", True),
    ],
)
def test_each_of_the_hosts_allocations_may_fail(action, makes_host_functions, python):
    pytest.importorskip("_testcapi")

    def fail_each(action):
        return python("-X", "dev", "-c", FAIL_EACH_ALLOCATION.replace("ACTION", action))

    if makes_host_functions and fail_each("lambda: 0").returncode:
        pytest.skip("this host crashes if it has no memory for a function")
    result = fail_each(action)
    assert (result.stdout, result.stderr, result.returncode) == ("True\n", "", 0)


FAIL_EACH_ALLOCATION_OF_A_TURN = """
import _testcapi, funcvm, os, resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
funcvm.exec("def spin(_):\\n while True: pass\\ndef stuck(): sorted([1], key=spin)", vm := {})
def halt(count):
    state = funcvm.start(vm["stuck"])._state
    _testcapi.set_nomemory(count, count + 1)
    try: funcvm._native.advance_execution(state, "end", 99, 1e9, 9, 18, [("file", 1)])
    except funcvm.BudgetExceeded: return 0
    except MemoryError: return 2
    # The host turns the odd MemoryError into another.
    except Exception as error: return int("internal error" in str(error))
    finally: _testcapi.remove_mem_hooks()
halt(10**6)
for count in range(200):
    if (child := os.fork()) == 0:
        os._exit(halt(count))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def test_only_greenlet_aborts_if_an_allocation_of_a_turn_fails(python):
    """It does if it cannot copy the native stack, as the manual says."""
    pytest.importorskip("_testcapi")
    result = python("-X", "dev", "-c", FAIL_EACH_ALLOCATION_OF_A_TURN)
    endings = result.stdout.split()
    assert {*endings} - {"-6"} == {"0", "2"} and endings[-1] == "0", result.stderr
    assert endings.count("-6") == result.stderr.count("Failed low-level slp_switch")
