//! Lowering loops and yields, at which frames take turns.

use std::num::NonZeroU32;

use super::{LATER, Lowering};
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::Event;
use crate::runtime::{Inbox, Link, Wait};
use crate::vm::program::Form;
use crate::vm::program::{Action, Target};

impl Lowering<'_> {
    /// A jump back to the head of a `for` loop does what the head does.
    pub(super) fn jump_back(&mut self, head: u32) {
        self.settle();
        let first = self.starts[head as usize] as usize;
        let Instruction { opcode, argument: end } = self.instruction_at(head);
        match self.operations.get(first).map(|operation| &operation.action) {
            Some(&Action::ForIter { to, iterator, .. })
                if opcode == Opcode::ForIter && self.form == Form::Plain =>
            {
                let body = Target::between(self.operations.len(), first + 1);
                let edge = NonZeroU32::new(self.current);
                self.current = head;
                self.emit_jump(Action::ForIter { to, iterator, body, target: LATER, edge }, end);
            }
            _ => self.emit_jump(Action::Loop { target: LATER }, head),
        }
    }

    pub(super) fn for_iter(&mut self, end: u32) {
        self.settle();
        let (iterator, to) = (self.top().minus(1), self.destination());
        let (body, edge) = (Target::NEXT, None);
        self.emit_jump(Action::ForIter { to, iterator, body, target: LATER, edge }, end);
    }

    /// The placeholder on top is only NULL.
    pub(super) fn end_for(&mut self) {
        self.pop();
        self.pop_top();
    }

    /// Emits a suspension, given what becomes of the value that ends it and where that goes.
    fn suspend(&mut self, action: impl FnOnce(Link) -> Action) {
        self.settle();
        let (to, next) = (self.top(), self.body.instructions.get(self.current as usize + 1));
        let wait = match next {
            Some(Instruction { opcode: Opcode::Resume, argument: 2.. }) => Wait::Forward,
            _ if self.absorb(Opcode::PopTop).is_some() => Wait::Discard,
            _ => Wait::Keep,
        };
        if wait != Wait::Discard {
            self.push();
        }
        self.emit(action(Link::Suspended(Inbox(wait, to))));
    }

    pub(super) fn return_generator(&mut self) {
        self.suspend(|link| Action::ReturnGenerator { link });
    }

    /// After a yield that is passed on from another iterator, the frame goes straight to `SEND`.
    pub(super) fn yield_value(&mut self) {
        self.settle_for_report();
        let value = self.pop();
        self.settle();
        self.report(Event::Yield);
        self.suspend(|link| Action::Yield { link, value, target: Target::NEXT });
        if let [resume, jump, ..] = *self.upcoming()
            && (resume.opcode, jump.opcode) == (Opcode::Resume, Opcode::JumpBackwardNoInterrupt)
            && resume.argument >= 2
        {
            self.jumps.push((self.operations.len() - 1, jump.argument));
        }
    }

    pub(super) fn end_send(&mut self) {
        self.settle();
        self.report(Event::StopIteration);
        let ([_, from], to) = (self.pop_array(), self.push());
        self.emit(Action::Store { to, from });
    }
}
