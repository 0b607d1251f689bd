//! Attributes that go through descriptors, `__getattr__` and their like, in VM code.

use super::{Call, vm_function};
use crate::cpython::{Class, Dict, Fallible, Object, Raised, Ref, Str, exception, name};
use crate::runtime::{Function, Purpose, Register};
use crate::vm::dispatch::Machine;
use crate::vm::transfer::special_method;

fn leaves_to_object(owner: &Object, method: &Str) -> bool {
    owner.type_of().address_of(method) == Object::class().address_of(method)
}

/// The call that `object.__getattribute__` would make.
fn descriptor_call(owner: &Object, name: &Str) -> Option<Call> {
    let descriptor = owner.type_of().lookup(name)?;
    if let Some(getter) = descriptor.property_getter() {
        return Some(Call::new(getter.exactly().map(Function::to_ref)?, &[owner]));
    }
    let class = Some(descriptor.type_of()).filter(|class| class.is_mutable())?;
    let get = vm_function(&*class.lookup(name!("__get__"))?)?;
    let is_shadowed = || {
        let dict = owner.generic_attribute(name!("__dict__")).map_err(Raised::clear).ok();
        let dict = dict.as_deref().and_then(Object::cast::<Dict>);
        dict.is_some_and(|dict| !matches!(dict.get(name).map_err(Raised::clear), Ok(None)))
    };
    (class.is_data_descriptor() || !is_shadowed())
        .then(|| Call::new(get, &[&descriptor, owner, owner.type_of()]))
}

/// The call that a store would make, or without a value a deletion.
fn change(owner: &Object, name: &Str, value: Option<&Object>) -> Option<Call> {
    let [of_owner, of_descriptor] = match value {
        Some(_) => [name!("__setattr__"), name!("__set__")],
        None => [name!("__delattr__"), name!("__delete__")],
    };
    let mut call = match special_method(owner, of_owner) {
        Some(method) => Call::new(method, &[owner, name]),
        None if leaves_to_object(owner, of_owner) => {
            let descriptor = owner.type_of().lookup(name)?;
            match descriptor.property_deleter().filter(|_| value.is_none()) {
                Some(deleter) => Call::new(deleter.exactly().map(Function::to_ref)?, &[owner]),
                None => {
                    Call::new(special_method(&descriptor, of_descriptor)?, &[&descriptor, owner])
                }
            }
        }
        None => return None,
    };
    call.leading.extend(value.map(Object::owned));
    Some(call)
}

pub(super) fn deletion(owner: &Object, name: &Str) -> Option<Call> {
    change(owner, name, None)
}

impl Machine<'_> {
    /// Takes over the load of an attribute whose value goes to `to`, if that may run VM code.
    /// `purpose` is what a call of a descriptor would be for.
    #[inline(never)]
    pub(in crate::vm) fn divert_load(
        &mut self,
        to: Register,
        owner: &Object,
        name: &Str,
        purpose: Purpose,
    ) -> Option<Fallible> {
        let class = Some(owner.type_of()).filter(|class| class.is_mutable())?;
        let fallback = class.lookup(name!("__getattr__"));
        let fallback = fallback.map(Ref::into_exactly::<Function>).transpose().ok()?;
        let (first, purpose) = match special_method(owner, name!("__getattribute__")) {
            Some(method) => (Some(Call::new(method, &[owner, name])), Purpose::Attribute),
            None if leaves_to_object(owner, name!("__getattribute__")) => {
                (descriptor_call(owner, name), purpose)
            }
            None => return None,
        };
        let (call, purpose) = match (first, fallback) {
            (first, None) => (first?, purpose),
            (Some(first), Some(fallback)) => {
                let leading: [&Object; 4] = [&fallback, owner, name, &first.function];
                let mut call = Call::named(name!("read_or_fall_back"), &leading)?;
                call.leading.extend(first.leading);
                (call, Purpose::Attribute)
            }
            (None, Some(fallback)) => match owner.generic_attribute(name) {
                Err(raised) if raised.matches(exception!(AttributeError)) => {
                    raised.clear();
                    (Call::new(fallback, &[owner, name]), Purpose::Attribute)
                }
                found => return Some(found.map(|value| self.frame.store(to, value))),
            },
        };
        Some(self.hold([owner.owned()]).and_then(|held| self.call_instead(call, purpose, held)))
    }

    #[inline(never)]
    pub(in crate::vm) fn divert_store(
        &mut self,
        owner: &Object,
        name: &Str,
        value: &Object,
    ) -> Option<Fallible> {
        let call = change(owner, name, Some(value))?;
        let held = self.hold([value.owned(), owner.owned()]);
        Some(held.and_then(|held| self.call_instead(call, Purpose::Value, held)))
    }
}
