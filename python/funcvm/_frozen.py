"""Runs a frozen standard module in the VM, from the file that CPython froze."""

import os
from importlib.machinery import FrozenImporter, ModuleSpec
from types import CodeType

from funcvm import _native
from funcvm._loaders import Loader, loaded


class FrozenLoader(Loader):
    """Tracebacks name the module and show no source, as they do without funcvm."""

    def get_code(self, fullname: str) -> CodeType:
        loaded[self.name] = self.path
        with open(self.path, "rb") as file:
            source = file.read()
        return _native.compile_launcher(source, f"<frozen {self.name}>", "exec", dont_inherit=True)

    def get_source(self, fullname: str) -> None:
        return None


def thawed(spec: ModuleSpec) -> ModuleSpec:
    """Make `spec` load its module in the VM, if it is frozen and its file is there."""
    loader: object = spec.loader
    if loader is FrozenImporter and os.path.isfile(path := spec.loader_state.filename or ""):
        spec.loader = FrozenLoader(spec.name, path, FrozenImporter)
    return spec
