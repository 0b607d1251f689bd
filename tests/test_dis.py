"""`funcvm.dis` and `funcvm.get_instructions`."""

import dis
import io
import re
import sys
import types

import pytest

import funcvm

ADDER = "def adder(n):\n    def add(x, y=1):\n        return n + x + y\n    return add\n"
ADDER_LISTING = """\
              0 MAKE_CELL                0 (n)

  1           2 RESUME                   0

  2           4 LOAD_CONST               2 ((1,))
              6 LOAD_CLOSURE             0 (n)
              8 BUILD_TUPLE              1
             10 LOAD_CONST               1 (<code add>)
             12 MAKE_FUNCTION            9 (defaults, closure)
             14 STORE_FAST               1 (add)

  4          16 LOAD_FAST                1 (add)
             18 RETURN_VALUE

Disassembly of <code add>:
              0 COPY_FREE_VARS           1

  2           2 RESUME                   0

  3           4 LOAD_DEREF               2 (n)
              6 LOAD_FAST                0 (x)
              8 BINARY_OP                0 (+)
             10 LOAD_FAST                1 (y)
             12 BINARY_OP                0 (+)
             14 RETURN_VALUE
"""


def listing(x, **options):
    file = io.StringIO()
    funcvm.dis(x, file, **options)
    return re.sub(r"<code object (\S+) .*?line \d+>", r"<code \1>", file.getvalue())


def test_listing(define):
    # Before 3.14 the defaults are folded late, and so come after the other constants.
    expected = ADDER_LISTING.replace("2 ((1,))", f"{2 * (sys.version_info < (3, 14))} ((1,))")
    assert listing(define(ADDER)["adder"]) == expected


def test_depth_limits_nested_code():
    assert [listing(ADDER, depth=depth).count("Disassembly") for depth in (0, 1, None)] == [0, 1, 2]


def test_prints_to_stdout(capsys):
    funcvm.dis("a + b")
    assert capsys.readouterr().out == listing("a + b")


def test_jumps_and_handlers_are_marked():
    source = "for x in y:\n    try:\n        f(x)\n    except E:\n        break\n"
    instructions = {each.offset: each for each in funcvm.get_instructions(source)}
    targets = [each.argval for each in instructions.values() if each.argrepr.startswith("to ")]
    handlers = re.findall(r"-> (\d+) \[", listing(source).partition("ExceptionTable:")[2])
    assert targets
    assert handlers
    marked = {offset for offset, each in instructions.items() if each.is_jump_target}
    assert marked == {*targets, *map(int, handlers)}


def test_everything_that_holds_code(define):
    names = define("""
        class A:
            def method(self): yield
            @staticmethod
            async def static(): pass
    """)
    cls = names["A"]
    expected = listing(cls.method.__code__)
    assert listing(cls.method) == listing(cls().method) == listing(cls().method()) == expected
    assert f"Disassembly of method:\n{expected}\nDisassembly of static:\n" in listing(cls)


@pytest.mark.parametrize(("x", "message"), [(listing, "funcvm.adopt"), (3, "int objects")])
def test_other_objects_are_refused(x, message):
    for function in (funcvm.dis, funcvm.get_instructions):
        with pytest.raises(TypeError, match=message):
            function(x)


@pytest.mark.skipif(sys.version_info[:2] != (3, 12), reason="the bytecode is that of 3.12")
@pytest.mark.parametrize(
    "source",
    [
        "def area(w: int = 1, h: int = 2): ...\narea(1, h=2)",
        "a.b(c)[d] = -e < f'{g!r:>9}{h}'",
        "import a.b as c\nfrom d import e",
        "for a in b:\n    if a is None:\n        continue\n    c += a",
        "try:\n    a()\nexcept B as c:\n    d()\nfinally:\n    e()",
        "with a as b:\n    c()",
    ],
)
def test_same_instructions_as_cpython(source):
    def summary(instructions):
        return [
            (each.opname, each.opcode, re.sub(r"^to \d+|^<code.*", "", each.argrepr))
            for each in instructions
        ]

    assert summary(funcvm.get_instructions(source)) == summary(dis.get_instructions(source))


def test_a_module_is_listed_with_its_classes_properties_and_cached_functions():
    source = """if True:
        from functools import cache, partial
        class Outer:
            class Inner:
                @property
                def size(self): pass
        Outer.itself = Outer
        @cache
        def cached(): pass
    """
    funcvm.exec(source, vars(module := types.ModuleType("sample")))
    headings = [line for line in listing(module).splitlines() if line.startswith("Disassembly")]
    assert headings == [f"Disassembly of {name}:" for name in ("Outer", "Inner", "size", "cached")]
