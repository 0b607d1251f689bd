//! *Bare* instances, which are nothing but their inline values. They are made from spares, as the
//! host takes long to make and to free even the smallest.

use std::ffi::c_void;

use pyo3::ffi;

use super::harmless::is_plain_holder;
use super::instance::INLINE_VALUES;
use super::spares::INSTANCES;
use super::{Field, Object, Ref, Type, count, holders, version};

pub(super) const MOST_VALUES: usize = 11;
/// The words before the header: two for the dict and the weak references, and two for the collector.
const PREFIX: usize = 4 * size_of::<usize>();

impl Type {
    #[inline(always)]
    pub(super) fn may_have_bare_instances(&self) -> bool {
        version::HAS_INLINE_VALUES
            && self.has_flag(INLINE_VALUES)
            && self.slots().tp_basicsize == size_of::<Object>() as isize
    }

    /// What `object.__new__` would give, if there is a spare for it.
    #[inline(always)]
    pub(super) fn reused_instance(&self) -> Option<Ref> {
        (self.may_have_bare_instances() && !self.has_flag(ffi::Py_TPFLAGS_IS_ABSTRACT))
            .then_some(())?;
        // SAFETY: these spares have the room that this class gives a new instance.
        unsafe { holders::reuse_instance(INSTANCES.get(self.settled_capacity()?)?, self) }
    }
}

impl Object {
    /// The places of its values, if it is bare. Freeing it then only gives up those and its class.
    #[inline(always)]
    pub(super) fn bare_values(&self) -> Option<&[Field]> {
        let class = self.type_of();
        let is_bare = class.may_have_bare_instances()
            && self.has_values_to_itself()
            && !self.has_weak_references()
            && is_plain_holder(class);
        if is_bare { self.values().map(|values| values.places()) } else { None }
    }
}

/// # Safety
/// Its class must be one that may have bare instances, and nothing may refer to it.
#[inline(never)]
pub(super) unsafe extern "C" fn keep_or_free(object: &Object) {
    let places = object.bare_values().filter(|_| object.is_unmarked());
    let Some((places, spares)) = places.and_then(|it| Some((it, INSTANCES.get(it.len())?))) else {
        return unsafe { count::free(object) };
    };
    let empty = || {
        places.iter().for_each(|place| place.set(None));
        object.values().inspect(|values| values.forget_order());
    };
    unsafe { holders::keep_or_free_instance(object, spares, empty) }
}

/// The host would ask the class how long the prefix is, and a spare's class may be gone.
pub(super) unsafe extern "C" fn free_memory(spare: *mut c_void) {
    unsafe { ffi::PyObject_Free(spare.byte_sub(PREFIX)) }
}
