//! Ownership as a type: `&Object` is a borrowed reference and `Ref` is an owned one.

use std::cell::UnsafeCell;
use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use pyo3::ffi;

use super::{Fallible, Raised, Spares, Type, count, likely};

/// Any Python object. It only exists behind a reference.
#[repr(transparent)]
pub struct Object(UnsafeCell<ffi::PyObject>);

/// A Rust view of the objects of one Python class.
///
/// # Safety
/// Every instance of `class()` must be laid out as `Self`, which must start with an object header.
pub unsafe trait Class: Sized {
    const MAY_BE_IMMORTAL: bool = true;

    fn class() -> &'static Type;

    #[inline(always)]
    fn as_object(&self) -> &Object {
        // SAFETY: the trait promises that the header comes first.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// A new owned reference to this object.
    #[inline(always)]
    fn to_ref(&self) -> Ref<Self> {
        // SAFETY: a borrowed object is alive, and the new count belongs to the result.
        unsafe { self.as_object().change_count(1, Self::MAY_BE_IMMORTAL) };
        Ref(NonNull::from(self))
    }
}

/// Declares the view of one of the host's classes.
macro_rules! host_class {
    ($view:ty, $type_object:expr $(, $constant:item)?) => {
        // SAFETY: the view is declared to mirror that class's layout.
        unsafe impl $crate::cpython::Class for $view {
            $($constant)?

            #[inline(always)]
            fn class() -> &'static $crate::cpython::Type {
                // SAFETY: the host's static types live for ever.
                unsafe { &*(&raw const $type_object).cast() }
            }
        }

        impl std::ops::Deref for $view {
            type Target = $crate::cpython::Object;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                $crate::cpython::Class::as_object(self)
            }
        }
    };
}
pub(super) use host_class;

// SAFETY: every object starts with the header.
unsafe impl Class for Object {
    fn class() -> &'static Type {
        super::host_type!(PyBaseObject_Type)
    }
}

impl Object {
    /// # Safety
    /// `pointer` must be null or an object that stays alive for `'a`.
    #[inline(always)]
    pub unsafe fn from_ptr<'a>(pointer: *mut ffi::PyObject) -> Option<&'a Self> {
        unsafe { pointer.cast::<Self>().as_ref() }
    }

    #[inline(always)]
    pub fn as_ptr(&self) -> *mut ffi::PyObject {
        self.0.get()
    }

    /// A new owned reference that forgets the object's class.
    #[inline(always)]
    pub fn owned(&self) -> Ref {
        self.to_ref()
    }

    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.is(super::none())
    }

    /// This object, unless it is `None`.
    pub fn unless_none(&self) -> Option<&Self> {
        (!self.is_none()).then_some(self)
    }

    #[inline(always)]
    pub fn type_of(&self) -> &Type {
        // SAFETY: an object keeps its type alive.
        unsafe { &*(*self.as_ptr()).ob_type.cast() }
    }

    /// This object as a `T`, if that is exactly its class.
    #[inline(always)]
    pub fn exactly<T: Class>(&self) -> Option<&T> {
        // SAFETY: the class was checked.
        self.type_of().is(T::class()).then(|| unsafe { self.assume() })
    }

    /// As `exactly`, where anything else is rare.
    #[inline(always)]
    pub fn usually<T: Class>(&self) -> Option<&T> {
        // SAFETY: the class was checked.
        likely(self.type_of().is(T::class())).then(|| unsafe { self.assume() })
    }

    /// This object as a `T`, if it is one or of a subclass.
    #[inline]
    pub fn cast<T: Class>(&self) -> Option<&T> {
        // SAFETY: a subclass extends its base's layout.
        self.has_type(T::class()).then(|| unsafe { self.assume() })
    }

    /// This object as a class, if it is one.
    #[inline(always)]
    pub fn as_type(&self) -> Option<&Type> {
        // SAFETY: a metaclass extends the layout of `type`.
        self.type_of().is_metaclass().then(|| unsafe { self.assume() })
    }

    /// This object as a `T`, where anything else means that the bytecode is damaged.
    #[inline]
    pub fn expect<T: Class>(&self) -> Fallible<&T> {
        self.cast().ok_or_else(|| self.unexpected(T::class()))
    }

    #[cold]
    fn unexpected(&self, wanted: &Type) -> Raised {
        super::raise!(SystemError, "expected {}, found {}", wanted.name(), self.type_name())
    }

    /// # Safety
    /// The object must be an instance of `T`'s class.
    #[inline(always)]
    pub unsafe fn assume<T: Class>(&self) -> &T {
        unsafe { &*self.as_ptr().cast() }
    }

    #[inline]
    pub fn has_type(&self, class: &Type) -> bool {
        self.type_of().is(class) || self.type_of().is_subclass_of(class)
    }

    /// Whether Python code can give this object other special methods.
    #[inline(always)]
    pub fn may_change_class(&self) -> bool {
        self.type_of().is_mutable() || self.exactly::<super::Module>().is_some()
    }

    /// The collector stops following its references, so all that it holds stays alive.
    pub fn hide_from_collector(&self) {
        // SAFETY: only an object that is tracked is untracked.
        unsafe {
            if ffi::PyObject_GC_IsTracked(self.as_ptr()) != 0 {
                ffi::PyObject_GC_UnTrack(self.as_ptr().cast());
            }
        }
    }

    pub fn type_name(&self) -> String {
        self.type_of().name()
    }
}

/// An owned reference. Dropping it may run any Python code.
#[repr(transparent)]
pub struct Ref<T: Class = Object>(NonNull<T>);

impl<T: Class> Ref<T> {
    /// Takes over what a C API function returned: a new reference, or null with an exception set.
    ///
    /// # Safety
    /// `pointer` must be null or an owned reference to a `T`.
    #[inline(always)]
    pub unsafe fn from_result(pointer: *mut ffi::PyObject) -> Fallible<Self> {
        NonNull::new(pointer.cast()).map(Self).ok_or(Raised)
    }

    /// Gives the reference away, to a C API function that steals it.
    #[inline(always)]
    pub fn into_ptr(self) -> *mut ffi::PyObject {
        ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// The same reference, forgetting its class.
    #[inline(always)]
    pub fn erase(self) -> Ref {
        Ref(ManuallyDrop::new(self).0.cast())
    }

    /// `drop`, but inlined even on a path that the optimiser takes to be rare.
    #[inline(always)]
    pub fn close(self) {
        // SAFETY: the reference is not used again.
        unsafe { ManuallyDrop::new(self).give_up() };
    }

    /// # Safety
    /// The reference must not be used again.
    #[inline(always)]
    unsafe fn give_up(&self) {
        let object = T::as_object(self);
        // SAFETY: one unit of the count is ours.
        unsafe {
            if object.change_count(-1, T::MAY_BE_IMMORTAL) == 0 {
                cold_path();
                count::release(object);
            }
        }
    }

    /// Keeps the object alive for ever.
    pub fn leak(self) -> &'static T {
        // SAFETY: the count is never given back.
        unsafe { &*self.into_ptr().cast() }
    }
}

impl Ref {
    #[inline(always)]
    pub fn borrow_all(all: &[Self]) -> &[&Object] {
        // SAFETY: both are pointers to live objects.
        unsafe { std::slice::from_raw_parts(all.as_ptr().cast(), all.len()) }
    }

    /// The same reference as a `T`, where anything else means that the bytecode is damaged.
    #[inline]
    pub fn into_expected<T: Class>(self) -> Fallible<Ref<T>> {
        self.expect::<T>()?;
        Ok(Ref(ManuallyDrop::new(self).0.cast()))
    }

    /// The same reference as a `T` if that is exactly its class, and otherwise as it is.
    #[inline(always)]
    pub fn into_exactly<T: Class>(self) -> Result<Ref<T>, Self> {
        if self.exactly::<T>().is_some() { Ok(self.into_known()) } else { Err(self) }
    }

    /// The same reference as a `T`, which the caller has just seen to be exactly its class.
    #[inline(always)]
    pub fn into_known<T: Class>(self) -> Ref<T> {
        assert!(self.exactly::<T>().is_some());
        Ref(ManuallyDrop::new(self).0.cast())
    }

    /// # Safety
    /// The object must be an instance of `T`'s class.
    #[inline(always)]
    pub unsafe fn assume_class<T: Class>(self) -> Ref<T> {
        Ref(ManuallyDrop::new(self).0.cast())
    }

    /// Drops a number without a call.
    ///
    /// # Safety
    /// `spares` must be those of its kind.
    #[inline(always)]
    pub(super) unsafe fn recycle(self, spares: &Spares) {
        if self.is_unique() && unsafe { spares.keep(&self) } {
            std::mem::forget(self);
        } else {
            self.close();
        }
    }
}

impl<T: Class> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this reference keeps the object alive.
        unsafe { self.0.as_ref() }
    }
}

impl<T: Class> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        T::to_ref(self)
    }
}

impl<T: Class> Drop for Ref<T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this is its last use.
        unsafe { self.give_up() };
    }
}
