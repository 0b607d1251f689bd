//! Name resolution: which block each name belongs to, and which variables live in cells.
//!
//! One pass over the tree records how each scope uses each name. A second, over the scopes,
//! turns those uses into bindings.
#![forbid(unsafe_code)]

mod collect;
mod definitions;
mod expressions;
mod mangle;
mod resolve;
mod statements;
mod table;
mod version;

pub use table::{Binding, Role, Scope, ScopeKind, Scopes, Symbol, Uses};

use crate::syntax::{Module, SyntaxError, Version};

/// The cell through which methods reach their class.
pub const CLASS: &str = "__class__";
/// The cell through which lazily evaluated code reaches the namespace of a class body.
pub const CLASS_DICT: &str = "__classdict__";
/// The set of those annotated assignments of a module or class that have run.
pub const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";
/// The parameter that brings a comprehension its outermost iterator.
pub const ITERATOR: &str = ".0";
/// The parameter of lazily evaluated code that says in which format its value is wanted.
pub const FORMAT: &str = ".format";
/// The tuple of a generic class's type parameters.
pub const TYPE_PARAMETERS: &str = ".type_params";
/// The base `Generic[...]` that a generic class gains.
pub const GENERIC_BASE: &str = ".generic_base";

/// What decides how names are resolved.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub version: Version,
    /// Whether `from __future__ import annotations` is in force.
    pub annotations_are_text: bool,
    pub allow_top_level_await: bool,
}

/// Finds the scopes of a module and binds each name in them.
pub fn analyze(module: &Module, options: Options) -> Result<Scopes, SyntaxError> {
    let mut scopes = collect::collect(module, options)?;
    resolve::resolve(&mut scopes, options.version)?;
    Ok(scopes)
}
