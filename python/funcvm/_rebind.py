"""Copies of standard library functions that compile and run code with funcvm.

Importing and `python -m` have many small rules, and their frames are recognised by tracebacks and
warnings. Running the host's own functions over different globals keeps all of that, and leaves the
originals untouched.
"""

from __future__ import annotations

import sys
import types

from funcvm import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def vm_globals(module_name: str) -> dict[str, Any]:
    """A copy of a module's globals, in which `compile` and `exec` are funcvm's."""
    return {**vars(sys.modules[module_name]), "compile": _native.compile, "exec": _native.exec}


def rebind(function: Any, namespace: dict[str, Any]) -> Any:
    """A copy of `function` whose globals are `namespace`."""
    copy = types.FunctionType(function.__code__, namespace, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
