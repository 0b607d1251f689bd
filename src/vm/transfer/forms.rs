//! Moving a running frame to another form.

use crate::cpython::Raised;
use crate::vm::dispatch::Machine;
use crate::vm::program::{Cursor, Form, Program};

impl Machine<'_> {
    /// Goes on in `form` with what `next` would do, if the two forms have that boundary in common.
    fn change_form(&mut self, next: Cursor, form: Form) {
        let code = self.frame.code();
        let current = Program::around(code, next);
        if current.form != form
            && let Ok(other) = Program::of(code, form).map_err(Raised::clear)
            && let Some(next) = current.pass_to(other, self.frame, next)
        {
            self.go_to(self.frame, next);
        }
    }

    /// For a frame that is about to start while work is pending. In the watched form it sets up its
    /// cells, and then polls where the host would.
    #[cold]
    #[inline(never)]
    pub(super) fn start_watched(&mut self) {
        if self.meter.is_none()
            && let Ok(entry) =
                Program::entry(self.frame.code(), Form::Watched).map_err(Raised::clear)
        {
            self.go_to(self.frame, entry);
        }
    }

    /// Is called between operations, when any Python code may have run since the last call.
    #[inline(always)]
    pub(in crate::vm) fn notice_tools(&mut self) {
        if self.frame.may_have_lost_variables() && self.meter.is_none() {
            self.on_copy(Self::watch);
        }
    }

    #[cold]
    #[inline(never)]
    fn watch(&mut self) {
        let next = self.at.following();
        if Program::around(self.frame.code(), next).form == Form::Plain {
            self.change_form(next, Form::Watched);
        }
    }

    #[inline(never)]
    pub(in crate::vm) fn reconsider(&mut self) {
        if !self.frame.may_have_lost_variables() {
            self.change_form(self.at, Form::Plain);
        }
    }
}

#[cfg(debug_assertions)]
pub use shuffling::shuffle_forms;

/// For the fuzzer, which proves the maps of the stack by changing form at random.
#[cfg(debug_assertions)]
mod shuffling {
    use std::cell::Cell;

    use super::{Form, Machine};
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
                && (form != Form::Plain || !self.thread.has_pending_work())
            {
                let before = self.at;
                self.change_form(before.following(), form);
                CHANGES.update(|count| count + u64::from(self.at != before));
            }
        }
    }
}
