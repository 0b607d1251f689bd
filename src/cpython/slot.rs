//! One slot of a frame, in the form that the host reads and writes through `f_locals`.

use std::cell::Cell;

use super::{Class, Object, Ref, version};

/// Later hosts tag the immortal objects that they store, and an empty slot is a tagged null.
const TAG: usize = version::TAGS_SLOTS as usize;

/// An owned reference, or empty.
#[repr(transparent)]
pub struct Slot(Cell<usize>);

impl Slot {
    #[inline(always)]
    pub const fn empty() -> Self {
        Self(Cell::new(TAG))
    }

    /// Borrows the value without counting a reference.
    ///
    /// # Safety
    /// The borrow must end before the slot can change. Python code can change a variable's slot,
    /// through `f_locals`, but not one on the stack.
    #[inline(always)]
    pub unsafe fn peek(&self) -> Option<&Object> {
        unsafe { Object::from_ptr((self.0.get() & !TAG) as *mut _) }
    }

    #[inline(always)]
    pub fn holds(&self, value: &Object) -> bool {
        self.0.get() & !TAG == value.as_ptr() as usize
    }

    /// Whether both hold one object, or both are empty.
    #[inline(always)]
    pub fn matches(&self, other: &Self) -> bool {
        self.0.get() & !TAG == other.0.get() & !TAG
    }

    #[inline(always)]
    pub fn get(&self) -> Option<Ref> {
        unsafe { self.peek() }.map(Object::to_ref)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.get() == TAG
    }

    #[inline(always)]
    pub fn replace(&self, value: Option<Ref>) -> Option<Ref> {
        let old = self.0.replace(value.map_or(TAG, |value| value.into_ptr() as usize));
        // SAFETY: the slot's reference passes to the result.
        unsafe { Ref::from_result((old & !TAG) as *mut _).ok() }
    }

    #[inline(always)]
    pub fn take(&self) -> Option<Ref> {
        self.replace(None)
    }

    #[inline(always)]
    pub fn set(&self, value: Ref) {
        if let Some(old) = self.replace(Some(value)) {
            old.close();
        }
    }

    /// Stores into a slot that is known to be empty. Anything that it did hold is leaked.
    #[inline(always)]
    pub fn fill(&self, value: Ref) {
        debug_assert!(self.is_empty(), "a slot is filled twice");
        self.0.set(value.into_ptr() as usize);
    }

    #[inline(always)]
    pub fn clear(&self) {
        if let Some(old) = self.take() {
            old.close();
        }
    }

    pub fn swap(&self, other: &Self) {
        self.0.swap(&other.0);
    }

    /// Views slots as the array that vectorcall takes.
    ///
    /// # Safety
    /// Each slot must be full, and written only by the VM, so that none is tagged.
    #[inline(always)]
    pub unsafe fn as_objects(slots: &[Self]) -> &[&Object] {
        unsafe { std::slice::from_raw_parts(slots.as_ptr().cast(), slots.len()) }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.clear();
    }
}
