"""A decorator that checks each argument whose annotation is a class, however it is passed."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import funcvm

P = ParamSpec("P")
R = TypeVar("R")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    bind = funcvm.Binder(function)
    classes = {
        name: parameter.annotation
        for name, parameter in funcvm.signature(function).parameters.items()
        if parameter.annotation is not parameter.empty
        and isinstance(parameter.annotation, type)
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }

    @functools.wraps(function)
    def checking(*args: P.args, **kwargs: P.kwargs) -> R:
        values = bind(*args, **kwargs)
        for name, wanted in classes.items():
            if not isinstance(values[name], wanted):
                raise TypeError(
                    f"{function.__qualname__}() argument {name!r} must be {wanted.__name__}, "
                    f"not {type(values[name]).__name__}"
                )
        return function(*args, **kwargs)

    return checking


@checked
def repeat(text: str, times: int = 2) -> str:
    return text * times


if __name__ == "__main__":
    print(repeat("ab"))
    try:
        repeat("ab", times="3")
    except TypeError as error:
        print(error)
