"""`make_function` and `wraps`: functions that really have the parameters that they are given."""

import functools
import inspect
from collections.abc import Callable, Iterable
from importlib import import_module
from inspect import Parameter, Signature
from operator import attrgetter
from types import CellType
from typing import Any, NamedTuple

from funcvm import _native
from funcvm._functions import FUNCTION_TYPES
from funcvm._introspection.forwarding import KIND_FLAGS, Relay, forwarder
from funcvm._versions import DEFERS_ANNOTATIONS, PARTIALMETHOD_ATTRIBUTE

_EMPTY = Parameter.empty
_COLLECTING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_KEYWORD_ONLY = Parameter.KEYWORD_ONLY
_COPIED = ("__module__", "__doc__", "__type_params__")
# With one of these in its `__dict__`, a function would claim the parameters of another.
_CLAIMS = ("__signature__", "__text_signature__", PARTIALMETHOD_ATTRIBUTE)


def make_function(
    signature: Signature | Iterable[Parameter] | Callable[..., Any],
    body: Callable[..., Any],
    *,
    name: str | None = None,
    qualname: str | None = None,
    doc: str | None = None,
    module: str | None = None,
    globals: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """Return a function with these parameters, which calls `body` with their values.

    They are passed by position where a parameter allows it, and otherwise by keyword. A callable
    for `signature` stands for its own. The other attributes are by default those of `body`.
    """
    if isinstance(signature, Signature) or callable(signature):
        shape = _Shape(signature, (), ())
    else:
        shape = _Shape(Signature(list(signature)), (), ())
    if name is None:
        name, own_qualname = _names(body)
        qualname = own_qualname if qualname is None else qualname
    globals = _globals(shape.source, body) if globals is None else globals
    function = _make(shape, body, name, name if qualname is None else qualname, globals)
    function.__doc__ = body.__doc__ if doc is None and inspect.isroutine(body) else doc
    function.__module__ = getattr(body, "__module__", None) if module is None else module
    return function  # type: ignore[no-any-return]


def wraps(
    f: Callable[..., Any], /, *, add: Iterable[Parameter] = (), remove: Iterable[str] = ()
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Like `functools.wraps`, but the result really has the parameters of `f`.

    Those named in `remove` are left out. Each of `add` goes after the others of its kind, or in the
    place of a removed one that has its name and kind.
    """
    if isinstance(remove, str):
        raise TypeError(f"wraps() takes a list of names to remove, not {remove!r}")
    shape = _Shape(f, tuple(add), tuple(remove))

    def decorate(wrapper: Callable[..., Any]) -> Callable[..., Any]:
        name, qualname = _names(f if hasattr(f, "__name__") else wrapper)
        function = _make(shape, wrapper, name, qualname, _globals(f, wrapper))
        for attribute in _COPIED:
            if (value := getattr(f, attribute, _EMPTY)) is not _EMPTY:
                setattr(function, attribute, value)
        attributes = function.__dict__
        if type(wrapper) in FUNCTION_TYPES:
            attributes.update(wrapper.__dict__)
        attributes.update(getattr(f, "__dict__", ()))
        for claim in _CLAIMS if attributes else ():
            attributes.pop(claim, None)
        attributes["__wrapped__"] = f
        return function  # type: ignore[no-any-return]

    return decorate


class _Shape(NamedTuple):
    """A signature, or a callable's, with some changes."""

    source: Any
    added: tuple[Parameter, ...]
    removed: tuple[str, ...]

    def read(self, **options: Any) -> tuple[list[Parameter], object]:
        """The parameters, and the return annotation."""
        is_given = isinstance(self.source, Signature)
        signature = self.source if is_given else _native.signature(self.source, **options)
        parameters = signature.parameters
        if not (self.added or self.removed):
            return list(parameters.values()), signature.return_annotation
        for name in self.removed:
            if name not in parameters:
                raise ValueError(f"there is no parameter {name!r} to remove")
        places: dict[Any, Parameter | None] = dict(parameters.items())
        places.update(dict.fromkeys(self.removed))
        for index, new in enumerate(self.added):
            if not isinstance(new, Parameter):
                raise TypeError(f"wraps() can add an inspect.Parameter, not {new!r}")
            is_free = places.get(new.name, new) is None and parameters[new.name].kind == new.kind
            places[new.name if is_free else index] = new
        changed = sorted(filter(None, places.values()), key=attrgetter("kind"))
        return changed, signature.return_annotation

    def __call__(self, format: int, /) -> dict[str, object]:
        """As an `__annotate__`, it leaves the annotations unevaluated until they are asked for."""
        formats = import_module("annotationlib").Format
        if format == formats.VALUE_WITH_FAKE_GLOBALS:
            raise NotImplementedError
        annotations = _annotations(*self.read(annotation_format=format))
        if format == formats.STRING:
            return dict(import_module("annotationlib").annotations_to_string(annotations))
        return annotations


def _annotations(parameters: list[Parameter], returned: object) -> dict[str, object]:
    annotations = {
        each.name: each.annotation for each in parameters if each.annotation is not _EMPTY
    }
    return annotations if returned is _EMPTY else {**annotations, "return": returned}


def _make(
    shape: _Shape, body: Callable[..., Any], name: str, qualname: str, globals: dict[str, Any]
) -> Any:
    if not callable(body):
        raise TypeError(f"the body of a function must be callable, not {body!r}")
    is_deferred = DEFERS_ANNOTATIONS and not isinstance(shape.source, Signature)
    # As strings, they are not evaluated.
    options = (
        {"annotation_format": import_module("annotationlib").Format.STRING} if is_deferred else {}
    )
    parameters, returned = shape.read(**options)
    names, defaults, keyword_defaults = _sort_out(parameters)
    kind = _kind(body)
    cell = CellType(functools.partial(Relay, body) if kind & inspect.CO_ASYNC_GENERATOR else body)
    code = forwarder(names, kind, name, qualname)
    function: Any = _native.Function(code, globals, None, tuple(defaults) or None, (cell,))
    if keyword_defaults:
        function.__kwdefaults__ = keyword_defaults
    if annotations := _annotations(parameters, returned):
        if is_deferred:
            function.__annotate__ = shape
        else:
            function.__annotations__ = annotations
    return function


def _sort_out(
    parameters: list[Parameter],
) -> tuple[list[list[str]], list[object], dict[str, object]]:
    """The names of each kind, and the two sorts of defaults. It refuses what no `def` could say."""
    names: list[list[str]] = [[], [], [], [], []]
    defaults: list[object] = []
    keyword_defaults, seen, last_kind = {}, set(), 0
    for parameter in parameters:
        name, kind, default = parameter.name, parameter.kind, parameter.default
        if name in seen:
            raise ValueError(f"there are two parameters called {name!r}")
        if kind < last_kind or (kind in _COLLECTING and names[kind]):
            raise ValueError(f"parameter {name!r} cannot follow {names[last_kind][-1]!r}")
        if default is not _EMPTY:
            if kind is _KEYWORD_ONLY:
                keyword_defaults[name] = default
            else:
                defaults.append(default)
        elif defaults and kind < Parameter.VAR_POSITIONAL:
            raise ValueError(f"parameter {name!r} needs a default, as it follows one that has one")
        seen.add(name)
        names[last_kind := kind].append(name)
    return names, defaults, keyword_defaults


def _kind(body: Any) -> int:
    """The flags of the code that a call of `body` starts."""
    if type(body) in FUNCTION_TYPES and not body.__dict__:
        return body.__code__.co_flags & KIND_FLAGS  # type: ignore[no-any-return]
    if inspect.iscoroutinefunction(body):
        return inspect.CO_COROUTINE
    if inspect.isasyncgenfunction(body):
        return inspect.CO_ASYNC_GENERATOR
    return inspect.CO_GENERATOR * inspect.isgeneratorfunction(body)


def _names(callable: object) -> tuple[str, str]:
    name = getattr(callable, "__name__", None) or type(callable).__name__
    return name, getattr(callable, "__qualname__", name)


def _globals(*callables: object) -> dict[str, Any]:
    """Where the names in an annotation that is a string are looked up."""
    for each in callables:
        if type(found := getattr(each, "__globals__", None)) is dict:
            return found
    return {}
