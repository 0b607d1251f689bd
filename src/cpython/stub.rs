//! The little host bytecode that stands for VM code: a launcher's body, and `co_code`.
//!
//! Both end in an outline that is never run. It tells tools that read bytecode, such as
//! `inspect.getclosurevars`, which globals and attributes the code uses, and it differs whenever
//! the real instructions do, for tools that use bytecode as a fingerprint.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::layout::opcode;
use super::line_table::encode_positions;
use super::{Fallible, Object, Ref, ShimSource, Tuple, bytes, none, version};
use crate::bytecode::{Body, Opcode, Position};

#[derive(Default)]
struct Units(Vec<[u8; 2]>);

impl Units {
    fn push(&mut self, opcode: u8, argument: u32) {
        let [high @ .., low] = argument.to_be_bytes();
        let high = high.into_iter().skip_while(|&byte| byte == 0);
        self.0.extend(high.map(|byte| [opcode::EXTENDED_ARG, byte]));
        self.0.push([opcode, low]);
        self.0.extend(std::iter::repeat_n([0; 2], opcode::cache_count(opcode)));
    }

    fn push_outline(&mut self, body: &Body) {
        let mut seen = FxHashSet::default();
        for instruction in &body.instructions {
            let name = instruction.name_index().unwrap_or(0);
            let (opcode, argument) = match instruction.opcode {
                Opcode::LoadGlobal => (opcode::LOAD_GLOBAL, name << 1),
                Opcode::LoadAttr => {
                    (opcode::LOAD_ATTR, name << u32::from(version::FLAGS_METHOD_LOADS))
                }
                Opcode::StoreGlobal => (opcode::STORE_GLOBAL, name),
                Opcode::DeleteGlobal => (opcode::DELETE_GLOBAL, name),
                _ => continue,
            };
            if seen.insert((opcode, argument)) {
                self.push(opcode, argument);
            }
        }
        let digest = FxBuildHasher.hash_one((&body.instructions, &body.handlers));
        self.0.extend(digest.to_le_bytes().map(|byte| [opcode::NOP, byte]));
    }
}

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
    units.push_outline(body);
    let line = source.first_line as i32;
    let position = Position { line, end_line: line, ..Position::NONE };
    let line_table = encode_positions(line, std::iter::repeat_n(position, units.0.len()));
    source.build(units.0.as_flattened(), &*Tuple::of(&[docstring, entry])?, &line_table)
}

/// What VM code gives as `co_code`. Copied into a real code object, it can only raise.
///
/// It loads the variable after the last, whose name is where `dis` shows a notice.
pub fn outline(body: &Body, variable_count: usize) -> Fallible<Ref> {
    let mut units = Units::default();
    units.push(opcode::RAISE_VARARGS, 0);
    units.push(opcode::LOAD_FAST, variable_count as u32);
    units.push_outline(body);
    bytes(units.0.as_flattened())
}

/// What VM code gives as `co_linetable`: its own positions, in the host's format.
pub fn line_table(body: &Body, first_line: u32) -> Fallible<Ref> {
    bytes(&encode_positions(first_line as i32, body.positions.iter().copied()))
}

/// A real code object that can only raise, and has the line table of `body` for the host to decode.
pub fn with_positions(source: &ShimSource<'_>, body: &Body) -> Fallible<Ref> {
    let line_table = encode_positions(source.first_line as i32, body.positions.iter().copied());
    source.build(&[opcode::RAISE_VARARGS, 0], &*Tuple::of(&[none()])?, &line_table)
}
