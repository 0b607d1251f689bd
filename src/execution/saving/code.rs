//! A code object as plain values. They hold the visible bytecode, never the form that runs.

use pyo3::prelude::*;

use super::{code_of, part};
use crate::bytecode::Body;
use crate::cpython::{Class, Object, Plain, Ref, Str, Tuple, bytes, raise, within_memory};
use crate::runtime::{Code, CodeParts, CodeTables};

/// The arguments that `make_code` takes.
#[pyfunction]
pub fn code_parts(code: &Bound<'_, PyAny>) -> PyResult<Ref> {
    let own = code_of(code)?;
    let body = own.within_memory(|| bytes(&own.parts.body.to_bytes()))?;
    let parts = &own.parts;
    let numbers = (
        parts.first_line,
        parts.flags,
        parts.argument_count,
        parts.positional_only_count,
        parts.keyword_only_count,
    );
    let texts = (parts.name.clone(), parts.qualname.clone(), parts.filename.clone());
    let CodeTables { constants, names } = own.tables()?.clone();
    let tables = (constants, names, parts.variable_names.clone());
    Ok((body, bytes(&parts.variable_kinds)?, numbers, texts, tables).into_object()?)
}

#[pyfunction]
pub fn make_code(
    body: &[u8],
    variable_kinds: &[u8],
    numbers: [u32; 5],
    texts: [Bound<'_, PyAny>; 3],
    tables: [Bound<'_, PyAny>; 3],
) -> PyResult<Ref<Code>> {
    /// The most that decoding and checking allocate at one go, for each byte that was saved.
    const EXPANSION: usize = 4;
    let [first_line, flags, argument_count, positional_only_count, keyword_only_count] = numbers;
    let text = |index| part(Object::from_bound(&texts[index])).map(Str::to_ref);
    let table = |index| part(Object::from_bound(&tables[index])).map(Tuple::to_ref);
    let load = || {
        let body = Body::from_bytes(body).map_err(|why| raise!(ValueError, "{why}"))?;
        let parts = CodeParts {
            name: text(0)?,
            qualname: text(1)?,
            filename: text(2)?,
            first_line,
            flags,
            argument_count,
            positional_only_count,
            keyword_only_count,
            variable_names: table(2)?,
            variable_kinds: variable_kinds.into(),
            body: body.into(),
        };
        Code::checked(parts, CodeTables { constants: table(0)?, names: table(1)? })
    };
    Ok(within_memory((body.len() + variable_kinds.len()) * EXPANSION, load)?)
}
