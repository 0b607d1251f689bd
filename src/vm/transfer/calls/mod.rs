//! Calling and returning. A call of VM code pushes a frame and stays in the loop.

mod caller;
mod host;
mod site;
mod spread;

use std::hint::cold_path;

pub(in crate::vm) use caller::{Caller, special_method};
pub(in crate::vm) use site::CallSite;
pub(in crate::vm) use spread::SpreadSite;

use crate::cpython::{Fallible, HostFrame, Raised, Ref, Thread, raise};
use crate::runtime::{Frame, Function, Link, Register, Source};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::program::operation::Cursor;
use crate::vm::program::{Form, Program};
use crate::vm::transfer::suspension::paused_at;

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn call(
        &mut self,
        to: Register,
        first: Register,
        second: Source,
        site: &CallSite,
    ) -> Fallible {
        self.thread.poll()?;
        let (caller, form, link) = (self.frame, self.form(), Link::Call(to));
        let (context, method) = ((caller, self.thread), Source::temporary(first));
        // SAFETY: this is only used on an operand that has just been seen to be a function.
        let take_function = |operand| unsafe { caller.take(operand).assume_class() };
        let (callee, entry) = if !caller.slot(first).is_empty() {
            let function = caller.read(method).usually::<Function>();
            let Some(plan) = function.and_then(|it| site.plan(it.code(), true, form)) else {
                return self.call_unplanned(to, method, &site.operands[1..], site);
            };
            plan.start(context, take_function(method), Some(caller.take(second)), link)?
        } else {
            let function = caller.read(second).usually::<Function>();
            let Some(plan) = function.and_then(|it| site.plan(it.code(), false, form)) else {
                return self.call_unplanned(to, second, &site.operands[2..], site);
            };
            plan.start(context, take_function(second), None, link)?
        };
        self.enter(callee, entry);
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
            return self.enter_if_any(self.caller(to).call(
                frame.take(callable),
                arguments,
                site,
            )?);
        }
        match host::shortcut(frame, callable, arguments) {
            Some(result) => result.map(|result| frame.store(to, result)),
            None => self.caller(to).call_builtin(frame.take(callable), arguments, site),
        }
    }

    #[inline(always)]
    pub(in crate::vm) fn call_spread(&mut self, to: Register, site: &SpreadSite) -> Fallible {
        self.thread.poll()?;
        self.enter_if_any(self.caller(to).call_spread(site)?)
    }

    #[inline(always)]
    pub(in crate::vm) fn caller(&self, to: Register) -> Caller {
        Caller { frame: self.frame, thread: self.thread, form: self.form(), to }
    }

    /// Goes on in a frame that has just been pushed.
    #[inline(always)]
    fn enter(&mut self, callee: Frame, entry: Cursor) {
        self.frame.paused_at().set(self.at.address());
        self.go_to(callee, entry);
    }

    #[inline(always)]
    pub(in crate::vm) fn enter_if_any(&mut self, callee: Option<Frame>) -> Fallible {
        if let Some(callee) = callee {
            self.enter(callee, paused_at(callee));
        }
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn return_value(&mut self, value: Source) -> Flow {
        let result = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        self.frame.release();
        self.deliver(link, caller, result)
    }

    /// Gives the result of a call to whoever waits for it.
    #[inline(always)]
    pub(in crate::vm) fn deliver(
        &mut self,
        link: Link,
        caller: *mut HostFrame,
        result: Ref,
    ) -> Flow {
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
    pub(in crate::vm) fn return_to(&mut self, caller: *mut HostFrame) {
        // SAFETY: the link that led here says that the caller is a VM frame.
        self.frame = unsafe { Frame::around(caller) };
        self.at = paused_at(self.frame);
    }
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
pub(in crate::vm) fn entry_of(
    callee: Frame,
    bound: Fallible,
    thread: Thread,
    form: Form,
) -> Fallible<Cursor> {
    check_start(callee, bound, thread)?;
    Program::entry(callee.code(), form).inspect_err(|_| callee.abandon())
}

#[inline(always)]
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
