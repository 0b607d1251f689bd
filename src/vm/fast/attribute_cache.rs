//! What one attribute instruction has learnt about the last few classes that it met.
//!
//! An entry holds for one version of one class. The host gives a class a new version whenever it or
//! a base changes, and what an entry borrows from the class lives at least until then.

use std::cell::Cell;

use crate::cpython::{Class, EntryHint, Member, Module, Object, Storage, Str, Type, name};
use crate::vm::program::{Fields, Listed};

/// Where the instances of a class get an attribute from.
#[derive(Clone, Copy)]
pub enum Home {
    /// Only the host can tell.
    Unknown,
    /// The commonest case of `Instance`: among its values, at this index.
    Value(u8),
    /// The instance, as the class has nothing of that name.
    Instance(Storage),
    /// The instance, or else this method of the class.
    Method(Storage, &'static Object),
    /// The instance, or else this value of the class.
    Shared(Storage, &'static Object),
    Slot(Member),
    Property(&'static Object),
    /// The instances are modules: their dict.
    Module,
    /// The instances are classes: their own MRO.
    Class,
}

impl Home {
    fn in_instance(storage: Storage) -> Self {
        match storage {
            Storage::Values { index } => Self::Value(index),
            _ => Self::Instance(storage),
        }
    }
}

pub struct AttributeSite {
    entries: [(Cell<u32>, Cell<Home>); 4],
    /// The entry that the next class will take.
    oldest: Cell<u8>,
    pub name: &'static Str,
    /// Where a module's or an instance's dict last had the name.
    pub hint: EntryHint,
    /// The version of the last owner that was itself a class, and what its MRO has.
    of_class: Cell<(u32, Option<&'static Object>)>,
}

impl AttributeSite {
    pub fn new(name: &'static Str) -> Box<Self> {
        // A class without a version has version 0, so an unused entry is right for it.
        let entries = [const { (Cell::new(0), Cell::new(Home::Unknown)) }; _];
        Box::new(Self {
            entries,
            oldest: Cell::new(0),
            name,
            hint: EntryHint::new(),
            of_class: Cell::default(),
        })
    }

    #[inline(always)]
    pub fn find(&self, class: &Type) -> Option<&Cell<Home>> {
        let version = class.version();
        let [first, others @ ..] = &self.entries;
        if first.0.get() == version {
            return Some(&first.1);
        }
        std::hint::cold_path();
        others.iter().find(|entry| entry.0.get() == version).map(|entry| &entry.1)
    }

    /// What the MRO of an owner that is a class has under the name, if that is known.
    #[inline(always)]
    pub fn in_class(&self, owner: &Type) -> Option<&'static Object> {
        let (version, found) = self.of_class.get();
        found.filter(|_| version == owner.version())
    }

    /// The home for a load, looked up now unless it is known.
    #[inline(always)]
    pub fn home_to_load(&self, owner: &Object) -> Home {
        if let Some(owner) = owner.as_type().filter(|owner| self.in_class(owner).is_none()) {
            // SAFETY: the borrow is only used while the class has the version that it has now.
            let found = unsafe { owner.peek(self.name).map(|found| &*std::ptr::from_ref(found)) };
            self.of_class.set((owner.version(), found.filter(|_| owner.version() != 0)));
        }
        let class = owner.type_of();
        match self.find(class) {
            Some(home) if class.version() != 0 => home.get(),
            _ => self.learn_load(class),
        }
    }

    /// Makes the next load from an instance of this class look the home up again.
    #[cold]
    pub fn forget(&self, class: &Type) {
        if let Some((version, home)) =
            self.entries.iter().find(|entry| entry.0.get() == class.version())
        {
            version.set(0);
            home.set(Home::Unknown);
        }
    }

    #[cold]
    fn learn_load(&self, class: &Type) -> Home {
        self.learn(class, |found| home_to_load(class, self.name, found))
    }

    /// The home for a store, looked up now unless it is known.
    #[inline(always)]
    pub fn home_to_store(&self, class: &Type) -> Home {
        match self.find(class) {
            Some(home) if class.version() != 0 => home.get(),
            _ => self.learn_store(class),
        }
    }

    #[cold]
    pub fn learn_store(&self, class: &Type) -> Home {
        self.learn(class, |found| home_to_store(class, self.name, found))
    }

    fn learn(
        &self,
        class: &Type,
        home: impl FnOnce(Option<&'static Object>) -> Option<Home>,
    ) -> Home {
        // Further lookups may compare keys that are not strings, and so run any code.
        let held = class.lookup(self.name);
        // SAFETY: later, the borrow is only used while the class has the version that it has now.
        let found = held.as_deref().map(|found| unsafe { &*std::ptr::from_ref(found) });
        let (version, home) = (class.version(), home(found).unwrap_or(Home::Unknown));
        if version == 0 || version != class.version() {
            return Home::Unknown;
        }
        self.find(class).unwrap_or_else(|| self.evict(version)).set(home);
        home
    }

    fn evict(&self, version: u32) -> &Cell<Home> {
        let oldest = self.oldest.replace((self.oldest.get() + 1) % self.entries.len() as u8);
        let entry = &self.entries[usize::from(oldest)];
        entry.0.set(version);
        &entry.1
    }
}

fn home_to_load(class: &Type, name: &Str, found: Option<&'static Object>) -> Option<Home> {
    if class.is(Module::class()) {
        return found.is_none().then_some(Home::Module);
    } else if class.is_metaclass() {
        return (found.is_none() && class.gets_attributes_like(Type::class()))
            .then_some(Home::Class);
    } else if !class.gets_attributes_like(Object::class()) {
        return None;
    }
    let Some(found) = found else { return class.storage_of(name).map(Home::in_instance) };
    if let Some(member) = Member::new(found, class) {
        Some(Home::Slot(member))
    } else if found.property_getter().is_some() {
        class.lookup(name!("__getattr__")).is_none().then_some(Home::Property(found))
    } else if found.type_of().is_method_descriptor() {
        Some(Home::Method(class.storage_of(name)?, found))
    } else {
        Some(Home::Shared(class.storage_of(name)?, found))
    }
}

fn home_to_store(class: &Type, name: &Str, found: Option<&'static Object>) -> Option<Home> {
    if !class.sets_attributes_generically() {
        return None;
    }
    match found {
        None => class.storage_of(name).map(Home::in_instance),
        Some(found) if found.property_setter().is_some() => Some(Home::Property(found)),
        Some(found) => match Member::new(found, class) {
            Some(member) => Some(Home::Slot(member)),
            None => Some(Home::Shared(class.storage_of(name)?, found)),
        },
    }
}

impl Listed for AttributeSite {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("name", self.name);
    }
}
