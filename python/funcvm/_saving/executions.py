"""An execution as plain values."""

from typing import Any, NamedTuple, Self

from funcvm import _native
from funcvm._execution import Execution
from funcvm._saving.parts import CannotSave, FrameParts, GeneratorParts


class Call(NamedTuple):
    """A frame of an execution."""

    frame: FrameParts
    generator: Any
    """What the frame belongs to, if anything. It cannot be copied apart from the execution."""
    handled: BaseException | None

    def emptied(self) -> GeneratorParts:
        """Its generator without the frame, which the execution puts back."""
        details = self.generator.__name__, self.generator.__qualname__, False
        return GeneratorParts(self.frame.function.__code__, None, None, details)

    def handled_location(self) -> str:
        return f"the exception that {self.frame.function.__qualname__}() is handling"


class ExecutionParts(NamedTuple):
    """An execution that is not running."""

    calls: list[Call]
    """From the outermost. There are none once it has ended."""
    steps: int
    outcome: Any
    """Until it has ended, its request or the answer to that."""
    has_raised: bool
    settings: tuple[Any, ...]
    """Plain values. Format 1 has only the first four."""

    @classmethod
    def of(cls, execution: Execution) -> Self:
        state = execution._state
        if state.is_parked:
            names = " and ".join({f"{code.co_qualname}()": 0 for code in state.callbacks})
            raise CannotSave(
                f"cannot save an execution while it is paused in {names or 'an inner execution'}, "
                "which host code has called: run it until can_save is true"
            )
        calls = [Call(FrameParts(*frame), *rest) for frame, *rest in _native.execution_calls(state)]
        breakpoints = tuple(execution.breakpoints)
        settings = execution._file, execution.allowance, breakpoints, execution.at_breakpoint
        mail, content = state.mail
        more = execution.limit, tuple(state.implicit_calls), mail
        outcome = content if calls else state.outcome
        return cls(calls, state.steps, outcome, state.status == "raised", (*settings, *more))

    def restore(self, blank: Execution) -> None:
        blank._file, blank.allowance, breakpoints, blank._at_breakpoint, *more = self.settings
        blank.limit, implicit_calls, mail = more or (None, (), "nothing")
        for filename, line in breakpoints:
            blank.add_breakpoint(line, filename)
        _native.restore_execution(
            blank._state, self.calls, self.steps, self.outcome, self.has_raised, implicit_calls
        )
        if mail != "nothing":
            _native.set_mail(blank._state, mail, self.outcome)
