//! Which operands of a call the host would lend: pass on from a variable, with no new reference.
//!
//! Libraries can tell. NumPy, for one, resizes an array in place only if it has one reference.

use rustc_hash::FxHashMap;

use crate::bytecode::{Body, Opcode};
use crate::cpython::version;
use crate::runtime::Register;

/// For each call by its index, the variable that each operand comes straight from, if any.
pub type Loans = FxHashMap<u32, Vec<Option<Register>>>;

pub fn find(body: &Body, depths: &[Option<u32>]) -> Loans {
    let (mut loans, mut origins) = (Loans::default(), Vec::new());
    let instructions = (0..).zip(&body.instructions).zip(depths);
    for ((index, instruction), depth) in instructions.take_while(|_| version::LENDS_VARIABLES) {
        let Some(depth) = depth.map(|depth| depth as usize) else { continue };
        origins.resize(depth, None);
        let left = depth - instruction.stack_effect().pops as usize;
        let receiver = origins.last().copied().flatten();
        if instruction.opcode == Opcode::Call {
            loans.insert(index, origins[left..].to_vec());
        }
        origins.truncate(left);
        match instruction.opcode {
            Opcode::LoadFast => origins.push(Some(Register::new(instruction.argument))),
            Opcode::LoadAttr if instruction.argument & 1 == 1 => origins.extend([None, receiver]),
            _ => {}
        }
    }
    loans
}
