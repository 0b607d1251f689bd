//! Rust functions as the C functions that the host calls: slots, methods and builtins.

use std::cell::RefCell;
use std::ffi::CStr;
use std::mem::zeroed;
use std::ptr::null_mut;

use pyo3::ffi;

use super::{Arguments, Class, Fallible, Global, Object, Pointer, Ref, call, guard};

/// The one value of a function type that captures nothing. This is how a C slot, which has no room
/// for data, reaches the Rust function that it was made from.
#[inline(always)]
pub(super) fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a slot's function must capture nothing") };
    // SAFETY: the type has no bytes, and the builder was given a value of it.
    unsafe { zeroed() }
}

#[inline(always)]
pub(super) fn into_result(result: Fallible<Ref>) -> Pointer {
    result.map_or(null_mut(), Ref::into_ptr)
}

pub(super) unsafe extern "C" fn unary<T, F: Fn(&T) -> Fallible<Ref> + Copy>(
    this: Pointer,
) -> Pointer {
    into_result(guard(|| conjure::<F>()(unsafe { &*this.cast() })))
}

pub(super) fn method_definition<T: Class, F>(
    name: &'static CStr,
    doc: &'static CStr,
) -> ffi::PyMethodDef
where
    F: Fn(&T, Arguments<'_>) -> Fallible<Ref> + Copy,
{
    // SAFETY: the two function types differ only in the sign of the count.
    let function = unsafe {
        std::mem::transmute::<call::Vectorcall, ffi::PyCFunctionFastWithKeywords>(
            call::entry::<T, F>,
        )
    };
    ffi::PyMethodDef {
        ml_name: name.as_ptr(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: function },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: doc.as_ptr(),
    }
}

/// Makes a builtin function that is given `receiver` first. Its definition is never freed.
pub fn builtin<F>(name: &'static CStr, doc: &'static CStr, receiver: &Object, _: F) -> Fallible<Ref>
where
    F: Fn(&Object, Arguments<'_>) -> Fallible<Ref> + Copy,
{
    /// Keeps them reachable, so that a leak checker has nothing to say.
    static DEFINITIONS: Global<RefCell<Vec<*mut ffi::PyMethodDef>>> =
        Global::new(RefCell::new(Vec::new()));
    let definition = Box::into_raw(Box::new(method_definition::<Object, F>(name, doc)));
    DEFINITIONS.borrow_mut().push(definition);
    let module = super::name!("funcvm").as_ptr();
    unsafe { Ref::from_result(ffi::PyCFunction_NewEx(definition, receiver.as_ptr(), module)) }
}
