"""Control of the cycle collector."""

import contextlib
import gc


@contextlib.contextmanager
def collector_off():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
