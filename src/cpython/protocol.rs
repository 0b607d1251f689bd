//! The operations that every object has, one C API function each.

use std::ptr::null_mut;

use pyo3::ffi;

use super::{Dict, Fallible, Object, Raised, Ref, Str, exception};
use crate::bytecode::{BinaryOperator, Comparison};

#[inline(always)]
pub fn none() -> &'static Object {
    unsafe { &*ffi::Py_None().cast() }
}

#[inline(always)]
pub fn boolean(value: bool) -> &'static Object {
    unsafe { &*if value { ffi::Py_True() } else { ffi::Py_False() }.cast() }
}

pub fn ellipsis() -> &'static Object {
    unsafe { &*ffi::Py_Ellipsis().cast() }
}

pub fn not_implemented() -> &'static Object {
    unsafe { &*ffi::Py_NotImplemented().cast() }
}

/// The current frame's builtins, or the interpreter's if there is no frame.
pub fn builtins() -> Ref {
    unsafe { &*ffi::PyEval_GetBuiltins().cast::<Object>() }.owned()
}

unsafe extern "C" {
    fn _PyObject_FunctionStr(callable: *mut ffi::PyObject) -> *mut ffi::PyObject;
    fn _PyObject_GetMethod(
        object: *mut ffi::PyObject,
        name: *mut ffi::PyObject,
        method: *mut *mut ffi::PyObject,
    ) -> std::ffi::c_int;
}

/// Declares methods that pass their objects to a C function, which returns a new reference.
macro_rules! returning_objects {
    ($($(#[$doc:meta])* $name:ident($($argument:ident),*) -> $class:ty = $function:path;)*) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $name(&self, $($argument: &Object),*) -> Fallible<Ref<$class>> {
            unsafe { Ref::from_result($function(self.as_ptr(), $($argument.as_ptr()),*)) }
        }
    )*};
}

/// Declares methods that pass their objects to a C function, which returns a status.
macro_rules! returning_status {
    ($($name:ident($($argument:ident),*) -> $result:ty = $function:path, $read:expr;)*) => {$(
        #[inline]
        pub fn $name(&self, $($argument: &Object),*) -> Fallible<$result> {
            Raised::status(unsafe { $function(self.as_ptr(), $($argument.as_ptr()),*) }).map($read)
        }
    )*};
}

impl Object {
    returning_objects! {
        attribute(name) -> Object = ffi::PyObject_GetAttr;
        /// The lookup that `object.__getattribute__` does.
        generic_attribute(name) -> Object = ffi::PyObject_GenericGetAttr;
        item(key) -> Object = ffi::PyObject_GetItem;
        iterate() -> Object = ffi::PyObject_GetIter;
        negative() -> Object = ffi::PyNumber_Negative;
        positive() -> Object = ffi::PyNumber_Positive;
        invert() -> Object = ffi::PyNumber_Invert;
        /// `operator.index(self)`.
        index() -> Object = ffi::PyNumber_Index;
        str() -> Str = ffi::PyObject_Str;
        repr() -> Str = ffi::PyObject_Repr;
        ascii() -> Str = ffi::PyObject_ASCII;
        format(specification) -> Str = ffi::PyObject_Format;
        to_tuple() -> super::Tuple = ffi::PySequence_Tuple;
        to_list() -> super::List = ffi::PySequence_List;
        /// `list(self.keys())`.
        keys() -> super::List = ffi::PyMapping_Keys;
        /// How error messages name a callable: `module.qualname()`.
        callable_name() -> Str = _PyObject_FunctionStr;
        mapping_proxy() -> Object = ffi::PyDictProxy_New;
        static_method() -> Object = ffi::PyStaticMethod_New;
        class_method() -> Object = ffi::PyClassMethod_New;
    }

    returning_status! {
        set_attribute(name, value) -> () = ffi::PyObject_SetAttr, drop;
        delete_attribute(name) -> () = ffi::PyObject_DelAttr, drop;
        set_item(key, value) -> () = ffi::PyObject_SetItem, drop;
        delete_item(key) -> () = ffi::PyObject_DelItem, drop;
        is_true() -> bool = ffi::PyObject_IsTrue, |answer| answer != 0;
        contains(item) -> bool = ffi::PySequence_Contains, |answer| answer != 0;
        is_instance(class) -> bool = ffi::PyObject_IsInstance, |answer| answer != 0;
        is_subclass(class) -> bool = ffi::PyObject_IsSubclass, |answer| answer != 0;
    }

    pub fn is_callable(&self) -> bool {
        unsafe { ffi::PyCallable_Check(self.as_ptr()) != 0 }
    }

    pub fn is_mapping(&self) -> bool {
        unsafe { ffi::PyMapping_Check(self.as_ptr()) != 0 }
    }

    pub fn is_iterator(&self) -> bool {
        unsafe { ffi::PyIter_Check(self.as_ptr()) != 0 }
    }

    pub fn is_iterable(&self) -> bool {
        self.type_of().slots().tp_iter.is_some()
            || unsafe { ffi::PySequence_Check(self.as_ptr()) != 0 }
    }

    pub fn length(&self) -> Fallible<usize> {
        usize::try_from(unsafe { ffi::PyObject_Size(self.as_ptr()) }).map_err(|_| Raised)
    }

    /// An int as a size, or the host's `OverflowError`.
    pub fn to_size(&self) -> Fallible<isize> {
        let size = unsafe { ffi::PyNumber_AsSsize_t(self.as_ptr(), ffi::PyExc_OverflowError) };
        Raised::check().map(|()| size)
    }

    pub fn hash(&self) -> Fallible<isize> {
        Some(unsafe { ffi::PyObject_Hash(self.as_ptr()) }).filter(|&hash| hash != -1).ok_or(Raised)
    }

    /// The attribute, or `None` in place of an `AttributeError`.
    pub fn optional_attribute(&self, name: &Self) -> Fallible<Option<Ref>> {
        let found = self.attribute(name).map(Some);
        found.or_else(|raised| raised.ignore(exception!(AttributeError)).map(|()| None))
    }

    /// The item, or `None` in place of a `KeyError`.
    pub fn optional_item(&self, key: &Self) -> Fallible<Option<Ref>> {
        if let Some(dict) = self.exactly::<Dict>() {
            return dict.get(key);
        }
        let found = self.item(key).map(Some);
        found.or_else(|raised| raised.ignore(exception!(KeyError)).map(|()| None))
    }

    /// The attribute, and whether it is a function that still needs this object as its `self`.
    pub fn unbound_method(&self, name: &Str) -> Fallible<(Ref, bool)> {
        let mut found = null_mut();
        unsafe {
            let needs_self = _PyObject_GetMethod(self.as_ptr(), name.as_ptr(), &mut found) != 0;
            Ok((Ref::from_result(found)?, needs_self))
        }
    }

    /// A special method, looked up on the type alone and bound.
    pub fn special_method(&self, name: &Str) -> Fallible<Option<Ref>> {
        let found = self.type_of().lookup(name);
        found.map(|found| found.bind(Some(self), self.type_of())).transpose()
    }

    /// Applies the descriptor protocol to this class attribute.
    pub fn bind(&self, instance: Option<&Self>, owner: &Self) -> Fallible<Ref> {
        let Some(get) = self.type_of().slots().tp_descr_get else { return Ok(self.owned()) };
        let instance = instance.map_or(null_mut(), Self::as_ptr);
        unsafe { Ref::from_result(get(self.as_ptr(), instance, owner.as_ptr())) }
    }

    #[inline]
    pub fn compare(&self, comparison: Comparison, other: &Self) -> Fallible<Ref> {
        let (left, right) = (self.as_ptr(), other.as_ptr());
        unsafe { Ref::from_result(ffi::PyObject_RichCompare(left, right, comparison as _)) }
    }

    /// Identity or equality, as containers compare.
    pub fn equals(&self, other: &Self) -> Fallible<bool> {
        Ok(self.is(other) || self.compare(Comparison::Equal, other)?.is_true()?)
    }

    pub fn binary(&self, operator: BinaryOperator, other: &Self) -> Fallible<Ref> {
        use BinaryOperator::*;
        let (left, right) = (self.as_ptr(), other.as_ptr());
        unsafe {
            Ref::from_result(match operator {
                Add => ffi::PyNumber_Add(left, right),
                And => ffi::PyNumber_And(left, right),
                FloorDivide => ffi::PyNumber_FloorDivide(left, right),
                LeftShift => ffi::PyNumber_Lshift(left, right),
                MatrixMultiply => ffi::PyNumber_MatrixMultiply(left, right),
                Multiply => ffi::PyNumber_Multiply(left, right),
                Remainder => ffi::PyNumber_Remainder(left, right),
                Or => ffi::PyNumber_Or(left, right),
                Power => ffi::PyNumber_Power(left, right, ffi::Py_None()),
                RightShift => ffi::PyNumber_Rshift(left, right),
                Subtract => ffi::PyNumber_Subtract(left, right),
                TrueDivide => ffi::PyNumber_TrueDivide(left, right),
                Xor => ffi::PyNumber_Xor(left, right),
                InplaceAdd => ffi::PyNumber_InPlaceAdd(left, right),
                InplaceAnd => ffi::PyNumber_InPlaceAnd(left, right),
                InplaceFloorDivide => ffi::PyNumber_InPlaceFloorDivide(left, right),
                InplaceLeftShift => ffi::PyNumber_InPlaceLshift(left, right),
                InplaceMatrixMultiply => ffi::PyNumber_InPlaceMatrixMultiply(left, right),
                InplaceMultiply => ffi::PyNumber_InPlaceMultiply(left, right),
                InplaceRemainder => ffi::PyNumber_InPlaceRemainder(left, right),
                InplaceOr => ffi::PyNumber_InPlaceOr(left, right),
                InplacePower => ffi::PyNumber_InPlacePower(left, right, ffi::Py_None()),
                InplaceRightShift => ffi::PyNumber_InPlaceRshift(left, right),
                InplaceSubtract => ffi::PyNumber_InPlaceSubtract(left, right),
                InplaceTrueDivide => ffi::PyNumber_InPlaceTrueDivide(left, right),
                InplaceXor => ffi::PyNumber_InPlaceXor(left, right),
            })
        }
    }
}
