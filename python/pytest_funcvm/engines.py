"""The two engines, as the `funcvm_engine` fixture gives them."""

import builtins
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import funcvm


class Engine(NamedTuple):
    name: str
    compile: Callable[..., Any]
    exec: Callable[..., None]
    eval: Callable[..., Any]


ENGINES = {
    # A test that runs in the VM would get the VM's `exec` and `eval` if it called the builtins.
    "cpython": Engine("cpython", builtins.compile, partial(builtins.exec), partial(builtins.eval)),
    "funcvm": Engine("funcvm", funcvm.compile, funcvm.exec, funcvm.eval),
}
