"""Recording a run, and showing it as text. The page is tested in `browser/`."""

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
    "base", ["object", "int", "float", "str", "bytes", "list", "tuple", "dict", "set", "Exception"]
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
    spies |= {"__class__": spies["size"], "__module__": "__main__"}
    metaclass = type("Meta", (type,), {name: spies[name] for name in ("__repr__", "__getattr__")})
    spy = metaclass("Spy", (eval(base),), spies)()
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
    ],
)
def test_values_are_short(expression, expected):
    prelude = "import collections as c\nclass Slotted:\n __slots__ = 'a', 'b'\n"
    prelude += " def __init__(self): self.a = 1"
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
        "<- items is suspended at its start",
        "-> items resumes",
        "<- items yields 1",
        "-> <lambda>(v=1), called by the host",
        "stdout: 1",
        "<- <lambda> returns None",
        "-> items resumes",
        "raise KeyError: 'k'",
        "<- items fails",
    ]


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
