//! Reads, writes and deletes variables, each in the way that its binding calls for.

use super::Compiler;
use super::unit::Slots;
use crate::bytecode::Opcode::{self, *};
use crate::scope::{Binding, CLASS_DICT, ScopeKind};
use crate::syntax::Name;

/// Where a variable is, as seen from the code being generated.
#[derive(Clone, Copy)]
enum Home {
    Fast,
    Cell(Slots),
    Global,
    /// The dict that a module or class body runs in.
    Namespace,
}

impl Compiler<'_> {
    fn home(&self, mangled: &Name) -> Home {
        let in_function = self.unit.scope.kind.is_function_like();
        match self.unit.binding(mangled) {
            Some(Binding::Free) => Home::Cell(Slots::Free),
            Some(Binding::Cell) => Home::Cell(Slots::Cell),
            Some(Binding::Local) if in_function || self.unit.hidden.get(mangled) == Some(&true) => {
                Home::Fast
            }
            Some(Binding::ExplicitGlobal) => Home::Global,
            _ if in_function => Home::Global,
            _ => Home::Namespace,
        }
    }

    pub(super) fn load_variable(&mut self, name: &Name) {
        let scope = self.unit.scope;
        let mangled = scope.mangle(name);
        let in_class = scope.kind == ScopeKind::Class;
        // A comprehension does not see the names of the class that it is inlined in.
        let in_comprehension = self.unit.in_inlined_comprehension;
        match self.home(&mangled) {
            Home::Fast => self.slotted(LoadFast, Slots::Local, mangled),
            Home::Cell(list) if in_class && !in_comprehension => {
                self.op(LoadLocals);
                self.slotted(LoadFromDictOrDeref, list, mangled);
            }
            Home::Cell(list) if scope.sees_class => {
                self.slotted(LoadDeref, Slots::Free, CLASS_DICT.into());
                self.slotted(LoadFromDictOrDeref, list, mangled);
            }
            Home::Cell(list) => self.slotted(LoadDeref, list, mangled),
            Home::Global
                if scope.sees_class && scope.binding(&mangled) != Some(Binding::ExplicitGlobal) =>
            {
                self.slotted(LoadDeref, Slots::Free, CLASS_DICT.into());
                self.named(LoadFromDictOrGlobals, name);
            }
            Home::Namespace if !(in_class && in_comprehension) => self.named(LoadName, name),
            Home::Global | Home::Namespace => {
                let index = self.name_index(name);
                self.emit(LoadGlobal, index << 1);
            }
        }
    }

    pub(super) fn store_variable(&mut self, name: &Name) {
        self.change_variable(name, [StoreFast, StoreDeref, StoreGlobal, StoreName]);
    }

    pub(super) fn delete_variable(&mut self, name: &Name) {
        self.change_variable(name, [DeleteFast, DeleteDeref, DeleteGlobal, DeleteName]);
    }

    fn change_variable(&mut self, name: &Name, [fast, cell, global, namespace]: [Opcode; 4]) {
        let mangled = self.unit.scope.mangle(name);
        match self.home(&mangled) {
            Home::Fast => self.slotted(fast, Slots::Local, mangled),
            Home::Cell(list) => self.slotted(cell, list, mangled),
            Home::Global => self.named(global, name),
            Home::Namespace => self.named(namespace, name),
        }
    }

    /// Adds an instruction whose argument is a slot of the frame.
    pub(super) fn slotted(&mut self, opcode: Opcode, list: Slots, mangled: Name) {
        let operand = self.unit.slot(list, mangled);
        self.emit(opcode, operand);
    }

    /// Pushes the cell that an inner function knows by this name.
    pub(super) fn load_cell(&mut self, mangled: &str) {
        let is_own = self.unit.scope.offers_class_cell(mangled)
            || self.unit.binding(mangled) == Some(Binding::Cell);
        self.slotted(LoadClosure, if is_own { Slots::Cell } else { Slots::Free }, mangled.into());
    }
}
