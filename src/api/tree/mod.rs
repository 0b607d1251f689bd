//! Reads a tree of the host's `ast` classes into our own, refusing one that no source could mean.

mod expressions;
mod node;
mod patterns;
mod statements;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::cpython::import;
use crate::syntax::{Mode, Module};
use node::Node;

pub fn is_tree(source: &Bound<'_, PyAny>) -> PyResult<bool> {
    let is_text = source.is_instance_of::<PyString>() || source.is_instance_of::<PyBytes>();
    Ok(!is_text && source.is_instance(&import(c"_ast")?.to_bound(source.py()).getattr("AST")?)?)
}

pub fn read(tree: &Bound<'_, PyAny>, mode: Mode) -> PyResult<Module> {
    let node = Node::new(tree.clone(), "mod")?;
    let wanted = match mode {
        Mode::Exec => "Module",
        Mode::Eval => "Expression",
        Mode::Single => "Interactive",
    };
    if node.kind != wanted {
        return Err(PyTypeError::new_err(format!("expected {wanted} node, got {}", node.kind)));
    }
    match mode {
        Mode::Exec => node.statements("body").map(Module::Exec),
        Mode::Eval => node.value("body").map(Module::Eval),
        Mode::Single => node.statements("body").map(Module::Single),
    }
}
