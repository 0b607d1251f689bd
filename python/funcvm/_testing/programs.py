"""Compares a whole program on the two engines."""

import builtins
import contextlib
import gc
import io
import linecache
import sys
import textwrap
import types
from collections.abc import Iterable, Iterator
from typing import Any

from funcvm import _native
from funcvm._importing import Finder
from funcvm._loaders import Loader
from funcvm._report import differences
from funcvm._testing.afresh import importing_afresh
from funcvm._testing.observing import Observer

_Raises = type[BaseException] | tuple[type[BaseException], ...]


def assert_same_behavior(
    source: str | bytes,
    *,
    filename: str = "<program>",
    raises: _Raises | None = None,
    include: str | Iterable[str] = (),
) -> str:
    """Run `source` in CPython and in funcvm, and raise AssertionError with a diff if they differ.

    The runs are compared by stdout, stderr, warnings, and any uncaught exception's type, message,
    lines and causes. The program must get to its end, or else raise what `raises` names. The
    packages in `include` run on the same engine as the program, which must import them.

    Each run is `__main__` in a new namespace, in this process. A string that starts with
    indentation is dedented. Returns what the program printed to stdout.
    """
    __tracebackhide__ = True
    if not isinstance(source, str | bytes):
        hint = ": to compare a function, use assert_same_call" if callable(source) else ""
        raise TypeError(f"source must be str or bytes, not {type(source).__name__}{hint}")
    if not source.strip():
        raise ValueError("source is empty, so there is nothing to compare")
    expected = _exception_classes(raises)
    packages = Finder([include] if isinstance(include, str) else list(include)).packages
    if isinstance(source, str) and source.lstrip("\n").startswith((" ", "\t")):
        source = textwrap.dedent(source)

    observer = Observer(filename)
    host, vm = (_Run(source, filename, packages, observer, vm=vm) for vm in (False, True))
    was_interrupted = KeyboardInterrupt in (host.ending, vm.ending)
    if was_interrupted and not issubclass(KeyboardInterrupt, expected):
        raise KeyboardInterrupt
    if report := differences(host.aspects, vm.aspects):
        raise AssertionError(f"funcvm and CPython behave differently\n{report}")
    if host.ending and not issubclass(host.ending, expected):
        raise AssertionError(
            "the program did not get to its end on either engine; if that is meant, "
            f"pass raises={host.ending.__name__}\n{host.aspects['exception']}"
        )
    if expected and not host.ending:
        names = " or ".join(each.__name__ for each in expected)
        raise AssertionError(f"the program did not raise {names} on either engine")
    for package in vm.not_in_vm:
        raise AssertionError(f"{package!r} never ran in the VM: the program did not import it")
    return host.aspects["stdout"]


def _exception_classes(raises: Any) -> tuple[type[BaseException], ...]:
    classes = () if raises is None else raises if isinstance(raises, tuple) else (raises,)
    if not all(isinstance(each, type) and issubclass(each, BaseException) for each in classes):
        raise TypeError(f"raises must be an exception class or a tuple of them, not {raises!r}")
    return classes


class _Run:
    """What a program did on one engine."""

    def __init__(
        self, source: str | bytes, filename: str, packages: list[str], observer: Observer, vm: bool
    ) -> None:
        engine: Any = _native if vm else builtins
        self.aspects = {"exception": ""}
        self.ending: type[BaseException] | None = None
        with (
            importing_afresh(packages, vm=vm) if packages else contextlib.nullcontext(),
            _as_main(source, filename) as namespace,
            observer.watching(self.aspects),
        ):
            try:
                engine.exec(engine.compile(source, filename, "exec", dont_inherit=True), namespace)
            except BaseException as error:
                self.aspects["exception"], self.ending = observer.describe(error), type(error)
            self.not_in_vm = [package for package in packages if not _is_in_vm(package)]


def _is_in_vm(package: str) -> bool:
    modules = filter(Finder([package]).covers, list(sys.modules))
    return any(
        isinstance(getattr(sys.modules[name], "__loader__", None), Loader) for name in modules
    )


@contextlib.contextmanager
def _as_main(source: str | bytes, filename: str) -> Iterator[dict[str, Any]]:
    """A namespace that `pickle`, `inspect` and the like take for that of the running script."""
    real_main = sys.modules["__main__"]
    sys.modules["__main__"] = module = types.ModuleType("__main__")
    vars(module).update(__builtins__=builtins, __file__=filename)
    if isinstance(source, str):
        lines = io.StringIO(source, newline=None).readlines()
        linecache.cache[filename] = (len(source), None, lines, filename)
    try:
        yield vars(module)
    finally:
        sys.modules["__main__"] = real_main
        linecache.cache.pop(filename, None)
        # Finalizers must not print in the middle of the next run, or after the last.
        with Observer(filename).watching({}):
            vars(module).clear()
            gc.collect()
