//! Simplifies and rearranges the paths between blocks.

use super::graph::{Graph, NOP, Operation, Step};
use crate::bytecode::{Opcode, Position};

/// A block that returns or raises within this many steps is copied in place of a jump to it.
const SMALL_EXIT: usize = 4;

/// Jumps can form a cycle, so a chain of them is followed only this far.
const LONGEST_CHAIN: usize = 16;

impl Graph {
    /// Removes blocks with no steps, pointing their labels at what follows them.
    pub fn drop_empty_blocks(&mut self) {
        let mut forward = self.per_block(None);
        let mut following = None;
        for &block in self.order.iter().rev() {
            if self[block].is_empty() && following.is_some() {
                forward[block] = following;
            } else {
                following = Some(block);
            }
        }
        let count = self.order.len();
        self.order.retain(|&block| forward[block].is_none());
        if self.order.len() == count {
            return;
        }
        for step in self.steps_mut() {
            if let Operation::Jump(_, label) | Operation::Setup(_, label) = &mut step.operation {
                *label = forward[*label].unwrap_or(*label);
            }
            step.handler = step.handler.map(|label| forward[label].unwrap_or(label));
        }
    }

    pub fn drop_unreachable_blocks(&mut self) {
        let entries = self.count_entries(Step::label);
        self.order.retain(|&block| entries[block] > 0);
    }

    pub fn inline_small_exits(&mut self) {
        for place in 0..self.order.len() {
            let block = self.order[place];
            let Some(target) = self.jump_target(block) else { continue };
            // A copy of a `raise` that is caught could close a loop with no jump back to poll at.
            let is_small_exit = self.exits(target)
                && self[target].len() <= SMALL_EXIT
                && !self[target].last().is_some_and(is_protected_raise);
            if !self.falls_through(block) && is_small_exit {
                let exit = self[target].clone();
                let jump = self[block].len() - 1;
                self[block][jump].operation = NOP;
                self[block].extend(exit);
            }
        }
    }

    /// Sends a jump to a jump straight to the final target, unless that would skip a line.
    pub fn thread_jumps(&mut self) {
        for place in (0..self.order.len()).rev() {
            let block = self.order[place];
            let Some(&Step { operation: Operation::Jump(opcode, mut target), position, .. }) =
                self[block].last()
            else {
                continue;
            };
            if matches!(opcode, Opcode::ForIter | Opcode::Send | Opcode::JumpBackwardNoInterrupt) {
                continue;
            }
            let is_silent = |step: &Step| [position.line, -1].contains(&step.position.line);
            for _ in 0..LONGEST_CHAIN {
                let next =
                    self[target].iter().find(|step| step.operation != NOP || !is_silent(step));
                match next.filter(|step| is_silent(step)).map(|step| step.operation) {
                    Some(Operation::Jump(Opcode::JumpForward, onward)) => target = onward,
                    _ => break,
                }
            }
            let jump = self[block].len() - 1;
            self[block][jump].operation = Operation::Jump(opcode, target);
        }
    }

    pub fn drop_jumps_to_next(&mut self) {
        self.drop_empty_blocks();
        for place in 1..self.order.len() {
            let (block, next) = (self.order[place - 1], self.order[place]);
            if let Some(step) = self[block].last_mut()
                && step.operation == Operation::Jump(Opcode::JumpForward, next)
            {
                step.operation = NOP;
            }
        }
        self.drop_needless_nops();
    }

    /// Moves the blocks that only an exception leads to after all the others.
    pub fn move_handlers_to_end(&mut self) {
        let ordinary_entries = self.count_entries(Step::jump_target);
        let next = self.fall_throughs();
        let mut exceptional = Vec::new();
        for block in std::mem::take(&mut self.order) {
            if ordinary_entries[block] > 0 {
                self.order.push(block);
                continue;
            }
            exceptional.push(block);
            if let Some(rejoined) = next[block].filter(|&next| ordinary_entries[next] > 0) {
                let operation = Operation::Jump(Opcode::JumpForward, rejoined);
                let handler = self[rejoined].first().and_then(|step| step.handler);
                let bridge = self.new_block();
                self[bridge].push(Step { operation, position: Position::NONE, handler });
                exceptional.push(bridge);
            }
        }
        self.order.extend(exceptional);
    }

    /// Rewrites each conditional jump backwards as the opposite test around a plain jump, so that
    /// every loop passes through `JUMP_BACKWARD`.
    pub fn reverse_backward_branches(&mut self) {
        let next = self.fall_throughs();
        let mut is_behind = self.per_block(false);
        for block in std::mem::take(&mut self.order) {
            self.order.push(block);
            is_behind[block] = true;
            if let Some(&step) = self[block].last()
                && let Operation::Jump(opcode, target) = step.operation
                && is_behind[target]
                && let (Some(opposite), Some(next)) = (opposite_test(opcode), next[block])
            {
                let test = self[block].len() - 1;
                self[block][test].operation = Operation::Jump(opposite, next);
                let back = self.new_block();
                self[back]
                    .push(Step { operation: Operation::Jump(Opcode::JumpForward, target), ..step });
                self.order.push(back);
            }
        }
    }
}

fn is_protected_raise(step: &Step) -> bool {
    step.handler.is_some() && matches!(step.operation, Operation::Plain(Opcode::RaiseVarargs, _))
}

fn opposite_test(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        Opcode::PopJumpIfFalse => Some(Opcode::PopJumpIfTrue),
        Opcode::PopJumpIfTrue => Some(Opcode::PopJumpIfFalse),
        Opcode::PopJumpIfNone => Some(Opcode::PopJumpIfNotNone),
        Opcode::PopJumpIfNotNone => Some(Opcode::PopJumpIfNone),
        _ => None,
    }
}
