//! A code object as plain values. They hold the visible bytecode, never the form that runs.

use std::rc::Rc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::{code_of, part};
use crate::bytecode::Body;
use crate::cpython::{Class, Object, Ref, Str, Tuple};
use crate::runtime::{Code, CodeParts};

/// The arguments that `make_code` takes.
#[pyfunction]
pub fn code_parts<'py>(code: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyTuple>> {
    let parts = code_of(code)?.parts.clone();
    let numbers = (
        parts.first_line,
        parts.flags,
        parts.argument_count,
        parts.positional_only_count,
        parts.keyword_only_count,
    );
    let texts = (parts.name, parts.qualname, parts.filename);
    let tables = (parts.constants, parts.names, parts.variable_names);
    (parts.body.to_bytes(), &*parts.variable_kinds, numbers, texts, tables).into_pyobject(code.py())
}

#[pyfunction]
pub fn make_code(
    body: &[u8],
    variable_kinds: &[u8],
    numbers: [u32; 5],
    texts: [Bound<'_, PyAny>; 3],
    tables: [Bound<'_, PyAny>; 3],
) -> PyResult<Ref<Code>> {
    let body = Body::from_bytes(body).map_err(|why| PyValueError::new_err(why.to_string()))?;
    let [first_line, flags, argument_count, positional_only_count, keyword_only_count] = numbers;
    let text = |index| part(Object::from_bound(&texts[index])).map(Str::to_ref);
    let table = |index| part(Object::from_bound(&tables[index])).map(Tuple::to_ref);
    Ok(Code::checked(CodeParts {
        name: text(0)?,
        qualname: text(1)?,
        filename: text(2)?,
        first_line,
        flags,
        argument_count,
        positional_only_count,
        keyword_only_count,
        constants: table(0)?,
        names: table(1)?,
        variable_names: table(2)?,
        variable_kinds: variable_kinds.into(),
        body: Rc::new(body),
    })?)
}
