//! Calling the host's objects, and being called by it.

use std::ptr::null_mut;

use pyo3::ffi;

use super::callback::{conjure, into_result};
use super::object::host_class;
use super::{Class, Dict, Fallible, Object, Ref, Str, Tuple, guard, host_type, raise};

/// A call's arguments, as vectorcall passes them.
#[derive(Clone, Copy)]
pub struct Arguments<'a> {
    /// The positional arguments, then the value of each keyword.
    pub values: &'a [&'a Object],
    pub keywords: Option<&'a Tuple>,
}

impl<'a> Arguments<'a> {
    #[inline(always)]
    pub fn new(values: &'a [&'a Object]) -> Self {
        Self { values, keywords: None }
    }

    /// # Safety
    /// These must be the arguments of a vectorcall that lasts for `'a`.
    #[inline(always)]
    pub(super) unsafe fn from_vectorcall(
        values: *const *mut ffi::PyObject,
        count: usize,
        keywords: *mut ffi::PyObject,
    ) -> Self {
        unsafe {
            let keywords = keywords.cast::<Tuple>().as_ref();
            let count = ffi::PyVectorcall_NARGS(count) as usize
                + keywords.map_or(0, |names| names.items().len());
            let values =
                if count == 0 { &[] } else { std::slice::from_raw_parts(values.cast(), count) };
            Self { values, keywords }
        }
    }

    #[inline(always)]
    pub fn names(self) -> &'a [&'a Object] {
        self.keywords.map_or(&[], Tuple::items)
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [&'a Object] {
        &self.values[..self.values.len() - self.names().len()]
    }

    /// Each keyword with its value.
    #[inline(always)]
    pub fn named(self) -> impl Iterator<Item = (&'a Object, &'a Object)> + Clone {
        self.names().iter().copied().zip(self.values[self.positional().len()..].iter().copied())
    }

    /// The value of a first parameter with this name, however it is given.
    pub fn first_or_named(self, name: &str) -> Option<&'a Object> {
        let is_wanted = |keyword: &Object| keyword.cast().and_then(Str::as_str) == Some(name);
        let by_name = || self.named().find(|(keyword, _)| is_wanted(keyword)).map(|found| found.1);
        self.positional().first().copied().or_else(by_name)
    }

    /// Lays out `*positional, **keywords` as arguments, for the length of `body`.
    #[inline]
    pub fn spread<T>(
        positional: &[&Object],
        keywords: Option<&Dict>,
        body: impl FnOnce(Arguments<'_>) -> Fallible<T>,
    ) -> Fallible<T> {
        let Some(keywords) = keywords.filter(|keywords| keywords.length() > 0) else {
            return body(Arguments::new(positional));
        };
        let entries: smallvec::SmallVec<[(Ref, Ref); 8]> = keywords.entries().collect();
        if entries.iter().any(|(name, _)| name.cast::<Str>().is_none()) {
            return Err(raise!(TypeError, "keywords must be strings"));
        }
        let names = Tuple::new(entries.iter().map(|(name, _)| name.clone()))?;
        let mut values = smallvec::SmallVec::<[&Object; 12]>::from_slice(positional);
        values.extend(entries.iter().map(|(_, value)| &**value));
        body(Arguments { values: &values, keywords: Some(&names) })
    }
}

/// The C function that the host calls an object through.
pub type Vectorcall = ffi::vectorcallfunc;

/// Makes a vectorcall entry from a function that captures nothing.
pub const fn vectorcall_entry<T: Class, F>(_: F) -> Vectorcall
where
    F: Fn(&T, Arguments<'_>) -> Fallible<Ref> + Copy,
{
    entry::<T, F>
}

pub(super) unsafe extern "C" fn entry<T: Class, F>(
    this: *mut ffi::PyObject,
    values: *const *mut ffi::PyObject,
    count: usize,
    keywords: *mut ffi::PyObject,
) -> *mut ffi::PyObject
where
    F: Fn(&T, Arguments<'_>) -> Fallible<Ref> + Copy,
{
    // SAFETY: the host passes a `T` and a valid vectorcall.
    let (this, arguments) =
        unsafe { (&*this.cast(), Arguments::from_vectorcall(values, count, keywords)) };
    into_result(guard(|| conjure::<F>()(this, arguments)))
}

impl Object {
    pub fn call(&self, arguments: &[&Self]) -> Fallible<Ref> {
        self.call_with(Arguments::new(arguments))
    }

    pub fn call_method(&self, name: &Str, arguments: &[&Self]) -> Fallible<Ref> {
        self.attribute(name)?.call(arguments)
    }

    #[inline]
    pub fn call_with(&self, arguments: Arguments<'_>) -> Fallible<Ref> {
        let (values, count) = (arguments.values.as_ptr().cast(), arguments.positional().len());
        let keywords = arguments.keywords.map_or(null_mut(), |names| names.as_ptr());
        unsafe {
            Ref::from_result(ffi::PyObject_Vectorcall(self.as_ptr(), values, count, keywords))
        }
    }

    /// `self(*positional, **keywords)`.
    pub fn call_spread(&self, positional: &Tuple, keywords: Option<&Dict>) -> Fallible<Ref> {
        let keywords = keywords.map_or(null_mut(), |keywords| keywords.as_ptr());
        unsafe {
            Ref::from_result(ffi::PyObject_Call(self.as_ptr(), positional.as_ptr(), keywords))
        }
    }

    /// Like `call_with`, but goes straight to the C function of a builtin or a method of one.
    #[inline(always)]
    pub fn call_directly(&self, arguments: Arguments<'_>) -> Fallible<Ref> {
        const FAST_WITH_KEYWORDS: i32 = ffi::METH_FASTCALL | ffi::METH_KEYWORDS;
        const WITH_CLASS: i32 = FAST_WITH_KEYWORDS | ffi::METH_METHOD;
        let Some(CFunction { definition, receiver, class, values }) = self.c_function(arguments)
        else {
            return self.call_aside(arguments.values, arguments.keywords);
        };
        let (function, flags) = (definition.ml_meth, definition.ml_flags & !ffi::METH_COEXIST);
        let (first, count) = (values.as_ptr().cast(), values.len() - arguments.names().len());
        let names = arguments.keywords.map_or(null_mut(), |names| names.as_ptr());
        // SAFETY: the flags say which member of the union the function is.
        unsafe {
            Ref::from_result(match values {
                _ if flags == FAST_WITH_KEYWORDS => {
                    (function.PyCFunctionFastWithKeywords)(receiver, first, count as _, names)
                }
                _ if flags == ffi::METH_FASTCALL && names.is_null() => {
                    (function.PyCFunctionFast)(receiver, first.cast_mut(), count as _)
                }
                [value] if flags == ffi::METH_O && names.is_null() => {
                    (function.PyCFunction)(receiver, value.as_ptr())
                }
                [] if flags == ffi::METH_NOARGS => (function.PyCFunction)(receiver, null_mut()),
                _ if flags == WITH_CLASS => {
                    (function.PyCMethod)(receiver, *class, first, count as _, names)
                }
                _ => return self.call_aside(arguments.values, arguments.keywords),
            })
        }
    }

    #[inline(never)]
    fn call_aside(&self, values: &[&Self], keywords: Option<&Tuple>) -> Fallible<Ref> {
        self.call_with(Arguments { values, keywords })
    }

    /// Whether this is a function or a method that is written in C.
    #[inline(always)]
    pub fn is_builtin(&self) -> bool {
        self.type_of().is(host_type!(PyCFunction_Type))
            || self.type_of().is(host_type!(PyMethodDescr_Type))
    }

    /// As `is_builtin`, and also for a bound method that is told its class, such as `pattern.match`.
    #[inline(always)]
    pub fn is_c_function(&self) -> bool {
        self.is_builtin() || self.type_of().is(host_type!(PyCMethod_Type))
    }

    /// Whether this is a method that is written in C for another class, so that binding it fails.
    #[inline(always)]
    pub fn refuses(&self, receiver: &Self) -> bool {
        let class = self.type_of();
        // SAFETY: both kinds start with the class that they are for.
        let owner = || unsafe { &*(*self.as_ptr().cast::<ffi::PyDescrObject>()).d_type.cast() };
        (class.is(host_type!(PyMethodDescr_Type)) || class.is(host_type!(PyWrapperDescr_Type)))
            && !receiver.has_type(owner())
    }

    /// What a profiler is shown for a call of this: a builtin, bound to `first` if it needs that.
    pub fn as_profiled(&self, first: Option<&Self>) -> Fallible<Option<Ref>> {
        if self.has_type(host_type!(PyCFunction_Type)) {
            return Ok(Some(self.owned()));
        }
        if let Some(method) = self.exactly::<Method>().filter(|it| it.function.is_builtin()) {
            return method.function.as_profiled(Some(&method.receiver));
        }
        let first = first.filter(|_| self.type_of().is(host_type!(PyMethodDescr_Type)));
        first.map(|first| self.bind(Some(first), first.type_of())).transpose()
    }

    #[inline(always)]
    fn c_function<'a>(&'a self, arguments: Arguments<'a>) -> Option<CFunction<'a>> {
        // SAFETY: each layout is read after its class is checked.
        unsafe {
            if self.type_of().is(host_type!(PyMethodDescr_Type)) {
                let method = &*self.as_ptr().cast::<ffi::PyMethodDescrObject>();
                let (receiver, class) = (arguments.positional().first()?, &method.d_common.d_type);
                return (receiver.type_of().as_type_ptr() == *class).then(|| CFunction {
                    definition: &*method.d_method,
                    receiver: receiver.as_ptr(),
                    class,
                    values: &arguments.values[1..],
                });
            }
            let function = self.as_ptr().cast::<ffi::PyCMethodObject>();
            self.is_c_function().then(|| CFunction {
                definition: &*(*function).func.m_ml,
                receiver: (*function).func.m_self,
                class: function.wrapping_byte_add(size_of::<ffi::PyCFunctionObject>()).cast(),
                values: arguments.values,
            })
        }
    }
}

/// A builtin's definition, its `self`, and the arguments that are left.
struct CFunction<'a> {
    definition: &'a ffi::PyMethodDef,
    receiver: *mut ffi::PyObject,
    /// Where the class that defines it is named, if its flags say that it wants that.
    class: *const *mut ffi::PyTypeObject,
    values: &'a [&'a Object],
}

/// A bound method.
#[repr(C)]
pub struct Method {
    object: Object,
    pub function: Ref,
    pub receiver: Ref,
}
host_class!(Method, PyMethod_Type);

#[cfg_attr(windows, link(name = "pythonXY"))]
unsafe extern "C" {
    static mut PyMethod_Type: ffi::PyTypeObject;
    fn PyMethod_New(
        function: *mut ffi::PyObject,
        receiver: *mut ffi::PyObject,
    ) -> *mut ffi::PyObject;
}

impl Method {
    pub fn make(function: &Object, receiver: &Object) -> Fallible<Ref> {
        let make =
            || unsafe { Ref::from_result(PyMethod_New(function.as_ptr(), receiver.as_ptr())) };
        Self::reused(function, receiver).map_or_else(make, Ok)
    }
}
