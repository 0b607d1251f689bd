//! The little host bytecode that stands for VM code: a launcher's body, and `co_code`.

use super::layout::opcode;
use super::line_table::encode_positions;
use super::outline::Units;
use super::{Fallible, Object, Ref, ShimSource, Tuple, bytes};
use crate::bytecode::{Body, Position};

/// A real code object that returns `~entry`: the one kind of call that is the same on every host.
///
/// It does so before its `RESUME`, up to which the host shows a frame to nobody.
pub fn launcher(
    source: &ShimSource<'_>,
    body: &Body,
    docstring: &Object,
    entry: &Object,
) -> Fallible<Ref> {
    let mut units = Units::default();
    let is_free = |&kind: &&u8| kind & crate::bytecode::flags::variable::FREE != 0;
    if let free @ 1.. = source.variable_kinds.iter().filter(is_free).count() {
        units.push(opcode::COPY_FREE_VARS, free as u32);
    }
    units.push(opcode::LOAD_CONST, 1);
    units.push(opcode::UNARY_INVERT, 0);
    units.push(opcode::RESUME, 0);
    units.push(opcode::RETURN_VALUE, 0);
    units.push_names(body);
    units.push_digest(body);
    let line = source.first_line as i32;
    let position = Position { line, end_line: line, ..Position::NONE };
    let line_table = encode_positions(line, std::iter::repeat_n(position, units.0.len()));
    source.build(units.0.as_flattened(), &*Tuple::of(&[docstring, entry])?, &line_table)
}

/// What VM code gives as `co_code`. Copied into a real code object, it can only raise.
pub fn outline(body: &Body, variable_count: usize) -> Fallible<Ref> {
    bytes(Units::for_code(body, variable_count).0.as_flattened())
}

/// What VM code gives as `co_linetable`: its own positions, in the host's format.
pub fn line_table(body: &Body, first_line: u32) -> Fallible<Ref> {
    bytes(&encode_positions(first_line as i32, body.positions.iter().copied()))
}
