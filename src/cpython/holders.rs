//! Spares of *holders*: objects that are nothing but a few references, as short tuples, cells and
//! bound methods are.

use std::cell::Cell;

use pyo3::ffi;

use super::spares::{CELLS, METHODS, TUPLES};
use super::{CellObject, Field, Global, Method, Object, Ref, Spares, Tuple, Type, count};

pub(super) const LONGEST_TUPLE: usize = 4;
/// Beyond this the host frees a chain of holders, as it guards the native stack.
const DEEPEST: u32 = 8;

/// How many holders are being freed, in all threads together.
static UNDER_WAY: Global<Cell<u32>> = Global::new(Cell::new(0));

/// Frees a holder, whose references `empty` gives up. It is a spare only after that, as a finalizer
/// may want one of its kind.
///
/// # Safety
/// It must be of the spares' kind, and nothing may refer to it.
#[inline(always)]
unsafe fn keep_or_free(holder: &Object, spares: &Spares, empty: impl FnOnce()) {
    unsafe {
        if UNDER_WAY.get() >= DEEPEST || !spares.has_room() {
            return spares.free_surplus(holder);
        }
        ffi::PyObject_GC_UnTrack(holder.as_ptr().cast());
        UNDER_WAY.update(|count| count + 1);
        empty();
        UNDER_WAY.update(|count| count - 1);
        if !spares.keep(holder) {
            ffi::PyObject_GC_Del(holder.as_ptr().cast());
        }
    }
}

/// The same for an instance of a class that Python code has made. Its reference to that goes last.
///
/// # Safety
/// As for `keep_or_free`.
#[inline(always)]
pub(super) unsafe fn keep_or_free_instance(
    instance: &Object,
    spares: &Spares,
    empty: impl FnOnce(),
) {
    let mut class = None;
    unsafe {
        keep_or_free(instance, spares, || {
            empty();
            class = Ref::<Object>::from_result(instance.type_of().as_ptr()).ok();
        });
    }
}

/// # Safety
/// Its places are empty. Unless it is a cell, they must be filled before any Python code runs.
#[inline(always)]
unsafe fn reuse(spares: &Spares) -> Option<Ref> {
    let holder = spares.take()?.as_ptr();
    unsafe {
        ffi::PyObject_GC_Track(holder.cast());
        Ref::from_result(holder).ok()
    }
}

/// # Safety
/// The spares must have the layout of the class's instances.
#[inline(always)]
pub(super) unsafe fn reuse_instance(spares: &Spares, class: &Type) -> Option<Ref> {
    let instance = spares.take()?.as_ptr();
    // SAFETY: a spare's places are empty, and it is whole before the collector hears of it.
    unsafe {
        (*instance).ob_type = class.owned().into_ptr().cast();
        ffi::PyObject_GC_Track(instance.cast());
        Ref::from_result(instance).ok()
    }
}

impl Tuple {
    /// # Safety
    /// The items must be filled in before any Python code runs.
    #[inline(always)]
    pub(super) unsafe fn reused(length: usize) -> Option<Ref> {
        unsafe { reuse(TUPLES.get(length.wrapping_sub(1))?) }
    }

    /// # Safety
    /// Nothing may refer to it.
    #[inline(never)]
    pub(super) unsafe extern "C" fn keep_or_free(&self) {
        // SAFETY: it has so many places. The host empties them from the last, too.
        unsafe {
            let tuple = self.as_ptr().cast::<ffi::PyTupleObject>();
            let (first, length) = (&raw const (*tuple).ob_item, (*tuple).ob_base.ob_size as usize);
            let Some(spares) = TUPLES.get(length.wrapping_sub(1)) else { return count::free(self) };
            keep_or_free(self, spares, || {
                let places = std::slice::from_raw_parts(first.cast::<Field>(), length);
                places.iter().rev().for_each(|place| place.set(None));
                #[cfg(Py_3_14)]
                (&raw mut (*tuple).ob_hash).write(-1);
            });
        }
    }
}

impl CellObject {
    /// An empty one.
    #[inline(always)]
    pub(super) fn reused() -> Option<Ref<Self>> {
        unsafe { Some(reuse(&CELLS)?.assume_class()) }
    }

    /// # Safety
    /// Nothing may refer to it.
    #[inline(never)]
    pub(super) unsafe extern "C" fn keep_or_free(&self) {
        unsafe { keep_or_free(self, &CELLS, || self.contents.set(None)) }
    }
}

impl Method {
    /// The places of its function and its receiver.
    #[inline(always)]
    fn places(method: &Object) -> &[Field; 2] {
        unsafe { &*method.as_ptr().add(1).cast() }
    }

    #[inline(always)]
    pub(super) fn reused(function: &Object, receiver: &Object) -> Option<Ref> {
        let method = unsafe { reuse(&METHODS) }?;
        let [first, second] = Self::places(&method);
        first.fill(function.owned());
        second.fill(receiver.owned());
        Some(method)
    }

    /// # Safety
    /// It must be one of these, and nothing may refer to it.
    #[inline(never)]
    pub(super) unsafe extern "C" fn keep_or_free(method: &Object) {
        let empty = || Self::places(method).iter().for_each(|place| place.set(None));
        match method.has_weak_references() {
            true => unsafe { count::free(method) },
            false => unsafe { keep_or_free(method, &METHODS, empty) },
        }
    }
}
