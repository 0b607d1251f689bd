"""A record as text: each line that ran with what it stored, and each call, return and exception."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from funcvm._introspection.explanation import printable
from funcvm._tracing.fates import fates
from funcvm._tracing.record import NO_CALL, Binding, Block, Record, Refusal
from funcvm._tracing.turns import EXITS, Turn, turns

_DEEPEST_INDENT = 16
_WIDEST_SOURCE = 80
# These only get a frame ready, and have the line of its `def`.
_PROLOGUE = ("MAKE_CELL", "COPY_FREE_VARS", "RESUME", "RETURN_GENERATOR")


def lines(record: Record) -> Iterator[str]:
    for row in _Teller(record).rows():
        bars = "| " * min(row.depth, _DEEPEST_INDENT)
        deeper = f"(depth {row.depth}) " if row.depth > _DEEPEST_INDENT else ""
        stores = f"  # {', '.join(row.stores)}" if row.stores else ""
        yield printable(f"{row.line or '':>4}  {bars}{deeper}{row.text}{stores}".rstrip())
    yield printable(f"The run {record.summary}.")


@dataclass
class _Row:
    depth: int
    text: str
    line: int | None = None
    stores: tuple[str, ...] = ()


@dataclass
class _Frame:
    turn: Turn
    block: Block
    instruction: int = -1
    line: int | None = None


class _Teller:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._rows: list[_Row] = []
        self._stack: list[_Frame] = []
        self._values = dict(record.values)
        self._notes: dict[int, list[str]] = defaultdict(list)
        for step, stream, text in record.output:
            self._notes[step] += (f"{stream}: {line}" for line in text.splitlines())
        for refusal in record.refusals:
            self._notes[refusal.step].append(self._refusal(refusal))
        for fate in fates(record):
            is_own = (
                fate.call == record.steps[fate.step][0] and record.opcode(fate.step) not in EXITS
            )
            place = "" if is_own or fate.call == NO_CALL else f"in {record.name_of(fate.call)}; "
            note = f"raise {record.text(fate.text)}  # {place}it {fate.words}"
            self._notes[fate.step].append(note)

    def rows(self) -> list[_Row]:
        beginning = {turn.first: turn for turn in turns(self._record)}
        for step, (call, instruction, *_) in enumerate(self._record.steps):
            while self._stack and self._stack[-1].turn.end == step > 0:
                self._leave()
            if step in beginning:
                self._enter(beginning[step])
            if call != NO_CALL:
                self._run(step, self._stack[-1], instruction)
            self._rows += (_Row(self._depth(), note) for note in self._notes.get(step, ()))
        return self._rows

    def _depth(self) -> int:
        """The indentation of the innermost frame. A module at the bottom has none."""
        return len(self._stack) - any(not frame.block["is_function"] for frame in self._stack[:1])

    def _enter(self, turn: Turn) -> None:
        _, _, is_callback, binding = self._record.calls[turn.call]
        block, name = self._record.block_of(turn.call), self._record.name_of(turn.call)
        self._stack.append(_Frame(turn, block))
        if turn.entry != "call":
            text = f"{name} {turn.entry}"
        else:
            text = self._signature(binding) if binding and block["is_function"] else name
            text += ", called by the host" * (is_callback and block["is_function"])
        if self._depth():
            self._rows.append(_Row(self._depth() - 1, f"-> {text}"))

    def _leave(self) -> None:
        depth, turn = self._depth(), self._stack.pop().turn
        name, value = self._record.name_of(turn.call), self._record.text(turn.value)
        if depth:
            self._rows.append(_Row(depth - 1, f"<- {name} {turn.outcome} {value}"))

    def _run(self, step: int, frame: _Frame, instruction: int) -> None:
        name, _, operand, (line, *_) = frame.block["instructions"][instruction]
        value = self._record.text(self._values.get(step, 0))
        is_store = name.startswith("STORE_") and value != ""
        is_prologue = name in _PROLOGUE or (name == "POP_TOP" and frame.instruction < 0)
        if line and not is_prologue:
            is_new = line != frame.line or instruction < frame.instruction
            if is_new or (is_store and self._rows[-1].line is None):
                self._rows.append(_Row(self._depth(), self._source(frame.block, line), line))
            frame.line, frame.instruction = line, instruction
            if is_store:
                self._rows[-1].stores += (f"{operand} = {value}",)
        # What the host prints or raises after a return belongs to the caller.
        if name in EXITS and frame.turn.end in (0, step + 1):
            self._leave()

    def _source(self, block: Block, line: int) -> str:
        source = self._record.sources[block["source"]].lines
        text = "".join(source[line - 1 : line]).strip() or "..."
        return text if len(text) <= _WIDEST_SOURCE else f"{text[: _WIDEST_SOURCE - 3]}..."

    def _signature(self, binding: Binding) -> str:
        text = self._record.text
        arguments = (
            f"{text(name)}={text(value) or '?'}{' by default' * text(origin).startswith('default')}"
            for name, value, origin in binding.arguments
        )
        return f"{text(binding.function)}({', '.join(arguments)})"

    def _refusal(self, refusal: Refusal) -> str:
        text = self._record.text
        faults = ", ".join(
            f"{text(value)} from {text(origin)} {text(reason)}"
            for reason, value, origin in refusal.rejected
        )
        return f"cannot call {self._signature(refusal.binding)}{faults and ' with '}{faults}"
