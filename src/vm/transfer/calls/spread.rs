//! Calls with `*` and `**`.

use smallvec::SmallVec;

use super::invocation::Invocation;
use crate::bytecode::Opcode;
use crate::cpython::{
    Arguments, Dict, Fallible, HostFunction, List, Object, Ref, Tuple, raise, text, version,
};
use crate::runtime::{Frame, NewFrame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::handlers::stack::Stack;
use crate::vm::program::{Fields, Listed};
use crate::vm::{handlers, substitutes};

pub struct SpreadSite {
    /// The place of the NULL below the other operands.
    pub base: Register,
    pub callable: Source,
    pub sequence: Source,
    /// On the stack, a dict that was made for this call. A variable stands in for a copy of itself.
    pub keywords: Option<Source>,
}

/// These two are for a site whose variables are settled.
impl SpreadSite {
    /// The positional arguments as a tuple, which takes the place of any other iterable.
    pub fn make_tuple(&self, frame: Frame) -> Fallible<Ref<Tuple>> {
        let given = frame.read(self.sequence).owned();
        let tuple =
            given.into_exactly().or_else(|other| to_tuple(frame.read(self.callable), other))?;
        if self.sequence.is_temporary() {
            frame.store(self.sequence.register(), tuple.owned());
        }
        Ok(tuple)
    }

    /// Makes the call through the host, and leaves the operands where they are.
    pub fn call_in_place(&self, frame: Frame, positional: &Tuple) -> Fallible<Ref> {
        let keywords = self.keywords.map(|keywords| frame.read(keywords).expect()).transpose()?;
        substitutes::resolve(frame.read(self.callable)).call_spread(positional, keywords)
    }
}

impl Listed for SpreadSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        self.callable.list("callable", fields);
        self.sequence.list("arguments", fields);
        self.keywords.inspect(|keywords| keywords.list("keywords", fields));
    }
}

impl Machine<'_> {
    /// A VM function, or a method of one, is bound straight from a tuple and a dict of names, as in
    /// a decorator.
    #[inline(never)]
    pub(in crate::vm) fn call_spread(&mut self, to: Register, site: &SpreadSite) -> Fallible {
        let frame = self.frame;
        let has_names = |keywords| frame.read(keywords).exactly().is_some_and(Dict::has_only_names);
        let is_plain = !self.meter.is_some_and(|meter| meter.announces_calls())
            && is_plain_sequence(frame.read(site.sequence))
            && site.keywords.is_none_or(has_names);
        let Some(invocation) =
            is_plain.then(|| Invocation::direct(frame.read(site.callable))).flatten()
        else {
            return self.spread_anything(to, site);
        };
        let _callable = frame.take_temporary(site.callable);
        let keywords = site.keywords.map(|keywords| frame.take(keywords).into_known::<Dict>());
        let given = frame.take(site.sequence).into_exactly().or_else(|list| list.to_tuple())?;
        self.invoke(
            invocation.spread(),
            [to, site.base],
            #[inline(always)]
            |function, receiver| {
                let (callee, mut joined) = (NewFrame::new(function)?, SmallVec::<[_; 8]>::new());
                let positional = receiver.as_deref().map_or(given.items(), |receiver| {
                    joined.push(receiver);
                    joined.extend(given.items().iter().copied());
                    &joined
                });
                match keywords.as_deref().filter(|keywords| keywords.length() > 0) {
                    None => callee.bind(Arguments::new(positional)),
                    Some(keywords) => callee.code().parameters.bind_parts(
                        callee.function(),
                        positional,
                        keywords.borrow_entries(),
                        callee.variables(),
                    ),
                }?;
                Ok(callee)
            },
        )
    }

    #[inline(never)]
    fn spread_anything(&mut self, to: Register, site: &SpreadSite) -> Fallible {
        if self.wants_understudies()
            && let Some(outcome) = self.divert_star(site.sequence.register())
        {
            return outcome;
        }
        let (callable, sequence) = (self.frame.take(site.callable), self.frame.take(site.sequence));
        let keywords = match site.keywords {
            Some(made) if made.is_temporary() => Some(self.frame.take(made).into_expected()?),
            Some(variable) => {
                self.copy_keywords(site.base, &callable, self.frame.take(variable))?
            }
            None => None,
        };
        let positional = sequence.into_exactly().or_else(|other| to_tuple(&callable, other))?;
        let Some(invocation) = Invocation::of(&callable)? else {
            if self.wants_understudies()
                && keywords.as_deref().is_none_or(Dict::has_only_names)
                && let Some(sequel) =
                    Arguments::spread(positional.items(), keywords.as_deref(), |all| {
                        Ok(self.sequel_of_spread(to, &callable, all))
                    })?
            {
                drop((callable, positional, keywords));
                return self.go_on_with(to, sequel);
            }
            let result =
                substitutes::resolve(&callable).call_spread(&positional, keywords.as_deref());
            let is_entered =
                version::ENTERS_SPREAD_CALLS && callable.exactly::<HostFunction>().is_some();
            drop((callable, positional, keywords));
            return self.finish_host_call(to, result, !is_entered);
        };
        let meter = self.meter;
        self.invoke(invocation.spread(), [to, site.base], |function, receiver| {
            let callee = NewFrame::new(function)?;
            let mut given: SmallVec<[_; 8]> = receiver.as_deref().into_iter().collect();
            given.extend_from_slice(positional.items());
            Arguments::spread(&given, keywords.as_deref(), |arguments| {
                if let Some(meter) = meter {
                    meter.announce_call(*callee, receiver.is_some(), arguments)?;
                }
                callee.bind(arguments)
            })?;
            Ok(callee)
        })
    }

    /// The `BUILD_MAP` and `DICT_MERGE` that were put off.
    fn copy_keywords(
        &self,
        base: Register,
        callable: &Object,
        mapping: Ref,
    ) -> Fallible<Option<Ref<Dict>>> {
        if let Some(dict) = mapping.exactly::<Dict>() {
            return (dict.length() > 0).then(|| dict.copy()).transpose();
        }
        let (copy, mut stack) = (Dict::new()?, Stack::new(self.frame, self.thread, base.plus(1)));
        for operand in [callable.owned(), Tuple::empty().owned(), copy.owned(), mapping] {
            stack.push(operand);
        }
        handlers::handler(Opcode::DictMerge)(&mut stack, 1)?;
        stack.pop_many(3).for_each(drop);
        Ok(Some(copy))
    }
}

#[inline(always)]
fn is_plain_sequence(sequence: &Object) -> bool {
    sequence.exactly::<Tuple>().is_some() || sequence.exactly::<List>().is_some()
}

fn to_tuple(callable: &Object, sequence: Ref) -> Fallible<Ref<Tuple>> {
    if sequence.is_iterable() {
        return sequence.to_tuple();
    }
    let subject = match version::NAMES_CALLEE_OF_BAD_STAR {
        true => text!("{} argument", callable.callable_name()?)?,
        false => "Value".to_owned(),
    };
    Err(raise!(TypeError, "{subject} after * must be an iterable, not {}", sequence.type_name()))
}
