//! Loading and storing attributes, and finding methods.

use super::attribute_cache::{AttributeSite, Place};
use crate::cpython::{Class, Fallible, Lookup, Method, Module, Object, Ref, Storage, host_type};
use crate::runtime::{Code, Frame, Function, Register, Source};
use crate::vm::calls::Caller;
use crate::vm::dispatch::Machine;
use crate::vm::ops::imports::is_lazy;
use crate::vm::stack::Stack;

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn load_attribute(
        &mut self,
        to: Register,
        owner: Source,
        site: &AttributeSite,
    ) -> Fallible {
        let (frame, object) = (self.frame, self.frame.read(owner));
        let value = match site.find(object.type_of()).map(|place| place.get()) {
            Some(Place::Instance(Storage::Values { index })) => object.value_at(index),
            Some(Place::Slot(member)) => member.of(object).peek(),
            _ => None,
        };
        let Some(value) = value.map(Object::owned) else {
            return self.enter_if_any(load_any_attribute(
                &self.caller(to),
                frame,
                to,
                owner,
                site,
            )?);
        };
        frame.discard(owner);
        frame.store(to, value);
        Ok(())
    }
}

#[inline(never)]
fn load_any_attribute(
    caller: &Caller,
    frame: Frame,
    to: Register,
    owner: Source,
    site: &AttributeSite,
) -> Fallible<Option<Frame>> {
    let owner = frame.take(owner);
    let place = site.place_to_load(owner.type_of());
    if let Place::Property(property) = place
        && let Some(getter) = property.property_getter().and_then(Object::exactly::<Function>)
        && caller.may_enter_anywhere()
    {
        return caller.call_getter(getter.to_ref(), owner);
    }
    let value = match look_up(&owner, place, site) {
        Some(Found::Value(value)) => value.owned(),
        Some(Found::Method(method)) if method.exactly::<Function>().is_some() => {
            Method::make(&method.owned(), &owner)?
        }
        _ => owner.attribute(site.name)?,
    };
    drop(owner);
    frame.store(to, value);
    Ok(None)
}

enum Found<'a> {
    Value(&'a Object),
    /// A method that is not yet bound.
    Method(&'a Object),
}

/// Finds an attribute without running any Python code, if that can be done.
#[inline(always)]
fn look_up<'a>(owner: &'a Object, place: Place, site: &AttributeSite) -> Option<Found<'a>> {
    let (storage, inherited) = match place {
        Place::Instance(storage) => (storage, None),
        Place::Method(storage, method) => (storage, Some(Found::Method(method))),
        Place::Shared(storage, value) if !value.type_of().is_descriptor() => {
            (storage, Some(Found::Value(value)))
        }
        Place::Slot(member) => return member.of(owner).peek().map(Found::Value),
        Place::Module => return of_module(owner.exactly()?, site).map(Found::Value),
        Place::Class => {
            let binds_to_itself = |value: &&Object| {
                !value.type_of().is_descriptor() || value.exactly::<Function>().is_some()
            };
            return owner.as_type()?.lookup(site.name).filter(binds_to_itself).map(Found::Value);
        }
        _ => return None,
    };
    match owner.own_attribute(storage, site.name) {
        Lookup::Found(value) => Some(Found::Value(value)),
        Lookup::Absent => inherited,
        Lookup::Unknown => {
            site.learn_load(owner.type_of());
            None
        }
    }
}

#[inline(always)]
fn of_module<'a>(module: &'a Module, site: &AttributeSite) -> Option<&'a Object> {
    let dict = module.dict()?;
    let value = dict.at_hint(site.name, &site.hint);
    if value.is_none() {
        dict.update_hint(site.name, &site.hint);
    }
    value.filter(|value| !is_lazy(value))
}

#[inline(always)]
pub fn load_method(frame: Frame, to: Register, owner: Source, site: &AttributeSite) -> Fallible {
    let owner = frame.take(owner);
    if let Some(Place::Method(storage, method)) =
        site.find(owner.type_of()).map(|place| place.get())
        && let Lookup::Absent = owner.own_attribute(storage, site.name)
    {
        frame.slot(to).fill(method.owned());
        frame.slot(to.plus(1)).fill(owner);
        return Ok(());
    }
    load_any_method(frame, to, owner, site)
}

#[inline(never)]
fn load_any_method(frame: Frame, to: Register, owner: Ref, site: &AttributeSite) -> Fallible {
    let (found, needs_self) = match look_up(&owner, site.place_to_load(owner.type_of()), site) {
        Some(Found::Value(value)) => (value.owned(), false),
        Some(Found::Method(method)) => (method.owned(), true),
        None => owner.unbound_method(site.name)?,
    };
    if needs_self {
        frame.slot(to).fill(found);
        frame.slot(to.plus(1)).fill(owner);
    } else {
        frame.slot(to.plus(1)).fill(found);
    }
    Ok(())
}

#[inline(always)]
pub fn store_attribute(
    frame: Frame,
    owner: Source,
    value: Source,
    site: &AttributeSite,
) -> Fallible {
    let (object, value) = (frame.read(owner), frame.take(value));
    let replaced = match site.find(object.type_of()).map(|place| place.get()) {
        Some(Place::Instance(Storage::Values { index })) => object.replace_value(index, value),
        Some(Place::Slot(member)) => Ok(member.of(object).replace(Some(value))),
        _ => Err(value),
    };
    match replaced {
        Ok(old) => {
            drop(old);
            frame.discard(owner);
            Ok(())
        }
        Err(value) => store_any_attribute(frame.take(owner), value, site),
    }
}

#[inline(never)]
fn store_any_attribute(owner: Ref, mut value: Ref, site: &AttributeSite) -> Fallible {
    let place = site.find(owner.type_of()).map(|place| place.get());
    if let Some(Place::Shared(Storage::Values { index }, shadowed)) = place
        && !shadowed.type_of().is_data_descriptor()
    {
        match owner.replace_value(index, value) {
            Ok(_) => return Ok(()),
            Err(unstored) => value = unstored,
        }
    }
    owner.set_attribute(site.name, &value)?;
    // The first store is what gives a name its place among the values.
    if let None
    | Some(
        Place::Instance(Storage::NotInValues { .. })
        | Place::Shared(Storage::NotInValues { .. }, _),
    ) = place
    {
        site.learn_store(owner.type_of());
    }
    drop(value);
    Ok(())
}

/// `frame.f_code`, which for a VM frame is its `Code` and not the shim that the host was given.
pub fn load_frame_code(stack: &mut Stack, argument: u32) -> Fallible {
    let found = stack.pop().attribute(stack.name(argument >> 1))?;
    stack.push(Code::behind_shim(&found).map_or(found, Ref::erase));
    Ok(())
}

/// `super().name`, with no `super` object if the name is a plain method's.
pub fn load_super_attribute(stack: &mut Stack, argument: u32) -> Fallible {
    let (name, is_method, has_arguments) =
        (stack.name(argument >> 2), argument & 1 != 0, argument & 2 != 0);
    let (receiver, class, callable) = (stack.pop(), stack.pop(), stack.pop());
    if is_method
        && callable.is(host_type!(PySuper_Type))
        && let Some(class) = class.as_type()
        && receiver.as_type().is_none()
        && let Some(method) = receiver.type_of().lookup_after(class, name)?
        && method.type_of().is_method_descriptor()
    {
        stack.push(method);
        stack.push(receiver);
        return Ok(());
    }
    let proxy =
        if has_arguments { callable.call(&[&class, &receiver]) } else { callable.call(&[]) };
    let found = proxy?.attribute(name)?;
    if is_method {
        stack.push_or_null(None);
    }
    stack.push(found);
    Ok(())
}
