//! How operations name the slots of a frame.

use crate::cpython::{HostFrame, Slot};

/// One slot of a frame, as its offset in bytes from the host's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub(super) u32);

impl Register {
    const SIZE: u32 = size_of::<Slot>() as u32;

    #[inline(always)]
    pub const fn new(index: u32) -> Self {
        Self(size_of::<HostFrame>() as u32 + index * Self::SIZE)
    }

    pub const fn index(self) -> u32 {
        (self.0 - Self::new(0).0) / Self::SIZE
    }

    #[inline(always)]
    pub const fn plus(self, slots: u32) -> Self {
        Self(self.0 + slots * Self::SIZE)
    }

    #[inline(always)]
    pub const fn minus(self, slots: u32) -> Self {
        Self(self.0 - slots * Self::SIZE)
    }
}

/// A register to read an operand from, and whether reading it uses the value up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source(pub(super) u32);

impl Source {
    pub(super) const TEMPORARY: u32 = 1;
    const OVERWRITTEN: u32 = 2;

    /// A variable or a constant, which stays where it is.
    pub const fn kept(register: Register) -> Self {
        Self(register.0)
    }

    /// A value on the stack.
    pub const fn temporary(register: Register) -> Self {
        Self(register.0 | Self::TEMPORARY)
    }

    /// This operand, given where the result goes. A value that is about to be overwritten need not
    /// be discarded first, and if it is a number its object may serve for the result.
    pub fn overwritten_by(self, result: Register) -> Self {
        if self == Self::temporary(result) { Self(result.0 | Self::OVERWRITTEN) } else { self }
    }

    #[inline(always)]
    pub const fn register(self) -> Register {
        Register(self.0 & !(Self::TEMPORARY | Self::OVERWRITTEN))
    }

    #[inline(always)]
    pub const fn is_temporary(self) -> bool {
        self.0 & (Self::TEMPORARY | Self::OVERWRITTEN) != 0
    }
}
