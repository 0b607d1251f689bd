//! Turns the opening and closing of protected regions into a handler for each instruction.

use super::graph::{Directive, Graph, NOP, PerBlock};
use super::{Label, Setup};
use crate::bytecode::{Invalid, Opcode};

/// A protected region, inside the region at index `outer`.
#[derive(Clone, Copy, Default)]
struct Region {
    handler: Option<Label>,
    outer: usize,
    nesting: u32,
}

/// How the stack is prepared for a handler: see [`crate::bytecode::ExceptionHandler`].
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub depth: u32,
    pub push_lasti: bool,
}

impl Graph {
    /// Gives each draft its handler, so that drafts can then be moved and copied freely.
    pub fn assign_handlers(&mut self) -> Result<(), Invalid> {
        const UNPROTECTED: usize = 0;
        let next = self.fall_throughs();
        let mut regions = vec![Region::default()];
        let mut is_seen = self.per_block(false);
        let mut pending = vec![(self.order[0], UNPROTECTED)];
        while let Some((block, mut current)) = pending.pop() {
            if std::mem::replace(&mut is_seen[block], true) {
                continue;
            }
            for draft in &mut self[block] {
                let Region { handler, outer, nesting } = regions[current];
                draft.handler = handler;
                pending.extend(draft.label().map(|label| (label, current)));
                match &mut draft.directive {
                    Directive::Setup(_, label) => {
                        let handler = Some(*label);
                        regions.push(Region { handler, outer: current, nesting: nesting + 1 });
                        current = regions.len() - 1;
                    }
                    Directive::PopBlock if current == UNPROTECTED => {
                        return Err(Invalid::new("POP_BLOCK outside any protected region"));
                    }
                    Directive::PopBlock => {
                        current = outer;
                        draft.directive = NOP;
                        draft.handler = regions[outer].handler;
                    }
                    Directive::Plain(Opcode::YieldValue, argument) => *argument = nesting,
                    _ => {}
                }
            }
            pending.extend(next[block].map(|block| (block, current)));
        }
        Ok(())
    }

    /// Replaces each `Setup` with a NOP, and returns how each handler is entered.
    pub fn take_setups(&mut self) -> Result<PerBlock<Entry>, Invalid> {
        let underflow = Invalid::new("stack underflow");
        let next = self.fall_throughs();
        let mut entries = self.per_block(Entry::default());
        let mut is_seen = self.per_block(false);
        let mut pending = vec![(self.order[0], 0)];
        while let Some((block, mut depth)) = pending.pop() {
            if std::mem::replace(&mut is_seen[block], true) {
                continue;
            }
            for draft in &mut self[block] {
                match draft.directive {
                    Directive::Plain(opcode, argument) => {
                        depth = opcode.stack_effect(argument).apply(depth).ok_or(underflow)?;
                    }
                    Directive::Jump(opcode, target) => {
                        depth = opcode.stack_effect(0).apply(depth).ok_or(underflow)?;
                        pending.push((target, depth));
                    }
                    Directive::Setup(kind, handler) => {
                        let kept =
                            depth.checked_sub((kind == Setup::With).into()).ok_or(underflow)?;
                        let push_lasti = kind != Setup::Finally;
                        entries[handler] = Entry { depth: kept, push_lasti };
                        pending.push((handler, kept + 1 + u32::from(push_lasti)));
                        draft.directive = NOP;
                    }
                    Directive::PopBlock => {}
                }
            }
            pending.extend(next[block].map(|block| (block, depth)));
        }
        Ok(entries)
    }
}
