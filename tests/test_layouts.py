"""Holds each private layout that the VM relies on against this interpreter's own headers.

Importing funcvm checks a few of them too, and must refuse a host that differs.
"""

import platform
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from funcvm import _native

INCLUDE = Path(sysconfig.get_path("include"))
# Those that this version has. What they declare moves between them.
PRIVATE = "interp frame interpframe code dict moduleobject long range list tuple"
PRIVATE_HEADERS = [f"internal/pycore_{name}.h" for name in PRIVATE.split()]


def c_program(expressions):
    headers = ["Python.h", "opcode.h", "stddef.h"]
    headers += [header for header in PRIVATE_HEADERS if (INCLUDE / header).exists()]
    return "\n".join(
        [
            "#define Py_BUILD_CORE",
            *(f"#include <{header}>" for header in headers),
            "int main(void) {",
            *(f'    printf("%zu\\n", (size_t)({expression}));' for expression in expressions),
            "}",
        ]
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a Unix C compiler")
def test_layouts_match_the_headers(tmp_path):
    facts = dict(_native.layout_facts())
    (tmp_path / "facts.c").write_text(c_program(facts))
    folders = [INCLUDE, INCLUDE / "internal", INCLUDE / "internal" / "mimalloc"]
    command = ["cc", *(f"-I{folder}" for folder in folders), "facts.c", "-o", "facts"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert built.returncode == 0, f"{shlex.join(command)}\n{built.stderr}"
    values = subprocess.check_output([tmp_path / "facts"], text=True).split()
    assert facts == dict(zip(facts, map(int, values), strict=True))


IMPORT_INTO_ALTERED_HOST = """
import ctypes, types
import ast  # Its classes could not be made while `object` is altered.

word = ctypes.c_ssize_t.from_address({address})
word.value += 16
try:
    import funcvm
except ImportError as error:
    print(error)
word.value -= 16
import funcvm
print(funcvm.eval("1 + 1"))
"""
BASIC_SIZE, ITEM_SIZE = 32, 40


@pytest.mark.parametrize(
    ("kind", "address"),
    [
        ("objects", f"id(object) + {BASIC_SIZE}"),
        ("ints", f"id(int) + {ITEM_SIZE}"),
        ("dicts", f"id(dict) + {BASIC_SIZE}"),
        ("iterators", f"id(type(iter(range(0)))) + {BASIC_SIZE}"),
        ("code objects", f"id(types.CodeType) + {BASIC_SIZE}"),
        ("frame objects", f"id(types.FrameType) + {BASIC_SIZE}"),
    ],
)
def test_host_with_another_layout_is_refused(python, kind, address):
    """The host is altered to look like one with larger structures, and then put right."""
    result = python("-c", IMPORT_INTO_ALTERED_HOST.format(address=address))
    assert result.returncode == 0, result.stderr
    refusal, answer = result.stdout.splitlines()
    assert f"CPython {platform.python_version()}" in refusal
    assert f"layout of its {kind} is not" in refusal
    assert answer == "2"
