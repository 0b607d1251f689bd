//! The life of our own objects: allocation, the collector's visits, finalizers and freeing.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, null_mut};

use pyo3::ffi;

use super::{
    Class, Fallible, Field, Global, HostFrame, Object, Pointer, Raised, Ref, Slot, Spares, Thread,
    Type, native_stack,
};

/// The first field of each of our objects: the host's header and its list of weak references.
#[repr(C)]
pub struct Head {
    header: UnsafeCell<MaybeUninit<ffi::PyObject>>,
    pub(super) weak_references: Cell<Pointer>,
}

/// One of our objects: a `#[repr(C)]` struct that starts with a `Head`.
pub trait Instance: Class {
    /// Shows the collector each reference that the object owns.
    fn traverse(&self, visitor: &mut Visitor);

    /// Drops references to break a cycle.
    fn clear(&self) {}

    /// Whether the class's finalizer, if it has one, has anything to do.
    fn needs_finalizing(&self) -> bool {
        true
    }

    /// The spares, for a kind that is made and freed often.
    fn spares() -> Option<&'static Spares> {
        None
    }
}

pub struct Visitor {
    visit: ffi::visitproc,
    argument: *mut c_void,
    status: c_int,
}

impl Visitor {
    pub fn visit<T: Class>(&mut self, object: Option<&T>) {
        if let (0, Some(object)) = (self.status, object) {
            self.status = unsafe { (self.visit)(object.as_object().as_ptr(), self.argument) };
        }
    }

    pub fn field<T: Class>(&mut self, field: &Field<T>) {
        // SAFETY: a visit runs no Python code.
        self.visit(unsafe { field.peek() });
    }

    pub fn slot(&mut self, slot: &Slot) {
        // SAFETY: a visit runs no Python code.
        self.visit(unsafe { slot.peek() });
    }
}

pub(super) unsafe extern "C" fn traverse<T: Instance>(
    this: Pointer,
    visit: ffi::visitproc,
    argument: *mut c_void,
) -> c_int {
    let mut visitor = Visitor { visit, argument, status: 0 };
    unsafe { &*this.cast::<T>() }.traverse(&mut visitor);
    visitor.status
}

pub(super) unsafe extern "C" fn clear<T: Instance>(this: Pointer) -> c_int {
    unsafe { &*this.cast::<T>() }.clear();
    0
}

/// Makes an object of `class`, which was built for `T`. `fill` must run no Python code.
#[inline(always)]
pub fn allocate<T: Instance>(class: &Type, fill: impl FnOnce(Head) -> T) -> Fallible<Ref<T>> {
    // SAFETY: the memory has `T`'s size, and is whole before the collector hears of it.
    unsafe {
        let object = match T::spares().and_then(Spares::take) {
            Some(spare) => spare.as_ptr(),
            None => {
                Ref::<Object>::from_result(ffi::PyObject_GC_New(class.as_type_ptr()))?.into_ptr()
            }
        };
        (*object).ob_type = class.as_type_ptr();
        let header = UnsafeCell::new(MaybeUninit::new(object.read()));
        object.cast::<T>().write(fill(Head { header, weak_references: Cell::new(null_mut()) }));
        ffi::PyObject_GC_Track(object.cast());
        Ref::from_result(object)
    }
}

/// Freeing an object frees what it holds, and a long chain must not overflow the native stack.
const DEEPEST_DEALLOCATION: u32 = 16;

pub(super) unsafe extern "C" fn deallocate<T: Instance>(object: Pointer) {
    /// In all threads together, which is cheaper to count than one thread's depth.
    static UNDER_WAY: Global<Cell<u32>> = Global::new(Cell::new(0));
    // SAFETY: nothing refers to the object any more, unless its finalizer revives it.
    unsafe {
        ffi::PyObject_GC_UnTrack(object.cast());
        if UNDER_WAY.get() >= DEEPEST_DEALLOCATION {
            return destroy_in_turn(object, destroy::<T>);
        }
        UNDER_WAY.set(UNDER_WAY.get() + 1);
        destroy::<T>(object);
        UNDER_WAY.set(UNDER_WAY.get() - 1);
    }
}

type Destroy = unsafe fn(Pointer);

/// On a deep stack, an object that goes along with another waits until that has gone.
///
/// What Python code lets go of never waits, so a finalizer or another greenlet sees no delay. Such
/// code has another frame than the one under which the freeing began.
#[cold]
unsafe fn destroy_in_turn(object: Pointer, destroy: Destroy) {
    thread_local! {
        static CALLS: Cell<u32> = const { Cell::new(0) };
        static FRAME: Cell<*mut HostFrame> = const { Cell::new(null_mut()) };
        static WAITING: RefCell<Vec<(Pointer, Destroy)>> = const { RefCell::new(Vec::new()) };
    }
    let frame = Thread::current().frame().get();
    if CALLS.get() > 0 && FRAME.get() == frame && native_stack::is_deep() {
        return WAITING.with_borrow_mut(|waiting| waiting.push((object, destroy)));
    }
    let (outer_frame, others) = (FRAME.replace(frame), WAITING.with_borrow(Vec::len));
    CALLS.set(CALLS.get() + 1);
    let mut next = Some((object, destroy));
    while let Some((object, destroy)) = next {
        // SAFETY: each object is dead, and comes with the function for its class.
        unsafe { destroy(object) };
        // Greenlets end their calls in any order, so the last takes whatever is left.
        let is_ours = WAITING.with_borrow(Vec::len) > others || CALLS.get() == 1;
        next = if is_ours { WAITING.with_borrow_mut(Vec::pop) } else { None };
    }
    CALLS.set(CALLS.get() - 1);
    FRAME.set(outer_frame);
}

#[inline(always)]
unsafe fn destroy<T: Instance>(object: Pointer) {
    unsafe {
        let clear_weak_references = || {
            if !(*object.cast::<Head>()).weak_references.get().is_null() {
                ffi::PyObject_ClearWeakRefs(object);
            }
        };
        clear_weak_references();
        if (*(*object).ob_type).tp_finalize.is_some() && (*object.cast::<T>()).needs_finalizing() {
            ffi::PyObject_GC_Track(object.cast());
            if ffi::PyObject_CallFinalizerFromDealloc(object) != 0 {
                return;
            }
            ffi::PyObject_GC_UnTrack(object.cast());
            clear_weak_references();
        }
        object.cast::<T>().drop_in_place();
        let is_unmarked = (*object.cast::<Object>()).is_unmarked();
        if !(is_unmarked && T::spares().is_some_and(|spares| spares.keep(&*object.cast()))) {
            T::spares().inspect(|spares| spares.note_overflow());
            ffi::PyObject_GC_Del(object.cast());
        }
    }
}

/// Memory from the host's allocator, which is quick for small blocks and known to `tracemalloc`.
pub fn allocate_memory(size: usize) -> Fallible<NonNull<u8>> {
    NonNull::new(unsafe { ffi::PyMem_Malloc(size) }.cast()).ok_or_else(Raised::no_memory)
}

/// # Safety
/// `memory` must come from `allocate_memory`, and not be used again.
pub unsafe fn free_memory(memory: NonNull<u8>) {
    unsafe { ffi::PyMem_Free(memory.as_ptr().cast()) }
}
