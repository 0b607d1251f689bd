"""Greenlets share a thread and swap its native stack, in the middle of whatever the VM is doing."""

import textwrap

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

JOBS = """
    import sys
    from greenlet import getcurrent, greenlet

    def give_way():
        getcurrent().parent.switch()

    def items(count):
        for item in range(count):
            try:
                raise KeyError(item)
            except KeyError:
                give_way()
                yield sys.exception().args[0], sys._getframe(1).f_code.co_name

    def job(count):
        found = [*items(count)]
        for item in items(count):
            found.append(item)
        return sorted(found, key=lambda item: (give_way(), item))

    def overwrite_the_stack(depth):
        return depth and sorted([depth - 1], key=overwrite_the_stack)[0]

    def take_turns(task, *counts):
        workers = {greenlet(task): count for count in counts}
        results = {worker: worker.switch(count) for worker, count in workers.items()}
        while waiting := [worker for worker in workers if worker]:
            assert sys.exception() is None
            overwrite_the_stack(10)
            results |= {worker: worker.switch() for worker in waiting}
        return [*results.values()]
"""


@pytest.fixture
def jobs():
    funcvm.exec(textwrap.dedent(JOBS), names := {})
    return names


def test_ordinary_calls_take_turns():
    assert_same_behavior(textwrap.dedent(JOBS) + "print(take_turns(job, 3, 5, 4))")


def test_a_waiting_greenlet_shows_its_frames_and_can_be_killed():
    source = """
        def wait(variable):
            try:
                job(1)
            finally:
                print("unwound by", type(sys.exception()).__name__)
        worker = greenlet(wait)
        worker.switch(7)
        frame = worker.gr_frame
        while frame:
            print(frame.f_code.co_name, frame.f_lineno, frame.f_locals.get("variable"))
            frame = frame.f_back
        del worker
    """
    assert_same_behavior(textwrap.dedent(JOBS) + textwrap.dedent(source))


def test_finalizers_that_wait_delay_no_others():
    source = """
        import weakref
        def rows(ending):
            try:
                yield
            finally:
                ending()
        def task(ending):
            for _ in rows(ending):
                break
        def enclose(value):
            return lambda: value
        def is_freed_at_once(depth):
            watched = weakref.ref(chain := enclose(None))
            for _ in range(depth):
                chain = enclose(chain)
            del chain
            return watched() is None
        workers = [greenlet(task) for _ in range(50)]
        for worker in workers:
            worker.switch(give_way)
        task(lambda: print("finally"))
        print(is_freed_at_once(1), is_freed_at_once(5000))
        for worker in workers:
            worker.switch()
        print(any(workers), is_freed_at_once(1), is_freed_at_once(5000))
    """
    assert_same_behavior(textwrap.dedent(JOBS) + textwrap.dedent(source))


def test_an_execution_counts_only_its_own_greenlet(jobs):
    def execute(count):
        execution = funcvm.start(jobs["job"], count)
        while not execution.run(25):
            pass
        return execution.result, execution.steps

    take_turns = jobs["take_turns"]
    alone = [take_turns(execute, count)[0] for count in (3, 5, 4)]
    assert take_turns(execute, 3, 5, 4) == alone
    assert [result for result, _ in alone] == take_turns(jobs["job"], 3, 5, 4)


def test_a_trace_records_only_its_own_greenlet(jobs):
    def record(count):
        return str(funcvm.trace(jobs["job"], count))

    for text in jobs["take_turns"](record, 1, 2):
        assert "give_way" in text
        assert "overwrite_the_stack" not in text


def test_killing_a_greenlet_ends_its_execution(jobs):
    execution = funcvm.start(jobs["job"], 3)
    worker = jobs["greenlet"](execution.run)
    worker.switch()
    worker.throw()
    assert type(execution.exception).__name__ == "GreenletExit"
