//! Finding an attribute without running any Python code, where that can be done.
//!
//! What a name means for a class is in one table for the whole process: see `Type::known_attribute`.
//! An instruction itself only remembers where the last instance that it met kept the value.

use std::cell::Cell;

use crate::cpython::services::is_lazy_import;
use crate::cpython::{
    Access, Attribute, HostFunction, Lookup, Member, Module, Object, Storage, Str, Type, likely,
};
use crate::runtime::Function;
use crate::vm::program::{Fields, Listed};

/// Where the instances of one class, at one version, keep an attribute. It is packed so that it
/// fits in its operation.
#[repr(C)]
pub struct AttributeSite {
    place: Cell<Place>,
    /// The index of a value, the offset of a slot, or a guess at the index of a dict's entry.
    index: Cell<Packed<u16>>,
    version: Cell<Packed<u32>>,
    name: Packed<&'static Str>,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Packed<T>(T);

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Value,
    Slot,
    Elsewhere,
}

pub enum Found<'a> {
    Value(&'a Object),
    /// A method, and what it is not yet bound to.
    Method(&'a Object, &'a Object),
}

impl AttributeSite {
    /// The name must be interned.
    pub fn new(name: &'static Str) -> Self {
        let (index, version) = (Cell::new(Packed(0)), Cell::new(Packed(0)));
        Self { place: Cell::new(Place::Elsewhere), index, version, name: Packed(name) }
    }

    #[inline(always)]
    pub fn name(&self) -> &'static Str {
        self.name.0
    }

    #[inline(always)]
    pub fn index(&self) -> u16 {
        self.index.get().0
    }

    /// Where the instances of a class keep the attribute, if it is the class that was met last.
    #[inline(always)]
    pub fn place_in(&self, class: &Type) -> Option<Place> {
        likely({ self.version.get().0 } == class.version()).then(|| self.place.get())
    }

    /// The value, if it is where it was last time. The borrow must end before any Python code can run.
    #[inline(always)]
    pub fn recall<'a>(&self, owner: &'a Object) -> Option<&'a Object> {
        let place = self.place_in(owner.type_of())?;
        if likely(place == Place::Value) {
            return owner.value_at(self.index() as u8);
        }
        let member = (place == Place::Slot).then(|| Member { offset: self.index() })?;
        // SAFETY: the borrow is passed on.
        unsafe { member.of(owner).peek() }
    }

    #[inline(always)]
    fn note(&self, place: Place, index: u16, version: u32) {
        self.place.set(place);
        self.index.set(Packed(index));
        self.version.set(Packed(version));
    }

    /// Notes where a class's instances keep the attribute, if nothing can come before that.
    #[inline(always)]
    pub fn remember(&self, class: &Type, attribute: &Attribute) {
        let (place, index) = match attribute.storage {
            Storage::Values { index } if attribute.favours_instance() => {
                (Place::Value, index.into())
            }
            Storage::Slot(member) => (Place::Slot, member.offset),
            _ => return,
        };
        self.note(place, index, class.version());
    }

    /// The commonest cases that `recall` does not cover. The borrow must end as for `recall`.
    #[inline(never)]
    pub fn plain_value<'a>(&self, owner: &'a Object) -> Option<&'a Object> {
        let (class, name, guess) = (owner.type_of(), self.name(), self.index());
        let attribute = class.known_attribute(name)?;
        let is_plain = |value: &&Object| !value.type_of().is_descriptor();
        let found = match attribute.reading {
            Access::Instance if attribute.in_class.is_none() => {
                match (owner.own_dict(attribute.storage), attribute.storage) {
                    (Some(dict), _) => dict.at_index(name, guess),
                    (None, Storage::Values { index }) => {
                        self.remember(class, attribute);
                        owner.value_at(index)
                    }
                    _ => None,
                }
            }
            Access::Instance if owner.lacks_attribute(attribute.storage) => {
                attribute.in_class.filter(is_plain)
            }
            Access::Slot => {
                self.remember(class, attribute);
                return self.recall(owner);
            }
            Access::Module => owner.exactly::<Module>()?.dict()?.at_index(name, guess),
            Access::Class => owner.as_type()?.known_attribute(name)?.in_class.filter(is_plain),
            Access::Descriptor if attribute.is_real_class => return Some(class),
            Access::Instance | Access::Method => None,
            Access::Unknown | Access::Property | Access::Descriptor => return None,
        };
        found
            .filter(|value| !is_lazy_import(value))
            .or_else(|| self.unusual_value(owner, attribute))
    }

    #[inline(never)]
    fn unusual_value<'a>(&self, owner: &'a Object, attribute: &Attribute) -> Option<&'a Object> {
        match self.find(owner, attribute)? {
            Found::Value(value) => Some(value),
            Found::Method(..) => None,
        }
    }

    /// As the function `find`, and remembers where the value was.
    #[inline(always)]
    pub fn find<'a>(&self, owner: &'a Object, attribute: &Attribute) -> Option<Found<'a>> {
        let old = self.index();
        let mut guess = old;
        let found = find(owner, self.name(), attribute, &mut guess).found()?;
        if guess != old {
            self.note(Place::Elsewhere, guess, 0);
        } else if matches!(attribute.reading, Access::Instance | Access::Slot) {
            self.remember(owner.type_of(), attribute);
        }
        Some(found)
    }
}

/// Finds an interned name, given what it means for the owner's class. `guess` is for any dict that
/// is searched. The borrow must end before any Python code can run.
#[inline(always)]
pub fn find<'a>(
    owner: &'a Object,
    name: &Str,
    attribute: &Attribute,
    guess: &mut u16,
) -> Lookup<Found<'a>> {
    let missing = || if attribute.has_fallback { Lookup::Unknown } else { Lookup::Absent };
    let found = match attribute.reading {
        Access::Instance if attribute.in_class.is_some_and(is_data_descriptor) => None,
        Access::Instance | Access::Method | Access::Slot => {
            match (owner.own_attribute(attribute.storage, name, guess), attribute.in_class) {
                (Lookup::Found(value), _) => Some(Found::Value(value)),
                (Lookup::Unknown, _) => None,
                (Lookup::Absent, None) => return missing(),
                (Lookup::Absent, Some(method)) if attribute.reading == Access::Method => {
                    Some(Found::Method(method, owner))
                }
                (Lookup::Absent, Some(shared)) => of_class(shared, owner.type_of()),
            }
        }
        Access::Module => (owner.exactly().and_then(Module::dict))
            .and_then(|dict| dict.find_by_guess(name, guess).found())
            .filter(|value| !is_lazy_import(value))
            .map(Found::Value),
        Access::Class => match owner.as_type().and_then(|class| class.known_attribute(name)) {
            Some(&Attribute { in_class: Some(value), .. }) if is_function(value) => {
                Some(Found::Value(value))
            }
            Some(&Attribute { in_class: Some(value), .. }) => of_class(value, owner),
            Some(_) if attribute.in_class.is_none() => return missing(),
            _ => None,
        },
        Access::Unknown | Access::Property | Access::Descriptor => None,
    };
    found.map_or(Lookup::Unknown, Lookup::Found)
}

/// What a name means for the owner's class, worked out now with all else that `find` will want.
#[inline(always)]
pub fn prepare_to_find(owner: &Object, name: &Str) -> Attribute {
    owner.as_type().inspect(|class| _ = class.attribute_named(name));
    let class = owner.type_of();
    match class.known_attribute(name) {
        Some(&known) if !class.has_outgrown(known.storage) => known,
        _ => class.learn_attribute(name),
    }
}

#[inline(always)]
pub fn is_data_descriptor(value: &Object) -> bool {
    value.type_of().is_data_descriptor()
}

#[inline(always)]
fn is_function(value: &Object) -> bool {
    value.exactly::<Function>().is_some() || value.exactly::<HostFunction>().is_some()
}

/// What a class attribute gives, if that is the same for the class and for its instances.
#[inline(always)]
pub fn of_class<'a>(value: &'a Object, class: &'a Object) -> Option<Found<'a>> {
    if !value.type_of().is_descriptor() {
        Some(Found::Value(value))
    } else if let Some(function) = value.class_method_function() {
        is_function(function).then_some(Found::Method(function, class))
    } else {
        value.static_method_function().map(Found::Value)
    }
}

impl Listed for AttributeSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("name", self.name());
    }
}
