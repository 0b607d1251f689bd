//! Python's function internals in a Rust VM. This file only registers the modules.

pub mod bytecode;
pub mod compile;
pub mod scope;
pub mod syntax;
