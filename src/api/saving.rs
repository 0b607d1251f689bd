//! The methods by which `pickle` and `copy` reach `funcvm._saving`, and the functions that it is
//! written with.

use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType};

use crate::cpython::{
    Arguments, Class, ClassBuilder, Fallible, Instance, List, Object, Plain, Ref, Tuple, Type,
    builtin, name, none, plain_list, raise,
};
use crate::execution::ExecutionState;
use crate::execution::saving::discarding::{disarm, discard_execution};
use crate::execution::saving::twins::{Deferred, Walker};
use crate::execution::saving::{code, frame, generator};
use crate::helpers::helper;
use crate::runtime::{Code, Function, Generator, GeneratorKind, GeneratorState};
use crate::vm::generators::{AsyncCall, CoroutineWrapper};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    add_copy_methods()?;
    add_walker(module)?;
    module.add_function(wrap_pyfunction!(namesake_classes, module)?)?;
    module.add_function(wrap_pyfunction!(instances_among, module)?)?;
    module.add_function(wrap_pyfunction!(opaque_fields, module)?)?;
    module.add_function(wrap_pyfunction!(set_opaque_fields, module)?)?;
    module.add_function(wrap_pyfunction!(twister_state, module)?)?;
    module.add_function(wrap_pyfunction!(discard, module)?)?;
    module.add_function(wrap_pyfunction!(code::code_parts, module)?)?;
    module.add_function(wrap_pyfunction!(code::make_code, module)?)?;
    module.add_function(wrap_pyfunction!(frame::frame_workspace, module)?)?;
    module.add_function(wrap_pyfunction!(generator::generator_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::restore_generator, module)?)?;
    module.add_function(wrap_pyfunction!(generator::awaitable_parts, module)?)?;
    module.add_function(wrap_pyfunction!(generator::make_awaitable, module)?)
}

fn add_walker(module: &Bound<'_, PyModule>) -> PyResult<()> {
    fn exactly<'a, const COUNT: usize>(arguments: Arguments<'a>) -> Fallible<[&'a Object; COUNT]> {
        arguments.values.try_into().map_err(|_| raise!(TypeError, "expected {COUNT} arguments"))
    }
    ClassBuilder::<Deferred>::new(Deferred::class(), c"funcvm._native.Deferred", c"A saved call.")
        .method(c"__reduce_ex__", c"__reduce_ex__($self, protocol, /)\n--\n\n", |this, _| {
            Ok(this.reduced.owned())
        })
        .finish()?;
    let doc = c"Walker()\n--\n\nA walk over all that some values reach.";
    let walker = ClassBuilder::<Walker>::new(Walker::class(), c"funcvm._native.Walker", doc)
        .constructor(|_, _| Walker::new().map(Ref::erase))
        .method(c"copy", c"copy($self, root, plan, memo, /)\n--\n\n", |this, arguments| {
            let [root, plan, memo] = exactly(arguments)?;
            this.copy(root, plan, memo.expect()?)
        })
        .method(c"stand_ins", c"stand_ins($self, root, plan, /)\n--\n\n", |this, arguments| {
            let [root, plan] = exactly(arguments)?;
            this.stand_ins(root, plan)
        })
        .method(c"answer", c"answer($self, value, /)\n--\n\n", |this, arguments| {
            this.answer(exactly::<1>(arguments)?[0])?.into_object()
        })
        .method(c"reached", c"reached($self, value, /)\n--\n\n", |this, arguments| {
            this.reached(exactly::<1>(arguments)?[0])?.into_object()
        });
    module.add("Walker", walker.finish()?.owned())
}

/// The instances of a class in what `find` gives, which is let go before any other thread runs.
#[pyfunction]
fn instances_among(find: &Bound<'_, PyAny>, class: &Bound<'_, PyType>) -> PyResult<Ref> {
    let (objects, class) = (Object::from_bound(find).call(&[])?, Object::from_bound(class));
    let (objects, class) = (objects.expect::<List>()?, class.expect::<Type>()?);
    let all = (0..objects.length()).filter_map(|index| objects.get(index));
    Ok(plain_list(all.filter(|object| object.has_type(class)))?)
}

#[pyfunction]
fn opaque_fields(object: &Bound<'_, PyAny>) -> PyResult<Ref> {
    Ok(Object::from_bound(object).opaque_fields()?)
}

#[pyfunction]
fn set_opaque_fields(object: &Bound<'_, PyAny>, values: &Bound<'_, PyTuple>) -> PyResult<()> {
    let values = Object::from_bound(values).expect::<Tuple>()?;
    Ok(Object::from_bound(object).set_opaque_fields(values.items())?)
}

#[pyfunction]
fn twister_state(generator: &Bound<'_, PyAny>, base: &Bound<'_, PyAny>) -> PyResult<Ref> {
    Ok(Object::from_bound(generator).twister_state(Object::from_bound(base))?)
}

/// Ends a generator, coroutine or execution of the VM's where it stands.
#[pyfunction]
fn discard(generator: &Bound<'_, PyAny>) -> PyResult<()> {
    let object = Object::from_bound(generator);
    if let Some(execution) = object.exactly::<ExecutionState>() {
        return Ok(discard_execution(execution)?);
    }
    let this = Generator::of_any_kind(object).ok_or_else(|| {
        raise!(
            TypeError,
            "discard() takes funcvm's generator, coroutine or execution, not {object:?}"
        )
    })?;
    if this.state.get() == GeneratorState::Running {
        return Err(raise!(ValueError, "{} already executing", this.kind.noun()).into());
    }
    disarm(object, &[])?;
    if this.is_resumable() {
        this.finish();
    }
    Ok(())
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
