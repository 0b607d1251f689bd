"""Awkward moments that could crash the host, each in a process with a checking allocator."""

import os
import sys
import textwrap
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
RUNNER = "import funcvm, gc, sys; funcvm.exec(sys.stdin.read())"


@pytest.fixture
def run(python):
    """Runs source in the VM, with `funcvm`, `gc` and `sys` imported, and returns its output."""

    def run(*parts):
        source = "".join(map(textwrap.dedent, parts))
        result = python("-X", "dev", "-W", "ignore", "-c", RUNNER, stdin=source)
        assert (result.stderr, result.returncode) == ("", 0)
        return result.stdout.strip()

    return run


PRY = """
    def pry(*_):
        frame = sys._getframe(1)
        while frame:
            dict(frame.f_locals), frame.f_lineno, frame.f_lasti, frame.f_code.co_name
            frame = frame.f_back
"""


def test_the_collector_may_look_at_any_moment(run):
    """3.11 collects inside allocations, and later hosts wherever they poll."""
    source = f"""
        import contextlib, io, pathlib
        def look(phase, _):
            if phase == "start":
                pry()
                for found in gc.get_objects(0):
                    gc.get_referents(found)
                    if type(found) is funcvm.Generator:
                        found.gi_frame and dict(found.gi_frame.f_locals)
        codes = []
        for topic in ("calls", "closures", "functions"):
            for path in sorted(pathlib.Path({str(PROGRAMS)!r}, topic).glob("*.py"))[:12]:
                with contextlib.suppress(SyntaxError):
                    codes.append(funcvm.compile(path.read_bytes()))
        gc.callbacks.append(look)
        for code in codes:
            gc.set_threshold(1, 10**6)
            # Reading `f_locals` keeps values alive, which a program may notice.
            with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(AssertionError):
                funcvm.exec(code, {{"__name__": "__main__"}})
        gc.callbacks.clear()
        print(len(codes) > 10)
    """
    assert run(PRY, source) == "True"


def test_a_frame_is_hidden_until_its_cells_are_in_place(run):
    """What a call's operands were made of is freed between pushing a frame and starting it."""
    source = """
        import weakref
        class Keyword(str):
            __del__ = pry
        def outer(free):
            class Inner:
                def method(self, cell): return (lambda: cell + free)()
            return Inner()
        it, watchers = outer(1), []
        def watched(method):
            watchers.append(weakref.ref(method, pry))
            return method
        for _ in range(3):
            print(it.method(**{Keyword("cell"): 1}), watched(it.method)(2))
    """
    assert run(PRY, source).split() == ["2", "3"] * 3


def test_a_collection_may_end_the_generator_whose_frame_is_wanted(run):
    source = """
        def generator(): yield; yield
        for meddle in (lambda: it.close(), lambda: next(it, None), lambda: it.gi_frame):
            for delay in range(1, 6):
                gc.callbacks.clear(), gc.collect(0)
                it = generator()
                gc.callbacks[:] = [lambda *_: meddle()]
                gc.set_threshold(delay)
                frame = it.gi_frame
                gc.set_threshold(700)
                assert frame is None or frame.f_code.co_name == "generator" and not frame.f_back
        gc.callbacks.clear()
        print("survived")
    """
    assert run(source) == "survived"


@pytest.mark.skipif(sys.version_info < (3, 11, 1), reason="tracebacks have unstarted frames")
def test_the_code_that_the_host_sees_cannot_be_run(run):
    source = """
        import operator, types
        def outer(free):
            def plain(cell): return sys._getframe(), lambda: (cell, free)
            def generator(cell): yield sys._getframe(), lambda: (cell, free)
            return (plain, plain(0)[0]), (generator, next(generator(0))[0])
        for function, frame in outer(1):
            shim = operator.attrgetter("f_code")(frame)
            try:
                types.FunctionType(shim, {}, closure=function.__closure__)(2)
            except RuntimeError:
                print("refused")
    """
    assert run(source).split() == ["refused", "refused"]


def test_a_trace_function_cannot_move_a_frame(run):
    source = """
        from functools import partial
        partial(exec)("def hook():\\n    raise KeyError")
        def moved():
            for item in [1]:
                try:
                    with open(sys.executable, "rb"):
                        pass
                except KeyError:
                    return "in the wrong handler"
            hook()
        def jump(frame, event, _):
            if event == "line" and frame.f_code.co_name == "hook":
                try:
                    frame.f_back.f_lineno = moved.__code__.co_firstlineno + line
                except ValueError:
                    print("refused")
            return jump
        for line in range(8):
            sys.settrace(jump)
            try:
                print(moved())
            except KeyError:
                print("raised")
            sys.settrace(None)
    """
    assert run(source).split() == ["refused", "raised"] * 8


def test_an_exception_group_that_splits_into_anything(run):
    source = """
        for parts in [(1, 2), (None, 2), (1, None), (KeyError(), "rest"), ((), ())]:
            class Odd(ExceptionGroup):
                def split(self, _): return parts
            for again in (False, True):
                try:
                    try:
                        raise Odd("", [KeyError(), ValueError()])
                    except* KeyError:
                        if again: raise
                except Exception as error:
                    assert isinstance(error, BaseException)
                    str(error), error.__traceback__, error.__context__
        print("survived")
    """
    assert run(source) == "survived"


def test_code_with_inconsistent_values_is_refused_or_runs(run):
    source = """
        import os, random, types
        def outer(free):
            def plain(a, b=2, *rest, c=3, **more):
                try:
                    del b
                    return [a + n for n in (1, 2)], (lambda: (c, free))(), dict(x=a, y=rest), b
                except NameError as error:
                    return {"k": a, "l": more}, f"{error}", locals()
            def generator(a, *, c=1):
                with open(os.devnull) as b:
                    yield from (a, free, sys._getframe().f_locals)
            async def coroutine(a, b=2):
                class Inner(dict):
                    def method(self): return super().get(a)
                match Inner(k=free):
                    case {"k": int(b)}: return Inner().method(), b
            return plain, generator, coroutine

        choose = random.Random(0)
        def altered(value):
            if isinstance(value, int):
                return choose.choice([0, value - 1, value + 1, value ^ 1 << choose.randrange(10)])
            items = list(value) or ["a"]
            items[choose.randrange(len(items))] = choose.choice([*items, *items, "a", None, (), 0])
            return tuple(choose.choice([items, items[1:], items[::-1], [*items, "extra"]]))

        FIELDS = "argcount posonlyargcount kwonlyargcount stacksize flags firstlineno consts names"
        FIELDS = [f"co_{name}" for name in f"{FIELDS} varnames cellvars freevars".split()]
        ran = 0
        for function in outer(1) * 1000:
            code = function.__code__
            fields = choose.sample(FIELDS, choose.choice([1, 1, 2, 3]))
            changes = {name: altered(getattr(code, name)) for name in fields}
            changes["co_nlocals"] = len(changes.get("co_varnames", code.co_varnames))
            try:
                code = code.replace(**changes)
            except (ValueError, TypeError, SystemError):
                continue
            closure = tuple(types.CellType(1) for _ in code.co_freevars)
            ran += 1
            try:
                made = funcvm.Function(code, globals(), None, (1,) * 9, closure, {"c": 1})()
                while True: made.send(None)
            except Exception as error:
                assert "internal error" not in str(error), changes
                entry = error.__traceback__
                while entry := entry.tb_next:
                    dict(entry.tb_frame.f_locals), entry.tb_lineno
        print(ran > 200)
    """
    assert run(source) == "True"


@pytest.mark.parametrize(
    ("body", "minor"),
    [
        ("type Alias = int\n return Alias, Alias.__type_params__", 12),
        ("class C[T, U: int, *V, **P]: pass\n return C.__type_params__", 12),
        ("return [*t'a{1}b']", 14),
    ],
)
def test_constants_that_the_host_would_trust(run, body, minor):
    if sys.version_info < (3, minor):
        pytest.skip("needs a newer Python")
    source = f"""
        exec({f"def f():{chr(10)} {body}"!r})
        def variants(code):
            for index, old in enumerate(code.co_consts):
                inner = type(old) is funcvm.Code
                for new in variants(old) if inner else [1.5, (), (1.5, 1.5)]:
                    constants = *code.co_consts[:index], new, *code.co_consts[index + 1 :]
                    with contextlib.suppress(ValueError):
                        yield code.replace(co_consts=constants)
        import contextlib
        errors = set()
        for f.__code__ in variants(f.__code__):
            try: repr(f())
            except Exception as error: errors.add(str(error))
        print(*errors)
    """
    assert "a constant does not fit" in run(source)


def test_a_c_function_that_fails_without_raising(run):
    pytest.importorskip("_testcapi")
    source = """
        import _testcapi
        try: _testcapi.return_null_without_error()
        except SystemError as error: print(error.__traceback__.tb_lineno)
    """
    assert run(source) == "3"


def test_each_allocation_may_fail_while_an_exception_unwinds(run):
    pytest.importorskip("_testcapi")
    source = """
        import _testcapi
        def inner(a): raise KeyError(a)
        def outer(a):
            try: return [a, inner(a)]
            finally: sys._getframe()
        seen = set()
        for count in [10**6, *range(20)]:
            try:
                _testcapi.set_nomemory(count, count + 1)
                try: outer(1)
                finally: _testcapi.remove_mem_hooks()
            except (KeyError, MemoryError) as error:
                seen.add(type(error).__name__)
        print(*sorted(seen))
    """
    assert run(source) == "KeyError MemoryError"


def test_eight_threads_in_one_function(run):
    source = """
        import threading
        sys.setswitchinterval(1e-6)
        class Point:
            def __init__(self, x): self.x = x
            def plus(self, other, *, scale=1): return Point(self.x + other * scale)
        def numbers(count):
            yield from range(count)
        def work(seed, step=1):
            point, add = Point(seed), lambda n: n + step
            for n in numbers(20):
                try:
                    point = point.plus(add(n), scale=STEP) if n % 7 else 1 / 0
                except ZeroDivisionError:
                    pass
            return point.x - seed
        def meddle():
            globals()["STEP"] = 1
            work.__code__, work.__defaults__ = work.__code__.replace(), tuple([1])
            Point.plus = funcvm.copy_function(Point.plus)
            for frame in sys._current_frames().values(): frame.f_lineno, frame.f_back
        STEP, shared, taken, results = 1, numbers(10**9), [], set()
        def main(seed):
            for turn in range(150):
                results.add(work(seed * 1000 + turn))
                try: taken.append(next(shared))
                except ValueError: pass
                if turn % 8 == seed: meddle()
        threads = [threading.Thread(target=main, args=[seed]) for seed in range(8)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        print(results, sorted(taken) == list(range(len(taken))))
    """
    assert run(source) == "{186} True"


BLOCKED = """
    import threading, weakref
    arrived, release = threading.Semaphore(0), threading.Event()
    def blocks_when_freed():
        try:
            yield
        finally:
            arrived.release(), release.wait()
    def leaves_it(): next(blocks_when_freed())
    for _ in range(40):
        threading.Thread(target=funcvm.start(leaves_it).run, daemon=True).start()
        assert arrived.acquire(timeout=60)
    def is_freed_at_once():
        freed = []
        watcher = weakref.ref(lambda: 0, freed.append)
        return freed == [watcher]
"""


def test_finalizers_that_block_do_not_hold_up_other_threads(run):
    assert run(BLOCKED, "print(is_freed_at_once()); release.set()") == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_in_a_generator_while_other_threads_are_in_the_vm(run):
    source = """
        import os
        def forks():
            child = os.fork()
            yield child
            yield is_freed_at_once()
        def later(depth=20):
            # Writes over the stack of a thread that the child has lost.
            if depth: return list(map(later, [depth - 1]))
            funcvm.start(lambda: print(sum(n for n in range(5)), flush=True)).run()
        child, is_freed = forks()
        if not child:
            gc.collect()
            thread = threading.Thread(target=later)
            thread.start(), thread.join()
            os._exit(7 if is_freed else 1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        release.set()
    """
    assert run(BLOCKED, source).split() == ["10", "7"]


def test_shutdown_with_live_generators(run):
    source = """
        import os, types
        def generator(name, write=os.write):
            try:
                me = yield
                yield
            finally:
                write(1, name + b" ")
        @types.coroutine
        def pause(): yield
        async def coroutine(inner): await pause()
        async def stream(inner): yield
        def started(it):
            it.send(None)
            return it
        plain, cycle = started(generator(b"plain")), started(generator(b"cycle"))
        cycle.send(cycle)
        sys.kept = started(generator(b"sys")), sys._getframe()
        unawaited = coroutine(None), stream(None).asend(None)
        awaiting = started(coroutine(started(generator(b"awaiting"))))
        def raises(inner): raise KeyError
        try: raises(started(generator(b"traceback")))
        except KeyError as error: kept = error
    """
    assert sorted(run(source).split()) == ["awaiting", "cycle", "plain", "sys", "traceback"]


@pytest.mark.parametrize(
    "work",
    [
        "def work():\n while True: pass",
        "def work():\n while True: time.sleep(0.001)",
        "def work():\n for _ in (time.sleep(0.001) for _ in iter(int, 1)): pass",
        "work = functools.partial(funcvm.Binder(lambda a: 0).key, Sleeper())",
    ],
    ids=["loop", "sleep", "generator", "binder"],
)
def test_shutdown_with_daemon_threads_inside(run, work):
    """Older hosts end such a thread with `pthread_exit`, which unwinds its stack."""
    before = """
        import functools, threading, time
        class Sleeper:
            # No VM code runs in this.
            __hash__ = staticmethod(functools.partial(any, map(time.sleep, [0.001] * 10**5)))
        class Lingers:
            def __del__(self, sleep=time.sleep): sleep(0.05)
        sys.lingers = Lingers()
    """
    after = """
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.02)
        print("done")
    """
    assert run(before, work, after) == "done"
