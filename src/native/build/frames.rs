//! Real frames: calling native code on the native stack, and returning from it.

use std::rc::Rc;

use super::concluding::{Destination, Releases};
use super::sequel::Sequel;
use super::state::{Held, Hold, Input};
use super::{Builder, Built, require};
use crate::cpython::spots::{self, INNERMOST, PREVIOUS, RECURSION_LEFT};
use crate::cpython::version::{CAN_UNBIND_VARIABLES, RELEASES_VARIABLES_BACKWARDS};
use crate::native::feedback::Feedback;
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, End, Kind, Relation, Type, Value};
use crate::runtime::{Link, Register, spots as ours};
use crate::vm::gates::{Context, Status};

/// A frame with more variables than this has them released by a loop.
const MOST_RELEASED_IN_LINE: usize = 6;

impl Builder {
    /// The checks of a call, for the frame that would come after those that are inlined.
    pub(super) fn guard_room_for_call(&mut self) {
        self.guard_quiet();
        let (thread, wanted) = (self.thread(), self.frames.len() as i64);
        let left = self.load(thread, RECURSION_LEFT);
        let spare = self.compute_with(Computation::Subtract, left, wanted);
        self.guard_that(Relation::Below, spare, (1 << 31) - wanted);
    }

    /// Makes the guards for a frame of this code, and gives it. It is still in its pool.
    pub(super) fn idle_frame(&mut self, code: Value) -> Value {
        let idle = self.load(code, ours::IDLE_FRAME);
        let has_none = self.relate_to(Relation::Equal, idle, 0);
        self.only_if(has_none, |this| {
            let is_stocked = this.call(helper!(Writes helpers::stock_frame), Type::Word, &[code]);
            this.guard_present(is_stocked);
        });
        self.load(code, ours::IDLE_FRAME)
    }

    /// Moves a function and its parameters into an idle frame. Only `used` may need a guard, and `rest`
    /// fills any other parameters after that.
    pub(super) fn fill_frame(
        &mut self,
        frame: Value,
        used: &[usize],
        function: Held,
        parameters: &[Held],
        rest: impl FnOnce(&mut Self),
    ) {
        let field = |spot| Destination::new_field(frame, spot);
        let mut results = vec![(field(ours::FRAME_FUNCTION), function)];
        results.extend(
            parameters.iter().enumerate().map(|(index, &held)| (field(Self::spot_of(index)), held)),
        );
        self.conclude_with(used, &results, Releases::Guarded, rest);
    }

    /// Runs a frame that has been filled, from the function's own.
    pub(super) fn run_frame(
        &mut self,
        frame: Value,
        code: Value,
        link: Link,
        sequel: &Sequel,
    ) -> Built {
        self.flush();
        let (next_idle, function) =
            (self.load(frame, PREVIOUS), self.load_object(frame, ours::FRAME_FUNCTION));
        self.store(code, ours::IDLE_FRAME, next_idle);
        self.increase(code, ours::POOL_ROOM, 1);
        self.retain(code);
        self.store(frame, ours::FRAME_CODE, code);
        self.store_word(frame, spots::POSITION, 0);
        for (from, spot) in [
            (ours::STAND_IN, spots::STAND_IN),
            (ours::GLOBALS, spots::GLOBALS),
            (ours::BUILTINS, spots::BUILTINS),
        ] {
            let value = self.load_object(function, from);
            self.store(frame, spot, value);
        }
        self.push(frame, link);

        let native = self.load(code, ours::NATIVE);
        let (depth, limit) = (
            self.add(Kind::StackPointer, Type::Word, &[]),
            self.load(self.context, Context::STACK_LIMIT),
        );
        let (is_too_deep, nothing) = (self.relate(Relation::Below, depth, limit), self.word(0));
        let native = self.select(is_too_deep, nothing, native);
        let is_impossible = self.relate_to(Relation::Equal, native, 0);
        self.fork_rarely(is_impossible, |this| {
            let status = this.call(
                helper!(Escapes helpers::start_in_loop),
                Type::Word,
                &[this.context, frame],
            );
            this.end(End::Return(status));
            Ok(())
        })?;
        let status = self.add(Kind::Enter, Type::Object, &[native, frame]);
        self.forget_variables();
        self.pass_on_unless_result(status)?;
        self.release_all([(code, false)], true);
        self.finish_call(link, sequel, status)
    }

    /// The address of a link. Some of its bytes have no value, so it cannot be a constant itself.
    pub(super) fn link(&mut self, link: Link) -> Value {
        let kept = Rc::new(link);
        let address = self.address(Rc::as_ptr(&kept).addr(), "link");
        self.graph.links.push(kept);
        address
    }

    pub(super) fn set_link(&mut self, frame: Value, link: Link) {
        let link = self.link(link);
        let word = self.load(link, spots::ITEM);
        self.store(frame, ours::LINK, word);
    }

    /// The address of a slot of a real frame, for a helper.
    pub(super) fn place_of(&mut self, frame: Value, slot: usize) -> Value {
        self.compute_with(Computation::Add, frame, Self::spot_of(slot).offset.into())
    }

    pub(super) fn wait_at(&mut self, operation: Value) {
        self.set_position();
        self.store(self.frame, ours::CURSOR, operation);
    }

    fn push(&mut self, frame: Value, link: Link) {
        let operation = self.cursor();
        self.wait_at(operation);
        let thread = self.thread();
        self.set_link(frame, link);
        self.store(frame, PREVIOUS, self.frame);
        self.increase(thread, RECURSION_LEFT, -1);
        let (owner, innermost) = self.follow(INNERMOST);
        self.store(owner, innermost, frame);
    }

    /// If another frame has gone back to the loop, so does this one.
    pub(super) fn pass_on_unless_result(&mut self, status: Value) -> Built {
        let has_left = self.relate_to(Relation::Below, status, Status::STOPPED.0 as i64 + 1);
        self.fork_rarely(has_left, |this| {
            this.end(End::Return(status));
            Ok(())
        })
    }

    /// Stores what an escape has given.
    pub(super) fn keep(&mut self, to: Register, result: Value) {
        self.keep_in(self.slot(to), Held::Object(result, Hold::Owned));
    }

    pub(super) fn keep_in(&mut self, slot: usize, result: Held) {
        self.conclude(&[], &[(Destination::Slot(slot), result)], Releases::Escaping);
    }

    /// Goes on at an operation, after another frame has run.
    pub(super) fn resume_at(&mut self, next: usize) -> Built {
        if CAN_UNBIND_VARIABLES {
            self.flush();
            let locals = self.load(self.frame, spots::LOCALS);
            let is_exposed = self.relate_to(Relation::NotEqual, locals, 0);
            self.fork_rarely(is_exposed, |this| {
                this.leave_before(this.top().program.at(next as u32));
                Ok(())
            })?;
        }
        self.go_to_entry(next)
    }

    /// Takes the value that the frame gives, and the frame off the thread.
    pub(super) fn pop(&mut self, value: Input) -> Built<Value> {
        require(!self.is_inlining())?;
        let thread = self.thread();
        if let Some(spot) = spots::PROFILED_FRAME {
            let marked = self.load(thread, spot);
            let is_unmarked = self.relate(Relation::NotEqual, marked, self.frame);
            self.guard(is_unmarked);
        }
        let result = self.take(value)?;
        self.flush();
        self.increase(thread, RECURSION_LEFT, 1);
        let (caller, (owner, innermost)) =
            (self.load(self.frame, PREVIOUS), self.follow(INNERMOST));
        self.store(owner, innermost, caller);
        Ok(result)
    }

    pub(super) fn return_value(&mut self, value: Input, feedback: &Feedback) -> Built {
        require(feedback.is_mostly_plain())?;
        let [object, locals] =
            [spots::FRAME_OBJECT, spots::LOCALS].map(|spot| self.load(self.frame, spot));
        let attachments = self.compute(Computation::Or, object, locals);
        self.guard_that(Relation::Equal, attachments, 0);
        let result = self.pop(value)?;

        // Nothing can reach the frame now, so what is known of it lasts through the finalizers.
        let count = self.top().unit.code().variable_count();
        let mut full: Vec<_> = (0..count).filter(|&slot| self.held(slot) != Held::Empty).collect();
        if RELEASES_VARIABLES_BACKWARDS {
            full.reverse();
        }
        if full.len() > MOST_RELEASED_IN_LINE {
            self.call(helper!(Escapes helpers::clear_variables), Type::Nothing, &[self.frame]);
            full.clear();
        }
        for slot in full {
            let variable = self.load_slot(slot);
            self.empty_slot(slot);
            self.release_all([(variable, true)], true);
        }
        let [function, code] = [ours::FRAME_FUNCTION, ours::FRAME_CODE].map(|spot| {
            let object = self.load_object(self.frame, spot);
            cfg!(debug_assertions).then(|| self.store_word(self.frame, spot, 0));
            object
        });
        let finish = |this: &mut Self| {
            this.release_all([(function, false)], true);
            this.end(End::Return(result));
            Ok(())
        };
        let room = self.load(code, ours::POOL_ROOM);
        let is_full = self.relate_to(Relation::Equal, room, 0);
        self.fork_rarely(is_full, |this| {
            this.call(helper!(Writes helpers::take_back), Type::Nothing, &[code, this.frame]);
            finish(this)
        })?;
        self.increase(code, ours::POOL_ROOM, -1);
        let next_idle = self.load(code, ours::IDLE_FRAME);
        self.store(self.frame, PREVIOUS, next_idle);
        self.store(code, ours::IDLE_FRAME, self.frame);
        finish(self)
    }
}
