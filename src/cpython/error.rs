//! Failure: the exception lives in the thread state, and `Raised` is the proof that it is there.

use std::ffi::c_int;
use std::fmt::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::ffi;

use super::{Object, Ref, Str};
use crate::memory;

/// An exception has been set.
#[derive(Debug)]
pub struct Raised;

pub type Fallible<T = ()> = Result<T, Raised>;

/// A built-in exception class, by its Python name.
macro_rules! exception {
    ($name:ident) => {{
        #[allow(unused_unsafe)]
        // SAFETY: the built-in exception classes live for ever.
        let class = unsafe {
            &*pastey::paste!(pyo3::ffi::[<PyExc_ $name>]).cast::<$crate::cpython::Type>()
        };
        class
    }};
}
pub(crate) use exception;

/// Sets a built-in exception with a formatted message, and gives `Raised`.
macro_rules! raise {
    ($name:ident, $($message:tt)+) => {
        $crate::cpython::Raised::message($crate::cpython::exception!($name), format_args!($($message)+))
    };
}
pub(crate) use raise;

/// `format!` for text that shows an object, whose `__str__` or `__repr__` may raise.
macro_rules! text {
    ($($text:tt)+) => {
        $crate::cpython::write(format_args!($($text)+))
    };
}
pub(crate) use text;

/// Formatting fails with an exception set: an object's own, or `MemoryError`.
pub fn write(arguments: fmt::Arguments<'_>) -> Fallible<String> {
    struct Buffer(String);
    impl Write for Buffer {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.try_reserve(text.len()).map_err(|_| Raised::no_memory())?;
            self.0.write_str(text)
        }
    }
    let mut buffer = Buffer(String::new());
    buffer.write_fmt(arguments).map(|()| buffer.0).map_err(|_| Raised)
}

impl From<Raised> for fmt::Error {
    fn from(_: Raised) -> Self {
        Self
    }
}

/// Does work that may be too large for the memory that is left, and raises `MemoryError` if it is.
///
/// `bytes` is the most that it allocates before its first [check](memory::check), or its end.
pub fn within_memory<T>(bytes: usize, work: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    let work = || {
        memory::expect(bytes);
        work()
    };
    memory::attempt(work).unwrap_or_else(|_| Err(Raised::no_memory()))
}

impl Raised {
    #[cold]
    #[inline(never)]
    pub fn message(class: &Object, message: fmt::Arguments<'_>) -> Self {
        let text = write(message).and_then(|text| Str::new(&text));
        text.map_or(Self, |text| Self::with(class, &text))
    }

    #[cold]
    pub fn no_memory() -> Self {
        unsafe { ffi::PyErr_NoMemory() };
        Self
    }

    /// Raises `class(value)`, or `value` if it is an instance, chained to the handled exception.
    #[cold]
    pub fn with(class: &Object, value: &Object) -> Self {
        unsafe { ffi::PyErr_SetObject(class.as_ptr(), value.as_ptr()) };
        Self
    }

    /// Raises an exception instance as `raise` does.
    pub fn instance(exception: &Object) -> Self {
        Self::with(exception.type_of(), exception)
    }

    /// Raises an exception that was taken, with its traceback and context as they are.
    pub fn restore(exception: Ref) -> Self {
        if !exception.is_exception() {
            return raise!(TypeError, "exceptions must derive from BaseException");
        }
        let (class, traceback) = (exception.type_of().owned(), exception.traceback());
        let traceback = traceback.map_or(std::ptr::null_mut(), Ref::into_ptr);
        #[allow(deprecated)] // The one form that every host has.
        unsafe {
            ffi::PyErr_Restore(class.into_ptr(), exception.into_ptr(), traceback);
        }
        Self
    }

    /// Whether an exception is set, for C functions whose result does not say.
    #[inline]
    pub fn check() -> Fallible {
        if unsafe { ffi::PyErr_Occurred() }.is_null() { Ok(()) } else { Err(Self) }
    }

    /// Reads a C function's result, where a negative number is failure.
    #[inline(always)]
    pub fn status(status: c_int) -> Fallible<c_int> {
        if status < 0 { Err(Self) } else { Ok(status) }
    }

    pub fn matches(&self, class: &Object) -> bool {
        unsafe { ffi::PyErr_ExceptionMatches(class.as_ptr()) != 0 }
    }

    pub fn clear(self) {
        unsafe { ffi::PyErr_Clear() };
    }

    /// Swallows the exception if it is a `class`.
    pub fn ignore(self, class: &Object) -> Fallible {
        if !self.matches(class) {
            return Err(self);
        }
        self.clear();
        Ok(())
    }

    /// Swaps the exception for another, without chaining them, if it is a `class`.
    #[cold]
    pub fn reword(self, class: &Object, other: impl FnOnce() -> Self) -> Self {
        self.ignore(class).map_or(Self, |()| other())
    }

    /// Raises another exception from this one.
    #[cold]
    pub fn cause(self, other: impl FnOnce() -> Self) -> Self {
        let cause = self.take();
        let effect = other().take();
        effect.set_cause(Some(cause.clone()));
        effect.set_context(Some(cause));
        Self::restore(effect)
    }

    /// Changes the exception on its way.
    #[cold]
    pub fn amend(self, change: impl FnOnce(&Object) -> Fallible) -> Self {
        let exception = self.take();
        change(&exception).map_or(Self, |()| Self::restore(exception))
    }

    /// Takes the exception out of the thread state.
    pub fn take(self) -> Ref {
        Self::pending().unwrap_or_else(|| raise!(SystemError, "error without exception").take())
    }

    /// Takes the exception that is set, if there is one.
    #[cfg(Py_3_12)]
    pub fn pending() -> Option<Ref> {
        unsafe { Ref::from_result(ffi::PyErr_GetRaisedException()).ok() }
    }

    /// Takes the exception that is set, if there is one.
    #[cfg(not(Py_3_12))]
    pub fn pending() -> Option<Ref> {
        let [mut class, mut value, mut traceback] = [std::ptr::null_mut(); 3];
        // SAFETY: the three results are owned references or null.
        let [_class, value, traceback] = unsafe {
            ffi::PyErr_Fetch(&mut class, &mut value, &mut traceback);
            ffi::PyErr_NormalizeException(&mut class, &mut value, &mut traceback);
            [class, value, traceback].map(|part| Ref::<Object>::from_result(part).ok())
        };
        // `except*` tells a traceback that was never set, as after unpickling, from `None`.
        value.inspect(|value| {
            if traceback.is_some() || value.traceback().is_some() {
                value.set_traceback(traceback.as_deref());
            }
        })
    }

    /// Reports an exception that has nowhere to go, as one in `__del__` is.
    pub fn write_unraisable(self, source: &Object) {
        unsafe { ffi::PyErr_WriteUnraisable(source.as_ptr()) };
    }
}

/// Runs code that the host called, turning a panic into an exception.
#[inline(always)]
pub fn guard<T>(body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
    super::shutdown::protect_thread();
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| Err(raise!(SystemError, "internal error in funcvm")))
}
