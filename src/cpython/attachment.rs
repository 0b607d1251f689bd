//! A Rust value that is attached to a real code object, unseen by Python, and freed with it.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::rc::Rc;

use pyo3::ffi;

use super::{Fallible, Lazy, Object, Raised, raise};

/// One of the places that the host keeps in every code object for tools.
pub struct Attachment<T> {
    place: Lazy<ffi::Py_ssize_t>,
    kind: PhantomData<fn(T)>,
}

impl<T> Attachment<T> {
    pub const fn new() -> Self {
        Self { place: Lazy::new(), kind: PhantomData }
    }

    /// `None` also for an object that is not real code.
    pub fn get(&self, code: &Object) -> Option<Rc<T>> {
        let &place = self.place.get().filter(|_| code.is_host_code())?;
        let mut value = null_mut();
        // SAFETY: the place holds nothing, or a reference that `set` gave it.
        unsafe {
            ffi::PyUnstable_Code_GetExtra(code.as_ptr(), place, &raw mut value);
            (!value.is_null()).then(|| {
                Rc::increment_strong_count(value.cast::<T>());
                Rc::from_raw(value.cast())
            })
        }
    }

    pub fn set(&self, code: &Object, value: T) -> Fallible {
        let &place = self.place.get_or_make(|| {
            match unsafe { ffi::PyUnstable_Eval_RequestCodeExtraIndex(release::<T>) } {
                ..0 => Err(raise!(RuntimeError, "other tools have taken every co_extra index")),
                place => Ok(place),
            }
        })?;
        let value = Rc::into_raw(Rc::new(value)).cast_mut().cast();
        if unsafe { ffi::PyUnstable_Code_SetExtra(code.as_ptr(), place, value) } < 0 {
            // SAFETY: the host has not taken the reference.
            unsafe { release::<T>(value) };
            return Err(Raised::no_memory());
        }
        Ok(())
    }
}

unsafe extern "C" fn release<T>(value: *mut c_void) {
    if !value.is_null() {
        drop(unsafe { Rc::from_raw(value.cast::<T>()) });
    }
}
