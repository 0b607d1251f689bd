"""Makes the record of a run: what the VM's recorder gives, with its source and output.

`src/trace/journal.rs` describes rows, tokens and steps.
"""

import functools
import linecache
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from funcvm import _native
from funcvm._introspection.explanation import Argument, Rejected
from funcvm._tracing.output import Output

NO_CALL = -1

Instruction = tuple[str, int | None, str, tuple[int | None, ...]]
"""Its name, its argument, the argument in words, and its span."""


class Stopped(BaseException):
    """Ends a run that has used up its steps. Only the host's code can catch it."""


class Source(NamedTuple):
    filename: str
    lines: tuple[str, ...]


class Block(TypedDict):
    name: str
    is_function: bool
    makes: str | None
    source: int
    variables: list[tuple[str, str]]
    instructions: list[Instruction]


class Binding(NamedTuple):
    function: int
    arguments: list[tuple[int, int, int]]
    """Each parameter's name, value and origin."""


class Refusal(NamedTuple):
    """A call whose arguments did not fit."""

    step: int
    binding: Binding
    rejected: list[tuple[int, int, int]]
    """The fault, value and origin of each argument that no parameter takes."""


class Sighting(NamedTuple):
    """An exception that was raised or passed on in a call, or else reached a handler there."""

    step: int
    exception: int
    call: int
    is_caught: bool


class Call(NamedTuple):
    row: int
    block: int
    is_callback: bool
    binding: Binding | None


@dataclass
class Record:
    texts: list[str]
    sources: list[Source]
    blocks: list[Block]
    calls: list[Call]
    steps: list[list[int]]
    """One for each instruction, and one for the end unless the run was stopped."""
    values: list[tuple[int, int]]
    exceptions: list[tuple[int, str]]
    """The text and the purpose of each."""
    sightings: list[Sighting]
    refusals: list[Refusal]
    output: list[tuple[int, str, str]]
    shown_frames: int
    ending: tuple[str, str]
    """How the run ended: "returned", "raised", "exited" or "stopped", and with what."""

    def text(self, token: int) -> str:
        return self.texts[-1 - token] if token else ""

    def block_of(self, call: int) -> Block:
        return self.blocks[self.calls[call].block]

    def name_of(self, call: int) -> str:
        binding = self.calls[call].binding
        return self.text(binding.function) if binding else self.block_of(call)["name"]

    def instruction(self, step: int, offset: int = 0) -> Instruction:
        """A step's instruction, or one that is near it in its block."""
        call, index = self.steps[step][:2]
        return self.block_of(call)["instructions"][index + offset]

    def opcode(self, step: int, offset: int = 0) -> str:
        return "" if self.steps[step][0] == NO_CALL else self.instruction(step, offset)[0]

    @property
    def stopped(self) -> bool:
        return self.ending[0] == "stopped"

    @property
    def error(self) -> str | None:
        """The exception that ended the run, unless that was an exit with status 0."""
        if self.ending[0] in ("returned", "stopped") or self.ending == ("exited", "with status 0"):
            return None
        return self.text(self.exceptions[self.sightings[-1].exception][0])

    @property
    def step_count(self) -> int:
        return len(self.steps) - (not self.stopped)

    @property
    def summary(self) -> str:
        how, text = self.ending
        steps = f"{self.step_count:,} step{'s' * (self.step_count != 1)}"
        if self.stopped:
            return f"stopped at the limit of {steps} (max-steps) before it had finished"

        if how == "returned" and text == "None":
            return f"finished after {steps}"
        return f"{how} {text} after {steps}"


def record(
    function: Callable[..., object],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    max_steps: int,
    twins: Callable[[Any], object] | None = None,
) -> tuple[Record, BaseException | None]:
    """Make a call, and give its record and any exception of its own."""
    output, limit = Output(), min(max_steps, sys.maxsize)
    with output.listening():
        raw, error = _native.record(function, args, kwargs, limit, Stopped(), output.pieces, twins)
    try:
        recorded = _complete(raw, output.pieces)
        if not recorded.stopped and issubclass(type(error), SystemExit):
            recorded.ending = "exited", f"with status {_status(error)}"
        return recorded, None if recorded.stopped else error
    finally:
        # Its traceback leads back to this frame, and that cycle would hold the program's frames.
        del error


def _status(request: object) -> int:
    """What the process would exit with. A subclass's own `code` is not asked."""
    code = vars(SystemExit)["code"].__get__(request)
    return int.__and__(code, 0xFF) if issubclass(type(code), int) else int(code is not None)


def _complete(raw: dict[str, Any], pieces: list[tuple[str, str]]) -> Record:
    texts, events = raw["texts"], raw["events"]

    @functools.cache
    def token(text: str) -> int:
        texts.append(text)
        return -len(texts)

    @functools.cache
    def wording(name: int, kind: int, source: int, index: int | None) -> tuple[int, int]:
        argument = Argument(texts[-1 - name], texts[-1 - kind], None, texts[-1 - source], index)
        label, _, origin = argument._cells()
        return token(label), token(origin)

    def binding(function: int, arguments: list[tuple[int, int, int, int, int | None]]) -> Binding:
        words = [(wording(name, kind, *origin), value) for name, kind, value, *origin in arguments]
        return Binding(function, [(label, value, origin) for (label, origin), value in words])

    def rejection(keyword: str | None, value: int, *fault: Any) -> tuple[int, int, int]:
        label, _, origin = Rejected(keyword, None, *fault)._cells()
        return token(label), value, token(origin)

    # The recorder may be told twice of one call.
    refusals = {
        step: Refusal(step, binding(*refused), [rejection(*each) for each in rejected])
        for step, refused, rejected in events["refusals"]
    }
    sources: dict[tuple[str, str | bytes | None], int] = {}
    for block in raw["blocks"]:
        block["source"] = sources.setdefault(
            (block.pop("filename"), block.pop("text")), len(sources)
        )
    return Record(
        texts=texts,
        sources=[Source(filename, _lines(filename, text)) for filename, text in sources],
        blocks=raw["blocks"],
        calls=[
            Call(c["row"], c["block"], c["is_callback"], c["binding"] and binding(*c["binding"]))
            for c in raw["calls"]
        ],
        steps=raw["steps"],
        values=events["values"],
        exceptions=raw["exceptions"],
        sightings=list(map(Sighting._make, raw["sightings"])),
        refusals=list(refusals.values()),
        output=list(_output_by_step(pieces, events["output"])),
        shown_frames=raw["shown_frames"],
        ending=raw["ending"],
    )


def _lines(filename: str, text: str | bytes | None) -> tuple[str, ...]:
    try:
        if text is None and Path(filename).is_file():
            text = Path(filename).read_bytes()
    except OSError:
        return ()
    if isinstance(text, bytes):
        text = _native.source_text(text)
    elif text is None:
        text = "".join(linecache.getlines(filename))
    text = text.removeprefix("\ufeff").rstrip("\r\n")
    return tuple(re.split(r"\r\n?|\n", text)) if text else ()


def _output_by_step(
    pieces: list[tuple[str, str]], counts: list[tuple[int, int]]
) -> Iterator[tuple[int, str, str]]:
    start = 0
    for step, end in counts:
        for stream, run in groupby(pieces[start:end], lambda piece: piece[0]):
            yield step, stream, "".join(text for _, text in run)
        start = end
