//! Places in a program, and the distances between them.

use std::ptr::NonNull;

use super::{Action, Operation};

/// The distance in bytes from the operation after a jump to the one that it goes to.
#[derive(Clone, Copy)]
pub struct Target(i32);

impl Target {
    pub const NEXT: Self = Self(0);

    pub fn between(jump: usize, target: usize) -> Self {
        Self((target as i32 - jump as i32 - 1) * size_of::<Operation>() as i32)
    }

    pub(super) fn doubled(self) -> Self {
        Self(2 * self.0)
    }

    /// The index of the operation that it leads to, from the jump with this index.
    pub fn from(self, jump: usize) -> usize {
        (jump as i32 + 1 + self.0 / size_of::<Operation>() as i32) as usize
    }
}

/// A place in a program. Only a frame of the program's code may hold one, as that keeps it alive.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Cursor(NonNull<Operation>);

impl Cursor {
    pub fn new(operations: &[Operation], index: usize) -> Self {
        assert!(index < operations.len());
        // SAFETY: the index was checked.
        Self(unsafe { NonNull::from(operations).cast().add(index) })
    }

    /// Reads back a cursor that was kept as a plain address.
    ///
    /// # Safety
    /// It must come from `address`, and its program must still be alive.
    #[inline(always)]
    pub unsafe fn from_address(address: *const ()) -> Self {
        debug_assert!(!address.is_null());
        // SAFETY: a cursor's address is not null.
        Self(unsafe { NonNull::new_unchecked(address.cast_mut().cast()) })
    }

    /// The index among these operations, if it is in them.
    pub fn index_in(self, operations: &[Operation]) -> Option<usize> {
        let offset = self.0.addr().get().wrapping_sub(operations.as_ptr().addr());
        Some(offset / size_of::<Operation>()).filter(|&index| index < operations.len())
    }

    #[inline(always)]
    pub fn address(self) -> *const () {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn operation<'a>(self) -> &'a Operation {
        // SAFETY: control never leaves a verified body, so neither does a cursor that follows it.
        unsafe { self.0.as_ref() }
    }

    #[inline(always)]
    pub fn following(self) -> Self {
        self.jump(Target::between(0, 2))
    }

    #[inline(always)]
    pub fn preceding(self) -> Self {
        self.jump(Target::between(0, 0))
    }

    /// The operation that a gate comes before, or else this one.
    #[inline(always)]
    pub fn past_gate(self) -> Self {
        if matches!(self.operation().action, Action::Gate { .. }) { self.following() } else { self }
    }

    /// Moves by a jump's distance. The place before the first operation can be named, but not read.
    #[inline(always)]
    pub fn jump(self, target: Target) -> Self {
        // SAFETY: a program is never that near to address zero.
        Self(unsafe {
            NonNull::new_unchecked(self.0.as_ptr().wrapping_byte_offset(target.0 as isize))
        })
    }
}
