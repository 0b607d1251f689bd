//! `explain_call`: watches the binder at work, and says where each value came from.

use std::cell::OnceCell;

use super::binder::Binder;
use super::function::{AnyFunction, Kind, in_signature_order};
use super::route::{Layer, Route};
use crate::cpython::{
    Arguments, Class, Dict, Fallible, Field, Int, Object, Ref, Slot, Str, Tuple, exception, name,
    none, raise,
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
    let binder = match callable.exactly::<Binder>() {
        Some(binder) => binder.to_ref(),
        None => Binder::new(callable, true, false)?,
    };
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
    let (argument, explanation) = (helper(name!("Argument"))?, helper(name!("Explanation"))?);
    let (rows, error) = follow(route, arguments)?;
    let rows = rows.iter().map(|row| {
        let index = row.index.map_or(Ok(none().owned()), |index| Int::make(index as i64))?;
        let value = row.value.as_deref().unwrap_or(none());
        argument.call(&[&row.name, row.kind, value, row.source, &index])
    });
    let rows = Tuple::gather(rows)?;
    let name = route.function().qualified_name();
    let fields: [&Object; 3] = [&name, &rows, error.as_deref().unwrap_or(none())];
    Ok((explanation.call(&fields)?, error.is_none()))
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
) -> Fallible<(Vec<Argument>, Option<Ref>)> {
    follow(&Route::new(function, receiver.map(Layer::method).into_iter().collect())?, arguments)
}

/// Each parameter's argument, and the `TypeError` if they do not fit.
fn follow(route: &Route, arguments: Arguments<'_>) -> Fallible<(Vec<Argument>, Option<Ref>)> {
    let shape = route.shape()?;
    let (parameters, function) = (&shape.parameters, route.function());
    shape.with_slots(|slots| {
        let watcher = Watcher { function, slots, before_defaults: OnceCell::new() };
        let mut by_position = 0;
        let outcome = route.deliver(arguments, |given| {
            by_position = given.positional().len().min(parameters.positional);
            route.fill(&shape, &watcher, given, slots)
        });
        let error = match outcome {
            Ok(()) => None,
            Err(raised) if raised.matches(exception!(TypeError)) => Some(raised.take()),
            Err(raised) => return Err(raised),
        };
        let call = Call { route, parameters, arguments, by_position, watcher };
        let rows = in_signature_order(parameters).map(|(slot, kind)| {
            let (source, index) = call.source(slot, kind);
            let name = parameters.names()[slot].owned();
            Argument { name, kind: kind.name(), value: slots[slot].get(), source, index }
        });
        Ok((rows.collect(), error))
    })
}

/// Passes for the function, and takes note when the binder first turns to the defaults.
struct Watcher<'a> {
    function: AnyFunction<'a>,
    slots: &'a [Slot],
    before_defaults: OnceCell<Snapshot>,
}

struct Snapshot {
    is_filled: Vec<bool>,
    default_count: usize,
}

impl Watcher<'_> {
    fn snapshot(&self) -> &Snapshot {
        self.before_defaults.get_or_init(|| Snapshot {
            is_filled: self.slots.iter().map(|slot| !slot.is_empty()).collect(),
            default_count: self.function.defaults().get().map_or(0, |all| all.items().len()),
        })
    }
}

impl Callee for Watcher<'_> {
    fn defaults(&self) -> &Field<Tuple> {
        self.snapshot();
        self.function.defaults()
    }

    fn keyword_defaults(&self) -> &Field<Dict> {
        self.snapshot();
        self.function.keyword_defaults()
    }

    fn qualified_name(&self) -> Ref<Str> {
        self.function.qualified_name()
    }
}

/// A call whose binding is over.
struct Call<'a> {
    route: &'a Route,
    parameters: &'a Parameters,
    /// As the caller gave them.
    arguments: Arguments<'a>,
    /// How many parameters were filled by position.
    by_position: usize,
    watcher: Watcher<'a>,
}

impl Call<'_> {
    /// Where a slot's value came from, and its index there.
    fn source(&self, slot: usize, kind: Kind) -> (&'static Str, Option<usize>) {
        let Snapshot { is_filled, default_count } = self.watcher.snapshot();
        let positional = self.parameters.positional;
        match kind {
            _ if self.watcher.slots[slot].is_empty() => (name!("unfilled"), None),
            _ if kind.collects() => (name!("collected"), None),
            _ if slot < self.by_position => match self.route.origin(slot) {
                Some(position) => (name!("position"), Some(position)),
                None => (name!("bound"), None),
            },
            _ if is_filled[slot] && self.is_from_partial(slot) => (name!("bound"), None),
            _ if is_filled[slot] => (name!("keyword"), None),
            Kind::KeywordOnly => (name!("keyword_default"), None),
            _ => (name!("default"), default_count.checked_sub(positional - slot)),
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
