//! One call instruction, and how its arguments pass straight into the callee's frame.

use std::cell::Cell;

use super::invocation::with_arguments;
use super::ways::{self, Way};
use crate::cpython::{Arguments, Dict, Fallible, Object, Ref, Str, Tuple, likely};
use crate::runtime::{Code, Frame, Register, Source};
use crate::vm::program::{Fields, Listed};
use crate::vm::substitutes;

pub struct CallSite {
    /// A method or NULL, then `self` or the callable, then the arguments.
    pub operands: Box<[Source]>,
    pub(super) keywords: Option<Box<Keywords>>,
    /// For a callable that is not a VM function.
    pub(super) way: Cell<Way>,
    /// Each operand on the stack that was loaded straight from a variable, and that variable.
    pub loans: Box<[(Register, Register)]>,
}

/// A call's keywords, and a plan of which parameter each fills in the last callee.
///
/// A callee is known by the identity of its code, so a new `__code__` is simply another callee.
pub(super) struct Keywords {
    names: &'static Tuple,
    /// That identity, and the number of positional arguments.
    planned_for: Cell<(u64, usize)>,
    places: Box<[Cell<Register>]>,
    /// A bit for each keyword that goes to `**kwargs`.
    collected: Cell<u64>,
}

impl CallSite {
    /// `origins` has the variable that each operand comes straight from, on hosts that lend those.
    pub fn new(
        operands: Box<[Source]>,
        names: Option<&'static Tuple>,
        origins: &[Option<Register>],
    ) -> Box<Self> {
        let stacked = operands.iter().zip(origins).filter(|(operand, _)| operand.is_temporary());
        let loans = stacked.filter_map(|(operand, &origin)| Some((operand.register(), origin?)));
        Box::new(Self {
            loans: loans.collect(),
            operands,
            keywords: names.map(Keywords::new),
            way: Cell::new(ways::choose),
        })
    }

    #[inline(always)]
    pub fn keywords(&self) -> Option<&'static Tuple> {
        self.keywords.as_ref().map(|keywords| keywords.names)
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
        let arguments = Arguments { values: &values, keywords: self.keywords() };
        substitutes::resolve(frame.read(callable)).call_with(arguments)
    }

    /// The register after the places that the operands have on the stack.
    #[inline(always)]
    pub(super) fn end(&self) -> Register {
        self.operands[0].register().plus(self.operands.len() as u32)
    }

    /// Fills the parameters of a new frame from some of this site's operands, after any `receiver`.
    #[inline(always)]
    pub(super) fn bind(
        &self,
        [caller, callee]: [Frame; 2],
        receiver: Option<Ref>,
        arguments: &[Source],
    ) -> Fallible {
        let first = usize::from(receiver.is_some());
        if !likely(
            self.keywords.is_none() && first + arguments.len() == callee.code().exact_arity(),
        ) {
            return self.bind_inexactly_aside(caller, callee, receiver, arguments);
        }
        receiver.into_iter().for_each(|receiver| callee.slot(Register::new(0)).fill(receiver));
        pass(arguments, caller, callee, first);
        Ok(())
    }

    #[inline(never)]
    fn bind_inexactly_aside(
        &self,
        caller: Frame,
        callee: Frame,
        receiver: Option<Ref>,
        arguments: &[Source],
    ) -> Fallible {
        self.bind_inexactly(caller, callee, receiver, arguments)
    }

    /// Binds when there are keywords, defaults to fill in or arguments to collect. The plan is read
    /// before anything is allocated, as that can run the collector, and so this site again.
    #[inline(always)]
    pub(super) fn bind_inexactly(
        &self,
        caller: Frame,
        callee: Frame,
        mut receiver: Option<Ref>,
        arguments: &[Source],
    ) -> Fallible {
        let (parameters, slots) = (&callee.code().parameters, callee.variables());
        if self.keywords.is_none() && receiver.is_none() && parameters.takes_singly(arguments.len())
        {
            pass(arguments, caller, callee, 0);
            return parameters.fill_defaults(callee.function(), arguments.len(), slots);
        }
        let names = self.keywords().map_or(&[][..], Tuple::items);
        let (by_position, by_name) = arguments.split_at(arguments.len() - names.len());
        let given = usize::from(receiver.is_some()) + by_position.len();
        let fits = given <= parameters.positional || parameters.collects_positional;
        if !fits || !self.keywords.as_ref().is_none_or(|all| all.plan(callee.code(), given)) {
            return self.bind_oddly(caller, callee, receiver, arguments);
        }
        let first = receiver.take_if(|_| parameters.positional > 0).map(|it| slots[0].fill(it));
        let first = usize::from(first.is_some());
        let (taken, surplus) =
            by_position.split_at(by_position.len().min(parameters.positional - first));
        pass(taken, caller, callee, first);
        let collected = self.keywords.as_ref().map_or(0, |all| all.pass(by_name, caller, callee));
        if parameters.collects_positional {
            let mut arguments = surplus.iter().map(|&argument| caller.take(argument));
            let count = usize::from(receiver.is_some()) + surplus.len();
            let items = (0..count)
                .map(|_| receiver.take().or_else(|| arguments.next()).expect("they were counted"));
            slots[parameters.single()].fill(Tuple::new(items)?.erase());
        }
        if parameters.collects_keywords {
            let dict = Dict::new()?;
            for index in (0..names.len()).filter(|index| collected >> index & 1 == 1) {
                dict.set(names[index], &caller.take(by_name[index]))?;
            }
            slots[parameters.count() - 1].fill(dict.erase());
        }
        parameters.fill_defaults(callee.function(), first + taken.len(), slots)
    }

    /// Leaves a call that is odd or wrong to the general binder.
    #[cold]
    fn bind_oddly(
        &self,
        caller: Frame,
        callee: Frame,
        receiver: Option<Ref>,
        arguments: &[Source],
    ) -> Fallible {
        with_arguments(caller, receiver, arguments, self.end(), |values| {
            callee.bind_any(Arguments { values, keywords: self.keywords() })
        })
    }
}

/// Moves arguments into the callee's parameters, from the one with the index `first`.
#[inline(always)]
pub(super) fn pass(arguments: &[Source], caller: Frame, callee: Frame, first: usize) {
    let slots = callee.slots(Register::new(first as u32), arguments.len());
    slots.iter().zip(arguments).for_each(|(slot, &argument)| slot.fill(caller.take(argument)));
}

impl Keywords {
    fn new(names: &'static Tuple) -> Box<Self> {
        let places = names.items().iter().map(|_| Cell::new(Register::new(0))).collect();
        Box::new(Self { names, planned_for: Cell::default(), places, collected: Cell::new(0) })
    }

    /// Says whether there is now a plan for this callee. It holds until any Python code runs.
    #[inline(always)]
    fn plan(&self, code: &Code, given: usize) -> bool {
        self.planned_for.get() == (code.identity, given) || self.make_plan(code, given).is_some()
    }

    #[inline(never)]
    fn make_plan(&self, code: &Code, given: usize) -> Option<()> {
        let (parameters, mut collected) = (&code.parameters, 0);
        self.planned_for.take();
        for (done, keyword) in self.names.items().iter().enumerate() {
            let bit = 1_u64.checked_shl(done as u32)?;
            let Some(index) = parameters.index_of_keyword(keyword.exactly::<Str>()?).ok()? else {
                parameters.collects_keywords.then_some(())?;
                collected |= bit;
                self.places[done].set(Register::new(parameters.count() as u32));
                continue;
            };
            let place = Register::new(index as u32);
            let is_taken = self.places[..done].iter().any(|taken| taken.get() == place);
            if index < given.min(parameters.positional) || is_taken {
                return None;
            }
            self.places[done].set(place);
        }
        self.planned_for.set((code.identity, given));
        self.collected.set(collected);
        Some(())
    }

    /// Follows the plan, and gives the bits of the keywords that are left for `**kwargs`.
    #[inline(always)]
    fn pass(&self, values: &[Source], caller: Frame, callee: Frame) -> u64 {
        let collected = self.collected.get();
        for (index, (place, &value)) in self.places.iter().zip(values).enumerate() {
            if collected >> index & 1 == 0 {
                callee.slot(place.get()).fill(caller.take(value));
            }
        }
        collected
    }
}

impl Listed for CallSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        self.operands[2..].list("arguments", fields);
        self.keywords().inspect(|&names| <&Object>::list(&&**names, "keywords", fields));
    }
}
