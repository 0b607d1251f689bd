"""Libraries that look behind the language: at reference counts, instructions or frames."""

import sys

import pytest


def test_numpy_resizes_an_array_that_only_a_variable_has(same):
    program = """
        import numpy
        def grow(sizes):
            array = numpy.arange(4)
            array.resize(100)
            array.resize(max(sizes))
            print(len(array))
            alias = array
            try:
                array.resize(5)
            except ValueError:
                print("shared")
        grow([7])
    """
    assert same(program) == ["7", "shared"]


def test_numpy_does_not_take_a_variable_for_a_temporary(same):
    program = """
        import numpy
        def add():
            array = numpy.zeros(1_000_000)
            other = array + 1, numpy.add(array, 1), abs(array - 1)
            print(array.sum())
        add()
    """
    assert same(program) == ["0.0"]


def test_pandas_warns_of_writes_that_are_lost(same):
    program = """
        import warnings, pandas
        def named(table): table["a"] = 5
        def located(table): table.loc[0, "a"] = 5
        def item(table): table["a"][0] = 9
        def part(table): table["a"][:1] = 9
        def method(table): table["a"].fillna(0, inplace=True)
        for change in named, located, item, part, method:
            with warnings.catch_warnings(record=True, action="always") as caught:
                change(pandas.DataFrame({"a": [1.0, None]}))
            print(len(caught))
    """
    assert same(program) == ["0", "0", "1", "1", "1"]


@pytest.mark.parametrize("options", [(), ("--include", "trio")])
def test_trio_protects_a_function_from_interrupts(command, write, options):
    program = """
        import trio.lowlevel
        @trio.lowlevel.enable_ki_protection
        def protected():
            return trio.lowlevel.currently_ki_protected(), exposed()
        @trio.lowlevel.disable_ki_protection
        def exposed():
            return trio.lowlevel.currently_ki_protected()
        async def main():
            print(trio.lowlevel.currently_ki_protected(), *protected())
        trio.run(main)
    """
    result = command("run", *options, write("program.py", program))
    assert (result.stdout, result.stderr) == ("False True False\n", "")


def test_a_sampler_in_another_thread_sees_the_busy_function(same):
    program = """
        import ctypes, sys, threading, time
        def busy():
            started.append(True)
            while len(started) < 2: pass
        def work():
            try:
                busy()
            except KeyError as error:
                print("stopped in", error.__traceback__.tb_next.tb_frame.f_code.co_name)
        started = []
        thread = threading.Thread(target=work)
        thread.start()
        while not started: time.sleep(0.001)
        seen = set()
        for _ in range(20):
            time.sleep(0.001)
            seen.add(sys._current_frames()[thread.ident].f_code.co_name)
        print(*seen, flush=True)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(KeyError)
        )
        thread.join()
    """
    assert same(program) == ["busy", "stopped in busy"]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="the sampling profiler is new in 3.15")
def test_the_sampling_profiler_follows_frames_that_end(same):
    program = """
        import os, _remote_debugging
        unwinder = _remote_debugging.RemoteUnwinder(os.getpid(), cache_frames=True)
        def sample():
            [interpreter] = unwinder.get_stack_trace()
            print(*(frame.funcname for frame in interpreter.threads[0].frame_info[:2]))
        def first(): sample()
        def second(): sample()
        first(), second(), first()
    """
    assert same(program) == ["sample first", "sample second", "sample first"]


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="later hosts never unbind a variable")
@pytest.mark.parametrize(
    "cause",
    [
        "unbind(sys._getframe())",
        "on_host()",
        "Unbinder().attribute",
        "Unbinder() + 1",
        "[*Unbinder()]",
        "next(item for item in Unbinder(2))",
    ],
)
def test_a_debugger_unbinds_a_variable(same, cause):
    program = f"""
        import ctypes, functools, sys
        def unbind(frame):
            del frame.f_locals["victim"]
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 1)
        on_host = functools.partial(eval)("lambda: unbind(sys._getframe(1))")
        class Unbinder:
            def __init__(self, depth=1): self.depth = depth
            def act(self, *_): unbind(sys._getframe(self.depth))
            attribute, __add__ = property(act), act
            def __iter__(self):
                unbind(sys._getframe(self.depth))
                yield
        def work(victim):
            {cause}
            return victim + 1
        try:
            work(1)
        except UnboundLocalError:
            print("unbound")
    """
    assert same(program) == ["unbound"]
