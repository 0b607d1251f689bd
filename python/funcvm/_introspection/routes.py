"""Finds the functions that a call reaches, and what is added to its arguments on the way.

A route is one such function, with a layer for each method or partial in front of it. The plain
cases are hops. This module adds those in which the user's code has a say: wrappers, descriptors,
subclasses, `__new__`, and claims, which are what an object's `__signature__` says of it.
"""

import functools
import inspect
import types
from inspect import Signature
from typing import Any, Generic, NamedTuple, get_origin

from funcvm._functions import FUNCTION_TYPES, class_member
from funcvm._hops import Hop, hop_of
from funcvm._introspection.making import make_function
from funcvm._versions import HAS_PLACEHOLDER, PARTIALMETHOD_ATTRIBUTE

_NATIVE_METHOD_TYPES = (types.BuiltinFunctionType, types.WrapperDescriptorType)
_COLLECTS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
_NO_CLAIM = object()


class Layer(NamedTuple):
    """What a method or a partial adds to a call."""

    args: tuple[object, ...]
    keywords: dict[str, object] | None = None
    holes: tuple[int, ...] = ()
    """The indexes in `args` of the placeholders."""
    passes_self: bool = False
    """The caller's first argument stays first."""


class Route(NamedTuple):
    function: Any
    layers: tuple[Layer, ...] = ()
    """The outermost comes first."""
    refusal: str | None = None
    """The words for any mismatch, where they are not the function's."""
    is_wrapped: bool = False
    """Whether anything on the way has a `__wrapped__`."""


class Routes(NamedTuple):
    all: tuple[Route, ...]
    """Every function that the arguments must fit, in the order that the call reaches them."""
    principal: int = 0
    """The one whose parameters are the callable's."""

    @classmethod
    def to(cls, function: object, refusal: str | None = None) -> "Routes":
        return cls((Route(function, (), refusal),))

    @property
    def function(self) -> Any:
        return self.all[self.principal].function

    def collects(self) -> bool:
        return bool(self.function.__code__.co_flags & _COLLECTS)

    def behind(self, layer: Layer) -> "Routes":
        routes = (route._replace(layers=(layer, *route.layers)) for route in self.all)
        return Routes(tuple(routes), self.principal)

    def wrapped(self) -> "Routes":
        return Routes(tuple(route._replace(is_wrapped=True) for route in self.all), self.principal)

    def after(self, earlier: "Routes") -> "Routes":
        return Routes(earlier.all + self.all, len(earlier.all) + self.principal)

    def before(self, later: "Routes") -> "Routes":
        return Routes(self.all + later.all, self.principal)


class NewInstance:
    """Stands for the `self` that `__init__` would be given."""

    def __init__(self, cls: type) -> None:
        self._name = cls.__qualname__

    def __repr__(self) -> str:
        return f"<new {self._name}>"


def find_routes(callee: object, follow_wrapped: bool, *, trust_claims: bool = False) -> Routes:
    """With `trust_claims`, any `__signature__` counts for more than the code, as in `inspect`."""
    if isinstance(callee, Signature):
        return Routes.to(_dummy("function", callee))
    try:
        return _Finder(follow_wrapped, trust_claims).routes(callee)
    except RecursionError:
        raise ValueError(f"{callee!r} calls or wraps itself without end") from None


class _Finder(NamedTuple):
    follow_wrapped: bool
    trust_claims: bool

    def routes(self, callee: Any) -> Routes:
        if not callable(callee):
            raise TypeError(f"{callee!r} is not a callable object")
        if (hop := hop_of(callee)) and hop.way == "method":
            return self.through(hop)
        if not (hasattr(callee, "__wrapped__") and (self.follow_wrapped or _claim(callee))):
            return self.own_routes(callee, hop)
        if not self.follow_wrapped or (inner := _wrapped(callee)) is None:
            return self.own_routes(callee, hop).wrapped()
        routes = self.routes(inner)
        if _is_called_as(callee, functools.partial):
            # It is only named after what it wraps, unless it is like `partial(retry, f)`.
            own = self.own_routes(callee, hop)
            is_direct = callee.func is inner or callee.func is getattr(inner, "func", None)
            if is_direct or own.function is routes.function or not own.collects():
                routes = own
        return routes.wrapped()

    def own_routes(self, callee: Any, hop: Hop | None) -> Routes:
        claim = _claim(callee) if self.follow_wrapped or self.trust_claims else None
        if claim is None or (
            _is_called_as(callee, functools.partial) and _is_copied(claim, callee)
        ):
            return self.real_routes(callee, hop)
        if self.trust_claims:
            return _described(callee, claim)
        # A claim says what is in the code's `*args` or `**kwargs`. The code may have demands too.
        routes = self.real_routes(callee, hop)
        if not routes.collects():
            return routes
        demanding = tuple(route for route in routes.all if not _takes_anything(route))
        return _described(callee, claim).after(Routes(demanding))

    def through(self, hop: Hop) -> Routes:
        if hop.way == "partial":
            return self.routes(hop.callee).behind(_partial_layer(hop))
        receiver = NewInstance(*hop.args) if hop.way == "construction" else hop.args[0]
        return self.routes(hop.callee).behind(Layer((receiver,)))

    def real_routes(self, callee: Any, hop: Hop | None) -> Routes:
        if type(callee) in FUNCTION_TYPES:
            method = vars(callee).get(PARTIALMETHOD_ATTRIBUTE)
            if isinstance(method, functools.partialmethod) and "__wrapped__" not in vars(callee):
                layer = _partial_layer(method)._replace(passes_self=True)
                return self.routes(method.func).behind(layer).after(Routes.to(callee))
            return Routes.to(callee)
        routes = self.through(hop) if hop else self.by_class(callee)
        if _is_subscripted_class(callee):
            return self.routes(callee.__origin__).after(routes or Routes(()))
        if routes:
            return routes
        if _is_called_as(callee, type) and (routes := self.construction(callee)):
            return routes
        try:
            return _described(callee, inspect.signature(callee, follow_wrapped=self.follow_wrapped))
        except ValueError as error:
            raise ValueError(f"the parameters of {callee!r} cannot be known") from error

    def by_class(self, callee: Any) -> Routes | None:
        """Where its class's `__call__` leads, if that is no hop."""
        if _is_called_as(callee, functools.partial):
            return self.routes(callee.func).behind(_partial_layer(callee))
        if _is_called_as(callee, staticmethod):
            return self.routes(callee.__func__)
        return self.special_method(type(callee), "__call__", callee)

    def construction(self, cls: Any) -> Routes | None:
        new = None
        if not isinstance(cls.__new__, _NATIVE_METHOD_TYPES):
            new = self.routes(cls.__new__).behind(Layer((cls,)))
        init = self.special_method(cls, "__init__", NewInstance(cls))
        if new and init:
            # As in `inspect`, the one that is nearer in the MRO speaks for the class.
            nearest = next(base for base in cls.__mro__ if {"__new__", "__init__"} & {*vars(base)})
            return new.before(init) if "__new__" in vars(nearest) else init.after(new)
        if cls.__new__ is object.__new__ and cls.__init__ is object.__init__:
            nothing = _dummy(cls.__qualname__, Signature())
            return Routes.to(nothing, f"{cls.__name__}() takes no arguments")
        return new or init

    def special_method(self, cls: type, name: str, instance: object) -> Routes | None:
        """Looks on the class alone, as the interpreter does. One written in C has no routes."""
        method = class_member(cls, name)
        if isinstance(method, _NATIVE_METHOD_TYPES):
            return None
        if bind := class_member(type(method), "__get__"):
            method = bind(method, instance, cls)
        return self.routes(method)


def _is_called_as(callee: object, cls: type) -> bool:
    return class_member(type(callee), "__call__") is vars(cls)["__call__"]


def _is_subscripted_class(callee: object) -> bool:
    """Such as `Box[int]`, which passes its arguments on to `Box`."""
    origin = get_origin(callee)
    is_generic = isinstance(origin, type) and Generic in origin.__mro__[1:]
    return is_generic or type(callee) is types.GenericAlias


def _wrapped(wrapper: Any) -> Any:
    """What a wrapper passes its call to, or None if its `__wrapped__` is to be disregarded."""
    # What a class does is known exactly. So it is with a made function, whose claim is None.
    if isinstance(wrapper, type):
        return None
    claim = getattr(wrapper, "__signature__", _NO_CLAIM)
    if claim is None or (isinstance(claim, Signature) and not _is_copied(claim, wrapper)):
        return None
    return _dispatched(wrapper) or wrapper.__wrapped__


def _dispatched(wrapper: Any) -> Any:
    """A `singledispatchmethod` binds its function at each call, and shows it unbound."""
    code = getattr(wrapper, "__code__", None)
    if getattr(code, "co_qualname", "").startswith("singledispatchmethod.__get__."):
        state = inspect.getclosurevars(wrapper).nonlocals
        instance, owner = state["obj"], state["cls"]
    elif type(wrapper).__name__ == "_singledispatchmethod_get":
        instance, owner = wrapper._obj, wrapper._cls
    else:
        return None
    return wrapper.register.__self__.func.__get__(instance, owner)


def _is_copied(claim: Signature, wrapper: object) -> bool:
    """`functools.wraps` copies `__signature__`, which is then not the wrapper's own claim."""
    return claim is _claim(getattr(wrapper, "__wrapped__", None))


def _claim(callee: object) -> Signature | None:
    claim = getattr(callee, "__signature__", None)
    return claim if isinstance(claim, Signature) else None


def _partial_layer(
    partial: "Hop | functools.partial[object] | functools.partialmethod[object]",
) -> Layer:
    holes: tuple[int, ...] = ()
    if HAS_PLACEHOLDER:
        placeholder = vars(functools)["Placeholder"]
        holes = tuple(index for index, value in enumerate(partial.args) if value is placeholder)
    return Layer(partial.args, partial.keywords, holes)


def _takes_anything(route: Route) -> bool:
    code = route.function.__code__
    has_names = code.co_argcount or code.co_kwonlyargcount
    return code.co_flags & _COLLECTS == _COLLECTS and not has_names and not route.layers


def _described(callee: object, signature: Signature) -> Routes:
    name = getattr(callee, "__qualname__", None)
    name = name if isinstance(name, str) else type(callee).__qualname__
    return Routes.to(_dummy(name, signature))


def _dummy(name: str, signature: Signature) -> Any:
    """A function with these parameters, which is never called."""
    return make_function(signature, object, name=name)
