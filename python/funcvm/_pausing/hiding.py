"""Turns functions of this package into VM functions whose frames the program cannot see."""

import builtins
from typing import Any

from funcvm import _native
from funcvm._functions import copy_attributes, inner_code


def hide_functions(namespace: dict[str, Any], flags: int = 0) -> None:
    """Replaces each function at the top level of a module. Raises OSError if it has no source.

    The new ones keep the builtins of this moment, whatever a program later puts in their place.
    """
    name = namespace["__name__"]
    if (source := namespace["__spec__"].loader.get_source(name)) is None:
        raise OSError(f"funcvm needs the source of {name}")
    namespace["__builtins__"] = dict(vars(builtins))
    for code in inner_code(_native.compile(source, f"<{name}>", "exec", dont_inherit=True)):
        if code.co_name.isidentifier() and not isinstance(namespace.get(code.co_name, type), type):
            original = namespace[code.co_name]
            hidden = code.replace(co_flags=code.co_flags | _native.HIDDEN | flags)
            function = _native.Function(hidden, namespace, code.co_name, original.__defaults__)
            copy_attributes(original, function)
            namespace[code.co_name] = function
