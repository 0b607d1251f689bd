"""An import hook that runs chosen packages in the VM."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType

from funcvm import _native
from funcvm._loaders import Loader, has_source, in_vm, is_plain


class Finder:
    """Asks the other finders for a module of one of `packages`, and changes its loader."""

    def __init__(self, packages: Sequence[str]) -> None:
        for package in packages:
            if not isinstance(package, str):
                raise TypeError(f"a package name must be a str, not {type(package).__name__}")
            if not all(package.split(".")) or "/" in package or "\\" in package:
                raise ValueError(f"{package!r} is not the absolute name of a package")
        self._prefixes = tuple(f"{package}." for package in packages)

    def covers(self, name: str) -> bool:
        return f"{name}.".startswith(self._prefixes)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.covers(name):
            return None
        for finder in sys.meta_path:
            if isinstance(finder, Finder) or not hasattr(finder, "find_spec"):
                continue
            if spec := finder.find_spec(name, path, target):
                return in_vm(spec)
        return None

    def install(self) -> dict[str, ModuleType]:
        """Start finding modules. Those that CPython has already run are set aside and returned."""
        # The compiler imports what it decodes files with at first use, and that may be covered.
        _native.compile(b"")
        sys.meta_path.insert(0, self)
        return {name: _unregister(name) for name in self._on_host()}

    def check_none_missed(self) -> None:
        """Raise if a hook that was put ahead of this one had CPython compile one of our modules."""
        for name, loader in self._on_host().items():
            if hasattr(loader, "source_to_code") and not is_plain(loader):
                raise ImportError(
                    f"{name!r} ran in CPython, because the import hook that gave it a "
                    f"{type(loader).__name__} came before funcvm's: install that hook first",
                    name=name,
                )

    def _on_host(self) -> dict[str, object]:
        """The loader of each covered module whose source CPython has run."""
        covered = (item for item in list(sys.modules.items()) if self.covers(item[0]))
        specs = {name: getattr(module, "__spec__", None) for name, module in covered}
        return {
            name: spec.loader
            for name, spec in specs.items()
            if spec and has_source(spec) and not isinstance(spec.loader, Loader)
        }


@contextmanager
def importing(package: str, /, *packages: str) -> Iterator[None]:
    """Run these packages and their submodules in the VM, when they are imported in the block.

    What the block imports stays imported. The exception is a package that CPython had already
    imported: the block gets its own copy, and the original is put back afterwards.
    """
    finder = Finder([package, *packages])
    originals = finder.install()
    try:
        yield
        finder.check_none_missed()
    finally:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)
        _restore(originals)


def _unregister(name: str) -> ModuleType:
    module = sys.modules.pop(name)
    parent, _, child = name.rpartition(".")
    # `from parent import child` would find the attribute without asking the import system.
    if parent in sys.modules and vars(sys.modules[parent]).get(child) is module:
        delattr(sys.modules[parent], child)
    return module


def _restore(originals: dict[str, ModuleType]) -> None:
    replaced = Finder(list(originals))
    for name, module in list(sys.modules.items()):
        if replaced.covers(name) and isinstance(getattr(module, "__loader__", None), Loader):
            _unregister(name)
    sys.modules.update(originals)
    for name, module in originals.items():
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).setdefault(child, module)
