//! Holds a few private layouts against the running host, before anything relies on them.
//!
//! A patch release, a distributor or a build option may move a field. The size of each structure
//! shows most such changes. The rest are found by reading a field that the C API can also give.

use std::mem::offset_of;

use pyo3::ffi;

use super::{
    Dict, FrameObject, HostFrame, Int, Object, RangeIterator, Ref, SequenceIterator, Str, Thread,
    Tuple, Type, host_type, layout,
};

type Check = fn() -> bool;

/// Each check may rely on those before it.
const CHECKS: [(&str, Check); 9] = [
    ("objects", || has_size(host_type!(PyBaseObject_Type), size_of::<Object>())),
    ("ints", ints_agree),
    ("strings", strings_agree),
    ("dicts", dicts_agree),
    ("iterators", iterators_agree),
    ("code objects", || has_size(host_type!(PyCode_Type), layout::CODE_UNITS)),
    ("frame objects", frame_objects_agree),
    ("thread states", thread_states_agree),
    ("frames", frames_agree),
];

/// The first kind of thing that the host lays out otherwise than this build takes it to.
pub fn unexpected_layout() -> Option<&'static str> {
    CHECKS.into_iter().find(|(_, agrees)| !agrees()).map(|(kind, _)| kind)
}

fn has_size(class: &Type, size: usize) -> bool {
    class.slots().tp_basicsize == size as isize
}

fn ints_agree() -> bool {
    let class = host_type!(PyLong_Type);
    has_size(class, offset_of!(Int, digit))
        && class.slots().tp_itemsize == size_of::<u32>() as isize
}

fn strings_agree() -> bool {
    let (Ok(name), Ok(other)) = (Str::interned("funcvm"), Str::new("façade")) else {
        return false;
    };
    (name.ascii_text(), name.is_interned()) == (Some(b"funcvm"), true)
        && (other.ascii_text(), other.is_interned()) == (None, false)
}

/// Keys are looked up by hashes that we work out.
fn dicts_agree() -> bool {
    let hashes_agree = |key: Ref<Tuple>| key.hash().ok() == key.plain_hash();
    has_size(host_type!(PyDict_Type), size_of::<Dict>())
        && Str::interned("key").and_then(|key| Tuple::of(&[&key, &key])).is_ok_and(hashes_agree)
}

fn iterators_agree() -> bool {
    has_size(host_type!(PyRangeIter_Type), size_of::<RangeIterator>())
        && has_size(host_type!(PyListIter_Type), size_of::<SequenceIterator>())
        && has_size(host_type!(PyTupleIter_Type), size_of::<SequenceIterator>())
}

fn frame_objects_agree() -> bool {
    has_size(host_type!(PyFrame_Type), size_of::<FrameObject>() + size_of::<HostFrame>())
}

/// The fields that we use lie between the interpreter and the id.
fn thread_states_agree() -> bool {
    let thread = Thread::current();
    let (interpreter, id) = unsafe {
        (ffi::PyInterpreterState_Get(), ffi::PyThreadState_GetID(ffi::PyThreadState_Get()))
    };
    std::ptr::eq(thread.field(layout::THREAD_INTERPRETER).get(), interpreter)
        && thread.field::<i64>(layout::THREAD_ID).get() == id
        && recursion_budget_follows_limit(thread)
}

fn recursion_budget_follows_limit(thread: Thread) -> bool {
    let limit = unsafe { ffi::Py_GetRecursionLimit() };
    let [lowered, restored] = [limit - 1, limit].map(|limit| {
        unsafe { ffi::Py_SetRecursionLimit(limit) };
        thread.recursion_remaining().get()
    });
    restored.wrapping_sub(lowered) == 1
}

/// Looks at the frame that is importing us, if there is one.
fn frames_agree() -> bool {
    let Some(object) = FrameObject::current() else { return true };
    let frame = Thread::current().frame().get().cast_const();
    if object.frame.get() != frame {
        return false;
    }
    // SAFETY: the thread and the frame object agree that this is the running frame.
    let (frame, globals, builtins) =
        unsafe { (&*frame, ffi::PyEval_GetGlobals(), ffi::PyEval_GetBuiltins()) };
    std::ptr::addr_eq(frame.globals.get(), globals)
        && std::ptr::addr_eq(frame.builtins.get(), builtins)
        && frame.existing_object().is_some_and(|own| own.is(&object))
}
