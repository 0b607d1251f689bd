"""One run of a pickler, as far as `__reduce__` can know it.

Whatever a reducer returns stays in the pickler's memo until the run ends. So an object that is only
weakly remembered here is found again by every reducer of the same run.
"""

import pickle
import sys
import threading
import weakref
from collections.abc import Callable, Hashable
from types import FrameType, ModuleType
from typing import Any

from funcvm._saving import loading

Recipe = tuple[Any, ...]
"""What `__reduce__` returns."""


class StandIn:
    """Pickles as whatever its recipe makes. The recipe is written when the pickler gets to it."""

    _shared: "weakref.WeakValueDictionary[Hashable, StandIn]" = weakref.WeakValueDictionary()

    def __init__(self, write_recipe: Callable[[], Recipe], original: object = None) -> None:
        self._write_recipe, self._original = write_recipe, original

    def __reduce__(self) -> Recipe:
        return self._write_recipe()

    @classmethod
    def of(cls, original: object, write_recipe: Callable[[], Recipe]) -> "StandIn":
        """The one stand-in of an object, so that what was shared is still shared when loaded."""
        return cls._shared.setdefault(id(original), cls(write_recipe, original))

    @classmethod
    def existing(cls, original: object) -> "StandIn | None":
        return cls._shared.get(id(original))


class _Discard:
    def write(self, data: object) -> None:
        pass


class _PerThread(threading.local):
    session: "weakref.ref[Session] | None" = None
    is_rehearsing = False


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
        self._fallback: Any = None
        self._passed: dict[int, object] = {}
        self.bare_functions: dict[int, Any] = {}

    def __reduce__(self) -> Recipe:
        # Each pickler asks once, so this is a new one.
        self._start()
        return loading.header, (loading.FORMAT, sys.version_info[:2])

    @classmethod
    def current(cls) -> "Session":
        session = (this_thread.session and this_thread.session()) or cls()
        this_thread.session = weakref.ref(session)
        return session

    def can_save(self, value: object) -> bool:
        """Pickles the value to nowhere. The VM's objects in it are left to check themselves."""
        if id(value) in self._passed:
            return True
        if self._rehearsal is None:
            kind = self.cloudpickle.CloudPickler if self.cloudpickle else pickle.Pickler
            self._rehearsal = kind(_Discard(), pickle.HIGHEST_PROTOCOL)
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
        self._passed[id(value)] = value
        return True

    def recipe_by_cloudpickle(self, value: object) -> Recipe | None:
        """How cloudpickle saves a class, a host function or the like that has no importable name."""
        if self._fallback is None:
            import cloudpickle

            self._fallback = (self.cloudpickle or cloudpickle).CloudPickler(_Discard())
        recipe: Recipe = self._fallback.reducer_override(value)
        if recipe is NotImplemented:
            reducer = self._fallback.dispatch_table.get(type(value))
            return reducer and reducer(value)  # type: ignore[no-any-return]
        if recipe[0].__name__ in ("_make_skeleton_class", "_make_skeleton_enum"):
            # Given the class's tracking id, loading would overwrite the original's methods.
            *arguments, _tracking_id, extra = recipe[1]
            return recipe[0], (*arguments, None, extra), *recipe[2:]
        return recipe
