//! Where an instance keeps its own attributes.

use std::ops::Range;

use pyo3::ffi;

use super::layout::{self, DictKeys, DictValues};
use super::{Dict, Field, Lookup, Object, Ref, Str, Type, host_type, likely, version};

pub(super) const MANAGED_DICT: std::ffi::c_ulong = 1 << 4;
const MANAGED_WEAK_REFERENCES: std::ffi::c_ulong = 1 << 3;
pub(super) const INLINE_VALUES: std::ffi::c_ulong = 1 << 2;

/// Where the instances of one class, at one version, would keep one attribute.
#[derive(Clone, Copy)]
pub enum Storage {
    /// They have no attributes of their own.
    Nowhere,
    /// Among their values, at the index that the name has in the class's shared keys.
    Values {
        index: u8,
    },
    /// The name is not among the shared keys, as long as there are only this many.
    NotInValues {
        key_count: u8,
    },
    /// In a dict, at this offset from the object.
    Dict {
        offset: i16,
    },
    Slot(Member),
}

impl Type {
    /// The offsets that every instance has. Before its header come two words for the collector, and
    /// before those two for what the host manages.
    fn extent(&self) -> Range<isize> {
        let pairs = [ffi::Py_TPFLAGS_HAVE_GC, MANAGED_DICT | MANAGED_WEAK_REFERENCES];
        let words = 2 * pairs.into_iter().filter(|&flags| self.has_flag(flags)).count();
        -((words * size_of::<usize>()) as isize)..self.slots().tp_basicsize
    }

    #[inline(always)]
    fn shared_keys(&self) -> *const DictKeys {
        debug_assert!(self.has_flag(MANAGED_DICT), "a class without shared keys");
        // SAFETY: only called for classes with a managed dict, which are heap types.
        unsafe { *self.as_ptr().byte_add(layout::TYPE_SHARED_KEYS).cast() }
    }

    #[cfg(Py_3_13)]
    #[inline(always)]
    pub(super) fn values_offset(&self) -> isize {
        if version::INLINES_VALUES_AFTER_SLOTS { self.slots().tp_basicsize } else { 16 }
    }

    /// How many values a new instance has room for. The host tries less room with each of the first
    /// instances, and until then this gives nothing.
    #[inline(always)]
    pub(super) fn settled_capacity(&self) -> Option<usize> {
        // SAFETY: a class owns its shared keys.
        let keys = unsafe { self.shared_keys().as_ref() }?;
        (keys.usable <= 1).then_some((keys.count + keys.usable) as usize)
    }

    /// Whether the shared keys have gained a name since this was made, which gives no new version.
    #[inline(always)]
    pub fn has_outgrown(&self, storage: Storage) -> bool {
        let Storage::NotInValues { key_count } = storage else { return false };
        unsafe { (*self.shared_keys()).count != isize::from(key_count) }
    }

    /// Where instances would keep `name`, if that can be told.
    pub fn storage_of(&self, name: &Str) -> Option<Storage> {
        if !self.has_flag(MANAGED_DICT) {
            return match i16::try_from(self.slots().tp_dictoffset).ok()? {
                0 => Some(Storage::Nowhere),
                offset => (offset > 0).then_some(Storage::Dict { offset }),
            };
        }
        if version::HAS_INLINE_VALUES && !self.has_flag(INLINE_VALUES) {
            return Some(Storage::Dict { offset: layout::MANAGED_DICT as i16 });
        }
        // SAFETY: a class owns its shared keys.
        let keys = unsafe { self.shared_keys().as_ref() }?;
        match keys.index_of(name) {
            Lookup::Found(index) => Some(Storage::Values { index: index.try_into().ok()? }),
            Lookup::Absent => Some(Storage::NotInValues { key_count: keys.count.try_into().ok()? }),
            Lookup::Unknown => None,
        }
    }
}

/// These hold for an object whose class has the version that the `Storage` was made for.
impl Object {
    #[inline(always)]
    fn word(&self, offset: isize) -> usize {
        debug_assert!(self.type_of().extent().contains(&offset), "a word outside its object");
        unsafe { *self.as_ptr().byte_offset(offset).cast() }
    }

    /// The values that stand in for a dict until something needs a real one.
    #[inline(always)]
    pub(super) fn values(&self) -> Option<&DictValues> {
        let flag = if version::HAS_INLINE_VALUES { INLINE_VALUES } else { MANAGED_DICT };
        debug_assert!(self.type_of().has_flag(flag), "an object without a place for values");
        #[cfg(Py_3_13)]
        {
            let size = self.type_of().values_offset();
            let values = unsafe { &*self.as_ptr().byte_offset(size).cast::<DictValues>() };
            if values.valid.get() == 0 {
                std::hint::cold_path();
                return None;
            }
            Some(values)
        }
        #[cfg(not(Py_3_13))]
        {
            let address = match self.word(layout::MANAGED_VALUES) {
                tagged if version::TAGS_INSTANCE_VALUES => {
                    (tagged & 1 == 1).then_some(tagged + 1)?
                }
                address => address,
            };
            unsafe { (address as *const DictValues).as_ref() }
        }
    }

    #[inline(always)]
    pub(super) fn has_weak_references(&self) -> bool {
        let offset = self.type_of().slots().tp_weaklistoffset;
        offset != 0 && self.word(offset) != 0
    }

    /// For an object that the collector knows of. Its word before the header has a bit for a
    /// finalizer that has run.
    #[inline(always)]
    pub(super) fn is_unmarked(&self) -> bool {
        self.word(-(size_of::<usize>() as isize)) & 1 == 0
    }

    /// The dict that holds this object's attributes, if its values do not.
    #[inline(always)]
    pub fn own_dict(&self, storage: Storage) -> Option<&Dict> {
        let offset = match storage {
            Storage::Nowhere | Storage::Slot(_) => return None,
            Storage::Dict { offset } => offset.into(),
            _ if self.values().is_some() => return None,
            _ => layout::MANAGED_DICT,
        };
        unsafe { (self.word(offset) as *const Dict).as_ref() }
    }

    /// Where the dict that `own_dict` gives is.
    pub fn spot_of_dict(storage: Storage) -> super::spots::Spot {
        match storage {
            Storage::Dict { offset } => super::spots::Spot::word("dict", offset as usize),
            _ => super::spots::MANAGED_DICT,
        }
    }

    /// Whether a dict has the keys that this object's class shares among its instances.
    pub fn shares_keys_with(&self, dict: &Dict) -> bool {
        let class = self.type_of();
        class.has_flag(MANAGED_DICT)
            && !dict.values.get().is_null()
            && dict.keys.get() == class.shared_keys()
    }

    /// Whether the attribute is sure to be missing, as far as can be told without a search.
    #[inline(always)]
    pub fn lacks_attribute(&self, storage: Storage) -> bool {
        match storage {
            Storage::NotInValues { .. } => {
                self.values().is_some() && likely(!self.type_of().has_outgrown(storage))
            }
            _ => matches!(storage, Storage::Nowhere),
        }
    }

    /// This object's own attribute. The borrow must end before any Python code can run.
    /// `guess` is for its dict.
    #[inline(always)]
    pub fn own_attribute(&self, storage: Storage, name: &Str, guess: &mut u16) -> Lookup<&Self> {
        if let Some(dict) = self.own_dict(storage) {
            return dict.find_by_guess(name, guess);
        }
        let value = match storage {
            Storage::Values { index } => self.value_at(index),
            Storage::Slot(member) => unsafe { member.of(self).peek() },
            _ if self.type_of().has_outgrown(storage) => return Lookup::Unknown,
            _ => None,
        };
        value.map_or(Lookup::Absent, Lookup::Found)
    }

    /// An attribute among the values, if they are in use and it is set.
    #[inline(always)]
    pub fn value_at(&self, index: u8) -> Option<&Self> {
        let value = unsafe { self.values()?.place(index.into()).peek() };
        if likely(value.is_some()) { value } else { None }
    }

    /// Whether the values are in use, and no dict shares them that must see each change.
    #[inline(always)]
    pub fn has_values_to_itself(&self) -> bool {
        self.values().is_some()
            && (!version::HAS_INLINE_VALUES || self.word(layout::MANAGED_DICT) == 0)
    }

    /// # Safety
    /// The value at this index must be filled, where it was empty, before any Python code runs.
    pub unsafe fn record_insertion(&self, index: u8) {
        self.values().inspect(|values| unsafe { values.record_insertion(index) });
    }

    /// Replaces an attribute among the values, or gives the value back if they are not in use.
    #[inline(always)]
    pub fn replace_value(&self, index: u8, value: Ref) -> Result<Option<Ref>, Ref> {
        let Some(values) = self.values().filter(|_| likely(self.has_values_to_itself())) else {
            return Err(value);
        };
        unsafe {
            let old = values.place(index.into()).replace(Some(value));
            if old.is_none() {
                values.record_insertion(index);
            }
            Ok(old)
        }
    }

    pub(super) fn is_property(&self) -> bool {
        self.type_of().is(host_type!(PyProperty_Type))
    }

    /// The getter of an exact `property`.
    #[inline]
    pub fn property_getter(&self) -> Option<&Self> {
        self.wrapped_by(host_type!(PyProperty_Type))
    }

    /// The setter of an exact `property`.
    #[inline]
    pub fn property_setter(&self) -> Option<&Self> {
        self.field_of_property(1)
    }

    /// The deleter of an exact `property`.
    pub fn property_deleter(&self) -> Option<&Self> {
        self.field_of_property(2)
    }

    #[inline(always)]
    fn field_of_property(&self, index: usize) -> Option<&Self> {
        // SAFETY: a property starts with its getter, setter and deleter.
        let field = || unsafe { &*self.as_ptr().add(1).cast::<Field>().add(index) };
        unsafe { self.type_of().is(host_type!(PyProperty_Type)).then(field)?.peek() }
    }

    /// The function of an exact `classmethod`.
    #[inline]
    pub fn class_method_function(&self) -> Option<&Self> {
        self.wrapped_by(unsafe { &*(&raw const PyClassMethod_Type).cast() })
    }

    /// The function of an exact `staticmethod`.
    #[inline]
    pub fn static_method_function(&self) -> Option<&Self> {
        self.wrapped_by(unsafe { &*(&raw const PyStaticMethod_Type).cast() })
    }

    #[inline(always)]
    fn wrapped_by(&self, wrapper: &Type) -> Option<&Self> {
        // SAFETY: in each of these classes the function is the first field.
        let field = || unsafe { &*self.as_ptr().add(1).cast::<Field>() };
        unsafe { self.type_of().is(wrapper).then(field)?.peek() }
    }
}

#[cfg_attr(windows, link(name = "pythonXY"))]
unsafe extern "C" {
    static mut PyClassMethod_Type: ffi::PyTypeObject;
    static mut PyStaticMethod_Type: ffi::PyTypeObject;
}

/// An attribute declared in `__slots__`.
#[derive(Clone, Copy)]
pub struct Member {
    pub offset: u16,
}

impl Member {
    /// Reads a class attribute of `class` as the descriptor of a writable slot.
    pub fn new(descriptor: &Object, class: &Type) -> Option<Self> {
        if !descriptor.type_of().is(host_type!(PyMemberDescr_Type)) {
            return None;
        }
        // SAFETY: the class was checked, and a descriptor keeps its definition alive.
        let (owner, definition) = unsafe {
            let descriptor = &*descriptor.as_ptr().cast::<ffi::PyMemberDescrObject>();
            let definition = &*descriptor.d_member.cast::<ffi::PyMemberDef>();
            (&*descriptor.d_common.d_type.cast::<Type>(), definition)
        };
        let plain = definition.type_code == ffi::Py_T_OBJECT_EX && definition.flags == 0;
        let offset = definition.offset.try_into().ok()?;
        (plain && class.is_subclass_of(owner)).then_some(Self { offset })
    }

    /// The slot in an instance of the class that this was made for.
    #[inline(always)]
    pub fn of(self, instance: &Object) -> &Field {
        debug_assert!(instance.type_of().extent().contains(&(self.offset as isize)));
        unsafe { &*instance.as_ptr().byte_add(self.offset.into()).cast() }
    }
}
