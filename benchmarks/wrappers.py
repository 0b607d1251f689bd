"""Wrappers with a real signature, against those of `functools.wraps`, which only claim one."""

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from itertools import repeat
from typing import Any

import funcvm
from benchmarks.introspection import CALLS, per_item, questions, unseen
from benchmarks.measure import FUNCVM, HOST, Group, Trial, Workload

Function = Callable[..., Any]


def with_wraps(wraps: Function, function: Function) -> Any:
    def wrapper(*args: object, **kwargs: object) -> object:
        return function(*args, **kwargs)

    return wraps(function)(wrapper)


def with_decorator(function: Function) -> Any:
    def caller(function: Function, /, *args: object, **kwargs: object) -> object:
        return function(*args, **kwargs)

    return import_module("decorator").decorate(function, caller)


def with_wrapt(function: Function) -> Any:
    def wrapper(function: Function, instance: object, args: Any, kwargs: Any) -> object:
        return function(*args, **kwargs)

    return import_module("wrapt").FunctionWrapper(function, wrapper)


DECORATORS: dict[str, Function] = {
    HOST: lambda function: with_wraps(functools.wraps, function),
    FUNCVM: lambda function: with_wraps(funcvm.wraps, function),
    "makefun": lambda function: with_wraps(import_module("makefun").wraps, function),
    "decorator": with_decorator,
    "wrapt": with_wrapt,
}


def calling(decorate: Function) -> Trial:
    wrapper = decorate(unseen())

    def loop() -> object:
        for _ in repeat(None, CALLS):
            result = wrapper(1, 2, d=5)
        return result

    return Trial(lambda: per_item(CALLS, loop))


def wrappers() -> Group:
    making = {name: questions(each, inspect.signature) for name, each in DECORATORS.items()}
    calls = {name: functools.partial(calling, each) for name, each in DECORATORS.items()}
    workloads = [Workload("make_wrapper", making), Workload("call_wrapper", calls)]
    title = "One wrapper of s(a, b, c=3, *, d=4)"
    return Group("wrappers", title, workloads, unit="ns", baseline="functools")
