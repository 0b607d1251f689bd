"""What is reported of a generator of each kind that is dropped, and catches `GeneratorExit`."""

import sys
import types


@types.coroutine
def pause():
    yield


def generator(react):
    try:
        yield
    except GeneratorExit:
        react()


async def coroutine(react):
    try:
        await pause()
    except GeneratorExit:
        react()


async def yielding_stream(react):
    try:
        yield
    except GeneratorExit:
        react()


async def awaiting_stream(react):
    try:
        await pause()
        yield
    except GeneratorExit:
        react()


def report(unraisable):
    print("  reported", repr(unraisable.exc_value), repr(unraisable.exc_value.__context__))


original, sys.unraisablehook = sys.unraisablehook, report
for function in (generator, coroutine, yielding_stream, awaiting_stream):
    for react in (lambda: None, lambda: 1 / 0, lambda: next(iter(()))):
        print(function.__name__)
        subject = function(react)
        try:
            (subject.asend(None) if hasattr(subject, "asend") else subject).send(None)
        except StopIteration:
            pass
        del subject
sys.unraisablehook = original
