//! Unwinding: taking an exception to its handler, through as many frames as that needs.

use super::forms::right_form;
use crate::bytecode::ExceptionHandler;
use crate::bytecode::flags::code::HIDDEN;
use crate::cpython::{Event, Fallible, Int, Raised, Ref, Slot, Thread, add_traceback_entry, none};
use crate::runtime::{Continuation, Frame, Generator, Link};
use crate::vm::dispatch::Machine;
use crate::vm::program::{Form, Program};

impl Machine<'_> {
    /// Goes to the handler of the exception that is set, or leaves every frame of this run.
    #[cold]
    #[inline(never)]
    pub(in crate::vm) fn unwind(&mut self, mut reraised_at: Option<u32>) -> Fallible {
        self.cut_short(reraised_at.unwrap_or_else(|| self.frame.instruction()));
        loop {
            let (instruction, event) = match reraised_at.take() {
                Some(instruction) => (instruction, Event::Reraise),
                None => {
                    if !self.frame.code().has_flag(HIDDEN) {
                        add_traceback_entry(&Raised);
                    }
                    (self.frame.instruction(), Event::Raise)
                }
            };
            _ = self.report_exception(event, instruction);
            let may_handle = !self.meter.is_some_and(|meter| meter.is_stopped());
            let handler = self.frame.code().parts.body.handler_at(instruction);
            let recovered = match handler.filter(|_| may_handle).and_then(|it| self.handle(it)) {
                Some(outcome) => outcome,
                None => {
                    if let Some(audience) = self.audience() {
                        self.frame.stack().iter().rev().for_each(Slot::clear);
                        _ = audience.exception(Event::Unwind, instruction);
                    }
                    let (continuation, caller) = leave(self.frame, self.thread).ok_or(Raised)?;
                    self.return_to(caller.host_address());
                    let Continuation::Implicit(purpose, held) = continuation else { continue };
                    self.fail_implicit(purpose, held).and_then(|()| self.notice_tools())
                }
            };
            if recovered.is_ok() {
                return Ok(());
            }
            self.cut_short(self.frame.instruction());
        }
    }

    /// Goes to a handler, unless there is no memory for that. A tool may raise an exception there.
    fn handle(&mut self, handler: &ExceptionHandler) -> Option<Fallible> {
        let (frame, is_wanted) = (self.frame, self.thread.wants_attention());
        let exception = Raised.take();
        let form = match is_wanted || frame.may_have_lost_variables() {
            true => right_form(frame, self.thread, self.meter),
            false => self.form(),
        };
        let program = match form {
            Form::Plain => Program::usual(frame.code()).ok()?,
            _ => Program::of(frame.code(), form).ok()?,
        };
        self.go_to(frame, program.start_of(handler.target));
        prepare_stack(frame, handler, exception);
        Some(if is_wanted { self.report_handling(handler) } else { Ok(()) })
    }

    #[cold]
    fn report_handling(&mut self, handler: &ExceptionHandler) -> Fallible {
        let place = &self.frame.stack()[handler.entry_depth() as usize - 1];
        if let Some(exception) = place.take() {
            Raised::restore(exception);
            _ = self.report_exception(Event::Handled, handler.target);
            place.fill(Raised.take());
        }
        self.report_arrival(handler.target)
    }

    /// An exception is set afterwards, whether this fails or not.
    fn report_exception(&self, event: Event, instruction: u32) -> Fallible {
        self.audience().map_or(Ok(()), |audience| audience.exception(event, instruction))
    }

    /// Tells the meter of an exception in the middle of a block.
    fn cut_short(&self, instruction: u32) {
        self.refund(instruction);
        self.meter.inspect(|meter| meter.announce_exception());
    }
}

/// Cuts the stack to the handler's depth, and pushes what the handler expects.
fn prepare_stack(frame: Frame, handler: &ExceptionHandler, exception: Ref) {
    let free = &frame.stack()[handler.depth as usize..];
    free.iter().rev().for_each(Slot::clear);
    if handler.push_lasti {
        let instruction = Int::make(frame.instruction().into()).map_err(Raised::clear);
        free[0].fill(instruction.unwrap_or_else(|()| none().owned()));
    }
    free[usize::from(handler.push_lasti)].fill(exception);
}

/// Ends the innermost frame without a result, and gives its caller if that is in the same run.
fn leave(frame: Frame, thread: Thread) -> Option<(Continuation, Frame)> {
    frame.stack().iter().rev().for_each(Slot::clear);
    thread.recursion_remaining().update(|left| left - i32::from(frame.code().is_understudy()));
    let (link, caller) = (frame.link().get(), frame.pop(thread));
    if link.is_generator() {
        Generator::leave(thread).finish();
    } else {
        // SAFETY: the frame was the thread's, and each caller leaves it next.
        unsafe { frame.release() };
    }
    let Link::Caller(continuation) = link else { return None };
    // SAFETY: only a VM frame has a continuation.
    Some((continuation, unsafe { Frame::around(caller) }))
}

/// If a run ends in a panic, this takes its frames off the thread.
pub(in crate::vm) struct PanicGuard(pub Thread);

impl Drop for PanicGuard {
    #[cold]
    fn drop(&mut self) {
        // SAFETY: a panic never passes through the host, so the innermost frame is this run's.
        let mut frame = Some(unsafe { Frame::around(self.0.frame().get()) });
        while let Some(innermost) = frame {
            frame = leave(innermost, self.0).map(|(_, caller)| caller);
        }
    }
}
