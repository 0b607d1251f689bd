"""What an execution owns besides its frames. It is in place during a turn, and put aside after."""

import contextvars
import itertools
import sys
import threading
import time
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

from funcvm import _homes
from funcvm._functions import inner_code
from funcvm._homes import Owner
from funcvm._settings import SETTINGS, was_seeded

_LARGEST_BASELINE = 2000
"""Data with more parts than this is not read at the start, and so counts as changed."""

_GETTERS = [setting.get for setting in SETTINGS.values()]
_SEEDING_NAMES = frozenset({"seed", "setstate", "set_state"})
_IN_PLACE = threading.RLock()
"""Held while variables are in place, as the threads of a process share their modules."""
_AT_WORK: "weakref.WeakKeyDictionary[Belongings, list[dict[str, Any]]]" = (
    weakref.WeakKeyDictionary()
)
"""For each unfinished execution, the globals of the user's modules that it changes in place."""


class Belongings:
    def __init__(self) -> None:
        self.inherited = contextvars.copy_context()
        self.context = self.inherited.copy()
        self.settings: dict[str, Any] = {}
        self.replaced: dict[str, Any] = {}
        """What each setting was when the execution changed it. To change it back gives it up."""
        self.modules: dict[str, ModuleType] = {}
        """The user's own that it was the first to import."""
        self.variables: dict[tuple[int, str], tuple[Owner, Any]] = {}
        """A copy's own values of variables in the script or a module, by owner and name."""
        self.baseline: dict[str, int | None] = {}
        """Digests of the data that its function's module had at the start."""
        self.may_seed = False
        """Seeding again with the caller's own seed leaves no trace, so the code has to tell."""
        self.kept: list[object] = []
        """Copies of what the original only referred to weakly."""
        self._busy = threading.Lock()
        if (decimal := sys.modules.get("decimal")) and hasattr(decimal, "getcontext"):
            self.context.run(decimal.setcontext, decimal.getcontext().copy())

    def begin(self, code: Any, namespace: dict[str, Any]) -> None:
        """Notes what there is to know before the first step."""
        codes = [code]
        for each in codes:
            codes += inner_code(each)
        self.may_seed = any(not _SEEDING_NAMES.isdisjoint(each.co_names) for each in codes)
        is_module = _homes.module_of(namespace) and not _homes.is_script(namespace)
        if is_module and _homes.is_users_own(namespace):
            self._work_in(namespace)
            for variable in _homes.variables(namespace):
                value = _homes.read(*variable)
                self.baseline[_homes.full_name(*variable)] = _homes.digest(value, _LARGEST_BASELINE)

    def _work_in(self, namespace: dict[str, Any]) -> None:
        _AT_WORK.setdefault(self, []).append(namespace)

    def claim(self, namespace: dict[str, Any]) -> bool:
        """Takes up a module's own variables, unless an unfinished execution is using them."""
        is_free = not any(each is namespace for used in [*_AT_WORK.values()] for each in used)
        if is_free:
            self._work_in(namespace)
        return is_free

    def stop_work(self) -> None:
        _AT_WORK.pop(self, None)

    def own(self, owner: Owner, name: str, value: object) -> None:
        self.variables[id(owner), name] = owner, value

    def during(self, turn: Callable[..., Any], *arguments: object) -> Any:
        """Makes a call with all of this in place."""
        if not self._busy.acquire(blocking=False):
            raise ValueError("the execution is already running")
        try:
            if not self.variables:
                return self._with_settings(turn, arguments)
            with _IN_PLACE:
                self._exchange_variables()
                try:
                    return self._with_settings(turn, arguments)
                finally:
                    self._exchange_variables()
        finally:
            self._busy.release()

    def _exchange_variables(self) -> None:
        for key, (owner, value) in self.variables.items():
            if (other := _homes.read(owner, key[1])) is not value:
                self.variables[key] = owner, other
                _homes.write(owner, key[1], value)

    def _with_settings(self, turn: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        outer = [get() for get in _GETTERS]
        displaced = {name: sys.modules.get(name) for name in self.modules}
        sys.modules.update(self.modules)
        for name, own in self.settings.items():
            SETTINGS[name].put(own)
        count, began = len(sys.modules), time.monotonic()
        try:
            return self.context.run(turn, *arguments)
        finally:
            inner = [get() for get in _GETTERS]
            if self.settings or inner != outer:
                self._put_settings_aside(outer, inner, time.monotonic() - began)
            if displaced or len(sys.modules) > count:
                self._put_modules_aside(displaced, len(sys.modules) - count)

    def _put_settings_aside(self, outer: list[Any], inner: list[Any], seconds: float) -> None:
        for (name, setting), before, after in zip(SETTINGS.items(), outer, inner, strict=True):
            if name not in self.settings:
                if after == before:
                    continue
                if not setting.is_generator:
                    self.replaced[name] = before
                elif not ((self.may_seed and before) or was_seeded(before, after, seconds)):
                    continue
            self.settings[name] = after
            if name in self.replaced and after == self.replaced[name]:
                del self.settings[name], self.replaced[name]
            setting.put(before)

    def _put_modules_aside(self, displaced: dict[str, Any], added: int) -> None:
        new = dict(itertools.islice(reversed(sys.modules.copy().items()), max(added, 0)))
        own = {name for name in new if name.partition(".")[0] in (*new, *displaced)}
        foreign = {name.partition(".")[0] for name in own if not _can_own(new[name])}
        self.modules = {
            name: sys.modules.pop(name)
            for name in (*displaced, *reversed(new))
            if name in sys.modules
            and (name in displaced or (name in own and name.partition(".")[0] not in foreign))
        }
        sys.modules.update({name: module for name, module in displaced.items() if module})

    def bequeath(self) -> None:
        """At the end its modules stay imported, as those of any call do, unless others are."""
        self.stop_work()
        for name, module in [*self.modules.items()]:
            if sys.modules.setdefault(name, module) is module:
                del self.modules[name]


def _can_own(module: object) -> bool:
    """An extension cannot be imported twice, and another thread may be in the middle of one."""
    if type(module) is not ModuleType or not _homes.is_users_own(vars(module)):
        return False
    is_unfinished = getattr(module.__spec__, "_initializing", False)
    is_source = (vars(module).get("__file__") or ".py").endswith(".py")
    return is_source and not (is_unfinished and threading.active_count() > 1)
