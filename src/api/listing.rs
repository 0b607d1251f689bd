//! A body's instructions and handlers, and the instruction table, as plain Python values.

use pyo3::prelude::*;

use crate::bytecode::flags::{format_value, make_function};
use crate::bytecode::{
    BinaryOperator, Body, CommonConstant, Comparison, Instruction, Intrinsic1, Intrinsic2, Opcode,
    Operand, Position,
};
use crate::cpython::{Fallible, Ref, plain_list};

/// For each instruction: `(opcode, argument, table, index, note, position)`.
///
/// `table` says what `index` refers to: `"constant"`, `"name"`, `"variable"`, `"offset"`, or `""`
/// for nothing. `note` explains the rest of the argument, with `{}` where the name goes.
pub fn instructions(body: &Body) -> Fallible<Ref> {
    let rows = body.instructions.iter().zip(&body.positions).map(|(&instruction, at)| {
        let Instruction { opcode, argument } = instruction;
        let (table, index) = reference(instruction);
        let argument = (opcode.operand() != Operand::None).then_some(argument);
        (opcode as u8, argument, table, index, note(instruction), span(at))
    });
    plain_list(rows)
}

/// A position as `co_positions` gives it.
pub fn span(at: &Position) -> (Option<i32>, Option<i32>, Option<i32>, Option<i32>) {
    let known = |value: i32| (value >= 0).then_some(value);
    (known(at.line), known(at.end_line), known(at.column), known(at.end_column))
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

pub fn reference(instruction: Instruction) -> (&'static str, u32) {
    let argument = instruction.argument;
    match (instruction.opcode.operand(), instruction.name_index()) {
        (_, Some(index)) => ("name", index),
        (Operand::Constant, _) => ("constant", argument),
        (Operand::Local | Operand::Cell, _) => ("variable", argument),
        (Operand::Jump, _) => ("offset", argument * Instruction::SIZE),
        _ => ("", argument),
    }
}

pub fn note(Instruction { opcode, argument }: Instruction) -> String {
    let is_odd = argument & 1 != 0;
    let text = match opcode.operand() {
        Operand::Global if is_odd => Some("NULL + {}"),
        Operand::Attribute | Operand::SuperAttribute if is_odd => Some("NULL|self + {}"),
        Operand::Global | Operand::Attribute | Operand::SuperAttribute => Some("{}"),
        Operand::Constant | Operand::Name | Operand::Local | Operand::Cell => Some("{}"),
        Operand::Jump => Some("to {}"),
        Operand::BinaryOperator => {
            BinaryOperator::from_argument(argument).map(BinaryOperator::text)
        }
        Operand::Comparison => Comparison::from_argument(argument).map(Comparison::text),
        Operand::Intrinsic1 => Intrinsic1::from_argument(argument).map(Intrinsic1::text),
        Operand::Intrinsic2 => Intrinsic2::from_argument(argument).map(Intrinsic2::text),
        Operand::CommonConstant => {
            CommonConstant::from_argument(argument).map(CommonConstant::text)
        }
        Operand::FunctionFlags => return function_parts(argument),
        Operand::Format => return field(argument, argument & format_value::HAS_SPEC != 0),
        Operand::Interpolation => return field(argument >> 2, is_odd),
        Operand::None | Operand::Number | Operand::Depth => None,
    };
    text.unwrap_or_default().to_owned()
}

fn function_parts(flags: u32) -> String {
    let parts = [
        (make_function::DEFAULTS, "defaults"),
        (make_function::KEYWORD_DEFAULTS, "kwdefaults"),
        (make_function::ANNOTATIONS, "annotations"),
        (make_function::ANNOTATE, "annotate"),
        (make_function::CLOSURE, "closure"),
    ];
    let present = parts.iter().filter(|(flag, _)| flags & flag != 0);
    present.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
}

fn field(conversion: u32, has_spec: bool) -> String {
    let conversion = ["", "str", "repr", "ascii"][(conversion & format_value::CONVERSION) as usize];
    match (conversion, has_spec) {
        (_, false) => conversion.to_owned(),
        ("", true) => "with format".to_owned(),
        (_, true) => format!("{conversion}, with format"),
    }
}
