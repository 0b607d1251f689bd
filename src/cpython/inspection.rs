//! What patterns, slices, imports and error messages ask of objects.

use std::ffi::{CStr, c_ulong};

use pyo3::ffi;

use super::{Fallible, List, Object, Raised, Ref, Str, Tuple, Type};

const MATCHES_AS_SEQUENCE: c_ulong = 1 << 5;
const MATCHES_AS_MAPPING: c_ulong = 1 << 6;
const MATCHES_ITSELF: c_ulong = 1 << 22;

impl Type {
    pub fn matches_as_sequence(&self) -> bool {
        self.has_flag(MATCHES_AS_SEQUENCE)
    }

    pub fn matches_as_mapping(&self) -> bool {
        self.has_flag(MATCHES_AS_MAPPING)
    }

    /// Whether the one positional sub-pattern is for the subject, as in `int(x)`.
    pub fn matches_itself(&self) -> bool {
        self.has_flag(MATCHES_ITSELF)
    }

    /// The name with its module, on hosts whose messages give both.
    pub fn full_name(&self) -> Fallible<Ref<Str>> {
        #[cfg(Py_3_13)]
        return unsafe { Ref::from_result(ffi::PyType_GetFullyQualifiedName(self.as_type_ptr())) };
        #[cfg(not(Py_3_13))]
        Str::new(&self.name())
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

impl Str {
    pub fn is_private_name(&self) -> bool {
        self.length() > 0 && unsafe { ffi::PyUnicode_ReadChar(self.as_ptr(), 0) } == u32::from('_')
    }
}

/// The entry of `sys.modules`, once any thread that is importing it has finished.
pub fn imported_module(name: &Object) -> Fallible<Option<Ref>> {
    let found = unsafe { Ref::from_result(ffi::PyImport_GetModule(name.as_ptr())) };
    found.map(Some).or_else(|_| Raised::check().map(|()| None))
}

pub fn sys_attribute(name: &CStr) -> Option<Ref> {
    unsafe { Object::from_ptr(ffi::PySys_GetObject(name.as_ptr())) }.map(Object::owned)
}
