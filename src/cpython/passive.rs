//! Looking at objects without running any code of theirs.
//!
//! `str()` and `repr()` are avoided even for built-in classes, as they run signal handlers. That goes
//! for formatting an `Object` or a `Ref` too.

use std::ffi::{c_int, c_void};

use num_bigint::BigInt;
use pyo3::ffi;

use super::{Dict, Fallible, Field, Member, Object, Raised, Ref, Str, Thread, Tuple, Type};

unsafe extern "C" {
    fn _PyObject_GetDictPtr(object: *mut ffi::PyObject) -> *mut *mut ffi::PyObject;
}

impl Thread {
    /// Runs `body` with no collection, and with a little room beyond the recursion limit.
    pub fn undisturbed<T>(self, body: impl FnOnce() -> T) -> T {
        const ROOM: i32 = 50;
        let (remaining, collects) = (self.recursion_remaining(), unsafe { ffi::PyGC_Disable() });
        remaining.set(remaining.get() + ROOM);
        let outcome = body();
        remaining.set(remaining.get() - ROOM);
        if collects != 0 {
            unsafe { ffi::PyGC_Enable() };
        }
        outcome
    }
}

impl Object {
    pub fn address(&self) -> usize {
        self.as_ptr().addr()
    }

    /// The dict of this object's own attributes, whatever its class means by `__dict__`.
    pub fn attribute_dict(&self) -> Option<Ref<Dict>> {
        // SAFETY: the host gives the place of an owned dict, or null.
        unsafe { _PyObject_GetDictPtr(self.as_ptr()).cast::<Field<Dict>>().as_ref() }?.get()
    }

    /// The `__slots__` that have values, with their names.
    pub fn slot_attributes(&self) -> impl Iterator<Item = (Ref, Ref)> {
        let declares_slots = |(_, dict): &(&Type, Ref<Dict>)| {
            matches!(dict.find(super::name!("__slots__")), super::Lookup::Found(_))
        };
        let classes = self.type_of().lineage().filter(|class| class.is_mutable());
        let dicts = classes.filter_map(|class| Some((class, class.attribute_dict()?)));
        dicts.filter(declares_slots).flat_map(move |(_, dict)| {
            let value = |descriptor: &Self| Member::new(descriptor, self.type_of())?.of(self).get();
            dict.entries().filter_map(|(name, one)| Some((name, value(&one)?))).collect::<Vec<_>>()
        })
    }

    /// What `class.__repr__` gives. Unlike `repr()`, that does not run signal handlers first.
    pub fn repr_as(&self, class: &Type) -> Fallible<String> {
        Ok(class.call_method(super::name!("__repr__"), &[self])?.expect::<Str>()?.to_string())
    }

    /// An integer's value. The host would run signal handlers while it wrote decimal digits.
    pub fn big_integer(&self) -> Fallible<BigInt> {
        let text = unsafe { Ref::<Str>::from_result(ffi::PyNumber_ToBase(self.as_ptr(), 16)) }?;
        Ok(BigInt::parse_bytes(Str::to_string(&text).replace("0x", "").as_bytes(), 16)
            .unwrap_or_default())
    }

    /// The `args` of an exception.
    pub fn exception_arguments(&self) -> Option<Ref<Tuple>> {
        // SAFETY: the class is checked first, and `args` is a tuple or null.
        let arguments = || unsafe {
            Self::from_ptr((*self.as_ptr().cast::<ffi::PyBaseExceptionObject>()).args)
        };
        self.is_exception().then(arguments)??.owned().into_expected().map_err(Raised::clear).ok()
    }

    /// The first objects that the collector would find in this one, as an instance of `class`.
    pub fn referents(&self, class: &Type, limit: usize) -> Vec<Ref> {
        type Search<'a> = (Vec<Ref>, usize, &'a Type);
        unsafe extern "C" fn visit(object: *mut ffi::PyObject, search: *mut c_void) -> c_int {
            // SAFETY: the host passes on the search below, with a live object.
            let ((found, limit, class), object) =
                unsafe { (&mut *search.cast::<Search<'_>>(), Object::from_ptr(object)) };
            found.extend(object.filter(|object| !object.is(class)).map(Object::owned));
            c_int::from(found.len() >= *limit)
        }
        let mut search: Search<'_> = (Vec::new(), limit, self.type_of());
        if let Some(traverse) = class.slots().tp_traverse.filter(|_| self.has_type(class)) {
            unsafe { traverse(self.as_ptr(), visit, (&raw mut search).cast()) };
        }
        search.0
    }
}

impl Type {
    /// This class and its bases. The borrow must end before any Python code can run.
    pub fn lineage(&self) -> impl Iterator<Item = &Self> {
        let order = unsafe { Object::from_ptr(self.slots().tp_mro) }.and_then(Object::cast);
        order.map_or(&[][..], Tuple::items).iter().filter_map(|class| class.as_type())
    }
}

impl Str {
    /// The first characters, as an exact `str`.
    pub fn head(&self, length: usize) -> Fallible<Ref<Self>> {
        unsafe { Ref::from_result(ffi::PyUnicode_Substring(self.as_ptr(), 0, length as isize)) }
    }
}

/// A reference that keeps nothing alive.
pub struct Weak(Ref);

impl Weak {
    pub fn new(object: &Object) -> Fallible<Self> {
        let no_callback = std::ptr::null_mut();
        unsafe { Ref::from_result(ffi::PyWeakref_NewRef(object.as_ptr(), no_callback)) }.map(Self)
    }

    pub fn get(&self) -> Option<Ref> {
        self.0.call(&[]).map_err(Raised::clear).ok().filter(|object| !object.is_none())
    }
}
