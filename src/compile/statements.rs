//! Chooses the code for each kind of statement, and generates that of the simple ones.

use std::mem;

use super::{Compiler, Outcome};
use crate::bytecode::Intrinsic1;
use crate::bytecode::Opcode::*;
use crate::syntax::{Expr, Span, Stmt, StmtKind, with_stack};

impl<'a> Compiler<'a> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) -> Outcome {
        with_stack(|| body.iter().try_for_each(|statement| self.statement(statement)))
    }

    /// The statements of a compound statement, which may not run.
    pub(super) fn suite(&mut self, body: &'a [Stmt]) -> Outcome {
        let outer = mem::replace(&mut self.unit.in_compound_statement, true);
        self.statements(body)?;
        self.unit.in_compound_statement = outer;
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt) -> Outcome {
        let span = statement.span;
        self.scopes.admit(span)?;
        self.at(span);
        match &statement.kind {
            StmtKind::FunctionDef(function) => self.function_definition(function, span),
            StmtKind::ClassDef(class) => self.class_definition(class, span),
            StmtKind::TypeAlias { name, type_params, value, .. } => {
                self.type_alias(name, type_params, value, span)
            }
            StmtKind::Return(value) => self.return_statement(value.as_deref(), span),
            StmtKind::Delete(targets) => targets.iter().try_for_each(|each| self.delete(each)),
            StmtKind::Assign { targets, value } => self.assignment(targets, value),
            StmtKind::AugAssign { target, op, value } => {
                self.augmented_assignment(target, *op, value, span)
            }
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(target, annotation, value.as_deref(), *simple, span)
            }
            StmtKind::For { is_async: false, target, iter, body, orelse } => {
                self.for_loop(target, iter, body, orelse, span)
            }
            StmtKind::For { is_async: true, target, iter, body, orelse } => {
                self.async_for_loop(target, iter, body, orelse, span)
            }
            StmtKind::While { test, body, orelse } => self.while_loop(test, body, orelse, span),
            StmtKind::If { test, body, orelse } => self.if_statement(test, body, orelse),
            StmtKind::With { is_async, items, body } => self.with(*is_async, items, body, span),
            StmtKind::Match { subject, cases } => self.match_statement(subject, cases),
            StmtKind::Raise { exception, cause } => {
                let operands = exception.as_deref().into_iter().chain(cause.as_deref());
                self.expressions(operands.clone())?;
                self.counted(RaiseVarargs, operands.count());
                Ok(())
            }
            StmtKind::Try(parts) => self.try_statement(parts, span),
            StmtKind::Assert { test, message } => self.assertion(test, message.as_deref(), span),
            StmtKind::Import { names, is_lazy } => {
                names.iter().for_each(|alias| self.import(alias, *is_lazy));
                Ok(())
            }
            StmtKind::ImportFrom { module, names, level, is_lazy } => {
                self.futures.check_position(statement, self.version)?;
                self.import_from(module.as_ref(), names, *level, *is_lazy);
                Ok(())
            }
            StmtKind::Global(_) | StmtKind::Nonlocal(_) => Ok(()),
            StmtKind::Expr(value) => self.expression_statement(value),
            StmtKind::Pass => {
                self.op(Nop);
                Ok(())
            }
            StmtKind::Break => self.break_statement(span),
            StmtKind::Continue => self.continue_statement(span),
        }
    }

    /// Whether this is the top level of an interactive input.
    pub(super) fn prints_expressions(&self) -> bool {
        self.is_interactive && self.enclosing.is_empty()
    }

    fn expression_statement(&mut self, value: &Expr) -> Outcome {
        if !self.prints_expressions() && self.written_constant(value).is_some() {
            self.op(Nop);
            return Ok(());
        }
        self.expression(value)?;
        if self.prints_expressions() {
            self.emit(CallIntrinsic1, Intrinsic1::Print);
        }
        self.at_nothing();
        self.op(PopTop);
        Ok(())
    }

    fn if_statement(&mut self, test: &Expr, body: &'a [Stmt], orelse: &'a [Stmt]) -> Outcome {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise)?;
        self.suite(body)?;
        if !orelse.is_empty() {
            self.jump_silently(end);
        }
        self.bind(otherwise);
        self.suite(orelse)?;
        self.bind(end);
        Ok(())
    }

    fn assertion(&mut self, test: &Expr, message: Option<&Expr>, span: Span) -> Outcome {
        self.check_assertion(test, span);
        if self.optimize > 0 {
            return Ok(());
        }
        let holds = self.label();
        self.jump_if(test, true, holds)?;
        self.at_operand(span);
        self.op(LoadAssertionError);
        if let Some(message) = message {
            self.expression(message)?;
            self.counted(Call, 0);
        }
        if self.version.blames_asserted_tests() {
            self.at(test.span);
        }
        self.counted(RaiseVarargs, 1);
        self.bind(holds);
        Ok(())
    }
}
