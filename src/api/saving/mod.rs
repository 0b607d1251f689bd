//! Taking code, frames and generators apart and putting them together again.
//!
//! `funcvm._saving` decides what becomes of the parts, and is the only caller of these functions.

mod code;
pub mod frame;
mod generator;

use pyo3::prelude::*;

use crate::cpython::{Arguments, Class, ClassBuilder, Dict, Fallible, Instance, Object, Ref, Str};
use crate::cpython::{import, name, raise};
use crate::runtime::{Code, Function};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(code::code_parts, module)?)?;
    module.add_function(wrap_pyfunction!(code::make_code, module)?)?;
    module.add_function(wrap_pyfunction!(frame::frame_workspace, module)?)?;
    module.add_function(wrap_pyfunction!(generator::generator_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::restore_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::awaitable_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_awaitable, module)?)
}

/// Calls a function of `funcvm._saving` with the object and the method's arguments.
fn forward(function: &Str, this: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let values = [&[this], arguments.values].concat();
    let function = import(c"funcvm._saving")?.attribute(function)?;
    function.call_with(Arguments { values: &values, ..arguments })
}

/// Gives a class `__reduce__`.
pub fn pickled<T: Instance>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    class.method(c"__reduce__", c"__reduce__($self, /)\n--\n\n", |this, arguments| {
        forward(name!("reduce"), this.as_object(), arguments)
    })
}

/// Gives a class of generator or awaitable the methods that `pickle` and `copy` use.
pub fn pickled_and_copied<T: Instance>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    pickled(class)
        .method(c"__copy__", c"__copy__($self, /)\n--\n\n", |this, arguments| {
            forward(name!("shallow_copy"), this.as_object(), arguments)
        })
        .method(c"__deepcopy__", c"__deepcopy__($self, memo, /)\n--\n\n", |this, arguments| {
            forward(name!("deep_copy"), this.as_object(), arguments)
        })
}

/// `Function.__deepcopy__`. A function is its own copy, except as part of a frame's.
pub fn deep_copy_function(function: &Function, arguments: Arguments<'_>) -> Fallible<Ref> {
    let memo = arguments.values.first().and_then(|memo| memo.cast::<Dict>());
    match memo.map(|memo| memo.get(name!("funcvm.frame"))).transpose()?.flatten() {
        Some(_) => forward(name!("deep_copy_function"), function, arguments),
        None => Ok(function.owned()),
    }
}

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
