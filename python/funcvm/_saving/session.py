"""One run of a pickler, as far as `__reduce__` can know it.

Whatever a reducer returns stays in the pickler's memo until the run ends. So an object that is only
weakly remembered here is found again by every reducer of the same run.

To learn whether the pickler can save a value, there is a rehearsal: another of its kind pickles the
value to nowhere.
"""

import functools
import pickle
import sys
import threading
import weakref
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from funcvm._saving import loading
from funcvm._saving.parts import GeneratorParts
from funcvm._saving.recipes import ByCloudpickle, is_mishandled

Reduced = tuple[Any, ...]
"""What `__reduce__` returns."""


class Surrogate:
    """Pickles as whatever its recipe makes. The recipe is written when the pickler gets to it."""

    def __init__(self, write_recipe: Callable[[], Reduced], original: object = None) -> None:
        self._write_recipe, self._original = write_recipe, original

    def __reduce__(self) -> Reduced:
        try:
            return self._write_recipe()
        except BaseException:
            # The traceback keeps this run's surrogates alive, and the next run must not find them.
            this_thread.surrogates.clear()
            raise

    @classmethod
    def of(cls, original: object, write_recipe: Callable[[], Reduced]) -> "Surrogate":
        """The one surrogate of an object, so that what was shared is still shared when loaded."""
        return this_thread.surrogates.setdefault(id(original), cls(write_recipe, original))


class _Discard:
    def write(self, data: object) -> None:
        pass


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.session: weakref.ref[Session] | None = None
        self.surrogates = weakref.WeakValueDictionary[int, Surrogate]()
        self.is_rehearsing = False


this_thread = _PerThread()


def running_cloudpickle() -> ModuleType | None:
    """The copy of cloudpickle that is asking, if one is. Several libraries carry their own."""
    frame: FrameType | None = sys._getframe()
    while frame and (name := str(frame.f_globals.get("__name__"))).startswith(f"{__package__}"):
        frame = frame.f_back
    is_cloudpickle = name.rpartition(".")[2].startswith("cloudpickle")
    return sys.modules.get(name) if is_cloudpickle else None


class Session:
    """Pickles as the header of the saved state, and finds out what the pickler can save."""

    def __init__(self) -> None:
        self._start()

    def _start(self) -> None:
        self.cloudpickle = running_cloudpickle()
        self._rehearsal: pickle.Pickler | None = None
        self._verdicts: dict[int, tuple[object, bool]] = {}
        self.by_cloudpickle = ByCloudpickle()
        self.bare_functions: dict[int, Surrogate] = {}
        self.has_frames = False
        self.generators_in_turn: set[int] = set()
        self.emptied: dict[int, GeneratorParts] = {}
        """The running generators whose frames are saved by their execution."""

    def __reduce__(self) -> Reduced:
        # Each pickler asks once, so this is a new one.
        self._start()
        return loading.header, (loading.FORMAT, sys.version_info[:2])

    @classmethod
    def current(cls) -> "Session":
        session = (this_thread.session and this_thread.session()) or cls()
        this_thread.session = weakref.ref(session)
        return session

    def generator_parts(self, generator: object) -> GeneratorParts:
        return self.emptied.get(id(generator)) or GeneratorParts.of(generator)

    def can_save(self, value: object) -> bool:
        """Pickles the value to nowhere. The VM's objects in it are left to check themselves."""
        if id(value) not in self._verdicts:
            self._verdicts[id(value)] = value, self._rehearse(value)
        return self._verdicts[id(value)][1]

    def _rehearse(self, value: object) -> bool:
        if self._rehearsal is None:
            kind = self.cloudpickle.CloudPickler if self.cloudpickle else pickle.Pickler
            self._rehearsal = _wary(kind)(_Discard(), pickle.HIGHEST_PROTOCOL)
        this_thread.is_rehearsing = True
        try:
            self._rehearsal.dump(value)
        except (MemoryError, RecursionError):
            raise
        except Exception:
            # Its memo now lists objects that it has only half saved.
            self._rehearsal = None
            return False
        finally:
            this_thread.is_rehearsing = False
        return True


@functools.cache
def _wary(kind: type[pickle.Pickler]) -> type[pickle.Pickler]:
    """A pickler like this, which refuses what it would not save faithfully."""
    inherited = getattr(kind, "reducer_override", lambda *_: NotImplemented)

    def reducer_override(pickler: pickle.Pickler, value: object) -> Any:
        if is_mishandled(value):
            raise pickle.PicklingError
        return inherited(pickler, value)

    return type("Rehearsal", (kind,), {"reducer_override": reducer_override})
