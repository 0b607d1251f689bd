//! Tuples, lists, sets, slices and cells.

use pyo3::ffi;

use super::object::host_class;
use super::{Class, Fallible, Field, Object, Raised, Ref, Str, Type, likely};

#[repr(transparent)]
pub struct Tuple(Object);
host_class!(Tuple, ffi::PyTuple_Type);

impl Tuple {
    #[inline(always)]
    pub fn items(&self) -> &[&Object] {
        let tuple = self.as_ptr().cast::<ffi::PyTupleObject>();
        // SAFETY: a finished tuple owns this many objects.
        unsafe {
            let first = (&raw const (*tuple).ob_item).cast();
            std::slice::from_raw_parts(first, (*tuple).ob_base.ob_size as usize)
        }
    }

    /// The items of an object that is iterated over as a tuple is, such as a named tuple.
    pub fn iterated_items(object: &Object) -> Option<&[&Object]> {
        let iterate = |class: &Type| class.slots().tp_iter.map(|iterate| iterate as usize);
        (iterate(object.type_of()) == iterate(Self::class()))
            .then(|| object.cast().map(Self::items))?
    }

    #[inline]
    pub fn empty() -> &'static Self {
        // SAFETY: the empty tuple is a static object, so asking for it cannot fail.
        unsafe { &*ffi::PyTuple_New(0).cast() }
    }

    #[inline]
    pub fn of(items: &[&Object]) -> Fallible<Ref<Self>> {
        Self::new(items.iter().map(|item| item.owned()))
    }

    /// # Safety
    /// The items must be filled in before any Python code runs.
    #[inline(always)]
    pub unsafe fn unfilled(length: usize) -> Fallible<Ref> {
        let make = || unsafe { Ref::from_result(ffi::PyTuple_New(length as isize)) };
        unsafe { Self::reused(length) }.map_or_else(make, Ok)
    }

    /// For items whose making may fail, or run Python code.
    pub fn gather(items: impl Iterator<Item = Fallible<Ref>>) -> Fallible<Ref<Self>> {
        Self::new(items.collect::<Fallible<Vec<_>>>()?.into_iter())
    }

    /// `items` must run no Python code, which could find the unfinished tuple.
    #[inline(always)]
    pub fn new(items: impl ExactSizeIterator<Item = Ref>) -> Fallible<Ref<Self>> {
        unsafe {
            let tuple = Self::unfilled(items.len())?.assume_class::<Self>();
            for (index, item) in items.enumerate() {
                ffi::PyTuple_SET_ITEM(tuple.as_ptr(), index as isize, item.into_ptr());
            }
            Ok(tuple)
        }
    }
}

#[repr(transparent)]
pub struct List(Object);
host_class!(List, ffi::PyList_Type);

unsafe extern "C" {
    fn _PyList_Extend(list: *mut ffi::PyObject, items: *mut ffi::PyObject) -> *mut ffi::PyObject;
    fn _PySet_Update(set: *mut ffi::PyObject, items: *mut ffi::PyObject) -> std::ffi::c_int;
}

impl List {
    #[inline(always)]
    fn layout(&self) -> *mut ffi::PyListObject {
        self.as_ptr().cast()
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        unsafe { (*self.layout()).ob_base.ob_size as usize }
    }

    /// The place of an item. The borrow must end before any Python code can run.
    #[inline(always)]
    pub fn place(&self, index: usize) -> Option<&Field> {
        // SAFETY: the index is in range, and an item is an owned reference.
        likely(index < self.length())
            .then(|| unsafe { &*(*self.layout()).ob_item.add(index).cast() })
    }

    /// The borrow must end before any Python code can run.
    #[inline(always)]
    pub(super) fn borrow_items(&self) -> &[&Object] {
        match self.length() {
            0 => &[],
            length => unsafe {
                std::slice::from_raw_parts((*self.layout()).ob_item.cast(), length)
            },
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Ref> {
        self.place(index)?.get()
    }

    /// # Safety
    /// The items must be filled in before any Python code runs.
    pub unsafe fn unfilled(length: usize) -> Fallible<Ref> {
        unsafe { Ref::from_result(ffi::PyList_New(length as isize)) }
    }

    /// `items` must run no Python code, which could find the unfinished list.
    #[inline]
    pub fn new(items: impl ExactSizeIterator<Item = Ref>) -> Fallible<Ref<Self>> {
        unsafe {
            let list = Ref::<Self>::from_result(ffi::PyList_New(items.len() as isize))?;
            for (index, item) in items.enumerate() {
                ffi::PyList_SET_ITEM(list.as_ptr(), index as isize, item.into_ptr());
            }
            Ok(list)
        }
    }

    #[inline(always)]
    pub fn append(&self, item: Ref) -> Fallible {
        let (list, length) = (self.layout(), self.length());
        // SAFETY: the item is written only where there is room.
        unsafe {
            if likely((length as isize) < (*list).allocated) {
                (*list).ob_item.add(length).write(item.into_ptr());
                (*list).ob_base.ob_size += 1;
                return Ok(());
            }
            Raised::status(ffi::PyList_Append(self.as_ptr(), item.as_ptr())).map(drop)
        }
    }

    /// Removes the last item, and keeps its room.
    pub fn pop(&self) -> Option<Ref> {
        let last = self.place(self.length().checked_sub(1)?)?.take();
        // SAFETY: the list is not empty.
        unsafe { (*self.layout()).ob_base.ob_size -= 1 };
        last
    }

    pub fn set_slice(&self, [start, stop]: [isize; 2], items: &Object) -> Fallible {
        Raised::status(unsafe { ffi::PyList_SetSlice(self.as_ptr(), start, stop, items.as_ptr()) })
            .map(drop)
    }

    pub fn extend(&self, items: &Object) -> Fallible {
        unsafe { Ref::<Object>::from_result(_PyList_Extend(self.as_ptr(), items.as_ptr())) }
            .map(drop)
    }
}

#[repr(transparent)]
pub struct Set(Object);
host_class!(Set, ffi::PySet_Type);

impl Set {
    pub fn new() -> Fallible<Ref<Self>> {
        unsafe { Ref::from_result(ffi::PySet_New(std::ptr::null_mut())) }
    }

    pub fn frozen(items: &Object) -> Fallible<Ref> {
        unsafe { Ref::from_result(ffi::PyFrozenSet_New(items.as_ptr())) }
    }

    pub fn add(&self, item: &Object) -> Fallible {
        Raised::status(unsafe { ffi::PySet_Add(self.as_ptr(), item.as_ptr()) }).map(drop)
    }

    pub fn update(&self, items: &Object) -> Fallible {
        Raised::status(unsafe { _PySet_Update(self.as_ptr(), items.as_ptr()) }).map(drop)
    }
}

impl Object {
    /// `self[index]`, for sequences alone.
    pub fn sequence_item(&self, index: isize) -> Fallible<Ref> {
        unsafe { Ref::from_result(ffi::PySequence_GetItem(self.as_ptr(), index)) }
    }

    /// A slice of an exact list, tuple or string, whose bounds `clamp` makes from its length.
    #[inline]
    pub fn builtin_slice(&self, clamp: impl FnOnce(isize) -> [isize; 2]) -> Option<Fallible<Ref>> {
        type Cut = unsafe extern "C" fn(*mut ffi::PyObject, isize, isize) -> *mut ffi::PyObject;
        let (cut, length): (Cut, usize) = if let Some(list) = self.exactly::<List>() {
            (ffi::PyList_GetSlice, list.length())
        } else if let Some(text) = self.exactly::<Str>() {
            (ffi::PyUnicode_Substring, text.length())
        } else {
            (ffi::PyTuple_GetSlice, self.exactly::<Tuple>()?.items().len())
        };
        let [start, stop] = clamp(length as isize);
        Some(unsafe { Ref::from_result(cut(self.as_ptr(), start, stop)) })
    }
}

pub fn slice(start: &Object, stop: &Object, step: &Object) -> Fallible<Ref> {
    unsafe { Ref::from_result(ffi::PySlice_New(start.as_ptr(), stop.as_ptr(), step.as_ptr())) }
}

/// The host's `cell`: a variable that functions share.
#[repr(C)]
pub struct CellObject {
    object: Object,
    pub contents: Field,
}
host_class!(CellObject, ffi::PyCell_Type);

impl CellObject {
    #[inline]
    pub fn new(contents: Option<&Object>) -> Fallible<Ref<Self>> {
        let make = || unsafe { Ref::from_result(ffi::PyCell_New(std::ptr::null_mut())) };
        let cell = Self::reused().map_or_else(make, Ok)?;
        contents.inspect(|contents| cell.contents.fill(contents.owned()));
        Ok(cell)
    }
}
