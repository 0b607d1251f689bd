//! Calling. A call of VM code pushes a frame and stays in the loop.

mod host;
mod invocation;
pub mod shortcuts;
mod site;
mod spread;
mod ways;

use std::hint::cold_path;

pub use host::call_for_native_code;
pub use site::CallSite;
pub use spread::SpreadSite;
pub use ways::is_foreign;

use crate::cpython::{Fallible, Thread, likely};
use crate::runtime::{Continuation, Function, Link, NewFrame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::{Cursor, Form, Program};

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn call(
        &mut self,
        to: Register,
        first: Register,
        second: Source,
        site: &CallSite,
    ) -> Fallible {
        if self.frame.slot(first).is_empty() {
            // SAFETY: a site has at least two operands.
            self.call_operand(to, second, unsafe { site.operands.get_unchecked(1..) }, site)
        } else {
            self.call_operand(to, Source::temporary(first), &site.operands, site)
        }
    }

    /// The operands are the callable and its arguments.
    #[inline(always)]
    fn call_operand(
        &mut self,
        to: Register,
        callable: Source,
        operands: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let caller = self.frame;
        let Some(function) = caller.read(callable).exactly::<Function>() else {
            return self.on_copy(move |machine| site.way.get()(machine, to, operands, site));
        };
        // SAFETY: no Python code runs before the frame owns the code.
        let (code, arguments) = unsafe { (function.peek_code(), operands.get_unchecked(1..)) };
        let entry = Program::existing_entry(code, self.form());
        let Some(entry) = entry.filter(|_| {
            likely(arguments.len() == code.exact_arity()) && likely(site.keywords.is_none())
        }) else {
            return self.on_copy(move |machine| machine.call_inexactly(to, operands, site));
        };
        // SAFETY: it has just been seen to be a function.
        let callee = NewFrame::new(unsafe { caller.take(callable).assume_class() })?;
        site::pass(arguments, caller, *callee, 0);
        self.thread.check_recursion()?;
        self.enter(callee, entry, Link::Caller(Continuation::Store(to)));
        Ok(())
    }

    /// The first of the operands is a VM function.
    #[inline(never)]
    fn call_inexactly(&mut self, to: Register, operands: &[Source], site: &CallSite) -> Fallible {
        let callee = NewFrame::new(self.frame.take(operands[0]).into_known())?;
        site.bind_inexactly(self.frame, *callee, None, &operands[1..])?;
        let entry = entry_of(&callee, self.thread, self.form())?;
        self.enter(callee, entry, Link::Caller(Continuation::Store(to)));
        Ok(())
    }

    /// Pushes a frame whose arguments are bound, and goes on in it. There must be room for it.
    #[inline(always)]
    pub(super) fn enter(&mut self, callee: NewFrame, entry: Cursor, link: Link) {
        self.frame.cursor().set(self.at.address());
        self.start(callee, entry, link);
    }

    /// As `enter`, where there may be no VM frame to come back to.
    #[inline(always)]
    pub(super) fn start(&mut self, callee: NewFrame, entry: Cursor, link: Link) {
        self.go_to(callee.hand_over(), entry);
        self.frame.push(self.thread, link);
        if self.thread.wants_attention() {
            cold_path();
            self.on_copy(Self::start_attentively);
        } else {
            self.warms_up(entry);
        }
    }
}

/// The first operation of a new frame, if there is room for it to run.
#[inline(always)]
pub(super) fn entry_of(callee: &NewFrame, thread: Thread, form: Form) -> Fallible<Cursor> {
    thread.check_recursion()?;
    Program::entry(callee.code(), form)
}
