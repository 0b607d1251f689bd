"""Prints docs/instructions.md, from the instruction table."""

import itertools

from funcvm._native import opcode_table

INTRODUCTION = """\
# Instructions

<!-- Written by `make reference` from src/bytecode/opcode.rs. -->

funcvm compiles to the same stack bytecode on every host. The names, numbers and stack behaviour are
CPython 3.12's, without inline caches, `EXTENDED_ARG` or specialised forms. Numbers from 180 are
additions for the syntax of later versions. Each instruction takes two units of offset, and a jump's
argument is half the offset of its target. Below, *n* is the argument.
"""

OPERANDS = {
    "None": "",
    "Number": "*n*",
    "Depth": "*n*",
    "Global": "name, and whether to push NULL",
    "Attribute": "name, and whether it is a method",
    "SuperAttribute": "name, and whether it is a method",
    "Local": "variable",
    "Jump": "target",
    "BinaryOperator": "operator",
    "Intrinsic1": "operation",
    "Intrinsic2": "operation",
    "CommonConstant": "class",
    "FunctionFlags": "which parts are given",
    "Format": "conversion, and whether there is a spec",
    "Interpolation": "conversion, and whether there is a spec",
}


def render() -> str:
    lines = [INTRODUCTION]
    for family, rows in itertools.groupby(opcode_table(), key=lambda row: row[2]):
        lines += [f"## {family}", "", "| Instruction | Number | Argument | Meaning |"]
        lines.append("|---|---|---|---|")
        for number, name, _, operand, meaning in rows:
            argument = OPERANDS.get(operand, operand.lower())
            lines.append(f"| `{name}` | {number} | {argument} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(render(), end="")
