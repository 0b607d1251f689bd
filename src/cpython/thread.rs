//! The thread state: its current frame, recursion budget and handled exceptions.

use std::cell::Cell;
use std::ptr::{NonNull, null};

use pyo3::ffi;

use super::{Fallible, Field, HostFrame, Raised, Ref, layout, raise, version};

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Thread(pub(super) NonNull<u8>);

/// An item of the stack behind `sys.exc_info()`. Each running generator adds its own.
#[repr(C)]
pub struct HandledException {
    pub value: Field,
    previous: Cell<*const HandledException>,
}

impl HandledException {
    #[inline(always)]
    pub const fn new() -> Self {
        Self { value: Field::new(None), previous: Cell::new(null()) }
    }

    /// The item below this one, while it is on a thread's stack.
    pub fn previous(&self) -> Option<&Self> {
        unsafe { self.previous.get().as_ref() }
    }

    /// Puts this item on top of another, while neither is on a thread's stack.
    pub fn lay_on(&self, below: *const Self) {
        self.previous.set(below);
    }
}

impl Thread {
    #[inline(always)]
    pub fn current() -> Self {
        // SAFETY: a thread that holds the GIL has a state.
        Self(unsafe { NonNull::new_unchecked(ffi::PyThreadState_Get()) }.cast())
    }

    #[inline(always)]
    pub(super) fn field<T>(self, offset: usize) -> &'static Cell<T> {
        // SAFETY: the offsets come from `layout`, and the state outlives any use of it here.
        unsafe { self.0.add(offset).cast().as_ref() }
    }

    /// The innermost frame, which may be null.
    #[inline(always)]
    pub fn frame(self) -> &'static Cell<*mut HostFrame> {
        match version::THREAD_HOLDS_FRAME {
            true => self.field(layout::THREAD_FRAME),
            false => Self(self.field(layout::THREAD_FRAME).get()).field(layout::CFRAME_CURRENT),
        }
    }

    /// Makes the caller of the innermost frame the innermost again, and gives it.
    ///
    /// A sampling profiler may have marked the frame as the last that it saw. It takes that frame
    /// and all below it to be unchanged, so the mark moves down.
    #[inline(always)]
    pub fn leave(self, innermost: &HostFrame) -> *mut HostFrame {
        let caller = innermost.previous.get();
        self.frame().set(caller);
        let marked = self.field::<*const HostFrame>(layout::THREAD_PROFILED_FRAME);
        if version::MARKS_PROFILED_FRAMES && std::ptr::eq(marked.get(), innermost) {
            std::hint::cold_path();
            marked.set(caller);
            self.field::<usize>(layout::THREAD_PROFILED_SEQUENCE).update(|count| count + 1);
        }
        caller
    }

    /// How many more frames the recursion limit allows. The host's frames count against it too.
    #[inline(always)]
    pub fn recursion_remaining(self) -> &'static Cell<i32> {
        self.field(layout::THREAD_RECURSION_REMAINING)
    }

    /// How much of the recursion limit is used up.
    pub fn depth(self) -> i32 {
        // SAFETY: this only reads a number.
        let limit = unsafe { ffi::Py_GetRecursionLimit() };
        limit - self.recursion_remaining().get()
    }

    /// Runs `body` as if so much of the recursion limit were used up.
    pub fn at_depth<T>(self, depth: i32, body: impl FnOnce() -> T) -> T {
        let change = self.depth() - depth;
        self.recursion_remaining().update(|left| left + change);
        let result = body();
        self.recursion_remaining().update(|left| left - change);
        result
    }

    /// Makes `caller` the innermost frame, leaving any number of frames at once.
    pub fn leave_all_above(self, caller: *mut HostFrame) {
        self.frame().set(caller);
        if version::MARKS_PROFILED_FRAMES {
            self.field::<*const HostFrame>(layout::THREAD_PROFILED_FRAME).set(null());
            self.field::<usize>(layout::THREAD_PROFILED_SEQUENCE).update(|count| count + 1);
        }
    }

    /// Runs `body` as if the thread had no frames: none is visible or counts towards the limit.
    pub fn without_frames<T>(self, body: impl FnOnce() -> T) -> T {
        // SAFETY: each frame in the chain is running, and so alive.
        let frames = std::iter::successors(NonNull::new(self.frame().get()), |frame| unsafe {
            NonNull::new(frame.as_ref().previous.get())
        });
        let base = frames.last().filter(|_| version::HAS_BASE_FRAME);
        let (frame, remaining) = (self.frame(), self.recursion_remaining());
        let depth = unsafe { ffi::Py_GetRecursionLimit() } - remaining.get();
        let hidden = frame.replace(base.map_or(std::ptr::null_mut(), NonNull::as_ptr));
        remaining.set(remaining.get() + depth);
        let result = body();
        // `body` may have lowered the limit. The hidden frames still need room to return.
        if remaining.get() <= 2 * depth {
            unsafe { ffi::Py_SetRecursionLimit(ffi::Py_GetRecursionLimit() + 2 * depth) };
        }
        remaining.set(remaining.get() - depth);
        frame.set(hidden);
        if version::MONITORS_EXCEPTIONS_BY_CODE && self.may_have_tools() {
            super::Monitoring::prepare_frames();
        }
        result
    }

    /// Runs `body` with the whole recursion limit to itself, as a new thread would.
    pub fn at_depth_zero<T>(self, body: impl FnOnce() -> T) -> T {
        let (limit, remaining) =
            (unsafe { ffi::Py_GetRecursionLimit() }, self.recursion_remaining());
        let depth = limit - remaining.replace(limit);
        let result = body();
        if remaining.get() <= depth {
            // `body` set a limit that the host would have refused, had it seen the frames below.
            unsafe { ffi::Py_SetRecursionLimit(limit) };
        }
        remaining.set(remaining.get() - depth);
        result
    }

    pub fn check_room_for(self, frames: usize) -> Fallible {
        let room = usize::try_from(self.recursion_remaining().get()).unwrap_or(0);
        if frames <= room { Ok(()) } else { Err(self.recursion_error()) }
    }

    /// Fails unless there is room for one more frame.
    #[inline(always)]
    pub fn check_recursion(self) -> Fallible {
        if self.recursion_remaining().get() > 0 { Ok(()) } else { Err(self.recursion_error()) }
    }

    #[cold]
    pub(super) fn recursion_error(self) -> Raised {
        // Making the exception is itself a call.
        let remaining = self.recursion_remaining();
        remaining.set(remaining.get() + 50);
        let raised = raise!(RecursionError, "maximum recursion depth exceeded").amend(|_| Ok(()));
        remaining.set(remaining.get() - 50);
        raised
    }

    #[inline(always)]
    fn exception_stack(self) -> &'static Cell<*const HandledException> {
        self.field(layout::THREAD_EXCEPTION_STACK)
    }

    /// The top item of the stack of handled exceptions.
    #[inline(always)]
    pub fn handled(self) -> &'static HandledException {
        unsafe { &*self.exception_stack().get() }
    }

    /// The whole of that stack, from the top.
    pub fn all_handled(self) -> impl Iterator<Item = &'static HandledException> {
        std::iter::successors(Some(self.handled()), |item| item.previous())
    }

    /// What `sys.exception()` gives.
    pub fn handled_exception(self) -> Option<Ref> {
        self.all_handled().find_map(|item| item.value.get().filter(|value| !value.is_none()))
    }

    /// The item must stay where it is until `pop_handled`.
    #[inline(always)]
    pub fn push_handled(self, item: &HandledException) {
        item.previous.set(self.exception_stack().replace(item));
    }

    /// Pushes the items from `bottom` to `top`, which lie on one another already.
    pub fn push_all_handled(self, bottom: &HandledException, top: *const HandledException) {
        bottom.previous.set(self.exception_stack().replace(top));
    }

    /// Pops `bottom` and the items above it, which stay on one another. Gives the top one.
    pub fn pop_all_handled(self, bottom: &HandledException) -> *const HandledException {
        self.exception_stack().replace(bottom.previous.replace(null()))
    }

    #[inline(always)]
    pub fn pop_handled(self) {
        self.exception_stack().set(self.handled().previous.replace(null()));
    }
}
