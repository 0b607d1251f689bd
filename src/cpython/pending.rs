//! Polling: letting in the work that waits for a thread to reach a safe point.
//!
//! That work is signal handlers, other threads' turns and the collector. The host flags it in one
//! word, its *eval breaker*.

use super::{Fallible, Raised, Thread, layout, version};

impl Thread {
    #[inline(always)]
    pub fn has_pending_work(self) -> bool {
        self.eval_breaker() & 0xff != 0
    }

    #[inline(always)]
    pub(super) fn eval_breaker(self) -> u32 {
        let owner = match version::THREAD_HOLDS_EVAL_BREAKER {
            true => self,
            false => Self(self.field(layout::THREAD_INTERPRETER).get()),
        };
        // SAFETY: other threads set its flags atomically. They are in the low byte.
        unsafe { owner.field::<u32>(layout::EVAL_BREAKER).as_ptr().read_volatile() }
    }

    /// An exception here comes out of the running frame, so the VM polls only where the host does.
    #[inline(always)]
    pub fn poll(self) -> Fallible {
        if self.has_pending_work() { self.do_pending_work() } else { Ok(()) }
    }

    #[cfg(Py_3_13)]
    #[cold]
    #[inline(never)]
    fn do_pending_work(self) -> Fallible {
        unsafe extern "C" {
            fn _Py_HandlePending(thread: *mut u8) -> std::ffi::c_int;
        }
        Raised::status(unsafe { _Py_HandlePending(self.0.as_ptr()) }).map(drop)
    }

    /// Each kind of work that has an API is done through it, so that it finds our frame innermost.
    #[cfg(not(Py_3_13))]
    #[cold]
    #[inline(never)]
    fn do_pending_work(self) -> Fallible {
        use pyo3::ffi;
        // The first call also runs a collection that is due.
        Raised::status(unsafe { ffi::PyErr_CheckSignals() })?;
        Raised::status(unsafe { ffi::Py_MakePendingCalls() })?;
        if self.has_pending_work() {
            unsafe { ffi::PyEval_RestoreThread(ffi::PyEval_SaveThread()) };
        }
        if self.has_pending_work() { self.poll_in_hidden_frame() } else { Ok(()) }
    }

    /// Only the host's own loop can raise an exception that another thread has sent. It does so at
    /// a jump back, and shows nobody a frame that has not reached its `RESUME`.
    #[cfg(not(Py_3_13))]
    fn poll_in_hidden_frame(self) -> Fallible {
        use layout::opcode::{JUMP_BACKWARD, JUMP_FORWARD, LOAD_CONST, RESUME, RETURN_VALUE};
        use pyo3::ffi;
        static FUNCTION: super::Lazy = super::Lazy::new();
        const UNITS: [[u8; 2]; 5] = [
            [JUMP_FORWARD, 2],
            [LOAD_CONST, 0],
            [RETURN_VALUE, 0],
            [JUMP_BACKWARD, 3],
            [RESUME, 0],
        ];
        let function = FUNCTION.get_or_make(|| {
            let (code, globals) = (super::Shim::bare(&UNITS)?, super::Dict::new()?);
            unsafe { super::Ref::from_result(ffi::PyFunction_New(code.as_ptr(), globals.as_ptr())) }
        })?;
        let remaining = self.recursion_remaining();
        remaining.update(|left| left + 2);
        let outcome = self.as_tool(|| function.call(&[]));
        remaining.update(|left| left - 2);
        outcome.map(drop)
    }
}
