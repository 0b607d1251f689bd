//! Loading and storing attributes, and finding methods.

use std::cell::Cell;
use std::hint::cold_path;

use super::attribute_cache::{AttributeSite, Home};
use crate::cpython::services::is_lazy_import;
use crate::cpython::{Class, Fallible, Lookup, Method, Module, Object, Ref, Storage};
use crate::runtime::{Code, Function, Purpose, Register, Source};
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
        let home = site.find(object.type_of());
        let value = match home.map(Cell::get) {
            Some(Home::Value(index)) => object.value_at(index),
            other => {
                cold_path();
                match other {
                    // SAFETY: a reference is taken below, before any Python code runs.
                    Some(Home::Slot(member)) => unsafe { member.of(object).peek() },
                    _ => None,
                }
            }
        };
        let value = value.or_else(|| {
            cold_path();
            plain_value(object, home?, site)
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
        let home = site.home_to_load(&owner);
        if let Some(getter) = accessor(home, Object::property_getter) {
            return self.call_on(getter, [owner], [0], Purpose::Attribute);
        }
        let value = match look_up(&owner, home, site) {
            Some(Found::Value(value)) => value.owned(),
            Some(Found::Method(method, receiver)) if method.exactly::<Function>().is_some() => {
                Method::make(&method.owned(), &receiver.owned())?
            }
            _ => {
                if self.wants_understudies()
                    && let Some(outcome) =
                        self.divert_load(to, &owner, site.name, Purpose::Attribute)
                {
                    return outcome;
                }
                owner.attribute(site.name)?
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
        if let Some(Home::Method(storage, method)) = site.find(owner.type_of()).map(Cell::get)
            && owner.lacks_attribute(storage)
        {
            frame.slot(to).fill(method.owned());
            frame.slot(to.plus(1)).fill(owner);
            return Ok(());
        }
        cold_path();
        self.aside(move |machine| machine.load_any_method(to, owner, site))
    }

    #[inline(always)]
    fn load_any_method(&mut self, to: Register, owner: Ref, site: &AttributeSite) -> Fallible {
        // A function of a module, as in `math.sqrt(x)`.
        if let Some(module) = owner.exactly::<Module>()
            && let Some(Home::Module) = site.find(Module::class()).map(Cell::get)
            && let Some(found) = of_module(module, site)
        {
            self.frame.slot(to.plus(1)).fill(found.owned());
            return Ok(());
        }
        let home = site.home_to_load(&owner);
        let (found, receiver) = match look_up(&owner, home, site) {
            Some(Found::Value(value)) => (value.owned(), None),
            Some(Found::Method(method, receiver)) => (method.owned(), Some(receiver.owned())),
            None => {
                if let Some(getter) = accessor(home, Object::property_getter) {
                    return self.call_on(getter, [owner], [0], Purpose::Value);
                }
                if self.wants_understudies()
                    && let Some(outcome) =
                        self.divert_load(to.plus(1), &owner, site.name, Purpose::Value)
                {
                    return outcome;
                }
                let (found, needs_self) = owner.unbound_method(site.name)?;
                (found, needs_self.then_some(owner))
            }
        };
        if let Some(receiver) = receiver {
            self.frame.slot(to).fill(found);
            self.frame.slot(to.plus(1)).fill(receiver);
        } else {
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
        let replaced = match site.find(object.type_of()).map(Cell::get) {
            Some(Home::Value(index)) => object.replace_value(index, value),
            Some(Home::Slot(member)) => Ok(member.of(object).replace(Some(value))),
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
        let home = site.home_to_store(owner.type_of());
        let storage = match home {
            Home::Property(_) => match accessor(home, Object::property_setter) {
                Some(setter) => {
                    return self.call_on(setter, [value, owner], [1, 0], Purpose::Value);
                }
                None => None,
            },
            Home::Shared(Storage::Values { index }, shadowed)
                if !shadowed.type_of().is_data_descriptor() =>
            {
                match owner.replace_value(index, value) {
                    Ok(_) => return Ok(()),
                    Err(unstored) => value = unstored,
                }
                None
            }
            Home::Value(index) => Some(Storage::Values { index }),
            Home::Instance(storage) => Some(storage),
            _ => None,
        };
        if let Some(dict) = storage.and_then(|storage| owner.own_dict(storage)) {
            return dict.to_ref().set(site.name, &value);
        }
        if self.wants_understudies()
            && let Some(outcome) = self.divert_store(&owner, site.name, &value)
        {
            return outcome;
        }
        owner.set_attribute(site.name, &value)?;
        // The first store is what gives a name its place among the values.
        if let Home::Instance(Storage::NotInValues { .. })
        | Home::Shared(Storage::NotInValues { .. }, _) = home
        {
            site.learn_store(owner.type_of());
        }
        drop(value);
        Ok(())
    }
}

/// A property's getter or setter, if it is VM code.
#[inline(always)]
fn accessor(home: Home, choose: impl FnOnce(&Object) -> Option<&Object>) -> Option<Ref<Function>> {
    let Home::Property(property) = home else { return None };
    choose(property)?.exactly().map(Function::to_ref)
}

/// The next commonest cases, as far as they need no search and no binding.
#[inline(never)]
fn plain_value<'a>(
    owner: &'a Object,
    home: &Cell<Home>,
    site: &AttributeSite,
) -> Option<&'a Object> {
    let dict = match home.get() {
        Home::Value(index) => owner.own_dict(Storage::Values { index }),
        Home::Instance(storage) => owner.own_dict(storage),
        Home::Module => owner.exactly::<Module>()?.dict(),
        Home::Class => return site.in_class(owner.as_type()?).filter(|value| is_plain(value)),
        Home::Shared(storage, value) => {
            return (is_plain(value) && owner.lacks_attribute(storage)).then_some(value);
        }
        _ => None,
    };
    dict?.at_hint(site.name, &site.hint).filter(|value| !is_lazy_import(value))
}

/// Whether a class attribute is its own value.
#[inline(always)]
fn is_plain(value: &Object) -> bool {
    !value.type_of().is_descriptor()
}

enum Found<'a> {
    Value(&'a Object),
    /// A method, and what it is not yet bound to.
    Method(&'a Object, &'a Object),
}

/// Finds an attribute without running any Python code, if that can be done.
#[inline(always)]
fn look_up<'a>(owner: &'a Object, home: Home, site: &AttributeSite) -> Option<Found<'a>> {
    let (storage, inherited) = match home {
        Home::Value(index) => (Storage::Values { index }, None),
        Home::Instance(storage) => (storage, None),
        Home::Method(storage, method) => (storage, Some(Found::Method(method, owner))),
        Home::Shared(storage, value) => (storage, Some(of_class(value, owner.type_of())?)),
        // SAFETY: the callers take a reference before any Python code runs.
        Home::Slot(member) => return unsafe { member.of(owner).peek() }.map(Found::Value),
        Home::Module => return of_module(owner.exactly()?, site).map(Found::Value),
        Home::Class => {
            let value = site.in_class(owner.as_type()?)?;
            let is_function = value.exactly::<Function>().is_some();
            return if is_function { Some(Found::Value(value)) } else { of_class(value, owner) };
        }
        _ => return None,
    };
    match owner.own_attribute(storage, site.name, &site.hint) {
        Lookup::Found(value) => Some(Found::Value(value)),
        Lookup::Absent => inherited,
        Lookup::Unknown => {
            site.forget(owner.type_of());
            None
        }
    }
}

/// What a class attribute gives, if that is the same for the class and for its instances.
#[inline(always)]
fn of_class<'a>(value: &'a Object, class: &'a Object) -> Option<Found<'a>> {
    if is_plain(value) {
        Some(Found::Value(value))
    } else if let Some(function) = value.class_method_function() {
        Some(Found::Method(function.exactly::<Function>()?, class))
    } else {
        value.static_method_function().map(Found::Value)
    }
}

#[inline(always)]
fn of_module<'a>(module: &'a Module, site: &AttributeSite) -> Option<&'a Object> {
    let dict = module.dict()?;
    let value = dict.at_hint(site.name, &site.hint);
    if value.is_none() {
        dict.update_hint(site.name, &site.hint);
    }
    value.filter(|value| !is_lazy_import(value))
}

/// `frame.f_code`, which for a VM frame is its `Code` and not the shim that the host was given.
pub fn load_frame_code(stack: &mut Stack, argument: u32) -> Fallible {
    let found = stack.pop().attribute(stack.name(argument >> 1))?;
    stack.push(Code::behind_shim(&found).map_or(found, Ref::erase));
    Ok(())
}
