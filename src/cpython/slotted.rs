//! *Slotted* instances, which are nothing but the members that their own class has in `__slots__`.
//! They are made from spares.

use std::cell::Cell;
use std::ffi::c_void;

use pyo3::ffi;

use super::harmless::is_plain_holder;
use super::instance::MANAGED_DICT;
use super::spares::SLOTTED;
use super::{Field, Global, Object, Ref, Type, count, holders};

pub(super) const MOST_MEMBERS: usize = 8;
/// The collector's words before the header.
const PREFIX: usize = 2 * size_of::<usize>();

impl Type {
    #[inline(always)]
    pub(super) fn may_have_slotted_instances(&self) -> bool {
        self.is_mutable() && !self.has_flag(MANAGED_DICT)
    }

    /// How many members an instance has, if it is slotted.
    #[inline(always)]
    fn member_count(&self) -> Option<usize> {
        /// The versions of a few classes, with their counts. A count of zero means not slotted.
        static KNOWN: Global<[Cell<(u32, u32)>; 16]> =
            Global::new([const { Cell::new((0, 0)) }; _]);
        self.may_have_slotted_instances().then_some(())?;
        let (version, known) = (self.version(), &KNOWN[self.version() as usize % KNOWN.len()]);
        if known.get().0 != version {
            known.set((version, self.count_members().unwrap_or(0) as u32));
        }
        Some(known.get().1 as usize).filter(|&count| count > 0)
    }

    #[cold]
    #[inline(never)]
    fn count_members(&self) -> Option<usize> {
        let (class, word) = (self.slots(), size_of::<Field>());
        let count = (class.tp_basicsize as usize - size_of::<Object>()) / word;
        // SAFETY: the table ends in an entry without a name, at which the search stops.
        let is_member = |index: usize| unsafe {
            let member = &*class.tp_members.add(index);
            !member.name.is_null()
                && (member.type_code, member.flags) == (ffi::Py_T_OBJECT_EX, 0)
                && member.offset as usize == size_of::<Object>() + index * word
        };
        let is_slotted = self.version() != 0
            && count <= MOST_MEMBERS
            && [class.tp_itemsize, class.tp_dictoffset, class.tp_weaklistoffset] == [0; 3]
            && self.has_flag(ffi::Py_TPFLAGS_HAVE_GC)
            && !self.has_flag(ffi::Py_TPFLAGS_IS_ABSTRACT)
            && is_plain_holder(self)
            && !class.tp_members.is_null()
            && (0..count).all(is_member);
        is_slotted.then_some(count)
    }

    /// What `object.__new__` would give, if there is a spare for it.
    #[inline(always)]
    pub(super) fn reused_slotted_instance(&self) -> Option<Ref> {
        // SAFETY: these spares have as many members as this class.
        unsafe { holders::reuse_instance(SLOTTED.get(self.member_count()? - 1)?, self) }
    }
}

impl Object {
    /// Its members, if it is slotted. Freeing it then only gives up those and its class.
    #[inline(always)]
    pub(super) fn members(&self) -> Option<&[Field]> {
        let count = self.type_of().member_count()?;
        // SAFETY: they follow the header.
        Some(unsafe { std::slice::from_raw_parts(self.as_ptr().add(1).cast(), count) })
    }
}

/// # Safety
/// Nothing may refer to it.
#[inline(never)]
pub(super) unsafe extern "C" fn keep_or_free(object: &Object) {
    let Some(members) = object.members().filter(|_| object.is_unmarked()) else {
        return unsafe { count::free(object) };
    };
    let empty = || members.iter().for_each(|member| member.set(None));
    unsafe { holders::keep_or_free_instance(object, &SLOTTED[members.len() - 1], empty) }
}

/// The host would ask the class how long the prefix is, and a spare's class may be gone.
pub(super) unsafe extern "C" fn free_memory(spare: *mut c_void) {
    unsafe { ffi::PyObject_Free(spare.byte_sub(PREFIX)) }
}
