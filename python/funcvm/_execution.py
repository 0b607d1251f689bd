"""`start` and `Execution`: a call that runs as far as it is asked to."""

import contextlib
import math
import operator
import os
from types import FunctionType
from typing import Any, Self, final

from funcvm import _native
from funcvm._belongings import Belongings
from funcvm._frames import FrameView, view_frames
from funcvm._hops import Hop, hop_of
from funcvm._native import Code, ExecutionState, Function
from funcvm._pausing.roles import assign_roles

_UNBOUNDED = 2**64 - 1
_LAST_LINE = 2**31 - 1

assign_roles()


def start(function: Any, /, *args: Any, **kwargs: Any) -> "Execution":
    """Begin a call of a VM function or method, paused before its first instruction.

    `start(code, globals=None, locals=None)` begins a module's or an expression's code instead.
    """
    given = function
    function, args, kwargs = _call_behind(function, args, kwargs)
    if type(function) is Function:
        state = _native.start_call(function, args, kwargs)
        return Execution._begun(state)
    if type(function) is Code:
        return Execution._begun(_start_code(function, *args, **kwargs))
    advice = ": use funcvm.adopt on it first" if type(function) is FunctionType else ""
    raise TypeError(f"start() takes funcvm's function, method or code, not {given!r}{advice}")


def discard(work: Any, /) -> None:
    """End a generator, coroutine or execution where it stands. No `finally` or `with` exit runs."""
    _native.discard(work._state if type(work) is Execution else work)
    if type(work) is Execution:
        work._belongings.stop_work()


def _call_behind(
    target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The call that a method, a partial or a callable object passes its own on to."""
    if (hop := hop_of(target)) and _can_start_behind(hop):
        return _call_behind(hop.callee, *hop.passed_on(args, kwargs))
    return target, args, kwargs


def _can_start_behind(hop: Hop) -> bool:
    """The result of `__init__` is not its class's, and to adopt `__call__` would be no help."""
    return type(hop.callee) is Function if hop.way == "instance" else hop.way != "construction"


def _start_code(code: Code, /, globals: object = None, locals: object = None) -> ExecutionState:
    globals = {"__name__": "__main__"} if globals is None else globals
    if not isinstance(globals, dict):
        raise TypeError(f"start() globals must be a dict, not {type(globals).__name__}")
    return _native.start_code(code, globals, locals)


def _step_count(value: int | None, name: str) -> int:
    if value is None:
        return _UNBOUNDED
    if operator.index(value) < 0:
        raise ValueError(f"{name} must not be negative")
    return min(value, _UNBOUNDED)


@final
class Execution:
    """A call that can be stepped, given a budget, forked and pickled. `start` makes one.

    Each method that runs it returns True if it has finished, and False if it is paused.
    """

    __module__ = "funcvm"
    __slots__ = (
        "__weakref__",
        "_allowance",
        "_at_breakpoint",
        "_belongings",
        "_breakpoints",
        "_file",
        "_limit",
        "_state",
    )

    _state: ExecutionState
    _belongings: Belongings
    _file: str
    _allowance: int | None
    _limit: int | None
    _breakpoints: list[tuple[str, int]]
    _at_breakpoint: bool

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        raise TypeError("an Execution is made by funcvm.start")

    @classmethod
    def _around(cls, state: ExecutionState, file: str) -> Self:
        self = object.__new__(cls)
        self._state, self._file, self._allowance = state, file, _native.DEFAULT_ALLOWANCE
        self._breakpoints, self._at_breakpoint, self._limit = [], False, None
        self._belongings = Belongings()
        return self

    @classmethod
    def _begun(cls, state: ExecutionState) -> Self:
        function = _native.execution_calls(state)[0][0][0]
        self = cls._around(state, function.__code__.co_filename)
        self._belongings.begin(function.__code__, function.__globals__)
        return self

    @classmethod
    def _blank(cls) -> Self:
        return cls._around(_native.make_execution(), "")

    def run(self, max_steps: int | None = None, *, max_seconds: float | None = None) -> bool:
        """Run to the end, a breakpoint or a request, or for at most so many steps or seconds."""
        if max_seconds is not None and not max_seconds >= 0:
            raise ValueError("max_seconds must be a number that is not negative")
        return self._advance("end", max_steps, math.inf if max_seconds is None else max_seconds)

    def step(self) -> bool:
        """Run one instruction."""
        return self._advance("end", 1)

    def step_line(self, max_steps: int | None = None) -> bool:
        """Run to the start of the next line, which may be inside a call."""
        return self._advance("line", max_steps)

    def step_over(self, max_steps: int | None = None) -> bool:
        """Run to the start of the next line, without stopping inside the calls on the way."""
        return self._advance("over", max_steps)

    def step_out(self, max_steps: int | None = None) -> bool:
        """Run until the innermost frame has returned, yielded or raised."""
        return self._advance("out", max_steps)

    def _advance(self, goal: str, max_steps: int | None, seconds: float = math.inf) -> bool:
        steps = _step_count(max_steps, "max_steps")
        allowance = _step_count(self._allowance, "allowance")
        limit = _step_count(self._limit, "limit")
        self._at_breakpoint = False
        self._at_breakpoint = self._take_turn(
            goal, steps, seconds, allowance, limit, self._breakpoints
        )
        return self.done

    def _take_turn(self, *terms: object) -> bool:
        if (error := self.exception) is not None:
            raise ValueError(f"the execution cannot go on: it ended in {error!r}") from error
        try:
            return bool(self._belongings.during(_native.advance_execution, self._state, *terms))
        finally:
            if self.done:
                self._belongings.bequeath()

    def close(self) -> None:
        """Raise `GeneratorExit` where it is paused, so that its `finally` and `with` exits run."""
        if self.done:
            return
        _native.begin_closing(self._state)
        terms = "end", _UNBOUNDED, math.inf, 0, _step_count(self._limit, "limit")
        with contextlib.suppress(GeneratorExit):
            while not (self.done or self.waiting):
                self._take_turn(*terms, [])
        if self.waiting:
            discard(self)
            raise RuntimeError("the execution called suspend() while it was being closed")

    def pause(self) -> None:
        """End the run that is under way, or else the next. Any thread or signal handler may ask."""
        _native.pause_execution(self._state)

    @property
    def waiting(self) -> bool:
        """Whether it is paused in `funcvm.suspend`, and has not been given an answer."""
        return self._state.status == "paused" and self._state.mail[0] == "request"

    @property
    def request(self) -> Any:
        """What `funcvm.suspend` was given, while it is waiting. Otherwise None."""
        return self._state.mail[1] if self.waiting else None

    def send(self, value: object = None, /) -> None:
        """Answer the request. `funcvm.suspend` returns this value in the next run."""
        self._answer("value", value)

    def throw(self, error: BaseException | type[BaseException], /) -> None:
        """Refuse the request. `funcvm.suspend` raises this exception in the next run."""
        exception = (
            error() if isinstance(error, type) and issubclass(error, BaseException) else error
        )
        if not isinstance(exception, BaseException):
            raise TypeError(f"throw() takes an exception or its class, not {error!r}")
        self._answer("error", exception)

    def _answer(self, kind: str, content: object) -> None:
        if not self.waiting:
            raise ValueError("the execution is not waiting for an answer")
        _native.set_mail(self._state, kind, content)

    @property
    def can_save(self) -> bool:
        """Whether it can be forked and pickled here: not while it runs, nor under host code."""
        return self._state.status != "running" and not self._state.is_parked

    @property
    def steps(self) -> int:
        """How many instructions it had run when it last paused or ended."""
        return self._state.steps

    @property
    def done(self) -> bool:
        """Whether it has returned or raised."""
        return self._state.status in ("returned", "raised")

    @property
    def result(self) -> Any:
        """What it returned. Asking one that has not returned is a `ValueError`."""
        if self._state.status != "returned":
            reason = "it ended in an exception" if self.done else "it has not finished"
            raise ValueError(f"the execution has no result: {reason}") from self.exception
        return self._state.outcome

    @property
    def exception(self) -> BaseException | None:
        """What it raised, if it ended that way."""
        return self._state.outcome if self._state.status == "raised" else None

    @property
    def frames(self) -> list[FrameView]:
        """The live frames as they are now, from the outermost to the innermost."""
        return view_frames(self._state)

    @property
    def allowance(self) -> int | None:
        """The steps past a budget in which to reach a pause that can be saved. None is any."""
        return self._allowance

    @allowance.setter
    def allowance(self, steps: int | None) -> None:
        _step_count(steps, "allowance")
        self._allowance = steps

    @property
    def limit(self) -> int | None:
        """The most steps that it may take in all, before `BudgetExceeded` ends it. None is any."""
        return self._limit

    @limit.setter
    def limit(self, steps: int | None) -> None:
        _step_count(steps, "limit")
        self._limit = steps

    def add_breakpoint(self, line: int, filename: str | os.PathLike[str] | None = None) -> None:
        """Pause whenever this line starts. The file is by default that of the started code."""
        if (point := self._point(line, filename)) not in self._breakpoints:
            self._breakpoints.append(point)

    def remove_breakpoint(self, line: int, filename: str | os.PathLike[str] | None = None) -> None:
        """Undo `add_breakpoint`."""
        if (point := self._point(line, filename)) not in self._breakpoints:
            raise ValueError(f"there is no breakpoint at line {line} of {point[0]}")
        self._breakpoints.remove(point)

    def _point(self, line: int, filename: str | os.PathLike[str] | None) -> tuple[str, int]:
        if not 1 <= (line := operator.index(line)) <= _LAST_LINE:
            raise ValueError(f"{line} is not a line number")
        return self._file if filename is None else os.fsdecode(filename), line

    @property
    def breakpoints(self) -> list[tuple[str, int]]:
        """The file name and line of each breakpoint."""
        return self._breakpoints.copy()

    @property
    def at_breakpoint(self) -> bool:
        """Whether the last run or step ended at a breakpoint."""
        return self._at_breakpoint

    def fork(self) -> "Execution":
        """A copy that goes on by itself. It shares only what belongs to imported modules."""
        return self.__deepcopy__({})

    __copy__ = fork

    def __deepcopy__(self, memo: dict[int, Any]) -> "Execution":
        twin: Execution = _native.helper("deep_copy")(self, memo)
        return twin

    def __reduce__(self) -> Any:
        return _native.helper("reduce")(self)

    def __repr__(self) -> str:
        status: str = self._state.status
        for frame in self.frames[-1:] if status == "paused" else ():
            status = "waiting" if self.waiting else status
            status += f" in {frame.code.co_qualname} at line {frame.line}"
        return f"<Execution {status} after {self.steps} step{'s' * (self.steps != 1)}>"
