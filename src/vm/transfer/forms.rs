//! Which form a frame runs in, and moving it to another while it runs.

use crate::cpython::{Fallible, Raised, Thread};
use crate::runtime::Frame;
use crate::vm::dispatch::Machine;
use crate::vm::program::{Cursor, Edge, Form, Program, Target};
use crate::vm::supervise::events::needed_form;
use crate::vm::supervise::meter::Meter;

/// The form that a frame should go on in, given the meter and the tools.
#[inline(always)]
pub fn right_form(frame: Frame, thread: Thread, meter: Option<&Meter<'_>>) -> Form {
    match (Form::under(meter), needed_form(frame, thread)) {
        (Form::Plain, Form::Plain) if frame.may_have_lost_variables() => Form::Watched,
        (usual, Form::Plain) => usual,
        (Form::Plain, needed) => needed,
        _ => Form::Stepwise,
    }
}

/// The same, for a frame that is about to start or resume. With work pending it must poll at its
/// `RESUME`, after it has set up its cells, and the plain form does not.
#[inline(always)]
pub fn form_to_enter(frame: Frame, thread: Thread, meter: Option<&Meter<'_>>) -> Form {
    match right_form(frame, thread, meter) {
        Form::Plain if thread.has_pending_work() => Form::Watched,
        form => form,
    }
}

impl Machine<'_> {
    /// Goes on in `form` with what `next` would do, if the two forms have that boundary in common.
    #[inline(never)]
    fn change_form(&mut self, current: &Program, next: Cursor, form: Form) -> bool {
        let other = Program::of(self.frame.code(), form).map_err(Raised::clear);
        let next = other.ok().and_then(|other| current.pass_to(other, self.frame, next));
        next.map(|next| self.go_to(self.frame, next)).is_some()
    }

    /// Moves to the right form, and gives the program that was left.
    #[inline(always)]
    fn move_to_right_form<'a>(&mut self, next: Cursor) -> Option<&'a Program> {
        let (code, form) = (self.frame.code(), right_form(self.frame, self.thread, self.meter));
        if Program::existing(code, form)
            .is_some_and(|right| next.index_in(&right.operations).is_some())
        {
            return None;
        }
        let current = Program::around(code, next);
        let is_right = (current.form, form) == (Form::Hot, Form::Plain);
        (!is_right && self.change_form(current, next, form)).then_some(current)
    }

    /// For a frame that is about to start while the thread wants attention.
    #[inline(never)]
    pub(super) fn start_attentively(&mut self) {
        let form = form_to_enter(self.frame, self.thread, self.meter);
        if let Ok(entry) = Program::entry(self.frame.code(), form).map_err(Raised::clear) {
            self.go_to(self.frame, entry);
        }
    }

    /// Is called between operations, when any Python code may have run since the last call.
    #[inline(always)]
    pub(in crate::vm) fn notice_tools(&mut self) -> Fallible {
        if self.thread.wants_attention() || self.frame.may_have_lost_variables() {
            std::hint::cold_path();
            return self.on_copy(Self::attend);
        }
        Ok(())
    }

    /// Is called on going on in a frame, when only VM code has run, which would have seen any tool.
    #[inline(always)]
    pub(in crate::vm) fn notice_lost_variables(&mut self) {
        if self.frame.may_have_lost_variables() {
            self.on_copy(Self::reconsider_aside);
        }
    }

    #[cold]
    #[inline(never)]
    fn reconsider_aside(&mut self) {
        self.reconsider();
    }

    /// Goes on in the right form. If the old one reported nothing, the way from the last instruction
    /// to the next is reported here.
    #[inline(never)]
    pub(in crate::vm) fn attend(&mut self) -> Fallible {
        let (frame, next) = (self.frame, self.at.following());
        // A frame that has just been entered has chosen its form, and must first get to its poll.
        if frame.host().position.get().is_null() {
            return Ok(());
        }
        let is_reporting = || Program::around(frame.code(), next).form.reports();
        if right_form(frame, self.thread, self.meter).reports()
            && !is_reporting()
            && let Some(left) = self.move_to_right_form(next)
            && let Some(to) = left.instruction_at(next)
        {
            return self.report_arrival(to);
        }
        Ok(())
    }

    /// Reports a way to an instruction that no operation stands for.
    pub(in crate::vm) fn report_arrival(&mut self, to: u32) -> Fallible {
        let (from, Some(audience)) = (self.frame.instruction(), self.audience()) else {
            return Ok(());
        };
        self.frame.set_instruction(to);
        audience.arrived(Edge::unplanned(&self.frame.code().parts.body, from, to), from)?;
        self.reconsider();
        Ok(())
    }

    /// Is called when all has been reported up to the next operation.
    #[inline(always)]
    pub(in crate::vm) fn reconsider(&mut self) {
        self.move_to_right_form(self.at.following());
    }

    /// For a jump back, which is this instruction, while the thread wants attention. Says whether
    /// the frame has moved to a form that will make the jump itself.
    #[inline(never)]
    pub(in crate::vm) fn attend_to_loop(&mut self, jump: u32) -> Fallible<bool> {
        if self.move_to_right_form(self.at).is_some() {
            return Ok(true);
        }
        self.poll_at(jump).map(|()| false)
    }

    /// Polls as if at another instruction, which an exception then comes from.
    #[inline(always)]
    pub(in crate::vm) fn poll_at(&self, instruction: u32) -> Fallible {
        if self.thread.has_pending_work() {
            let here = self.frame.host().position.get();
            self.frame.set_instruction(instruction);
            self.thread.poll()?;
            self.frame.host().position.set(here);
        }
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn jump_back(&mut self, target: Target) -> Fallible {
        if self.thread.wants_attention() {
            std::hint::cold_path();
            if self.on_copy(|machine| machine.attend_to_loop(machine.frame.instruction()))? {
                return Ok(());
            }
        } else if self.warms_up(self.at) {
            return Ok(());
        }
        self.jump(target);
        Ok(())
    }
}

#[cfg(debug_assertions)]
pub use shuffling::shuffle_forms;

/// For the fuzzer, which proves the maps of the stack by changing form at random.
#[cfg(debug_assertions)]
mod shuffling {
    use std::cell::Cell;

    use super::{Form, Machine, Program};
    use crate::cpython::Global;

    /// A xorshift generator, which stays at zero while forms are not being shuffled.
    static STATE: Global<Cell<u64>> = Global::new(Cell::new(0));
    static CHANGES: Global<Cell<u64>> = Global::new(Cell::new(0));

    /// Starts with a seed, or stops with zero. Gives how many changes were made since the last call.
    pub fn shuffle_forms(seed: u64) -> u64 {
        STATE.set(seed);
        CHANGES.take()
    }

    impl Machine<'_> {
        #[inline(always)]
        pub(in crate::vm) fn shuffle(&mut self) {
            if STATE.get() != 0 && self.meter.is_none() {
                self.on_copy(Self::change_at_random);
            }
        }

        #[inline(never)]
        fn change_at_random(&mut self) {
            STATE.update(|state| state ^ state << 13);
            STATE.update(|state| state ^ state >> 7);
            STATE.update(|state| state ^ state << 17);
            let choices = [Form::Plain, Form::Plain, Form::Watched, Form::Stepwise];
            if let Some(&form) = choices.get(STATE.get() as usize % 16)
                && !self.frame.may_have_lost_variables()
                && !self.thread.wants_attention()
            {
                let next = self.at.following();
                let current = Program::around(self.frame.code(), next);
                let has_changed = current.form != form && self.change_form(current, next, form);
                CHANGES.update(|count| count + u64::from(has_changed));
            }
        }
    }
}
