//! Definitions of functions and lambdas, and the instruction that makes a function from code.

use std::sync::Arc;

use super::emit::{line_start, name_tuple};
use super::{Compiler, Outcome, docstring};
use crate::bytecode::Opcode::*;
use crate::bytecode::flags::{code, make_function, variable};
use crate::bytecode::{CodeData, Constant};
use crate::scope::Role;
use crate::syntax::{Expr, FunctionDef, Parameters, Span};

/// The line on which a definition starts, counting its decorators.
pub(super) fn first_line(decorators: &[Expr], span: Span) -> u32 {
    decorators.first().map_or(span.line, |decorator| decorator.span.line)
}

impl<'a> Compiler<'a> {
    pub(super) fn function_definition(&mut self, function: &'a FunctionDef, span: Span) -> Outcome {
        self.expressions(&function.decorators)?;
        if function.type_params.is_empty() {
            let defaults = self.defaults(&function.parameters)?;
            self.function(function, defaults, span)?;
        } else {
            self.generic_function(function, span)?;
        }
        self.apply_decorators(&function.decorators, span);
        self.store_variable(&function.name);
        Ok(())
    }

    /// Calls the decorators that lie below the top value, innermost first.
    pub(super) fn apply_decorators(&mut self, decorators: &[Expr], definition: Span) {
        for decorator in decorators.iter().rev() {
            self.at(decorator.span);
            self.counted(Call, 0);
        }
        self.at(definition);
    }

    /// Pushes the defaults and the keyword defaults, and returns the flags for those that exist.
    pub(super) fn defaults(&mut self, parameters: &Parameters) -> Outcome<u32> {
        let mut flags = 0;
        let positional = parameters.positional_only.iter().chain(&parameters.positional);
        let values = positional.filter_map(|parameter| parameter.default.as_deref());
        let count = values.clone().count();
        if count > 0 {
            let constants = values.clone().map(|value| self.folder.constant(value)).collect();
            match constants {
                Some(constants) if !self.version.folds_before_checking() => {
                    self.load(Constant::Tuple(constants))
                }
                _ => {
                    self.expressions(values)?;
                    self.counted(BuildTuple, count);
                }
            }
            flags |= make_function::DEFAULTS;
        }
        let mut names = Vec::new();
        for parameter in &parameters.keyword_only {
            if let Some(default) = &parameter.default {
                if self.version.loads_constants_one_by_one() {
                    self.op(Nop);
                }
                self.expression(default)?;
                names.push(self.unit.scope.mangle(&parameter.name));
            }
        }
        if !names.is_empty() {
            self.load(name_tuple(&names));
            self.counted(BuildConstKeyMap, names.len());
            flags |= make_function::KEYWORD_DEFAULTS;
        }
        Ok(flags)
    }

    /// Makes the function of a `def`, whose defaults are on the stack as `flags` says.
    pub(super) fn function(
        &mut self,
        function: &'a FunctionDef,
        flags: u32,
        span: Span,
    ) -> Outcome {
        let flags = flags | self.function_annotations(function, span)?;
        let scope = self.scopes.of(function, Role::Body);
        let line = first_line(&function.decorators, span);
        let code = self.nested_code(scope, &function.name, line, |this| {
            let (text, statements) = docstring::split(&function.body);
            this.declare_parameters(&function.parameters);
            this.declare_docstring(text.and_then(|(text, _)| this.docstring(text)));
            this.converting_stop_iteration(|this| {
                this.statements(statements)?;
                this.return_none();
                Ok(())
            })
        })?;
        self.make_function(code, flags);
        Ok(())
    }

    pub(super) fn lambda(&mut self, parameters: &Parameters, body: &Expr, span: Span) -> Outcome {
        let flags = self.defaults(parameters)?;
        let scope = self.scopes.of(parameters, Role::Body);
        let code = self.nested_code(scope, "<lambda>", span.line, |this| {
            this.declare_parameters(parameters);
            this.declare_docstring(None);
            this.converting_stop_iteration(|this| {
                this.expression(body)?;
                this.at(line_start(span.line));
                this.at_operand(body.span);
                this.op(ReturnValue);
                Ok(())
            })
        })?;
        self.make_function(code, flags);
        Ok(())
    }

    fn declare_parameters(&mut self, parameters: &Parameters) {
        self.note_definition(parameters);
        let data = &mut self.unit.code;
        data.positional_only_count = parameters.positional_only.len() as u32;
        data.argument_count = data.positional_only_count + parameters.positional.len() as u32;
        data.keyword_only_count = parameters.keyword_only.len() as u32;
        data.flags |= parameters.var_positional.as_ref().map_or(0, |_| code::VARARGS);
        data.flags |= parameters.var_keyword.as_ref().map_or(0, |_| code::VARKEYWORDS);
    }

    /// A function takes its docstring from the first constant of its code.
    pub(super) fn declare_docstring(&mut self, docstring: Option<Constant>) {
        if !self.version.flags_docstrings_and_methods() {
            self.unit.assembler.add_constant(docstring.unwrap_or(Constant::None));
        } else if let Some(docstring) = docstring {
            self.unit.assembler.add_constant(docstring);
            self.unit.code.flags |= code::HAS_DOCSTRING;
        }
    }

    /// What a block does when it runs off its end.
    pub(super) fn return_none(&mut self) {
        self.at_nothing();
        self.load(Constant::None);
        self.op(ReturnValue);
    }

    /// Pushes a function for `code`, with the cells that it needs. `flags` says what else for it
    /// is on the stack.
    pub(super) fn make_function(&mut self, code: CodeData, mut flags: u32) {
        let free = code.variables.iter().filter(|each| each.kind & variable::FREE != 0);
        let count = free.clone().count();
        if count > 0 {
            free.for_each(|each| self.load_cell(&each.name));
            self.counted(BuildTuple, count);
            flags |= make_function::CLOSURE;
        }
        self.load(Constant::Code(Arc::new(code)));
        self.emit(MakeFunction, flags);
    }
}
