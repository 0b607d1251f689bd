//! A frame's value stack, as the handler of one instruction sees it.
//!
//! A handler may fail at any point, as unwinding clears whatever is left above the depth that it
//! needs. The bytecode has been verified, so the depths and indices are in range.

use crate::cpython::{Fallible, Object, Raised, Ref, Slot, Str, Thread, none, raise};
use crate::runtime::{Frame, Register};

/// Runs one instruction, given its argument.
pub type Handler = fn(&mut Stack, u32) -> Fallible;

pub struct Stack {
    pub frame: Frame,
    pub thread: Thread,
    /// The first free register.
    top: Register,
    /// The instruction that raised an exception again, if that is how the handler failed.
    pub(in crate::vm) reraised_at: Option<u32>,
}

impl Stack {
    #[inline(always)]
    pub(in crate::vm) fn new(frame: Frame, thread: Thread, top: Register) -> Self {
        Self { frame, thread, top, reraised_at: None }
    }

    /// The slot that is `depth` places from the top, counting from 1.
    #[inline(always)]
    pub fn slot<'a>(&self, depth: u32) -> &'a Slot {
        self.frame.slot(self.top.minus(depth))
    }

    /// Borrows a value for as long as it stays on the stack, where Python code cannot reach it.
    #[inline(always)]
    pub fn peek<'a>(&self, depth: u32) -> &'a Object {
        // SAFETY: a handler pops a value only when it has done with the borrow.
        unsafe { self.slot(depth).peek() }.unwrap_or(none())
    }

    #[inline(always)]
    pub fn push(&mut self, value: Ref) {
        self.push_or_null(Some(value));
    }

    #[inline(always)]
    pub fn push_or_null(&mut self, value: Option<Ref>) {
        self.top = self.top.plus(1);
        self.slot(1).replace(value);
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Ref {
        self.pop_or_null().unwrap_or_else(|| none().owned())
    }

    #[inline(always)]
    pub fn pop_or_null(&mut self) -> Option<Ref> {
        self.top = self.top.minus(1);
        self.frame.slot(self.top).take()
    }

    /// Pops values, and gives them from the lowest up. All must be taken before the next push.
    #[inline(always)]
    pub fn pop_many(&mut self, count: u32) -> impl ExactSizeIterator<Item = Ref> + use<> {
        self.top = self.top.minus(count);
        let slots = self.frame.slots(self.top, count as usize).iter();
        slots.map(|slot| slot.take().unwrap_or_else(|| none().owned()))
    }

    /// One of the code's names, which are interned.
    #[inline(always)]
    pub fn name<'a>(&self, index: u32) -> &'a Str {
        self.frame.code().name_at(index)
    }

    #[inline(always)]
    pub fn variable<'a>(&self, index: u32) -> &'a Slot {
        self.frame.slot(Register::new(index))
    }

    /// The namespace of a module's or a class's body.
    pub fn namespace(&self) -> Fallible<Ref> {
        self.frame.host().locals.get().ok_or_else(|| raise!(SystemError, "no locals found"))
    }

    /// Raises an exception that this frame is already in the traceback of. The frame may then be
    /// moved back to the instruction that first raised it.
    pub fn reraise(&mut self, exception: Ref) -> Raised {
        self.reraised_at = Some(self.frame.instruction());
        Raised::restore(exception)
    }
}
