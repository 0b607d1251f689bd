//! Classes and modules.

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_ulong};

use pyo3::ffi;

use super::object::host_class;
use super::{Class, Dict, Fallible, Object, Ref, Str, Tuple, name};

#[repr(transparent)]
pub struct Type(UnsafeCell<ffi::PyTypeObject>);
host_class!(Type, ffi::PyType_Type);

/// One of the host's static types, by its C name.
macro_rules! host_type {
    ($name:ident) => {{
        #[allow(unused_unsafe)]
        // SAFETY: static types live for ever.
        let class = unsafe { &*(&raw const pyo3::ffi::$name).cast::<$crate::cpython::Type>() };
        class
    }};
}
pub(crate) use host_type;

unsafe extern "C" {
    fn _PyType_Lookup(
        class: *mut ffi::PyTypeObject,
        name: *mut ffi::PyObject,
    ) -> *mut ffi::PyObject;
}

impl Type {
    #[inline(always)]
    pub(super) fn as_type_ptr(&self) -> *mut ffi::PyTypeObject {
        self.0.get()
    }

    #[inline(always)]
    pub(super) fn slots(&self) -> &ffi::PyTypeObject {
        unsafe { &*self.0.get() }
    }

    /// The name that the host's error messages use.
    pub fn name(&self) -> String {
        unsafe { CStr::from_ptr(self.slots().tp_name) }.to_string_lossy().into_owned()
    }

    /// This class, if it lives for ever.
    pub fn as_static(&self) -> Option<&'static Self> {
        (!self.has_flag(ffi::Py_TPFLAGS_HEAPTYPE)).then(|| unsafe { &*std::ptr::from_ref(self) })
    }

    /// The name of a class that lives for ever.
    pub fn static_name(&'static self) -> &'static str {
        unsafe { CStr::from_ptr(self.slots().tp_name) }.to_str().unwrap_or("class")
    }

    /// The name with its module, on hosts whose messages give both.
    pub fn full_name(&self) -> Fallible<Ref<Str>> {
        #[cfg(Py_3_13)]
        return unsafe { Ref::from_result(ffi::PyType_GetFullyQualifiedName(self.as_type_ptr())) };
        #[cfg(not(Py_3_13))]
        Str::new(&self.name())
    }

    #[inline(always)]
    pub(super) fn has_flag(&self, flag: c_ulong) -> bool {
        self.slots().tp_flags & flag != 0
    }

    #[inline(always)]
    pub fn is_metaclass(&self) -> bool {
        self.has_flag(ffi::Py_TPFLAGS_TYPE_SUBCLASS)
    }

    /// Whether Python code can give this class methods.
    #[inline(always)]
    pub fn is_mutable(&self) -> bool {
        !self.has_flag(ffi::Py_TPFLAGS_IMMUTABLETYPE)
    }

    #[inline]
    pub fn is_subclass_of(&self, base: &Self) -> bool {
        // SAFETY: a class has a tuple for its MRO, unless it is still being made.
        match unsafe { self.slots().tp_mro.cast::<Tuple>().as_ref() } {
            Some(order) => order.items().iter().any(|class| class.is(base)),
            None => unsafe { ffi::PyType_IsSubtype(self.as_type_ptr(), base.as_type_ptr()) != 0 },
        }
    }

    /// A number that no other class has, and that changes with this class or its bases. It is 0
    /// until a `lookup` assigns one, and for a class that has changed too often.
    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.slots().tp_version_tag
    }

    /// Finds a name along the MRO.
    #[inline]
    pub fn lookup(&self, name: &Str) -> Option<Ref> {
        unsafe { self.peek(name) }.map(Object::owned)
    }

    /// What `lookup` would find, for comparing with what it finds in another class.
    #[inline]
    pub fn address_of(&self, name: &Str) -> Option<usize> {
        unsafe { self.peek(name) }.map(|found| found.as_ptr() as usize)
    }

    /// What `lookup` would find, if it is of exactly this class. The name is an exact `str`.
    #[inline(always)]
    pub fn lookup_exactly<T: Class>(&self, name: &Str) -> Option<Ref<T>> {
        let found = match self.known_attribute(name) {
            Some(known) => known.in_class,
            None => self.learn_attribute(name).in_class,
        };
        found?.exactly().map(T::to_ref)
    }

    /// As `lookup`, without counting a reference.
    ///
    /// # Safety
    /// The result stays alive only as long as `version` stays the same.
    #[inline]
    pub unsafe fn peek(&self, name: &Str) -> Option<&Object> {
        unsafe { Object::from_ptr(_PyType_Lookup(self.as_type_ptr(), name.as_ptr())) }
    }

    /// Finds a name along the MRO of `self` after `start`, as `super()` does.
    pub fn lookup_after(&self, start: &Self, name: &Str) -> Fallible<Option<Ref>> {
        let order = unsafe { Object::from_ptr(self.slots().tp_mro) }.map(Object::owned);
        let order = order.as_deref().and_then(Object::cast::<Tuple>).map_or(&[][..], Tuple::items);
        let later = order.iter().skip_while(|class| !class.is(start)).skip(1);
        for class in later.filter_map(|class| class.cast::<Self>()) {
            if let Some(found) = class.own_attribute(name)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The entry in this class's own dict.
    pub fn own_attribute(&self, name: &Str) -> Fallible<Option<Ref>> {
        #[cfg(Py_3_12)]
        let dict = unsafe { Ref::<Dict>::from_result(ffi::PyType_GetDict(self.as_type_ptr())) }?;
        #[cfg(not(Py_3_12))]
        let dict = unsafe { &*self.slots().tp_dict.cast::<Dict>() };
        dict.get(name)
    }

    /// Sets a class attribute without asking the metaclass.
    pub fn set_own_attribute(&self, name: &Str, value: &Object) -> Fallible {
        let setter = host_type!(PyType_Type).attribute(name!("__setattr__"))?;
        setter.call(&[self, name, value]).map(drop)
    }

    /// Whether instances have `__get__`.
    #[inline(always)]
    pub fn is_descriptor(&self) -> bool {
        self.slots().tp_descr_get.is_some()
    }

    /// Whether instances have `__set__` or `__delete__`.
    #[inline(always)]
    pub fn is_data_descriptor(&self) -> bool {
        self.slots().tp_descr_set.is_some()
    }

    /// Whether binding an instance and calling it is the same as calling it with `self` first.
    #[inline(always)]
    pub fn is_method_descriptor(&self) -> bool {
        self.has_flag(ffi::Py_TPFLAGS_METHOD_DESCRIPTOR)
    }

    /// Whether `self` reads attributes as `base` does, at least until one is missing.
    pub fn gets_attributes_like(&self, base: &Self, has_fallback: bool) -> bool {
        let address = |class: &Self| class.slots().tp_getattro.map(|get| get as usize);
        let method = |class: &Self| class.address_of(name!("__getattribute__"));
        address(self) == address(base) || has_fallback && method(self) == method(base)
    }

    /// Whether the comparisons are all those of `object`.
    #[inline(always)]
    pub fn compares_by_identity(&self) -> bool {
        let address = |class: &Self| class.slots().tp_richcompare.map(|compare| compare as usize);
        address(self) == address(host_type!(PyBaseObject_Type))
    }

    /// Whether instances have `__bool__` or `__len__`.
    #[inline(always)]
    pub fn decides_truth(&self) -> bool {
        // SAFETY: each table is null, or the class's own.
        let (numbers, mapping) =
            unsafe { (self.slots().tp_as_number.as_ref(), self.slots().tp_as_mapping.as_ref()) };
        numbers.is_some_and(|slots| slots.nb_bool.is_some())
            || mapping.is_some_and(|slots| slots.mp_length.is_some())
    }

    /// Whether every instance is true.
    #[inline(always)]
    pub fn is_always_true(&self) -> bool {
        let sequence = unsafe { self.slots().tp_as_sequence.as_ref() };
        !self.decides_truth() && sequence.is_none_or(|slots| slots.sq_length.is_none())
    }

    /// Whether `+` and `*` can fall back on joining and repeating, as for a list. A subclass that
    /// overrides both still has the slots for `+=` and `*=`.
    pub fn joins_or_repeats(&self) -> bool {
        let sequence = unsafe { self.slots().tp_as_sequence.as_ref() };
        sequence.is_some_and(|slots| {
            slots.sq_concat.or(slots.sq_inplace_concat).is_some()
                || slots.sq_repeat.or(slots.sq_inplace_repeat).is_some()
        })
    }

    pub fn sets_attributes_generically(&self) -> bool {
        let address = |class: &Self| class.slots().tp_setattro.map(|set| set as usize);
        address(self) == address(host_type!(PyBaseObject_Type))
    }

    /// Whether calling this class is `object.__new__` followed by `__init__`.
    #[inline]
    pub fn is_plainly_constructed(&self) -> bool {
        let new = |class: &Self| class.slots().tp_new.map(|new| new as usize);
        self.is_called_as_usual() && new(self) == new(host_type!(PyBaseObject_Type))
    }

    /// Whether calling this class is its `__new__` followed by `__init__`.
    #[inline]
    pub fn is_called_as_usual(&self) -> bool {
        let call = |class: &Self| class.slots().tp_call.map(|call| call as usize);
        call(self.type_of()) == call(host_type!(PyType_Type))
    }

    /// `object.__new__(self)`, for a class that `is_plainly_constructed`.
    #[inline]
    pub fn new_instance(&self) -> Fallible<Ref> {
        if let Some(instance) = self.reused_instance().or_else(|| self.reused_slotted_instance()) {
            return Ok(instance);
        }
        let new = self.slots().tp_new.ok_or_else(|| super::raise!(SystemError, "no __new__"))?;
        let arguments = Tuple::empty().as_ptr();
        unsafe { Ref::from_result(new(self.as_type_ptr(), arguments, std::ptr::null_mut())) }
    }
}

const MATCHES_AS_SEQUENCE: c_ulong = 1 << 5;
const MATCHES_AS_MAPPING: c_ulong = 1 << 6;
const MATCHES_ITSELF: c_ulong = 1 << 22;

/// What patterns ask of a class.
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
}

#[repr(C)]
pub struct Module {
    object: Object,
    pub(super) dict: super::Field<Dict>,
}
host_class!(Module, ffi::PyModule_Type);

impl Module {
    #[inline(always)]
    pub fn dict(&self) -> Option<&Dict> {
        // SAFETY: a module keeps one dict for life.
        unsafe { self.dict.peek() }
    }
}
