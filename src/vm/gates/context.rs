//! What the loop does for native code that it has entered.

use super::native_code_at;
use crate::cpython::spots::Spot;
use crate::cpython::{Class, Fallible, Raised, Ref, Thread, is_memory_traced, raise};
use crate::runtime::{Code, Frame, Generator, Link};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop, performer};
use crate::vm::program::Cursor;
use std::mem::{ManuallyDrop, offset_of};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the innermost frame from one of its entries.
pub type NativeCode = extern "C" fn(&mut Context<'_>, Frame, u32) -> Status;
/// Runs one operation of the innermost frame, which must be whole.
pub type Performer = extern "C" fn(&mut Context<'_>, Frame, Cursor) -> Status;

/// How native code or a performer has ended. Any other value is what a frame has returned: that
/// frame has been released, all but its reference to its code, which is the caller's to drop. From
/// a generator's frame it is an item, or the result if the generator has then finished.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Status(pub usize);

impl Status {
    /// A performer has finished, and the next operation is the one after.
    pub const NEXT: Self = Self(0);
    /// The same, but the context says which operation of the frame comes next.
    pub const JUMPED: Self = Self(1);
    /// The loop is to go on where the context says.
    pub const LEFT: Self = Self(2);
    /// The loop is to stop, for the reason in the context.
    pub const STOPPED: Self = Self(3);

    pub(super) fn of_result(result: Ref) -> Self {
        Self(result.into_ptr().expose_provenance())
    }

    #[inline(always)]
    pub(super) fn into_result(self) -> Option<Ref> {
        // SAFETY: any other status is an owned reference.
        (self.0 > Self::STOPPED.0)
            .then(|| unsafe { Ref::from_result(self.0 as _).unwrap_unchecked() })
    }
}

/// How much of the native stack a run of native calls may take before it goes back to the loop.
const STACK_ALLOWANCE: usize = 6 * 1024;

/// What native code is given by the loop that entered it.
#[repr(C)]
pub struct Context<'a> {
    pub(super) machine: Machine<'a>,
    stack_limit: usize,
    /// Whoever is given `Status::STOPPED` takes it.
    stop: ManuallyDrop<Stop>,
}

impl Context<'_> {
    pub const FRAME: Spot = Spot::word("frame", offset_of!(Self, machine.frame));
    /// The operation before the one that the loop goes on with.
    pub const AT: Spot = Spot::word("at", offset_of!(Self, machine.at));
    pub const THREAD: Spot = Spot::word("thread", offset_of!(Self, machine.thread));
    pub const STACK_LIMIT: Spot = Spot::word("stack limit", offset_of!(Self, stack_limit));

    #[inline(always)]
    pub(super) fn new(machine: &Machine<'_>) -> Self {
        let machine =
            Machine { frame: machine.frame, at: machine.at, thread: machine.thread, meter: None };
        Self {
            machine,
            stack_limit: stack_pointer() - STACK_ALLOWANCE,
            stop: ManuallyDrop::new(Stop::Raised),
        }
    }

    pub fn thread(&self) -> Thread {
        self.machine.thread
    }

    /// Leaves the loop to go on with an operation of the innermost frame.
    pub fn leave_to(&mut self, frame: Frame, next: Cursor) -> Status {
        self.machine.go_to(frame, next);
        Status::LEFT
    }

    /// The same for a frame that has just been pushed, which counts as a call of its code.
    pub fn start_in_loop(&mut self, frame: Frame, entry: Cursor) -> Status {
        self.machine.go_to(frame, entry);
        self.machine.warms_up(entry);
        Status::LEFT
    }

    pub extern "C" fn fail(&mut self, frame: Frame) -> Status {
        self.fail_in(frame, Raised)
    }

    /// Leaves the loop an exception that comes from where the innermost frame is.
    pub fn fail_in(&mut self, frame: Frame, _: Raised) -> Status {
        self.machine.frame = frame;
        self.stop_for(Stop::Raised)
    }

    #[inline(always)]
    fn stop_for(&mut self, stop: Stop) -> Status {
        self.stop = ManuallyDrop::new(stop);
        Status::STOPPED
    }

    /// Whether the native stack has room for another run of native code.
    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        stack_pointer() > self.stack_limit
    }

    /// These five finish an operation that native code has begun, when something rare turns up.
    pub extern "C" fn finish_call(&mut self, frame: Frame, at: Cursor, result: Ref) -> Status {
        let to = at.operation().action.destination().expect("a call has a result");
        self.finish(frame, at, |machine| Ok(machine.finish_host_call(to, Ok(result), true)?))
    }

    pub extern "C" fn finish_comparison(
        &mut self,
        frame: Frame,
        at: Cursor,
        outcome: Ref,
    ) -> Status {
        self.finish(frame, at, |machine| Ok(machine.aside(|it| it.test_comparison(outcome))?))
    }

    pub extern "C" fn finish_loop(&mut self, frame: Frame, at: Cursor) -> Status {
        self.perform(frame, at, |machine| Ok(machine.aside(Machine::end_loop)?))
    }

    pub extern "C" fn finish_with(
        &mut self,
        frame: Frame,
        at: Cursor,
        link: &Link,
        result: Ref,
    ) -> Status {
        frame.cursor().set(at.address());
        self.finish(frame, at, |machine| machine.deliver(*link, frame.host_address(), result))
    }

    /// The operation that comes next is the one after `before`.
    pub extern "C" fn notice_tools(&mut self, frame: Frame, at: Cursor, before: Cursor) -> Status {
        self.finish(frame, at, |machine| {
            machine.at = before;
            Ok(machine.notice_tools()?)
        })
    }

    fn finish(
        &mut self,
        frame: Frame,
        at: Cursor,
        rest: impl FnOnce(&mut Machine<'_>) -> Flow,
    ) -> Status {
        if self.perform(frame, at, rest) == Status::STOPPED {
            Status::STOPPED
        } else {
            Status::LEFT
        }
    }

    #[inline(never)]
    pub(super) fn run_aside(&mut self, code: NativeCode, entry: u32) -> Flow {
        self.run(code, entry)
    }

    #[inline(always)]
    fn run(&mut self, code: NativeCode, entry: u32) -> Flow {
        let frame = self.machine.frame;
        let (link, caller) = (frame.link().get(), frame.host().previous.get());
        let running = frame.code().as_object().as_ptr();
        let generator = link.is_generator().then(|| Generator::running(self.thread()));
        let status = code(self, frame, entry);
        let Some(result) = status.into_result() else { return self.outcome(status) };
        match generator {
            Some(it) if it.has_finished() => self.machine.deliver_end(link, caller, result),
            Some(_) => self.machine.deliver_item(link, caller, result),
            None => {
                // SAFETY: the frame's reference has been left to us.
                drop(unsafe { Ref::<Code>::from_result(running) });
                self.machine.deliver(link, caller, result)
            }
        }
    }

    /// What a status that is no result means to the loop.
    #[inline(always)]
    fn outcome(&mut self, status: Status) -> Flow {
        match status {
            Status::STOPPED => Err(std::mem::replace(&mut self.stop, Stop::Raised)),
            _ => Ok(()),
        }
    }

    /// Runs the loop, for native code that the host entered and that has not given a result.
    #[inline(never)]
    pub(super) fn go_on_in_loop(&mut self, status: Status) -> Fallible<Exit> {
        let first = self.outcome(status);
        self.machine.run(first)
    }

    /// The body of each performer. No panic may reach machine code.
    #[inline(always)]
    pub(in crate::vm) fn perform(
        &mut self,
        frame: Frame,
        at: Cursor,
        operate: impl FnOnce(&mut Machine<'_>) -> Flow,
    ) -> Status {
        (self.machine.frame, self.machine.at) = (frame, at);
        frame.host().position.set(at.operation().position);
        let machine = &mut self.machine;
        // SAFETY: native code does not run under a meter.
        unsafe { std::hint::assert_unchecked(machine.meter.is_none()) };
        match catch_unwind(AssertUnwindSafe(|| operate(machine))) {
            Ok(Ok(())) if self.machine.frame == frame => self.status_after(at),
            Ok(Ok(())) if at.operation().action.may_leave_frame() => Status::LEFT,
            Ok(Ok(())) => self.drive_callee(frame, at),
            Ok(Err(stop)) => self.stop_for(stop),
            Err(_) => self.recover_from_panic(),
        }
    }

    #[inline(always)]
    fn status_after(&self, at: Cursor) -> Status {
        match self.machine.at == at {
            _ if self.machine.thread.may_have_tools() || is_memory_traced() => Status::LEFT,
            true => Status::NEXT,
            false => Status::JUMPED,
        }
    }

    /// An operation has entered another frame. As long as that runs natively, its native callers
    /// need not go back to the loop.
    #[inline(never)]
    pub extern "C" fn drive_callee(&mut self, caller: Frame, at: Cursor) -> Status {
        while self.machine.frame != caller {
            let (frame, next) = (self.machine.frame, self.machine.at.following());
            let outcome = match (native_code_at(next), &next.operation().action) {
                (Some((code, entry)), _) if self.machine.may_run_natively() && self.has_room() => {
                    self.run(code, entry)
                }
                (_, action) if action.leaves_frame() => {
                    let status = performer(action)(self, frame, next);
                    self.outcome(status)
                }
                _ => return Status::LEFT,
            };
            if let Err(stop) = outcome {
                return self.stop_for(stop);
            }
        }
        self.status_after(at)
    }

    #[cold]
    fn recover_from_panic(&mut self) -> Status {
        // SAFETY: a panic never passes through the host, so the innermost frame is this run's.
        let innermost = unsafe { Frame::around(self.thread().frame().get()) };
        self.fail_in(innermost, raise!(SystemError, "internal error in funcvm"))
    }
}

#[inline(always)]
fn stack_pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    marker.as_ptr().addr()
}
