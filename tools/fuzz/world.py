"""What random programs are given to call. It runs in the host, and records all that it sees."""

import _thread
import builtins
import collections
import contextlib
import dis
import functools
import itertools
import math
import signal
import sys
import types
import weakref
from collections.abc import Callable, Generator
from typing import Any, Self

FILENAME = "<fuzz>"
# Once its code is warm, this host blames an unbound local on the instruction before the load.
MISPLACES_UNBOUND_LOCALS = sys.version_info < (3, 12)
# 3.12.3 alone may keep the variables of a generator that it has closed. See docs/fuzzing.md.
CLOSES_IN_ITS_OWN_WAY = sys.version_info[:3] == (3, 12, 3)
# 3.11 keeps the arguments of `f(*x)` and `f(**x)` alive for longer than the later ones do.
FINALIZES_LATE = sys.version_info < (3, 12) or CLOSES_IN_ITS_OWN_WAY

events: list[str] = []
_thunks: list[Callable[[], object]] = []
_recursions = [0]
_GIVEN: dict[str, Any] = {}


def new_globals() -> dict[str, Any]:
    """Starts a run. It gets builtins of its own, because programs change them."""
    events.clear()
    _recursions[0] = 3
    return {"__name__": "fuzz", "__builtins__": vars(builtins) | _GIVEN}


def finish() -> None:
    """Calls the closures that were left for after their makers have returned."""
    for thunk in _thunks[:8]:
        _attempt(thunk)
    _thunks.clear()


def show(value: Any) -> str:
    """Describes a value without running any of the program's code."""
    kind = type(value)
    if kind in (int, float, bool, str, types.NoneType, V, Whole, Witness):
        return hex(value) if kind is int and value.bit_length() > 999 else repr(value)
    if kind in (list, tuple):
        return f"{kind.__name__}({', '.join(map(show, value))})"
    if kind is dict:
        return show(list(value.items()))
    return "callable" if callable(value) else "object"


def _attempt(action: Callable[..., object], *arguments: object) -> None:
    try:
        log(action(*arguments))
    except BaseException as error:
        report(error)


def _opaque(function: Callable[..., object]) -> Callable[..., object]:
    """CPython hands its own functions their arguments, and only lends them to anything else."""
    return functools.partial(function)


def given(definition: Any) -> Any:
    is_class = isinstance(definition, type)
    _GIVEN[definition.__name__] = definition if is_class else _opaque(definition)
    return definition


@given
def log(*values: Any) -> Any:
    events.append(" ".join(map(show, values)))
    return values[0]


@given
def report(error: BaseException | None, relation: str = "raised", depth: int = 0) -> None:
    """Records an exception with its positions, and those that it is chained to."""
    if error is None or depth > 3:
        return
    locations = []
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if code.co_filename == FILENAME:
            position = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None))
            locations.append((code.co_name, entry.tb_lineno, position))
        entry = entry.tb_next
    if MISPLACES_UNBOUND_LOCALS and isinstance(error, UnboundLocalError):
        del locations[-1:]
    events.append(f"{relation} {type(error).__name__} {show(error.args)} at {locations}")
    report(error.__cause__, "caused by", depth + 1)
    report(error.__context__, "while handling", depth + 1)
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        report(member, "containing", depth + 1)


@given
def handling() -> None:
    report(sys.exception(), "handling")


@given
def fail(kind: type[Exception]) -> None:
    raise kind("failed")


@given
def first(*values: object) -> object:
    return log(*values)


@given
def later(thunk: Callable[[], object]) -> None:
    _thunks.append(thunk)


@given
def deeper() -> bool:
    """Allows a few recursive calls in each run."""
    _recursions[0] -= 1
    return _recursions[0] >= 0


@given
def line() -> int:
    return sys._getframe(1).f_lineno


@given
def peek() -> None:
    frame = sys._getframe(1)
    log(frame.f_code.co_qualname, frame.f_lineno, dict(frame.f_locals))


@given
def poke(name: str, value: object) -> int:
    """Writes to a variable of the caller, as a debugger would."""
    variables = sys._getframe(1).f_locals
    if name in variables:
        variables[name] = value
    return 0


def _calls(frame: types.FrameType | None) -> Generator[types.FrameType]:
    while frame:
        if frame.f_code.co_filename == FILENAME and frame.f_code.co_name != "<module>":
            yield frame
        frame = frame.f_back


def _places() -> list[tuple[str, int]]:
    return [(frame.f_code.co_name, frame.f_lineno) for frame in _calls(sys._getframe(1))]


@given
def stack() -> int:
    """Records each call that is under way, with its variables."""
    log(_places(), [dict(frame.f_locals) for frame in _calls(sys._getframe(1))])
    return 1


@given
def gone(_: object) -> None:
    events.append(f"del referent in {_places()}")


@given
class Witness(float):
    """A number that records where it ends."""

    def __del__(self) -> None:
        events.append(f"del Witness({self}) in {_places()}")


@given
class Whole(int):
    pass


_GIVEN |= {"ref": weakref.ref, "sqrt": math.sqrt}
_GIVEN |= {"deque": collections.deque, "defaultdict": collections.defaultdict}


class Alarm:
    """`-alarm` makes a signal pending. No Python code runs for that, so nothing has polled yet."""

    __neg__ = functools.partial(_thread.interrupt_main, signal.SIGUSR1).__call__


_GIVEN["alarm"] = Alarm()
_GIVEN |= {"cache": functools.cache, "partial": functools.partial, "reduce": functools.reduce}
# `ask` gives its argument back. In one way of running, that is the answer to a request.
_GIVEN |= {"ask": int, "contextmanager": contextlib.contextmanager}


# The host polls inside long arithmetic that the VM does by itself, and after it has called a VM
# function. From an interruption at such a point on, two runs need not agree.
OPEN_INTERRUPTION = "interrupted in the host"


def interrupt(_: int, frame: types.FrameType | None) -> None:
    """The signal's handler. It records where the program was interrupted, and raises there."""
    if not frame or frame.f_code.co_filename != FILENAME or _is_in_arithmetic(frame):
        events.append(OPEN_INTERRUPTION)
        return
    events.append(f"interrupted in {frame.f_code.co_name}")
    raise KeyError("interrupted")


def _is_in_arithmetic(frame: types.FrameType) -> bool:
    return frame.f_code.co_code[frame.f_lasti] == dis.opmap["BINARY_OP"]


class Poker:
    """Writes to a variable of its user in the middle of an expression, with no call in sight."""

    def __getattr__(self, name: str) -> int:
        variables = sys._getframe(1).f_locals
        if name in variables:
            variables[name] = 77
        return 0

    __getitem__ = __add__ = __lt__ = __contains__ = __getattr__


_GIVEN["poker"] = Poker()


@given
def describe(function: Any) -> None:
    log(function.__qualname__, function.__defaults__, function.__kwdefaults__)
    log(function.__code__.co_freevars, function.__code__.co_varnames, function.__annotations__)


@given
def set_cell(function: Any, name: str, *value: object) -> None:
    """Fills or empties the cell of a free variable."""
    if name in (names := function.__code__.co_freevars):
        cell = function.__closure__[names.index(name)]
        if value:
            [cell.cell_contents] = value
        else:
            del cell.cell_contents


@given
def traced(function: Callable[..., object]) -> Callable[..., object]:
    def wrapper(*args: object, **kwargs: object) -> object:
        log(args, kwargs)
        return function(*args, **kwargs)

    return _opaque(wrapper)


_GIVEN["watch"] = lambda instance, name: object.__getattribute__(instance, log(name))


@given
@types.coroutine
def pause(value: object) -> Generator[object, object, object]:
    return (yield value) or 0


@given
def drive(generator: Any, moves: str) -> None:
    actions = {
        "n": (generator.send, None),
        "s": (generator.send, 7),
        "t": (generator.throw, KeyError),
        "c": (generator.close,),
    }
    for move in moves:
        _attempt(*actions[move])


@given
def drive_stream(stream: Any, moves: str) -> None:
    actions = {
        "n": stream.__anext__,
        "s": lambda: stream.asend(7),
        "t": lambda: stream.athrow(KeyError),
        "c": stream.aclose,
    }
    for move in moves:
        _attempt(list, itertools.islice(_awaiting(actions[move]()), 50))


def _awaiting(step: Any) -> Generator[object]:
    log((yield from step))


@given
class Manager:
    def __init__(self, value: object, swallows: bool = False) -> None:
        self.value, self.swallows = value, swallows

    def __enter__(self) -> object:
        log("enter", sys._getframe(1).f_lineno)
        return self.value

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        log("exit", sys._getframe(1).f_lineno, error is sys.exception())
        report(error, "leaving with")
        return self.swallows

    async def __aenter__(self) -> object:
        await pause("enter")
        return self.value

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        report(error, "leaving with")
        await pause("exit")
        return self.swallows


@given
class Getter:
    def __init__(self, hook: Callable[[], object]) -> None:
        self.hook = hook

    def __get__(self, instance: object, owner: object) -> object:
        return self.hook()


@given
class Setter(Getter):
    def __set__(self, instance: object, value: object) -> None:
        log("set", value)


@given
class V:
    """A number that records its operations and its end, when it may also call a closure."""

    alive = 0
    ends_quietly = FINALIZES_LATE

    def __init__(self, number: int, last_words: Callable[[], object] | None = None) -> None:
        self.number, self.last_words = number, last_words
        V.alive += 1

    def __del__(self) -> None:
        V.alive -= 1
        if V.ends_quietly:
            return
        events.append(f"del {self}")
        if self.last_words and deeper():
            _attempt(self.last_words)

    def __repr__(self) -> str:
        return f"V({self.number})"

    def __format__(self, spec: str) -> str:
        return format(repr(self), spec)

    def __bool__(self) -> bool:
        log("bool", self)
        return self.number % 3 != 0

    def __int__(self) -> int:
        return self.number

    def __float__(self) -> float:
        return float(self.number)

    def __iadd__(self, other: object) -> Self:
        log("iadd", self, other)
        return self


def _operation(name: str) -> Callable[..., object]:
    def operate(self: V, *others: object) -> object:
        log(name, self, *others)
        result = (self.number * 7 + len(name)) % 1000
        return V(1000 + result) if self.number < 1000 and result % 2 else result % 5

    return operate


for _name in ("add", "sub", "mul", "mod", "floordiv", "truediv", "and", "or", "xor", "pow"):
    setattr(V, f"__{_name}__", _operation(_name))
    setattr(V, f"__r{_name}__", _operation(f"r{_name}"))
for _name in ("lt", "le", "eq", "ne", "gt", "ge"):
    setattr(V, f"__{_name}__", _operation(_name))
for _name in ("neg", "pos", "invert", "abs", "lshift", "rshift"):
    setattr(V, f"__{_name}__", _operation(_name))
