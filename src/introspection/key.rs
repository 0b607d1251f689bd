//! `Binder.key`: the values of a bound call as one hashable tuple.

use smallvec::SmallVec;

use super::function::Kind;
use super::route::{Route, Shape};
use crate::cpython::{
    Dict, Fallible, Object, Raised, Ref, Slot, Str, Tuple, exception, name, raise,
};
use crate::helpers::helper;
use crate::runtime::Callee;

type Parts = SmallVec<[Ref; 8]>;

pub fn make(
    route: &Route,
    shape: &Shape,
    slots: &[Slot],
    is_typed: bool,
    ignored: &[&Object],
) -> Fallible<Ref> {
    let part = |name: &Object, value: &Object| {
        let part = match value.hash() {
            Ok(_) => value.owned(),
            Err(raised) => unhashable(raised, route, name, value)?,
        };
        if is_typed { tuple(&[part, value.type_of().owned()]) } else { Ok(part) }
    };
    let mut parts = Parts::new();
    for &(slot, kind) in &shape.open {
        let (name, value) = (shape.parameters.names()[slot], slots[slot].take().ok_or(Raised)?);
        if ignored.iter().any(|other| other.is(name)) {
            continue;
        }
        parts.push(match kind {
            Kind::VarPositional => {
                let items = value.expect::<Tuple>()?.items().iter();
                tuple(&items.map(|item| part(name, item)).collect::<Fallible<Parts>>()?)?
            }
            Kind::VarKeyword => {
                let pairs = sorted(value.expect()?)?.into_iter();
                let pairs = pairs.map(|(name, item)| tuple(&[name.owned(), part(&name, &item)?]));
                tuple(&pairs.collect::<Fallible<Parts>>()?)?
            }
            _ => part(name, &value)?,
        });
    }
    Tuple::new(parts.into_iter()).map(Ref::erase)
}

fn tuple(parts: &[Ref]) -> Fallible<Ref> {
    Tuple::new(parts.iter().cloned()).map(Ref::erase)
}

fn sorted(keywords: &Dict) -> Fallible<Vec<(Ref<Str>, Ref)>> {
    let entries = keywords.entries().map(|(name, value)| Ok((name.into_expected()?, value)));
    let mut entries: Vec<(Ref<Str>, Ref)> = entries.collect::<Fallible<_>>()?;
    entries.sort_by(|(left, _), (right, _)| left.order(right));
    Ok(entries)
}

/// A default such as `[]` must not spoil every key, so it counts by its identity.
#[cold]
fn unhashable(raised: Raised, route: &Route, name: &Object, value: &Object) -> Fallible<Ref> {
    if !raised.matches(exception!(TypeError)) {
        return Err(raised);
    }
    let (error, function) = (raised.take(), route.function());
    let (defaults, keyword_defaults) =
        (function.defaults().get(), function.keyword_defaults().get());
    let mut by_keyword = route.keywords().chain(keyword_defaults.as_deref());
    if defaults.is_some_and(|all| all.items().iter().any(|default| default.is(value)))
        || by_keyword.any(|all| all.entries().any(|(_, default)| default.is(value)))
    {
        return helper(name!("Identical"))?.call(&[value]);
    }
    let function = function.qualified_name();
    Err(raise!(TypeError, "{function}() argument '{name}' cannot be part of a key: {error}"))
}
