"""Hops: how a method, a partial, a class or another callable object passes its call on.

`src/introspection/hop.rs` finds them, and runs no code of the user's to do so.
"""

import functools
from types import MethodType
from typing import Any, Literal, NamedTuple

from funcvm import _native

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class Hop(NamedTuple):
    way: Literal["method", "instance", "construction", "partial"]
    callee: Any
    """Of an instance or a construction, it is a function: `__call__` or `__init__`."""
    args: tuple[Any, ...]
    """What goes first. A construction has the class here, as the instance has yet to be made."""
    keywords: dict[str, Any]

    def leading_to(self, callee: Any) -> Any:
        """A callable that adds the same arguments, and passes the call to another callee."""
        if self.way == "partial":
            return functools.partial(callee, *self.args, **self.keywords)
        return MethodType(callee, *self.args)

    def passed_on(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Arguments:
        """What the callee is given in a call with these arguments."""
        if self.way != "partial":
            return (*self.args, *args), kwargs
        # A partial knows best how to fill its placeholders.
        given: Arguments = self.leading_to(lambda *args, **kwargs: (args, kwargs))(*args, **kwargs)
        return given


def hop_of(callable: object) -> Hop | None:
    """None for a function, and for a callable whose class does not settle what it calls."""
    parts = _native.hop_parts(callable)
    return Hop(*parts) if parts else None
