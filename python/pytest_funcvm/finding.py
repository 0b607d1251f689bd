"""An import hook that runs test modules, their helpers and conftests in the VM."""

import os
import sys
from collections.abc import Sequence
from fnmatch import fnmatch
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import pytest

from funcvm._importing import Finder, find_elsewhere
from funcvm._loaders import has_source, in_vm

# Everything in a folder of this name belongs to the tests.
_FOLDER = "tests"


class TestFinder(Finder):
    """Takes what pytest collects, and what looks like it and is imported before its turn."""

    def __init__(self, config: pytest.Config) -> None:
        super().__init__([])
        self._root = config.rootpath
        self._globs: list[str] = config.getini("python_files")
        self._patterns = ["conftest.py", *map(os.path.basename, self._globs)]
        self._collected: set[Path] = set()
        self._stems = {_FOLDER}
        self.taken: set[str] = set()

    def expect(self, path: Path) -> None:
        self._collected.add(path)
        self._stems.add(path.parent.name if path.stem == "__init__" else path.stem)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = find_elsewhere(name, path, target) if self._may_be_test(name, path) else None
        if not (spec and spec.origin and has_source(spec) and self._is_test(Path(spec.origin))):
            return None
        self.taken.add(spec.origin)
        return in_vm(spec)

    def _may_be_test(self, name: str, path: Sequence[str] | None) -> bool:
        """Spares the other finders from being asked twice about every module."""
        stem = name.rpartition(".")[2]
        if stem in self._stems or any(fnmatch(f"{stem}.py", each) for each in self._patterns):
            return True
        folders = [entry for entry in path or sys.path if _FOLDER in str(entry)]
        return PathFinder.find_spec(stem, folders) is not None

    def _is_test(self, path: Path) -> bool:
        if path.name == "conftest.py" or path in self._collected:
            return True
        # The project may hold its virtual environment.
        is_installed = path.is_relative_to(sys.prefix) and not self._root.is_relative_to(sys.prefix)
        if is_installed or not path.is_relative_to(self._root):
            return False
        folders = (self._root.name, *path.relative_to(self._root).parts)
        # An archive among the tests is their data.
        return (_FOLDER in folders and path.is_file()) or any(map(path.match, self._globs))
