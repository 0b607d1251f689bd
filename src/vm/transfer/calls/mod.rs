//! Calling. A call of VM code pushes a frame and stays in the loop.

mod host;
mod invocation;
mod site;
mod spread;

use std::hint::cold_path;

pub use site::CallSite;
pub use spread::SpreadSite;

use crate::cpython::{Fallible, Thread};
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
        let (caller, method) = (self.frame, Source::temporary(first));
        // SAFETY: this is only used on an operand that has just been seen to be a function.
        let take_function = |operand| unsafe { caller.take(operand).assume_class() };
        let (callee, entry) = if !caller.slot(first).is_empty() {
            let function = caller.read(method).usually::<Function>();
            let Some(plan) = function.and_then(|it| site.plan(it, true)) else {
                return self.call_unplanned(to, method, &site.operands[1..], site);
            };
            plan.prepare(caller, take_function(method), Some(caller.take(second)))?
        } else {
            let function = caller.read(second).usually::<Function>();
            let Some(plan) = function.and_then(|it| site.plan(it, false)) else {
                return self.call_unplanned(to, second, &site.operands[2..], site);
            };
            plan.prepare(caller, take_function(second), None)?
        };
        self.thread.check_recursion()?;
        self.enter(callee, entry, Link::Caller(Continuation::Store(to)));
        Ok(())
    }

    #[inline(always)]
    fn call_unplanned(
        &mut self,
        to: Register,
        callable: Source,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        cold_path();
        let frame = self.frame;
        if site.keywords.is_some() || !frame.read(callable).is_builtin() {
            let callable = frame.take(callable);
            return self.on_copy(move |machine| machine.call_any(to, callable, arguments, site));
        }
        let Some(result) = host::shortcut(frame, callable, arguments) else {
            let callable = frame.take(callable);
            return self
                .on_copy(move |machine| machine.call_builtin(to, callable, arguments, site));
        };
        let result = result?;
        self.thread.poll()?;
        frame.store(to, result);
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
        }
    }
}

/// The first operation of a new frame, if there is room for it to run.
#[inline(always)]
pub(super) fn entry_of(callee: &NewFrame, thread: Thread, form: Form) -> Fallible<Cursor> {
    thread.check_recursion()?;
    Program::entry(callee.code(), form)
}
