"""What funcvm knows of pytest's assertion rewriting. Importing this does not import pytest."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The global that rewritten assertions use.
HELPER = "@pytest_ar"

_REWRITER = "_pytest.assertion.rewrite"


def is_hook(candidate: object) -> bool:
    """Whether this is pytest's import hook, which is both a finder and a loader."""
    return isinstance(candidate, getattr(sys.modules.get(_REWRITER), "AssertionRewritingHook", ()))


def rewritten(source: bytes, filename: str, config: object) -> Any:
    """The syntax tree of a module, with assertions that explain themselves."""
    import ast

    __tracebackhide__ = True
    tree = ast.parse(source, filename)
    sys.modules[_REWRITER].rewrite_asserts(tree, source, filename, config)
    return tree


def note_rewritten(hook: Any, name: str, filename: str) -> None:
    """Without this the hook finds no resources for the module, and warns that it missed it."""
    from pathlib import Path

    hook._rewritten_names[name] = Path(filename)
