//! Gives instructions their source positions, and keeps the NOPs that alone stand for a line.

use super::graph::{Directive, Draft, Graph, NOP};
use crate::bytecode::Opcode;
use crate::bytecode::Position;

impl Graph {
    pub fn drop_needless_nops(&mut self) {
        // Those that come before the frame has started are there to take up room.
        let entry = self.order[0];
        let is_start =
            |draft: &Draft| matches!(draft.directive, Directive::Plain(Opcode::Resume, _));
        let start = self[entry].iter().position(is_start).unwrap_or(0);
        let prologue: Vec<_> = self[entry].drain(..start).collect();
        let mut following_line = None;
        for place in (0..self.order.len()).rev() {
            let block = self.order[place];
            drop_nops(&mut self[block], following_line);
            following_line =
                self[block].first().map(|draft| draft.position.line).or(following_line);
        }
        self[entry].splice(0..0, prologue);
        self.drop_empty_blocks();
    }

    /// Gives each jump its own copy of a shared exit that has no line, such as the implicit
    /// `return None`, so that the exit can take the line that led to it.
    pub fn duplicate_exits_without_line(&mut self, and_loop_ends: bool) {
        let mut entries = self.count_entries(Draft::label);
        let mut copies = self.per_block(Vec::new());
        let order = std::mem::take(&mut self.order);
        let (mut is_behind, mut ends_loop) = (self.per_block(false), self.per_block(false));
        for &block in &order {
            is_behind[block] = true;
            ends_loop[block] = and_loop_ends
                && !self.falls_through(block)
                && self.jump_target(block).is_some_and(|target| is_behind[target]);
        }
        for &block in &order {
            if let Some(&Draft { directive: Directive::Jump(opcode, exit), .. }) =
                self[block].last()
                && entries[exit] > 1
                && (self.exits(exit) || ends_loop[exit])
                && !self[exit].iter().any(|draft| draft.position.has_line())
            {
                let copy = self.new_block();
                self[copy] = self[exit].clone();
                let jump = self[block].len() - 1;
                self[block][jump].directive = Directive::Jump(opcode, copy);
                entries[exit] -= 1;
                copies[exit].push(copy);
            }
        }
        for block in order {
            self.order.push(block);
            self.order.extend(copies[block].iter().rev());
        }
    }

    /// Gives a draft with no position that of the draft before it, where only one can be before it.
    pub fn propagate_positions(&mut self) {
        let entries = self.count_entries(Draft::label);
        let next = self.fall_throughs();
        for place in 0..self.order.len() {
            let block = self.order[place];
            let mut latest = Position::NONE;
            for draft in &mut self[block] {
                inherit(draft, latest);
                latest = draft.position;
            }
            for successor in next[block].into_iter().chain(self.jump_target(block)) {
                if let (1, Some(first)) = (entries[successor], self[successor].first_mut()) {
                    inherit(first, latest);
                }
            }
        }
    }
}

fn inherit(draft: &mut Draft, position: Position) {
    if !draft.position.has_line() {
        draft.position = position;
    }
}

/// Drops each NOP whose line is also that of a neighbour, or can be handed to the next draft.
fn drop_nops(drafts: &mut Vec<Draft>, following_line: Option<i32>) {
    let mut kept = 0;
    let mut previous_line = -1;
    for index in 0..drafts.len() {
        let draft = drafts[index];
        let line = draft.position.line;
        if draft.directive == NOP {
            if !draft.position.has_line() || line == previous_line {
                continue;
            }
            let next_line = drafts.get_mut(index + 1).map(|next| {
                inherit(next, draft.position);
                next.position.line
            });
            if next_line.or(following_line) == Some(line) {
                continue;
            }
        }
        drafts[kept] = draft;
        kept += 1;
        previous_line = line;
    }
    drafts.truncate(kept);
}
