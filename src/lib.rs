//! Python's function internals in a Rust VM. This file only registers the modules.
#![warn(clippy::undocumented_unsafe_blocks)]

mod api;
pub mod bytecode;
pub mod compile;
mod cpython;
mod execution;
mod frontend;
mod helpers;
mod introspection;
mod memory;
mod native;
mod runtime;
pub mod scope;
pub mod syntax;
mod trace;
mod vm;

use pyo3::prelude::*;

#[pymodule(gil_used = true)]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    api::register(module)
}
