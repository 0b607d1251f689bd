"""Python's function internals in a Rust VM.

PYTEST_DONT_REWRITE: pytest would warn that it came too late for a package that ships a plugin.
"""

from funcvm import _native
from funcvm._native import (
    AsyncGenerator,
    Binder,
    BudgetExceeded,
    Code,
    Coroutine,
    Function,
    Generator,
    Parameters,
    captured,
    compile,
    eval,
    exec,
    explain_call,
    parameters,
    signature,
)
from funcvm._native import __version__ as __version__

CodeType = Code
FunctionType = Function

__all__ = [
    "Argument",
    "AsyncGenerator",
    "Binder",
    "BudgetExceeded",
    "Captured",
    "Code",
    "CodeType",
    "Coroutine",
    "Execution",
    "Explanation",
    "Function",
    "FunctionType",
    "Generator",
    "Instruction",
    "NativeStats",
    "Parameters",
    "Rejected",
    "Trace",
    "adopt",
    "captured",
    "compile",
    "copy_function",
    "dis",
    "discard",
    "eval",
    "exec",
    "explain_call",
    "get_instructions",
    "importing",
    "make_function",
    "native_stats",
    "parameters",
    "signature",
    "start",
    "suspend",
    "trace",
    "wraps",
]


def _load(module: str) -> object:
    from importlib import import_module

    return import_module(f"funcvm.{module}")


_HELPER_HOMES = {
    "Argument": "_introspection.explanation",
    "Explanation": "_introspection.explanation",
    "Identical": "_introspection.keys",
    "Rejected": "_introspection.explanation",
    "adopt_code": "_adopt",
    "deep_copy": "_saving.copying",
    "exchange_surroundings": "_pausing.surroundings",
    "find_routes": "_introspection.routes",
    "is_in_own_loop": "_pausing.surroundings",
    "make_captured": "_introspection.captures",
    "read_class_body": "_introspection.captures",
    "reduce": "_saving.pickling",
    "shallow_copy": "_saving.shallow",
    "signature": "_introspection.signatures",
}


class _Helpers(dict[str, object]):
    """The functions and classes that the extension asks for by name, as it imports none of ours."""

    def __missing__(self, name: str) -> object:
        return self.setdefault(name, getattr(_load(_HELPER_HOMES[name]), name))


_native.receive_helpers(_Helpers())

# What is written in Python loads at first use, which keeps `import funcvm` cheap. For the same
# reason this flag does not come from `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from funcvm._adopt import adopt
    from funcvm._execution import Execution, discard, start
    from funcvm._importing import importing
    from funcvm._introspection.captures import Captured
    from funcvm._introspection.copying import copy_function
    from funcvm._introspection.explanation import Argument, Explanation, Rejected
    from funcvm._introspection.making import make_function, wraps
    from funcvm._listing import Instruction, dis, get_instructions
    from funcvm._pausing.asking import suspend
    from funcvm._statistics import NativeStats, native_stats
    from funcvm._tracing.api import Trace, trace
else:
    _HOMES = {
        "Argument": "_introspection.explanation",
        "Captured": "_introspection.captures",
        "Explanation": "_introspection.explanation",
        "Execution": "_execution",
        "Instruction": "_listing",
        "NativeStats": "_statistics",
        "Rejected": "_introspection.explanation",
        "Trace": "_tracing.api",
        "adopt": "_adopt",
        "copy_function": "_introspection.copying",
        "dis": "_listing",
        "discard": "_execution",
        "get_instructions": "_listing",
        "importing": "_importing",
        "make_function": "_introspection.making",
        "native_stats": "_statistics",
        "start": "_execution",
        "suspend": "_pausing.asking",
        "trace": "_tracing.api",
        "wraps": "_introspection.making",
    }

    def __getattr__(name: str) -> object:
        if name == "testing":
            return _load(name)
        if name in ("load_ipython_extension", "unload_ipython_extension"):
            return getattr(_load("_notebook"), name)
        if name not in _HOMES:
            raise AttributeError(f"module 'funcvm' has no attribute {name!r}")
        globals()[name] = value = getattr(_load(_HOMES[name]), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
