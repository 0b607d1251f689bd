"""The bytes of a source are read in the encoding that the host would read them in."""

import itertools

import pytest

import funcvm

MARKS = [b"", b"\xef\xbb\xbf"]
LINES_BEFORE = [[], [b""], [b" \t\f"], [b"#!python"], [b"pass"], [b"# coding: cp437"], [b"", b""]]
ENDINGS = [b"\n", b"\r\n", b"\r"]
# Both are valid in a single-byte encoding, and only the first in UTF-8.
LITERALS = [b"'\xc3\xa9'", b"'\xe9'"]


def outcome(run, source):
    names = {}
    try:
        run(source, names)
    except SyntaxError as error:
        return error.msg, error.lineno
    except UnicodeError as error:
        return str(error)
    return names["text"]


@pytest.mark.parametrize(
    "line",
    [
        b"# coding: latin-1",
        b"\f\t #coding=\t cp1252, or so",
        b"# vim: set fileencoding=koi8-r :",
        b"# -*- coding: UTF_8-unix -*-",
        b"# -*- coding: iso-latin-1-unix -*-",
        b"# coding: iso-8859-15",
        b"# coding: utf8",
        b"# coding: utf-80",
        b"# coding: rot13",
        b"# coding : latin-1",
        b"# Coding: latin-1",
        b"# coding: (none), coding, coding: latin-1",
        b"# coding:",
        b"pass  # coding: latin-1",
        b"'# coding: latin-1'",
    ],
)
def test_coding_line(line):
    for mark, before, ending, literal in itertools.product(MARKS, LINES_BEFORE, ENDINGS, LITERALS):
        source = mark + ending.join([*before, line, b"text = " + literal])
        assert outcome(funcvm.exec, source) == outcome(exec, source), source


def test_it_imports_nothing_but_the_codec(python):
    source = """
import sys, funcvm
earlier = {*sys.modules}
funcvm.compile(b"# coding: koi8-r")
print(*sys.modules.keys() - earlier)
"""
    assert python("-S", "-c", source).stdout == "encodings.koi8_r\n"
