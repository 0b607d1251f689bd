//! Gates: where the loop and native code hand a frame to each other.
//!
//! Code that has run much goes on in the hot form, which has a gate before each operation. At first
//! a gate lets the *tier* watch. Once the tier has made machine code, some gates lead into that.
//! Frames are whole at each gate, so native code can always give up by returning to the loop. Any
//! native callers return too, and are entered again at their gates when their turn comes.

mod context;
mod generators;

pub use context::{Context, NativeCode, Performer, Status};

use std::cell::Cell;

use super::dispatch::{Exit, Flow, Machine};
use super::program::{Action, Cursor, Form, Program};
use crate::cpython::{Fallible, Global, Raised, Ref, is_memory_traced};
use crate::runtime::{Code, Frame};

/// What the loop asks of the layer that makes machine code.
#[derive(Clone, Copy)]
pub struct Tier {
    /// Is told of code whose patience has run out. It may make the hot form the usual one.
    pub consider: fn(&Code),
    /// Is shown a frame that is about to pass a gate with this watcher. False sends it back to the
    /// plain form.
    pub watch: fn(*const (), Frame, Cursor) -> bool,
}

pub static TIER: Global<Cell<Option<Tier>>> = Global::new(Cell::new(None));

/// The patience with code that is hot already, or cannot be asked about now.
const SHORT_PATIENCE: i32 = 200;

/// The machine code that a gate leads into, and its entry.
#[inline(always)]
fn native_code_at(gate: Cursor) -> Option<(NativeCode, u32)> {
    let Action::Gate { entry, code, .. } = &gate.operation().action else { return None };
    Some((code.get()?, entry.get()))
}

impl Machine<'_> {
    #[inline(always)]
    fn may_run_natively(&self) -> bool {
        !self.thread.may_have_tools()
            && !is_memory_traced()
            && !self.frame.may_have_lost_variables()
    }

    #[inline(always)]
    pub(super) fn pass_gate(
        &mut self,
        entry: u32,
        code: Option<NativeCode>,
        watcher: *const (),
    ) -> Flow {
        let Some(code) = code.filter(|_| self.may_run_natively()) else {
            self.on_copy(move |machine| machine.be_watched(watcher));
            return Ok(());
        };
        let mut context = Context::new(self);
        let outcome = context.run_aside(code, entry);
        (self.frame, self.at) = (context.machine.frame, context.machine.at);
        outcome
    }

    /// As `run`, for a frame that the host itself waits for. If a gate leads straight into native code,
    /// the loop may not be needed at all, and `conclude` is given that code's result.
    #[inline(always)]
    pub(super) fn run_natively(self, conclude: impl FnOnce(Ref) -> Exit) -> Fallible<Exit> {
        let Some((code, entry)) = native_code_at(self.at.following())
            .filter(|_| self.meter.is_none() && self.may_run_natively())
        else {
            return self.run(Ok(()));
        };
        let mut context = Context::new(&self);
        let status = code(&mut context, self.frame, entry);
        match status.into_result() {
            Some(result) => Ok(conclude(result)),
            None => context.go_on_in_loop(status),
        }
    }

    #[inline(never)]
    fn be_watched(&mut self, watcher: *const ()) {
        let stays = TIER.get().is_some_and(|tier| (tier.watch)(watcher, self.frame, self.at));
        if !stays || !self.may_run_natively() {
            self.move_between(Form::Hot, Form::Plain, self.at);
            self.notice_lost_variables();
        }
    }

    /// Counts a call or a turn of a loop. Says whether the frame has moved to the hot form, to go on
    /// with what `next` would do.
    #[inline(always)]
    pub(super) fn warms_up(&mut self, next: Cursor) -> bool {
        let patience = &self.frame.code().patience;
        patience.set(patience.get() - 1);
        patience.get() < 0 && {
            std::hint::cold_path();
            self.on_copy(move |machine| machine.lose_patience(next))
        }
    }

    #[inline(never)]
    fn lose_patience(&mut self, next: Cursor) -> bool {
        let (code, tier) = (self.frame.code(), TIER.get());
        code.patience.set(if tier.is_some() { SHORT_PATIENCE } else { i32::MAX });
        let Some(tier) = tier.filter(|_| self.meter.is_none() && self.may_run_natively()) else {
            return false;
        };
        let is_hot =
            || Program::usual(code).map_err(Raised::clear).is_ok_and(|it| it.form == Form::Hot);
        if !is_hot() {
            (tier.consider)(code);
        }
        is_hot() && self.move_between(Form::Plain, Form::Hot, next)
    }

    /// The plain and the hot form have the same operations, so the frame stays as it is.
    fn move_between(&mut self, from: Form, to: Form, next: Cursor) -> bool {
        let [from, to] = [from, to].map(|form| Program::existing(self.frame.code(), form));
        let next = from.and_then(|from| Some(to?.at(from.number_of(next)?)));
        next.map(|next| self.go_to(self.frame, next)).is_some()
    }
}
