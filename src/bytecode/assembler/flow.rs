//! Simplifies and rearranges the paths between blocks.

use super::graph::{Directive, Draft, Graph, NOP};
use crate::bytecode::{Opcode, Position};

/// A block that returns or raises within this many drafts is copied in place of a jump to it.
const SMALL_EXIT: usize = 4;

/// Jumps can form a cycle, so a chain of them is followed only this far.
const LONGEST_CHAIN: usize = 16;

impl Graph {
    /// Removes blocks with no drafts, pointing their labels at what follows them.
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
        for draft in self.drafts_mut() {
            if let Directive::Jump(_, label) | Directive::Setup(_, label) = &mut draft.directive {
                *label = forward[*label].unwrap_or(*label);
            }
            draft.handler = draft.handler.map(|label| forward[label].unwrap_or(label));
        }
    }

    pub fn drop_unreachable_blocks(&mut self) {
        let entries = self.count_entries(Draft::label);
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
                self[block][jump].directive = NOP;
                self[block].extend(exit);
            }
        }
    }

    /// Sends a jump to a jump straight to the final target, unless that would skip a line.
    pub fn thread_jumps(&mut self) {
        for place in (0..self.order.len()).rev() {
            let block = self.order[place];
            let Some(&Draft { directive: Directive::Jump(opcode, mut target), position, .. }) =
                self[block].last()
            else {
                continue;
            };
            if matches!(opcode, Opcode::ForIter | Opcode::Send | Opcode::JumpBackwardNoInterrupt) {
                continue;
            }
            let is_silent = |draft: &Draft| [position.line, -1].contains(&draft.position.line);
            for _ in 0..LONGEST_CHAIN {
                let next =
                    self[target].iter().find(|draft| draft.directive != NOP || !is_silent(draft));
                match next.filter(|draft| is_silent(draft)).map(|draft| draft.directive) {
                    Some(Directive::Jump(Opcode::JumpForward, onward)) => target = onward,
                    _ => break,
                }
            }
            let jump = self[block].len() - 1;
            self[block][jump].directive = Directive::Jump(opcode, target);
        }
    }

    /// Moves a conditional jump to the line of the jump that it leads to, wherever a tool could tell.
    /// The test itself stays behind, as that is what a failure is blamed on.
    pub fn give_branches_their_targets_lines(&mut self) {
        let next = self.fall_throughs();
        for block in self.order.clone() {
            if let Some(&draft) = self[block].last()
                && let Directive::Jump(opcode, target) = draft.directive
                && let Some(opposite) = opposite_test(opcode)
                && let Some(&Draft { directive, position, .. }) = self[target].first()
                && matches!(directive, Directive::Jump(Opcode::JumpForward, _))
                && let Some(after) = next[block]
                && let Some(&following) = self[after].first()
                && ![-1, draft.position.line, following.position.line].contains(&position.line)
            {
                let (test, branch) = match opcode {
                    Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse => {
                        (Directive::Plain(Opcode::UnaryNot, 0), opposite)
                    }
                    _ => (NOP, opcode),
                };
                let directive = Directive::Jump(branch, target);
                self[block].pop();
                self[block].push(Draft { directive: test, ..draft });
                self[block].push(Draft { directive, position, ..draft });
                if !following.position.has_line() {
                    self[after][0].position = draft.position;
                }
            }
        }
    }

    pub fn drop_jumps_to_next(&mut self) {
        self.drop_empty_blocks();
        for place in 1..self.order.len() {
            let (block, next) = (self.order[place - 1], self.order[place]);
            if let Some(draft) = self[block].last_mut()
                && draft.directive == Directive::Jump(Opcode::JumpForward, next)
            {
                draft.directive = NOP;
            }
        }
        self.drop_needless_nops();
    }

    /// Moves the blocks that only an exception leads to after all the others. A jump out of one that
    /// thereby comes to go back is no loop, and polls only if `rejoining_polls`.
    pub fn move_handlers_to_end(&mut self, rejoining_polls: bool) {
        let rejoin =
            if rejoining_polls { Opcode::JumpForward } else { Opcode::JumpBackwardNoInterrupt };
        let mut is_behind = self.per_block(false);
        let ordinary_entries = self.count_entries(Draft::jump_target);
        let next = self.fall_throughs();
        let mut exceptional = Vec::new();
        for block in std::mem::take(&mut self.order) {
            is_behind[block] = true;
            if ordinary_entries[block] > 0 {
                self.order.push(block);
                continue;
            }
            exceptional.push(block);
            if let Some(Draft {
                directive: Directive::Jump(opcode @ Opcode::JumpForward, target),
                ..
            }) = self[block].last_mut()
                && ordinary_entries[*target] > 0
                && !is_behind[*target]
            {
                *opcode = rejoin;
            }
            if let Some(rejoined) = next[block].filter(|&next| ordinary_entries[next] > 0) {
                let directive = Directive::Jump(rejoin, rejoined);
                let handler = self[rejoined].first().and_then(|draft| draft.handler);
                let bridge = self.new_block();
                self[bridge].push(Draft { directive, position: Position::NONE, handler });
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
            if let Some(&draft) = self[block].last()
                && let Directive::Jump(opcode, target) = draft.directive
                && is_behind[target]
                && let (Some(opposite), Some(next)) = (opposite_test(opcode), next[block])
            {
                let test = self[block].len() - 1;
                self[block][test].directive = Directive::Jump(opposite, next);
                let back = self.new_block();
                self[back].push(Draft {
                    directive: Directive::Jump(Opcode::JumpForward, target),
                    ..draft
                });
                self.order.push(back);
            }
        }
    }
}

fn is_protected_raise(draft: &Draft) -> bool {
    draft.handler.is_some() && matches!(draft.directive, Directive::Plain(Opcode::RaiseVarargs, _))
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
