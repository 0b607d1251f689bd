//! The second operand of an operation: in a register, or a small int that is known in advance.

use crate::cpython::{Float, Int, Object, Ref};
use crate::runtime::{Frame, Source};
use crate::vm::program::{Fields, Listed};

pub trait Operand: Copy {
    /// Borrows the value. The borrow must end before any Python code can run.
    fn read<'a>(self, frame: Frame) -> &'a Object;
    fn take(self, frame: Frame) -> Ref;
    /// Takes an operand that was only read, if it is a value on the stack that must now go.
    fn take_temporary(self, frame: Frame) -> Option<Ref>;
    /// The value, if it is an int of one digit.
    fn small_int(self, frame: Frame) -> Option<Number<Self, i64>>;
    fn float(self, frame: Frame) -> Option<Number<Self, f64>>;
}

/// An operand that has just been found to be a number, and so can be dropped in a quicker way.
pub struct Number<O, T> {
    operand: O,
    pub value: T,
}

impl<O: Operand> Number<O, i64> {
    #[inline(always)]
    pub fn use_up(self, frame: Frame) {
        if let Some(int) = self.operand.take_temporary(frame) {
            // SAFETY: only a small int is given this type.
            unsafe { Int::drop_small(int) };
        }
    }
}

impl<O: Operand> Number<O, f64> {
    #[inline(always)]
    pub fn use_up(self, frame: Frame) {
        if let Some(float) = self.operand.take_temporary(frame) {
            // SAFETY: only a float is given this type, or a constant, which is no temporary.
            unsafe { Float::drop(float) };
        }
    }
}

impl Operand for Source {
    #[inline(always)]
    fn read<'a>(self, frame: Frame) -> &'a Object {
        frame.read(self)
    }

    #[inline(always)]
    fn take(self, frame: Frame) -> Ref {
        frame.take(self)
    }

    #[inline(always)]
    fn small_int(self, frame: Frame) -> Option<Number<Self, i64>> {
        Int::read_small(frame.read(self)).map(|value| Number { operand: self, value })
    }

    #[inline(always)]
    fn float(self, frame: Frame) -> Option<Number<Self, f64>> {
        Float::read_usual(frame.read(self)).map(|value| Number { operand: self, value })
    }

    #[inline(always)]
    fn take_temporary(self, frame: Frame) -> Option<Ref> {
        frame.take_temporary(self)
    }
}

/// A constant that is an int of one digit.
#[derive(Clone, Copy)]
pub struct KnownInt {
    pub value: i32,
    pub index: u32,
}

impl KnownInt {
    pub fn new(constant: &Object, index: u32) -> Option<Self> {
        Int::read_small(constant).map(|value| Self { value: value as i32, index })
    }
}

impl Operand for KnownInt {
    #[inline(always)]
    fn read<'a>(self, frame: Frame) -> &'a Object {
        frame.code().constant(self.index)
    }

    #[inline(always)]
    fn take(self, frame: Frame) -> Ref {
        self.read(frame).owned()
    }

    #[inline(always)]
    fn small_int(self, _: Frame) -> Option<Number<Self, i64>> {
        Some(Number { operand: self, value: self.value.into() })
    }

    #[inline(always)]
    fn float(self, _: Frame) -> Option<Number<Self, f64>> {
        Some(Number { operand: self, value: self.value.into() })
    }

    #[inline(always)]
    fn take_temporary(self, _: Frame) -> Option<Ref> {
        None
    }
}

impl Listed for KnownInt {
    fn list(&self, label: &str, fields: &mut Fields<'_>) {
        fields.add(label, self.value);
    }
}
