"""Python's function internals in a Rust VM."""

from funcvm._native import (
    AsyncGenerator,
    Code,
    Coroutine,
    Function,
    Generator,
    compile,
    eval,
    exec,
)

CodeType = Code
FunctionType = Function

__all__ = [
    "AsyncGenerator",
    "Code",
    "CodeType",
    "Coroutine",
    "Function",
    "FunctionType",
    "Generator",
    "Instruction",
    "adopt",
    "compile",
    "dis",
    "eval",
    "exec",
    "get_instructions",
    "importing",
]

# What is written in Python loads at first use, which keeps `import funcvm` cheap. For the same
# reason this flag does not come from `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from funcvm._adopt import adopt
    from funcvm._importing import importing
    from funcvm._listing import Instruction, dis, get_instructions
else:
    _HOMES = {
        "Instruction": "_listing",
        "adopt": "_adopt",
        "dis": "_listing",
        "get_instructions": "_listing",
        "importing": "_importing",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "testing":
            return import_module("funcvm.testing")
        if name not in _HOMES:
            raise AttributeError(f"module 'funcvm' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"funcvm.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
