//! The host's own functions and code objects.

use std::mem::offset_of;

use pyo3::ffi::{self, PyFunctionObject};
use smallvec::SmallVec;

use super::layout::opcode;
use super::object::host_class;
use super::{
    Class, Dict, Fallible, Field, Lazy, Object, Ref, StandIn, Str, Tuple, host_type, name, none,
};
use crate::bytecode::Opcode;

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
        globals: Object = func_globals;
        builtins: Object = func_builtins;
        closure: Tuple = func_closure;
        qualname: Str = func_qualname;
        defaults: Tuple = func_defaults;
        keyword_defaults: Dict = func_kwdefaults;
        dict: Dict = func_dict;
        /// A dict, or the tuple of names and values that one is made from at first use.
        annotations: Object = func_annotations;
    }

    #[inline(always)]
    fn entry(function: &Object) -> Option<usize> {
        // SAFETY: this is only given real functions.
        unsafe { (*function.as_ptr().cast::<PyFunctionObject>()).vectorcall }.map(|it| it as usize)
    }

    /// Calls the function as the host's own loop does: its frame takes the arguments over, so they
    /// have no more references there than they would have had.
    ///
    /// The host's entry adds a reference to each argument before it does anything else. Ours are
    /// therefore given up just before, which leaves a count at zero for that moment.
    #[inline(always)]
    pub fn call_handing_over(
        &self,
        values: SmallVec<[Ref; 8]>,
        keywords: Option<&Tuple>,
    ) -> Fallible<Ref> {
        static USUAL: Lazy<Option<usize>> = Lazy::new();
        let usual = USUAL.get_or_make(|| Ok(Self::entry(StandIn::new(none())?.as_object())))?;
        let count = values.len() - keywords.map_or(0, |names| names.items().len());
        let keywords = keywords.map_or(std::ptr::null_mut(), |names| names.as_ptr());
        let mut values = values;
        // SAFETY: a `Ref` is a pointer. Once given up, the references are not touched again.
        unsafe {
            let first = values.as_ptr().cast();
            if Self::entry(self) != *usual {
                std::hint::cold_path();
                return Ref::from_result(ffi::PyObject_Vectorcall(
                    self.as_ptr(),
                    first,
                    count,
                    keywords,
                ));
            }
            values.iter().for_each(|value| _ = value.change_count(-1, true));
            values.set_len(0);
            let entry = (*self.as_ptr().cast::<PyFunctionObject>()).vectorcall.unwrap_unchecked();
            Ref::from_result(entry(self.as_ptr(), values.as_ptr().cast(), count, keywords))
        }
    }
}

impl Object {
    /// Whether this is a real code object, and so not one of ours.
    pub fn is_host_code(&self) -> bool {
        self.type_of().is(host_type!(PyCode_Type))
    }
}

/// The instructions of a real code object that name a global: our opcode for each, and its index in
/// `co_names`.
pub fn global_instructions(code: &Object) -> Fallible<Vec<(Opcode, u32)>> {
    if !code.is_host_code() {
        return Ok(Vec::new());
    }
    let units = code.attribute(name!("co_code"))?.into_expected::<super::Bytes>()?;
    let (mut found, mut argument) = (Vec::new(), 0);
    for unit in units.data().chunks_exact(2) {
        argument |= u32::from(unit[1]);
        found.extend(match unit[0] {
            opcode::LOAD_GLOBAL => Some((Opcode::LoadGlobal, argument >> 1)),
            opcode::STORE_GLOBAL => Some((Opcode::StoreGlobal, argument)),
            opcode::DELETE_GLOBAL => Some((Opcode::DeleteGlobal, argument)),
            opcode::LOAD_FROM_DICT_OR_GLOBALS => Some((Opcode::LoadFromDictOrGlobals, argument)),
            _ => None,
        });
        argument = if unit[0] == opcode::EXTENDED_ARG { argument << 8 } else { 0 };
    }
    Ok(found)
}
