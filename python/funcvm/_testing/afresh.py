"""Imports packages anew on one engine, for the length of one run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType

from funcvm._importing import Finder, find_elsewhere, restore, unregister
from funcvm._loaders import has_source


@contextmanager
def importing_afresh(packages: Sequence[str], *, vm: bool) -> Iterator[None]:
    """Give the block its own copy of these packages on one engine, whichever had them before."""
    finder = Finder(packages) if vm else _HostFinder(packages)

    def set_aside() -> dict[str, ModuleType]:
        specs = finder.specs()
        return {name: unregister(name) for name, spec in specs.items() if _can_reload(spec)}

    originals = set_aside()
    finder.install()
    try:
        yield
        if vm:
            finder.check_none_missed()
    finally:
        finder.uninstall()
        set_aside()
        restore(originals)


class _HostFinder(Finder):
    """Keeps the finders behind it from taking its packages into the VM."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return find_elsewhere(name, path, target) if self.covers(name) else None


def _can_reload(spec: ModuleSpec | None) -> bool:
    """Whether a module is source or a namespace package. An extension may load only once."""
    return spec is not None and (has_source(spec) or spec.origin is None)
