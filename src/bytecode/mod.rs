//! The bytecode that the compiler emits and the VM runs: CPython 3.12's vocabulary, as plain data.
#![forbid(unsafe_code)]

mod assembler;
mod body;
mod code;
mod constant;
mod encoding;
pub mod flags;
mod instruction;
pub mod listing;
mod opcode;
mod operand;
mod packed_body;
pub mod packing;
#[cfg(test)]
mod tests;
mod unbound;
mod verify;
mod workspace;

pub use assembler::{Assembled, Assembler, Habits, Label, Setup};
pub use body::{Body, ExceptionHandler, Position};
pub use code::{CodeData, Variable};
pub use constant::Constant;
pub use instruction::{Instruction, StackEffect};
pub use opcode::Opcode;
pub use operand::{BinaryOperator, CommonConstant, Comparison, Intrinsic1, Intrinsic2, Operand};
pub use verify::{Invalid, Tables};
