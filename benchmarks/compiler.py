"""Compiling: the standard library, and how the time grows with the size of a file."""

import argparse
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload, timed

Compiler = Callable[[Any, str, str], Any]

# Each shape gives a source whose length is proportional to the number.
SHAPES: dict[str, Callable[[int], str]] = {
    "repeated_module": lambda size: Path(argparse.__file__).read_text(encoding="utf-8") * size,
    "many_functions": lambda size: "".join(
        f"def f{n}(a, b={n}):\n    return lambda: a + b + g{n}\n" for n in range(1000 * size)
    ),
    "long_function": lambda size: (
        "def f(a):\n"
        + "".join(f"    if a > {n}:\n        v{n} = a.m{n}('{n}')\n" for n in range(1000 * size))
    ),
    "large_literal": lambda size: (
        "table = {\n"
        + "".join(f"    'k{n}': ({n}, {n}.5, name),\n" for n in range(2000 * size))
        + "}\n"
    ),
}


@cache
def library_sources() -> dict[str, bytes]:
    """Tests are left out: some builds of CPython lack them, and some are invalid on purpose."""
    root = Path(sysconfig.get_path("stdlib"))
    left_out = {"site-packages", "test", "tests", "idle_test"}
    paths = (path for path in root.rglob("*.py") if not left_out & {*path.relative_to(root).parts})
    return {str(path): path.read_bytes() for path in sorted(paths)}


def definitions(code: Any) -> Iterator[tuple[str, int, int]]:
    """The functions and classes in a code object, without the blocks that a compiler may add."""
    for inner in code.co_consts:
        if hasattr(inner, "co_consts"):
            if inner.co_name.isidentifier() and inner.co_name != "__annotate__":
                yield inner.co_qualname, inner.co_firstlineno, inner.co_argcount
            yield from definitions(inner)


def library_trial(compiler: Compiler) -> Trial:
    sources, compiled = library_sources(), {}

    def compile_all() -> None:
        with warnings.catch_warnings(action="ignore"):
            for path, source in sources.items():
                compiled[path] = compiler(source, path, "exec")

    return Trial(
        lambda: timed(compile_all),
        lambda: {(path, *found) for path, code in compiled.items() for found in definitions(code)},
    )


def scaling_trial(shape: str, size: int, repeats: int) -> Trial:
    source = SHAPES[shape](size)

    def turn() -> Sample:
        costs = [timed(lambda: funcvm.compile(source)).cost for _ in range(repeats)]
        return Sample(sum(costs), None)

    return Trial(turn)


def library() -> Group:
    engines = {
        HOST: partial(library_trial, compile),
        FUNCVM: partial(library_trial, funcvm.compile),
    }
    return Group("compile", "Compiling", [Workload("standard_library", engines, turns=3)])


def scaling() -> Group:
    workloads = [
        Workload(
            shape,
            {
                HOST: partial(scaling_trial, shape, size=1, repeats=10),
                FUNCVM: partial(scaling_trial, shape, size=10, repeats=1),
            },
            turns=3,
        )
        for shape in SHAPES
    ]
    title = "funcvm.compile of ten files, and of one ten times the size (1.00x is linear)"
    return Group("scaling", title, workloads, baseline="ten files")
