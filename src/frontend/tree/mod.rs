//! Reads a tree of the host's `ast` classes into our own, refusing one that no source could mean.

mod expressions;
mod node;
mod patterns;
mod statements;

use pyo3::prelude::*;

use crate::cpython::{Fallible, Object, Str, host_type, import, name, raise};
use crate::syntax::{Mode, Module};
use node::Node;

pub fn is_tree(source: &Object) -> Fallible<bool> {
    let is_text = source.cast::<Str>().is_some() || source.has_type(host_type!(PyBytes_Type));
    Ok(!is_text && source.is_instance(&*import(c"_ast")?.attribute(name!("AST"))?)?)
}

pub fn read(tree: &Bound<'_, PyAny>, mode: Mode) -> PyResult<Module> {
    let node = Node::new(tree.clone(), "mod")?;
    let wanted = match mode {
        Mode::Exec => "Module",
        Mode::Eval => "Expression",
        Mode::Single => "Interactive",
    };
    if node.kind != wanted {
        return Err(raise!(TypeError, "expected {wanted} node, got {}", node.kind).into());
    }
    match mode {
        Mode::Exec => node.statements("body").map(Module::Exec),
        Mode::Eval => node.value("body").map(Module::Eval),
        Mode::Single => node.statements("body").map(Module::Single),
    }
}
