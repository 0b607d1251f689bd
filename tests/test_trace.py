"""Recording a run, and showing it as text. The page is tested in `browser/`."""

import collections
import datetime
import decimal
import functools
import gc
import html
import re
import sys
import textwrap
import weakref
from pathlib import Path

import pytest

import funcvm
from collector import collector_off

PROGRAMS = Path(__file__).parent / "programs"
TOPICS = ("calls", "classes", "closures", "functions", "scopes")


def told(source, **options):
    """The lines of the text, without their numbers and bars."""
    return [line[6:].lstrip("| ") for line in str(funcvm.trace(source, **options)).splitlines()]


def shown(expression, prelude=""):
    """How a value is written."""
    return told(f"{prelude}\nit = {expression}")[-2].rpartition("# it = ")[2]


@pytest.mark.parametrize("topic", TOPICS)
def test_programs_print_the_same_when_recorded(topic, capsys):
    for path in sorted((PROGRAMS / topic).glob("*.py"))[:6]:
        source = path.read_text(encoding="utf-8")
        if "# requires" not in source:
            funcvm.exec(funcvm.compile(source, "<trace>"), {"__name__": "__main__"})
            expected = capsys.readouterr().out
            trace = funcvm.trace(source, max_steps=1_000_000)
            assert (capsys.readouterr().out, trace.output, trace.error) == (
                expected,
                expected,
                None,
            )


def test_steps_are_those_of_an_execution(define):
    function = define("def f(n):\n return sum(sorted((i for i in range(n)), key=lambda v: -v))")[
        "f"
    ]
    execution = funcvm.start(function, 4)
    execution.run()
    assert funcvm.trace(function, 4).steps == execution.steps


@pytest.mark.parametrize(
    "base",
    [
        object,
        int,
        float,
        str,
        bytes,
        list,
        tuple,
        dict,
        set,
        Exception,
        decimal.Decimal,
        datetime.time,
    ],
)
def test_no_method_of_the_program_is_called(base):
    asked = []
    names = [
        "repr",
        "str",
        "len",
        "iter",
        "getitem",
        "getattribute",
        "getattr",
        "bool",
        "index",
        "format",
        "reduce_ex",
    ]
    spies = {f"__{name}__": lambda *_, name=name: asked.append(name) for name in names}
    spies |= {name: property(lambda _: asked.append("property")) for name in ("__dict__", "size")}
    spies |= {"tzinfo": spies["size"], "_fields": spies["size"]}
    spies |= {"__class__": spies["size"], "__module__": "__main__"}
    metaclass = type("Meta", (type,), {name: spies[name] for name in ("__repr__", "__getattr__")})
    spy = metaclass("Spy", (base,), spies)()
    names = {"__name__": "__main__"}
    source = "def f(a, *, b=None):\n c = [a, {1: a}, type(a)]\n raise ValueError(a)"
    funcvm.exec(source, names)
    trace = funcvm.trace(names["f"], spy, b=spy)
    assert trace.error.startswith("ValueError") and "Spy" in str(trace) and "Spy" in trace.html()
    assert asked == []


def test_keys_are_not_compared_again():
    source = """
        class Key(str):
            __hash__ = str.__hash__
            def __eq__(self, other):
                print("asked")
                return str.__eq__(self, other)
        def f(a): pass
        f(**{Key("a"): 1})
    """
    assert funcvm.trace(source).output == "asked\n"


def test_objects_die_when_they_would_have(capsys):
    source = textwrap.dedent("""
        import sys
        class Noisy:
            def __del__(self): print("gone")
        def keep(x):
            try: yield lambda: x
            finally: print("closed")
        a = Noisy(); print(sys.getrefcount(a)); del a; print(1)
        g = keep(Noisy()); next(g); del g; print(2)
        try: raise KeyError(Noisy())
        except KeyError: pass
        print(3)
    """)
    exec(source, {})
    assert capsys.readouterr().out == funcvm.trace(source).output


@pytest.mark.parametrize("ending", ["return x", "raise ValueError(x)", "while True: pass"])
def test_a_trace_keeps_nothing_alive(define, ending):
    function = define(f"def f(x):\n {ending}")["f"]
    argument = {1}
    watched = weakref.ref(argument)
    with collector_off():
        trace = funcvm.trace(function, argument, max_steps=50)
        del argument
        assert watched() is None
    watched = weakref.ref(function.__code__)
    del function
    gc.collect()
    assert watched() is None
    assert "f(x={1})" in str(trace)


def test_signal_handlers_run_as_steps_of_the_program():
    source = """
        import signal
        def interrupt(*_): raise OSError
        data, caught = ["text", 2 ** 70, 1.5, range(9), b""] * 2, 0
        previous = signal.signal(signal.SIGVTALRM, interrupt)
        while caught < 5:
            try:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                while True: pass
            except OSError:
                caught += 1
        signal.signal(signal.SIGVTALRM, previous)
    """
    assert sum(line.startswith("-> interrupt(") for line in told(source)) == 5


def test_recursion_goes_as_deep_as_without_recording():
    source = "def f(n):\n try: return f(n + 1)\n except RecursionError: return n\n"
    depths = []

    def measure():
        names = {}
        funcvm.exec(source, names)
        depths.append(names["f"](0))

    funcvm.trace(type("Call", (), {"__call__": staticmethod(measure)})(), max_steps=1_000_000)
    measure()
    assert 0 <= depths[1] - depths[0] <= 5


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1.5, None, True, b'x', 2j, range(3)", "(1.5, None, True, b'x', 2j, range(0, 3))"),
        ("{'a': [1], (2,): set()}", "{'a': [1], (2,): set()}"),
        ("-2 ** 70", str(-(2**70))),
        ("10 ** 100_000", "<int of 332193 bits>"),
        ("range(10 ** 5000)", "range(0, <int of 16610 bits>)"),
        ("'x' * 10 ** 7", f"'{'x' * 60}'… (10000000 long)"),
        ("[0] * 10 ** 6", f"[{'0, ' * 12}…]"),
        ("(a := [], a.append(a))[0]", "[[[…]]]"),
        ("'\\ud800\\n'", r"'\ud800\n'"),
        ("c.deque([1, 2]), frozenset([3])", "(collections.deque(1, 2), frozenset(3))"),
        ("c.Counter('a')", "Counter('a': 1)"),
        ("len, c, int", "(<built-in len>, <module collections>, <class int>)"),
        ("Slotted()", "Slotted(a=1)"),
        ("c.namedtuple('Point', 'x y')(1, 2)", "Point(x=1, y=2)"),
        ("os.terminal_size([8, 2])", "os.terminal_size(columns=8, lines=2)"),
        (
            "partial(max, 1, k=2)",
            "functools.partial(func=<built-in max>, args=(1,), keywords={'k': 2})",
        ),
        (
            "Decimal('1.50'), type('Money', (Decimal,), {})(2)",
            "(Decimal('1.50'), Money(Decimal('2')))",
        ),
        ("Decimal('1' * 10 ** 6)", "<decimal.Decimal>"),
        ("time(9, 30), slice(2)", "(datetime.time(9, 30), slice(start=None, stop=2, step=None))"),
        (
            "time(9, tzinfo=UTC)",
            "datetime.time(hour=9, minute=0, second=0, tzinfo=<datetime.timezone>)",
        ),
        ("enum.Enum('Colour', 'RED').RED", "Colour.RED"),
        ("dataclasses.make_dataclass('Made', 'a').__init__", "<host function Made.__init__>"),
        ("map(len, ())", "map(<built-in len>)"),
    ],
)
def test_values_are_short(expression, expected):
    prelude = textwrap.dedent("""
        import collections as c, dataclasses, enum, os
        from datetime import UTC, time
        from decimal import Decimal
        from functools import partial
        class Slotted:
            __slots__ = "a", "b"
            def __init__(self): self.a = 1
    """)
    assert shown(expression, prelude).rpartition("it = ")[2] == expected


@pytest.mark.parametrize(
    "call",
    [
        "f(1, 2)",
        "f(1, b=2, a=3)",
        "f(1, 2, 3, 4, d=5)",
        "f(*iter([1, 2]), **{'d': 0})",
        "C().method(2)",
        "bound(2, c=0)",
        "bound(*[2])",
        "instance(2)",
        "f(1, 2, b=3)",
        "f()",
    ],
)
def test_binding_is_what_explain_call_gives(define, call):
    names = define(f"""
        def f(a, /, b, c=3, *rest, d=4, **more): pass
        class C: method = __call__ = f
        instance = C()
        bound = C().method
        def run(): {call}
    """)
    callee, arguments = re.fullmatch(r"(.*?[a-z])\((.*)\)", call).groups()
    expected = eval(f"explain({callee}, {arguments})", {**names, "explain": funcvm.explain_call})
    record = funcvm.trace(names["run"])._record
    binding = record.refusals[0][1] if expected.error else record.calls[1].binding
    found = [tuple(map(record.text, row)) for row in binding.arguments]
    cells = [argument._cells() for argument in expected.arguments]
    assert [(name, origin) for name, _, origin in found] == [(name, to) for name, _, to in cells]
    assert [row[1] for row in found[1:]] == [row[1] for row in cells[1:]]


def test_text_tells_callbacks_generators_and_exceptions():
    source = """
        def items():
            yield 1
            raise KeyError("k")
        try:
            min(items(), key=lambda v: print(v))
        except KeyError:
            pass
    """
    assert [line for line in told(source) if re.match("->|<-|raise K.*:|stdout", line)] == [
        "-> items()",
        "<- items makes a generator",
        "-> items starts",
        "<- items yields 1",
        "-> <lambda>(v=1), called by the host",
        "stdout: 1",
        "<- <lambda> returns None",
        "-> items resumes",
        "raise KeyError: 'k'  # it is caught in <module>",
        "<- items raises KeyError: 'k'",
    ]


def test_text_tells_coroutines_and_closing():
    source = """
        import asyncio
        async def items():
            yield 5
        async def main():
            async for item in items(): await asyncio.sleep(0)
        asyncio.run(main())
        def guarded():
            try: yield
            finally: pass
        next(guarded())
    """
    assert [line for line in told(source) if re.match("->|<-|raise", line)] == [
        *("-> main()", "<- main makes a coroutine", "-> main starts"),
        *("-> items()", "<- items makes an async generator", "-> items starts"),
        *("<- items yields 5", "<- main waits", "-> main resumes", "-> items resumes"),
        *("<- items ends", "raise StopAsyncIteration  # in main; it ends the loop"),
        *("<- main returns None", "-> guarded()", "<- guarded makes a generator"),
        *("-> guarded starts", "<- guarded yields None"),
        "raise GeneratorExit  # in guarded; it closes guarded",
        *("-> guarded resumes", "<- guarded is closed"),
    ]


FAILING = """
import contextlib, json, sys
class Empty:
    def __iter__(self): return self
    def __next__(self): raise StopIteration
    def __getattr__(self, name): raise AttributeError(name)
def leaky(): yield next(iter(()))
@contextlib.contextmanager
def managed():
    try: yield
    finally: pass
"""


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("for _ in Empty(): pass", ["StopIteration  # it ends the loop"]),
        ("list(Empty())", ["StopIteration  # it says that there are no more items"]),
        ("next(Empty())", ["StopIteration  # it is never caught"]),
        ("hasattr(Empty(), 'a')", ["AttributeError: a  # it is caught by the host's code"]),
        ("with managed(): {}[0]", ["KeyError: 0  # it is never caught"]),
        ("try: {}[0]\nexcept OSError: pass", ["KeyError: 0  # it is never caught"]),
        ("try: {}[0]\nexcept KeyError: raise", ["KeyError: 0  # it is never caught"]),
        ("with contextlib.suppress(KeyError): {}[0]", ["KeyError: 0  # it is caught in <module>"]),
        ("try: sys.exit(0)\nfinally: pass", ["SystemExit: 0  # it asks Python to exit"]),
        (
            "for _ in 'abc':\n try: json.dumps({(): 0})\n except TypeError: pass",
            ["not tuple  # it is caught in <module>"] * 3,
        ),
        ("max('ab', key=lambda _: None)", ["'NoneType'  # in <module>; it is never caught"]),
        (
            "list(leaky())",
            ["# it is turned into a RuntimeError", "raised StopIteration  # it is never caught"],
        ),
        (
            "def outer(): yield from managed.__wrapped__()\nit = outer(); next(it); it.close()",
            ["# in managed; it closes managed", "# in outer; it closes outer"],
        ),
    ],
)
def test_each_exception_is_told_once_with_its_fate(source, expected):
    found = [line for line in told(FAILING + source) if re.match("raise .*  # i[nt] ", line)]
    assert [line[-len(end) :] for line, end in zip(found, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("argument", "status", "error"),
    [("", 0, None), ("0", 0, None), ("3", 3, "SystemExit: 3"), ("'no'", 1, "SystemExit: no")],
)
def test_an_exit_is_no_crash(argument, status, error):
    trace = funcvm.trace(f"import sys\nsys.exit({argument})")
    assert repr(trace).startswith(f"<Trace: exited with status {status} after")
    assert trace.error == error


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("f(1, 2, 3)", "f(a=1, b=2) with 3 from position 2 (surplus)"),
        ("f(1, c=5)", "f(a=1, b=?) with 5 from keyword 'c' (unknown)"),
        ("f(1, a=5, b=6)", "f(a=1, b=6) with 5 from keyword 'a' (repeated)"),
        ("f(b=2)", "f(a=?, b=2)"),
        ("C(1, 2)", "f(a=C(), b=1) with 2 from position 1 (surplus)"),
    ],
)
def test_a_failed_call_names_the_argument_at_fault(call, expected):
    lines = told(f"def f(a, b): pass\nclass C: __init__ = f\n{call}")
    assert [line for line in lines if line.startswith("cannot")] == [f"cannot call {expected}"]


def test_wrappers_go_by_their_own_names():
    source = """
        import contextlib, functools
        def loud(f): return functools.wraps(f)(lambda: f())
        def slow(f): return functools.wraps(f)(lambda: f())
        def greet(): pass
        a = loud(slow(greet))
        a()
        b = contextlib.contextmanager(greet)
        greet.__name__ = "other"
        c = greet
    """
    text = "\n".join(told(source))
    assert re.findall(r"# [abc] = (.*)", text) == [
        "<function loud.<lambda> wrapping slow.<lambda> wrapping greet>",
        "<host function contextmanager.helper wrapping greet>",
        "<function greet as other>",
    ]
    assert re.findall(r"-> (.*)\(\)", text) == ["loud.<lambda>", "slow.<lambda>", "greet"]


def replace_item(box):
    box[0] = None
    box[0] = [2]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("max(map(see, map(str.split, ['a b', 'c'])))", "ab"),
        ("max(map(see, map(str.split, 'aaa')))", "abc"),
        ("max(map(see, map(dict.fromkeys, 'aaa')))", "abc"),
        ("max(map(see, map(set, 'aaa')))", "abc"),
        ("max(map(see, map(tuple, ['ab', 'ab', 'ab'])))", "abc"),
        ("max(map(see, map(object.__new__, [Thing] * 3)))", "abc"),
        ("box = [[1]]; see(box[0]); replace_item(box); see(box[0])", "ab"),
        ("rows = [[1], [1]]; max(rows * 2, key=see)", "abab"),
        ("a = [[]]; see(a[0]); a[0].append(1); see(a[0]); see(a.pop())", "aaa"),
        ("a = Thing(); a.b = []; see(a.b); add = a.b.append; add(1); see(a.b)", "aa"),
        (
            "def f():\n a = []; see(a); yield; a += [1]; see(a); yield a\nsee(list(f()) and 0)",
            "aab",
        ),
        ("def f():\n a = {}; see(a); return a\nsee(f())", "aa"),
        ("class E(Exception):\n def __init__(self): see(self)\nsee(E())", "aa"),
    ],
)
def test_one_number_is_one_object(source, expected):
    """`expected` has a letter for each object that `see` is given."""
    prelude = "class Thing: pass\ndef see(it): return 0\n"
    record = funcvm.trace(funcvm.exec, prelude + source, {"replace_item": replace_item})._record
    rows, numbers = collections.defaultdict(list), []
    for call, instruction, _, *splices in record.steps:
        while splices:
            row, start, count, length, *splices = splices
            rows[row][start : start + count], splices = splices[:length], splices[length:]
        if call >= 0 and instruction == 0 and record.name_of(call) == "see":
            numbers.append(rows[record.calls[call].row][2])
    assert "".join("abcd"[[*dict.fromkeys(numbers)].index(each)] for each in numbers) == expected


@pytest.mark.parametrize(
    "source",
    [
        "while True:\n try:\n  while True: pass\n except BaseException: pass",
        "try:\n while True: pass\nfinally:\n while True: pass",
        "try:\n 1 / 0\nexcept Exception:\n while True: pass",
        "import itertools\nmax(itertools.count(), key=lambda n: n)",
        "from contextlib import *\nwhile 1:\n with suppress(BaseException): exec('while 1: 0')",
        "import asyncio\nasync def f():\n while True: await asyncio.sleep(0)\nasyncio.run(f())",
    ],
)
def test_an_endless_program_stops(source):
    streams = sys.stdout, sys.stderr
    trace = funcvm.trace(source, max_steps=300)
    assert (trace.steps, trace.stopped, trace.error) == (300, True, None)
    assert "limit of 300 steps" in str(trace)
    assert (sys.stdout, sys.stderr) == streams
    assert sys.exception() is None


def test_a_run_may_use_all_its_steps():
    steps = funcvm.trace("x = 1").steps
    assert not funcvm.trace("x = 1", max_steps=steps).stopped
    assert funcvm.trace("x = 1", max_steps=steps - 1).stopped


@pytest.mark.parametrize(
    "source",
    [
        "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\nfib(30)",
        "import os\nf = lambda: [[os.urandom(30).hex()] for _ in 'ab']\nwhile 1: print(f() * 9)",
        "from json import loads\ns = str([[0] * 12] * 12)\nwhile 1: a = loads(s)",
    ],
)
def test_a_long_trace_is_a_small_page(source):
    assert len(funcvm.trace(source, max_steps=50_000).html().encode()) < 10_000_000


def host_function(a, b=2):
    return a + b


def test_a_host_function_is_adopted():
    text = str(funcvm.trace(host_function, 1, b=5))
    assert "-> host_function(a=1, b=5)" in text and "return a + b" in text and "returned 6" in text


def test_mistakes():
    with pytest.raises(SyntaxError):
        funcvm.trace("def")
    with pytest.raises(TypeError, match="source or a callable, not int"):
        funcvm.trace(1)
    with pytest.raises(TypeError, match="not for source"):
        funcvm.trace("pass", 1)
    with pytest.raises(ValueError, match="at least 1"):
        funcvm.trace("pass", max_steps=0)
    with pytest.raises(KeyboardInterrupt):
        funcvm.trace("raise KeyboardInterrupt")


def test_jupyter_gets_the_page_in_a_frame():
    trace = funcvm.trace("""x = '"></iframe>&amp;'""")
    page = re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"></iframe>', trace._repr_html_())[1]
    assert html.unescape(page) == trace.html()


def test_command_runs_the_program_as_python_does(write, command, python, tmp_path):
    source = "import os, sys\nos.chdir('/')\nprint(sys.argv, __name__)\nsys.exit(3)"
    write("main.py", source)
    result = command("trace", "main.py", "--html", "out.html", "--", "-x")
    assert (result.returncode, result.stdout) == (3, python("main.py", "-x").stdout)
    assert "print(sys.argv, __name__)" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_command_prints_the_text(write, command):
    write("main.py", "# coding: latin-1\r\nx = 'é'\r\nwhile x: pass\r\n".encode("latin-1"))
    result = command("trace", "main.py", "--max-steps", "9")
    assert (result.returncode, result.stderr) == (124, "")
    assert result.stdout.startswith("   2  x = 'é'  # x = 'é'\n")
    assert "limit of 9 steps" in result.stdout


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.stdout.close()",
        "def g():\n try: yield\n finally:\n  while True: pass\nx = g()\nnext(x)",
        "import threading\nthreading.Thread(target=threading.Event().wait).start()",
    ],
)
def test_command_ends_whatever_a_stopped_program_leaves(write, command, source):
    write("main.py", f"print('first')\n{source}\nwhile True: pass")
    result = command("trace", "main.py", "--max-steps", "99")
    assert (result.returncode, result.stderr) == (124, "")
    assert result.stdout.startswith("first\n") and "limit of 99 steps" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["absent.py"], 2, "can't open file"),
        (["main.py", "--html", "absent/out.html"], 2, "can't write"),
        (["main.py", "--html", "main.py"], 2, "the program itself"),
        (["main.py", "--max-steps", "0"], 2, "at least 1"),
        (["main.py", "--html", "out.html"], 1, "SyntaxError"),
    ],
)
def test_command_mistakes(write, command, tmp_path, arguments, status, message):
    write("main.py", "def")
    result = command("trace", *arguments)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("main.py", "def")]


def factorial(n):
    return n * factorial(n - 1) if n else Scale().apply(*[1])


class Scale:
    def apply(self, value):
        return value * (factorial is ORIGINAL)

    def __call__(self, n):
        return factorial(n) + self.apply(len(textwrap.dedent("")))


ORIGINAL = factorial


def test_a_host_function_is_followed_through_its_own_module():
    run = funcvm.trace(functools.partial(Scale(), 2))
    called = re.findall(r"-> (?:\w+\.)?(\w+)", str(run))
    assert called == ["__call__", *["factorial"] * 3, "apply", "apply"]
    assert repr(run).startswith("<Trace: returned 2 after")
