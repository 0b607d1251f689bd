//! The virtual machine: it derives a form that runs from the bytecode, and runs it.

mod entry;
pub mod generators;
pub mod launcher;
mod ops;
mod stack;
mod substitutes;

pub use entry::{call, evaluate, new_function, resume};
pub use ops::classes::substitute_class_builder;
pub use substitutes::substitute;
