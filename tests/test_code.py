"""Code objects, and the functions that compile and run them."""

import __future__

import builtins
import inspect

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
        assert {line for *_, line in vm.co_lines()} == {line for *_, line in host.co_lines()}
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
        "co_name=3",
        "co_argcount=-1",
        "co_nlocals=9",
        "unknown=1",
    ],
)
def test_replace(changes):
    assert_same_behavior(f"""
        import inspect
        def f(x, y): return str(x), y, 'a'
        f.__code__ = code = f.__code__.replace({changes})
        print(code.co_name, code.co_qualname, code.co_filename, code.co_firstlineno)
        print(inspect.signature(f), f('1', 2))
    """)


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
