//! Finds the function whose parameters a callable has, where that is beyond doubt.
//!
//! It follows [hops](Hop) and `__wrapped__`, and gives up at any *claim*: an attribute, such as
//! `__signature__`, by which an object says that it has other parameters than those of its code.

use super::classes::Inspect;
use crate::cpython::{Class, Dict, Fallible, Lookup, Object, Ref, Str, Type, name};
use crate::introspection::function::AnyFunction;
use crate::introspection::hop::{Hop, Partial, Way};
use crate::runtime::Parameters;

fn claims() -> [&'static Str; 4] {
    [
        name!("__signature__"),
        name!("__text_signature__"),
        name!("__partialmethod__"),
        name!("_partialmethod"),
    ]
}

/// The claims, and what makes `inspect` take something that is no function for a wrapper or a function.
fn disguises() -> impl Iterator<Item = &'static Str> {
    claims().into_iter().chain([name!("__wrapped__"), name!("__code__")])
}

/// The function that has the parameters, and what is bound already.
pub struct Target {
    pub function: Ref,
    pub by_position: usize,
    pub by_keyword: Option<Ref<Dict>>,
}

impl Target {
    /// Whether each bound argument has a parameter to itself, and no keyword is a positional-only name.
    pub fn fits(&self, parameters: &Parameters) -> bool {
        let first_open = self.by_position.clamp(parameters.positional_only, parameters.positional);
        for (keyword, _) in self.by_keyword.iter().flat_map(|keywords| keywords.entries()) {
            let Some(keyword) = keyword.exactly::<Str>() else { return false };
            let spells =
                |name: &&Object| name.cast().is_some_and(|name| keyword.order(name).is_eq());
            let slot = parameters.names()[..parameters.single()].iter().position(spells);
            if !slot.map_or(parameters.collects_keywords, |slot| slot >= first_open) {
                return false;
            }
        }
        self.by_position <= parameters.positional || parameters.collects_positional
    }
}

pub fn find_function(callable: &Object, follows_wrapped: bool) -> Fallible<Option<Target>> {
    /// A longer chain may be a loop.
    const MOST_WRAPPERS: usize = 32;
    let (inspect, partial) = (Inspect::get()?, Partial::class()?);
    let Some(mut target) = inside_partial(callable, inspect)? else { return Ok(None) };
    for _ in 0..MOST_WRAPPERS {
        let Some(function) = AnyFunction::new(&target.function) else {
            let Some(callee) = plain_callee(&target.function, partial) else { break };
            (target.function, target.by_position) = (callee, target.by_position + 1);
            continue;
        };
        let Some(attributes) = function.attributes() else { return Ok(Some(target)) };
        // A `singledispatchmethod` gives a wrapper with `register`, which hides that it is bound.
        for claim in claims().into_iter().chain([name!("register")]) {
            if attributes.get_name(claim)?.is_some() {
                return Ok(None);
            }
        }
        match attributes.get_name(name!("__wrapped__"))? {
            Some(wrapped) if follows_wrapped && !function.is_made() => target.function = wrapped,
            _ => return Ok(Some(target)),
        }
    }
    Ok(None)
}

/// Looks into a partial, if the callable is one. Gives `None` for one with a gap or a claim.
fn inside_partial(callable: &Object, inspect: &Inspect) -> Fallible<Option<Target>> {
    let Some(Partial { callee, arguments, keywords }) = Partial::of(callable)? else {
        return Ok(Some(Target { function: callable.owned(), by_position: 0, by_keyword: None }));
    };
    let is_gap = |value: &&Object| inspect.placeholder.as_ref().is_some_and(|gap| gap.is(value));
    if arguments.items().iter().any(is_gap) || !is_undisguised(callable) {
        return Ok(None);
    }
    let by_position = arguments.items().len();
    Ok(Some(Target { function: callee, by_position, by_keyword: Some(keywords) }))
}

/// What the callable hops to, if `inspect` would find the same and nothing else has a say.
fn plain_callee(callable: &Object, partial: &Type) -> Option<Ref> {
    let (hop, owner) = Hop::of(callable).map(|hop| (hop, callable.type_of().to_ref()))?;
    let callee = hop.callee.owned();
    let is_plain = match (hop.way, callable.as_type()) {
        (Way::Method, _) => return Some(callee),
        (Way::Construction, Some(class)) => {
            let is_silent = |name| class.lookup(name).or(owner.lookup(name)).is_none();
            // Every class has a `__text_signature__`, which only counts without an `__init__`.
            let mut names = disguises().filter(|name| !name.is(name!("__text_signature__")));
            reads_attributes_like(&owner, Type::class()) && names.all(is_silent)
        }
        (Way::Instance, None) => {
            is_undisguised(callable) && !owner.is_descriptor() && !callable.has_type(partial)
        }
        _ => false,
    };
    (is_plain && AnyFunction::new(&callee)?.attributes().is_none()).then_some(callee)
}

fn reads_attributes_like(class: &Type, base: &Type) -> bool {
    class.gets_attributes_like(base, false) && class.lookup(name!("__getattr__")).is_none()
}

/// Whether an instance is sure to have none of the `disguises`, and to be what its class says.
fn is_undisguised(instance: &Object) -> bool {
    let (class, own_class) = (instance.type_of(), name!("__class__"));
    let lacks = |name| {
        class.lookup(name).is_none()
            && matches!(
                class.storage_of(name).map(|at| instance.own_attribute(at, name, &mut 0)),
                Some(Lookup::Absent)
            )
    };
    reads_attributes_like(class, Object::class())
        && class.address_of(own_class) == Object::class().address_of(own_class)
        && disguises().all(lacks)
}
