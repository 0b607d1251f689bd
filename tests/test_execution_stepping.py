"""Starting an execution, stepping through it, and looking at its frames."""

import gc
import sys
import textwrap
import threading
import weakref

import pytest

import funcvm

NESTED = """\
def double(n):
    doubled = 2 * n
    return doubled
def main():
    first = double(1) + double(2)
    for n in range(2):
        first += double(n)
    return first
"""


@pytest.fixture
def nested(define):
    return funcvm.start(define(NESTED)["main"])


def place(execution):
    frame = execution.frames[-1]
    return frame.function.__name__, frame.line


def places(execution, step):
    found = []
    while not step():
        found.append(place(execution))
    return found


def test_arguments_are_bound_at_the_start(define):
    namespace = define("""
        def echo(first, /, *rest, function=None, **named): return first, rest, function, named
        class Box:
            def get(self, default): return self, default
    """)
    execution = funcvm.start(namespace["echo"], 1, 2, function=3, max_steps=4)
    assert execution.run() and execution.result == (1, (2,), 3, {"max_steps": 4})
    box = namespace["Box"]()
    execution = funcvm.start(box.get, default=5)
    assert execution.run() and execution.result == (box, 5)
    with pytest.raises(TypeError, match=r"echo\(\) missing 1 required positional argument"):
        funcvm.start(namespace["echo"])


def test_code_runs_in_the_namespaces_that_it_is_given():
    code, shared, own = funcvm.compile("doubled = 2 * given"), {"given": 4}, {}
    assert funcvm.start(code, shared, own).run() and own == {"doubled": 8}
    assert funcvm.start(code, globals=shared).run() and shared["doubled"] == 8
    execution = funcvm.start(funcvm.compile("__name__", mode="eval"))
    assert execution.run() and execution.result == "__main__"


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda _: funcvm.start(lambda: 0), TypeError, "funcvm.adopt"),
        (lambda _: funcvm.start("1 + 1"), TypeError, "function, method or code"),
        (lambda _: funcvm.start(compile("1", "", "eval")), TypeError, "function, method or code"),
        (lambda _: funcvm.start(funcvm.compile("1"), []), TypeError, "globals must be a dict"),
        (lambda _: funcvm.start(funcvm.compile("1"), {}, 1), TypeError, "must be a mapping"),
        (
            lambda _: funcvm.start(funcvm.eval("(lambda a: lambda: a)(1)").__code__),
            TypeError,
            "free",
        ),
        (lambda _: funcvm.Execution(), TypeError, "funcvm.start"),
        (lambda execution: execution.run(-1), ValueError, "max_steps must not be negative"),
        (lambda execution: execution.run(1.5), TypeError, "integer"),
        (lambda execution: setattr(execution, "allowance", -1), ValueError, "negative"),
        (lambda execution: execution.add_breakpoint(0), ValueError, "not a line number"),
        (lambda execution: execution.remove_breakpoint(1), ValueError, "no breakpoint at line 1"),
        (lambda execution: execution.result, ValueError, "has not finished"),
    ],
)
def test_bad_input_changes_nothing(nested, action, error, message):
    with pytest.raises(error, match=message):
        action(nested)
    assert nested.steps == 0
    assert nested.run(10**30) and nested.result == 8


def test_an_uncaught_exception_ends_it(define):
    execution = funcvm.start(define("def main(): return next(iter(()))")["main"])
    with pytest.raises(StopIteration) as caught:
        execution.run()
    assert (execution.done, execution.exception, execution.frames) == (True, caught.value, [])
    with pytest.raises(ValueError, match="ended in an exception"):
        _ = execution.result


@pytest.mark.parametrize("action", ["run()", "frames", "fork()"])
def test_it_cannot_be_used_from_inside(define, action):
    namespace = define(f"def main(): execution.{action}")
    namespace["execution"] = execution = funcvm.start(namespace["main"])
    with pytest.raises(ValueError, match="running"):
        execution.run()


LINES = [
    NESTED,
    """
    def main():
        total = 0
        for n in range(3): total += n
        while total:
            total -= 1
            if total == 1:
                continue
        return (lambda: total)(), max(
            total,
            1,
        )
    """,
    """
    def numbers():
        yield 1
        yield from [2, 3]
    def main():
        for number in numbers():
            try:
                1 / (number - 2)
            except ZeroDivisionError:
                number = 0
            finally:
                number += 1
    """,
]


@pytest.mark.parametrize("source", LINES)
def test_steps_by_line_are_those_of_the_host_debugger(define, source):
    expected, namespace = [], {}

    def tracer(frame, event, _):
        if event == "line":
            expected.append((frame.f_code.co_name, frame.f_lineno))
        return tracer

    exec(textwrap.dedent(source), namespace)
    before = sys.gettrace()
    sys.settrace(tracer)
    namespace["main"]()
    sys.settrace(before)
    main = define(source)["main"]
    execution = funcvm.start(main)
    assert places(execution, execution.step_line) == expected
    execution = funcvm.start(main)
    assert places(execution, execution.step_over) == [one for one in expected if one[0] == "main"]


def test_stepping_over_the_last_line_skips_the_next_call_too(nested):
    while place(nested) != ("double", 3):
        nested.step_line()
    nested.step_over()
    assert place(nested) == ("main", 6)


def test_stepping_out_leaves_the_result_on_the_stack(nested):
    nested.step_line(), nested.step_line()
    assert place(nested) == ("double", 2)
    assert nested.step_out() is False
    assert (place(nested), nested.frames[-1].stack) == (("main", 5), (2,))
    assert nested.step_out() is True


@pytest.mark.parametrize("method", ["step_line", "step_over", "step_out"])
def test_each_kind_of_step_takes_a_budget(define, method):
    execution = funcvm.start(define(f"def main(a): return {'+'.join('a' * 50)}")["main"], 1)
    execution.step()
    assert getattr(execution, method)(max_steps=20) is False
    assert execution.steps == 21


def test_breakpoints(nested):
    nested.add_breakpoint(3)
    nested.add_breakpoint(7, "<string>")
    nested.add_breakpoint(6, "elsewhere.py")
    assert nested.breakpoints == [("<string>", 3), ("<string>", 7), ("elsewhere.py", 6)]
    assert not nested.run(2) and not nested.at_breakpoint
    assert not nested.step_over() and nested.at_breakpoint
    assert nested.frames[-1].locals == {"n": 1, "doubled": 2}
    nested.run()
    assert nested.frames[-1].locals == {"n": 2, "doubled": 4}
    nested.remove_breakpoint(3)
    assert places(nested, nested.run) == [("main", 7)] * 2
    assert (nested.result, nested.at_breakpoint) == (8, False)


def test_a_budget_that_ends_at_a_breakpoint_says_so(nested):
    nested.add_breakpoint(2)
    hits = 0
    while not nested.step():
        hits += nested.at_breakpoint
    assert hits == 4


def test_frames(define):
    namespace = define("""\
        def main(shared, plain):
            def inner(argument):
                return [shared, argument + 1]
            return plain, inner(7)
    """)
    execution = funcvm.start(namespace["main"], "s", "p")
    [frame] = execution.frames
    assert (frame.line, frame.locals, frame.cells) == (1, {"shared": "s", "plain": "p"}, {})
    while execution.frames[-1].instruction.opname != "COPY_FREE_VARS":
        execution.step()
    assert execution.frames[-1].locals == {"argument": 7, "shared": "s"}
    while execution.frames[-1].instruction.opname != "BINARY_OP":
        execution.step()
    outer, inner = execution.frames
    assert (outer.function, outer.line, outer.stack) == (namespace["main"], 4, ("p",))
    assert outer.instruction.opname == "CALL"
    assert outer.locals == {"shared": "s", "plain": "p", "inner": inner.function}
    assert (inner.line, inner.stack) == (3, ("s", 7, 1))
    assert inner.instruction in funcvm.get_instructions(inner.code)
    assert [*inner.cells] == ["shared"] and inner.cells["shared"] is outer.cells["shared"]
    assert repr(execution).startswith("<Execution paused in main.<locals>.inner at line 3 after")


def test_the_locals_of_a_module_are_its_namespace():
    execution = funcvm.start(funcvm.compile("a = 1\nb = 2"))
    execution.step_line(), execution.step_line()
    [frame] = execution.frames
    assert (frame.line, frame.locals["a"], "b" in frame.locals) == (2, 1, False)


HANDLING = """
    import sys
    def source():
        try:
            raise KeyError
        except KeyError:
            yield sys.exception()
            yield sys.exception()
    def main(generator):
        try:
            raise OSError
        except OSError:
            return [type(seen) for item in generator for seen in (item, sys.exception())]
"""


def test_each_step_may_be_taken_on_another_thread(define):
    namespace = define(HANDLING)
    execution, leaked = funcvm.start(namespace["main"], namespace["source"]()), []

    def step():
        execution.step()
        leaked.append((sys.exception(), sys._getframe().f_code.co_name))

    while not execution.done:
        thread = threading.Thread(target=step)
        thread.start()
        thread.join()
    assert execution.result == [KeyError, OSError] * 2
    assert set(leaked) == {(None, "step")}


def paused_in_generator(namespace):
    generator = namespace["source"]()
    execution = funcvm.start(namespace["main"], generator)
    while place(execution) != ("source", 7):
        execution.step_line()
    return execution, generator


def test_a_generator_in_a_paused_execution_is_running_until_that_is_dropped(define):
    execution, generator = paused_in_generator(define(HANDLING))
    with pytest.raises(ValueError, match="already executing"):
        next(generator)
    assert generator.gi_frame.f_lineno == 7
    del execution
    assert [*generator] == []


def test_a_paused_execution_in_a_cycle_is_collected(define):
    namespace = define(HANDLING)
    namespace["knot"] = paused_in_generator(namespace)
    watched = weakref.ref(namespace["main"])
    del namespace
    gc.collect()
    assert watched() is None


def test_starting_a_partial_of_a_callable_object(define):
    namespace = define("""
        import functools
        class Echo:
            def __call__(self, *args, **kwargs): return args, kwargs
        partial = functools.partial(Echo(), 1, a=2, b=3)
    """)
    execution = funcvm.start(namespace["partial"], 4, b=5)
    assert execution.run() and execution.result == ((1, 4), {"a": 2, "b": 5})
