//! The virtual machine: it derives a form that runs from the bytecode, and runs it.

mod calls;
mod chain;
mod delegation;
mod dispatch;
mod entry;
mod fast;
mod functions;
pub mod generators;
pub mod launcher;
mod lower;
mod meter;
mod operation;
mod ops;
mod program;
mod stack;
mod substitutes;
mod suspension;
mod unwind;

pub use chain::{Chain, PausedFrame};
pub use entry::{call, evaluate, new_function, resume};
pub use meter::{Meter, Supervisor, Verdict};
pub use ops::classes::substitute_class_builder;
pub use substitutes::substitute;
pub use suspension::prepare_suspended;
