"""What can be found out about the pickler that has called a `__reduce__`."""

import copyreg
import functools
import gc
import pickle
import sys
import weakref
from collections.abc import Container
from types import BuiltinFunctionType, FrameType, ModuleType
from typing import Any

from funcvm import _native

_IN_PYTHON: Any = vars(pickle)["_Pickler"]


def calling_pickler() -> Any:
    """The pickler whose own method is the nearest caller outside this package, if there is one."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith(f"{__package__}"):
        frame = frame.f_back
    is_method = frame is not None and frame.f_code.co_name in ("dump", "save")
    found = frame.f_locals.get("self") if frame and is_method else None
    return found if isinstance(found, (pickle.Pickler, _IN_PYTHON)) else None


def pickler_that_saved(marker: object) -> tuple[Any, Container[int]]:
    """It comes with the ids of all that it has saved. Only the collector can find one in C."""
    caller = calling_pickler()
    if caller is not None and id(marker) in (memo := _memo_of(caller)):
        return caller, memo
    for generation in range(3):
        find = functools.partial(gc.get_objects, generation)
        for pickler in _native.instances_among(find, pickle.Pickler):
            if id(marker) in (memo := _memo_of(pickler)):
                return pickler, memo
    return None, ()


def _memo_of(pickler: Any) -> Container[int]:
    memo: dict[int, Any] = pickler.memo if isinstance(pickler, _IN_PYTHON) else pickler.memo.copy()
    return memo


def library_of(pickler: object, name: str) -> ModuleType | None:
    """The copy of cloudpickle or dill that its class comes from. Some packages carry their own."""
    modules = (base.__module__ for base in type(pickler).__mro__)
    found = next((each for each in modules if name in each.rpartition(".")[2]), None)
    return sys.modules.get(found) if found else None


class Hooks:
    """What a pickler does in its own way. It holds the pickler only weakly, as that holds it."""

    def __init__(self, pickler: Any) -> None:
        self.cloudpickle, self.dill = (
            library_of(pickler, "cloudpickle"),
            library_of(pickler, "dill"),
        )
        self.shares_script = bool(self.dill) and not pickler._recurse
        self.forgets_arrays = type(pickler).__name__ == "NumpyPickler"
        stock = self.cloudpickle.CloudPickler if self.cloudpickle else None
        self.persistent_id = self._own(pickler, "persistent_id", pickle.Pickler, _IN_PYTHON)
        self.reducer_override = self._own(pickler, "reducer_override", stock)
        self.stock_reducers = getattr(stock, "_dispatch_table", {})
        self.reducers = {
            kind: reducer
            for kind, reducer in [*getattr(pickler, "dispatch_table", {}).items()]
            if reducer not in (copyreg.dispatch_table.get(kind), self.stock_reducers.get(kind))
        }
        self.known_classes = getattr(pickler, "dispatch", ()) if self.dill else ()

    @staticmethod
    def _own(pickler: Any, name: str, *stock: object) -> Any:
        hook = getattr(pickler, name, None)
        function = getattr(hook, "__func__", hook)
        if isinstance(hook, BuiltinFunctionType) and hook.__self__ is pickler:
            return None
        if hook is None or any(function is getattr(kind, name, None) for kind in stock):
            return None
        if getattr(hook, "__self__", None) is not pickler:
            return hook
        method = weakref.WeakMethod(hook)
        return lambda value: method()(value)  # type: ignore[misc]
