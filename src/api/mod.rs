//! What Python sees.

mod code;
mod compilation;
mod definitions;
mod evaluation;
mod execution;
mod function;
mod generator;
mod introspection;
mod listing;
mod native;
mod origins;
mod readers;
mod saving;
mod substitutes;
mod understudies;

use std::ffi::CStr;

use pyo3::exceptions::PyImportError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::cpython::{
    self, Arguments, Fallible, Lazy, Object, Raised, Ref, Thread, Tuple, builtin, guard, layout,
    name, raise,
};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    /// The classes are static, so a module that is imported again shares the first one's contents.
    static FIRST: Lazy = Lazy::new();
    if !cpython::is_main_interpreter() {
        return Err(PyImportError::new_err("funcvm cannot be imported in a subinterpreter"));
    }
    if let Some(kind) = cpython::unexpected_layout() {
        return Err(PyImportError::new_err(format!(
            "funcvm cannot run on this build of CPython {}: the private layout of its {kind} is \
             not the one that funcvm knows",
            Python::version_str()
        )));
    }
    let contents = FIRST.get_or_make(|| {
        cpython::with_python(|_| {
            fill(module)?;
            // PyO3 lists every name there, but `funcvm` decides which are public.
            module.delattr("__all__")?;
            module.dict().copy().map(Ref::from)
        })
    })?;
    module.dict().update(contents.to_bound(module.py()).cast::<PyDict>()?.as_mapping())
}

fn fill(module: &Bound<'_, PyModule>) -> PyResult<()> {
    cpython::Name::intern_all()?;
    // PyO3 would make this class when it first meets an exception, and panic if it could not.
    module.py().get_type::<pyo3::panic::PanicException>();
    cpython::initialize_numbers();
    cpython::KnownBuiltin::initialize()?;
    crate::native::install()?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Code", code::build_class()?.owned())?;
    module.add("Function", function::build_class()?.owned())?;
    generator::register(module)?;
    execution::register(module)?;
    understudies::register(module)?;
    saving::register(module)?;
    add_builtins(Object::from_bound(module))?;
    introspection::register(Object::from_bound(module))?;
    module.add_function(wrap_pyfunction!(definitions::definitions, module)?)?;
    substitutes::install()?;
    crate::vm::substitute_class_builder()?;
    module.add_function(wrap_pyfunction!(receive_helpers, module)?)?;
    module.add_function(wrap_pyfunction!(helper, module)?)?;
    module.add_function(wrap_pyfunction!(behind_launcher, module)?)?;
    module.add_function(wrap_pyfunction!(vm_code_for, module)?)?;
    module.add_function(wrap_pyfunction!(call_as_main, module)?)?;
    module.add_function(wrap_pyfunction!(crate::trace::record, module)?)?;
    module.add_function(wrap_pyfunction!(shuffle_forms, module)?)?;
    module.add_function(wrap_pyfunction!(native::native_listing, module)?)?;
    module.add_function(wrap_pyfunction!(native::native_counts, module)?)?;
    module.add_function(wrap_pyfunction!(native::set_native_mode, module)?)?;
    module.add_function(wrap_pyfunction!(layout_facts, module)?)?;
    module.add_function(wrap_pyfunction!(compilation::source_text, module)?)?;
    module.add_function(wrap_pyfunction!(listing::opcode_table, module)?)
}

fn add_builtins(module: &Object) -> Fallible {
    const COMPILE: &CStr = c"compile($module, /, source, filename='<string>', mode='exec', \
        flags=0, dont_inherit=False, optimize=-1, *, _feature_version=-1, module=None)\n--\n\n\
        Compile source into funcvm's code, as the builtin compiles it into CPython's.";
    const EXEC: &CStr = c"exec($module, source, /, globals=None, locals=None, *, closure=None)\n\
        --\n\nRun source or code in the VM.";
    const EVAL: &CStr = c"eval($module, source, /, globals=None, locals=None)\n--\n\n\
        The value of an expression or of code, worked out in the VM.";
    let builtins = [
        builtin(c"compile", COMPILE, module, |_, arguments| compilation::compile(arguments))?,
        builtin(c"compile_launcher", c"", module, |_, arguments| {
            compilation::compile_launcher(arguments)
        })?,
        builtin(c"caching_compiler", c"", module, |_, arguments| {
            compilation::caching_compiler(arguments)
        })?,
        builtin(c"exec", EXEC, module, |_, arguments| evaluation::exec(arguments))?,
        builtin(c"eval", EVAL, module, |_, arguments| evaluation::eval(arguments))?,
    ];
    add_by_name(module, &builtins)
}

fn add_by_name(module: &Object, members: &[Ref]) -> Fallible {
    members
        .iter()
        .try_for_each(|each| module.set_attribute(&*each.attribute(name!("__name__"))?, each))
}

#[pyfunction]
fn receive_helpers(helpers: &Bound<'_, PyAny>) {
    crate::helpers::receive(Object::from_bound(helpers));
}

/// For a class that is written in Python and, like ours, lies below the code that copies it.
#[pyfunction]
fn helper(name: &Bound<'_, PyAny>) -> PyResult<Ref> {
    Ok(crate::helpers::helper(Object::from_bound(name))?)
}

/// Each C expression whose value the VM relies on, with that value.
#[pyfunction]
fn layout_facts() -> Vec<(String, usize)> {
    layout::facts()
}

/// Has frames change form at random from now on, or with 0 no longer. Gives how many changes there
/// have been since the last call, or `None` in a release build, which cannot do this.
#[pyfunction]
fn shuffle_forms(seed: u64) -> Option<u64> {
    #[cfg(debug_assertions)]
    return Some(crate::vm::shuffle_forms(seed));
    #[cfg(not(debug_assertions))]
    {
        _ = seed;
        None
    }
}

/// Calls a function as the interpreter starts a program: with no frames below it.
#[pyfunction]
#[pyo3(signature = (function, /, *arguments))]
fn call_as_main(function: &Bound<'_, PyAny>, arguments: &Bound<'_, PyTuple>) -> PyResult<Ref> {
    let arguments = Arguments::new(Object::from_bound(arguments).expect::<Tuple>()?.items());
    let call = || guard(|| Object::from_bound(function).call_directly(arguments));
    Ok(Thread::current().without_frames(call)?)
}

/// The VM's code that a real code object launches, or `None`.
#[pyfunction]
fn behind_launcher(code: &Bound<'_, PyAny>) -> PyResult<Option<Ref<crate::runtime::Code>>> {
    Ok(crate::vm::launcher::behind_launcher(Object::from_bound(code))?)
}

/// The code that the VM runs for a launcher or for what VM code got from `compile`, or `None`.
#[pyfunction]
fn vm_code_for(code: &Bound<'_, PyAny>) -> PyResult<Option<Ref<crate::runtime::Code>>> {
    Ok(origins::vm_code_for(Object::from_bound(code))?)
}

fn refuse_host_code(what: &str) -> Raised {
    raise!(
        TypeError,
        "{what} must be funcvm's code, not CPython's: \
         use funcvm.compile on the source, or funcvm.adopt on the function"
    )
}
