//! Programs: the operations that are derived from a code object, at their first use.
//!
//! One code object can have several programs, each in another *form*. They all do the same, and a
//! running frame can pass from one to another between any two operations.

mod cursor;
mod edges;
mod listing;
mod lower;
mod operation;
mod stack_map;

pub use cursor::{Cursor, Target};
pub use edges::Edge;
pub use listing::{Fields, Listed, listing};
pub use operation::{Action, Binary, Operation};
use stack_map::StackMap;

use crate::bytecode::flags::code::SUSPENDS;
use crate::cpython::Fallible;
use crate::runtime::{Code, FORM_COUNT};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The fastest, for a frame that nobody is interested in.
    Plain,
    /// Counts its instructions, and can stop before any of them.
    Metered,
    /// For a frame that the host takes an interest in. It reports to tools, and polls where
    /// it starts and resumes.
    Watched,
    /// As `Watched`, with each instruction on its own. A meter can count them.
    Stepwise,
    /// The plain form with a gate before each operation, for code that has run much.
    Hot,
}

impl Form {
    /// Whether it has operations that report to tools.
    pub fn reports(self) -> bool {
        matches!(self, Self::Watched | Self::Stepwise)
    }

    pub const ALL: [Self; FORM_COUNT] =
        [Self::Plain, Self::Metered, Self::Watched, Self::Stepwise, Self::Hot];

    /// How many of its operations there are for each that lowering made.
    #[inline(always)]
    fn stride(self) -> usize {
        if self == Self::Hot { 2 } else { 1 }
    }
}

pub struct Program {
    pub form: Form,
    pub operations: Box<[Operation]>,
    /// For each instruction that a frame can arrive at from afar, its first operation.
    starts: Box<[u32]>,
    /// In the metered form: for each instruction, the operation that runs it alone, and how many
    /// steps are paid for after it in its block.
    steps: Box<[(u32, u32)]>,
    map: StackMap,
}

/// In `Program::starts`, an instruction that is part of an earlier one's operation.
const NO_START: u32 = u32::MAX;

impl Program {
    #[inline(always)]
    pub fn of(code: &Code, form: Form) -> Fallible<&Self> {
        Self::existing(code, form).map_or_else(|| Self::derive(code, form), Ok)
    }

    #[inline(always)]
    pub fn existing(code: &Code, form: Form) -> Option<&Self> {
        let kept = code.programs[form as usize].get()?;
        // SAFETY: only `derive` fills these places.
        Some(unsafe { &*std::ptr::from_ref(&**kept).cast() })
    }

    #[cold]
    fn derive(code: &Code, form: Form) -> Fallible<&Self> {
        // A generator is suspended in its plain form, at a moment when nothing may fail.
        if form == Form::Metered && code.has_flag(SUSPENDS) {
            Self::of(code, Form::Plain)?;
        }
        let lowered = code.within_memory(|| match form {
            Form::Hot => lower::lower(code, Form::Plain).map(Self::with_gates),
            _ => lower::lower(code, form),
        })?;
        // Lowering may let in another thread that does the same.
        _ = code.programs[form as usize].set(Box::new(lowered));
        let program = Self::of(code, form)?;
        code.entries[form as usize].set(program.at(0).address());
        Ok(program)
    }

    fn with_gates(self) -> Self {
        let guard = |mut operation: Operation| {
            operation.action.double_distances();
            let (entry, code, watcher) = Default::default();
            let gate = Action::Gate { entry, code, watcher };
            [Operation { action: gate, position: operation.position }, operation]
        };
        let operations = self.operations.into_iter().flat_map(guard).collect();
        Self { form: Form::Hot, operations, ..self }
    }

    /// The program that frames start in when nobody is interested in them: the plain or the hot.
    pub fn usual(code: &Code) -> Fallible<&Self> {
        let is_hot = |hot: &&Self| Self::existing_entry(code, Form::Plain) == Some(hot.at(0));
        Self::existing(code, Form::Hot)
            .filter(is_hot)
            .map_or_else(|| Self::of(code, Form::Plain), Ok)
    }

    /// Makes this program of the code the usual one.
    pub fn make_usual(&self, code: &Code) {
        code.entries[Form::Plain as usize].set(self.at(0).address());
    }

    /// The number that lowering gave to an operation. A gate has that of the one after it.
    #[inline]
    pub fn number_of(&self, cursor: Cursor) -> Option<u32> {
        cursor.index_in(&self.operations).map(|index| (index / self.form.stride()) as u32)
    }

    /// The program that a frame of this code is running, given one of its operations.
    pub fn around(code: &Code, cursor: Cursor) -> &Self {
        let mut programs = Form::ALL.into_iter().filter_map(|form| Self::existing(code, form));
        let found = programs.find(|program| cursor.index_in(&program.operations).is_some());
        found.expect("a frame runs one of its code's programs")
    }

    /// The first operation, if the program has been derived.
    #[inline(always)]
    pub fn existing_entry(code: &Code, form: Form) -> Option<Cursor> {
        let address = code.entries[form as usize].get();
        // SAFETY: only `derive` fills these places, and the code keeps the program.
        (!address.is_null()).then(|| unsafe { Cursor::from_address(address) })
    }

    #[inline(always)]
    pub fn entry(code: &Code, form: Form) -> Fallible<Cursor> {
        match Self::existing_entry(code, form) {
            Some(entry) => Ok(entry),
            None => Self::of(code, form).map(|program| program.at(0)),
        }
    }

    /// The operation with this number, or its gate.
    #[inline(always)]
    pub fn at(&self, operation: u32) -> Cursor {
        Cursor::new(&self.operations, operation as usize * self.form.stride())
    }

    /// Where to go on at a jump target or a handler, or after a yield in any form but the plain.
    #[inline(always)]
    pub fn start_of(&self, instruction: u32) -> Cursor {
        self.at(self.starts[instruction as usize])
    }

    /// The operation that suspends the frame at this instruction, if it is one that does.
    pub fn suspension_at(&self, instruction: u32) -> Option<Cursor> {
        let start = *self.starts.get(instruction as usize)?;
        let mut operations = (start..).zip(self.operations.get(start as usize..)?);
        let (index, found) =
            operations.find(|(_, one)| !matches!(one.action, Action::Load { .. }))?;
        let suspends =
            matches!(found.action, Action::Yield { .. } | Action::ReturnGenerator { .. });
        suspends.then(|| self.at(index))
    }

    /// In the metered form, the operation that runs this instruction alone.
    pub fn single(&self, instruction: u32) -> Cursor {
        self.at(self.steps[instruction as usize].0)
    }

    /// How many steps were paid for in advance and not taken, when `instruction` failed at `cursor`.
    pub fn unspent(&self, cursor: Cursor, instruction: u32) -> u32 {
        if self.is_in_whole_block(cursor) { self.steps[instruction as usize].1 } else { 0 }
    }

    /// In the metered form, whether this is in the copy of a block that is paid for in advance.
    pub fn is_in_whole_block(&self, cursor: Cursor) -> bool {
        // The second copy starts with the `Step` of the first instruction, which can raise too.
        let both = self.steps.first().zip(cursor.index_in(&self.operations));
        both.is_some_and(|(&(first, _), index)| index + 1 < first as usize)
    }
}
