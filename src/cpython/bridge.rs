//! Conversions to and from PyO3's references and errors, for code that is not hot.

use pyo3::prelude::*;

use super::{Class, Fallible, Object, Raised, Ref};

/// Runs PyO3 code from inside the VM or one of our own slots.
pub fn with_python<T>(body: impl for<'py> FnOnce(Python<'py>) -> PyResult<T>) -> Fallible<T> {
    // SAFETY: the GIL is held. Unlike `attach`, this also works while the interpreter shuts down.
    unsafe {
        Python::attach_unchecked(|py| {
            body(py).map_err(|error| {
                error.restore(py);
                Raised
            })
        })
    }
}

impl From<Raised> for PyErr {
    fn from(_: Raised) -> Self {
        // SAFETY: a `Raised` only exists while the GIL is held.
        Self::fetch(unsafe { Python::assume_attached() })
    }
}

impl Object {
    pub fn from_bound<'a, T>(bound: &'a Bound<'_, T>) -> &'a Self {
        // SAFETY: `bound` keeps the object alive.
        unsafe { &*bound.as_ptr().cast() }
    }

    pub fn to_bound<'py>(&self, py: Python<'py>) -> Bound<'py, PyAny> {
        // SAFETY: a borrowed object is alive.
        unsafe { Bound::from_borrowed_ptr(py, self.as_ptr()) }
    }
}

impl<T> From<Bound<'_, T>> for Ref {
    fn from(bound: Bound<'_, T>) -> Self {
        Object::from_bound(&bound).owned()
    }
}

impl<'py, T: Class> IntoPyObject<'py> for Ref<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        Ok(T::as_object(&self).to_bound(py))
    }
}
