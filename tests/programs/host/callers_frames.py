# Libraries that look at their caller find the VM's frames.
import collections
import enum
import inspect
import logging
import sys
import traceback
import typing
import warnings

def deprecated():
    warnings.warn("old", DeprecationWarning, stacklevel=2)

def caller(argument):
    local = 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        deprecated()
    print(caught[0].lineno, caught[0].filename == __file__)
    logger = logging.Logger("sample")
    logger.addHandler(logging.StreamHandler(sys.stdout))
    logger.handlers[0].setFormatter(logging.Formatter("%(funcName)s:%(lineno)d %(message)s"))
    logger.warning("here")
    logger.warning("above", stacklevel=2)
    made = [collections.namedtuple("A", ""), enum.Enum("B", "b"), typing.TypeVar("C"),
            typing.NewType("D", int), type("E", (), {})]
    print([each.__module__ for each in made])
    sorted([1], key=lambda _: look())

def look():
    frame = sys._getframe(2)
    print(frame.f_code.co_name, frame.f_lineno, list(frame.f_locals), frame.f_globals is globals())
    print(frame is sys._getframe().f_back.f_back, inspect.getargvalues(frame).args)
    print([(entry.name, entry.line) for entry in traceback.extract_stack(limit=4)])

def escapes(value):
    return sys._getframe()

caller(0)
frames = [escapes(value) for value in "ab"]
print([(frame.f_locals, frame.f_lineno, frame.f_back.f_code.co_name) for frame in frames])
frames[0].clear()
print(frames[0].f_locals)
