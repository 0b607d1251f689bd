//! Making, resuming and finishing generators, for native code.

use super::{Context, Status, native_code_at};
use crate::cpython::{Class, Slot, none};
use crate::runtime::{Frame, Generator, GeneratorState, Inbox, Link, Wait};
use crate::vm::program::Cursor;
use crate::vm::transfer::cursor_of;

impl Context<'_> {
    /// Runs a `ReturnGenerator`, and gives the generator as the frame's result.
    pub extern "C" fn return_generator(
        &mut self,
        frame: Frame,
        at: Cursor,
        waiting: &Link,
    ) -> Status {
        (self.machine.frame, self.machine.at) = (frame, at);
        match self.machine.become_generator(waiting) {
            Ok(generator) => {
                // The frame keeps its own reference, so the caller is given another to drop.
                std::mem::forget(frame.code().to_ref());
                Status::of_result(generator)
            }
            Err(raised) => self.fail_in(frame, raised),
        }
    }

    /// Resumes a generator for a `for` loop, if it can go on in native code, and else gives `NEXT`.
    pub extern "C" fn resume(&mut self, generator: &Generator, link: &Link) -> Status {
        self.resume_with(generator, link, None)
    }

    /// The same for a `Send`. Unless it gives `NEXT`, it takes the value from its slot.
    pub extern "C" fn send(&mut self, generator: &Generator, link: &Link, sent: &Slot) -> Status {
        self.resume_with(generator, link, Some(sent))
    }

    #[inline(always)]
    fn resume_with(&mut self, generator: &Generator, link: &Link, sent: Option<&Slot>) -> Status {
        let thread = self.thread();
        // SAFETY: the borrow ends at once.
        let is_none = sent.is_none_or(|slot| unsafe { slot.peek() }.is_some_and(|it| it.is_none()));
        let state = generator.state.get();
        if (state == GeneratorState::Suspended || state == GeneratorState::Created && is_none)
            && let Some(frame) = generator.frame.get()
            && let Link::Suspended(Inbox(wait, to)) = frame.link().get()
            && let Some((code, entry)) = native_code_at(cursor_of(frame))
            && thread.recursion_remaining().get() > 0
            && self.has_room()
            && !frame.may_have_lost_variables()
            && match wait {
                Wait::Keep => true,
                Wait::Discard => is_none,
                Wait::Forward => !heads_long_chain(generator),
            }
        {
            let value = sent.and_then(Slot::take);
            match wait {
                Wait::Discard => drop(value),
                _ => frame.slot(to).fill(value.unwrap_or_else(|| none().owned())),
            }
            generator.enter(thread);
            frame.push(thread, *link);
            return code(self, frame, entry);
        }
        Status::NEXT
    }

    /// Ends the generator whose frame has just been popped.
    pub extern "C" fn finish_generator(&mut self) {
        Generator::leave(self.thread()).finish();
    }
}

/// Whether its delegate has one too. The loop gets through such a chain faster: see `delegation`.
#[inline(never)]
fn heads_long_chain(generator: &Generator) -> bool {
    let delegate = generator.delegate();
    delegate.as_deref().and_then(Generator::drivable).and_then(Generator::delegate).is_some()
}
