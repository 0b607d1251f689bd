//! Exception objects, tracebacks and warnings.

use std::ffi::CString;
use std::ptr::null_mut;

use pyo3::ffi;

use super::{Fallible, FrameObject, Object, Pointer, Raised, Ref, Type, exception};

/// The links between exceptions. On any other object these do nothing.
impl Object {
    pub fn is_exception(&self) -> bool {
        self.type_of().has_flag(ffi::Py_TPFLAGS_BASE_EXC_SUBCLASS)
    }

    pub fn is_exception_class(&self) -> bool {
        self.cast::<Type>().is_some_and(|class| class.has_flag(ffi::Py_TPFLAGS_BASE_EXC_SUBCLASS))
    }

    /// Whether `except classes` would catch this exception.
    pub fn is_caught_by(&self, classes: &Self) -> bool {
        unsafe { ffi::PyErr_GivenExceptionMatches(self.as_ptr(), classes.as_ptr()) != 0 }
    }

    fn link(&self, get: unsafe extern "C" fn(Pointer) -> Pointer) -> Option<Ref> {
        self.is_exception().then(|| unsafe { Ref::from_result(get(self.as_ptr())).ok() })?
    }

    fn set_link(&self, set: unsafe extern "C" fn(Pointer, Pointer), value: Option<Ref>) {
        if self.is_exception() {
            unsafe { set(self.as_ptr(), value.map_or(null_mut(), Ref::into_ptr)) };
        }
    }

    pub fn traceback(&self) -> Option<Ref> {
        self.link(ffi::PyException_GetTraceback).filter(|traceback| !traceback.is_none())
    }

    pub fn cause(&self) -> Option<Ref> {
        self.link(ffi::PyException_GetCause)
    }

    pub fn context(&self) -> Option<Ref> {
        self.link(ffi::PyException_GetContext)
    }

    pub fn set_traceback(&self, traceback: Option<&Self>) {
        let traceback = traceback.unwrap_or(super::none());
        if self.is_exception() {
            unsafe { ffi::PyException_SetTraceback(self.as_ptr(), traceback.as_ptr()) };
        }
    }

    /// Also suppresses the context, as `raise ... from` does.
    pub fn set_cause(&self, cause: Option<Ref>) {
        self.set_link(ffi::PyException_SetCause, cause);
    }

    pub fn set_context(&self, context: Option<Ref>) {
        self.set_link(ffi::PyException_SetContext, context);
    }

    /// The result that a `StopIteration` carries, or `None` for any other object.
    pub fn stop_iteration_value(&self) -> Option<Ref> {
        self.has_type(exception!(StopIteration)).then(|| {
            // SAFETY: the class was checked.
            let value = unsafe {
                Self::from_ptr((*self.as_ptr().cast::<ffi::PyStopIterationObject>()).value)
            };
            value.unwrap_or(super::none()).owned()
        })
    }
}

impl Raised {
    /// Ends an iterator with a result.
    pub fn stop_iteration(value: &Object) -> Self {
        let class = exception!(StopIteration);
        if value.is_none() {
            return Self::with(class, value);
        }
        match class.call(&[value]) {
            Ok(stop) if super::version::chains_results() => Self::instance(&stop),
            made => made.map_or(Self, Self::restore),
        }
    }

    /// Says in an `AttributeError` what was being read, unless it says so already.
    pub fn while_reading(self, owner: &Object, name: &Object) -> Self {
        if !self.matches(exception!(AttributeError)) {
            return self;
        }
        self.amend(|error| {
            // SAFETY: `obj` and `name` follow the fields of any exception.
            let known = unsafe {
                *error.as_ptr().cast::<ffi::PyBaseExceptionObject>().add(1).cast::<[Pointer; 2]>()
            };
            if known != [null_mut(); 2] {
                return Ok(());
            }
            error.set_attribute(super::name!("name"), name)?;
            error.set_attribute(super::name!("obj"), owner)
        })
    }

    /// The result of the iterator that raised this, if it is a `StopIteration`.
    pub fn into_result(self) -> Fallible<Ref> {
        let exception = self.take();
        exception.stop_iteration_value().ok_or_else(|| Self::restore(exception))
    }
}

/// Records the thread's current frame in the traceback of the exception that is set.
///
/// The host would crash if there were none, as when a faulty C function fails without raising.
pub fn add_traceback_entry(_: &Raised) {
    if Raised::check().is_ok() {
        super::raise!(SystemError, "error return without exception set");
    }
    match FrameObject::current() {
        Some(frame) => _ = unsafe { ffi::PyTraceBack_Here(frame.as_ptr().cast()) },
        // Without memory for the frame object, the host clears the exception.
        None if Raised::check().is_ok() => _ = unsafe { ffi::PyErr_NoMemory() },
        None => {}
    }
}

/// Issues a warning that blames the current frame.
pub fn warn(category: &Type, message: &str) -> Fallible {
    let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    Raised::status(unsafe { ffi::PyErr_WarnEx(category.as_ptr(), message.as_ptr(), 1) }).map(drop)
}
