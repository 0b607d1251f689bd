//! Returning: ending a frame, and finishing the instruction that waits for its result.

use std::hint::cold_path;

use super::cursor_of;
use crate::cpython::{Event, Fallible, HostFrame, Object, Raised, Ref, exception, raise};
use crate::runtime::{Continuation, Frame, Link, Register, Source};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::program::Action;

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn return_value(&mut self, value: Source) -> Flow {
        let result = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        // SAFETY: the frame was the thread's, and the machine leaves it next.
        unsafe { self.frame.release() };
        self.deliver(link, caller, result)
    }

    /// Gives what a frame has returned to whoever waits for it. The frame has been popped.
    #[inline(always)]
    pub(in crate::vm) fn deliver(
        &mut self,
        link: Link,
        caller: *mut HostFrame,
        result: Ref,
    ) -> Flow {
        if let Link::Caller(Continuation::Store(to)) = link {
            self.return_to(caller);
            self.frame.store(to, result);
            self.notice_lost_variables();
            return Ok(());
        }
        cold_path();
        let Link::Caller(continuation) = link else {
            return Err(Stop::Exit(Exit::Returned(result)));
        };
        self.return_to(caller);
        if let Continuation::Construct(instance) = continuation
            && let Action::Call { to, .. } = self.at.operation().action
            && result.is_none()
            && !self.thread.wants_attention()
        {
            self.frame.store(to, self.frame.take(Source::temporary(instance)));
            self.notice_lost_variables();
            return Ok(());
        }
        Ok(self.aside(move |machine| machine.go_on(continuation, result))?)
    }

    /// Goes back to the VM frame that entered the one that has just been popped.
    #[inline(always)]
    pub(super) fn return_to(&mut self, caller: *mut HostFrame) {
        // SAFETY: the link that led here says that the caller is a VM frame.
        self.frame = unsafe { Frame::around(caller) };
        self.at = cursor_of(self.frame);
    }

    /// Finishes the running operation, now that the frame that it entered has returned.
    #[inline(always)]
    pub(super) fn go_on(&mut self, continuation: Continuation, result: Ref) -> Fallible {
        match continuation {
            Continuation::Store(to) => self.frame.store(to, result),
            Continuation::PollAndStore(to) => {
                self.thread.poll()?;
                self.frame.store(to, result);
            }
            Continuation::Construct(instance) => self.finish_construction(instance, result)?,
            Continuation::Iterate(to) if self.at.operation().action.target().is_none() => {
                self.frame.slot(to).clear();
                return Err(Raised::stop_iteration(&result));
            }
            Continuation::Iterate(_) => {
                if let Some(audience) = self.audience() {
                    audience.loop_ended(&result)?;
                }
                self.leave_loop();
            }
            Continuation::Delegate(to) => {
                self.frame.store(to, result);
                self.leave_loop();
            }
            Continuation::Implicit(purpose, held) => self.finish_implicit(purpose, held, result)?,
        }
        Ok(())
    }

    /// Goes where the running `ForIter` or `Send` goes when its iterator has finished.
    #[inline(always)]
    pub(super) fn leave_loop(&mut self) {
        if let Some(end) = self.at.operation().action.target() {
            self.jump(end);
        }
    }

    /// The running `ForIter` has been given no item. It ends its loop, unless there was a failure.
    #[inline(always)]
    pub(in crate::vm) fn end_loop(&mut self) -> Fallible {
        if let Err(raised) = Raised::check() {
            self.swallow_stop(raised)?;
        }
        self.leave_loop();
        Ok(())
    }

    /// Takes the result out of a `StopIteration`, of which tools hear as of any exception.
    pub(super) fn swallow_stop(&self, raised: Raised) -> Fallible<Ref> {
        if let Some(audience) =
            self.audience().filter(|_| raised.matches(exception!(StopIteration)))
        {
            audience.exception(Event::Raise, self.frame.instruction())?;
        }
        raised.into_result()
    }

    #[inline(always)]
    fn finish_construction(&self, instance: Register, result: Ref) -> Fallible {
        check_initialized(&result)?;
        self.thread.poll()?;
        let to = self.at.operation().action.destination().unwrap_or(instance);
        self.frame.store(to, self.frame.take(Source::temporary(instance)));
        Ok(())
    }
}

/// Is given what an `__init__` has returned.
#[inline(always)]
pub(super) fn check_initialized(result: &Object) -> Fallible {
    if result.is_none() {
        return Ok(());
    }
    Err(raise!(TypeError, "__init__() should return None, not '{}'", result.type_name()))
}
