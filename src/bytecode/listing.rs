//! What a listing says about an instruction's argument and position.

use super::flags::{format_value, make_function};
use super::{
    BinaryOperator, CommonConstant, Comparison, Instruction, Intrinsic1, Intrinsic2, Operand,
    Position,
};

/// The table that the argument refers to, and the index there. The table is `"constant"`, `"name"`,
/// `"variable"`, `"offset"`, or `""` for none.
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

/// The rest of the argument in words, with `{}` where the entry of the table goes.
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

/// A position as `co_positions` gives it.
pub fn span(at: &Position) -> (Option<i32>, Option<i32>, Option<i32>, Option<i32>) {
    let known = |value: i32| (value >= 0).then_some(value);
    (known(at.line), known(at.end_line), known(at.column), known(at.end_column))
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
