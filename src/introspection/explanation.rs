//! `explain_call`: says where each parameter's value came from, and which arguments fit nowhere.

use super::binder::Binder;
use super::function::{Kind, in_signature_order};
use super::route::{Layer, Route};
use crate::cpython::{
    Arguments, Fallible, Int, Object, Ref, Slot, Str, Tuple, exception, name, none, raise,
};
use crate::helpers::helper;
use crate::runtime::{Callee, Parameters};

pub fn explain_call(arguments: Arguments<'_>) -> Fallible<Ref> {
    let Some(&callable) = arguments.positional().first() else {
        return Err(raise!(
            TypeError,
            "explain_call() missing 1 required positional argument: 'f'"
        ));
    };
    let binder = Binder::of(callable)?;
    let arguments = Arguments { values: &arguments.values[1..], ..arguments };
    let mut principal = none().owned();
    for (index, route) in binder.routes.iter().enumerate() {
        match explain(route, arguments)? {
            (explanation, false) => return Ok(explanation),
            (explanation, true) if index == binder.principal => principal = explanation,
            _ => {}
        }
    }
    Ok(principal)
}

/// An `Explanation`, and whether the arguments fit.
fn explain(route: &Route, arguments: Arguments<'_>) -> Fallible<(Ref, bool)> {
    let Outcome { rows, rejected, error } = follow(route, arguments)?;
    let number = |index: Option<usize>| index.map_or(Ok(none().owned()), |it| Int::make(it as i64));
    let rows = Tuple::gather(rows.iter().map(|row| {
        let (value, index) = (row.value.as_deref().unwrap_or(none()), number(row.index)?);
        helper(name!("Argument"))?.call(&[&row.name, row.kind, value, row.source, &index])
    }))?;
    let rejected =
        Tuple::gather(rejected.iter().map(|Rejected { name, value, reason, index }| {
            helper(name!("Rejected"))?.call(&[name, value, reason, &*number(*index)?])
        }))?;
    let name = route.function().qualified_name();
    let fields: [&Object; 4] = [&name, &rows, error.as_deref().unwrap_or(none()), &rejected];
    Ok((helper(name!("Explanation"))?.call(&fields)?, error.is_none()))
}

pub struct Outcome {
    pub rows: Vec<Argument>,
    pub rejected: Vec<Rejected>,
    /// The `TypeError` if the arguments do not fit.
    pub error: Option<Ref>,
}

/// The fields of the Python class of the same name.
pub struct Rejected {
    pub name: Ref,
    pub value: Ref,
    pub reason: &'static Str,
    pub index: Option<usize>,
}

/// The fields of the Python class of the same name.
pub struct Argument {
    pub name: Ref,
    pub kind: &'static Str,
    pub value: Option<Ref>,
    pub source: &'static Str,
    pub index: Option<usize>,
}

/// What `explain_call` finds for a function, or for its method with `receiver`.
pub fn explain_binding(
    function: &Object,
    receiver: Option<&Object>,
    arguments: Arguments<'_>,
) -> Fallible<Outcome> {
    let route = Route::new(function, receiver.map(Layer::method).into_iter().collect())?;
    follow(&route, arguments)
}

fn follow(route: &Route, arguments: Arguments<'_>) -> Fallible<Outcome> {
    let shape = route.shape()?;
    let (parameters, function) = (&shape.parameters, route.function());
    shape.with_slots(|slots| {
        let mut call = Call { route, parameters, arguments, slots, by_position: 0 };
        let (mut rejected, mut error) = (Vec::new(), None);
        let delivered = route.deliver(arguments, |given| {
            call.by_position = given.positional().len().min(parameters.positional);
            error = call.mismatch(parameters.place(
                &function,
                given.positional(),
                given.named(),
                slots,
            ))?;
            if error.is_some() {
                rejected = call.place_what_fits(given)?;
            }
            Ok(())
        });
        error = error.take().or(call.mismatch(delivered)?);

        let mut rows = Vec::new();
        for (slot, kind) in in_signature_order(parameters) {
            let (name, given) = (parameters.names()[slot].owned(), slots[slot].get());
            let value =
                given.map_or_else(|| function.default(parameters, slot), |it| Ok(Some(it)))?;
            let (source, index) =
                if value.is_some() { call.source(slot, kind) } else { (name!("unfilled"), None) };
            rows.push(Argument { name, kind: kind.name(), value, source, index });
        }
        if error.is_none() {
            error = call.mismatch(parameters.fill_defaults(&function, 0, slots))?;
        }
        Ok(Outcome { rows, rejected, error })
    })
}

/// A call whose arguments are placed, but not yet its defaults.
struct Call<'a> {
    route: &'a Route,
    parameters: &'a Parameters,
    /// As the caller gave them.
    arguments: Arguments<'a>,
    slots: &'a [Slot],
    /// How many parameters were filled by position.
    by_position: usize,
}

impl Call<'_> {
    /// The `TypeError`, if a step of binding has ended in one.
    fn mismatch(&self, step: Fallible) -> Fallible<Option<Ref>> {
        match step.map_err(|raised| self.route.reword(raised)) {
            Ok(()) => Ok(None),
            Err(raised) if raised.matches(exception!(TypeError)) => Ok(Some(raised.take())),
            Err(raised) => Err(raised),
        }
    }

    /// The binder stops at the first argument that does not fit. This binds again without any such.
    fn place_what_fits(&self, given: Arguments<'_>) -> Fallible<Vec<Rejected>> {
        let Self { parameters, slots, .. } = *self;
        let all = given.positional();
        let fitting = if parameters.collects_positional { all } else { &all[..self.by_position] };
        let reject = |name: &Object, value: &Object, reason, index| Rejected {
            name: name.owned(),
            value: value.owned(),
            reason,
            index,
        };
        let surplus = |at: usize| reject(none(), all[at], name!("surplus"), self.route.origin(at));
        let mut rejected: Vec<_> = (fitting.len()..all.len()).map(surplus).collect();
        let (mut named, mut filled) = (Vec::new(), Vec::from_iter(0..self.by_position));
        for (keyword, value) in given.named() {
            match parameters.index_of_keyword(keyword)? {
                Some(slot) if filled.contains(&slot) => {
                    rejected.push(reject(keyword, value, name!("repeated"), None))
                }
                None if !parameters.collects_keywords => {
                    rejected.push(reject(keyword, value, name!("unknown"), None))
                }
                slot => {
                    filled.extend(slot);
                    named.push((keyword, value));
                }
            }
        }
        slots.iter().for_each(Slot::clear);
        parameters.place(&self.route.function(), fitting, named.into_iter(), slots)?;
        Ok(rejected)
    }

    /// Where a parameter's value came from, and its index there.
    fn source(&self, slot: usize, kind: Kind) -> (&'static Str, Option<usize>) {
        match kind {
            _ if kind.collects() => (name!("collected"), None),
            _ if slot < self.by_position => match self.route.origin(slot) {
                Some(position) => (name!("position"), Some(position)),
                None => (name!("bound"), None),
            },
            Kind::KeywordOnly if self.slots[slot].is_empty() => (name!("keyword_default"), None),
            _ if self.slots[slot].is_empty() => {
                let defaults = self.route.function().defaults().get();
                let count = defaults.map_or(0, |all| all.items().len());
                (name!("default"), count.checked_sub(self.parameters.positional - slot))
            }
            _ if self.is_from_partial(slot) => (name!("bound"), None),
            _ => (name!("keyword"), None),
        }
    }

    /// It compares only text, as a keyword's own `__eq__` has had its turn.
    fn is_from_partial(&self, slot: usize) -> bool {
        let name = self.parameters.names()[slot].cast::<Str>();
        let spells = |keyword: &Object| {
            keyword
                .cast::<Str>()
                .zip(name)
                .is_some_and(|(keyword, name)| keyword.order(name).is_eq())
        };
        self.route.keywords().any(|all| all.entries().any(|(keyword, _)| spells(&keyword)))
            && !self.arguments.names().iter().any(|keyword| spells(keyword))
    }
}
