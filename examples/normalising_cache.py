"""A cache that knows `area(3)`, `area(3, 2)` and `area(height=2, width=3)` to be one call."""

import functools
from collections.abc import Callable, Hashable
from typing import ParamSpec, TypeVar

import funcvm

P = ParamSpec("P")
R = TypeVar("R")


def cache(function: Callable[P, R]) -> Callable[P, R]:
    key_of = funcvm.Binder(function).key
    results: dict[Hashable, R] = {}

    @functools.wraps(function)
    def cached(*args: P.args, **kwargs: P.kwargs) -> R:
        key = key_of(*args, **kwargs)
        if key not in results:
            results[key] = function(*args, **kwargs)
        return results[key]

    return cached


computed = []


@cache
def area(width: int, height: int = 2) -> int:
    computed.append((width, height))
    return width * height


if __name__ == "__main__":
    areas = [area(3), area(3, 2), area(height=2, width=3), area(4)]
    print(f"{areas}: {len(areas)} calls, {len(computed)} computed")
