"""Lets a trace follow a CPython function into the others of its module.

Only the VM's functions can be traced, so each call goes to a twin: the function, adopted.
"""

import inspect
from types import CodeType, FunctionType
from typing import Any

from funcvm._adopt import adopt, twin_with
from funcvm._hops import hop_of
from funcvm._native import Code


class Twins:
    """Gives what to call in place of a callable. The program's own variables are left alone."""

    def __init__(self) -> None:
        self._homes: list[dict[str, Any]] = []
        self._adopted: dict[int, tuple[CodeType, Code | None]] = {}

    def first(self, target: Any) -> Any:
        """For the traced callable, which says whose functions to follow. It must have source."""
        if type(target) is FunctionType:
            inner = inspect.unwrap(target, stop=lambda wrapper: type(wrapper) is not FunctionType)
            self._homes += [
                each.__globals__ for each in (target, inner) if type(each) is FunctionType
            ]
            return adopt(target)
        if (hop := hop_of(target)) and hop.way != "construction":
            return hop.leading_to(self.first(hop.callee))
        return target

    def __bool__(self) -> bool:
        return bool(self._homes)

    def __call__(self, callee: Any) -> object:
        if (hop := hop_of(callee)) and hop.way == "method":
            return hop.leading_to(self(hop.callee))
        if type(callee) is not FunctionType or not any(
            callee.__globals__ is home for home in self._homes
        ):
            return callee
        if id(original := callee.__code__) not in self._adopted:
            self._adopted[id(original)] = original, _adopted_code(callee)
        code = self._adopted[id(original)][1]
        return callee if code is None else twin_with(code, callee)


def _adopted_code(function: Any) -> Code | None:
    try:
        code: Code = adopt(function).__code__
    except (OSError, ValueError):
        return None
    return code
