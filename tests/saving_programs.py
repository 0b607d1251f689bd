"""Generator functions, each named `program`, that suspend in every kind of place."""

import itertools


def events(generator, start=0):
    """What it yields and returns from here on. Each yield is sent its own number."""
    try:
        for number in itertools.count(start):
            yield generator.send(number or None)
    except StopIteration as stop:
        yield "returned", stop.value


GENERATORS = {
    "loops": """
        def program():
            total = 0
            for row in range(2):
                for index, (letter, number) in enumerate(zip("ab", [5, 6])):
                    total += number
                    yield row, index, letter, total
            while total > 20:
                total -= 1
                yield total
            return total
    """,
    "containers being iterated": """
        def program():
            table = {"a": 1, "b": 2}
            for each in (table, table.values(), table.items(), {1, 2}, (3, 4), b"xy"):
                for item in each:
                    yield item
    """,
    "an endless counter": """
        import itertools
        def program():
            for number in itertools.count(3, 2):
                if number > 9:
                    return
                yield number
    """,
    "operands on the stack": """
        def program():
            first = [1, *(2, 3), (yield "list"), {"a": 0, **{}, "b": (yield "dict")}]
            second = max(0, (yield "call"), key=abs), "-".join([str((yield "method")), "x"])
            return first, second, f"{1}{(yield 'text')}", dict(**{"a": 1}, b=(yield "keywords"))
    """,
    "delegation": """
        def countdown(number):
            if number:
                sent = yield number
                return [sent, *(yield from countdown(number - 1))]
            yield from (letter for letter in "ab")
            return []
        def program():
            result = yield from countdown(3)
            yield from (item for item in result if item)
            for item in countdown(1):
                yield item
    """,
    "handlers": """
        import sys
        class Refusal(Exception):
            def __init__(self, code, *, reason):
                super().__init__(f"{code}: {reason}")
                self.code = code
        def program():
            try:
                try:
                    yield "try"
                    raise Refusal(4, reason="no") from KeyError("cause")
                except Refusal as error:
                    yield "except"
                    try:
                        1 / 0
                    except ZeroDivisionError:
                        yield "inner"
                        yield sys.exception().__context__ is error
                    yield sys.exception() is error, error.code, str(error), repr(error.__cause__)
                    raise
                finally:
                    yield "finally"
            except Refusal:
                yield "outer"
            try:
                return "result"
            finally:
                yield sys.exception()
    """,
    "exception groups": """
        def program():
            try:
                try:
                    raise ExceptionGroup("all", [KeyError(1), ValueError(2), OSError(3)])
                except* KeyError as group:
                    yield repr(group)
                    raise
                except* ValueError as group:
                    yield repr(group)
            except ExceptionGroup as rest:
                yield repr(rest)
    """,
    "context managers": """
        import contextlib
        class Base:
            __slots__ = ("name",)
            def __init__(self, name):
                self.name = name
        class Manager(Base):
            def __init__(self):
                super().__init__("manager")
            def __enter__(self):
                return self
            def __exit__(self, kind, error, traceback):
                return kind is KeyError
            @property
            def title(self):
                return self.name.title()
        def program():
            with Manager() as manager, contextlib.suppress(ValueError):
                yield manager.title
                yield isinstance(manager, Base)
                raise KeyError
            yield "after"
    """,
    "cells": """
        def program():
            count = 0
            def bump():
                nonlocal count
                count += 1
                return count
            def factorial(number):
                return number * factorial(number - 1) if number else 1
            yield bump()
            yield bump(), count, factorial(count + 2)
            later = lambda: empty
            yield bump(), count
            empty = 5
            yield later()
    """,
    "unbound variables": """
        def program():
            value = 1
            yield value
            del value
            yield "deleted"
            try:
                value
            except UnboundLocalError as error:
                yield str(error)
    """,
    "patterns": """
        def program():
            for subject in ([1, 2, 3], {"key": 4}):
                match subject:
                    case [first, *rest] if (yield first):
                        yield rest
                    case {"key": int(value)}:
                        yield value
    """,
}

COROUTINES = {
    "await": """
        import types
        @types.coroutine
        def ask(question):
            return (yield question)
        class Question:
            def __await__(self):
                return (yield "object")
        class Wrapped:
            def __await__(self):
                return twice("wrapped").__await__()
        async def twice(question):
            return await ask(question) + await ask(question)
        async def program():
            return await twice("first"), await Question(), await Wrapped()
    """,
    "async for and async with": """
        import types
        @types.coroutine
        def ask(question):
            return (yield question)
        class Manager:
            async def __aenter__(self):
                return await ask("enter")
            async def __aexit__(self, kind, error, traceback):
                return await ask(repr(error))
        async def answers(count):
            for number in range(count):
                yield await ask(number)
        async def program():
            async with Manager() as total:
                async for answer in answers(2):
                    total += answer
                squares = {answer: await ask("square") async for answer in answers(2)}
                raise KeyError(total)
            return total, squares
    """,
}
