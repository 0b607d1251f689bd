//! What one call instruction remembers of its last callee: which parameter each argument fills.
//!
//! A callee is known by the identity of its code, so a new `__code__` is simply another callee.
//! Defaults are read from the function at each call.

use std::cell::Cell;

use crate::cpython::{Fallible, Ref, Str, Tuple};
use crate::runtime::{Code, Frame, Register, Source};
use crate::vm::operation::Cursor;
use crate::vm::program::{Form, Program};

pub struct CallSite {
    /// A method or NULL, then `self` or the callable, then the arguments.
    pub(super) operands: Box<[Source]>,
    pub(super) keywords: Option<&'static Tuple>,
    /// Each argument after `self`, and its parameter.
    moves: Box<[(Source, Cell<Register>)]>,
    planned_for: Cell<u64>,
    /// Copies of what could be read from the function. The processor can go ahead with these while
    /// it is still checking that the function is the one expected.
    code: Cell<*const Code>,
    entry: Cell<*const ()>,
    /// How many positional arguments there are, if some parameter is left to its default.
    defaults_after: Cell<Option<u32>>,
}

/// Proof that a site's plan is for the callee in hand. It holds until any Python code runs.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a>(&'a CallSite);

#[inline(always)]
fn key(code: &Code, has_receiver: bool) -> u64 {
    code.identity * 2 + u64::from(has_receiver)
}

impl CallSite {
    pub fn new(operands: Box<[Source]>, keywords: Option<&'static Tuple>) -> Box<Self> {
        let moves = operands[2..].iter().map(|&source| (source, Cell::new(Register::new(0))));
        Box::new(Self {
            moves: moves.collect(),
            operands,
            keywords,
            planned_for: Cell::new(0),
            code: Cell::new(std::ptr::null()),
            entry: Cell::new(std::ptr::null()),
            defaults_after: Cell::new(None),
        })
    }

    /// `None` unless each argument fills a parameter of its own, in code that has run before.
    #[inline(always)]
    pub(super) fn plan(&self, code: &Code, has_receiver: bool, form: Form) -> Option<Plan<'_>> {
        if self.planned_for.get() != key(code, has_receiver) {
            std::hint::cold_path();
            self.make_plan(code, has_receiver, form)?;
        }
        Some(Plan(self))
    }

    #[inline(never)]
    fn make_plan(&self, code: &Code, has_receiver: bool, form: Form) -> Option<()> {
        let names = self.keywords.map_or(&[][..], Tuple::items);
        let (by_position, by_name) = self.moves.split_at(self.moves.len() - names.len());
        let (first, parameters) = (usize::from(has_receiver), &code.parameters);
        let given = first + by_position.len();
        let entry =
            Program::existing_entry(code, form).filter(|_| parameters.takes_singly(given))?;
        self.planned_for.set(0);
        for (index, (_, place)) in (first..).zip(by_position) {
            place.set(Register::new(index as u32));
        }
        for (done, keyword) in names.iter().enumerate() {
            let index = parameters.index_of_keyword(keyword.exactly::<Str>()?).ok()??;
            let place = Register::new(index as u32);
            if index < given || by_name[..done].iter().any(|(_, taken)| taken.get() == place) {
                return None;
            }
            by_name[done].1.set(place);
        }
        self.planned_for.set(key(code, has_receiver));
        self.code.set(code);
        self.entry.set(entry.address());
        self.defaults_after
            .set((given + names.len() < parameters.single()).then_some(given as u32));
        Some(())
    }
}

impl<'a> Plan<'a> {
    #[inline(always)]
    pub fn code(self) -> &'a Code {
        // SAFETY: it is the callee's code.
        unsafe { self.0.code.get().as_ref().unwrap_unchecked() }
    }

    #[inline(always)]
    pub fn entry(self) -> Cursor {
        // SAFETY: it was made from a cursor into that code's program.
        unsafe { Cursor::from_address(self.0.entry.get()).unwrap_unchecked() }
    }

    /// Fills the parameters of the callee's new frame.
    #[inline(always)]
    pub fn bind(self, caller: Frame, callee: Frame, receiver: Option<Ref>) -> Fallible {
        if let Some(receiver) = receiver {
            callee.slot(Register::new(0)).fill(receiver);
        }
        for (argument, parameter) in &self.0.moves {
            callee.slot(parameter.get()).fill(caller.take(*argument));
        }
        let Some(given) = self.0.defaults_after.get() else { return Ok(()) };
        std::hint::cold_path();
        fill_defaults(callee, given)
    }
}

#[inline(never)]
fn fill_defaults(callee: Frame, given: u32) -> Fallible {
    callee.code().parameters.fill_defaults(callee.function(), given as usize, callee.variables())
}
