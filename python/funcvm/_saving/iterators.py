"""`itertools.count`, the usual iterator of an endless loop, which later hosts refuse to copy."""

import ast
import itertools
from typing import Any


def count_recipe(counter: Any) -> tuple[Any, ...]:
    """What `__reduce__` would give. Only the counter's `repr` shows its state."""
    try:
        return itertools.count, ast.literal_eval(repr(counter)[len("count") : -1] + ",)")
    except (ValueError, SyntaxError):
        return tuple(counter.__reduce__())
