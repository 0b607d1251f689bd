"""A record as text: each line that ran with what it stored, and each call, return and exception."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from funcvm._introspection.explanation import printable
from funcvm._tracing.record import Binding, Block, Record

_DEEPEST_INDENT = 16
_WIDEST_SOURCE = 80
# These only get a frame ready, and have the line of its `def`.
_PROLOGUE = ("MAKE_CELL", "COPY_FREE_VARS", "RESUME", "RETURN_GENERATOR")
_EXITS = {"RETURN_VALUE": "return", "RETURN_CONST": "return", "YIELD_VALUE": "yield"}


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
    call: int
    block: Block
    instruction: int = -1
    line: int | None = None
    has_ended: bool = False


class _Teller:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._rows: list[_Row] = []
        self._stack: list[_Frame] = []
        self._values = dict(record.values)
        self._notes: dict[int, list[str]] = defaultdict(list)
        for step, stream, text in record.output:
            self._notes[step] += (f"{stream}: {line}" for line in text.splitlines())
        for step, binding in record.refusals:
            self._notes[step].append(f"cannot call {self._signature(binding)}")
        for step, exception, is_again in record.exceptions:
            self._notes[step] += [] if is_again else [f"raise {record.text(exception)}"]

    def rows(self) -> list[_Row]:
        for step, (call, instruction, depth, *_) in enumerate(self._record.steps):
            if not 0 < depth == len(self._stack) or self._stack[-1].call != call:
                self._move(call, instruction, depth)
            if self._stack:
                self._run(step, self._stack[-1], instruction)
            self._rows += (_Row(self._depth(), note) for note in self._notes.get(step, ()))
        return self._rows

    def _depth(self) -> int:
        """The indentation of the innermost frame. A module at the bottom has none."""
        return len(self._stack) - any(not frame.block["is_function"] for frame in self._stack[:1])

    def _move(self, call: int, instruction: int, depth: int) -> None:
        """Leaves and enters frames until `call` is the innermost, at `depth`."""
        is_running = any(frame.call == call for frame in self._stack[depth - 1 : depth])
        while len(self._stack) > max(depth - (not is_running), 0):
            depth_left, frame = self._depth(), self._stack.pop()
            if not frame.has_ended and depth_left:
                self._rows.append(_Row(depth_left - 1, f"<- {frame.block['name']} fails"))
        if is_running or not depth:
            return
        _, number, is_callback, binding = self._record.calls[call]
        block = self._record.blocks[number]
        self._stack.append(_Frame(call, block))
        if instruction:
            text = f"{block['name']} resumes"
        else:
            text = self._signature(binding) if binding and block["is_function"] else block["name"]
            text += ", called by the host" * (is_callback and block["is_function"])
        if self._depth():
            self._rows.append(_Row(self._depth() - 1, f"-> {text}"))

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
        frame.has_ended = name in _EXITS or name == "RETURN_GENERATOR"
        if frame.has_ended and self._depth():
            ending = f"{_EXITS[name]}s {value}" if name in _EXITS else "is suspended at its start"
            ending = ending if frame.block["is_function"] else "ends"
            self._rows.append(_Row(self._depth() - 1, f"<- {frame.block['name']} {ending}"))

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
