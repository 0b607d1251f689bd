"""An import hook that runs chosen packages in the VM."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from funcvm import _assertions, _native
from funcvm._loaders import Loader, has_source, in_vm, is_plain, loaded


class Finder:
    """Asks the other finders for a module of one of `packages`, and changes its loader."""

    def __init__(self, packages: Sequence[str]) -> None:
        for package in packages:
            if not isinstance(package, str):
                raise TypeError(f"a package name must be a str, not {type(package).__name__}")
            if not all(package.split(".")) or "/" in package or "\\" in package:
                raise ValueError(f"{package!r} is not the absolute name of a package")
        self.packages = list(dict.fromkeys(packages))
        self._prefixes = tuple(f"{package}." for package in packages)

    def covers(self, name: str) -> bool:
        return f"{name}.".startswith(self._prefixes)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        self._overtake_pytest()
        spec = find_elsewhere(name, path, target) if self.covers(name) else None
        return spec and in_vm(spec)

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
        # The compiler imports what it decodes files with at first use, and that may be covered.
        _native.compile(b"")
        sys.meta_path.insert(0, self)
        return {name: _unregister(name) for name in self.on_host()}

    def check_none_missed(self) -> None:
        for name, reason in self.missed().items():
            raise ImportError(reason, name=name)

    def missed(self) -> dict[str, str]:
        """A complaint for each of our modules that a hook ahead of this one had CPython compile."""
        return {
            name: f"{name!r} ran in CPython, because the import hook that gave it a "
            f"{type(loader).__name__} came before funcvm's: install that hook first"
            for name, loader in self.on_host().items()
            if _assertions.is_hook(loader)
            or (hasattr(loader, "source_to_code") and not is_plain(loader))
        }

    def unused(self) -> list[str]:
        """A complaint for each package of which nothing has run in the VM."""
        return [
            f"{package!r} never ran in the VM: no Python source of that name was imported"
            for package in self.packages
            if not modules_in_vm(package)
        ]

    def on_host(self) -> dict[str, object]:
        """The loader of each covered module whose source CPython has run."""
        covered = (item for item in list(sys.modules.items()) if self.covers(item[0]))
        specs = {name: getattr(module, "__spec__", None) for name, module in covered}
        return {
            name: spec.loader
            for name, spec in specs.items()
            if spec and has_source(spec) and not isinstance(spec.loader, Loader)
        }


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


@contextmanager
def importing_afresh(packages: Sequence[str], *, vm: bool) -> Iterator[None]:
    """Give the block its own copy of these packages on one engine, whichever had them before."""
    finder = Finder(packages) if vm else _HostFinder(packages)

    def set_aside() -> dict[str, ModuleType]:
        covered = (item for item in list(sys.modules.items()) if finder.covers(item[0]))
        specs = {name: getattr(module, "__spec__", None) for name, module in covered}
        return {name: _unregister(name) for name, spec in specs.items() if _can_reload(spec)}

    originals = set_aside()
    finder.install()
    try:
        yield
        if vm:
            finder.check_none_missed()
    finally:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)
        set_aside()
        _restore(originals)


class _HostFinder(Finder):
    """Keeps the finders behind it from taking its packages into the VM."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return find_elsewhere(name, path, target) if self.covers(name) else None


def _can_reload(spec: ModuleSpec | None) -> bool:
    """Whether a module is source or a namespace package. An extension may load only once."""
    return spec is not None and (has_source(spec) or spec.origin is None)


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
