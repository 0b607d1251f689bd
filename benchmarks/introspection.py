"""The introspection helpers against their nearest counterparts in `inspect`."""

import inspect
import types
from collections.abc import Callable
from functools import partial
from importlib import import_module
from itertools import repeat
from typing import Any

import funcvm
from benchmarks.measure import FUNCVM, HOST, Group, Sample, Trial, Workload, timed

CALLS = 20_000
FUNCTIONS = 2_000


def s(a: object, b: object, c: object = 3, *, d: object = 4) -> object:
    return len([a, b, c, d, CALLS])


def unseen() -> Any:
    """A function like `s`, with no annotations, whose code object is new too."""
    function = types.FunctionType(s.__code__.replace(), globals(), "s", s.__defaults__)
    function.__kwdefaults__ = {"d": 4}
    return function


def per_item(count: int, action: Callable[[], object]) -> Sample:
    cost, result = timed(action)
    return Sample(cost / count, result)


def bind_with_inspect() -> object:
    bind = inspect.signature(s).bind
    for _ in repeat(None, CALLS):
        bound = bind(1, 2, d=5)
        bound.apply_defaults()
    return bound.arguments


def bind_with_funcvm() -> object:
    bind = funcvm.Binder(s)
    for _ in repeat(None, CALLS):
        bound = bind(1, 2, d=5)
    return bound


def bind_with_koerce() -> object:
    bind = import_module("koerce").Signature.from_callable(unseen()).bind
    for _ in repeat(None, CALLS):
        bound = bind((1, 2), {"d": 5})
    return bound


def key_with_inspect() -> object:
    bind = inspect.signature(s).bind
    for _ in repeat(None, CALLS):
        bound = bind(1, 2, d=5)
        bound.apply_defaults()
        key = tuple(bound.arguments.values())
    return key


def key_with_funcvm() -> object:
    key_of = funcvm.Binder(s).key
    for _ in repeat(None, CALLS):
        key = key_of(1, 2, d=5)
    return key


def call_on_with_inspect() -> object:
    bind = inspect.signature(s).bind
    for _ in repeat(None, CALLS):
        bound = bind(1, 2, d=5)
        bound.apply_defaults()
        bound.arguments["b"] = 7
        result = s(*bound.args, **bound.kwargs)
    return result


def call_on_with_funcvm() -> object:
    binder = funcvm.Binder(s)
    for _ in repeat(None, CALLS):
        bound = binder(1, 2, d=5)
        bound["b"] = 7
        args, kwargs = binder.unbind(bound)
        result = s(*args, **kwargs)
    return result


def calls(name: str, **loops: Callable[[], object]) -> Workload:
    def trial(loop: Callable[[], object]) -> Trial:
        return Trial(lambda: per_item(CALLS, loop))

    return Workload(name, {engine: partial(trial, loop) for engine, loop in loops.items()})


def questions(
    ask: Callable[[Any], Any],
    gist: Callable[[Any], object] = lambda answer: answer,
    subject: Callable[[], object] = unseen,
) -> Callable[[], Trial]:
    """Asks once about each of many new subjects. The engines must agree on the answer's gist."""

    def turn() -> Sample:
        subjects = [subject() for _ in range(FUNCTIONS)]

        def ask_each() -> object:
            for each in subjects:
                answer = ask(each)
            return answer

        cost, answer = per_item(FUNCTIONS, ask_each)
        return Sample(cost, gist(answer))

    return lambda: Trial(turn)


def signatures(name: str, subject: Callable[[], object]) -> Workload:
    engines = {HOST: inspect.signature, FUNCVM: funcvm.signature}
    return Workload(name, {each: questions(ask, subject=subject) for each, ask in engines.items()})


def introspection() -> Group:
    parameters = {
        HOST: questions(inspect.getfullargspec, lambda it: (it.args, it.kwonlyargs)),
        FUNCVM: questions(
            funcvm.parameters, lambda it: ([*it.positional_or_keyword], [*it.keyword_only])
        ),
    }
    captured = {
        HOST: questions(inspect.getclosurevars, lambda it: (it.globals, it.builtins)),
        FUNCVM: questions(funcvm.captured, lambda it: (it.globals, it.builtins)),
    }
    workloads = [
        calls("bind", host=bind_with_inspect, funcvm=bind_with_funcvm, koerce=bind_with_koerce),
        calls("key", host=key_with_inspect, funcvm=key_with_funcvm),
        calls("call_on", host=call_on_with_inspect, funcvm=call_on_with_funcvm),
        signatures("signature", unseen),
        signatures("signature_of_class", lambda: type("C", (), {"__init__": unseen()})),
        signatures("signature_of_instance", lambda: type("C", (), {"__call__": unseen()})()),
        signatures("signature_of_partial", lambda: partial(unseen(), 1)),
        Workload("parameters", parameters),
        Workload("captured", captured),
    ]
    title = "Introspection of s(a, b, c=3, *, d=4), for one call"
    return Group("introspection", title, workloads, unit="ns", baseline="inspect")
