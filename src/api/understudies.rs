//! How `funcvm._pausing.roles` tells the VM of the understudies, and what those call.

use pyo3::prelude::*;

use crate::cpython::{
    Arguments, Cache, Class, Dict, Fallible, Int, Lazy, Object, Raised, Ref, Str, Tuple, builtin,
    exception, next_index, none, raise,
};
use crate::vm::{self, Role};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(receive_understudies, module)?)?;
    module.add_function(wrap_pyfunction!(assign_role, module)?)?;
    module.add_function(wrap_pyfunction!(recognize_cache, module)?)?;
    module.add_function(wrap_pyfunction!(remember_result, module)?)?;
    module.add_function(wrap_pyfunction!(bound_special_method, module)?)?;
    module.add_function(wrap_pyfunction!(is_small_int, module)?)?;
    let count = |_: &Object, all: Arguments<'_>| next_index(all.values.first().unwrap_or(&none()));
    module.add_function(wrap_pyfunction!(is_iterator, module)?)?;
    module.add("next_index", builtin(c"next_index", c"", none(), count)?)
}

fn expected<T: Class>(object: &Object) -> Fallible<Ref<T>> {
    object.owned().into_expected()
}

#[pyfunction]
fn receive_understudies(namespace: &Bound<'_, PyAny>) -> PyResult<()> {
    vm::receive_understudies(expected(Object::from_bound(namespace))?);
    Ok(())
}

/// `details` are the fields of the `Role` that is named.
#[pyfunction]
fn assign_role(
    original: &Bound<'_, PyAny>,
    role: &str,
    details: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let role = match (role, Object::from_bound(details).expect::<Tuple>()?.items()) {
        ("consumer", [understudy, receiver, methods @ ..]) => Role::Consumer {
            understudy: expected(understudy)?,
            item_methods: methods.iter().map(|name| expected(name)).collect::<Fallible<_>>()?,
            receiver: receiver.unless_none().map(expected).transpose()?,
        },
        ("converter", [understudy, methods @ ..]) => Role::Converter {
            understudy: expected(understudy)?,
            methods: methods.iter().map(|name| expected(name)).collect::<Fallible<_>>()?,
        },
        ("next", []) => Role::Next,
        ("send", []) => Role::Send,
        ("throw", []) => Role::Throw,
        ("partial", []) => Role::Partial,
        ("twin", [adopt]) => Role::Twin { adopt: adopt.owned(), code: Lazy::new() },
        _ => return Err(raise!(ValueError, "there is no such role").into()),
    };
    vm::assign_role(Object::from_bound(original).owned(), role);
    Ok(())
}

#[pyfunction]
fn recognize_cache(sample: &Bound<'_, PyAny>, function: &Bound<'_, PyAny>) -> PyResult<()> {
    Ok(Cache::recognize(Object::from_bound(sample), Object::from_bound(function))?)
}

/// Puts the result of a call that has missed into a `functools.lru_cache`.
#[pyfunction]
fn remember_result(
    cache: &Bound<'_, PyAny>,
    result: &Bound<'_, PyAny>,
    positional: &Bound<'_, PyAny>,
    keywords: &Bound<'_, PyAny>,
) -> PyResult<()> {
    let Some(cache) = Cache::of(Object::from_bound(cache)) else { return Ok(()) };
    let positional = Object::from_bound(positional).expect::<Tuple>()?.items();
    let keywords = Object::from_bound(keywords).expect::<Dict>()?;
    let remember = |arguments: Arguments<'_>| cache.remember(arguments, Object::from_bound(result));
    Ok(Arguments::spread(positional, Some(keywords), remember)?)
}

#[pyfunction]
fn is_iterator(object: &Bound<'_, PyAny>) -> bool {
    Object::from_bound(object).is_iterator()
}

#[pyfunction]
fn is_small_int(object: &Bound<'_, PyAny>) -> bool {
    Int::is_small_long(Object::from_bound(object))
}

/// The method as the host finds it for an operator: in the class, whatever the instance has.
#[pyfunction]
fn bound_special_method(owner: &Bound<'_, PyAny>, name: &Bound<'_, PyAny>) -> PyResult<Ref> {
    let name = Object::from_bound(name).expect::<Str>()?;
    let found = Object::from_bound(owner).special_method(name)?;
    Ok(found.ok_or_else(|| Raised::with(exception!(AttributeError), name))?)
}
