//! The host's own functions and code objects.

use std::mem::offset_of;

use pyo3::ffi::{self, PyFunctionObject};

use super::object::host_class;
use super::{Class, Dict, Field, Object, Str, Tuple, host_type};

#[repr(transparent)]
pub struct HostFunction(Object);
host_class!(HostFunction, ffi::PyFunction_Type);

macro_rules! fields {
    ($($(#[$attribute:meta])* $name:ident: $class:ty = $field:ident;)*) => {$(
        $(#[$attribute])*
        #[inline(always)]
        pub fn $name(&self) -> &Field<$class> {
            // SAFETY: the host keeps null or an owned reference of this class there.
            unsafe { self.field(offset_of!(PyFunctionObject, $field)) }
        }
    )*};
}

impl HostFunction {
    #[inline(always)]
    unsafe fn field<T: Class>(&self, offset: usize) -> &Field<T> {
        unsafe { &*self.as_ptr().byte_add(offset).cast() }
    }

    fields! {
        code: Object = func_code;
        qualname: Str = func_qualname;
        defaults: Tuple = func_defaults;
        keyword_defaults: Dict = func_kwdefaults;
        dict: Dict = func_dict;
        /// A dict, or the tuple of names and values that one is made from at first use.
        annotations: Object = func_annotations;
    }
}

impl Object {
    /// Whether this is a real code object, and so not one of ours.
    pub fn is_host_code(&self) -> bool {
        self.type_of().is(host_type!(PyCode_Type))
    }
}
