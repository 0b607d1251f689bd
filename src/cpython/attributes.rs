//! What a name means for the instances of a class, remembered in one table for the whole process.
//!
//! An entry holds for one version of one class. The host gives a class a new version whenever it or
//! a base changes, and what an entry borrows from the class lives at least until then. An instruction
//! that meets many classes costs no more than one that meets a few, and what one instruction has
//! learnt serves all the others.

use std::cell::Cell;
use std::hint::cold_path;

use super::{Class, Field, Global, Member, Module, Object, Storage, Str, Type, name};

/// How an attribute is read or written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Only the host can tell.
    Unknown,
    /// It is in the instance's storage. What the class has is a default, unless that is or has
    /// since become a data descriptor.
    Instance,
    /// As `Instance`, where the default is a method.
    Method,
    /// It is declared in `__slots__`.
    Slot,
    Property,
    /// The class has a data descriptor that is written in C.
    Descriptor,
    /// The instances are modules, and it is in their dict.
    Module,
    /// The instances are classes, and it is along their own MRO.
    Class,
}

/// The borrow in it must end before any Python code can run.
#[derive(Clone, Copy)]
pub struct Attribute {
    /// What the class has along its MRO.
    pub in_class: Option<&'static Object>,
    pub storage: Storage,
    pub reading: Access,
    pub writing: Access,
    /// Whether the class has `__getattr__`.
    pub has_fallback: bool,
    /// Whether it is the usual `__class__`, which gives the instance's real class.
    pub is_real_class: bool,
}

impl Attribute {
    const UNKNOWN: Self = Self {
        in_class: None,
        storage: Storage::Nowhere,
        reading: Access::Unknown,
        writing: Access::Unknown,
        has_fallback: false,
        is_real_class: false,
    };

    /// Whether the instance's own value is sure to come first while the class keeps its version.
    #[inline(always)]
    pub fn favours_instance(&self) -> bool {
        self.in_class.is_none_or(|default| !default.may_change_class())
    }
}

struct Entry {
    /// It is owned, so that no other name can come to have its address.
    name: Field<Str>,
    version: Cell<u32>,
    attribute: Cell<Attribute>,
}

/// The two entries that a class and a name can be in. They fill one line of the processor's cache.
#[repr(align(64))]
struct Pair([Entry; 2]);

const _: () = assert!(size_of::<Pair>() == 64);
const PAIR_COUNT: usize = 4096;

static TABLE: Global<[Pair; PAIR_COUNT]> =
    Global::new([const { Pair([const { Entry::empty() }; _]) }; _]);

impl Entry {
    const fn empty() -> Self {
        let attribute = Cell::new(Attribute::UNKNOWN);
        Self { name: Field::new(None), version: Cell::new(0), attribute }
    }
}

impl Pair {
    /// Versions are consecutive and names lie close together, so the versions are spread out.
    #[inline(always)]
    fn of(version: u32, name: &Str) -> &'static Self {
        let offset = (name.address() * 4).wrapping_add(version as usize * 1571 * size_of::<Self>());
        &TABLE[offset / size_of::<Self>() % PAIR_COUNT]
    }

    #[inline(always)]
    fn find(&self, version: u32, name: &Str) -> Option<&Entry> {
        let matches = |entry: &Entry| entry.version.get() == version && entry.name.holds(name);
        let [newer, older] = &self.0;
        if matches(newer) {
            return Some(newer);
        }
        cold_path();
        matches(older).then_some(older)
    }

    fn make_room(&self, version: u32, name: &Str) -> &Entry {
        let [newer, older] = &self.0;
        older.name.set(newer.name.replace(Some(name.to_ref())));
        older.version.set(newer.version.replace(version));
        older.attribute.set(newer.attribute.get());
        newer
    }
}

/// Each of these takes an exact `str`.
impl Type {
    /// What the table has for a name. This runs no Python code, and the borrow must end before any
    /// does or anything is learnt.
    #[inline(always)]
    pub fn known_attribute(&self, name: &Str) -> Option<&Attribute> {
        let version = self.version();
        // SAFETY: only learning changes an entry.
        Pair::of(version, name)
            .find(version, name)
            .map(|entry| unsafe { &*entry.attribute.as_ptr() })
    }

    /// The same, worked out now if the table does not have it.
    #[inline(always)]
    pub fn attribute_named(&self, name: &Str) -> Attribute {
        match self.known_attribute(name) {
            Some(&known) => known,
            None => self.learn_attribute(name),
        }
    }

    /// Works an entry out anew. A class whose dict has keys that are not strings may run any code.
    #[cold]
    #[inline(never)]
    pub fn learn_attribute(&self, name: &Str) -> Attribute {
        let held = self.lookup(name);
        // SAFETY: the borrow is only used while the class has the version that it has now.
        let in_class = held.as_deref().map(|found| unsafe { &*std::ptr::from_ref(found) });
        let version = self.version();
        if version == 0 {
            return Attribute { in_class, ..Attribute::UNKNOWN };
        }
        let attribute = self.classify(name, in_class);
        if version != self.version() {
            return Attribute::UNKNOWN;
        }
        let pair = Pair::of(version, name);
        let entry = pair.find(version, name).unwrap_or_else(|| pair.make_room(version, name));
        entry.attribute.set(attribute);
        attribute
    }

    fn classify(&self, name: &Str, in_class: Option<&'static Object>) -> Attribute {
        let member = in_class.and_then(|found| Member::new(found, self));
        let storage = member.map(Storage::Slot).or_else(|| self.storage_of(name));
        let access = match in_class.map(|found| (found, found.type_of())) {
            _ if member.is_some() => Access::Slot,
            Some((found, _)) if found.is_property() => Access::Property,
            Some((found, kind)) if kind.is_data_descriptor() => {
                let is_fixed = kind.is_descriptor() && !found.may_change_class();
                if is_fixed { Access::Descriptor } else { Access::Unknown }
            }
            _ if storage.is_none() => Access::Unknown,
            Some((_, kind)) if kind.is_method_descriptor() && !kind.is_mutable() => Access::Method,
            _ => Access::Instance,
        };
        let mut attribute = Attribute {
            in_class,
            storage: storage.unwrap_or(Storage::Nowhere),
            reading: Access::Unknown,
            writing: if self.sets_attributes_generically() { access } else { Access::Unknown },
            has_fallback: self.address_of(name!("__getattr__")).is_some(),
            is_real_class: false,
        };
        let is_like = |base| self.gets_attributes_like(base, attribute.has_fallback);
        attribute.reading = match access {
            _ if self.is(Module::class()) && in_class.is_none() => Access::Module,
            _ if self.leaves_to_object(name) => access,
            _ if !self.is_metaclass() && is_like(Object::class()) => access,
            _ if !self.is_metaclass() || !is_like(Self::class()) => Access::Unknown,
            Access::Property | Access::Descriptor => access,
            Access::Instance | Access::Method if attribute.favours_instance() => Access::Class,
            _ => Access::Unknown,
        };
        attribute.is_real_class = attribute.reading == Access::Descriptor
            && in_class.map(Object::address) == Object::class().address_of(name!("__class__"));
        attribute
    }
}
