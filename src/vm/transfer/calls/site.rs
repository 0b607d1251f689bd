//! What one call instruction remembers of its last callee: which parameter each argument fills.
//!
//! A callee is known by the identity of its code, so a new `__code__` is simply another callee.
//! Defaults are read from the function at each call.

use std::cell::Cell;
use std::hint::cold_path;

use crate::cpython::{Arguments, Class, Dict, Fallible, Object, Ref, Str, Tuple, likely};
use crate::runtime::{Code, Frame, Function, NewFrame, Register, Source};
use crate::vm::program::{Cursor, Fields, Form, Listed, Program};
use crate::vm::substitutes;

/// An argument, and the parameter that it fills.
type Move = (Source, Cell<Register>);

pub struct CallSite {
    /// A method or NULL, then `self` or the callable, then the arguments.
    pub(super) operands: Box<[Source]>,
    pub(in crate::vm::transfer) keywords: Option<&'static Tuple>,
    /// Each operand on the stack that was loaded straight from a variable, and that variable.
    pub(super) loans: Box<[(Register, Register)]>,
    /// The form that callees start in, if that is always the same.
    form: Option<Form>,
    /// One for each operand but the first two.
    moves: Box<[Move]>,
    planned_for: Cell<u64>,
    /// Copies of what could be read from the function. The processor can go ahead with these while
    /// it is still checking that the function is the one expected.
    code: Cell<*const Code>,
    entry: Cell<*const ()>,
    /// Whether the arguments and the parameters pair off.
    is_exact: Cell<bool>,
    /// Whether the keywords all go to `**kwargs`. Otherwise none does.
    collects_keywords: Cell<bool>,
}

/// Proof that a site's plan is for the callee in hand. It holds until any Python code runs.
#[derive(Clone, Copy)]
pub(super) struct Plan<'a>(&'a CallSite);

#[inline(always)]
fn key(code: &Code, has_receiver: bool) -> u64 {
    code.identity * 2 + u64::from(has_receiver)
}

impl CallSite {
    /// `origins` has the variable that each operand comes straight from, on hosts that lend those.
    pub fn new(
        operands: Box<[Source]>,
        keywords: Option<&'static Tuple>,
        origins: &[Option<Register>],
        form: Option<Form>,
    ) -> Box<Self> {
        let stacked = operands.iter().zip(origins).filter(|(operand, _)| operand.is_temporary());
        let loans = stacked.filter_map(|(operand, &origin)| Some((operand.register(), origin?)));
        let moves = operands[2..].iter().map(|&source| (source, Cell::new(Register::new(0))));
        Box::new(Self {
            moves: moves.collect(),
            loans: loans.collect(),
            form,
            operands,
            keywords,
            planned_for: Cell::new(0),
            code: Cell::new(std::ptr::null()),
            entry: Cell::new(std::ptr::null()),
            is_exact: Cell::new(false),
            collects_keywords: Cell::new(false),
        })
    }

    /// Whether the first operand is the callable, and the second its first argument.
    #[inline(always)]
    pub fn has_receiver(&self, frame: Frame) -> bool {
        !frame.slot(self.operands[0].register()).is_empty()
    }

    /// The operand that is called, and those that it is given.
    #[inline(always)]
    pub fn callable_and_arguments(&self, frame: Frame) -> (Source, &[Source]) {
        let skipped = usize::from(!self.has_receiver(frame));
        (self.operands[skipped], &self.operands[skipped + 1..])
    }

    /// Makes the call through the host, and leaves the operands where they are.
    pub fn call_in_place(
        &self,
        frame: Frame,
        callable: Source,
        arguments: &[Source],
    ) -> Fallible<Ref> {
        let values: Vec<_> = arguments.iter().map(|&argument| frame.read(argument)).collect();
        let arguments = Arguments { values: &values, keywords: self.keywords };
        substitutes::resolve(frame.read(callable)).call_with(arguments)
    }

    /// The register after the places that the operands have on the stack.
    #[inline(always)]
    pub(super) fn end(&self) -> Register {
        self.operands[0].register().plus(self.operands.len() as u32)
    }

    /// The keywords, then the moves of the positional arguments and of the keywords' values.
    #[inline(always)]
    fn parts(&self) -> (&[&Object], &[Move], &[Move]) {
        let names = self.keywords.map_or(&[][..], Tuple::items);
        let (by_position, by_name) = self.moves.split_at(self.moves.len() - names.len());
        (names, by_position, by_name)
    }

    /// `None` leaves a call to the binder: its code has not run before, or it is odd or wrong.
    #[inline(always)]
    pub(super) fn plan(&self, function: &Function, has_receiver: bool) -> Option<Plan<'_>> {
        // SAFETY: planning runs no Python code.
        let code = unsafe { function.peek_code() };
        if !likely(self.planned_for.get() == key(code, has_receiver)) {
            self.make_plan(code, has_receiver)?;
        }
        Some(Plan(self))
    }

    #[inline(never)]
    fn make_plan(&self, code: &Code, has_receiver: bool) -> Option<()> {
        let (names, by_position, by_name) = self.parts();
        let (first, parameters) = (usize::from(has_receiver), &code.parameters);
        let (given, entry) =
            (first + by_position.len(), Program::existing_entry(code, self.form?)?);
        if given > parameters.positional && !parameters.collects_positional {
            return None;
        }
        self.planned_for.set(0);
        for (index, (_, place)) in (first..).zip(by_position) {
            place.set(Register::new(index as u32));
        }
        let mut collected = 0;
        for (done, keyword) in names.iter().enumerate() {
            let Some(index) = parameters.index_of_keyword(keyword.exactly::<Str>()?).ok()? else {
                collected += 1;
                continue;
            };
            let place = Register::new(index as u32);
            let is_taken = by_name[..done].iter().any(|(_, taken)| taken.get() == place);
            if index < given.min(parameters.positional) || is_taken {
                return None;
            }
            by_name[done].1.set(place);
        }
        if collected > 0 && (collected < names.len() || !parameters.collects_keywords) {
            return None;
        }
        self.planned_for.set(key(code, has_receiver));
        self.code.set(code);
        self.entry.set(entry.address());
        self.is_exact
            .set(parameters.takes_singly(given) && given + names.len() == parameters.single());
        self.collects_keywords.set(collected > 0);
        Some(())
    }

    /// Binds when there are defaults to fill in or arguments to collect. The plan is read before
    /// anything is allocated, as that can run the collector, and so this site again.
    #[inline(never)]
    fn bind_inexactly(&self, caller: Frame, callee: Frame, mut receiver: Option<Ref>) -> Fallible {
        let (parameters, slots) = (&callee.code().parameters, callee.variables());
        let (names, by_position, by_name) = self.parts();
        let first = receiver.take_if(|_| parameters.positional > 0).map(|it| slots[0].fill(it));
        let first = usize::from(first.is_some());
        let (taken, surplus) =
            by_position.split_at(by_position.len().min(parameters.positional - first));
        let (named, collected) =
            if self.collects_keywords.get() { (&[][..], by_name) } else { (by_name, &[][..]) };
        make_moves(taken, caller, callee);
        make_moves(named, caller, callee);
        if parameters.collects_positional {
            let mut arguments = surplus.iter().map(|&(argument, _)| caller.take(argument));
            let count = usize::from(receiver.is_some()) + surplus.len();
            let items = (0..count)
                .map(|_| receiver.take().or_else(|| arguments.next()).expect("they were counted"));
            slots[parameters.single()].fill(Tuple::new(items)?.erase());
        }
        if parameters.collects_keywords {
            let dict = Dict::new()?;
            for (name, &(argument, _)) in names.iter().zip(collected) {
                dict.set(name, &caller.take(argument))?;
            }
            slots[parameters.count() - 1].fill(dict.erase());
        }
        parameters.fill_defaults(callee.function(), first + taken.len(), slots)
    }
}

#[inline(always)]
fn make_moves(moves: &[Move], caller: Frame, callee: Frame) {
    for (argument, parameter) in moves {
        callee.slot(parameter.get()).fill(caller.take(*argument));
    }
}

impl Plan<'_> {
    /// Makes the callee's frame and fills it. Gives that and its first operation.
    #[inline(always)]
    pub fn prepare(
        self,
        caller: Frame,
        function: Ref<Function>,
        receiver: Option<Ref>,
    ) -> Fallible<(NewFrame, Cursor)> {
        let Self(site) = self;
        // SAFETY: they are the function's code, and a place in its program.
        let (code, entry) = unsafe {
            (site.code.get().as_ref().unwrap_unchecked(), Cursor::from_address(site.entry.get()))
        };
        let callee = NewFrame::with_code(function, code.to_ref())?;
        if site.is_exact.get() {
            if let Some(receiver) = receiver {
                callee.slot(Register::new(0)).fill(receiver);
            }
            make_moves(&site.moves, caller, *callee);
        } else {
            cold_path();
            site.bind_inexactly(caller, *callee, receiver)?;
        }
        Ok((callee, entry))
    }
}

impl Listed for CallSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        self.operands[2..].list("arguments", fields);
        self.keywords.inspect(|&names| names.as_object().list("keywords", fields));
    }
}
