//! Whether giving up some references is *harmless*: whatever that frees, no Python code runs.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use smallvec::SmallVec;

use super::{
    Class, Fallible, Global, Lazy, Method, Object, Pointer, Tuple, Type, host_type, import, name,
};

/// Anything with more references to other containers is taken to be harmful.
const MOST_REFERENCES: usize = 64;

/// How the host frees an instance of a class that Python code has made.
static USUAL_DESTRUCTOR: Lazy<Option<usize>> = Lazy::new();

pub fn learn_usual_destructor() -> Fallible {
    let learn = || {
        let class = import(c"builtins")?.attribute(name!("ExceptionGroup"))?;
        Ok(class.as_type().and_then(destructor))
    };
    USUAL_DESTRUCTOR.get_or_make(learn).map(drop)
}

fn destructor(class: &Type) -> Option<usize> {
    class.slots().tp_dealloc.map(|destructor| destructor as usize)
}

#[inline(always)]
pub fn is_harmless_to_release(objects: &[&Object]) -> bool {
    let mut holders = 0;
    for object in objects {
        holders += usize::from(!is_leaf(object.type_of()));
    }
    for object in objects {
        let is_safe = object.references() > holders || is_leaf(object.type_of());
        if !is_safe && !frees_only_leaves(object, holders == 1) {
            return try_releasing(objects, None);
        }
    }
    true
}

/// A quick answer for the commonest holders. Only one that goes alone may hold other holders.
#[inline(always)]
fn frees_only_leaves(holder: &Object, is_alone: bool) -> bool {
    let is_safe = |held: &Object, count: usize| {
        is_alone && held.references() > count || is_leaf(held.type_of())
    };
    if let Some(items) = holder.exactly().map(Tuple::items) {
        items.len() <= MOST_REFERENCES && items.iter().all(|item| is_safe(item, items.len()))
    } else if let Some(method) = holder.exactly::<Method>() {
        !holder.has_weak_references()
            && is_safe(&method.function, 1)
            && is_safe(&method.receiver, 1)
            && !method.function.is(&method.receiver)
    } else {
        // Its class is kept alive by its own MRO. SAFETY: each borrow ends at once.
        holder.bare_values().or_else(|| holder.members()).is_some_and(|all| {
            all.iter().all(|place| unsafe { place.peek() }.is_none_or(|it| is_safe(it, all.len())))
        })
    }
}

/// The same, where something is first to be stored in `owner`. That would go with it, so it must stay.
#[inline(always)]
pub fn is_harmless_after_store(objects: &[&Object], owner: &Object) -> bool {
    try_releasing(objects, Some(owner))
}

/// It is tried on the counts alone, and undone.
#[inline(never)]
fn try_releasing(objects: &[&Object], survivor: Option<&Object>) -> bool {
    let mut trial = Trial::new();
    let is_harmless = objects.iter().all(|object| release_on_trial(object, &mut trial))
        && survivor.is_none_or(Object::is_alive);
    // SAFETY: each had one taken from its count.
    trial.iter().for_each(|object| _ = unsafe { object.change_count(1, true) });
    is_harmless
}

type Trial<'a> = SmallVec<[&'a Object; MOST_REFERENCES]>;

#[inline(always)]
fn release_on_trial<'a>(object: &'a Object, trial: &mut Trial<'a>) -> bool {
    unsafe extern "C" fn visit(held: Pointer, trial: *mut c_void) -> c_int {
        // SAFETY: the host passes back what it was given, with a live object.
        (!unsafe { release_on_trial(&*held.cast(), &mut *trial.cast()) }).into()
    }
    let class = object.type_of();
    if is_leaf(class) {
        return true;
    } else if trial.len() == MOST_REFERENCES || !object.is_alive() {
        // A field's old value is met twice if its owner goes too. Below zero it would look immortal.
        return false;
    }
    trial.push(object);
    // SAFETY: the count is put back before anything looks at it.
    if unsafe { object.change_count(-1, true) } != 0 {
        return true;
    }
    let (true, Some(traverse)) = (is_plain_holder(class), class.slots().tp_traverse) else {
        return false;
    };
    // SAFETY: `visit` is given back the trial.
    !object.has_weak_references()
        && unsafe { traverse(object.as_ptr(), visit, std::ptr::from_mut(trial).cast()) } == 0
}

#[inline(always)]
fn is_leaf(class: &Type) -> bool {
    let leaves = [
        host_type!(PyFloat_Type),
        host_type!(PyLong_Type),
        host_type!(PyUnicode_Type),
        host_type!(PyRangeIter_Type),
        host_type!(PyBytes_Type),
        host_type!(PyRange_Type),
    ];
    leaves.iter().any(|leaf| leaf.is(class))
}

/// Whether freeing an instance does nothing but give up what it shows to the collector.
#[inline(always)]
pub(super) fn is_plain_holder(class: &Type) -> bool {
    /// The versions of a few classes that have been found to be.
    static KNOWN: Global<[Cell<u32>; 16]> = Global::new([const { Cell::new(0) }; _]);
    let (version, known) = (class.version(), &KNOWN[class.version() as usize % KNOWN.len()]);
    if known.get() != version || version == 0 {
        if !has_plain_destructor(class) {
            return false;
        }
        known.set(version);
    }
    true
}

#[inline(never)]
fn has_plain_destructor(class: &Type) -> bool {
    let holders = [
        host_type!(PyTuple_Type),
        host_type!(PyList_Type),
        host_type!(PyListIter_Type),
        host_type!(PyTupleIter_Type),
        Method::class(),
        super::CellObject::class(),
    ];
    // SAFETY: a class keeps its base alive.
    let bases = std::iter::successors(Some(class), |class| unsafe {
        class.slots().tp_base.cast::<Type>().as_ref()
    });
    let is_usual = |class: &Type| {
        USUAL_DESTRUCTOR.get() == Some(&destructor(class))
            && class.slots().tp_finalize.is_none()
            && class.slots().tp_del.is_none()
    };
    holders.iter().any(|holder| holder.is(class))
        || class.is_mutable() && bases.take_while(|base| !base.is(Object::class())).all(is_usual)
}
