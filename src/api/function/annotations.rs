//! A function's `__annotations__`, which are made at first use, and its `__annotate__`.

use crate::cpython::{Dict, Fallible, Int, Object, Ref, Tuple, raise, version};
use crate::runtime::Function;

/// `annotationlib.Format.VALUE`.
const VALUE_FORMAT: i64 = 1;

pub fn get(function: &Function) -> Fallible<Ref> {
    let annotations = match (function.annotations.get(), function.annotate.get()) {
        (Some(stored), _) => match stored.cast::<Tuple>() {
            Some(pairs) => from_pairs(pairs)?,
            None => return Ok(stored),
        },
        (None, Some(annotate)) if annotate.is_callable() => evaluate(&annotate)?,
        (None, _) => Dict::new()?.erase(),
    };
    function.annotations.set(Some(annotations.clone()));
    Ok(annotations)
}

fn from_pairs(pairs: &Tuple) -> Fallible<Ref> {
    let annotations = Dict::new()?;
    for [name, value] in pairs.items().as_chunks().0 {
        annotations.set(name, value)?;
    }
    Ok(annotations.erase())
}

fn evaluate(annotate: &Object) -> Fallible<Ref> {
    let result = annotate.call(&[&*Int::make(VALUE_FORMAT)?])?;
    match result.cast::<Dict>() {
        Some(_) => Ok(result),
        None if version::SAYS_MUST_RETURN => {
            Err(raise!(TypeError, "__annotate__() must return a dict, not {}", result.type_name()))
        }
        None => Err(raise!(
            TypeError,
            "__annotate__ returned non-dict of type '{}'",
            result.type_name()
        )),
    }
}

pub fn set(function: &Function, value: Option<&Object>) -> Fallible {
    let value = value.and_then(Object::unless_none);
    if value.is_some_and(|value| value.cast::<Dict>().is_none()) {
        return Err(raise!(TypeError, "__annotations__ must be set to a dict object"));
    }
    function.annotations.set(value.map(Object::owned));
    function.annotate.set(None);
    Ok(())
}

pub fn set_annotate(function: &Function, value: Option<&Object>) -> Fallible {
    let value = value.ok_or_else(|| raise!(TypeError, "__annotate__ cannot be deleted"))?;
    if !value.is_none() && !value.is_callable() {
        return Err(raise!(TypeError, "__annotate__ must be callable or None"));
    }
    function.annotate.set(value.unless_none().map(Object::owned));
    if !value.is_none() {
        function.annotations.set(None);
    }
    Ok(())
}
