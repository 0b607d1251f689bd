"""The files that compiled modules are kept in. The extension judges what is in them."""

import sys
from _io import open_code
from importlib.machinery import BYTECODE_SUFFIXES, SourceFileLoader

SUFFIX = ".funcvm"

# `importlib.util` has this too, but takes time to import.
_pyc_of = sys.modules[SourceFileLoader.__module__].cache_from_source


def _cache_of(source: str) -> str:
    """Beside the `.pyc` file, whose name follows the host's series, `-O` and the cache prefix."""
    pyc: str = _pyc_of(source)
    return pyc.removesuffix(BYTECODE_SUFFIXES[0]) + SUFFIX


def read(source: str) -> bytes | None:
    try:
        with open_code(_cache_of(source)) as file:
            return file.read()
    # The second is for a host that keeps no caches, and the third for a file that is far too long.
    except (OSError, NotImplementedError, MemoryError):
        return None


def write(source: str, data: bytes) -> None:
    """As the host writes its own: atomically, with the source's permissions, or not at all."""
    if not sys.dont_write_bytecode and sys.implementation.cache_tag is not None:
        SourceFileLoader("", source)._cache_bytecode(source, _cache_of(source), data)  # type: ignore[attr-defined]
