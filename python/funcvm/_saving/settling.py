"""What recipes call to give a forked or loaded execution its belongings.

Saved state names these functions, so their names and parameters are part of the format.
"""

import contextvars
import importlib
import sys
from types import ModuleType
from typing import Any, Literal

from funcvm import _homes
from funcvm._execution import Execution
from funcvm._homes import ABSENT, Owner
from funcvm._saving import building, loading

Claim = Literal["fresh", "free", "busy"]
"""The load has just imported the module; or it was there; or another execution is working in it."""
Leave = tuple[Claim, tuple[int, ...]]
"""What lets a load change a module's variable: a fresh module, or a free one in which the variable
has one of these digests, which are those of its saved value and its value at the start."""


def begin(execution: Execution, baseline: dict[str, int | None], may_seed: bool) -> None:
    belongings = execution._belongings
    belongings.context = contextvars.Context()
    belongings.baseline, belongings.may_seed = baseline, may_seed


def claim(execution: Execution, name: str) -> Claim:
    is_fresh = name not in sys.modules
    if not execution._belongings.claim(vars(importlib.import_module(name))):
        return "busy"
    return "fresh" if is_fresh else "free"


def script_globals(classes: list[str], entries: dict[str, Any]) -> dict[str, Any]:
    """The running script's if it has these classes, whose methods use them. Otherwise new ones."""
    namespace: dict[str, Any] = vars(building.script())
    has_classes = all(issubclass(type(namespace.get(name)), type) for name in classes)
    return namespace if has_classes else loading.new_globals(entries)


def _may_change(owner: Owner, name: str, leave: Leave) -> bool:
    state, digests = leave
    return state == "fresh" or (
        state == "free" and _homes.digest(_homes.read(owner, name)) in digests
    )


def container(owner: Owner, name: str, leave: Leave, kind: type) -> Any:
    """The module's own container or instance if that may be refilled, or else a new one."""
    live = _homes.read(owner, name)
    return live if type(live) is kind and _may_change(owner, name, leave) else building.bare(kind)


def refill(container: Any, contents: Any) -> None:
    if type(container) in (list, dict, set):
        container.clear()
    building.fill(container, contents)


def variable(
    execution: Execution, owner: Owner, name: str, leave: Leave | None, *held: Any
) -> None:
    """Gives a variable its value: for all, if no live state is lost, or else for the execution."""
    value = held[0] if held else ABSENT
    is_new = building.is_blank(owner) if isinstance(owner, type) else not _homes.module_of(owner)
    is_in_place = leave and leave[0] != "busy" and _homes.read(owner, name) is value
    if is_new or is_in_place or (leave and _may_change(owner, name, leave)):
        _homes.write(owner, name, value)
    else:
        execution._belongings.own(owner, name, value)


def surroundings(
    execution: Execution,
    modules: dict[str, ModuleType],
    settings: dict[str, Any],
    replaced: dict[str, Any],
) -> None:
    belongings = execution._belongings
    belongings.modules, belongings.settings, belongings.replaced = modules, settings, replaced


def context(
    execution: Execution, values: list[tuple[Any, Any, bool]], decimal_context: Any, kept: list[Any]
) -> None:
    """A variable that was not saved has the value that it has for whoever loads it."""
    belongings = execution._belongings
    for each, value in belongings.inherited.items():
        belongings.context.run(each.set, value)
    for each, value, is_inherited in values:
        belongings.context.run(each.set, value)
        if is_inherited:
            belongings.inherited.run(each.set, value)
        elif each in belongings.inherited:
            belongings.inherited.run(each.set, ABSENT)
    if decimal := sys.modules.get("decimal"):
        own = decimal_context or decimal.getcontext().copy()
        belongings.context.run(decimal.setcontext, own)
    belongings.kept = kept


def token(execution: Execution, is_used: bool, each: Any, *old: object) -> object:
    """The variable is left with no value, unless the token would take its value away."""

    def make() -> object:
        first = each.set(*old or [None])
        made = each.set(None) if old else first
        if is_used:
            each.reset(made)
        if old:
            each.reset(first)
        return made

    return execution._belongings.context.run(make)
