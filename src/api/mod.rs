//! What Python sees.

mod generator;
mod listing;
mod source;

use pyo3::prelude::*;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    crate::cpython::initialize_numbers();
    generator::register(module)?;
    crate::vm::substitute_class_builder()?;
    module.add_function(wrap_pyfunction!(listing::opcode_table, module)?)
}
