"""A name for each difference between hosts that the Python side has to follow."""

import sys

DEFERS_ANNOTATIONS = sys.version_info >= (3, 14)
"""Functions have `__annotate__`, and `__main__` starts without `__annotations__`."""

DEDENTS_COMMANDS = sys.version_info >= (3, 14)
"""`python -c` removes common indentation."""

SHOWS_COMMAND_SOURCE = sys.version_info >= (3, 13)
"""Tracebacks quote the source given to `python -c`."""

SETS_CACHED = sys.version_info < (3, 15)
"""Modules have `__cached__`."""
