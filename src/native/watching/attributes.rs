//! Where the attributes are that an operation loads and stores.

use super::{Watcher, entry_of};
use crate::cpython::{Access, Attribute, Class, Dict, Module, Object, Storage, Str};
use crate::native::feedback::{Detail, DictEntry, Inherited, Place, Route, Shape, Signs};
use crate::runtime::Function;
use crate::vm::fast::attribute_site::{self, Found, prepare_to_find};

impl Watcher {
    pub(super) fn load(&mut self, owner: &Object, name: &Str, is_method: bool) -> bool {
        let (attribute, class) = (prepare_to_find(owner, name), owner.type_of());
        let version = class.version();
        if let (Access::Property, Some(property)) = (attribute.reading, attribute.in_class) {
            let getter = property.property_getter().filter(|_| !attribute.has_fallback);
            return self.accessor(version, property, getter);
        }
        self.seen.signs |= match attribute_site::find(owner, name, &attribute, &mut 0).found() {
            None if attribute.is_real_class => Signs::UNBOUND,
            Some(Found::Value(_)) => Signs::UNBOUND,
            Some(Found::Method(_, receiver)) if is_method && receiver.is(owner) => {
                Signs::BOUND_TO_OWNER
            }
            Some(Found::Method(..)) if is_method => Signs::BOUND_TO_CLASS,
            _ => return false,
        };
        let place = place_of(owner, name, &attribute).unwrap_or(Place::Elsewhere);
        self.seen.detail = Detail::Shapes(vec![Shape { version, place }]);
        true
    }

    fn accessor(&mut self, version: u32, property: &Object, accessor: Option<&Object>) -> bool {
        let route = Route::Property { versions: [version; _], property: property.address() };
        let accessor = accessor.and_then(Object::exactly).map(Function::to_ref);
        self.function(false, route, accessor.as_deref(), None);
        false
    }

    pub(super) fn store(&mut self, owner: &Object, name: &Str) -> bool {
        let (attribute, class) = (prepare_to_find(owner, name), owner.type_of());
        if let (Access::Property, Some(property)) = (attribute.writing, attribute.in_class) {
            return self.accessor(class.version(), property, property.property_setter());
        }
        let (place, old) = match (attribute.writing, attribute.storage) {
            (Access::Slot, Storage::Slot(member)) => {
                // SAFETY: the borrow ends before any Python code runs.
                (Place::Slot { offset: member.offset }, unsafe { member.of(owner).peek() })
            }
            (Access::Instance | Access::Method, Storage::Values { index })
                if attribute.favours_instance() && owner.has_values_to_itself() =>
            {
                (Place::Value { values: class.values(), index }, owner.value_at(index))
            }
            (Access::Instance | Access::Method, storage)
                if attribute.favours_instance() && owner.own_dict(storage).is_some() =>
            {
                let values = (!matches!(storage, Storage::Dict { .. })).then(|| class.values());
                (Place::InDict { dict: Object::spot_of_dict(storage), values, entry: None }, None)
            }
            _ => return false,
        };
        self.note_release_of(old);
        self.seen.signs |= if old.is_some() { Signs::REPLACES } else { Signs::INSERTS };
        self.seen.detail = Detail::Shapes(vec![Shape { version: class.version(), place }]);
        true
    }
}

/// For an attribute that has been found without any Python code.
fn place_of(owner: &Object, name: &Str, attribute: &Attribute) -> Option<Place> {
    let (class, storage) = (owner.type_of(), attribute.storage);
    let has_values = matches!(storage, Storage::Values { .. } | Storage::NotInValues { .. });
    let values = has_values.then(|| class.values());
    Some(match (attribute.reading, storage) {
        _ if attribute.is_real_class => Place::OwnClass,
        (Access::Slot, Storage::Slot(member)) => Place::Slot { offset: member.offset },
        (Access::Module, _) => Place::InModule(entry_of(owner.exactly::<Module>()?.dict()?, name)?),
        (Access::Class, _) => {
            let found = owner.as_type()?.known_attribute(name)?.in_class?;
            Place::InClass { version: owner.as_type()?.version(), found: inherited(found, false)? }
        }
        _ if owner.lacks_attribute(storage) => {
            let keys = if let Storage::NotInValues { key_count } = storage {
                Some((values?, key_count))
            } else {
                None
            };
            Place::Inherited {
                found: inherited(attribute.in_class?, attribute.reading == Access::Method)?,
                keys,
            }
        }
        _ if !attribute.favours_instance() => return None,
        (_, Storage::Values { index }) if owner.value_at(index).is_some() => {
            Place::Value { values: values?, index }
        }
        _ => {
            let dict = owner.own_dict(storage)?.exactly::<Dict>()?;
            let mut index = 0;
            dict.find_by_guess(name, &mut index).found()?;
            let entry = match owner.shares_keys_with(dict) {
                true => DictEntry::Shared(index.try_into().ok()?),
                false => DictEntry::InTable(entry_of(dict, name)?),
            };
            Place::InDict { dict: Object::spot_of_dict(storage), values, entry: Some(entry) }
        }
    })
}

fn inherited(found: &Object, is_method: bool) -> Option<Inherited> {
    let address = found.address();
    Some(match found.class_method_function() {
        _ if is_method => Inherited::Method(address),
        Some(function) => {
            function.exactly::<Function>().map(|_| Inherited::ClassMethod(address))?
        }
        None if found.static_method_function().is_some() => Inherited::StaticMethod(address),
        None => Inherited::Value { value: address, is_fixed: !found.may_change_class() },
    })
}
