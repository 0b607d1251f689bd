//! A code object's operations, derived at its first call and kept as long as it lives.

mod lower;
pub mod operation;

use crate::cpython::Fallible;
use crate::runtime::Code;
use crate::vm::program::operation::{Cursor, Operation};
use crate::vm::supervise::meter::{HAS_METERS, Meter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// Counts its instructions, and can stop before any of them.
    Metered,
}

impl Form {
    #[inline(always)]
    pub fn of(meter: Option<&Meter<'_>>) -> Self {
        if HAS_METERS && meter.is_some() { Self::Metered } else { Self::Plain }
    }
}

pub struct Program {
    pub(in crate::vm) operations: Box<[Operation]>,
    /// For each instruction that control can arrive at from afar, its first operation. In the
    /// metered form that is any instruction; in the plain form, jump targets, handlers and yields.
    pub(in crate::vm) starts: Box<[u32]>,
    /// In the metered form: for each instruction, its `Step` and how many follow it in its block.
    pub(in crate::vm) steps: Box<[(u32, u32)]>,
}

impl Program {
    #[inline(always)]
    pub fn of(code: &Code, form: Form) -> Fallible<&Self> {
        let Some(kept) = code.programs[form as usize].get() else {
            return Self::derive(code, form);
        };
        // SAFETY: only `derive` fills these places.
        Ok(unsafe { &*std::ptr::from_ref(&**kept).cast() })
    }

    #[cold]
    fn derive(code: &Code, form: Form) -> Fallible<&Self> {
        // Lowering may let in another thread that does the same.
        _ = code.programs[form as usize].set(Box::new(lower::lower(code, form)?));
        let program = Self::of(code, form)?;
        code.entries[form as usize].set(program.at(0).address());
        Ok(program)
    }

    /// The first operation, if the program has been derived.
    #[inline(always)]
    pub fn existing_entry(code: &Code, form: Form) -> Option<Cursor> {
        Cursor::from_address(code.entries[form as usize].get())
    }

    #[inline(always)]
    pub fn entry(code: &Code, form: Form) -> Fallible<Cursor> {
        match Self::existing_entry(code, form) {
            Some(entry) => Ok(entry),
            None => Self::of(code, form).map(|program| program.at(0)),
        }
    }

    #[inline(always)]
    fn at(&self, operation: u32) -> Cursor {
        Cursor::new(&self.operations, operation as usize)
    }

    #[inline(always)]
    pub fn start_of(&self, instruction: u32) -> Cursor {
        self.at(self.starts[instruction as usize])
    }

    /// In the metered form, the operation that runs this instruction alone.
    pub fn single(&self, instruction: u32) -> Cursor {
        self.at(self.steps[instruction as usize].0 + 1)
    }

    /// How many steps were paid for in advance and not taken, when `instruction` failed at `cursor`.
    pub fn unspent(&self, cursor: Cursor, instruction: u32) -> u32 {
        let prepaid = self.steps.first().is_some_and(|&(first, _)| cursor < self.at(first));
        if prepaid { self.steps[instruction as usize].1 } else { 0 }
    }
}
