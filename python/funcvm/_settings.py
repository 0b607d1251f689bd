"""The settings of the process that become an execution's own once it has changed them."""

import array
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from funcvm import _native

_WORDS = 624
"""The length of the key of a Mersenne Twister, which it replaces after drawing so many."""
_MOST_WORDS_PER_SECOND = 2e9
_LONGEST_SEARCH = 1 << 24

Twister = tuple[bytes, int, Any]
"""The key, the position in it, and what is kept for the next normal variate."""


class Setting(NamedTuple):
    get: Callable[[], Any]
    put: Callable[[Any], object]
    is_generator: bool = False


def _stream(name: str) -> Setting:
    return Setting(lambda: getattr(sys, name, None), lambda stream: setattr(sys, name, stream))


_GLOBAL_GENERATOR: Any = random.random.__self__  # type: ignore[attr-defined]


def _get_random() -> Twister:
    position, key = _native.twister_state(_GLOBAL_GENERATOR, random.Random.__base__)
    return key, position, _GLOBAL_GENERATOR.gauss_next


def _put_random(state: Twister, generator: Any = _GLOBAL_GENERATOR) -> None:
    key, position, spare = state
    generator.setstate((3, (*array.array("I", key), position), spare))


_numpy_states: dict[bytes, Twister] = {}
"""The latest state, by the memory of its generator."""


def _get_numpy() -> Twister | None:
    """None until it is imported, and while it has another algorithm."""
    module: Any = sys.modules.get("numpy.random")
    if (
        not hasattr(module, "get_state")
        or type(source := module.get_bit_generator()) is not module.MT19937
    ):
        return None
    # `get_state` takes ten times as long as a step, so it is only asked after a change.
    address = source.ctypes.state_address
    memory = sys.modules["ctypes"].string_at(address, 4 * (_WORDS + 1))
    if (known := _numpy_states.get(memory)) is None:
        _, key, position, *spare = module.get_state()
        known = key.tobytes(), position, (*spare,)
        _numpy_states.clear()
        # Drawing a spare normal variate leaves that memory as it is.
        if not spare[0]:
            _numpy_states[memory] = known
    return known


def _put_numpy(state: Twister | None) -> None:
    import numpy

    _numpy_states.clear()
    if state is None:
        numpy.random.seed()
    else:
        key, position, (has_spare, spare) = state
        words = numpy.frombuffer(key, numpy.uint32)
        numpy.random.set_state(("MT19937", words, position, has_spare, spare))


STREAMS = ("stdin", "stdout", "stderr")
SETTINGS = {
    **{name: _stream(name) for name in STREAMS},
    "recursion limit": Setting(sys.getrecursionlimit, sys.setrecursionlimit),
    "random": Setting(_get_random, _put_random, is_generator=True),
    "numpy.random": Setting(_get_numpy, _put_numpy, is_generator=True),
}
"""Saved state holds these names."""


def was_seeded(before: Twister | None, after: Twister | None, seconds: float) -> bool:
    """Whether drawing for so long cannot have led from the one state to the other."""
    if before is None or after is None:
        numpy_random = sys.modules["numpy.random"]
        return after is not None and numpy_random.get_bit_generator().seed_seq is None
    if before[0] == after[0]:
        return after[1] < before[1]
    scratch = random.Random(0)
    _put_random((after[0], 0, None), scratch)
    wanted = scratch.randbytes(32)
    _put_random((before[0], _WORDS, None), scratch)
    left, count = min(_WORDS + seconds * _MOST_WORDS_PER_SECOND, _LONGEST_SEARCH), _WORDS
    while left > 0:
        if wanted in scratch.randbytes(4 * count):
            return False
        left, count = left - count, min(2 * count, 256 * _WORDS)
    return True
