//! A real function that does nothing. A host frame must have one, and the host reads the calling
//! module's name from it.

use std::mem::offset_of;

use pyo3::ffi;

use super::object::host_class;
use super::{Class, Dict, Fallible, Field, Lazy, Object, Ref, Shim};

#[repr(transparent)]
pub struct StandIn(std::cell::UnsafeCell<ffi::PyFunctionObject>);
host_class!(StandIn, ffi::PyFunction_Type, const MAY_BE_IMMORTAL: bool = false;);

impl StandIn {
    pub fn new(module: &Object) -> Fallible<Ref<Self>> {
        static NO_GLOBALS: Lazy<Ref<Dict>> = Lazy::new();
        let (code, globals) = (Shim::empty()?.as_ptr(), NO_GLOBALS.get_or_make(Dict::new)?);
        let this: Ref<Self> =
            unsafe { Ref::from_result(ffi::PyFunction_New(code, globals.as_ptr())) }?;
        this.field(offset_of!(ffi::PyFunctionObject, func_module)).set(Some(module.owned()));
        Ok(this)
    }

    /// This one with another module, or if it is shared a new one. That keeps this one alive, as
    /// running frames may have borrowed it.
    pub fn with_module(&self, module: &Object) -> Fallible<Ref<Self>> {
        if self.is_unique() {
            let this = self.to_ref();
            this.field(offset_of!(ffi::PyFunctionObject, func_module)).set(Some(module.owned()));
            return Ok(this);
        }
        let (earlier, new) = (self.owned(), Self::new(module)?);
        new.field(offset_of!(ffi::PyFunctionObject, func_doc)).set(Some(earlier));
        Ok(new)
    }

    #[inline(always)]
    fn field(&self, offset: usize) -> &Field {
        // SAFETY: each offset used is that of an owned reference.
        unsafe { &*self.as_ptr().byte_add(offset).cast() }
    }

    #[inline(always)]
    pub fn module(&self) -> Ref {
        self.field(offset_of!(ffi::PyFunctionObject, func_module)).get_or_none()
    }
}
