//! The tests that understudies make of each item, lowered so that they need no call.
//!
//! An understudy's globals and builtins never change, so there a name says which function is meant.

use super::Lowering;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Fallible, Int, boolean, name, none};
use crate::vm::handlers::stack::{Handler, Stack};
use crate::vm::program::Action;

impl Lowering<'_> {
    /// Takes the whole of `primitive(variable)`, if that starts at this `LOAD_GLOBAL`.
    pub(super) fn call_primitive(&mut self, argument: u32) -> bool {
        let [Instruction { opcode: Opcode::LoadFast, argument: variable }, call, ..] =
            *self.upcoming()
        else {
            return false;
        };
        let is_call = argument & 1 == 1 && call == Instruction::new(Opcode::Call, 1);
        let handler: Handler = match self.name(argument >> 1) {
            _ if !is_call || !self.code.is_understudy() => return false,
            name if name.is(name!("type")) => push_type,
            name if name.is(name!("is_small_int")) => push_is_small_int,
            _ => return false,
        };
        self.skip(2);
        self.settle();
        self.emit(Action::Stack { top: self.top(), argument: variable, handler });
        self.push();
        true
    }
}

fn push_type(stack: &mut Stack, variable: u32) -> Fallible {
    let value = stack.variable(variable).get();
    stack.push(value.as_deref().unwrap_or(none()).type_of().owned());
    Ok(())
}

fn push_is_small_int(stack: &mut Stack, variable: u32) -> Fallible {
    let is_small = stack.variable(variable).get().is_some_and(|it| Int::is_small_long(&it));
    stack.push(boolean(is_small).owned());
    Ok(())
}
