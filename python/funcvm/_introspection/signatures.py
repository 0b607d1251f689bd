"""`signature` for any callable: what `inspect` says, once nothing is left to mislead it."""

import functools
import inspect
from importlib import import_module
from typing import Any

from funcvm import _native
from funcvm._introspection.copying import copy_function
from funcvm._introspection.routes import Route, find_routes
from funcvm._versions import DEFERS_ANNOTATIONS


def signature(obj: Any, **options: Any) -> inspect.Signature:
    obj = _corrected(obj, options.get("follow_wrapped", True))
    try:
        return inspect.signature(obj, **options)
    except (NameError, AttributeError):
        if not DEFERS_ANNOTATIONS or "annotation_format" in options or options.get("eval_str"):
            raise
    options["annotation_format"] = import_module("annotationlib").Format.FORWARDREF
    return inspect.signature(obj, **options)


def _corrected(obj: object, follow_wrapped: bool) -> Any:
    """`obj`, or if `inspect` would misread it, a callable that takes the same arguments."""
    if type(obj) is type(len):
        return obj
    try:
        routes = find_routes(obj, follow_wrapped, trust_claims=True)
    except Exception:
        return obj  # If it has no signature, `inspect` words the refusal.
    route = routes.all[routes.principal]
    return _rebuilt(route) if _misleads(route) else obj


def _misleads(route: Route) -> bool:
    function = route.function
    keywords = {keyword for layer in route.layers for keyword in layer.keywords or ()}
    has_surplus = len(function.__defaults__ or ()) > function.__code__.co_argcount
    # `inspect` goes straight to `__wrapped__`, or to a copy of its claim, past what has been bound.
    is_bound = keywords or any(layer.args for layer in route.layers)
    if has_surplus or (route.is_wrapped and is_bound):
        return True
    return bool(keywords and keywords & _misread_keywords(function))


def _misread_keywords(function: Any) -> set[str]:
    """The keywords that a call collects, and `inspect` takes for positional-only parameters."""
    parameters = _native.parameters(function)
    return set(parameters.positional_only if parameters.var_keyword else ())


def _rebuilt(route: Route) -> Any:
    defaults, count = route.function.__defaults__ or (), route.function.__code__.co_argcount
    callee = copy_function(route.function, defaults=defaults[max(len(defaults) - count, 0) :])
    misread = _misread_keywords(route.function)
    for layer in reversed(route.layers):
        keywords = {name: v for name, v in (layer.keywords or {}).items() if name not in misread}
        if layer.passes_self:
            callee = functools.partialmethod(callee, *layer.args, **keywords).__get__(None, object)
        else:
            callee = functools.partial(callee, *layer.args, **keywords)
    return callee
