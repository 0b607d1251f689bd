//! Chains of `yield from` and `await`. A frame in the middle of one only passes values on, so its
//! `SEND` and `YIELD_VALUE` are done here, in one loop for the whole chain.

use super::cursor_of;
use crate::cpython::{HostFrame, Thread};
use crate::runtime::{
    Continuation, Frame, Generator, GeneratorState, Inbox, Link, Register, Source, Wait,
};
use crate::vm::program::{Action, Cursor};

/// From a frame that has just been resumed, and waits to send on the value in `register`, resumes
/// each delegate that waits to do the same. Gives the last frame, its register and its operation.
#[inline(never)]
pub fn descend(
    thread: Thread,
    mut frame: Frame,
    mut register: Register,
) -> (Frame, Register, Cursor) {
    while let send = cursor_of(frame).past_gate()
        && let Action::Send { .. } = send.operation().action
        && let Some(delegate) = Generator::drivable(frame.read(Source::kept(register.minus(1))))
        && let Some(inner) = delegate.frame.get()
        && let Link::Suspended(Inbox(Wait::Forward, next)) = inner.link().get()
        && delegate.state.get() == GeneratorState::Suspended
        && thread.recursion_remaining().get() > 0
    {
        frame.host().position.set(send.operation().position);
        frame.cursor().set(send.address());
        delegate.enter(thread);
        inner.push(thread, Link::Caller(Continuation::Delegate(register)));
        (frame, register) = (inner, next);
    }
    (frame, register, cursor_of(frame))
}

/// After a yield to `caller`, suspends each frame that would yield the same value in its turn.
/// Gives the link to the first that would not, and that frame.
#[inline(never)]
pub fn ascend(
    thread: Thread,
    mut link: Link,
    mut caller: *mut HostFrame,
) -> (Link, *mut HostFrame) {
    while let Link::Caller(Continuation::Delegate(_)) = link {
        // SAFETY: only a VM frame delegates.
        let frame = unsafe { Frame::around(caller) };
        let next = cursor_of(frame).following().past_gate();
        let Action::Yield {
            link: ref waiting @ Link::Suspended(Inbox(Wait::Forward, _)),
            target,
            ..
        } = next.operation().action
        else {
            break;
        };
        frame.host().position.set(next.operation().position);
        frame.cursor().set(next.following().jump(target).address());
        (link, caller) = (frame.link().get(), frame.pop(thread));
        Generator::leave(thread).state.set(GeneratorState::Suspended);
        frame.suspend(*waiting);
    }
    (link, caller)
}
