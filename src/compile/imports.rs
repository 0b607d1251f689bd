//! `import` and `from ... import`.

use super::Compiler;
use super::blocks::Block;
use super::emit::name_tuple;
use crate::bytecode::Opcode::*;
use crate::bytecode::{Constant, Intrinsic1};
use crate::scope::ScopeKind;
use crate::syntax::{Alias, Name};

impl Compiler<'_> {
    pub(super) fn import(&mut self, alias: &Alias, is_lazy: bool) {
        self.load_number(0);
        self.load(Constant::None);
        self.import_module(&alias.name, is_lazy, false);
        let mut parts = alias.name.split('.').map(Name::from);
        let package = parts.next().unwrap_or_default();
        let Some(name) = &alias.asname else { return self.store_variable(&package) };

        // The import gave the top package, and the name is for the module at the end of the path.
        let mut has_parent = false;
        for part in parts {
            if has_parent {
                self.swap(2);
                self.op(PopTop);
            }
            self.named(ImportFrom, &part);
            has_parent = true;
        }
        self.store_variable(name);
        if has_parent {
            self.op(PopTop);
        }
    }

    pub(super) fn import_from(
        &mut self,
        module: Option<&Name>,
        aliases: &[Alias],
        level: u32,
        is_lazy: bool,
    ) {
        let is_star = matches!(aliases, [only] if &*only.name == "*");
        self.load(Constant::Int(level.into()));
        self.load(name_tuple(aliases.iter().map(|alias| &alias.name)));
        self.import_module(&module.cloned().unwrap_or_default(), is_lazy, is_star);
        if is_star {
            self.emit(CallIntrinsic1, Intrinsic1::ImportStar);
        } else {
            for alias in aliases {
                self.named(ImportFrom, &alias.name);
                self.store_variable(alias.asname.as_ref().unwrap_or(&alias.name));
            }
        }
        self.op(PopTop);
    }

    /// An import may be made lazy at run time, but only where it could have been written so.
    fn import_module(&mut self, name: &Name, is_lazy: bool, is_star: bool) {
        let could_be_lazy = !is_star
            && self.unit.scope.kind == ScopeKind::Module
            && !self.unit.blocks.iter().any(Block::is_part_of_try);
        let opcode = match is_lazy {
            true => ImportNameLazy,
            false if self.version.has_lazy_imports() && !could_be_lazy => ImportNameEager,
            false => ImportName,
        };
        self.named(opcode, name);
    }
}
