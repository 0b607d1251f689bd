//! One code object in the making: how it is begun, named and finished.

use std::collections::BTreeSet;
use std::mem;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::annotations::Deferred;
use super::blocks::Block;
use super::emit::line_start;
use super::{Compiler, Outcome, refuse};
use crate::bytecode::flags::{code, variable};
use crate::bytecode::{Assembler, CodeData, Instruction, Opcode, Position, Variable};
use crate::scope::{Binding, Scope, ScopeKind};
use crate::syntax::{Name, Version};

type Names = IndexSet<Name, FxBuildHasher>;

/// The three lists that a frame's slots are drawn from.
#[derive(Clone, Copy)]
pub(super) enum Slots {
    Local,
    Cell,
    Free,
}

pub(super) struct Unit<'a> {
    pub scope: &'a Scope,
    /// The name, the counts of parameters, and such flags as do not follow from the scope.
    pub code: CodeData,
    pub assembler: Assembler,
    pub names: Names,
    slots: [Names; 3],
    /// The locals that comprehensions have borrowed in a module or class, and whether they
    /// have them now.
    pub hidden: FxHashMap<Name, bool>,
    /// Bindings that hold in place of the scope's while an inlined comprehension is generated.
    pub overrides: FxHashMap<Name, Binding>,
    pub in_inlined_comprehension: bool,
    pub in_compound_statement: bool,
    /// The constructs around the current statement, outermost first.
    pub blocks: Vec<Block<'a>>,
    pub deferred_annotations: Vec<Deferred<'a>>,
    /// For a class, each `x` for which some method assigns to `self.x`.
    pub static_attributes: BTreeSet<Name>,
}

impl<'a> Unit<'a> {
    pub fn new(scope: &'a Scope, name: String, qualname: String, first_line: u32) -> Self {
        let slots = [scope.parameters.clone(), scope.cell_variables(), scope.free_variables()];
        let mut code = CodeData::default();
        (code.name, code.qualname, code.first_line) = (name, qualname, first_line);
        Self {
            scope,
            code,
            assembler: Assembler::new(),
            names: Names::default(),
            slots: slots.map(Names::from_iter),
            hidden: FxHashMap::default(),
            overrides: FxHashMap::default(),
            in_inlined_comprehension: false,
            in_compound_statement: false,
            blocks: Vec::new(),
            deferred_annotations: Vec::new(),
            static_attributes: BTreeSet::new(),
        }
    }

    pub fn binding(&self, mangled: &str) -> Option<Binding> {
        self.overrides.get(mangled).copied().or_else(|| self.scope.binding(mangled))
    }

    /// An operand that stands for a slot until `finish` knows how many locals come first.
    pub fn slot(&mut self, list: Slots, mangled: Name) -> u32 {
        let index = self.slots[list as usize].insert_full(mangled).0;
        (index * self.slots.len() + list as usize) as u32
    }

    /// The frame's slots, and for each list of names the slots that they have.
    fn lay_out_variables(&self) -> (Vec<Variable>, [Vec<u32>; 3]) {
        let [locals, cells, free] = &self.slots;
        let mut variables = Vec::with_capacity(locals.len() + cells.len() + free.len());
        let mut add = |name: &Name, kind| {
            variables.push(Variable { name: name.to_string(), kind });
            variables.len() as u32 - 1
        };
        let local_slots = Vec::from_iter(locals.iter().map(|name| {
            let cell = if cells.contains(name) { variable::CELL } else { 0 };
            let hidden = if self.hidden.contains_key(name) { variable::HIDDEN } else { 0 };
            add(name, variable::LOCAL | cell | hidden)
        }));
        let cell_slots = Vec::from_iter(cells.iter().map(|name| {
            locals.get_index_of(name).map_or_else(|| add(name, variable::CELL), |slot| slot as u32)
        }));
        let free_slots = Vec::from_iter(free.iter().map(|name| add(name, variable::FREE)));
        (variables, [local_slots, cell_slots, free_slots])
    }

    /// What runs before the first `RESUME`: cells are made, and a generator is suspended.
    fn prologue(&self, variables: &[Variable]) -> Vec<(Instruction, Position)> {
        let mut prologue = Vec::new();
        let mut add =
            |opcode, argument, at| prologue.push((Instruction::new(opcode, argument), at));
        // The host reads these in the outline, where each further byte of an argument takes a unit.
        let mut add_wide = |opcode, argument: u32| {
            (0..argument.max(1).ilog(256)).for_each(|_| add(Opcode::Nop, 0, Position::NONE));
            add(opcode, argument, Position::NONE);
        };
        let free_count = self.slots[Slots::Free as usize].len() as u32;
        if free_count > 0 {
            add_wide(Opcode::CopyFreeVars, free_count);
        }
        for (slot, _) in (0..).zip(variables).filter(|(_, each)| each.kind & variable::CELL != 0) {
            add_wide(Opcode::MakeCell, slot);
        }
        if self.code.flags & code::SUSPENDS != 0 {
            let line = self.code.first_line as i32;
            let first_line = Position { line, end_line: line, ..Position::NONE };
            add(Opcode::ReturnGenerator, 0, first_line);
            add(Opcode::PopTop, 0, first_line);
        }
        prologue
    }

    fn finish(&mut self, version: Version) -> Outcome<CodeData> {
        let (variables, slots) = self.lay_out_variables();
        let mut assembler = mem::take(&mut self.assembler);
        assembler.renumber_variables(|instruction| {
            let operand = instruction.argument as usize;
            slots[operand % slots.len()][operand / slots.len()]
        });
        assembler.prepend(self.prologue(&variables));
        let mut code = mem::take(&mut self.code);
        let assembled = assembler
            .finish(code.parameter_count(), variables.len() as u32, version.assembler_habits())
            .or_else(|fault| refuse(fault.to_string(), line_start(code.first_line)))?;
        code.names = self.names.iter().map(|name| name.to_string()).collect();
        (code.constants, code.body, code.variables) =
            (assembled.constants, assembled.body, variables);
        Ok(code)
    }
}

impl<'a> Compiler<'a> {
    /// Generates a code object inside the current one. `body` must end by returning.
    pub(super) fn nested_code(
        &mut self,
        scope: &'a Scope,
        name: &str,
        first_line: u32,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome<CodeData> {
        let unit = Unit::new(scope, name.into(), self.qualified_name(scope, name), first_line);
        self.enclosing.push(mem::replace(&mut self.unit, unit));
        self.at(line_start(first_line));
        self.op(Opcode::Resume);
        let code = body(self).and_then(|()| self.finish_code());
        if let Some(outer) = self.enclosing.pop() {
            self.unit = outer;
        }
        code
    }

    pub(super) fn finish_code(&mut self) -> Outcome<CodeData> {
        let scope = self.unit.scope;
        let is_function = scope.kind.is_function_like();
        let is_generator = is_function && scope.is_generator;
        let flags = [
            (is_function, code::OPTIMIZED | code::NEWLOCALS),
            (is_function && scope.is_nested, code::NESTED),
            (is_generator && !scope.is_coroutine, code::GENERATOR),
            (is_generator && scope.is_coroutine, code::ASYNC_GENERATOR),
            (!is_generator && scope.is_coroutine, code::COROUTINE),
            (scope.is_method && self.version.flags_docstrings_and_methods(), code::METHOD),
            (true, self.futures.flags),
        ];
        for (_, flag) in flags.into_iter().filter(|(applies, _)| *applies) {
            self.unit.code.flags |= flag;
        }
        self.unit.finish(self.version)
    }

    /// The `co_qualname` of a code object that is about to begin inside the current one.
    fn qualified_name(&self, scope: &Scope, name: &str) -> String {
        let mut parent = &self.unit;
        let is_named_function = |kind| match kind {
            ScopeKind::TypeAlias => self.version.qualifies_names_by_aliases(),
            kind => {
                matches!(kind, ScopeKind::Function | ScopeKind::AsyncFunction | ScopeKind::Lambda)
            }
        };
        if parent.scope.kind.serves_types() && !is_named_function(parent.scope.kind) {
            parent = self.enclosing.last().unwrap_or(parent);
        }
        let is_declared_global =
            matches!(scope.kind, ScopeKind::Function | ScopeKind::AsyncFunction | ScopeKind::Class)
                && parent.binding(&parent.scope.mangle(&name.into()))
                    == Some(Binding::ExplicitGlobal);
        match parent.scope.kind {
            ScopeKind::Module => name.into(),
            _ if is_declared_global => name.into(),
            kind if is_named_function(kind) => {
                format!("{}.<locals>.{name}", parent.code.qualname)
            }
            _ => format!("{}.{name}", parent.code.qualname),
        }
    }
}
