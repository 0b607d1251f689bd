"""What holds alike for the host's functions, code and cells and for the VM's."""

import types
from typing import Any

from funcvm import _native
from funcvm._versions import DEFERS_ANNOTATIONS

FUNCTION_TYPES = (types.FunctionType, _native.Function)


def inner_code(code: Any) -> list[Any]:
    """The code of what is defined directly in this code."""
    return [constant for constant in code.co_consts if type(constant) is type(code)]


def contents(cell: types.CellType) -> tuple[()] | tuple[Any]:
    """What a cell holds, if anything."""
    try:
        return (cell.cell_contents,)
    except ValueError:
        return ()


def class_member(kind: type, name: str) -> Any:
    """What the class has or inherits under the name, or else None. No descriptor is asked."""
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)


def copy_attributes(original: Any, twin: Any) -> None:
    """Gives `twin` what the constructor of functions does not take on every host."""
    # Reading deferred annotations would evaluate them.
    is_deferred = DEFERS_ANNOTATIONS and original.__annotate__ is not None
    annotations = "__annotate__" if is_deferred else "__annotations__"
    names = ("__kwdefaults__", "__qualname__", "__module__", "__doc__", "__type_params__")
    for name in (*names, annotations):
        if hasattr(original, name):
            setattr(twin, name, getattr(original, name))
    vars(twin).update(vars(original))
