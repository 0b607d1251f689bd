"""Holds each private layout that the VM relies on against this interpreter's own headers."""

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
