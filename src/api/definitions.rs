//! The functions that a source defines, for `funcvm params`.

use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::compile;
use crate::cpython::{Fallible, Object, Plain, Ref, Str, within_memory};
use crate::frontend::Request;
use crate::memory;
use crate::syntax::{Mode, Name, Text};

/// A name, and the source of its default.
type Parameter = (String, Option<Ref<Str>>);
/// A qualified name, a line, and the parameters of each kind in the order of a signature.
type Function = (String, u32, Vec<Vec<Parameter>>);

#[pyfunction]
pub fn definitions(source: &Bound<'_, PyAny>, filename: &Bound<'_, PyString>) -> PyResult<Ref> {
    let (source, filename) = (Object::from_bound(source), Object::from_bound(filename).expect()?);
    let request =
        Request { source, filename, module: None, mode: Mode::Exec, flags: 0, is_repeat: false };
    let list = || {
        let functions = request.pass_to(compile::definitions, 0)?.into_iter().map(function);
        functions.collect::<Fallible<Vec<_>>>()?.into_object()
    };
    Ok(within_memory(0, list)?)
}

fn function(definition: compile::Definition) -> Fallible<Function> {
    memory::check();
    let by_kind = definition.parameters.iter().map(|kind| kind.iter().map(parameter).collect());
    Ok((definition.qualname, definition.first_line, by_kind.collect::<Fallible<_>>()?))
}

fn parameter((name, default): &(Name, Option<Text>)) -> Fallible<Parameter> {
    let default = default.as_ref().map(|text| Str::with_surrogates(text.as_bytes()));
    Ok((name.to_string(), default.transpose()?))
}
