//! Tells the values on the stack that a frame works on from those that it merely holds.
//!
//! The first are its *workspace*, of which a shallow copy of the frame needs its own.

use super::{Body, Instruction, Invalid, Opcode};

impl Instruction {
    /// How far from the top lies the iterator that this advances or the container that it fills,
    /// and how many values it uses up.
    fn worked_on(self) -> Option<(u32, u32)> {
        use Opcode::*;
        match self.opcode {
            ForIter | GetAnext => Some((1, 0)),
            Send => Some((2, 1)),
            ListAppend | ListExtend | SetAdd | SetUpdate | DictUpdate | DictMerge => {
                Some((self.argument + 1, 1))
            }
            MapAdd => Some((self.argument + 2, 2)),
            _ => None,
        }
    }
}

impl Body {
    /// The stack slots, from the bottom, whose values the code from `start` on will change in place:
    /// the iterators of loops, delegates, and containers that are still being built.
    pub fn workspace_at(&self, start: u32) -> Result<Vec<u32>, Invalid> {
        let depths = self.stack_depths()?;
        // For each instruction, the most slots that can still hold what they held at `start`.
        let mut untouched = vec![0; depths.len()];
        let (mut pending, mut found) = (vec![(start, u32::MAX)], Vec::new());
        while let Some((index, count)) = pending.pop() {
            let Some(depth) = depths.get(index as usize).copied().flatten() else { continue };
            let count = count.min(depth);
            if count <= untouched[index as usize] {
                continue;
            }
            untouched[index as usize] = count;
            let instruction = self.instructions[index as usize];
            let used = match instruction.worked_on() {
                Some((distance, used)) => {
                    found.extend(Some(depth - distance).filter(|&slot| slot < count));
                    used
                }
                None if instruction.opcode == Opcode::Copy => 0,
                None => instruction.stack_effect().pops,
            };
            let left = count.min(depth - used);
            let handler = self.handler_at(index);
            pending.extend(handler.map(|handler| (handler.target, count.min(handler.depth))));
            pending.extend(instruction.jump_target().map(|target| (target, left)));
            pending.extend(instruction.opcode.falls_through().then_some((index + 1, left)));
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}
