//! The constants of the code being assembled, each held once.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::bytecode::{Constant, Instruction, Operand};

#[derive(Default)]
pub struct Pool(IndexSet<Constant, FxBuildHasher>);

impl Pool {
    pub fn add(&mut self, constant: Constant) -> u32 {
        self.0.insert_full(constant).0 as u32
    }

    pub fn get(&self, index: u32) -> &Constant {
        &self.0[index as usize]
    }

    /// Keeps the first constant and those that `instructions` use, and renumbers the uses.
    pub fn into_used(self, instructions: &mut [Instruction]) -> Vec<Constant> {
        let has_constant = |at: &Instruction| at.opcode.operand() == Operand::Constant;
        let mut is_used = vec![false; self.0.len()];
        for instruction in instructions.iter().filter(|at| has_constant(at)) {
            is_used[instruction.argument as usize] = true;
        }
        let mut kept = Vec::new();
        let mut new_indices = Vec::with_capacity(is_used.len());
        for (constant, is_used) in self.0.into_iter().zip(is_used) {
            new_indices.push(kept.len() as u32);
            if is_used || kept.is_empty() {
                kept.push(constant);
            }
        }
        for instruction in instructions.iter_mut().filter(|at| has_constant(at)) {
            instruction.argument = new_indices[instruction.argument as usize];
        }
        kept
    }
}
