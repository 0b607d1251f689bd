//! Finds the function whose parameters a callable has, where that is beyond doubt.

use super::classes::Inspect;
use crate::cpython::{
    Class, Dict, EntryHint, Fallible, Lookup, Object, Ref, Str, Tuple, Type, name,
};
use crate::introspection::function::{AnyFunction, inside_methods};
use crate::runtime::Parameters;

/// The attributes through which an object claims other parameters than those of its code.
fn claims() -> [&'static Str; 4] {
    [
        name!("__signature__"),
        name!("__text_signature__"),
        name!("__partialmethod__"),
        name!("_partialmethod"),
    ]
}

/// Those, and what makes `inspect` take something that is no function for a wrapper or a function.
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
    /// Whether each bound argument has a place of its own, and no keyword is a positional-only name.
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
    let inspect = Inspect::get()?;
    let Some(mut target) = inside_partial(callable, inspect)? else { return Ok(None) };
    for _ in 0..MOST_WRAPPERS {
        let (inner, receivers) = inside_methods(&target.function);
        (target.function, target.by_position) = (inner.owned(), target.by_position + receivers);
        let Some(function) = AnyFunction::new(&target.function) else {
            let Some(method) = plain_method(&target.function, &inspect.partial) else { break };
            (target.function, target.by_position) = (method, target.by_position + 1);
            continue;
        };
        let Some(attributes) = function.attributes() else { return Ok(Some(target)) };
        for claim in claims() {
            if attributes.get_name(claim)?.is_some() {
                return Ok(None);
            }
        }
        match attributes.get_name(name!("__wrapped__"))? {
            Some(wrapped) if follows_wrapped => target.function = wrapped,
            _ => return Ok(Some(target)),
        }
    }
    Ok(None)
}

/// Looks into a partial, if the callable is one. Gives `None` for one with a gap or a claim.
fn inside_partial(callable: &Object, inspect: &Inspect) -> Fallible<Option<Target>> {
    if !callable.type_of().is(&inspect.partial) {
        return Ok(Some(Target { function: callable.owned(), by_position: 0, by_keyword: None }));
    }
    let values = callable.attribute(name!("args"))?.into_expected::<Tuple>()?;
    let is_gap = |value: &&Object| inspect.placeholder.as_ref().is_some_and(|gap| gap.is(value));
    if values.items().iter().any(is_gap) || !is_undisguised(callable) {
        return Ok(None);
    }
    Ok(Some(Target {
        function: callable.attribute(name!("func"))?,
        by_position: values.items().len(),
        by_keyword: Some(callable.attribute(name!("keywords"))?.into_expected()?),
    }))
}

/// The `__init__` of a class or the `__call__` of an instance, if nothing else has a say.
fn plain_method(callable: &Object, partial: &Type) -> Option<Ref> {
    let owner = callable.type_of().to_ref();
    let method = match callable.as_type() {
        Some(class) => {
            let is_silent = |name| class.lookup(name).or(owner.lookup(name)).is_none();
            // Every class has a `__text_signature__`, which only counts without an `__init__`.
            let mut names = disguises().filter(|name| !name.is(name!("__text_signature__")));
            (class.is_plainly_constructed()
                && reads_attributes_like(&owner, Type::class())
                && names.all(is_silent))
            .then(|| class.lookup(name!("__init__")))
        }
        None => (is_undisguised(callable) && !owner.is_descriptor() && !callable.has_type(partial))
            .then(|| owner.lookup(name!("__call__"))),
    }??;
    AnyFunction::new(method)?.attributes().is_none().then(|| method.owned())
}

fn reads_attributes_like(class: &Type, base: &Type) -> bool {
    class.gets_attributes_like(base) && class.lookup(name!("__getattr__")).is_none()
}

/// Whether an instance is sure to have none of the `disguises`, and to be what its class says.
fn is_undisguised(instance: &Object) -> bool {
    let (class, own_class) = (instance.type_of(), name!("__class__"));
    let lacks = |name| {
        class.lookup(name).is_none()
            && matches!(
                class.storage_of(name).map(|at| instance.own_attribute(
                    at,
                    name,
                    &EntryHint::new()
                )),
                Some(Lookup::Absent)
            )
    };
    reads_attributes_like(class, Object::class())
        && class.lookup(own_class).map(Object::as_ptr)
            == Object::class().lookup(own_class).map(Object::as_ptr)
        && disguises().all(lacks)
}
