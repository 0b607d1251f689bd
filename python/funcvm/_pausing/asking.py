"""`suspend`. Saved executions that wait in it use this module's name and globals."""

from typing import Any

from funcvm._native import collect_answer, post_request
from funcvm._pausing.hiding import hide_functions


def suspend(request: object = None, /) -> Any:
    """Pause the running execution until it is given an answer, and return or raise that."""
    # This is VM code, so that there is a step between the two calls to pause at.
    post_request(request)
    return collect_answer()


suspend.__module__ = "funcvm"
hide_functions(globals())
