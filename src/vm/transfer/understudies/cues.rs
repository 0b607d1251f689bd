//! Telling whether the host would call VM code, without running any Python code to find out.

use super::{Call, Role, role_of};
use crate::cpython::{
    Adapter, Cache, Class, List, Method, Object, Raised, Ref, Str, Tuple, Type, boolean, name,
};
use crate::runtime::{Function, Generator, GeneratorKind};
use crate::vm::transfer::special_method;

/// How many wrappers and adapters are looked through.
const REACH: u32 = 12;

pub fn calls_vm(callable: &Object) -> bool {
    calls_vm_within(callable, REACH)
}

fn calls_vm_within(callable: &Object, reach: u32) -> bool {
    if callable.exactly::<Function>().is_some() {
        return true;
    } else if let Some(class) = callable.as_type() {
        return is_made_by_vm(class);
    }
    match wrapped_by(callable) {
        Some(inner) => reach > 0 && calls_vm_within(&inner, reach - 1),
        None => special_method(callable, name!("__call__")).is_some(),
    }
}

fn wrapped_by(callable: &Object) -> Option<Ref> {
    if let Some(method) = callable.exactly::<Method>() {
        Some(method.function.clone())
    } else if is_partial(callable) {
        callable.attribute(name!("func")).map_err(Raised::clear).ok()
    } else {
        Cache::of(callable).map(Cache::function)
    }
}

pub fn is_partial(callable: &Object) -> bool {
    matches!(role_of(callable.type_of()), Some(Role::Partial))
}

/// Whether its `__new__` or its `__init__` is VM code.
pub fn is_made_by_vm(class: &Type) -> bool {
    let is_vm = |new: Ref| {
        new.static_method_function().is_some_and(|it| it.exactly::<Function>().is_some())
    };
    class.is_mutable()
        && (class.lookup_exactly::<Function>(name!("__init__")).is_some()
            || class.lookup(name!("__new__")).is_some_and(is_vm))
}

/// Whether asking this iterator for an item runs VM code.
#[inline]
pub fn advances_in_vm(iterator: &Object) -> bool {
    advances_within(iterator, &mut { REACH })
}

#[inline]
fn advances_within(iterator: &Object, reach: &mut u32) -> bool {
    if Generator::of_kind(iterator, GeneratorKind::Generator).is_some() {
        return true;
    }
    let Some(adapter) = Adapter::of(iterator).filter(|_| *reach > 0) else {
        return special_method(iterator, name!("__next__")).is_some();
    };
    *reach -= 1;
    let mut any = |iterators: &[&Object]| iterators.iter().any(|it| advances_within(it, reach));
    match adapter {
        Adapter::Map { function, iterators, .. } => calls_vm(&function) || any(iterators.items()),
        Adapter::Filter { function, iterator } => calls_vm(&function) || any(&[&iterator]),
        Adapter::Zip { iterators, .. } => any(iterators.items()),
        Adapter::Enumerate { iterator } => any(&[&iterator]),
    }
}

/// Whether a loop over this would run VM code.
pub fn iterates_in_vm(iterable: &Object) -> bool {
    match iterable.type_of().is_mutable() {
        true => special_method(iterable, name!("__iter__")).is_some(),
        false => advances_in_vm(iterable),
    }
}

/// Whether this, or the first item of this list or tuple, has a special method in VM code.
pub fn offers_method(value: &Object, name: &Str) -> bool {
    let first = match value.exactly::<Tuple>() {
        Some(tuple) => tuple.items().first().map(|item| item.owned()),
        None => value.exactly::<List>().and_then(|list| list.get(0)),
    };
    special_method(first.as_deref().unwrap_or(value), name).is_some()
}

/// The first of these special methods that the class does not leave to `object`, if it is VM code.
pub fn first_method<'a>(
    value: &Object,
    names: impl IntoIterator<Item = &'a Str>,
) -> Option<(&'a Str, Ref<Function>)> {
    let class = Some(value.type_of()).filter(|class| class.is_mutable())?;
    let is_own = |name: &&Str| class.address_of(name) != Object::class().address_of(name);
    let name = names.into_iter().find(is_own)?;
    Some((name, class.lookup_exactly(name)?))
}

/// The call that gives the next item of an iterator which is no generator, or raises `StopIteration`.
#[inline(always)]
pub(super) fn next_call(iterator: &Object) -> Option<Call> {
    if advances_in_vm(iterator) { call_to_advance(iterator) } else { None }
}

#[inline(never)]
fn call_to_advance(iterator: &Object) -> Option<Call> {
    let Some(adapter) = Adapter::of(iterator) else {
        return Some(Call::new(special_method(iterator, name!("__next__"))?, &[iterator]));
    };
    match adapter {
        Adapter::Map { function, iterators, is_strict } => match iterators.items() {
            [only] => Call::named(name!("next_of_simple_map"), &[&function, only]),
            _ => Call::named(name!("next_of_map"), &[&function, &iterators, boolean(is_strict)]),
        },
        Adapter::Filter { function, iterator } => {
            Call::named(name!("next_of_filter"), &[&function, &iterator])
        }
        Adapter::Zip { iterators, is_strict } => {
            Call::named(name!("next_of_zip"), &[&iterators, boolean(is_strict)])
        }
        Adapter::Enumerate { iterator: inner } => {
            Call::named(name!("next_of_enumerate"), &[iterator, &inner])
        }
    }
}

/// Whether hashing this runs VM code, which must then happen as often as it would in the host.
pub fn hashes_in_vm(value: &Object) -> bool {
    fn within(value: &Object, reach: u32) -> bool {
        let items = value.cast::<Tuple>().map_or(&[][..], Tuple::items);
        special_method(value, name!("__hash__")).is_some()
            || items.iter().any(|item| reach == 0 || within(item, reach - 1))
    }
    within(value, REACH)
}
