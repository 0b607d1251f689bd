//! Mutable places that the GIL protects: statics, lazily made values and the fields of objects.

use std::cell::{OnceCell, UnsafeCell};
use std::ops::Deref;

use super::{Class, Fallible, Object, Ref};

/// A static that is only touched with the GIL held.
#[repr(transparent)]
pub struct Global<T>(T);

// SAFETY: the GIL serialises every access, and free-threaded builds are refused.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub const fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Global<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A static that is made at first use and kept for ever.
pub struct Lazy<T = Ref>(Global<OnceCell<T>>);

impl<T> Lazy<T> {
    pub const fn new() -> Self {
        Self(Global::new(OnceCell::new()))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// `make` may let other threads in. If one of them finishes first, its value is kept.
    #[inline]
    pub fn get_or_make(&self, make: impl FnOnce() -> Fallible<T>) -> Fallible<&T> {
        match self.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.0.get_or_init(|| value)),
        }
    }
}

/// A replaceable owned reference, which may be empty.
#[repr(transparent)]
pub struct Field<T: Class = Object>(UnsafeCell<Option<Ref<T>>>);

impl<T: Class> Field<T> {
    #[inline(always)]
    pub const fn new(value: Option<Ref<T>>) -> Self {
        Self(UnsafeCell::new(value))
    }

    /// Borrows the value without counting a reference.
    ///
    /// # Safety
    /// The borrow must end before the field can change, as it can whenever Python code runs.
    #[inline(always)]
    pub unsafe fn peek(&self) -> Option<&T> {
        unsafe { (*self.0.get()).as_deref() }
    }

    #[inline(always)]
    pub fn holds(&self, value: &Object) -> bool {
        unsafe { self.peek() }.is_some_and(|held| held.as_object().is(value))
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Ref<T>> {
        unsafe { self.peek() }.map(T::to_ref)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        // SAFETY: the borrow ends at once.
        unsafe { (*self.0.get()).is_none() }
    }

    pub fn get_or_none(&self) -> Ref {
        unsafe { self.peek() }.map_or(super::none(), T::as_object).owned()
    }

    #[inline(always)]
    pub fn replace(&self, value: Option<Ref<T>>) -> Option<Ref<T>> {
        // SAFETY: no borrow of the field outlives a method.
        unsafe { self.0.get().replace(value) }
    }

    /// The old value is dropped after the new one is in place, as its finalizer may look here.
    #[inline(always)]
    pub fn set(&self, value: Option<Ref<T>>) {
        drop(self.replace(value));
    }

    /// Stores into a field that is known to be empty. Anything that it did hold is leaked.
    #[inline(always)]
    pub fn fill(&self, value: Ref<T>) {
        debug_assert!(self.is_empty(), "a field is filled twice");
        std::mem::forget(self.replace(Some(value)));
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Ref<T>> {
        self.replace(None)
    }

    /// Moves the value out. Only a debug build takes the time to empty the field.
    ///
    /// # Safety
    /// The field must be full, and nothing but `fill` may be done to it next.
    #[inline(always)]
    pub unsafe fn vacate(&self) -> Ref<T> {
        if cfg!(debug_assertions) {
            return self.take().expect("a field that is vacated is full");
        }
        unsafe { self.0.get().read().unwrap_unchecked() }
    }
}

impl<T: Class> Default for Field<T> {
    #[inline(always)]
    fn default() -> Self {
        Self::new(None)
    }
}
