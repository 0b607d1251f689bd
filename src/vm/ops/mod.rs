//! What each instruction does, by family.

use super::stack::Handler;
use crate::bytecode::Opcode;
use crate::cpython::raise;

/// The handler of an instruction that has no operation of its own.
pub fn handler(_: Opcode) -> Handler {
    |_, _| Err(raise!(NotImplementedError, "funcvm cannot run this instruction yet"))
}
