//! A body's instructions and handlers, and the instruction table, as plain Python values.

use pyo3::prelude::*;

use crate::bytecode::listing::{note, reference, span};
use crate::bytecode::{Body, Instruction, Opcode, Operand};
use crate::cpython::{Fallible, Ref, plain_list};

/// For each instruction: `(opcode, argument, table, index, note, position)`.
pub fn instructions(body: &Body) -> Fallible<Ref> {
    let rows = body.instructions.iter().zip(&body.positions).map(|(&instruction, at)| {
        let Instruction { opcode, argument } = instruction;
        let (table, index) = reference(instruction);
        let argument = (opcode.operand() != Operand::None).then_some(argument);
        (opcode as u8, argument, table, index, note(instruction), span(at))
    });
    plain_list(rows)
}

/// For each handler: `(start, end, target, depth, push_lasti)`, with offsets and `end` excluded.
pub fn handlers(body: &Body) -> Fallible<Ref> {
    let rows = body.handlers.iter().map(|handler| {
        let [start, end, target] =
            [handler.start, handler.end, handler.target].map(|index| index * Instruction::SIZE);
        (start, end, target, handler.depth, handler.push_lasti)
    });
    plain_list(rows)
}

/// For each opcode: `(number, name, family, operand, meaning)`.
#[pyfunction]
pub fn opcode_table() -> PyResult<Ref> {
    let rows = Opcode::ALL.iter().map(|&opcode| {
        let operand = format!("{:?}", opcode.operand());
        (opcode as u8, opcode.name(), opcode.family(), operand, opcode.meaning())
    });
    Ok(plain_list(rows)?)
}
