//! Replaces short runs of instructions with simpler ones that do the same.
//!
//! An instruction that is no longer needed becomes a NOP, so that its line is still visited.

use super::constants::Pool;
use super::graph::Directive::{Jump, Plain};
use super::graph::{Directive, Draft, Graph, NOP};
use crate::bytecode::{Constant, Opcode};

impl Graph {
    pub fn simplify_instructions(&mut self, constants: &mut Pool) {
        // The indices of the block's drafts so far, NOPs aside.
        let mut live = Vec::new();
        for drafts in self.blocks_mut() {
            live.clear();
            for index in 0..drafts.len() {
                if drafts[index].directive != NOP {
                    live.push(index);
                    Window { drafts, live: &mut live }.simplify(constants);
                }
            }
        }
    }
}

/// A block, seen backwards from the draft that is being simplified.
struct Window<'a> {
    drafts: &'a mut [Draft],
    live: &'a mut Vec<usize>,
}

impl Window<'_> {
    /// The directive `distance` before the last, or a NOP if the block starts later.
    fn back(&self, distance: usize) -> Directive {
        let index = self.live.iter().rev().nth(distance);
        index.map_or(NOP, |&index| self.drafts[index].directive)
    }

    /// Replaces the last `count` directives with one, in the place of the last.
    fn replace(&mut self, count: usize, directive: Directive) {
        let last = self.live[self.live.len() - 1];
        for index in self.live.drain(self.live.len() - count..) {
            self.drafts[index].directive = NOP;
        }
        if directive != NOP {
            self.drafts[last].directive = directive;
            self.live.push(last);
        }
    }

    fn simplify(&mut self, constants: &mut Pool) {
        use Opcode::*;
        match (self.back(2), self.back(1), self.back(0)) {
            (_, Plain(LoadConst, index), Plain(ReturnValue, _)) => {
                self.replace(2, Plain(ReturnConst, index));
            }
            (_, Plain(LoadConst, _) | Plain(Copy, 1), Plain(PopTop, _)) => self.replace(2, NOP),
            (_, Plain(LoadConst, index), Jump(test @ (PopJumpIfTrue | PopJumpIfFalse), target)) => {
                let jumps = constants.get(index).is_true() == (test == PopJumpIfTrue);
                self.replace(2, if jumps { Jump(JumpForward, target) } else { NOP });
            }
            (
                Plain(LoadConst, index),
                Plain(Copy, 1),
                Jump(test @ (PopJumpIfTrue | PopJumpIfFalse), target),
            ) => {
                let jumps = constants.get(index).is_true() == (test == PopJumpIfTrue);
                self.replace(2, if jumps { Jump(JumpForward, target) } else { NOP });
            }
            (
                Plain(LoadConst, index),
                Plain(IsOp, negated),
                Jump(test @ (PopJumpIfTrue | PopJumpIfFalse), target),
            ) if *constants.get(index) == Constant::None => {
                let on_none = (negated == 0) == (test == PopJumpIfTrue);
                self.replace(
                    3,
                    Jump(if on_none { PopJumpIfNone } else { PopJumpIfNotNone }, target),
                );
            }
            (_, Plain(PushNull, _), Plain(LoadGlobal, argument)) if argument & 1 == 0 => {
                self.replace(2, Plain(LoadGlobal, argument | 1));
            }
            (_, Plain(BuildTuple, built @ 1..=3), Plain(UnpackSequence, count))
                if built == count =>
            {
                self.replace(2, if count == 1 { NOP } else { Plain(Swap, count) });
            }
            (Plain(Swap, 2), Plain(StoreFast, first), Plain(StoreFast, second))
                if first != second =>
            {
                self.store_without_swap();
            }
            (_, _, Plain(Swap, 1)) => self.replace(1, NOP),
            (_, _, Plain(BuildTuple, count)) => self.fold_tuple(count as usize, constants),
            _ => {}
        }
    }

    /// Exchanges two stores on one line, in place of the two values that they store.
    fn store_without_swap(&mut self) {
        let [.., swap, first, second] = self.live[..] else { return };
        let (left, right) = (self.drafts[first], self.drafts[second]);
        if left.position.line == right.position.line && left.handler == right.handler {
            self.drafts[swap].directive = NOP;
            self.drafts.swap(first, second);
            self.live.remove(self.live.len() - 3);
        }
    }

    fn fold_tuple(&mut self, count: usize, constants: &mut Pool) {
        let index_at = |distance| match self.back(distance) {
            Plain(Opcode::LoadConst, index) => Some(index),
            _ => None,
        };
        let Some(indices) = (1..=count).rev().map(index_at).collect::<Option<Vec<_>>>() else {
            return;
        };
        let items = indices.into_iter().map(|index| constants.get(index).clone()).collect();
        self.replace(count + 1, Plain(Opcode::LoadConst, constants.add(Constant::Tuple(items))));
    }
}
