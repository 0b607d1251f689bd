//! Loading and storing attributes, and finding methods.

use std::hint::cold_path;

use super::attribute_site::{AttributeSite, Found, Place, is_data_descriptor, prepare_to_find};
use crate::cpython::{Access, Attribute, Class, Fallible, Member, Object, Ref, Storage, likely};
use crate::runtime::{Code, Frame, Function, Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::handlers::stack::Stack;

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn load_attribute(
        &mut self,
        to: Register,
        owner: Source,
        site: &AttributeSite,
    ) -> Fallible {
        let (frame, object) = (self.frame, self.frame.read(owner));
        let value = site.recall(object).or_else(|| {
            cold_path();
            site.plain_value(object)
        });
        let Some(value) = value.map(Object::owned) else {
            let owner = frame.take(owner);
            return self.aside(move |machine| machine.load_any_attribute(to, owner, site));
        };
        frame.discard(owner);
        frame.store(to, value);
        Ok(())
    }

    #[inline(always)]
    fn load_any_attribute(&mut self, to: Register, owner: Ref, site: &AttributeSite) -> Fallible {
        let (name, attribute) = (site.name(), prepare_to_find(&owner, site.name()));
        if let Some(getter) = getter(&attribute) {
            return self.call_on(getter, [owner], [0], Purpose::Attribute);
        }
        let value = match (site.find(&owner, &attribute), attribute.in_class) {
            (Some(Found::Value(value)), _) => value.owned(),
            (Some(Found::Method(method, receiver)), _) => {
                let (method, receiver) = (method.owned(), receiver.owned());
                method.bind(Some(&receiver), receiver.type_of())?
            }
            (None, Some(descriptor))
                if attribute.reading == Access::Descriptor && !attribute.has_fallback =>
            {
                let value = descriptor.owned().bind(Some(&owner), owner.type_of());
                value.map_err(|raised| raised.while_reading(&owner, name))?
            }
            (None, _) => {
                if self.wants_understudies()
                    && let Some(outcome) = self.divert_load(to, &owner, name, Purpose::Attribute)
                {
                    return outcome;
                }
                owner.attribute(name)?
            }
        };
        drop(owner);
        self.frame.store(to, value);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn load_method(
        &mut self,
        to: Register,
        owner: Source,
        site: &AttributeSite,
    ) -> Fallible {
        let (frame, owner) = (self.frame, self.frame.take(owner));
        if let Some(attribute) = owner.type_of().known_attribute(site.name())
            && likely(attribute.reading == Access::Method)
            && owner.lacks_attribute(attribute.storage)
            && let Some(method) = attribute.in_class
        {
            frame.slot(to).fill(method.owned());
            frame.slot(to.plus(1)).fill(owner);
            return Ok(());
        }
        cold_path();
        match load_plain_method(frame, to, owner, site) {
            None => Ok(()),
            Some(owner) => self.aside(move |machine| machine.load_any_method(to, owner, site)),
        }
    }

    #[inline(always)]
    fn load_any_method(&mut self, to: Register, owner: Ref, site: &AttributeSite) -> Fallible {
        if let Some(getter) = getter(&prepare_to_find(&owner, site.name())) {
            return self.call_on(getter, [owner], [0], Purpose::Value);
        }
        let Some(owner) = load_plain_method(self.frame, to, owner, site) else { return Ok(()) };
        if self.wants_understudies()
            && let Some(outcome) = self.divert_load(to.plus(1), &owner, site.name(), Purpose::Value)
        {
            return outcome;
        }
        let (found, needs_self) = owner.unbound_method(site.name())?;
        if needs_self {
            self.frame.slot(to).fill(found);
            self.frame.slot(to.plus(1)).fill(owner);
        } else {
            drop(owner);
            self.frame.slot(to.plus(1)).fill(found);
        }
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn store_attribute(
        &mut self,
        owner: Source,
        value: Source,
        site: &AttributeSite,
    ) -> Fallible {
        let frame = self.frame;
        let (object, value) = (frame.read(owner), frame.take(value));
        let replaced = match site.place_in(object.type_of()) {
            Some(Place::Value) => object.replace_value(site.index() as u8, value),
            Some(Place::Slot) => {
                Ok(Member { offset: site.index() }.of(object).replace(Some(value)))
            }
            _ => Err(value),
        };
        match replaced {
            Ok(old) => {
                drop(old);
                frame.discard(owner);
                Ok(())
            }
            Err(value) => {
                cold_path();
                let owner = frame.take(owner);
                self.aside(move |machine| machine.store_any_attribute(owner, value, site))
            }
        }
    }

    #[inline(always)]
    fn store_any_attribute(
        &mut self,
        owner: Ref,
        mut value: Ref,
        site: &AttributeSite,
    ) -> Fallible {
        let (name, attribute) = (site.name(), prepare_to_find(&owner, site.name()));
        match (attribute.writing, attribute.storage) {
            (Access::Property, _) => {
                if let Some(setter) = accessor(&attribute, Object::property_setter) {
                    return self.call_on(setter, [value, owner], [1, 0], Purpose::Value);
                }
            }
            (Access::Slot, Storage::Slot(member)) => {
                site.remember(owner.type_of(), &attribute);
                member.of(&owner).set(Some(value));
                return Ok(());
            }
            (Access::Instance | Access::Method, storage)
                if !attribute.in_class.is_some_and(is_data_descriptor) =>
            {
                if let Storage::Values { index } = storage {
                    site.remember(owner.type_of(), &attribute);
                    match owner.replace_value(index, value) {
                        Ok(_) => return Ok(()),
                        Err(unstored) => value = unstored,
                    }
                }
                if let Some(dict) = owner.own_dict(storage) {
                    return dict.to_ref().set(name, &value);
                }
            }
            _ => {}
        }
        if self.wants_understudies()
            && let Some(outcome) = self.divert_store(&owner, name, &value)
        {
            return outcome;
        }
        owner.set_attribute(name, &value)?;
        drop(value);
        Ok(())
    }
}

/// A property's getter, if it is VM code and nothing else would be tried after it.
#[inline(always)]
fn getter(attribute: &Attribute) -> Option<Ref<Function>> {
    let is_last_word = attribute.reading == Access::Property && !attribute.has_fallback;
    is_last_word.then(|| accessor(attribute, Object::property_getter))?
}

#[inline(always)]
fn accessor(
    attribute: &Attribute,
    choose: impl FnOnce(&Object) -> Option<&Object>,
) -> Option<Ref<Function>> {
    choose(attribute.in_class?)?.exactly().map(Function::to_ref)
}

/// Gives the owner back if only Python code can find the method.
#[inline(never)]
fn load_plain_method(frame: Frame, to: Register, owner: Ref, site: &AttributeSite) -> Option<Ref> {
    let attribute = owner.type_of().known_attribute(site.name());
    match attribute.and_then(|attribute| site.find(&owner, attribute)) {
        Some(Found::Value(value)) => frame.slot(to.plus(1)).fill(value.owned()),
        Some(Found::Method(method, receiver)) => {
            frame.slot(to).fill(method.owned());
            frame.slot(to.plus(1)).fill(receiver.owned());
        }
        None => return Some(owner),
    }
    None
}

/// `frame.f_code`, which for a VM frame is its `Code` and not the shim that the host was given.
pub fn load_frame_code(stack: &mut Stack, argument: u32) -> Fallible {
    let found = stack.pop().attribute(stack.name(argument >> 1))?;
    stack.push(Code::behind_shim(&found).map_or(found, Ref::erase));
    Ok(())
}
