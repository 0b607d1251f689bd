//! Calling and returning. A call of VM code pushes a frame and stays in the loop.

mod caller;
mod host;
mod site;
mod spread;

use std::hint::cold_path;

pub(super) use caller::{Caller, special_method};
pub(super) use site::CallSite;
pub(super) use spread::SpreadSite;

use super::dispatch::{Exit, Flow, Machine, Stop};
use super::operation::Cursor;
use super::program::{Form, Program};
use super::suspension::paused_at;
use crate::cpython::{Class, Fallible, HostFrame, Raised, Ref, Thread, raise};
use crate::runtime::{Frame, Function, Link, Register, Source};

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn call(
        &mut self,
        to: Register,
        first: Register,
        second: Source,
        site: &CallSite,
    ) -> Fallible {
        self.thread.poll()?;
        let (caller, method) = (self.frame, Source::temporary(first));
        let is_entered = match caller.slot(first).is_empty() {
            true => self.enter_as_planned(to, second, None, site)?,
            false => self.enter_as_planned(to, method, Some(second), site)?,
        };
        if is_entered {
            return Ok(());
        }
        cold_path();
        let (callable, arguments) = split(caller, &site.operands);
        if site.keywords.is_none() && caller.read(callable).is_builtin() {
            return match host::shortcut(caller, callable, arguments) {
                Some(result) => result.map(|result| caller.store(to, result)),
                None => self.caller(to).call_builtin(&site.operands),
            };
        }
        self.enter_if_any(self.caller(to).call(site)?)
    }

    /// Calls a VM function that the site has a plan for, and says whether it did.
    #[inline(always)]
    fn enter_as_planned(
        &mut self,
        to: Register,
        callable: Source,
        receiver: Option<Source>,
        site: &CallSite,
    ) -> Fallible<bool> {
        let (caller, form) = (self.frame, self.form());
        let function = caller.read(callable).usually::<Function>();
        let Some(plan) = function.and_then(|it| site.plan(it.code(), receiver.is_some(), form))
        else {
            cold_path();
            return Ok(false);
        };
        // SAFETY: its class was checked above.
        let function = unsafe { caller.take(callable).assume_class() };
        let (callee, entry) = (Frame::with_code(function, plan.code().to_ref())?, plan.entry());
        let bound = plan.bind(caller, callee, receiver.map(|receiver| caller.take(receiver)));
        check_start(callee, bound, self.thread)?;
        callee.push(self.thread, Link::Call(to));
        self.enter(callee, entry);
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn call_spread(&mut self, to: Register, site: &SpreadSite) -> Fallible {
        self.thread.poll()?;
        self.enter_if_any(self.caller(to).call_spread(site)?)
    }

    #[inline(always)]
    pub(super) fn caller(&self, to: Register) -> Caller {
        Caller { frame: self.frame, thread: self.thread, form: self.form(), to }
    }

    /// Goes on in a frame that has just been pushed.
    #[inline(always)]
    fn enter(&mut self, callee: Frame, entry: Cursor) {
        self.frame.paused_at().set(self.at.address());
        self.go_to(callee, entry);
    }

    #[inline(always)]
    pub(super) fn enter_if_any(&mut self, callee: Option<Frame>) -> Fallible {
        if let Some(callee) = callee {
            self.enter(callee, paused_at(callee));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn return_value(&mut self, value: Source) -> Flow {
        let result = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        self.frame.release();
        self.deliver(link, caller, result)
    }

    /// Gives the result of a call to whoever waits for it.
    #[inline(always)]
    pub(super) fn deliver(&mut self, link: Link, caller: *mut HostFrame, result: Ref) -> Flow {
        if let Link::Call(to) = link {
            self.return_to(caller);
            self.frame.store(to, result);
            return Ok(());
        }
        cold_path();
        let Link::Construct(instance) = link else {
            return Err(Stop::Exit(Exit::Returned(result)));
        };
        self.return_to(caller);
        Ok(finish_construction(self.frame, instance, result)?)
    }

    /// Goes on in the VM frame that entered the one that has just been popped.
    #[inline(always)]
    pub(super) fn return_to(&mut self, caller: *mut HostFrame) {
        // SAFETY: the link that led here says that the caller is a VM frame.
        self.frame = unsafe { Frame::around(caller) };
        self.at = paused_at(self.frame);
    }
}

/// The callable and the arguments among a call's operands, the first of which may be NULL.
#[inline(always)]
fn split(frame: Frame, operands: &[Source]) -> (Source, &[Source]) {
    // SAFETY: lowering gives a call its first two operands, whatever its arguments.
    unsafe { std::hint::assert_unchecked(operands.len() >= 2) };
    match operands {
        [first, callable, arguments @ ..] if frame.slot(first.register()).is_empty() => {
            (*callable, arguments)
        }
        [method, arguments @ ..] => (*method, arguments),
        [] => unreachable!(),
    }
}

/// The register after the places that a call's operands have on the stack.
#[inline(always)]
fn end_of(operands: &[Source]) -> Register {
    operands[0].register().plus(operands.len() as u32)
}

/// Releases a new frame that cannot run, because binding failed or the stack is too deep.
#[inline(always)]
fn check_start(callee: Frame, bound: Fallible, thread: Thread) -> Fallible {
    if bound.is_ok() && thread.check_recursion().is_ok() {
        return Ok(());
    }
    cold_path();
    callee.abandon();
    Err(Raised)
}

/// The first operation of a new frame, given how binding went. A frame that cannot run is released.
#[inline(always)]
pub(super) fn entry_of(
    callee: Frame,
    bound: Fallible,
    thread: Thread,
    form: Form,
) -> Fallible<Cursor> {
    check_start(callee, bound, thread)?;
    Program::entry(callee.code(), form).inspect_err(|_| callee.abandon())
}

#[inline(never)]
fn finish_construction(frame: Frame, instance: Register, result: Ref) -> Fallible {
    if !result.is_none() {
        return Err(raise!(
            TypeError,
            "__init__() should return None, not '{}'",
            result.type_name()
        ));
    }
    let to = paused_at(frame).operation().action.destination().unwrap_or(instance);
    frame.store(to, frame.take(Source::temporary(instance)));
    Ok(())
}
