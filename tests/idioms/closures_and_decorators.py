import functools


def counted(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        wrapper.calls += 1
        return function(*arguments)

    wrapper.calls = 0
    return wrapper


@counted
def remember(item, seen=[]):
    seen.append(item)
    return len(seen)


@functools.singledispatch
def describe(value):
    return "thing"


@describe.register
def _(value: int):
    return "number"


for item in ("a", 1, "c"):
    print(remember(item), remember.calls, describe(item), functools.partial(remember, 0)())
