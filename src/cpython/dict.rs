//! Dicts, with names looked up straight in their tables.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::null_mut;

use pyo3::ffi;

use super::layout::{AnyEntry, DictKeys, DictValues, NameEntry};
use super::object::host_class;
use super::{Fallible, Object, Raised, Ref, Str, likely, version};

#[repr(C)]
pub struct Dict {
    object: Object,
    pub(super) used: Cell<usize>,
    pub(super) tag: Cell<u64>,
    pub(super) keys: Cell<*const DictKeys>,
    /// Null unless the keys are shared between the instances of a class.
    pub(super) values: Cell<*const DictValues>,
}
host_class!(Dict, ffi::PyDict_Type);

/// The answer of a lookup that runs no Python code.
pub enum Lookup<T> {
    Found(T),
    Absent,
    /// Only the host can tell.
    Unknown,
}

impl<T> Lookup<T> {
    #[inline(always)]
    fn and_then<U>(self, then: impl FnOnce(T) -> Option<U>) -> Lookup<U> {
        match self {
            Self::Found(found) => then(found).map_or(Lookup::Absent, Lookup::Found),
            Self::Absent => Lookup::Absent,
            Self::Unknown => Lookup::Unknown,
        }
    }

    #[inline(always)]
    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self { Some(found) } else { None }
    }
}

const ANY_KEYS: u8 = 0;
const STRING_KEYS: u8 = 1;
const EMPTY: isize = -1;

impl DictKeys {
    #[inline(always)]
    fn table(&self) -> *const u8 {
        std::ptr::from_ref(self).wrapping_add(1).cast()
    }

    #[inline(always)]
    fn entries(&self) -> *const NameEntry {
        self.table().wrapping_add(1 << self.log2_index_bytes).cast()
    }

    /// # Safety
    /// The keys must be strings, and `index` must be within the table's capacity.
    #[inline(always)]
    unsafe fn entry(&self, index: usize) -> &NameEntry {
        unsafe { &*self.entries().add(index) }
    }

    /// Follows the probe sequence of a hash to the first entry that `is_wanted`, and gives its index.
    #[inline(always)]
    fn search(&self, hash: isize, is_wanted: impl Fn(usize) -> Option<bool>) -> Lookup<usize> {
        let mask = (1_usize << self.log2_size) - 1;
        let (mut place, mut perturbation) = (hash as usize & mask, hash as usize);
        loop {
            // SAFETY: the mask keeps the place in the table.
            let index = unsafe {
                match self.log2_size {
                    ..8 => isize::from(*self.table().cast::<i8>().add(place)),
                    8..16 => isize::from(*self.table().cast::<i16>().add(place)),
                    16..32 => *self.table().cast::<i32>().add(place) as isize,
                    _ => return Lookup::Unknown,
                }
            };
            if index >= 0 {
                match is_wanted(index as usize) {
                    Some(true) => return Lookup::Found(index as usize),
                    Some(false) => {}
                    None => return Lookup::Unknown,
                }
            } else if index == EMPTY {
                return Lookup::Absent;
            }
            perturbation >>= 5;
            place = place.wrapping_mul(5).wrapping_add(perturbation).wrapping_add(1) & mask;
        }
    }

    /// The index of an interned name's entry.
    #[inline(always)]
    pub(super) fn index_of(&self, name: &Str) -> Lookup<usize> {
        if self.kind == ANY_KEYS {
            return Lookup::Unknown;
        }
        let hash = name.stored_hash();
        self.search(hash, |index| {
            // SAFETY: the indices name live entries.
            let key = unsafe { &*self.entry(index).key };
            if key.is(name) { Some(true) } else { (key.stored_hash() != hash).then_some(false) }
        })
    }

    /// Not by `log2_index_bytes`, in which the table of empty dicts agrees with real ones.
    #[inline(always)]
    fn shape(&self) -> u32 {
        // SAFETY: these are the four bytes from `log2_size` on, read at once.
        let word = unsafe { (&raw const self.log2_size).cast::<u32>().read_volatile() };
        word & super::spots::SHAPE_MASK
    }
}

/// Where a name was last found. It is checked at each use, so nothing has to invalidate it.
#[derive(Clone, PartialEq)]
pub struct EntryHint {
    pub shape: Cell<u32>,
    /// From the start of the table to the key, which its value follows.
    pub offset: Cell<u32>,
}

impl EntryHint {
    pub const fn new() -> Self {
        Self { shape: Cell::new(0), offset: Cell::new(0) }
    }
}

/// The tag of the dict that a name was last missing from, on hosts that tag dicts.
#[derive(Default)]
#[repr(transparent)]
pub struct AbsenceHint(Cell<u64>);

unsafe extern "C" {
    fn PyDict_Merge(dict: *mut ffi::PyObject, other: *mut ffi::PyObject, replace: c_int) -> c_int;
}

impl Dict {
    #[inline]
    pub fn new() -> Fallible<Ref<Self>> {
        unsafe { Ref::from_result(ffi::PyDict_New()) }
    }

    #[inline(always)]
    fn table(&self) -> &DictKeys {
        unsafe { &*self.keys.get() }
    }

    #[inline(always)]
    pub fn length(&self) -> usize {
        self.used.get()
    }

    /// Looks up an interned name. The borrow must end before any Python code can run.
    #[inline(always)]
    pub fn find(&self, name: &Str) -> Lookup<&Object> {
        // SAFETY: the search gives the index of a live entry.
        self.table().index_of(name).and_then(|index| unsafe { self.value_at(index) })
    }

    /// As `find`, and quicker if the name's entry has the index `guess`. That is put right.
    #[inline(always)]
    pub fn find_by_guess(&self, name: &Str, guess: &mut u16) -> Lookup<&Object> {
        match self.at_index(name, *guess) {
            Some(value) => Lookup::Found(value),
            None => self.find_anew(name, guess),
        }
    }

    #[inline(never)]
    fn find_anew(&self, name: &Str, guess: &mut u16) -> Lookup<&Object> {
        self.table().index_of(name).and_then(|index| {
            *guess = index as u16;
            // SAFETY: the search gives the index of a live entry.
            unsafe { self.value_at(index) }
        })
    }

    /// The value of an interned name, if its entry has this index.
    #[inline(always)]
    pub fn at_index(&self, name: &Str, index: u16) -> Option<&Object> {
        let (keys, index) = (self.table(), usize::from(index));
        // SAFETY: the entry is read only if it exists, and is live if it has a key.
        unsafe {
            let exists = keys.kind != ANY_KEYS && index < keys.count as usize;
            likely(exists && std::ptr::eq(keys.entry(index).key, name))
                .then(|| self.value_at(index))?
        }
    }

    /// # Safety
    /// The keys must be strings, and `index` that of a live entry.
    #[inline(always)]
    unsafe fn value_at(&self, index: usize) -> Option<&Object> {
        unsafe {
            match self.values.get().as_ref() {
                None => self.table().entry(index).value.peek(),
                Some(values) => values.place(index).peek(),
            }
        }
    }

    /// As `find`, for any key.
    #[inline(never)]
    pub fn probe(&self, key: &Object) -> Lookup<&Object> {
        let (keys, Some(hash)) = (self.table(), key.plain_hash()) else { return Lookup::Unknown };
        let is_key = |other: &Object, other_hash| match other.is(key) {
            false if other_hash == hash => other.plain_equality(key),
            is_same => Some(is_same),
        };
        // SAFETY: the kind says how the entries are laid out, and the search gives live ones.
        unsafe {
            if keys.kind == ANY_KEYS {
                let entry = |index| &*keys.entries().cast::<AnyEntry>().add(index);
                let is_wanted = |index| is_key(&*entry(index).key, entry(index).hash);
                return keys.search(hash, is_wanted).and_then(|index| entry(index).value.peek());
            }
            let name = |index| &*keys.entry(index).key;
            let is_wanted = |index| is_key(name(index), name(index).stored_hash());
            keys.search(hash, is_wanted).and_then(|index| self.value_at(index))
        }
    }

    /// The value of an interned name, if it is still where `hint` says.
    #[inline(always)]
    pub fn at_hint(&self, name: &Str, hint: &EntryHint) -> Option<&Object> {
        if self.table().shape() != hint.shape.get() {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: tables of one shape have their entries at the same offsets, unused ones zeroed.
        let entry =
            unsafe { &*self.keys.get().byte_add(hint.offset.get() as usize).cast::<NameEntry>() };
        // SAFETY: an entry of such a table that has a key has a value.
        likely(std::ptr::eq(entry.key, name))
            .then(|| unsafe { entry.value.peek().unwrap_unchecked() })
    }

    /// Points `hint` at the entry of an interned name, if it can.
    pub fn update_hint(&self, name: &Str, hint: &EntryHint) {
        let keys = self.table();
        if let (STRING_KEYS, Lookup::Found(index)) = (keys.kind, keys.index_of(name)) {
            // SAFETY: the index is of a live entry.
            let entry = std::ptr::from_ref(unsafe { keys.entry(index) });
            hint.shape.set(keys.shape());
            hint.offset.set((entry.addr() - self.keys.get().addr()) as u32);
        }
    }

    /// Whether an interned name is sure to be missing, from what is exactly a dict.
    #[inline(always)]
    pub fn lacks(&self, name: &Str, hint: &AbsenceHint) -> bool {
        if version::TAGS_DICTS && self.tag.get() == hint.0.get() {
            return true;
        } else if version::TAGS_DICTS {
            std::hint::cold_path();
        }
        // The values of an instance, which its dict may share, change without a new tag.
        let is_absent = self.exactly::<Self>().is_some()
            && self.has_only_names()
            && matches!(self.table().index_of(name), Lookup::Absent);
        if is_absent {
            hint.0.set(self.tag.get());
        }
        is_absent
    }

    /// As `get_name`, and quicker where `hint` is right.
    #[inline(always)]
    pub fn get_hinted(&self, name: &Str, hint: &EntryHint) -> Fallible<Option<Ref>> {
        if let Some(value) = self.at_hint(name, hint) {
            return Ok(Some(value.owned()));
        }
        std::hint::cold_path();
        self.update_hint(name, hint);
        self.get_name(name)
    }

    /// The value of an interned name.
    #[inline]
    pub fn get_name(&self, name: &Str) -> Fallible<Option<Ref>> {
        match self.find(name) {
            Lookup::Found(value) => Ok(Some(value.owned())),
            Lookup::Absent => Ok(None),
            Lookup::Unknown => self.get(name),
        }
    }

    #[inline]
    pub fn get(&self, key: &Object) -> Fallible<Option<Ref>> {
        match unsafe { Object::from_ptr(ffi::PyDict_GetItemWithError(self.as_ptr(), key.as_ptr())) }
        {
            Some(value) => Ok(Some(value.owned())),
            None => Raised::check().map(|()| None),
        }
    }

    #[inline]
    pub fn set(&self, key: &Object, value: &Object) -> Fallible {
        Raised::status(unsafe { ffi::PyDict_SetItem(self.as_ptr(), key.as_ptr(), value.as_ptr()) })
            .map(drop)
    }

    pub fn delete(&self, key: &Object) -> Fallible {
        Raised::status(unsafe { ffi::PyDict_DelItem(self.as_ptr(), key.as_ptr()) }).map(drop)
    }

    pub fn copy(&self) -> Fallible<Ref<Self>> {
        unsafe { Ref::from_result(ffi::PyDict_Copy(self.as_ptr())) }
    }

    pub fn update(&self, mapping: &Object) -> Fallible {
        Raised::status(unsafe { PyDict_Merge(self.as_ptr(), mapping.as_ptr(), 1) }).map(drop)
    }

    /// The keys and values, in order. It is safe, if not meaningful, to change the dict meanwhile.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Ref, Ref)> {
        let mut position = 0;
        std::iter::from_fn(move || unsafe {
            let (mut key, mut value) = (null_mut(), null_mut());
            ffi::PyDict_Next(self.as_ptr(), &mut position, &mut key, &mut value);
            Some((Object::from_ptr(key)?.owned(), Object::from_ptr(value)?.owned()))
        })
    }

    /// Whether each key is an exact `str`, in a table of this dict's own.
    #[inline(always)]
    pub fn has_only_names(&self) -> bool {
        self.table().kind == STRING_KEYS
    }

    /// The keys and values, for as long as the dict `has_only_names`. Each borrow must end before
    /// any Python code can run.
    #[inline(always)]
    pub fn borrow_entries(&self) -> impl Iterator<Item = (&Object, &Object)> + Clone {
        let exists = |&index: &usize| self.has_only_names() && index < self.table().count as usize;
        // SAFETY: the entry exists, and has a key if it has a value.
        (0..).take_while(exists).filter_map(|index| unsafe {
            let entry = self.table().entry(index);
            entry.value.peek().map(|value| (&**entry.key, value))
        })
    }

    /// Whether `mapping` is a dict that iterates as one, so that its table says what it holds.
    pub fn plain(mapping: &Object) -> Option<&Self> {
        let iterate = |class: &super::Type| class.slots().tp_iter.map(|iterate| iterate as usize);
        let ordinary = iterate(mapping.type_of()) == iterate(<Self as super::Class>::class());
        mapping.cast().filter(|_| ordinary)
    }
}

/// Makes dicts that all have the same names, by copying one table rather than building each.
pub struct DictTemplate {
    names: Vec<Ref>,
    model: Ref<Dict>,
}

impl DictTemplate {
    pub fn new<'a>(names: impl Iterator<Item = &'a Object>) -> Fallible<Self> {
        // Before 3.14 the collector ignores a dict, and its copies, until it holds a container.
        let (model, container) = (Dict::new()?, super::List::new(std::iter::empty())?);
        let names: Vec<Ref> = names.map(Object::owned).collect();
        names.iter().try_for_each(|name| model.set(name, &container))?;
        Ok(Self { names, model })
    }

    /// A new dict whose values come from `value`, which is given each name's index and must run no
    /// Python code.
    #[inline(always)]
    pub fn fill(&self, value: impl Fn(usize) -> Ref) -> Fallible<Ref<Dict>> {
        let dict = self.model.copy()?;
        let (table, count) = (dict.table(), self.names.len());
        let is_exact = table.count as usize == count && dict.length() == count;
        // In early releases the table of empty dicts puts its entries at an odd address.
        if table.kind == STRING_KEYS && is_exact && count > 0 {
            // SAFETY: the table has this many live entries, and nothing else has seen it.
            let entries = unsafe { std::slice::from_raw_parts(table.entries(), count) };
            for (index, entry) in entries.iter().enumerate() {
                entry.value.set(Some(value(index)));
            }
        } else {
            self.names.iter().zip(0..).try_for_each(|(name, at)| dict.set(name, &value(at)))?;
        }
        Ok(dict)
    }
}
