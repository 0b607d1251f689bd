"""What VM code gets from the builtin `compile` is the host's code, and yet runs in the VM."""

import sys

import pytest

import funcvm
from funcvm.testing import assert_same_behavior

IMPORTS = "import ast, functools, marshal, types\n"


@pytest.mark.parametrize(
    "making",
    [
        "exec(compile('def f(): return 1', 'made', 'exec'))",
        "exec(compile(mode='single', filename='made', source=b'def f(): return 1\\n'))",
        "f = eval(compile('lambda: 1', 'made', 'eval'))",
        "f = eval(*[compile(*['lambda: 1', 'made', 'eval'])])",
        "f = eval(compile(ast.parse('lambda: 1', mode='eval'), 'made', 'eval'))",
        "f = types.FunctionType(compile('lambda: 1', 'made', 'eval'), {})()",
        "f = types.FunctionType(compile('lambda: 1', 'made', 'eval').co_consts[0], {})",
        "f = eval(compile('lambda: lambda: 1', 'made', 'eval').co_consts[0])",
        "def f(): pass\nf.__code__ = compile('lambda: 1', 'made', 'eval').co_consts[0]",
        "for _ in range(50): f = eval(compile('lambda: 1', '', 'eval').replace(co_name='other'))",
    ],
)
def test_runs_in_the_vm(making, define):
    function = define(IMPORTS + making)["f"]
    assert (type(function), function()) == (funcvm.Function, 1)


@pytest.mark.parametrize(
    "running",
    [
        "functools.partial(eval)(code)",
        "eval(marshal.loads(marshal.dumps(code)))",
        "eval(code.replace(co_consts=code.co_consts))",
    ],
)
def test_host_code_and_copies_run_in_cpython(running, define):
    names = define(f"{IMPORTS}code = compile('lambda: 1', 'made', 'eval')\nf = {running}")
    assert type(names["f"]) is type(lambda: 1)


def test_the_result_is_the_hosts():
    assert_same_behavior("""
        import codeop, dis, marshal, types, weakref
        code = compile("def f(a, b=2): return a + b\\nprint(f(1))", "made", "exec")
        for _ in range(2):
            print(type(code) is types.CodeType, marshal.dumps(code, 2), code.co_code)
            print([each.opname for each in dis.get_instructions(code)], weakref.getweakrefs(code))
            exec(code, {})
        exec(marshal.loads(marshal.dumps(code)), {})
        constant = compile("'old'", "made", "eval")
        print(eval(constant.replace(co_consts=("new",))), eval(constant))
        print(codeop.compile_command("if 1:"), eval(codeop.compile_command("1", symbol="eval")))
    """)


def test_the_source_is_taken_as_it_was():
    assert_same_behavior("""
        import ast, sys
        buffer, tree = bytearray(b"1"), ast.parse("1", mode="eval")
        codes = [compile(source, "made", "eval") for source in (buffer, memoryview(buffer), tree)]
        buffer[0], tree.body.value = ord("2"), 2
        limit = sys.get_int_max_str_digits()
        sys.set_int_max_str_digits(0)
        codes.append(compile("1" * 5000 + " % 7", "made", "eval"))
        sys.set_int_max_str_digits(limit)
        codes.append(compile(b"# coding: latin-1\\n'\\xe9'", "made", "eval"))
        print([eval(code) for code in codes])
    """)


def test_the_options_are_those_of_the_call():
    assert_same_behavior("""
        from __future__ import annotations
        import ast, asyncio, pathlib
        source = "def f(x: int):\\n 'doc'\\n return __debug__"
        for options in {}, {"dont_inherit": True}, {"optimize": 1}, {"optimize": 2}:
            exec(compile(source, pathlib.Path("made"), "exec", **options))
            print(f.__annotations__, f.__doc__, f(1), f.__code__.co_filename)
        waiting = compile("await asyncio.sleep(0, 3)", b"", "eval", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        print(asyncio.run(eval(waiting)))
        exec(compile("1 + 1", "made", "single"))
    """)


def test_each_inner_block_finds_its_own_twin():
    assert_same_behavior("""
        import ast, types
        def results(source):
            inner = compile(source, "made", "exec").co_consts
            return [types.FunctionType(it, {})() for it in inner if isinstance(it, types.CodeType)]
        print(results("a = lambda: 1, lambda: 2; b = {(lambda: 3): (lambda: 4)}"))
        print(results("a = (lambda: 1) if b else (lambda: 2); c[lambda: 3] = lambda: 4"))
        tree = ast.parse("a = [lambda: 1, lambda: 2, lambda: 3]")
        for node in ast.walk(tree):
            node.col_offset = node.end_col_offset = 0
        print(results(tree))
        outer = compile("def f(b, a): return lambda: (a, b)", "made", "exec").co_consts[0]
        closed = next(it for it in outer.co_consts if isinstance(it, types.CodeType))
        print(types.FunctionType(closed, {}, closure=(types.CellType(1), types.CellType(2)))())
    """)


def test_new_labels_show_in_a_traceback():
    assert_same_behavior("""
        import traceback
        code = compile("\\n1 / 0", "made", "exec")
        try:
            exec(code.replace(co_name="template", co_filename="page").replace(co_firstlineno=7))
        except ZeroDivisionError as error:
            print(traceback.extract_tb(error.__traceback__)[1:])
    """)


def test_hooks_and_warnings_hear_of_it_once(same):
    lines = same("""
        import sys, warnings
        def hook(event, arguments):
            if event in ("compile", "exec", "function.__new__"):
                events.append((event, arguments[0]))
        events = []
        with warnings.catch_warnings(record=True, action="always") as caught:
            sys.addaudithook(hook)
            code = compile("1 is 1, '\\\\d'", "made", "eval")
            eval(code)
            type(sys.modules["os"].walk)(code, {})
        print([(event, subject is code) for event, subject in events], len(caught))
    """)
    assert lines == ["[('compile', False), ('exec', True), ('function.__new__', True)] 2"]


@pytest.mark.skipif(not hasattr(sys, "monitoring"), reason="needs PEP 669")
def test_events_that_are_set_for_the_result(same):
    lines = same("""
        from sys import monitoring
        code = compile("a = 1\\nb = 2", "made", "exec")
        monitoring.use_tool_id(3, "lines")
        monitoring.register_callback(3, monitoring.events.LINE, lambda _, line: print(line))
        monitoring.set_local_events(3, code, monitoring.events.LINE)
        exec(code)
        print(monitoring.get_local_events(3, code) == monitoring.events.LINE)
    """)
    assert lines == ["1", "2", "True"]


def test_a_pyc_that_vm_code_writes(write, python, define):
    source = write("sample.py", "def f(): return 1")
    define(f"""
        import importlib.util, marshal, pathlib
        path = pathlib.Path({str(source)!r})
        code = compile(path.read_bytes(), path, "exec")
        exec(code, {{}})
        header = importlib.util.MAGIC_NUMBER + bytes(12)
        path.with_name("copy_of.pyc").write_bytes(header + marshal.dumps(code))
    """)
    assert python("-c", "import copy_of; print(copy_of.f())").stdout == "1\n"


def test_the_source_goes_with_the_code(define):
    source = "".join(["lambda: ", "1"])
    before = sys.getrefcount(source)
    code = define("def make(source): return compile(source, '<made>', 'eval')")["make"](source)
    funcvm.eval(code, {})
    assert sys.getrefcount(source) > before
    del code
    assert sys.getrefcount(source) == before
