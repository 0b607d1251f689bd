//! Lowering what only moves values: between the stack, variables, constants and globals.

use super::Lowering;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Dict, EntryHint, Lookup, builtins};
use crate::vm::fast::{AttributeSite, BuiltinSite};
use crate::vm::program::Action;

impl Lowering<'_> {
    pub(super) fn pop_top(&mut self) {
        let value = self.pop();
        if value.is_temporary() {
            self.emit(Action::Clear { register: value.register() });
        }
    }

    pub(super) fn copy(&mut self, depth: usize) {
        let original = self.stack[self.stack.len() - depth];
        self.push_later(original.register());
        if original.is_temporary() {
            self.settle_one(self.stack.len() - 1);
        }
    }

    /// The swaps that end an augmented assignment only decide which operand is which.
    pub(super) fn swap(&mut self, depth: usize) {
        use Opcode::{StoreAttr, StoreSubscr, Swap};
        let (top, other) = (self.stack.len() - 1, self.stack.len() - depth);
        match (depth, self.upcoming()) {
            (2, &[Instruction { opcode: StoreAttr, argument }, ..]) => {
                self.skip(1);
                let site = AttributeSite::new(self.name(argument));
                self.consume(|[owner, value]| Action::StoreAttribute { owner, value, site });
            }
            (
                3,
                [
                    Instruction { opcode: Swap, argument: 2 },
                    Instruction { opcode: StoreSubscr, .. },
                    ..,
                ],
            ) => {
                self.skip(2);
                self.consume(|[container, key, value]| Action::StoreItem { container, key, value });
            }
            _ => {
                self.settle_one(top);
                self.settle_one(other);
                self.emit(Action::Swap { first: self.place(top), second: self.place(other) });
            }
        }
    }

    pub(super) fn load_constant(&mut self, index: u32) {
        match self.code.register_of_constant(index) {
            Some(register) => self.push_later(register),
            None => {
                let (to, value) = (self.push(), self.constant(index));
                self.emit(Action::LoadConstant { to, value });
            }
        }
    }

    pub(super) fn store_variable(&mut self, variable: u32) {
        let ([from], to) = (self.pop_for_escape(), self.overwrite(variable));
        self.emit(Action::Store { to, from });
    }

    pub(super) fn make_cell(&mut self, variable: u32) {
        let variable = self.overwrite(variable);
        self.emit(Action::MakeCell { variable });
    }

    pub(super) fn copy_free_variables(&mut self, count: u32) {
        self.emit(Action::CopyFreeVariables { first: self.place(0).minus(count), count });
    }

    pub(super) fn load_global(&mut self, argument: u32) {
        if argument & 1 == 1 {
            self.push();
        }
        self.settle_variables();
        let name = self.name(argument >> 1);
        let is_builtin = |builtins: &Dict| matches!(builtins.find(name), Lookup::Found(_));
        if builtins().cast().is_some_and(is_builtin) {
            self.produce(|to| Action::LoadBuiltin { to, site: BuiltinSite::new(name) });
        } else {
            self.produce(|to| Action::LoadGlobal { to, name, hint: EntryHint::new() });
        }
    }
}
