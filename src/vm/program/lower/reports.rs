//! Lowering what tools are told, in the forms that report to them.

use std::cell::Cell;

use super::{LATER, Lowering, suspends};
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Attention, Event};
use crate::vm::program::{Action, Edge, Target};

impl Lowering<'_> {
    /// Nothing is fused across an edge that tools hear of.
    pub(super) fn ends_watched_block(&self, index: u32) -> bool {
        let opcode = self.instruction_at(index).opcode;
        let is_last = index as usize + 1 == self.body.instructions.len();
        is_last
            || opcode.is_jump()
            || opcode == Opcode::Resume
            || suspends(opcode)
            || !Edge::between(self.body, index, index + 1).is_silent()
    }

    /// A tool can change variables, so the operands are settled before `report` is told of them.
    pub(super) fn settle_for_report(&mut self) {
        if self.form.reports() {
            self.settle_variables();
        }
    }

    pub(super) fn report(&mut self, event: Event) {
        if self.form.reports() {
            self.emit(Action::Report { event, quiet: Cell::new(Attention::NEVER) });
        }
    }

    /// Tools hear of no instruction until the frame has started, and of `RESUME` only as that.
    pub(super) fn report_instruction(&mut self) {
        let is_resume = |one: &Instruction| one.opcode == Opcode::Resume;
        let (earlier, rest) = self.body.instructions.split_at(self.current as usize);
        if earlier.iter().any(is_resume) && !is_resume(&rest[0]) {
            self.report(Event::Instruction);
        }
    }

    /// An unconditional jump, in a form that reports.
    pub(super) fn report_jump(&mut self, to: u32) {
        self.settle();
        self.jumps.push((self.operations.len(), to));
        self.arrive(self.current, to, LATER);
    }

    pub(super) fn report_falling_through(&mut self) {
        let (from, to) = (self.remaining.end - 1, self.remaining.end);
        if self.form.reports()
            && self.instruction_at(from).opcode.falls_through()
            && !Edge::between(self.body, from, to).is_silent()
        {
            self.arrive(from, to, Target::NEXT);
        }
    }

    /// A conditional jump goes to an `Arrive` after all the blocks, and from there to its target.
    pub(super) fn add_detours(&mut self) {
        for (jump, from, to) in std::mem::take(&mut self.detours) {
            let detour = Target::between(jump, self.operations.len());
            self.operations[jump].action.set_target(detour);
            self.jumps.push((self.operations.len(), to));
            self.arrive(from, to, LATER);
        }
    }

    fn arrive(&mut self, from: u32, to: u32, target: Target) {
        let (edge, quiet) = (Edge::between(self.body, from, to), Cell::new(Attention::NEVER));
        self.current = to;
        self.emit(Action::Arrive { edge, from, target, quiet });
    }
}
