//! What copying, saving and discarding ask about any object: its references, and who has them.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use pyo3::ffi;

use super::{Class, Dict, Fallible, Lookup, Module, Object, Pointer, Ref, name};

impl Object {
    pub fn is_exactly<T: Class>(&self) -> bool {
        self.exactly::<T>().is_some()
    }

    pub fn is_exactly_frozenset(&self) -> bool {
        unsafe { ffi::PyFrozenSet_CheckExact(self.as_ptr()) != 0 }
    }

    /// Whether it is `None`, a number, a string or bytes, of no subclass.
    pub fn is_atom(&self) -> bool {
        let this = self.as_ptr();
        let is_number = unsafe {
            ffi::PyLong_CheckExact(this) | ffi::PyFloat_CheckExact(this) | ffi::PyBool_Check(this)
        };
        let is_text = unsafe { ffi::PyUnicode_CheckExact(this) | ffi::PyBytes_CheckExact(this) };
        is_number | is_text != 0 || self.is_none()
    }

    pub fn is_suspendable_of_host(&self) -> bool {
        let this = self.as_ptr();
        let is_asynchronous =
            unsafe { ffi::PyCoro_CheckExact(this) | ffi::PyAsyncGen_CheckExact(this) };
        unsafe { ffi::PyGen_CheckExact(this) | is_asynchronous != 0 }
    }

    pub fn reference_count(&self) -> usize {
        unsafe { ffi::Py_REFCNT(self.as_ptr()) as usize }
    }

    /// Its `__dict__`, past any override.
    pub fn attributes(&self) -> Fallible<Ref<Dict>> {
        let found = unsafe { ffi::PyObject_GenericGetDict(self.as_ptr(), null_mut()) };
        unsafe { Ref::<Self>::from_result(found) }?.into_expected()
    }

    /// Its `__dict__`, if that is a plain one and nothing else refers to it.
    pub fn attributes_held_by_no_other(&self) -> Fallible<Option<Ref<Dict>>> {
        let is_private =
            |dict: &Ref<Dict>| dict.reference_count() == 2 && dict.is_exactly::<Dict>();
        Ok(Some(self.attributes()?).filter(is_private))
    }

    pub fn can_hold_others(&self) -> bool {
        unsafe { ffi::PyObject_IS_GC(self.as_ptr()) != 0 }
    }

    /// Gives `visit`, which must run no Python code, each object that this shows the collector.
    pub fn for_each_referent(&self, mut visit: &mut dyn FnMut(&Self)) {
        unsafe extern "C" fn relay(object: Pointer, visit: *mut c_void) -> c_int {
            // SAFETY: the argument is the address of the `visit` below.
            let visit = unsafe { &mut *visit.cast::<&mut dyn FnMut(&Object)>() };
            unsafe { Object::from_ptr(object) }.into_iter().for_each(visit);
            0
        }
        let traverse = unsafe { (*ffi::Py_TYPE(self.as_ptr())).tp_traverse };
        if let Some(traverse) = traverse.filter(|_| self.can_hold_others()) {
            unsafe { traverse(self.as_ptr(), relay, (&raw mut visit).cast()) };
        }
    }

    /// Has the host take its finalizer for one that has run.
    pub fn skip_finalizer(&self) {
        if self.can_hold_others() {
            // SAFETY: the lowest bit of the collector's word before the header says so.
            unsafe { *self.as_ptr().cast::<usize>().sub(1) |= 1 };
        }
    }
}

impl Dict {
    /// Whether these are the globals of a module in `sys.modules`. It runs no Python code.
    pub fn is_of_a_module(&self) -> bool {
        let is_named = |key: &Object| key.is(name!("__name__"));
        // SAFETY: nothing runs while the entries are borrowed.
        unsafe {
            let first = self.borrow_entries().next().filter(|(key, _)| is_named(key));
            let Some(name) = first.and_then(|(_, name)| name.exactly()) else { return false };
            let modules = (!super::is_shutting_down()).then(|| ffi::PyImport_GetModuleDict());
            let modules = modules.and_then(|modules| Object::from_ptr(modules)?.exactly::<Self>());
            match modules.map(|modules| modules.find(name)) {
                Some(Lookup::Found(module)) => module
                    .cast::<Module>()
                    .is_some_and(|module| ffi::PyModule_GetDict(module.as_ptr()) == self.as_ptr()),
                _ => false,
            }
        }
    }
}
