//! Keeps the host from unwinding a daemon thread through our frames when it shuts down.
//!
//! Older hosts end such a thread with `pthread_exit` when it next asks for the GIL. glibc does that
//! by unwinding, which would run our destructors without the GIL, or abort. Later hosts leave the
//! thread blocked instead, and this does the same for them.

/// Called on each way in from the host.
#[inline(always)]
pub(super) fn protect_thread() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if super::version::exits_daemon_threads() {
        glibc::register();
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc {
    use std::cell::Cell;
    use std::ffi::{c_int, c_void};

    /// `struct _pthread_cleanup_buffer`.
    type Buffer = Cell<[usize; 4]>;

    unsafe extern "C" {
        fn _pthread_cleanup_push(
            buffer: &Buffer,
            handler: extern "C" fn(*mut c_void),
            argument: *mut c_void,
        );
        fn _pthread_cleanup_pop(buffer: &Buffer, execute: c_int);
        #[cfg_attr(not(Py_3_13), link_name = "_Py_IsFinalizing")]
        safe fn Py_IsFinalizing() -> c_int;
    }

    /// glibc calls a handler once unwinding has passed its buffer. A buffer that is not on the
    /// stack counts as passed from the start, so the handler runs before any frame is touched.
    struct Registration(Box<Buffer>);

    pub fn register() {
        thread_local!(static REGISTRATION: Registration = Registration::new());
        _ = REGISTRATION.try_with(|_| {});
    }

    impl Registration {
        fn new() -> Self {
            let buffer = Box::default();
            // SAFETY: the buffer stays where it is until it is popped, as the thread ends.
            unsafe { _pthread_cleanup_push(&buffer, block_if_finalizing, std::ptr::null_mut()) };
            Self(buffer)
        }
    }

    impl Drop for Registration {
        fn drop(&mut self) {
            // SAFETY: the buffer was pushed on this thread.
            unsafe { _pthread_cleanup_pop(&self.0, 0) };
        }
    }

    extern "C" fn block_if_finalizing(_: *mut c_void) {
        if Py_IsFinalizing() != 0 {
            loop {
                std::thread::sleep(std::time::Duration::MAX);
            }
        }
    }
}

/// Whether the interpreter is taking its modules apart.
pub fn is_shutting_down() -> bool {
    unsafe extern "C" {
        #[cfg_attr(not(Py_3_13), link_name = "_Py_IsFinalizing")]
        safe fn Py_IsFinalizing() -> std::ffi::c_int;
    }
    Py_IsFinalizing() != 0
}
