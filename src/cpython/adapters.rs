//! The insides of the host's *adapters*: `map`, `filter`, `zip` and `enumerate`, which are iterators
//! over other iterators. No header has these layouts, so differential tests hold them.

use std::ffi::c_int;

use super::{Fallible, Field, Object, Raised, Ref, Tuple, host_type, raise, version};

#[repr(C)]
struct Map {
    object: Object,
    iterators: Field<Tuple>,
    function: Field,
    /// Only on hosts whose `map` can be strict.
    is_strict: [c_int; version::HAS_STRICT_MAP as usize],
}

#[repr(C)]
struct Filter {
    object: Object,
    function: Field,
    iterator: Field,
}

#[repr(C)]
struct Zip {
    object: Object,
    count: isize,
    iterators: Field<Tuple>,
    result: Field,
    is_strict: c_int,
}

#[repr(C)]
struct Enumerate {
    object: Object,
    index: isize,
    iterator: Field,
}

pub enum Adapter {
    Map { function: Ref, iterators: Ref<Tuple>, is_strict: bool },
    Filter { function: Ref, iterator: Ref },
    Zip { iterators: Ref<Tuple>, is_strict: bool },
    Enumerate { iterator: Ref },
}

impl Adapter {
    #[inline(always)]
    pub fn of(object: &Object) -> Option<Self> {
        let (class, address) = (object.type_of(), object.as_ptr());
        // SAFETY: each layout is read after its class is checked.
        unsafe {
            Some(if class.is(host_type!(PyEnum_Type)) {
                Self::Enumerate { iterator: (*address.cast::<Enumerate>()).iterator.get()? }
            } else if class.is(host_type!(PyZip_Type)) {
                let zip = &*address.cast::<Zip>();
                Self::Zip { iterators: zip.iterators.get()?, is_strict: zip.is_strict != 0 }
            } else if class.is(host_type!(PyMap_Type)) {
                let map = &*address.cast::<Map>();
                let is_strict = map.is_strict.iter().any(|&flag| flag != 0);
                Self::Map {
                    function: map.function.get()?,
                    iterators: map.iterators.get()?,
                    is_strict,
                }
            } else if class.is(host_type!(PyFilter_Type)) {
                let filter = &*address.cast::<Filter>();
                Self::Filter { function: filter.function.get()?, iterator: filter.iterator.get()? }
            } else {
                return None;
            })
        }
    }
}

/// Gives the next index of an `enumerate`, and counts it, without asking its iterator for an item.
pub fn next_index(enumerator: &Object) -> Fallible<Ref> {
    if !enumerator.type_of().is(host_type!(PyEnum_Type)) {
        return Err(raise!(TypeError, "expected an enumerate"));
    }
    // SAFETY: the class has been checked.
    let this = unsafe { &*enumerator.as_ptr().cast::<Enumerate>() };
    let one_item = Tuple::of(&[super::none()])?.iterate()?;
    // The host reads the field first of all, so no other code can see it changed.
    let iterator = this.iterator.replace(Some(one_item));
    // SAFETY: these two calls only set a flag.
    let was_collecting = unsafe { pyo3::ffi::PyGC_Disable() } != 0;
    let pair = enumerator.next_or_stop();
    was_collecting.then(|| unsafe { pyo3::ffi::PyGC_Enable() });
    this.iterator.set(iterator);
    pair.ok_or(Raised)?.sequence_item(0)
}
