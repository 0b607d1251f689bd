//! The methods by which `pickle` and `copy` reach `funcvm._saving`, and the functions that it is
//! written with.

use pyo3::prelude::*;

use crate::cpython::{
    Arguments, Class, ClassBuilder, Fallible, Instance, Object, Ref, Type, builtin, name, none,
    plain_list,
};
use crate::execution::saving::{code, frame, generator};
use crate::helpers::helper;
use crate::runtime::{Code, Function, GeneratorKind};
use crate::vm::generators::{AsyncCall, CoroutineWrapper};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_copy_methods()?;
    module.add_function(wrap_pyfunction!(namesake_classes, module)?)?;
    module.add_function(wrap_pyfunction!(code::code_parts, module)?)?;
    module.add_function(wrap_pyfunction!(code::make_code, module)?)?;
    module.add_function(wrap_pyfunction!(frame::frame_workspace, module)?)?;
    module.add_function(wrap_pyfunction!(generator::generator_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::restore_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::awaitable_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_awaitable, module)?)
}

/// Calls a helper with the object and the method's arguments.
fn forward(function: &Object, this: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let values = [&[this], arguments.values].concat();
    function.call_with(Arguments { values: &values, ..arguments })
}

/// Gives a class `__reduce__`.
pub fn pickled<T: Instance>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    class.method(c"__reduce__", c"__reduce__($self, /)\n--\n\n", |this, arguments| {
        forward(&*helper(name!("reduce"))?, this.as_object(), arguments)
    })
}

/// Gives a class of generator or awaitable `__reduce__` and `__deepcopy__`.
pub fn pickled_and_copied<T: Instance>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    pickled(class).method(
        c"__deepcopy__",
        c"__deepcopy__($self, memo, /)\n--\n\n",
        |this, arguments| forward(&*helper(name!("deep_copy"))?, this.as_object(), arguments),
    )
}

/// Only `copy.copy` must find `__copy__`, which it looks for on the class. `itertools.tee` would
/// call that of an instance, and so run the generator twice.
fn add_copy_methods() -> Fallible {
    const DOC: &std::ffi::CStr = c"__copy__($module, original, /)\n--\n\n";
    let copy = builtin(c"__copy__", DOC, none(), |_, arguments| {
        helper(name!("shallow_copy"))?.call_with(arguments)
    })?;
    resumable_classes().iter().try_for_each(|class| class.set_class_only(name!("__copy__"), &copy))
}

fn resumable_classes() -> [&'static Type; 6] {
    [
        GeneratorKind::Generator.class(),
        GeneratorKind::Coroutine.class(),
        GeneratorKind::AsyncGenerator.class(),
        CoroutineWrapper::class(),
        AsyncCall::class(),
        AsyncCall::throwing_class(),
    ]
}

/// Our classes that have the name of one of the host's, and so cannot be imported by it.
#[pyfunction]
fn namesake_classes() -> PyResult<Ref> {
    let classes = [Code::class(), Function::class()].into_iter().chain(resumable_classes());
    Ok(plain_list(classes.map(|class| class.owned()))?)
}
