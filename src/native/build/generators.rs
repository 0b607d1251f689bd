//! Generators and coroutines: making, suspending and finishing this one, and resuming others.

use super::loops::Turn;
use super::state::{Held, Input};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{self, PREVIOUS};
use crate::native::feedback::{Feedback, Kinds};
use crate::native::helpers::helper;
use crate::native::ir::{End, Relation, Type, Value};
use crate::runtime::{
    Continuation, GeneratorKind, GeneratorState, Link, Register, Source, spots as ours,
};
use crate::vm::gates::{Context, Status};
use crate::vm::program::Target;

impl Builder {
    pub(super) fn return_generator(&mut self, waiting: &Link) -> Built {
        require(!self.is_inlining())?;
        self.flush();
        self.set_position();
        let arguments = [
            self.context,
            self.frame,
            self.cursor(),
            self.address(std::ptr::from_ref(waiting).addr(), "link"),
        ];
        let status = self.call(helper!(Escapes Context::return_generator), Type::Word, &arguments);
        self.wanted_entries.insert(self.top().current + 1);
        self.end(End::Return(status));
        Ok(())
    }

    pub(super) fn yield_value(&mut self, link: Link, value: Input, target: Target) -> Built {
        let item = self.pop(value)?;
        let (thread, next) = (self.thread(), self.top().target(target));
        let handled = self.load(thread, spots::HANDLED_STACK);
        let below = self.load(handled, spots::HANDLED_BELOW);
        self.store(thread, spots::HANDLED_STACK, below);
        self.store_word(handled, spots::HANDLED_BELOW, 0);
        self.store_word(handled, ours::STATE_BY_HANDLED, GeneratorState::Suspended as i64);
        let gate = self.address(self.top().program.at(next as u32).address().addr(), "gate");

        self.store(self.frame, ours::CURSOR, gate);
        self.set_link(self.frame, link);
        self.store_word(self.frame, PREVIOUS, 0);
        self.set_position();
        self.wanted_entries.insert(next);
        self.end(End::Return(item));
        Ok(())
    }

    pub(super) fn finish(&mut self, value: Input) -> Built {
        let result = self.pop(value)?;
        self.set_position();
        self.call(helper!(Escapes Context::finish_generator), Type::Nothing, &[self.context]);
        self.end(End::Return(result));
        Ok(())
    }

    /// Guards that an operand is one of our generators or coroutines, as it has been.
    fn drivable(&mut self, register: Register, kinds: Kinds) -> Built<Value> {
        let kind = match kinds {
            Kinds::GENERATOR => GeneratorKind::Generator,
            Kinds::COROUTINE => GeneratorKind::Coroutine,
            _ => return Err(Refusal),
        };
        let object = self.object(self.input(Source::kept(register)))?;
        self.guard_class(object, kind.class());
        Ok(object)
    }

    /// `yield from` takes a generator as it is, and `await` a coroutine that has not started.
    pub(super) fn accept_delegate(
        &mut self,
        register: Register,
        wanted: Kinds,
        feedback: &Feedback,
    ) -> Built {
        require(feedback.seen.kinds[0] == wanted && feedback.is_mostly_plain())?;
        let delegate = self.drivable(register, wanted)?;
        if wanted == Kinds::COROUTINE {
            self.guard_field(delegate, ours::STATE, GeneratorState::Created as i64);
        }
        Ok(())
    }

    pub(super) fn send(&mut self, value: Register, target: Target, feedback: &Feedback) -> Built {
        require(!self.is_inlining())?;
        self.flush();
        let delegate = self.drivable(value.minus(1), feedback.seen.kinds[0])?;
        self.guard_quiet();
        let (at, slot) = (self.cursor(), self.slot(value));
        self.wait_at(at);
        let place = self.place_of(self.frame, slot);
        let arguments =
            [self.context, delegate, self.link(Link::Caller(Continuation::Delegate(value))), place];
        let status = self.call(helper!(Escapes Context::send), Type::Object, &arguments);
        self.unless_resumed(status)?;
        self.pass_on_unless_result(status)?;
        self.state.set(slot, Held::Empty);
        self.keep(value, status);
        let (has_finished, end) = (self.has_finished(delegate), self.top().target(target));
        self.fork(has_finished, |this| this.resume_at(end))?;
        self.resume_at(self.top().current + 1)
    }

    pub(super) fn next_of_generator(&mut self, generator: Value, turn: Turn) -> Built {
        // The frame waits at the head of the loop, which the body follows.
        let head = self.top().program.at(turn.body as u32).preceding();
        let head = self.address(head.address().addr(), "operation");
        self.wait_at(head);
        let link = self.link(Link::Caller(Continuation::Iterate(turn.to)));
        let status = self.call(
            helper!(Escapes Context::resume),
            Type::Object,
            &[self.context, generator, link],
        );
        self.unless_resumed(status)?;
        let has_left = self.relate_to(Relation::Equal, status, Status::LEFT.0 as i64);
        self.fork_rarely(has_left, |this| {
            this.perform_by(helper!(Escapes Context::drive_callee));
            Ok(())
        })?;
        self.pass_on_unless_result(status)?;
        let has_finished = self.has_finished(generator);
        self.fork(has_finished, |this| {
            let is_disturbed = this.is_disturbed();
            this.leave_if(
                is_disturbed,
                helper!(Escapes Context::finish_with),
                &[head, link, status],
            )?;
            this.release_all([(status, false)], true);
            this.notice_tools(turn.end)
        })?;
        self.keep(turn.to, status);
        self.resume_at(turn.body)
    }

    /// Leaves it to the performer if the helper could not resume a generator.
    fn unless_resumed(&mut self, status: Value) -> Built {
        self.forget_variables();
        let has_declined = self.relate_to(Relation::Equal, status, Status::NEXT.0 as i64);
        self.fork_rarely(has_declined, Self::perform_rarely)
    }

    fn has_finished(&mut self, generator: Value) -> Value {
        let state = self.load(generator, ours::STATE);
        self.relate_to(Relation::Equal, state, GeneratorState::Finished as i64)
    }
}
