//! The thread state: its current frame, recursion budget, handled exceptions and pending work.

use std::cell::Cell;
use std::ptr::{NonNull, null};

use pyo3::ffi;

use super::{Fallible, Field, Global, HostFrame, Raised, Ref, layout, raise, version};

/// Native stack that is left for the host to raise and report a `RecursionError` in.
const STACK_MARGIN: usize = 56 * 1024;
/// How far the stack may move before its room is measured again.
const STACK_TOLERANCE: usize = 8 * 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Thread(NonNull<u8>);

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

    /// How many more frames the recursion limit allows. The host's frames count against it too.
    #[inline(always)]
    pub fn recursion_remaining(self) -> &'static Cell<i32> {
        self.field(layout::THREAD_RECURSION_REMAINING)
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

    /// Fails when the native stack is nearly used up, whatever the recursion limit says.
    #[inline(always)]
    pub fn check_native_stack(self) -> Fallible {
        static MEASURED_AT: Global<Cell<usize>> = Global::new(Cell::new(0));
        let marker = std::mem::MaybeUninit::<u8>::uninit();
        let here = marker.as_ptr().addr();
        if here.abs_diff(MEASURED_AT.get()) > STACK_TOLERANCE {
            std::hint::cold_path();
            if let Some(..STACK_MARGIN) = stacker::remaining_stack() {
                return Err(self.recursion_error());
            }
            MEASURED_AT.set(here);
        }
        Ok(())
    }

    #[cold]
    fn recursion_error(self) -> Raised {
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

    #[inline(always)]
    pub fn pop_handled(self) {
        self.exception_stack().set(self.handled().previous.replace(null()));
    }

    /// Lets in signal handlers, other threads and the collector, if any of them is waiting.
    #[inline(always)]
    pub fn poll(self) -> Fallible {
        let owner = match version::THREAD_HOLDS_EVAL_BREAKER {
            true => self,
            false => Self(self.field(layout::THREAD_INTERPRETER).get()),
        };
        // SAFETY: other threads set these flags atomically. They are in the word's low byte.
        let flags = unsafe { owner.field::<u32>(layout::EVAL_BREAKER).as_ptr().read_volatile() };
        if flags & 0xff == 0 { Ok(()) } else { self.do_pending_work() }
    }

    #[cold]
    #[inline(never)]
    fn do_pending_work(self) -> Fallible {
        #[cfg(Py_3_13)]
        {
            unsafe extern "C" {
                fn _Py_HandlePending(thread: *mut u8) -> std::ffi::c_int;
            }
            Raised::status(unsafe { _Py_HandlePending(self.0.as_ptr()) }).map(drop)
        }
        #[cfg(not(Py_3_13))]
        {
            // Signals first, so that their handlers see our frame. The rest has no API, but the
            // host does it on entering any function.
            Raised::status(unsafe { ffi::Py_MakePendingCalls() })?;
            let remaining = self.recursion_remaining();
            remaining.set(remaining.get() + 2);
            let outcome = super::StandIn::new(super::none()).and_then(|empty| empty.call(&[]));
            remaining.set(remaining.get() - 2);
            outcome.map(drop).map_err(|raised| {
                raised.amend(|exception| {
                    exception.set_traceback(None);
                    Ok(())
                })
            })
        }
    }
}
