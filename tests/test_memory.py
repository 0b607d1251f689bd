"""What memory the VM keeps, and what it tells the tools that watch memory."""

import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "computation",
    ["n = 1 << 800_000 + i; n = i // 2 + 999", "n = (huge + 1000 + i) - huge; n = 0; n = i + 999"],
)
def test_a_small_int_does_not_keep_a_huge_one(python, write, computation):
    program = f"""
        def numbers(huge):
            for i in range(500):
                {computation}
                yield n
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * 4096
        before = resident()
        kept = list(numbers(1 << 800_000))
        print(resident() - before < 10e6)
    """
    assert python("-m", "funcvm", "run", write("program.py", program)).stdout == "True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("make", ["items(n)", "lambda: n"])
def test_a_burst_gives_its_memory_back(same, make):
    program = f"""
        import gc, random
        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * 4096
        def items(a):
            yield a
        def burst(n):
            return [{make} for _ in range(300_000)]
        before = resident()
        made = burst(None)
        random.Random(1).shuffle(made)
        peak = resident()
        del made
        gc.collect()
        print(resident() - before < (peak - before) / 4)
    """
    assert same(program) == ["True"]


@pytest.mark.parametrize("start", ["tracemalloc.start()", "call_on_host(tracemalloc.start)"])
def test_tracemalloc_knows_where_each_object_was_made(same, start):
    program = f"""
        import functools, tracemalloc
        call_on_host = functools.partial(eval)("lambda function: function()")
        def items():
            yield
        def make(seed):
            number = seed * 1001
            number = seed * 1002
            long = seed * 2**40
            function = lambda: 0
            generator = items()
            return number, long, function, generator
        make(3), make(5)
        {start}
        make(7)
        for made in make(9):
            origin = tracemalloc.get_object_traceback(made)
            print(origin and origin[0].lineno)
    """
    # 3.15 has none for an int that it has reused.
    assert same(program)[1:] == ["9", "10", "11"]
