"""`Execution.fork`: a deep copy that also takes in the globals and classes that are no module's."""

import builtins
import copy
import enum
import sys
from typing import Any

from funcvm import _native
from funcvm._execution import Execution
from funcvm._native import Function
from funcvm._saving.deep import Copier, Memo, unwrapped
from funcvm._saving.executions import Call, ExecutionParts
from funcvm._saving.parts import global_names, is_found_by_name, is_static, module_of

_IMPORT_SYSTEM = ("__builtins__", "__loader__", "__spec__")


def fork(execution: Execution, memo: Memo) -> Execution:
    with _Forker.at_work(memo) as forker:
        twin: Execution = forker.copy(execution)
    return twin


class _Forker(Copier):
    """New globals start with the old values, each of which is copied once some code names it."""

    def __init__(self) -> None:
        super().__init__()
        self._uncopied: dict[int, dict[str, Any]] = {}
        self._wanted: list[tuple[dict[str, Any], str]] = []

    def copy(self, value: Any) -> Any:
        if type(value) is Execution and id(value) not in self._memo:
            return self._execution(value)
        if id(value) in self._uncopied:
            self._wanted += [(value, name) for name in self._uncopied[id(value)]]
        elif type(value) is dict and module_of(value):
            return value
        return super().copy(value)

    def _execution(self, original: Execution) -> Execution:
        execution, twin = ExecutionParts.of(original), Execution._blank()
        self._note(original, twin)
        for call in execution.calls:
            self._claim(call)
        shared = [value for call in execution.calls for value in call.module_values().values()]
        for value in (*shared, vars(builtins), sys.modules, sys.stdin, sys.stdout, sys.stderr):
            self._note(value, value)
        calls = [*map(self._call, execution.calls)]
        outcome = self.held(execution.outcome, lambda: "what the execution ended in")
        execution._replace(calls=calls, outcome=outcome).restore(twin)
        return twin

    def _claim(self, call: Call) -> None:
        """Notes what belongs to a frame, before anything that refers to it is met."""
        function, namespace = call.frame.function, call.frame.function.__globals__
        self._own_cells.update(map(id, call.frame.own_cells()))
        if call.generator:
            empty = self._note(call.generator, _native.make_generator(function.__code__))
            _native.restore_generator(empty, *call.emptied()[1:])
        if not module_of(namespace) and id(namespace) not in self._memo:
            self._note(namespace, copy.copy(namespace))
            own = {name: value for name, value in namespace.items() if name not in _IMPORT_SYSTEM}
            self._uncopied[id(namespace)] = own

    def _call(self, call: Call) -> Call:
        function = call.frame.function
        if self.copy(function) is function:
            for cell in function.__closure__ or ():
                self._note(cell, cell)
        handled = self.held(call.handled, call.handled_location)
        return Call(self.frame(call.frame), self.copy(call.generator), handled)

    def _globals(self, function: Any) -> Any:
        if type(function) is Function and id(function.__globals__) in self._uncopied:
            self._wanted += [
                (function.__globals__, name) for name in global_names(function.__code__)
            ]
        return super()._globals(function)

    def finish(self) -> None:
        super().finish()
        while self._wanted:
            namespace, name = self._wanted.pop()
            if name in (uncopied := self._uncopied[id(namespace)]):
                location = f"global variable {name!r}"
                self._memo[id(namespace)][name] = self.held(uncopied.pop(name), location.__str__)
                super().finish()

    def _has_state(self, value: Any) -> bool:
        if isinstance(value, type):
            makers = () if is_found_by_name(value) else type(value).__mro__
            kinds = (*value.__mro__, *makers)
            return not isinstance(value, enum.EnumType) and any(map(_is_stateful, kinds))
        return super()._has_state(value)


def _is_stateful(kind: type) -> bool:
    """Whether the class has VM methods or class variables, and is no module's."""
    return not (is_static(kind) or is_found_by_name(kind)) and any(
        not (name.startswith("__") or hasattr(type(member), "__get__"))
        or (unwrapped(member) is not None and not name.startswith("__annotate"))
        for name, member in vars(kind).items()
        if name != "_abc_impl"
    )
