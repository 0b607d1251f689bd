//! Reference counts, never read more widely than they were written.
//!
//! From 3.12 a count is the low half of the header's first word, and an immortal object's is
//! negative. Reading the whole word just after half of it was written would stall the processor.

use pyo3::ffi;

use super::{Object, spares, version};

#[cfg(Py_3_12)]
type Count = i32;
#[cfg(not(Py_3_12))]
type Count = isize;

unsafe extern "C" {
    fn _Py_Dealloc(object: *mut ffi::PyObject);
}

impl Object {
    #[inline(always)]
    fn count(&self) -> *mut Count {
        self.as_ptr().cast()
    }

    /// Gives the new count.
    ///
    /// # Safety
    /// The change must stand for a reference that is made or given up.
    #[inline(always)]
    pub(super) unsafe fn change_count(&self, by: Count, may_be_immortal: bool) -> Count {
        unsafe {
            let old = *self.count();
            if version::HAS_IMMORTALS && may_be_immortal && old < 0 {
                return old;
            }
            *self.count() = old.wrapping_add(by);
            old.wrapping_add(by)
        }
    }

    /// An extension that was built for an older host counts references to immortal objects too,
    /// which can carry over into the high half and leave the low one looking small.
    #[inline(always)]
    fn has_carried(&self) -> bool {
        // SAFETY: reads within the header.
        version::IMMORTAL_COUNTS_CAN_CARRY && unsafe { self.count().add(1).read_volatile() } != 0
    }

    /// Whether the caller's reference is the only one.
    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        // SAFETY: reads the header of a live object.
        unsafe { *self.count() == 1 && !self.has_carried() }
    }

    /// An immortal object has more than any other.
    #[inline(always)]
    pub(super) fn references(&self) -> usize {
        // SAFETY: reads the header of a live object.
        unsafe { *self.count() as usize }
    }

    #[inline]
    pub fn is_immortal(&self) -> bool {
        // SAFETY: reads the header of a live object.
        version::HAS_IMMORTALS && unsafe { *self.count() < 0 }
    }

    /// False for an object that is being freed, or waiting to be.
    pub fn is_alive(&self) -> bool {
        // SAFETY: reads the header of an object whose memory is still there.
        unsafe { *self.count() != 0 }
    }
}

/// Frees an object whose count has reached zero. As an `extern "C"` function it cannot unwind,
/// which spares every place that drops a reference a landing pad.
#[inline(never)]
pub(super) unsafe extern "C" fn release(object: &Object) {
    if !object.has_carried() {
        unsafe { spares::keep_or_free(object) };
    }
}

/// # Safety
/// Nothing may refer to the object.
#[inline(always)]
pub(super) unsafe fn free(object: &Object) {
    unsafe { _Py_Dealloc(object.as_ptr()) };
}
