"""An import hook that runs chosen packages in the VM."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SOURCE_SUFFIXES, ModuleSpec, SourceFileLoader
from types import ModuleType
from typing import Any

from funcvm import _native
from funcvm._rebind import rebind, vm_globals

_LOADER_GLOBALS = vm_globals(SourceFileLoader.__module__)


class Loader(SourceFileLoader):
    """Compiles and runs in the VM the source that another loader has found."""

    source_to_code = rebind(SourceFileLoader.source_to_code, _LOADER_GLOBALS)
    exec_module = rebind(SourceFileLoader.exec_module, _LOADER_GLOBALS)

    def __init__(self, fullname: str, path: str, reader: Any) -> None:
        super().__init__(fullname, path)
        self._reader = reader

    def get_data(self, path: str) -> bytes:
        data: bytes = self._reader.get_data(path)
        return data

    def get_resource_reader(self, name: str | None = None) -> Any:
        return self._reader.get_resource_reader(name or self.name)

    def path_stats(self, path: str) -> Any:
        """Refuse, which is how a loader says that it neither reads nor writes `.pyc` files."""
        raise OSError("funcvm does not cache bytecode")


def has_source(spec: ModuleSpec) -> bool:
    is_source_file = (spec.origin or "").endswith(tuple(SOURCE_SUFFIXES))
    return is_source_file and hasattr(spec.loader, "get_data")


def in_vm(spec: ModuleSpec) -> ModuleSpec:
    """Make `spec` load its module in the VM, if the module has source."""
    if spec.origin and has_source(spec) and not isinstance(spec.loader, Loader):
        spec.loader = Loader(spec.name, spec.origin, spec.loader)
    return spec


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
        return {
            name: _unregister(name)
            for name, module in list(sys.modules.items())
            if self.covers(name) and _ran_on_host(module)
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
    finally:
        if finder in sys.meta_path:
            sys.meta_path.remove(finder)
        _restore(originals)


def _ran_on_host(module: object) -> bool:
    spec = getattr(module, "__spec__", None)
    return spec is not None and has_source(spec) and not isinstance(spec.loader, Loader)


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
