//! Stocks of dead objects, whose memory serves for the next object of their kind.

use std::cell::Cell;
use std::hint::cold_path;
use std::ptr::{NonNull, null_mut};

use pyo3::ffi;

use super::{Global, Object};

pub struct Spares {
    count: Cell<usize>,
    objects: [Cell<*mut ffi::PyObject>; 63],
}

impl Spares {
    pub const fn new() -> Global<Self> {
        Global::new(Self { count: Cell::new(0), objects: [const { Cell::new(null_mut()) }; _] })
    }

    /// Takes over an object that nothing refers to and that holds nothing, if there is room.
    #[inline(always)]
    pub(super) fn keep(&self, object: &Object) -> bool {
        let Some(place) = self.objects.get(self.count.get()) else {
            cold_path();
            return false;
        };
        place.set(object.as_ptr());
        self.count.set(self.count.get() + 1);
        true
    }

    /// An object with one reference, which is the caller's.
    #[inline(always)]
    pub(super) fn take(&self) -> Option<NonNull<ffi::PyObject>> {
        let Some(index) = self.count.get().checked_sub(1) else {
            cold_path();
            return None;
        };
        self.count.set(index);
        // SAFETY: the places below the count hold objects, whose first word is their count.
        unsafe {
            let object = NonNull::new_unchecked(self.objects.get_unchecked(index).get());
            object.cast::<usize>().write(1);
            Some(object)
        }
    }
}
