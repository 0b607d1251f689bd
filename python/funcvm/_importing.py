"""An import hook that runs chosen packages, or every module, in the VM.

It imports next to nothing, not even `typing`. Whatever it did import would slow the start of every
program, and be in CPython before the hook could take it.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

from funcvm import _assertions
from funcvm._loaders import Loader, has_source, in_vm, is_plain, loaded, thawed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Sequence
    from contextlib import AbstractContextManager
    from types import ModuleType

EVERYTHING = "*"
"""In place of a package: every module that is imported from now on."""

# `types` learns the host's classes from samples, as in `type(lambda: None)`.
_KEPT_ON_HOST = ("funcvm", "pytest_funcvm", "types")


class Finder:
    """Asks the other finders for a module of one of `packages`, and changes its loader."""

    def __init__(self, packages: Sequence[str]) -> None:
        for package in packages:
            if not isinstance(package, str):
                raise TypeError(f"a package name must be a str, not {type(package).__name__}")
            is_name = all(package.split(".")) and {*package}.isdisjoint("/\\*")
            if not is_name and package != EVERYTHING:
                raise ValueError(f"{package!r} is not the absolute name of a package")
        self.packages = list(dict.fromkeys(packages))
        self._prefixes = tuple(f"{package}." for package in packages)
        self.takes_everything = EVERYTHING in packages
        self._earlier = {*sys.modules} if self.takes_everything else set()

    def covers(self, name: str) -> bool:
        return self._names(name) or (self.takes_everything and not _is_kept_on_host(name))

    def _names(self, name: str) -> bool:
        return f"{name}.".startswith(self._prefixes)

    def specs(self) -> dict[str, ModuleSpec | None]:
        """Of the covered modules that are imported. `EVERYTHING` leaves the earlier ones alone."""
        return {
            name: _spec_of(module)
            for name, module in list(sys.modules.items())
            if self._names(name) or (name not in self._earlier and self.covers(name))
        }

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        self._overtake_pytest()
        spec = find_elsewhere(name, path, target) if self.covers(name) else None
        return spec and in_vm(thawed(spec) if self.takes_everything else spec)

    def find_distributions(self, context: object = None) -> tuple[()]:
        """None. But pytest asks this after it has put its hook first, and before any plugin."""
        self._overtake_pytest()
        return ()

    def _overtake_pytest(self) -> None:
        finders = sys.meta_path
        for place, finder in enumerate(finders):
            if finder is self:
                return
            if _assertions.is_hook(finder) and self in finders:
                finders.remove(self)
                finders.insert(place, self)
                return

    def install(self) -> dict[str, ModuleType]:
        """Start finding modules. Those that CPython has already run are set aside and returned."""
        sys.meta_path.insert(0, self)
        return {name: unregister(name) for name in self.on_host() if self._names(name)}

    def uninstall(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def check_none_missed(self) -> None:
        for name, reason in self.missed().items():
            raise ImportError(reason, name=name)

    def missed(self) -> dict[str, str]:
        """A complaint for each of our modules that a hook ahead of this one had CPython compile.

        A whole program cannot install its own hooks first, so they may take what is not named.
        """
        return {
            name: f"{name!r} ran in CPython, because the import hook that gave it a "
            f"{type(loader).__name__} came before funcvm's: install that hook first"
            for name, loader in self.on_host().items()
            if _assertions.is_hook(loader)
            or (self._names(name) and hasattr(loader, "source_to_code") and not is_plain(loader))
        }

    def unused(self) -> list[str]:
        """A complaint for each package of which nothing has run in the VM."""
        return [
            f"{package!r} never ran in the VM: no Python source of that name was imported"
            for package in self.packages
            if package != EVERYTHING and not modules_in_vm(package)
        ]

    def on_host(self) -> dict[str, object]:
        """The loader of each covered module whose source CPython has run."""
        return {
            name: spec.loader
            for name, spec in self.specs().items()
            if spec and has_source(spec) and not isinstance(spec.loader, Loader)
        }


def _is_kept_on_host(name: str) -> bool:
    return name.partition(".")[0] in _KEPT_ON_HOST


def _spec_of(module: object) -> ModuleSpec | None:
    """A lazy module would load if it were asked for an attribute in the usual way."""
    try:
        spec = object.__getattribute__(module, "__spec__")
    except AttributeError:
        return None
    return spec if isinstance(spec, ModuleSpec) else None


def forget_own_imports(known: Container[str]) -> None:
    """Let a program import afresh the Python modules that only funcvm has needed so far.

    `known` has the names of those that were there before funcvm. It goes on using its own copies.
    """
    specs = {name: _spec_of(module) for name, module in sys.modules.items() if name not in known}
    packages = {
        name
        for name, spec in specs.items()
        if spec and (has_source(spec) or spec.origin == "frozen") and not _is_kept_on_host(name)
    }
    for name in specs:
        if name.partition(".")[0] in packages:
            del sys.modules[name]


def find_elsewhere(
    name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    """What the import system would find without funcvm."""
    for finder in list(sys.meta_path):
        if isinstance(finder, Finder) or not hasattr(finder, "find_spec"):
            continue
        if spec := finder.find_spec(name, path, target):
            return spec
    return _find_from_inside(name, path)


def _find_from_inside(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """In its `importlib` mode, pytest looks for a package in the package's own folder.

    If no finder answers, it loads the package without any.
    """
    parent, _, child = name.rpartition(".")
    if not path or path is getattr(sys.modules.get(parent), "__path__", None):
        return None
    home, folder = os.path.split(next(iter(path)))
    return PathFinder.find_spec(name, [home]) if folder == child else None


def modules_in_vm(package: str) -> list[str]:
    """The modules of a package that have been compiled for the VM."""
    return sorted(filter(Finder([package]).covers, list(loaded)))


def installed_finders() -> list[Finder]:
    return [finder for finder in sys.meta_path if isinstance(finder, Finder)]


def importing(package: str, /, *packages: str) -> AbstractContextManager[None]:
    """Run these packages and their submodules in the VM, when they are imported in the block.

    What the block imports stays imported. The exception is a package that CPython had already
    imported: the block gets its own copy, and the original is put back afterwards.

    The name "*" stands for every module that has not been imported yet.
    """
    return _Block([package, *packages])


class _Block:
    def __init__(self, packages: Sequence[str]) -> None:
        self._packages = packages
        self._entries: list[tuple[Finder, dict[str, ModuleType]]] = []

    def __enter__(self) -> None:
        finder = Finder(self._packages)
        self._entries.append((finder, finder.install()))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        finder, originals = self._entries.pop()
        try:
            if kind is None:
                finder.check_none_missed()
        finally:
            finder.uninstall()
            restore(originals)


def unregister(name: str) -> ModuleType:
    module = sys.modules.pop(name)
    parent, _, child = name.rpartition(".")
    # `from parent import child` would find the attribute without asking the import system.
    if parent in sys.modules and vars(sys.modules[parent]).get(child) is module:
        delattr(sys.modules[parent], child)
    return module


def restore(originals: dict[str, ModuleType]) -> None:
    replaced = Finder(list(originals))
    for name, module in list(sys.modules.items()):
        if replaced.covers(name) and isinstance(getattr(module, "__loader__", None), Loader):
            unregister(name)
    sys.modules.update(originals)
    for name, module in originals.items():
        parent, _, child = name.rpartition(".")
        if parent in sys.modules:
            vars(sys.modules[parent]).setdefault(child, module)
