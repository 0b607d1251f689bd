"""Remembers the source of what VM code has CPython compile, so that its code can be adopted."""

from _weakref import ref

# This loads with the extension, and so imports nothing that takes time.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

# By identity, since code objects that are equal may come from different sources.
_sources: dict[int, tuple[object, str | bytes]] = {}


def remember(module: "CodeType", source: object) -> None:
    """Note the source of each function in `module`, for as long as its code lives."""
    pending = [module]
    while pending and isinstance(source, str | bytes):
        for code in pending.pop().co_consts:
            if type(code) is type(module):
                _note(code, source)
                pending.append(code)


def _note(code: "CodeType", source: str | bytes) -> None:
    key, forget = id(code), _sources.pop
    _sources[key] = ref(code, lambda _: forget(key)), source


def source_of(code: "CodeType") -> str | bytes | None:
    return _sources[id(code)][1] if id(code) in _sources else None
