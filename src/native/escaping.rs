//! The helpers that have the host carry out an operation, which may run any Python code.
//!
//! One that fails gives null, and leaves its exception set.

use crate::bytecode::{BinaryOperator, Comparison};
use crate::cpython::{Arguments, Class, Dict, Int, Object, Ref, Slot, Str, Tuple, boolean};
use crate::runtime::Frame;
use crate::vm::call_for_native_code;
use crate::vm::fast::{append_to_text, binary_slice};

pub unsafe extern "C" fn call_foreign(
    frame: Frame,
    callable: &Object,
    values: *const &Object,
    count: usize,
    keywords: Option<&Tuple>,
) -> Option<Ref> {
    // SAFETY: machine code has lined them up.
    let values = unsafe { std::slice::from_raw_parts(values, count) };
    call_for_native_code(frame, callable, Arguments { values, keywords }).ok()
}

pub extern "C" fn set_item(value: &Object, container: &Object, key: &Object) -> usize {
    match container.exactly::<Dict>() {
        Some(dict) => dict.set(key, value),
        None => container.set_item(key, value),
    }
    .is_ok()
    .into()
}

/// For the dict of an instance, which is only borrowed: a finalizer could replace it.
pub extern "C" fn set_in_own_dict(value: &Object, dict: &Dict, key: &Object) -> usize {
    dict.to_ref().set(key, value).is_ok().into()
}

pub extern "C" fn item(container: &Object, key: &Object) -> Option<Ref> {
    container.item(key).ok()
}

pub extern "C" fn operate(left: &Object, right: &Object, operator: BinaryOperator) -> Option<Ref> {
    left.binary(operator, right).and_then(Int::compact).ok()
}

pub extern "C" fn compare(left: &Object, right: &Object, comparison: Comparison) -> Option<Ref> {
    left.compare(comparison, right).ok()
}

pub extern "C" fn is_true(value: &Object) -> Option<&'static Object> {
    value.is_true().map(boolean).ok()
}

pub extern "C" fn contains(item: &Object, container: &Object) -> Option<&'static Object> {
    container.contains(item).map(boolean).ok()
}

pub extern "C" fn append_text(destination: &Slot, text: Ref, suffix: &Str) -> Option<Ref> {
    append_to_text(destination, text, suffix).ok()
}

pub extern "C" fn iterate(iterable: &Object) -> Option<Ref> {
    iterable.iterate().ok()
}

pub extern "C" fn slice(stop: &Object, start: &Object, container: &Object) -> Option<Ref> {
    binary_slice(container, start, stop).ok()
}

/// Null may also mean the end.
pub extern "C" fn next(iterator: &Object) -> Option<Ref> {
    iterator.next_or_stop()
}
