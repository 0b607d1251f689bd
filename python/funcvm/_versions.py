"""A name for each difference between hosts that the Python side has to follow."""

import sys

DEFERS_ANNOTATIONS = sys.version_info >= (3, 14)
"""Functions have `__annotate__`, and `__main__` starts without `__annotations__`."""

DEDENTS_COMMANDS = sys.version_info >= (3, 14)
"""`python -c` removes common indentation."""

SHOWS_COMMAND_SOURCE = sys.version_info >= (3, 13)
"""Tracebacks quote the source given to `python -c`."""

REPORTS_ENCODING_PROBLEM = sys.version_info < (3, 14, 7)
"""For a file that cannot be read in its declared encoding, `python` says only that."""

SETS_CACHED = sys.version_info < (3, 15)
"""Modules have `__cached__`."""

HAS_PLACEHOLDER = sys.version_info >= (3, 14)
"""A partial can leave a gap among its arguments, with `functools.Placeholder`."""

PARTIALMETHOD_ATTRIBUTE = "__partialmethod__" if sys.version_info >= (3, 13) else "_partialmethod"
"""Leads to a `partialmethod` from the function that its class gives for it."""

COMPENSATES_SUMS = sys.version_info >= (3, 12)
"""`sum` keeps what rounding takes from a total of floats, and adds it at the end."""

COMPENSATES_ALL_SUMS = sys.version_info >= (3, 14)
"""It does so for complex numbers too, and for ints among floats."""

TUPLE_ASKS_FOR_LENGTH = sys.version_info < (3, 14)
"""`tuple` asks an iterable how many items it has."""

LOCKS_CACHED_PROPERTIES = sys.version_info < (3, 12)
"""A `cached_property` holds a lock while it calls its function."""
