//! The blocks that run in a namespace: class bodies and modules.

use std::mem;

use super::emit::{line_start, name_tuple, position};
use super::functions::first_line;
use super::unit::Slots;
use super::{Compiler, Outcome, docstring};
use crate::bytecode::Opcode::{self, *};
use crate::bytecode::{CodeData, Constant, Instruction};
use crate::scope::{CLASS, CLASS_DICT, CONDITIONAL_ANNOTATIONS, Role, ScopeKind, TYPE_PARAMETERS};
use crate::syntax::{ClassDef, Expr, ExprKind, Module, Name, Span, Stmt};

impl<'a> Compiler<'a> {
    pub(super) fn module(&mut self, module: &'a Module) -> Outcome<CodeData> {
        let before_first_line = position(Span { line: 0, ..line_start(1) });
        let mut opening = vec![(Instruction::new(Resume, 0), before_first_line)];
        self.converting_stop_iteration(|this| match module {
            Module::Eval(value) => {
                this.expression(value)?;
                this.op(ReturnValue);
                Ok(())
            }
            Module::Exec(body) | Module::Single(body) => {
                let span = body.first().map_or(line_start(1), |first| first.span);
                this.at(span);
                this.namespace_body(body)?;
                // This is generated last but runs first, to serve a module that stops halfway.
                if let Some(code) = this.annotate_namespace(span)? {
                    let constant = this.unit.assembler.add_constant(Constant::Code(code.into()));
                    let name = this.name_index(&"__annotate__".into());
                    let instructions =
                        [(LoadConst, constant), (MakeFunction, 0), (StoreName, name)];
                    opening.extend(
                        instructions.map(|(op, n)| (Instruction::new(op, n), position(span))),
                    );
                }
                this.return_none();
                Ok(())
            }
        })?;
        self.unit.assembler.prepend(opening);
        self.finish_code()
    }

    fn namespace_body(&mut self, body: &'a [Stmt]) -> Outcome {
        let scope = self.unit.scope;
        if scope.has_conditional_annotations {
            self.counted(BuildSet, 0);
            self.conditional_annotations(StoreDeref, StoreName);
        }
        if scope.has_annotations && !self.defers_variable_annotations() {
            self.op(SetupAnnotations);
        }
        if self.prints_expressions() {
            return self.statements(body);
        }
        let (text, statements) = docstring::split(body);
        if let Some((text, span)) = text {
            self.at(span);
            match self.docstring(text) {
                Some(docstring) => self.define("__doc__", docstring),
                None => self.op(Nop),
            }
        }
        self.statements(statements)
    }

    /// Reads or writes the set of annotations that have run, which a class keeps in a cell.
    pub(super) fn conditional_annotations(&mut self, in_class: Opcode, in_module: Opcode) {
        let name = CONDITIONAL_ANNOTATIONS.into();
        match self.unit.scope.kind {
            ScopeKind::Class => self.slotted(in_class, Slots::Cell, name),
            _ => self.named(in_module, &name),
        }
    }

    fn define(&mut self, name: &str, value: Constant) {
        self.load(value);
        self.store_variable(&name.into());
    }

    pub(super) fn class_definition(&mut self, class: &'a ClassDef, span: Span) -> Outcome {
        self.expressions(&class.decorators)?;
        if class.type_params.is_empty() {
            self.begin_class(class, span)?;
            self.call_with(2, class.bases.iter(), &class.keywords)?;
        } else {
            self.generic_class(class, span)?;
        }
        self.apply_decorators(&class.decorators, span);
        self.store_variable(&class.name);
        Ok(())
    }

    /// Pushes the class builder and its first two arguments: the body as a function, and the name.
    pub(super) fn begin_class(&mut self, class: &'a ClassDef, span: Span) -> Outcome {
        let scope = self.scopes.of(class, Role::Body);
        let line = first_line(&class.decorators, span);
        let code = self.nested_code(scope, &class.name, line, |this| {
            this.open_class_body(class, line);
            this.namespace_body(&class.body)?;
            this.at(line_start(line));
            if let Some(annotate) = this.annotate_namespace(line_start(line))? {
                this.make_function(annotate, 0);
                this.store_variable(&"__annotate_func__".into());
            }
            this.close_class_body();
            Ok(())
        })?;
        self.op(PushNull);
        self.op(LoadBuildClass);
        self.make_function(code, 0);
        self.load(Constant::string(&class.name));
        Ok(())
    }

    fn open_class_body(&mut self, class: &ClassDef, line: u32) {
        self.load_variable(&"__name__".into());
        self.store_variable(&"__module__".into());
        self.define("__qualname__", Constant::string(&self.unit.code.qualname));
        if self.version.describes_class_bodies() {
            self.define("__firstlineno__", Constant::Int(line.into()));
        }
        if !class.type_params.is_empty() {
            self.load_variable(&TYPE_PARAMETERS.into());
            self.store_variable(&"__type_params__".into());
        }
        if self.unit.scope.needs_class_dict {
            self.op(LoadLocals);
            self.slotted(StoreDeref, Slots::Cell, CLASS_DICT.into());
        }
    }

    /// Leaves the class's cells in its namespace, for `type` to fill.
    fn close_class_body(&mut self) {
        self.at_nothing();
        if self.version.describes_class_bodies() {
            let names = mem::take(&mut self.unit.static_attributes);
            self.define("__static_attributes__", name_tuple(&names));
        }
        if self.unit.scope.needs_class_dict {
            self.load_cell(CLASS_DICT);
            self.store_variable(&"__classdictcell__".into());
        }
        if !self.unit.scope.needs_class_cell {
            return self.return_none();
        }
        self.load_cell(CLASS);
        self.copy(1);
        self.store_variable(&"__classcell__".into());
        self.op(ReturnValue);
    }

    /// Notes an assignment to an attribute, for the `__static_attributes__` of the class around.
    pub(super) fn note_attribute(&mut self, owner: &Expr, name: &Name) {
        if matches!(&owner.kind, ExprKind::Name(owner) if &**owner == "self")
            && let Some(class) =
                self.enclosing.iter_mut().rfind(|unit| unit.scope.kind == ScopeKind::Class)
        {
            class.static_attributes.insert(name.clone());
        }
    }
}
