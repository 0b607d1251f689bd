"""Loaders that run in the VM the module that another loader has found."""

from __future__ import annotations

import os
import sys
from importlib.machinery import SOURCE_SUFFIXES, FrozenImporter, ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

from funcvm import _assertions, _caching, _native
from funcvm._rebind import rebind, vm_globals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_HOST_GLOBALS = vars(sys.modules[SourceFileLoader.__module__])
# Whoever calls `get_code`, as `runpy` does, hands the result to the builtin `exec`.
_VM_GLOBALS = vm_globals(SourceFileLoader.__module__) | {"compile": _native.compile_launcher}

# The file of each module that has been compiled for the VM, by name.
loaded: dict[str, str] = {}


class Loader(SourceFileLoader):
    """Compiles the source that the original loader reads, and leaves other questions to it."""

    source_to_code = rebind(SourceFileLoader.source_to_code, _VM_GLOBALS)
    exec_module = rebind(SourceFileLoader.exec_module, _VM_GLOBALS)

    def __init__(self, fullname: str, path: str, original: Any) -> None:
        super().__init__(fullname, path)
        self._original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(super().__getattribute__("_original"), name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Libraries tell by a loader's class where a package's files are, as in an archive."""
        return type(self) if isinstance(self._original, type) else self._original.__class__

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.name, self.path, self._original)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self._original.create_module(spec)

    def get_data(self, path: str) -> bytes:
        data: bytes = self._original.get_data(path)
        return data

    def get_resource_reader(self, name: str | None = None) -> Any:
        get_reader = getattr(self._original, "get_resource_reader", None)
        return get_reader and get_reader(name or self.name)

    def path_stats(self, path: str) -> NoReturn:
        """Refuse, which is how a loader says that it neither reads nor writes `.pyc` files."""
        # Every load asks this first. Overriding `get_code` instead would show in tracebacks.
        loaded[self.name] = self.path
        raise OSError("funcvm does not use .pyc files")


class CachingLoader(Loader):
    """Compiles a file only if it has changed since its cache was written."""

    source_to_code = rebind(
        SourceFileLoader.source_to_code,
        _VM_GLOBALS | {"compile": _native.caching_compiler(_caching)},
    )


class FrozenLoader(Loader):
    """Compiles the file that CPython froze. As without funcvm, tracebacks show no source."""

    def get_code(self, fullname: str) -> CodeType:
        loaded[self.name] = self.path
        with open(self.path, "rb") as file:
            source = file.read()
        return _native.compile_launcher(source, f"<frozen {self.name}>", "exec", dont_inherit=True)

    def get_source(self, fullname: str) -> None:
        return None


class AssertionLoader(Loader):
    """Stands in for pytest's loader, which has no `get_code` to follow and keeps its own cache."""

    def source_to_code(self, data: Any, path: Any, *_: Any, **__: Any) -> Any:  # type: ignore[override]
        __tracebackhide__ = True
        _assertions.note_rewritten(self._original, self.name, path)
        tree = _assertions.rewritten(data, path, self._original.config)
        return _native.compile_launcher(tree, path, "exec", dont_inherit=True)


class RewritingLoader(Loader):
    """Lets the original loader do all its work, but with our compilation of what it compiles."""

    def is_package(self, fullname: str) -> Any:
        return self._original.is_package(fullname)

    def get_source(self, fullname: str) -> Any:
        return self._original.get_source(fullname)

    def get_code(self, fullname: str) -> CodeType:
        return self._recompile(self._get_host_code(), fullname)

    def exec_module(self, module: ModuleType) -> None:
        get_host_code, was_asked = self._get_host_code(), False

        def get_code(fullname: str) -> Any:
            nonlocal was_asked
            if fullname != self.name:
                return get_host_code(fullname)
            was_asked = True
            return self._recompile(get_host_code, fullname)

        with _Override(self._original, "get_code", get_code, self._refuse):
            self._original.exec_module(module)
        if not was_asked:
            self._refuse("ran the module without calling its get_code()")

    def _get_host_code(self) -> Any:
        return getattr(self._original, "get_code", None) or self._refuse("has no get_code()")

    def _recompile(self, get_host_code: Any, fullname: str) -> CodeType:
        from funcvm._recompiling import recompile

        loaded[self.name] = self.path
        with _Override(self._original, "path_stats", self.path_stats, self._refuse):
            code = recompile(lambda: get_host_code(fullname))
        return code or self._refuse("gives bytecode that it did not just get from compile()")

    def _refuse(self, reason: str) -> NoReturn:
        loader = type(self._original).__name__
        message = f"{self.name!r} cannot run in funcvm: its loader, {loader}, {reason}"
        raise ImportError(message, name=self.name, path=self.path)


class _Override:
    """Replaces a method of this one loader for the length of a block."""

    def __init__(self, loader: Any, name: str, method: object, refuse: Any) -> None:
        if not hasattr(loader, "__dict__"):
            refuse("has no __dict__")
        self._loader, self._name, self._method = loader, name, method
        self._before = vars(loader).get(name)

    def __enter__(self) -> None:
        setattr(self._loader, self._name, self._method)

    def __exit__(self, *_: object) -> None:
        if self._before is not None:
            setattr(self._loader, self._name, self._before)
        elif self._name in vars(self._loader):
            delattr(self._loader, self._name)


def has_source(spec: ModuleSpec) -> bool:
    is_source_file = (spec.origin or "").endswith(tuple(SOURCE_SUFFIXES))
    return spec.loader is not None and (is_source_file or hasattr(spec.loader, "source_to_code"))


def is_plain(loader: object) -> bool:
    """Whether a loader compiles and runs just what it reads, in the standard library's way."""
    if type(loader).__module__ == "zipimport":
        return True
    methods = (
        getattr(loader, name, None) for name in ("exec_module", "get_code", "source_to_code")
    )
    return all(getattr(method, "__globals__", None) is _HOST_GLOBALS for method in methods)


def thawed(spec: ModuleSpec) -> ModuleSpec:
    """Make `spec` load its module in the VM, if it is frozen and its file is there."""
    loader: object = spec.loader
    if loader is FrozenImporter and os.path.isfile(path := spec.loader_state.filename or ""):
        spec.loader = FrozenLoader(spec.name, path, FrozenImporter)
    return spec


def _is_needed_to_recompile(name: str) -> bool:
    """A hook may rewrite the very modules that `_recompiling` is in the middle of importing."""
    module = sys.modules.get("funcvm._recompiling")
    is_unfinished = module is not None and not hasattr(module, "recompile")
    return is_unfinished and name.partition(".")[0] in sys.stdlib_module_names


def in_vm(spec: ModuleSpec) -> ModuleSpec:
    """Make `spec` load its module in the VM, if the module has source."""
    if has_source(spec) and not isinstance(spec.loader, Loader):
        kind = Loader if spec.origin and is_plain(spec.loader) else RewritingLoader
        # Any other loader may have its reasons to keep what it reads off the disk.
        if kind is Loader and type(spec.loader) is SourceFileLoader:
            kind = CachingLoader
        elif _assertions.is_hook(spec.loader):
            kind = AssertionLoader
        elif kind is RewritingLoader and _is_needed_to_recompile(spec.name):
            return spec
        spec.loader = kind(spec.name, spec.origin or "<unknown>", spec.loader)
    return spec
