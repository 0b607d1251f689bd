//! Taking code, frames and generators apart and putting them together again.
//!
//! `funcvm._saving` decides what becomes of the parts, and is the only caller of these functions.

pub mod code;
pub mod discarding;
pub mod frame;
pub mod generator;
pub mod twins;
mod walk;

use pyo3::prelude::*;

use crate::cpython::{Class, Fallible, Object, raise};
use crate::runtime::Code;

/// One part of a saved object, as the class that it must have.
fn part<T: Class>(object: &Object) -> Fallible<&T> {
    let wanted = || T::class().name();
    object
        .cast()
        .ok_or_else(|| raise!(TypeError, "expected {}, not {}", wanted(), object.type_name()))
}

fn code_of<'a>(object: &'a Bound<'_, PyAny>) -> Fallible<&'a Code> {
    part(Object::from_bound(object))
}
