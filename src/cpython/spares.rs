//! Spares: dead objects whose memory serves for the next object of their kind.

use std::cell::Cell;
use std::ffi::c_void;
use std::hint::cold_path;
use std::ptr::{NonNull, null_mut};

use pyo3::ffi;

use super::{
    CellObject, Class, Float, Global, Int, Method, Object, RangeIterator, SequenceIterator, Tuple,
    Type, bare, count, holders, number, slotted,
};

const CAPACITY: usize = 63;

/// Notices a burst: far more objects freed in a row than can be kept.
///
/// Those that were kept from a burst lie anywhere in the allocator's arenas, and each would stop a
/// megabyte from going back to the system. So they are freed too, and none is kept until one is
/// wanted again.
#[derive(Default)]
pub struct Burst(Cell<u64>);

impl Burst {
    const LENGTH: u64 = 4096;

    /// Counts an object that there was no room for, and says whether that makes it a burst.
    #[inline(always)]
    pub fn overflows(&self) -> bool {
        self.0.set(self.0.get().wrapping_add(1));
        self.0.get() == Self::LENGTH
    }

    /// Starts the count again, and says whether there was a burst.
    #[inline(always)]
    pub fn end(&self) -> bool {
        self.0.take() >= Self::LENGTH
    }
}

pub struct Spares {
    count: Cell<usize>,
    /// Zero while none are to be kept.
    capacity: Cell<usize>,
    burst: Burst,
    free: unsafe extern "C" fn(*mut c_void),
    objects: [Cell<*mut ffi::PyObject>; CAPACITY],
}

pub(super) static INTS: Global<Spares> = Spares::new(ffi::PyObject_Free);
pub(super) static LONG_INTS: Global<Spares> = Spares::new(ffi::PyObject_Free);
pub(super) static FLOATS: Global<Spares> = Spares::new(ffi::PyObject_Free);
pub(super) static RANGE_ITERATORS: Global<Spares> = Spares::new(ffi::PyObject_Free);
pub(super) static SEQUENCE_ITERATORS: Global<Spares> = Spares::new(ffi::PyObject_GC_Del);
/// Bare instances, by how many values they have room for.
pub(super) static INSTANCES: [Global<Spares>; bare::MOST_VALUES + 1] =
    [const { Spares::new(bare::free_memory) }; _];
/// Tuples, by their length less one.
pub(super) static TUPLES: [Global<Spares>; holders::LONGEST_TUPLE] =
    [const { Spares::new(ffi::PyObject_GC_Del) }; _];
pub(super) static CELLS: Global<Spares> = Spares::new(ffi::PyObject_GC_Del);
pub(super) static METHODS: Global<Spares> = Spares::new(ffi::PyObject_GC_Del);
/// Slotted instances, by how many members they have less one.
pub(super) static SLOTTED: [Global<Spares>; slotted::MOST_MEMBERS] =
    [const { Spares::new(slotted::free_memory) }; _];
pub static FUNCTIONS: Global<Spares> = Spares::new(ffi::PyObject_GC_Del);
pub static GENERATORS: Global<Spares> = Spares::new(ffi::PyObject_GC_Del);

/// The classes of int and float while a number with one reference may be given a new value.
pub(super) static REUSABLE_INT: Global<Cell<Option<&Type>>> = Global::new(Cell::new(None));
pub(super) static REUSABLE_FLOAT: Global<Cell<Option<&Type>>> = Global::new(Cell::new(None));

/// Whether `tracemalloc` or its like wants to hear of each new object, so that none may be reused.
static IS_TRACED: Global<Cell<bool>> = Global::new(Cell::new(true));

#[inline(always)]
pub fn is_memory_traced() -> bool {
    IS_TRACED.get()
}

/// Where machine code can read the same, as a byte.
pub fn memory_traced_address() -> usize {
    IS_TRACED.as_ptr().addr()
}

/// Looks at whether objects are traced. Called whenever the host's code may have changed that.
#[inline(always)]
pub fn heed_memory_tracer() {
    #[cold]
    #[inline(never)]
    fn switch(is_traced: bool) {
        IS_TRACED.set(is_traced);
        REUSABLE_INT.set((!is_traced).then(Int::class));
        REUSABLE_FLOAT.set((!is_traced).then(Float::class));
        let numbers = [&INTS, &LONG_INTS, &FLOATS];
        let others =
            [&RANGE_ITERATORS, &SEQUENCE_ITERATORS, &CELLS, &METHODS, &FUNCTIONS, &GENERATORS];
        for spares in
            numbers.into_iter().chain(others).chain(&INSTANCES).chain(&SLOTTED).chain(&TUPLES)
        {
            spares.close();
            spares.reopen();
        }
    }
    let is_traced = has_memory_tracer();
    if is_traced != IS_TRACED.get() {
        switch(is_traced);
    }
}

#[inline(always)]
fn has_memory_tracer() -> bool {
    #[cfg_attr(windows, link(name = "pythonXY"))]
    unsafe extern "C" {
        #[cfg(Py_3_13)]
        fn PyRefTracer_GetTracer(data: *mut *mut c_void) -> *const c_void;
        #[cfg(all(Py_3_12, not(Py_3_13)))]
        fn _PyTraceMalloc_IsTracing() -> std::ffi::c_int;
        /// Its second field is `tracing`.
        #[cfg(not(Py_3_12))]
        static mut _Py_tracemalloc_config: [std::ffi::c_int; 2];
    }
    #[cfg(Py_3_13)]
    return !unsafe { PyRefTracer_GetTracer(null_mut()) }.is_null();
    #[cfg(all(Py_3_12, not(Py_3_13)))]
    return unsafe { _PyTraceMalloc_IsTracing() } != 0;
    #[cfg(not(Py_3_12))]
    return unsafe { _Py_tracemalloc_config[1] } != 0;
}

/// Frees an object, unless it is of a kind that is worth keeping.
///
/// # Safety
/// Nothing may refer to it.
#[inline(always)]
pub(super) unsafe fn keep_or_free(object: &Object) {
    // SAFETY: each is given the spares of its kind.
    unsafe {
        if let Some(spares) = number::spares_for(object) {
            spares.keep_or_free(object);
        } else if let Some(tuple) = object.exactly::<Tuple>() {
            tuple.keep_or_free();
        } else if let Some(cell) = object.exactly::<CellObject>() {
            cell.keep_or_free();
        } else if object.type_of().may_have_bare_instances() {
            bare::keep_or_free(object);
        } else if SequenceIterator::is_one(object) {
            SequenceIterator::keep_or_free(object);
        } else if object.exactly::<RangeIterator>().is_some() {
            RANGE_ITERATORS.keep_or_free(object);
        } else if object.type_of().is(Method::class()) {
            Method::keep_or_free(object);
        } else if object.type_of().may_have_slotted_instances() {
            slotted::keep_or_free(object);
        } else {
            count::free(object);
        }
    }
}

impl Spares {
    const fn new(free: unsafe extern "C" fn(*mut c_void)) -> Global<Self> {
        Global::new(Self {
            count: Cell::new(0),
            capacity: Cell::new(0),
            burst: Burst(Cell::new(0)),
            free,
            objects: [const { Cell::new(null_mut()) }; _],
        })
    }

    #[inline(always)]
    pub(super) fn has_room(&self) -> bool {
        self.count.get() < self.capacity.get()
    }

    /// Takes over an object, if there is room.
    ///
    /// # Safety
    /// It must be of this kind, and be emptied before any Python code runs. Nothing may refer to it.
    #[inline(always)]
    pub(super) unsafe fn keep(&self, object: &Object) -> bool {
        if !self.has_room() {
            cold_path();
            return false;
        }
        // SAFETY: the capacity is at most the array's length.
        unsafe { self.objects.get_unchecked(self.count.get()) }.set(object.as_ptr());
        self.count.set(self.count.get() + 1);
        true
    }

    /// # Safety
    /// As for `keep`, and it must hold nothing.
    #[inline(always)]
    pub(super) unsafe fn keep_or_free(&self, object: &Object) {
        if !unsafe { self.keep(object) } {
            unsafe { self.free_surplus(object) };
        }
    }

    /// # Safety
    /// Nothing may refer to the object.
    #[inline(never)]
    #[allow(improper_ctypes_definitions)] // It is only "C" so that it cannot unwind.
    pub(super) unsafe extern "C" fn free_surplus(&self, object: &Object) {
        self.note_overflow();
        unsafe { count::free(object) };
    }

    /// Is told of an object that `keep` had no room for, and that is now freed.
    #[inline(always)]
    pub(super) fn note_overflow(&self) {
        if self.burst.overflows() {
            self.close();
        }
    }

    /// An object with one reference, which is the caller's. A shortage ends any burst.
    #[inline(always)]
    pub(super) fn take(&self) -> Option<NonNull<ffi::PyObject>> {
        let Some(index) = self.count.get().checked_sub(1) else {
            cold_path();
            if self.burst.end() {
                self.reopen();
            }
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

    #[cold]
    #[inline(never)]
    fn reopen(&self) {
        if !IS_TRACED.get() {
            self.capacity.set(CAPACITY);
        }
    }

    #[cold]
    #[inline(never)]
    fn close(&self) {
        self.capacity.set(0);
        for object in &self.objects[..self.count.take()] {
            // SAFETY: the object was dead, and this is how its kind is freed.
            unsafe { (self.free)(object.get().cast()) };
        }
    }
}
