"""Sources are accepted, refused, warned about and understood as the host does."""

import __future__

import ast
import builtins
import codeop
import json
import re
import sys
import warnings
from pathlib import Path

import pytest

import funcvm

CASES = json.loads(Path(__file__).with_name("syntax_cases.json").read_text(encoding="utf-8"))

MORE_CASES = [
    # Soft keywords.
    "match (a), *b:\n case {-1 + 2j: [c, *_], a.b: C(d, e=1), **r} | (a as b) if a: pass",
    "match, case, type, lazy = 1, 2, 3, 4",
    "\uff4datch a:\n case _: pass",
    "raise lambda: lazy from a",
    "if a: lazy import json as j; lazy from os import (sep,)",
    "lazy from __future__ import annotations",
    "from . lazy import a",
    # Stars.
    "a[*b or c, *d, 1:2]",
    "[*b or c]",
    "(*a if c else d for a in b)",
    "{*a for a in b}",
    "{*a: c for a in b}",
    "f(*a, c for a in b)",
    "match *a:\n case _: pass",
    "match a:\n case [(*b)]: pass",
    "try: pass\nexcept A, *B: pass",
    "try: pass\nexcept (A), B,: pass",
    # Type parameters.
    "def f[T: int = a, *U = *b, **P = [c]](): pass",
    "type A[T = lambda a, b=1: c] = b",
    "class C[T = *a]: pass",
    "class C[T =]: pass",
    # Targets and patterns.
    "(a).b: int",
    "(a.b): int = 1",
    "(a + b).c: int",
    "del (a, [b.c]), d[0]",
    "match a:\n case _.b: pass",
    "match a:\n case C(b, _=1): pass",
    "match a:\n case -'b': pass",
    # Literals.
    "0xfor a",
    "1.e5, 1_0.0_1e-1_0j, 0_0, 0b_1, 0O17, 9223372036854775808",
    "1._5",
    "1else",
    "1jif a else 2",
    "'\\101\\x41\\u0041\\0\\\n', b'\\101\\x41\\777', r'\\'\\\n'",
    "'\\x4'",
    "'''\n\\d\n\\q'''",
    "f'''\n\\d{a}\n\\q'''",
    "f'\\{a}'",
    "f'{a!r:{b}}' 'c' f'{{{d}}}'",
    "f'{a:b\n}'",
    "f'{a! r}'",
    "f'{lambda: 1}'",
    "def g(): return f'{yield from a}{yield a, b}'",
    "t'a' 'b'",
    "from __future__ import barry_as_FLUFL\n1 <> 2",
    "a is 1",
]


def label(source):
    return ascii(source)[1:-1][:50]


class Probe:
    """A value that takes part in anything, and logs what is done with it."""

    def __init__(self, name, log):
        vars(self).update(_name=name, _log=log)

    def _do(self, operation, *arguments, **keywords):
        self._log.append(f"{self._name}.{operation}{arguments}{keywords or ''}")
        return Probe(f"#{len(self._log)}", self._log)

    def __repr__(self):
        return f"<{self._name}>"

    def __hash__(self):
        return hash(self._name)

    def __format__(self, spec):
        return f"<{self._name}:{spec}>"

    def __iter__(self):
        return iter([self._do("first"), self._do("second")])

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self._do(name)


for _operation in ("call", "getitem", "setitem", "delitem", "setattr", "enter", "exit", "add"):
    setattr(
        Probe, f"__{_operation}__", lambda self, *a, _op=_operation, **k: self._do(_op, *a, **k)
    )


def compiled(engine, source, mode="exec", flags=0, *, action="always", filename="<case>"):
    """The code or the details of the refusal, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action)
        try:
            result = engine.compile(source, filename, mode, flags, dont_inherit=True)
        except SyntaxError as error:
            place = (error.lineno, error.offset, error.end_lineno, error.end_offset)
            result = (type(error), error.msg, error.filename, place, error.text)
        except ValueError as error:
            result = (type(error), str(error))
    return result, [(w.category, str(w.message), w.filename, w.lineno) for w in caught]


def observed(engine, source, mode="exec", flags=0, **options):
    """All that can be seen of compiling a source and running it among probes."""
    code, issued = compiled(engine, source, mode, flags, **options)
    if isinstance(code, tuple):
        return code, issued
    log = []
    namespace = {name: Probe(name, log) for name in [*"abcdfwx", "match", "case"]}
    namespace.update(__name__="case", __package__="")
    try:
        result = engine.eval(code, namespace)
    except Exception as error:
        result = error
    del namespace["__builtins__"]
    if isinstance(result, int):
        result = (type(result), hex(result))  # It may have too many decimal digits to print.
    return re.sub(r"at 0x\w+", "", ascii((result, log, namespace))), issued


def assert_same(source, mode="exec", flags=0, **options):
    expected = observed(builtins, source, mode, flags, **options)
    assert observed(funcvm, source, mode, flags, **options) == expected


@pytest.mark.parametrize("source", CASES + MORE_CASES, ids=label)
def test_source_is_read_as_the_host_reads_it(source):
    if compiled(builtins, source)[0] == (ValueError, "field 'value' is required for Constant"):
        pytest.skip("early releases of 3.12 fail on this valid source")
    assert_same(source)
    assert_same(source, "eval")


@pytest.mark.parametrize("mode", ["exec", "eval", "single"])
@pytest.mark.parametrize("flags", [0, codeop.PyCF_DONT_IMPLY_DEDENT])
def test_start_and_end_of_the_source(mode, flags):
    for body in ["", " 1", "\n1", "1; 2", "1\n2", "*a, b", "if a: b", "if a:\n b", "(1,\n2)"]:
        for ending in ["", "\n", "\n\n", "\n ", "\n# c", " # c", "\\\n", "\r\n", "\n\f"]:
            assert_same(body + ending, mode, flags)


@pytest.mark.parametrize("source", ["x = '\\d'", "\nx = b'\\777'", "x = 1if a else 2", "a is 1"])
def test_warning_made_an_error_is_a_syntax_error(source):
    refusal, _ = compiled(funcvm, source, action="error")
    assert refusal[0] is SyntaxError
    assert_same(source, action="error")


@pytest.mark.parametrize("source", ["1 <> 2", "1 != 2"])
def test_barry_flag(source):
    assert_same(source, "eval", __future__.barry_as_FLUFL.compiler_flag)


def test_limit_on_digits_follows_the_host():
    limit = sys.get_int_max_str_digits()
    try:
        for digits in (640, 0):
            sys.set_int_max_str_digits(digits)
            assert_same("1" * 641 + " % 7", "eval")
    finally:
        sys.set_int_max_str_digits(limit)


@pytest.mark.parametrize("source", ["x = 1\nreturn x\n", "x = 1\nnonlocal x\n", "x = 1\nx = = 2\n"])
def test_error_quotes_the_file(source, write):
    assert_same(source, filename=str(write("sample.py", source)))


PROGRAM = 'def café():\n\treturn """é\nb"""  # é\nx = café(), \\\n\t1\n'

SAVED = {
    "plain": PROGRAM.encode(),
    "BOM": PROGRAM.encode("utf-8-sig"),
    "CRLF": PROGRAM.replace("\n", "\r\n").encode(),
    "CR": PROGRAM.replace("\n", "\r").encode(),
    "CRLF text": PROGRAM.replace("\n", "\r\n"),
    "no final newline": PROGRAM.rstrip().encode(),
    "Latin-1": ("# -*- coding: latin-1 -*-\n" + PROGRAM).encode("latin-1"),
    "Latin-1 in the coding line": ("# coding: latin-1 (é)\r\n" + PROGRAM).encode("latin-1"),
    "coding on line 2": ("#!python\r\n# coding=cp1252\r\n" + PROGRAM).encode("cp1252"),
    "coding in text": "# coding: latin-1\n" + PROGRAM,
    "decomposed": PROGRAM.replace("café", "cafe\u0301", 1).encode(),
    "bytearray": bytearray(PROGRAM.encode()),
    "memoryview": memoryview(PROGRAM.encode()),
}

MISSAVED = {
    "undeclared Latin-1": PROGRAM.encode("latin-1"),
    "UTF-16": PROGRAM.encode("utf-16"),
    "unknown coding": b"# coding: nonesuch\n",
    "coding that is not for text": b"# coding: hex\n",
    "wrong coding": ("# coding: ascii\n" + PROGRAM).encode(),
    "BOM and another coding": "# coding: latin-1\n".encode("utf-8-sig"),
    "BOM in text": "\ufeff" + PROGRAM,
    "null byte": b"x = 1\0",
    "no-break space": "x =\u00a01",
    "curly quotes": "x = \u201ca\u201d",
}


@pytest.mark.parametrize("source", SAVED.values(), ids=SAVED)
def test_file_as_people_save_it(source):
    namespace = {}
    funcvm.exec(funcvm.compile(source), namespace)
    assert namespace["x"] == ("é\nb", 1)


def test_undeclared_latin_1_in_a_comment():
    assert_same(b"a()  # caf\xe9\r\nb()\r\n")


@pytest.mark.parametrize("source", MISSAVED.values(), ids=MISSAVED)
def test_unreadable_file_gets_the_hosts_error(source):
    refusal, _ = compiled(funcvm, source)
    assert isinstance(refusal, tuple)
    assert refusal == compiled(builtins, source)[0]


ANNOTATIONS = [
    "dict[str, list[int | None]], a[1:2, ::3], a[*b], a[()], (a,), {}, {a, *b}, {a: b, **c}",
    "(a + b) * c - (d - e), (-a) ** -b, (a ** b) ** c, not (a and b or c), (a < b) is not c",
    "lambda: 0, lambda a, /, b=1, *, c: 0, lambda *a, **k: 0, (a if b else c) if d else e",
    "f(a, *b, c=1, **d), f(a for a, b in c if d), [a for a in (b or c)], {a: b for a in c}",
    "1 .real, 1.0.real, 1e15, 1e16, 1e-4, 1e-5, 1e999, 10j, 0x10, 99999999999999999999, ...",
    "'a' 'b', u'a', \"'\", '\"\\'', b'\\xff\\n', 'é\\xa0\\u0301\\ud800\\U000e0001'",
    "f'{a!r:>{b}}{{', f'{ {1} }', f'{a=}', f'{(lambda: 1)}'",
    "t'{a }{b!r:{c}}'",
    "[*a for a in b], {**a for a in b}",
]


@pytest.mark.parametrize("annotation", ANNOTATIONS, ids=label)
def test_text_of_postponed_annotation(annotation):
    assert_same(f"from __future__ import annotations\nx: ({annotation})")


def test_positions_of_operations():
    source = "y = ('é' +\n  a).b(\n c for c in d\n)[(e :=\n (f))]; del é.g"
    kinds = (ast.BinOp, ast.Call, ast.Subscript, ast.NamedExpr, ast.GeneratorExp)
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, kinds)]
    spans = {(n.lineno, n.end_lineno, n.col_offset, n.end_col_offset) for n in nodes}
    shown = spans & set(compile(source, "<case>", "exec").co_positions())
    assert len(shown) >= 4
    assert shown <= set(funcvm.compile(source).co_positions())
