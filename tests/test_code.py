"""Code objects, and the functions that compile and run them."""

import __future__

import builtins
import dis
import inspect
import random
import sys
import textwrap
from pathlib import Path

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

SOURCE = '''\
"""Module doc."""
def outer(a, b=1, /, c=2, *rest, d, e=3, **options):
    """Function doc."""
    local = 0
    def inner(x):
        nonlocal local
        return a + local + x
    class Inside:
        def method(self):
            return super().method(), c
    return lambda: (item for item in rest)
async def coroutine(): await other()
async def stream(): yield
'''
ATTRIBUTES = [
    "co_name",
    "co_qualname",
    "co_filename",
    "co_firstlineno",
    "co_flags",
    "co_argcount",
    "co_posonlyargcount",
    "co_kwonlyargcount",
    "co_nlocals",
    "co_varnames",
    "co_cellvars",
    "co_freevars",
]


def walk(code):
    yield code
    for constant in code.co_consts:
        if type(constant) is type(code):
            yield from walk(constant)


def both(source, *arguments, **options):
    return [
        engine.compile(source, "<test>", *arguments, **options) for engine in (builtins, funcvm)
    ]


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_attribute(name):
    host, vm = ([getattr(code, name) for code in walk(module)] for module in both(SOURCE, "exec"))
    assert vm == host
    with pytest.raises(AttributeError):
        setattr(funcvm.compile(""), name, vm[0])


def test_lines_and_positions():
    for host, vm in zip(*map(walk, both(SOURCE, "exec")), strict=True):
        # Which instructions have no line depends on the instruction set.
        ours, theirs = ({line for *_, line in code.co_lines()} - {None} for code in (vm, host))
        assert ours == theirs
        assert list(vm.co_positions()) == [each.positions for each in funcvm.get_instructions(vm)]


def test_passes_for_code():
    code = funcvm.compile("")
    assert type(code) is funcvm.Code is funcvm.CodeType
    assert inspect.iscode(code)
    assert (code.co_filename, code.co_name) == ("<string>", "<module>")


def test_equality_and_hash():
    assert len({funcvm.compile(SOURCE), funcvm.compile(SOURCE)}) == 1
    sources = ["x = 1", "x = 1.0", "x = True", "y = 1", "x = 0.0", "x = -0.0", "\nx = 1"]
    codes = [funcvm.compile(source) for source in sources]
    assert [codes.count(code) for code in codes] == [1] * len(codes)


@pytest.mark.parametrize(
    "changes",
    [
        "",
        "co_name='other', co_qualname='a.other', co_filename='elsewhere', co_firstlineno=40",
        "co_consts=tuple('b' if each == 'a' else each for each in f.__code__.co_consts)",
        "co_names=('repr',)",
        "co_varnames=('p', 'q')",
        "co_argcount=1, co_kwonlyargcount=1",
        "co_posonlyargcount=2",
    ],
)
def test_replace(changes):
    assert_same_behavior(f"""
        import inspect
        def f(x, y): return str(x), y, 'a'
        f.__code__ = code = f.__code__.replace({changes})
        print(code.co_name, code.co_qualname, code.co_filename, code.co_firstlineno)
        print(inspect.signature(f), f('1', y=2) if code.co_kwonlyargcount else f('1', 2))
    """)


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ("co_name=3", TypeError),
        ("co_argcount=-1", ValueError),
        ("co_nlocals=9", ValueError),
        ("unknown=1", TypeError),
    ],
)
def test_replace_refuses_what_the_host_refuses(changes, error):
    assert_same_behavior(f"(lambda x, y: 0).__code__.replace({changes})", raises=error)


def test_replace_can_leave_a_variable_unbound(define):
    function = define("def f(x): return x")["f"]
    function.__code__ = function.__code__.replace(co_argcount=0)
    with pytest.raises(UnboundLocalError):
        function()


def test_modes(capsys):
    assert funcvm.eval(funcvm.compile("a + 1", mode="eval"), {"a": 1}) == 2
    assert funcvm.eval(b"  a + b", {"a": 1}, {"b": 2}) == 3
    funcvm.exec(funcvm.compile("'shown'; None", mode="single"), {})
    assert capsys.readouterr().out == "'shown'\n"


def test_default_namespaces_are_the_callers():
    local = 20
    assert funcvm.eval("local + 1, SOURCE") == (local + 1, SOURCE)


@pytest.mark.parametrize("optimize", [0, 1, 2])
def test_optimize(optimize):
    source = "'doc'\nseen = [__debug__, __doc__]\nassert not seen.append('asserted')"
    host, vm = {"__doc__": None}, {"__doc__": None}
    host_code, vm_code = both(source, "exec", optimize=optimize)
    exec(host_code, host)
    funcvm.exec(vm_code, vm)
    assert vm["seen"] == host["seen"]


def test_future_flags():
    flag = __future__.annotations.compiler_flag
    assert funcvm.compile("", flags=flag).co_flags & flag
    caller = "funcvm.compile('', dont_inherit=alone).co_flags"
    for alone in (False, True):
        flags = eval(compile(caller, "", "eval", flag), {"funcvm": funcvm, "alone": alone})
        assert bool(flags & flag) is not alone


@pytest.mark.parametrize(
    "call",
    [
        "compile('1', 'f', 'run')",
        "compile(3, 'f', 'exec')",
        "compile('1', 3, 'exec')",
        "compile('1', 'f', 'exec', 0xff)",
        "compile('1', 'f', 'exec', optimize=3)",
        "compile('a\\0', 'f', 'exec')",
        "compile('a = 1', 'f', 'eval')",
        "compile('1\\n2', 'f', 'single')",
        "exec(3)",
        "exec('', [])",
        "exec('', {}, 3)",
        "eval(3)",
        "eval('1', [])",
    ],
)
def test_bad_arguments(call):
    errors = []
    for engine in (builtins, funcvm):
        with pytest.raises((TypeError, ValueError, SyntaxError)) as caught:
            eval(f"engine.{call}", {"engine": engine})
        errors.append((caught.type, str(caught.value)))
    assert errors[1] == errors[0]


def attempts(*calls, setup=""):
    """A program that prints the result or the error of each call."""
    lines = [f"attempt(lambda: {call})" for call in calls]
    return textwrap.dedent(f"""
        import types
        def attempt(call):
            try: print(call())
            except Exception as error: print(type(error).__name__, error)
        def plain(a, b=1): return a
        closed = (lambda x: lambda: print(x))(5)
        {setup}
    """) + "\n".join(lines)


def test_builtins_in_the_vm():
    assert_same_behavior(
        attempts(
            *("exec()", "exec('', 1)", "exec('', {}, 1)", "exec(1)", "exec('', {}, {}, 1)"),
            *("exec('', globals={})", "exec('', closure=())", "exec('', nonsense=1)"),
            "exec(plain.__code__, closure=())",
            "exec(closed.__code__)",
            "exec(closed.__code__, closure=(1,))",
            "exec(closed.__code__, closure=(types.CellType(6),))",
            *("eval()", "eval('1', 1)", "eval('1', [])", "eval('1', {}, 1)", "eval(1)"),
            *("eval('1', globals={})", "eval(closed.__code__)", "eval(plain.__code__)"),
            *("eval(memoryview(b' \\t1'))", "eval('\\0')", "eval(compile('2', '', 'eval'))"),
            "eval('len', {'__builtins__': {}})",
            "eval('len', {'__builtins__': {'len': 1}})",
            "(exec('a = 1', space := {}), sorted(space))",
            "eval('a', {}, __import__('collections').defaultdict(int))",
        )
    )


def test_text_stays_in_the_vm(define):
    namespace = define("exec('def f(): pass'); g = eval('lambda: 0')")
    assert type(namespace["f"]) is type(namespace["g"]) is funcvm.Function


def test_function_type_in_the_vm():
    calls = ["", "1, {}", "code", "code, 1", "code, {}, 1", "code, {}, None, 1", "code, {}, code=1"]
    calls += ["code, {}, closure=1", "code, {}, nam=1", "globals={}, code=code"]
    calls += [f"closed.__code__, {{}}, closure={cells}" for cells in ["None", "()", "(1,)", "1"]]
    calls = [f"types.FunctionType({arguments})" for arguments in calls]
    assert_same_behavior(attempts(*calls, setup="code = plain.__code__"))


@pytest.mark.parametrize("run", [funcvm.exec, funcvm.eval])
def test_host_code_is_refused(run):
    with pytest.raises(TypeError, match=r"funcvm\.compile"):
        run(compile("1", "", "eval"))


def test_equal_constants_are_one_object():
    assert_same_behavior("""
        import sys
        def f(): return "a name", "name_1", 1000.5, (1, "x y"), 10**30
        def g(): return ["a name", "name_1", 1000.5, (1, "x y"), 10**30][:]
        print([a is b for a, b in zip(f(), g())], f()[1] is sys.intern("name_" + str(1)))
    """)


def test_order_of_constant_sets():
    draw = random.Random(1).sample
    sets = [str(draw(range(0, 800, 10), 3 + size % 10))[1:-1] for size in range(60)]
    assert_same_behavior("\n".join(f"print([n for n in {{{s}}}], {{{s}}})" for s in sets))


INCONSISTENT = [
    ("def f(a): return a", "co_varnames=(), co_nlocals=0"),
    ("def f(a): return a", "co_posonlyargcount=2"),
    ("def f(a): return a", "co_flags=code.co_flags | inspect.CO_VARARGS"),
    ("def f(a): return a", "co_freevars=('b',)"),
    ("def f(a): return a", "co_cellvars=('a',)"),
    ("def f(a): return a", "co_stacksize=0"),
    ("def f(a): return a", "co_stacksize=2**30"),
    ("def f(a): return a", "co_code=b''"),
    ("def f(a): yield a", "co_flags=code.co_flags & ~inspect.CO_GENERATOR"),
    ("def f(a): yield a", "co_flags=code.co_flags | inspect.CO_COROUTINE"),
    ("def f(a): return a.b", "co_names=()"),
    ("def f(a): return 1", "co_consts=()"),
    ("def f(a): return a(b=a)", "co_consts=(1,) * 9"),
    ("def f(a): return a(b=a)", "co_consts=(('b', 'c'),) * 9"),
    ("def f(a): return a(b=a)", "co_consts=((1,),) * 9"),
    ("def f(a): return {1: a, 2: a}", "co_consts=((1,),) * 9"),
    ("def f(a): return lambda: a", "co_cellvars=()"),
    ("def f(a): return lambda: a", "co_consts=(code,) * 9"),
    ("def f(a): return lambda: 1", "co_consts=(compile('', '', 'exec'),) * 9"),
    (
        "def g(b):\n def f(a): c = a; return b\n return f\nf = g(1)",
        "co_varnames=('a',), co_nlocals=1",
    ),
]


@pytest.mark.parametrize(("source", "changes"), INCONSISTENT)
def test_replace_refuses_what_could_not_run(source, changes, define):
    code = define(source)["f"].__code__
    with pytest.raises(ValueError, match=r"^code: "):
        eval(f"code.replace({changes})", {"code": code, "inspect": inspect})


def test_replace_keeps_all_that_the_compiler_makes():
    for path in [*Path(__file__).parent.glob("programs/*/*.py"), Path(inspect.__file__)]:
        try:
            module = funcvm.compile(path.read_bytes())
        except SyntaxError:  # It is for a newer host.
            continue
        for code in walk(module):
            assert code.replace(co_varnames=code.co_varnames, co_code=code.co_code) == code, path


def test_the_old_line_table_agrees_with_co_lines():
    assert_same_behavior("""
        def f(items):
            total = 0

            total += sum(
                items
            )
            return total
        code = f.__code__
        if table := getattr(code, "co_lnotab", None):
            starts = {start: line for start, _, line in code.co_lines()}
            offset, line = 0, code.co_firstlineno
            for step, lines in zip(table[::2], memoryview(table).cast("b")[1::2]):
                offset, line = offset + step, line + lines
                print(line, starts.get(offset) == line)
    """)


def test_copying():
    assert_same_behavior("""
        import copy
        def f():
            return 1
        code = f.__code__
        print(copy.copy(code) is copy.deepcopy(code) is code)
        if hasattr(copy, "replace"):
            print(copy.replace(code, co_name="g").co_name)
    """)


@pytest.mark.parametrize(
    "source",
    [
        b"# \xe9\nprint(1)",
        b"\n\nprint(1) # \xe9",
        b"'\xe9'",
        b"# coding: x",
        b"# coding: ascii\n#\xe9",
    ],
)
def test_bytes_that_do_not_decode(source):
    # Older hosts do not decode comments.
    may_run = b"print" in source and sys.version_info < (3, 14)
    assert_same_behavior(source, raises=None if may_run else SyntaxError)


def test_replace_moves_lines():
    source = """
        def f():
            return 1 / 0
        f.__code__ = f.__code__.replace(co_firstlineno=100)
        f()
    """
    assert_same_behavior(source, raises=ZeroDivisionError)


def test_deep_code_on_a_small_stack(python):
    result = python(
        "-c",
        textwrap.dedent("""
            import funcvm, threading
            def work():
                first, second = (funcvm.compile("lambda: " * 2900 + "1") for _ in "ab")
                print(len({first, second}), first.replace() == second)
            threading.stack_size(256 * 1024)
            threading.Thread(target=work).start()
        """),
    )
    assert (result.stdout, result.stderr, result.returncode) == ("1 True\n", "", 0)


def test_dis_module_points_to_ours(define, capsys):
    dis.dis(define("def f(x): return lambda: len(x)")["f"])
    assert capsys.readouterr().out.count("funcvm.dis") == 2


def test_bytes_are_a_fingerprint():
    sources = ["a + b", "a - b", "a + b + a", "a.b"]
    assert len({funcvm.compile(source).co_code for source in sources * 2}) == len(sources)
