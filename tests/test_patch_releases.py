"""Where patch releases differ, the VM does what the running one does.

One host shows one side of each change. `make release-tests` shows the others.
"""

import builtins
import textwrap
import traceback
import warnings

import pytest

import funcvm
from release_cases import CASES

FILENAME = "<case>"


def outcome(engine, source):
    """The result or else the error with its exact places, and the warnings."""
    namespace = {"__name__": "case"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            engine.exec(engine.compile(source, FILENAME, "exec", dont_inherit=True), namespace)
            ending = repr(namespace.get("result"))
        except SyntaxError as error:
            ending = error.msg, error.lineno, error.offset
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            ending = repr(error), [place(each) for each in frames if each.filename == FILENAME]
    return ending, [
        (str(each.message), each.lineno) for each in caught if each.filename == FILENAME
    ]


def place(frame):
    return frame.name, frame.lineno, frame.colno, frame.end_lineno, frame.end_colno


@pytest.mark.parametrize("name", CASES)
def test_outcome_is_that_of_this_release(name):
    source = textwrap.dedent(CASES[name])
    assert outcome(funcvm, source) == outcome(builtins, source)
