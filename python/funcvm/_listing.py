"""Shows bytecode in the layout of CPython 3.12's `dis`, and the operations and IR made from it."""

import functools
import types
from collections.abc import Callable, Iterator
from dis import Positions
from typing import IO, Any, NamedTuple

from funcvm import _native
from funcvm._functions import inner_code

_OPNAMES = {number: name for number, name, *_ in _native.opcode_table()}

# The attribute that leads from each kind of object towards its code.
_CODE_ATTRIBUTES: dict[type, str] = {
    types.MethodType: "__func__",
    classmethod: "__func__",
    staticmethod: "__func__",
    property: "fget",
    type(functools.cache(len)): "__wrapped__",
    _native.Function: "__code__",
    _native.Generator: "gi_code",
    _native.Coroutine: "cr_code",
    _native.AsyncGenerator: "ag_code",
}


class Instruction(NamedTuple):
    """One instruction, with the fields of CPython 3.12's `dis.Instruction`."""

    opname: str
    opcode: int
    arg: int | None
    argval: Any
    argrepr: str
    offset: int
    starts_line: int | None
    is_jump_target: bool
    positions: Positions


def get_instructions(x: object) -> Iterator[Instruction]:
    """Iterate over the instructions of a VM function, generator or code object, or of source."""
    return _instructions(_code_of(x))


def dis(
    x: object,
    file: IO[str] | None = None,
    *,
    depth: int | None = None,
    lowered: bool = False,
    native: bool = False,
) -> None:
    """Print the bytecode of `x`, and of the code nested in it down to `depth` levels.

    `x` is anything that `get_instructions` takes, or a class or module that holds VM functions.
    With `lowered`, print the operations that the VM derives from the bytecode, and runs.
    With `native`, print the IR that the code would now be compiled to, if it has been hot.
    """
    if lowered and native:
        raise ValueError("lowered and native cannot both be true")
    if not isinstance(x, type | types.ModuleType):
        _print_code(_code_of(x), file, depth, _ir if native else _lowered if lowered else _bytecode)
        return
    for name, member in sorted(vars(x).items()):
        if type(code := _unwrap(member)) is _native.Code or _is_defined_in(x, name, member):
            print(f"Disassembly of {name}:", file=file)
            dis(code, file, depth=depth, lowered=lowered, native=native)
            print(file=file)


def _unwrap(x: object) -> object:
    while attribute := _CODE_ATTRIBUTES.get(type(x)):
        x = getattr(x, attribute)
    return _native.behind_launcher(x.__code__ if type(x) is types.FunctionType else x) or x


def _code_of(x: object) -> _native.Code:
    x = _unwrap(x)
    if type(x) is _native.Code:
        return x
    if isinstance(x, str):
        try:
            return _native.compile(x, "<dis>", "eval", dont_inherit=True)
        except SyntaxError:
            pass
        return _native.compile(x, "<dis>", "exec", dont_inherit=True)
    if type(x) in (types.FunctionType, types.CodeType):
        raise TypeError(
            f"{x!r} belongs to CPython, not to funcvm: use dis.dis, or funcvm.adopt the function"
        )
    raise TypeError(f"don't know how to disassemble {type(x).__name__} objects")


def _instructions(code: _native.Code) -> Iterator[Instruction]:
    rows = code._instructions()
    targets = {index for _, _, table, index, _, _ in rows if table == "offset"}
    targets.update(target for _, _, target, _, _ in code._handlers())
    tables = {"constant": code.co_consts, "name": code.co_names, "variable": code._variable_names}
    last_line = None
    for number, (opcode, argument, table, index, note, position) in enumerate(rows):
        opname = _OPNAMES[opcode]
        value: object = argument
        if table:
            value = index if table == "offset" else tables[table][index]
            note = note.format(repr(value) if table == "constant" else value)
        elif opname == "COMPARE_OP":
            value = note
        line = position[0] if position[0] != last_line else None
        last_line = last_line if line is None else line
        offset = 2 * number
        yield Instruction(
            opname=opname,
            opcode=opcode,
            arg=argument,
            argval=value,
            argrepr=note,
            offset=offset,
            starts_line=line,
            is_jump_target=offset in targets,
            positions=Positions(*position),
        )


def _is_defined_in(holder: Any, name: str, member: object) -> bool:
    """Whether `member` is a class of that module or class, and not one that it merely names."""
    if not isinstance(member, type):
        return False
    if isinstance(holder, type):
        return member.__qualname__ == f"{holder.__qualname__}.{name}"
    return bool(member.__module__ == holder.__name__)


def _print_code(
    outermost: _native.Code,
    file: IO[str] | None,
    depth: int | None,
    listing: Callable[[_native.Code], str],
) -> None:
    pending = [(outermost, 0)]
    while pending:
        code, level = pending.pop()
        if level:
            print(f"\nDisassembly of {code!r}:", file=file)
        print(listing(code).rstrip(), file=file)
        if depth is None or level < depth:
            pending.extend((inner, level + 1) for inner in reversed(inner_code(code)))


def _ir(code: _native.Code) -> str:
    if listing := _native.native_listing(code):
        return listing
    if _native.native_counts()[0] == "0":
        return "No IR: the native tier is off."
    return "No IR: this code has not been hot, or is of a kind that is never compiled."


def _lowered(code: _native.Code) -> str:
    return code._operations(False)


def _bytecode(code: _native.Code) -> str:
    return "\n".join(_lines(code))


def _lines(code: _native.Code) -> Iterator[str]:
    instructions = list(_instructions(code))
    line_width = max(3, len(str(max(each.starts_line or 0 for each in instructions))))
    offset_width = max(4, len(str(instructions[-1].offset)))
    for each in instructions:
        if each.starts_line is not None and each.offset:
            yield ""
        line = "" if each.starts_line is None else each.starts_line
        mark = ">>" if each.is_jump_target else ""
        argument = "" if each.arg is None else each.arg
        note = f"({each.argrepr})" if each.argrepr else ""
        yield (
            f"{line:>{line_width}} {mark:>6} {each.offset:>{offset_width}} "
            f"{each.opname:<20} {argument:>5} {note}"
        ).rstrip()
    if handlers := code._handlers():
        yield "ExceptionTable:"
    for start, end, target, stack_depth, push_lasti in handlers:
        yield f"  {start} to {end - 2} -> {target} [{stack_depth}]{' lasti' if push_lasti else ''}"
