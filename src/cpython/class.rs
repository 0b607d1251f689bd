//! Defining classes of our own.
//!
//! Code, functions and generators are static types written against the C API rather than PyO3
//! classes. They must carry the host's names, be laid out for the VM to read directly, and be made
//! and freed as cheaply as the host's own.

use std::cell::{RefCell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::marker::PhantomData;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::null_mut;

use pyo3::ffi;

use super::allocation::{clear, deallocate, traverse};
use super::callback::{conjure, into_result, method_definition, unary};
use super::{
    Arguments, Class, Dict, Fallible, Global, Head, Instance, Object, Pointer, Raised, Ref, Sent,
    Str, Tuple, Type, call, guard, raise,
};
use crate::bytecode::Comparison;

/// The memory of a class, filled in by a `ClassBuilder` when the module is imported.
#[repr(transparent)]
pub struct StaticType(Global<UnsafeCell<MaybeUninit<ffi::PyTypeObject>>>);

impl StaticType {
    pub const fn new() -> Self {
        Self(Global::new(UnsafeCell::new(MaybeUninit::zeroed())))
    }

    #[inline(always)]
    pub const fn get(&'static self) -> &'static Type {
        // SAFETY: a zeroed type object is valid memory, and no instance exists before it is built.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

/// Fills in a `StaticType`. Every function given to it must capture nothing.
pub struct ClassBuilder<T> {
    class: &'static Type,
    slots: &'static mut ffi::PyTypeObject,
    methods: Vec<ffi::PyMethodDef>,
    attributes: Vec<ffi::PyGetSetDef>,
    instance: PhantomData<T>,
}

impl<T: Instance> ClassBuilder<T> {
    pub fn new(class: &'static Type, name: &'static CStr, doc: &'static CStr) -> Self {
        // SAFETY: the module is imported once, and nothing uses the class before it is finished.
        let slots = unsafe { &mut *class.as_type_ptr() };
        slots.ob_base.ob_base = ffi::PyObject_HEAD_INIT;
        slots.tp_name = name.as_ptr();
        slots.tp_doc = doc.as_ptr();
        slots.tp_basicsize = size_of::<T>() as isize;
        slots.tp_weaklistoffset = std::mem::offset_of!(Head, weak_references) as isize;
        slots.tp_flags = ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_HAVE_GC;
        slots.tp_dealloc = Some(deallocate::<T>);
        slots.tp_traverse = Some(traverse::<T>);
        slots.tp_clear = Some(clear::<T>);
        Self { class, slots, methods: Vec::new(), attributes: Vec::new(), instance: PhantomData }
    }

    /// Applies `more` only on hosts where `condition` holds.
    pub fn when(self, condition: bool, more: impl FnOnce(Self) -> Self) -> Self {
        if condition { more(self) } else { self }
    }

    pub fn method<F>(mut self, name: &'static CStr, doc: &'static CStr, _: F) -> Self
    where
        F: Fn(&T, Arguments<'_>) -> Fallible<Ref> + Copy,
    {
        self.methods.push(method_definition::<T, F>(name, doc));
        self
    }

    /// Makes the class subscriptable, as in `generator[int]`.
    pub fn generic(mut self) -> Self {
        self.methods.push(ffi::PyMethodDef {
            ml_name: c"__class_getitem__".as_ptr(),
            ml_meth: ffi::PyMethodDefPointer { PyCFunction: ffi::Py_GenericAlias },
            ml_flags: ffi::METH_O | ffi::METH_CLASS,
            ml_doc: std::ptr::null(),
        });
        self
    }

    /// An attribute that cannot be set.
    pub fn getter<G: Fn(&T) -> Fallible<Ref> + Copy>(mut self, name: &'static CStr, _: G) -> Self {
        unsafe extern "C" fn get<T, G>(this: Pointer, _: *mut c_void) -> Pointer
        where
            G: Fn(&T) -> Fallible<Ref> + Copy,
        {
            unsafe { unary::<T, G>(this) }
        }
        let get = Some(get::<T, G> as ffi::getter);
        self.attributes.push(ffi::PyGetSetDef { name: name.as_ptr(), get, ..Default::default() });
        self
    }

    /// An attribute whose setter is given `None` to delete it.
    pub fn property<G, S>(self, name: &'static CStr, getter: G, _: S) -> Self
    where
        G: Fn(&T) -> Fallible<Ref> + Copy,
        S: Fn(&T, Option<&Object>) -> Fallible + Copy,
    {
        unsafe extern "C" fn set<T, S>(this: Pointer, value: Pointer, _: *mut c_void) -> c_int
        where
            S: Fn(&T, Option<&Object>) -> Fallible + Copy,
        {
            let (this, value) = unsafe { (&*this.cast(), Object::from_ptr(value)) };
            guard(|| conjure::<S>()(this, value)).map_or(-1, |()| 0)
        }
        let mut this = self.getter(name, getter);
        if let Some(attribute) = this.attributes.last_mut() {
            attribute.set = Some(set::<T, S>);
        }
        this
    }

    /// An attribute that refuses to be set in the words that the host's plain fields use.
    pub fn readonly<G: Fn(&T) -> Fallible<Ref> + Copy>(self, name: &'static CStr, get: G) -> Self {
        self.property(name, get, |_, _| Err(raise!(AttributeError, "readonly attribute")))
    }

    /// Makes `isinstance` take instances for the host class that `class` gives.
    pub fn passes_for<F: Fn() -> &'static Type + Copy>(self, _class: F) -> Self {
        self.property(
            c"__class__",
            |_| Ok(conjure::<F>()().owned()),
            |this, value| {
                // The host words the refusal.
                let inherited = Object::class().lookup(super::name!("__class__"));
                let (inherited, this) =
                    (inherited.as_deref().unwrap_or(super::none()), this.as_object());
                match value {
                    Some(value) => inherited.call_method(super::name!("__set__"), &[this, value]),
                    None => inherited.call_method(super::name!("__delete__"), &[this]),
                }
                .map(drop)
            },
        )
    }

    /// Gives instances a `__dict__`, in the `Field` at this offset.
    pub fn dict(mut self, offset: usize) -> Self {
        self.slots.tp_dictoffset = offset as isize;
        self.attributes.push(ffi::PyGetSetDef {
            name: c"__dict__".as_ptr(),
            get: Some(ffi::PyObject_GenericGetDict),
            set: Some(ffi::PyObject_GenericSetDict),
            ..Default::default()
        });
        self
    }

    /// Makes instances callable through the `Vectorcall` at this offset.
    pub fn callable(self, offset: usize) -> Self {
        self.slots.tp_vectorcall_offset = offset as isize;
        self.slots.tp_call = Some(ffi::PyVectorcall_Call);
        self.slots.tp_flags |= ffi::Py_TPFLAGS_HAVE_VECTORCALL;
        self
    }

    /// Makes instances bind as methods.
    pub fn binds_as_method(self) -> Self {
        unsafe extern "C" fn bind(this: Pointer, instance: Pointer, _: Pointer) -> Pointer {
            let (this, instance) = unsafe { (&*this.cast::<Object>(), Object::from_ptr(instance)) };
            into_result(match instance.and_then(Object::unless_none) {
                Some(instance) => call::Method::make(this, instance),
                None => Ok(this.owned()),
            })
        }
        self.slots.tp_descr_get = Some(bind);
        self.slots.tp_flags |= ffi::Py_TPFLAGS_METHOD_DESCRIPTOR;
        self
    }

    pub fn constructor<F: Fn(&Tuple, Option<&Dict>) -> Fallible<Ref> + Copy>(self, _: F) -> Self {
        unsafe extern "C" fn new<F>(
            _: *mut ffi::PyTypeObject,
            tuple: Pointer,
            dict: Pointer,
        ) -> Pointer
        where
            F: Fn(&Tuple, Option<&Dict>) -> Fallible<Ref> + Copy,
        {
            into_result(guard(|| unsafe {
                conjure::<F>()(&*tuple.cast(), dict.cast::<Dict>().as_ref())
            }))
        }
        self.slots.tp_new = Some(new::<F>);
        self
    }

    pub fn repr<F: Fn(&T) -> Fallible<Ref> + Copy>(self, _: F) -> Self {
        self.slots.tp_repr = Some(unary::<T, F>);
        self
    }

    /// Makes instances iterable and sized, as the tuple is that `items` gives for one.
    pub fn collection<F: Fn(&T) -> Fallible<Ref<Tuple>> + Copy>(self, _items: F) -> Self {
        fn with_items<T, F: Fn(&T) -> Fallible<Ref<Tuple>> + Copy, R>(
            this: Pointer,
            body: impl FnOnce(&Tuple) -> Fallible<R>,
        ) -> Fallible<R> {
            guard(|| body(&*conjure::<F>()(unsafe { &*this.cast() })?))
        }
        unsafe extern "C" fn iterate<T, F>(this: Pointer) -> Pointer
        where
            F: Fn(&T) -> Fallible<Ref<Tuple>> + Copy,
        {
            into_result(with_items::<T, F, _>(this, |items| items.iterate()))
        }
        unsafe extern "C" fn length<T, F>(this: Pointer) -> isize
        where
            F: Fn(&T) -> Fallible<Ref<Tuple>> + Copy,
        {
            with_items::<T, F, _>(this, |items| Ok(items.items().len() as isize)).unwrap_or(-1)
        }
        unsafe extern "C" fn contains<T, F>(this: Pointer, item: Pointer) -> c_int
        where
            F: Fn(&T) -> Fallible<Ref<Tuple>> + Copy,
        {
            let item = unsafe { &*item.cast() };
            with_items::<T, F, _>(this, |items| items.contains(item)).map_or(-1, c_int::from)
        }
        // SAFETY: a table of null slots is valid, and it is never freed.
        let sequence: &mut ffi::PySequenceMethods = Box::leak(Box::new(unsafe { zeroed() }));
        sequence.sq_length = Some(length::<T, F>);
        sequence.sq_contains = Some(contains::<T, F>);
        self.slots.tp_as_sequence = sequence;
        self.slots.tp_iter = Some(iterate::<T, F>);
        self
    }

    /// `~instance`.
    pub fn inversion<F: Fn(&T) -> Fallible<Ref> + Copy>(self, _: F) -> Self {
        // SAFETY: a table of null slots is valid, and it is never freed.
        let numbers: &mut ffi::PyNumberMethods = Box::leak(Box::new(unsafe { zeroed() }));
        numbers.nb_invert = Some(unary::<T, F>);
        self.slots.tp_as_number = numbers;
        self
    }

    /// It must do as `object` does, for any name that does not start with two underscores.
    pub fn get_dunder_attribute<F: Fn(&T, &Str) -> Fallible<Ref> + Copy>(self, _: F) -> Self {
        unsafe extern "C" fn get<T, F>(this: Pointer, name: Pointer) -> Pointer
        where
            F: Fn(&T, &Str) -> Fallible<Ref> + Copy,
        {
            let (this, name) = unsafe { (&*this, &*name.cast::<Object>()) };
            into_result(guard(|| match name.cast() {
                Some(name) => conjure::<F>()(unsafe { &*std::ptr::from_ref(this).cast() }, name),
                None => Err(raise!(
                    TypeError,
                    "attribute name must be string, not '{}'",
                    name.type_name()
                )),
            }))
        }
        self.slots.tp_getattro = Some(get::<T, F>);
        DUNDER_GETTERS.borrow_mut().push(get::<T, F> as *const () as usize);
        self
    }

    /// `equals` gives `None` for an object that it cannot compare.
    pub fn equality<E, H>(self, _equals: E, _hash: H) -> Self
    where
        E: Fn(&T, &Object) -> Fallible<Option<bool>> + Copy,
        H: Fn(&T) -> Fallible<isize> + Copy,
    {
        unsafe extern "C" fn compare<T, E>(this: Pointer, other: Pointer, how: c_int) -> Pointer
        where
            E: Fn(&T, &Object) -> Fallible<Option<bool>> + Copy,
        {
            let (this, other) = unsafe { (&*this.cast(), &*other.cast()) };
            into_result(guard(|| {
                let answer = match Comparison::from_argument(how as u32) {
                    Some(Comparison::Equal) => conjure::<E>()(this, other)?,
                    Some(Comparison::NotEqual) => conjure::<E>()(this, other)?.map(|same| !same),
                    _ => None,
                };
                Ok(answer.map_or(super::not_implemented(), super::boolean).owned())
            }))
        }
        unsafe extern "C" fn hash<T, H: Fn(&T) -> Fallible<isize> + Copy>(this: Pointer) -> isize {
            guard(|| conjure::<H>()(unsafe { &*this.cast() })).unwrap_or(-1)
        }
        self.slots.tp_richcompare = Some(compare::<T, E>);
        self.slots.tp_hash = Some(hash::<T, H>);
        self
    }

    /// Makes instances iterators that `send` drives: `next` sends `None`.
    pub fn iterator<F: Fn(&T, &Object) -> Fallible<Sent> + Copy>(self, send: F) -> Self {
        unsafe extern "C" fn next<T, F>(this: Pointer) -> Pointer
        where
            F: Fn(&T, &Object) -> Fallible<Sent> + Copy,
        {
            match guard(|| conjure::<F>()(unsafe { &*this.cast() }, super::none())) {
                Ok(Sent::Yielded(item)) => item.into_ptr(),
                Ok(Sent::Returned(result)) if !result.is_none() => {
                    into_result(Err(Raised::stop_iteration(&result)))
                }
                _ => null_mut(),
            }
        }
        self.slots.tp_iter = Some(ffi::PyObject_SelfIter);
        self.slots.tp_iternext = Some(next::<T, F>);
        self.sendable(send)
    }

    fn async_slots(&mut self) -> &mut ffi::PyAsyncMethods {
        // SAFETY: a table of null slots is valid, and it is never freed.
        unsafe {
            if self.slots.tp_as_async.is_null() {
                self.slots.tp_as_async = Box::leak(Box::new(zeroed()));
            }
            &mut *self.slots.tp_as_async
        }
    }

    /// Lets the host's `yield from` and `await` send values in without a method call.
    pub fn sendable<F: Fn(&T, &Object) -> Fallible<Sent> + Copy>(mut self, _: F) -> Self {
        unsafe extern "C" fn send<T, F>(
            this: Pointer,
            value: Pointer,
            answer: *mut Pointer,
        ) -> ffi::PySendResult
        where
            F: Fn(&T, &Object) -> Fallible<Sent> + Copy,
        {
            use ffi::PySendResult::*;
            let (this, value) = unsafe { (&*this.cast(), &*value.cast()) };
            let (status, object) = match guard(|| conjure::<F>()(this, value)) {
                Ok(Sent::Yielded(item)) => (PYGEN_NEXT, item.into_ptr()),
                Ok(Sent::Returned(result)) => (PYGEN_RETURN, result.into_ptr()),
                Err(Raised) => (PYGEN_ERROR, null_mut()),
            };
            unsafe { answer.write(object) };
            status
        }
        self.async_slots().am_send = Some(send::<T, F>);
        self
    }

    pub fn awaitable<F: Fn(&T) -> Fallible<Ref> + Copy>(mut self, _: F) -> Self {
        self.async_slots().am_await = Some(unary::<T, F>);
        self
    }

    pub fn async_iterator<F: Fn(&T) -> Fallible<Ref> + Copy>(mut self, _next: F) -> Self {
        self.async_slots().am_aiter = Some(ffi::PyObject_SelfIter);
        self.async_slots().am_anext = Some(unary::<T, F>);
        self
    }

    /// `__del__`. It runs with no exception set, and what it raises is reported as unraisable.
    pub fn finalizer<F: Fn(&T) -> Fallible + Copy>(self, _: F) -> Self {
        unsafe extern "C" fn finalize<T: Class, F: Fn(&T) -> Fallible + Copy>(this: Pointer) {
            let (this, pending) = (unsafe { &*this.cast::<T>() }, Raised::pending());
            if let Err(raised) = guard(|| conjure::<F>()(this)) {
                raised.write_unraisable(this.as_object());
            }
            pending.map(Raised::restore);
        }
        self.slots.tp_finalize = Some(finalize::<T, F>);
        self
    }

    pub fn finish(mut self) -> Fallible<&'static Type> {
        self.methods.push(ffi::PyMethodDef::zeroed());
        self.attributes.push(ffi::PyGetSetDef::default());
        self.slots.tp_methods = self.methods.leak().as_mut_ptr();
        self.slots.tp_getset = self.attributes.leak().as_mut_ptr();
        Raised::status(unsafe { ffi::PyType_Ready(self.slots) })?;
        Ok(self.class)
    }
}

static DUNDER_GETTERS: Global<RefCell<Vec<usize>>> = Global::new(RefCell::new(Vec::new()));

impl Type {
    /// Whether it has its own way to get attributes, which does as `object` does for this name.
    pub(super) fn leaves_to_object(&self, name: &Str) -> bool {
        let getter = self.slots().tp_getattro.map_or(0, |getter| getter as usize);
        DUNDER_GETTERS.borrow().contains(&getter)
            && name.as_str().is_some_and(|name| !name.starts_with("__"))
    }
}
