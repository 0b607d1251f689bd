"""Moves a test that has the `funcvm` marker to the engine whose turn it is."""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from funcvm._counterparts import on_engine

_UNDO = pytest.StashKey[Callable[[], None]]()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, object, object]:
    # This comes first, since the plugins for `async` tests wrap the function that they find.
    problem = _move(item) if item.get_closest_marker("funcvm") else None
    result = yield
    if problem:
        pytest.fail(f"the funcvm marker cannot run this test on both engines: {problem}", False)
    return result


def pytest_runtest_teardown(item: pytest.Item) -> None:
    if undo := item.stash.get(_UNDO, None):
        undo()


def _move(item: Any) -> str | None:
    """Returns what stands in the way, if anything."""
    engine = item.callspec.params.get("funcvm_engine") if hasattr(item, "callspec") else None
    if engine is None:
        return "pytest does not parametrize it; use --funcvm-compare"
    holder, name = item, "obj"
    if hasattr(item.obj, "hypothesis"):
        holder, name = item.obj.hypothesis, "inner_test"
    original = getattr(holder, name)
    try:
        setattr(holder, name, on_engine(original, vm=engine == "funcvm"))
    except (OSError, TypeError, ValueError) as error:
        return str(error)
    item.stash[_UNDO] = lambda: setattr(holder, name, original)
    return None
