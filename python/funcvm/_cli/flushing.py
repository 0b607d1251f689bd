"""Gets what a stopped program has written into its files, without going on with the program."""

import gc
import sys
from _io import _IOBase
from _thread import allocate_lock, start_new_thread
from collections.abc import Iterable
from types import FrameType
from typing import Any

# These keep data back until they are closed. Each may write into one that comes after it.
_WRAPPERS = (
    "logging.handlers.MemoryHandler",
    "tarfile.TarFile",
    "gzip.GzipFile",
    "bz2.BZ2File",
    "lzma.LZMAFile",
    "compression.zstd._zstdfile.ZstdFile",
    "zipfile._ZipWriteFile",
    "zipfile.ZipFile",
)
# How many seconds one file may take. A pipe that nobody reads would take for ever.
_PATIENCE = 2
# The packages whose code may run. Ours stands between the program and its standard streams.
_TRUSTED = sys.stdlib_module_names | {"funcvm"}


class _Refused(BaseException):
    """Is raised in place of code that may be the program's."""


def flush_files() -> list[str]:
    """Flush every open file of the process, and describe those for which that failed."""
    gc.unfreeze()
    objects = gc.get_objects()
    files = [each for each in objects if issubclass(type(each), _IOBase)]
    flushes = [(file, "flush") for file in files]
    closes = [(wrapper, "close") for wrapper in _wrappers_among(objects)]
    problems: dict[int, str] = {}
    # A file may lie above a wrapper or below it.
    for target, method in [*flushes, *closes, *flushes]:
        if id(target) not in problems and (problem := _Attempt(target, method).problem()):
            problems[id(target)] = problem
    return [*problems.values()]


def _wrappers_among(objects: Iterable[object]) -> list[object]:
    # By name, since `--all` gives the program its own copies of the modules.
    kinds = {id(type(each)): type(each) for each in objects}
    ranks = {
        identity: _WRAPPERS.index(name)
        for identity, kind in kinds.items()
        for base in kind.__mro__
        if (name := f"{vars(base).get('__module__')}.{base.__qualname__}") in _WRAPPERS
    }
    wrappers = (each for each in objects if id(type(each)) in ranks)
    return sorted(wrappers, key=lambda wrapper: ranks[id(type(wrapper))])


class _Attempt:
    """Calls a file's method on a thread that can be left behind, and runs only trusted code."""

    def __init__(self, target: Any, method: str) -> None:
        self._name = f"a {type(target).__name__}"
        self._reason: str | None = "it is blocked"
        self._running = allocate_lock()
        self._running.acquire()
        start_new_thread(self._run, (target, method))

    def problem(self) -> str | None:
        self._running.acquire(timeout=_PATIENCE)
        return self._reason and f"could not flush {self._name}: {self._reason}"

    def _run(self, target: Any, method: str) -> None:
        sys.settrace(_refuse_untrusted_code)
        try:
            if type(name := getattr(target, "name", None)) is str:
                self._name = repr(name)
            getattr(target, method)()
            self._reason = None
        except (BrokenPipeError, ValueError):
            # It has been closed, at one end or the other.
            self._reason = None
        except _Refused:
            self._reason = "that would run code from outside the standard library"
        except Exception as error:
            self._reason = getattr(error, "strerror", None) or type(error).__name__
        finally:
            self._running.release()


def _refuse_untrusted_code(frame: FrameType, event: str, argument: object) -> None:
    if str(frame.f_globals.get("__name__")).partition(".")[0] not in _TRUSTED:
        raise _Refused
