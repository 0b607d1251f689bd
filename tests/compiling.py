"""Describes what a compiler made of a source, so that funcvm's result can be held to the host's."""

import builtins
import dis
import sys
import types
import warnings

import funcvm

METADATA = [
    *("co_name", "co_qualname", "co_firstlineno", "co_flags"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_nlocals"),
    *("co_varnames", "co_cellvars", "co_freevars", "co_names"),
]


def nested(code):
    return [each for each in code.co_consts if type(each) in (types.CodeType, funcvm.Code)]


def pairs(ours, theirs):
    """Yields each of our code objects with the host's for the same block."""
    yield ours, theirs
    our_inner, their_inner = nested(ours), nested(theirs)
    if len(our_inner) != len(their_inner):
        # Python 3.11 keeps the code of a function even if nothing is left that makes it.
        loaded = {id(each.argval) for each in dis.get_instructions(theirs)}
        their_inner = [each for each in their_inner if id(each) in loaded]
    for pair in zip(our_inner, their_inner, strict=True):
        yield from pairs(*pair)


def metadata(code):
    described = {name: getattr(code, name) for name in METADATA}
    has_docstring = code.co_flags & (0x4000000 if sys.version_info >= (3, 14) else 0x2)
    if has_docstring and code.co_consts and isinstance(code.co_consts[0], str):
        described["doc"] = code.co_consts[0]
    return described


def verdict(engine, source, mode="exec", **options):
    """The code or else the error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        code = refusal = None
        try:
            code = engine.compile(source, "<source>", mode, dont_inherit=True, **options)
        except SyntaxError as error:
            place = error.lineno, error.offset, error.end_lineno, error.end_offset
            refusal = type(error), error.msg, *place, len(error.args)
    return code, refusal, [(each.category, str(each.message), each.lineno) for each in caught]


def assert_compiles_alike(source, mode="exec", **options):
    """Compares errors, warnings and metadata, and returns the host's error and warnings."""
    ours, *our_complaints = verdict(funcvm, source, mode, **options)
    theirs, *complaints = verdict(builtins, source, mode, **options)
    assert our_complaints == complaints
    if theirs:
        for our_code, their_code in pairs(ours, theirs):
            assert metadata(our_code) == metadata(their_code)
    return complaints
