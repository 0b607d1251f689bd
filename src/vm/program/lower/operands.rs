//! The value stack while lowering: which values are in their places, and which loads are put off.

use super::Lowering;
use crate::bytecode::Opcode;
use crate::runtime::{Register, Source};
use crate::vm::program::{Action, Form};

impl Lowering<'_> {
    /// The register of the value that has `below` others under it.
    pub(super) fn place(&self, below: usize) -> Register {
        Register::new((self.code.variable_count() + below) as u32)
    }

    /// The first free register.
    pub(super) fn top(&self) -> Register {
        self.place(self.stack.len())
    }

    /// Starts over, with every value in its place.
    pub(super) fn start_stack(&mut self, depth: u32) {
        self.stack.truncate(self.settled.min(depth as usize));
        while self.stack.len() < depth as usize {
            self.push();
        }
        self.settled = self.stack.len();
    }

    /// Notes a value, or NULL, in the first free register, and gives that.
    pub(super) fn push(&mut self) -> Register {
        let register = self.top();
        self.stack.push(Source::temporary(register));
        register
    }

    /// Notes a value that can be read where it is.
    pub(super) fn push_later(&mut self, register: Register) {
        self.stack.push(Source::kept(register));
    }

    pub(super) fn pop(&mut self) -> Source {
        let [source] = self.pop_array();
        source
    }

    /// Pops values, and gives them from the lowest up.
    pub(super) fn pop_many(&mut self, count: usize) -> Box<[Source]> {
        let left = self.stack.len() - count;
        self.settled = self.settled.min(left);
        self.stack.drain(left..).collect()
    }

    pub(super) fn pop_array<const COUNT: usize>(&mut self) -> [Source; COUNT] {
        let left = self.stack.len() - COUNT;
        let sources = std::array::from_fn(|index| self.stack[left + index]);
        self.settled = self.settled.min(left);
        self.stack.truncate(left);
        sources
    }

    /// Pops the operands of an operation that may run any Python code.
    pub(super) fn pop_for_escape<const COUNT: usize>(&mut self) -> [Source; COUNT] {
        let operands = self.pop_array();
        self.settle_for_escape();
        operands
    }

    /// A metered run can pause in that code, and then all the frames below it may be saved.
    pub(super) fn settle_for_escape(&mut self) {
        if self.form == Form::Metered { self.settle() } else { self.settle_variables() }
    }

    /// Python code can change this frame's variables through `f_locals`, so no load of one may be
    /// put off across it.
    pub(super) fn settle_variables(&mut self) {
        let stack = self.place(0).index();
        self.settle_where(|from| from.index() < stack);
    }

    pub(super) fn produce(&mut self, action: impl FnOnce(Register) -> Action) {
        let to = self.destination();
        self.emit(action(to));
    }

    pub(super) fn consume<const COUNT: usize>(
        &mut self,
        action: impl FnOnce([Source; COUNT]) -> Action,
    ) {
        let operands = self.pop_for_escape();
        self.emit(action(operands));
    }

    /// Emits an operation that takes so many operands, and has a result.
    pub(super) fn apply<const COUNT: usize>(
        &mut self,
        action: impl FnOnce(Register, [Source; COUNT]) -> Action,
    ) {
        let operands = self.pop_for_escape();
        let to = self.destination();
        self.emit(action(to, operands.map(|operand| operand.overwritten_by(to))));
    }

    /// Where a result goes: to the variable that it is about to be stored in, or onto the stack.
    pub(super) fn destination(&mut self) -> Register {
        match self.absorb(Opcode::StoreFast) {
            Some(variable) => self.overwrite(variable),
            None => self.push(),
        }
    }

    /// The register of a variable that is about to change, after any load of it that was put off.
    pub(super) fn overwrite(&mut self, variable: u32) -> Register {
        let register = Register::new(variable);
        self.settle_where(|from| from == register);
        register
    }

    /// Makes the load of one value, if it was put off.
    pub(super) fn settle_one(&mut self, below: usize) {
        let (source, to) = (self.stack[below], self.place(below));
        if !source.is_temporary() {
            self.emit(Action::Load { to, from: source.register() });
            self.stack[below] = Source::temporary(to);
        }
    }

    pub(super) fn settle_where(&mut self, is_due: impl Fn(Register) -> bool) {
        for below in self.settled..self.stack.len() {
            if is_due(self.stack[below].register()) {
                self.settle_one(below);
            }
        }
    }

    pub(super) fn settle_below(&mut self, depth: usize) {
        let depth = depth.min(self.stack.len());
        (self.settled..depth).for_each(|below| self.settle_one(below));
        self.settled = self.settled.max(depth);
    }

    /// Puts every value in its place.
    pub(super) fn settle(&mut self) {
        self.settle_below(self.stack.len());
    }
}
