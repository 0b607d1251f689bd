"""What an execution runs in place of the host's builtins is exact, and can be saved at any step."""

import builtins
import copy
import pickle
import sys

import pytest

import funcvm
from collector import collector_off
from pausing_cases import OPEN, OTHERS, program, statements


def defined(execute, statement):
    execute(program(statement), names := {"__name__": "case"})
    return names


def observed(names, outcome, *, with_tracebacks=True):
    result, log, failures = outcome
    errors = [*map(names["describe"], failures)]
    return repr(result), log.copy(), errors if with_tracebacks else [error[0] for error in errors]


def on_host(statement, **options):
    names = defined(builtins.exec, statement)
    return observed(names, names["main"](), **options)


@pytest.mark.parametrize("budget", [None, 1])
@pytest.mark.parametrize("statement", statements(OPEN) + statements(OTHERS))
def test_it_does_what_the_host_does(statement, budget):
    with collector_off():
        names = defined(funcvm.exec, statement)
        execution = funcvm.start(names["main"])
        execution.allowance = 0
        while not execution.run(budget):
            pass
        assert observed(names, execution.result) == on_host(statement)


@pytest.mark.parametrize("statement", statements(OPEN))
def test_it_takes_the_steps_that_it_would_under_the_host(statement):
    names = defined(funcvm.exec, statement)
    funcvm.exec("def under_host(call=operator.call): return call(main)", names)
    funcvm.exec("def direct(call=lambda main: main()): return call(main)", names)
    steps = []
    for name in ("under_host", "direct"):
        execution = funcvm.start(names[name])
        with collector_off():
            execution.run()
        steps.append(execution.steps)
    lambda_steps = len([*funcvm.get_instructions(names["direct"].__defaults__[0])])
    assert steps[0] == steps[1] - lambda_steps


def is_in_short_callback(execution):
    """A call of a generator function, or of `__iter__` by `map` and its like, or a finalizer."""
    innermost = execution.frames[-1]
    is_closing = any(isinstance(value, GeneratorExit) for value in innermost.stack)
    return innermost.instruction.offset < 8 or innermost.code.co_name == "__iter__" or is_closing


@pytest.mark.parametrize("duplicate", [copy.copy, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.parametrize("statement", statements(OPEN))
def test_it_can_be_saved_at_any_step(statement, duplicate):
    if "cached_property" in statement and sys.version_info < (3, 12):
        pytest.skip("it holds a lock, so a pause in it is parked")
    names = defined(funcvm.exec, statement)
    execution, expected = funcvm.start(names["main"]), on_host(statement, with_tracebacks=False)
    execution.allowance = 0
    twins = []
    while not execution.step():
        if not execution.can_save:
            assert is_in_short_callback(execution), execution
        elif execution.steps % 7 == len(statement) % 7:
            twins.append(duplicate(execution))
    for twin in twins:
        assert twin.run() and twin.steps == execution.steps
        assert observed(names, twin.result, with_tracebacks=False) == expected


def test_an_understudy_does_not_count_towards_the_recursion_limit(define):
    descend = define("""
        import functools
        def descend(depth=1):
            try:
                return max(map(functools.partial(descend), [depth + 1]))
            except RecursionError:
                return depth
    """)["descend"]
    execution = funcvm.start(descend)
    while not execution.run(999):
        execution = pickle.loads(pickle.dumps(execution)) if execution.steps < 3000 else execution
    assert sys.getrecursionlimit() - 2 <= execution.result <= sys.getrecursionlimit()


def test_frames_and_tools_are_shown_only_the_program(define):
    main = define("""
        def key(item): return -item
        def main(): return sorted(map(key, [1]), key=key)
    """)["main"]
    execution, called = funcvm.start(main), []
    execution.add_breakpoint(main.__code__.co_firstlineno - 1)
    sys.settrace(lambda frame, event, argument: called.append(frame.f_code))
    try:
        execution.run()
    finally:
        sys.settrace(None)
    assert execution.can_save
    assert [frame.code.co_name for frame in execution.frames] == ["main", "key"]
    assert "key" in {code.co_name for code in called}
    assert not any("understudies" in code.co_filename for code in called)
