//! PEP 695: generic functions and classes, `type` statements, and their lazily evaluated parts.
//!
//! A generic definition runs inside a hidden function, whose locals are its type parameters.

use super::functions::first_line;
use super::unit::Slots;
use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::flags::make_function;
use crate::bytecode::{Constant, Intrinsic1, Intrinsic2};
use crate::scope::{GENERIC_BASE, Role, Scope, ScopeKind, TYPE_PARAMETERS};
use crate::syntax::{ClassDef, Expr, ExprKind, FunctionDef, Name, Span, TypeParam, TypeParamKind};

impl<'a> Compiler<'a> {
    pub(super) fn generic_function(&mut self, function: &'a FunctionDef, span: Span) -> Outcome {
        let scope = self.scopes.of(function, Role::TypeParameters);
        self.op(PushNull);
        let defaults = self.defaults(&function.parameters)?;
        let count = defaults.count_ones() as usize;
        // Swapping the hidden function in below them will reverse these.
        if count == 2 {
            self.swap(2);
        }
        let line = first_line(&function.decorators, span);
        self.hidden_function(scope, &function.name, line, span, |this| {
            this.unit.code.argument_count = count as u32;
            this.type_parameters(&function.type_params, span)?;
            for parameter in &scope.parameters[..count] {
                this.slotted(LoadFast, Slots::Local, parameter.clone());
            }
            this.function(function, defaults, span)?;
            this.swap(2);
            this.emit(CallIntrinsic2, Intrinsic2::SetFunctionTypeParams);
            Ok(())
        })?;
        self.swap(count + 1);
        self.counted(Call, count);
        Ok(())
    }

    pub(super) fn generic_class(&mut self, class: &'a ClassDef, span: Span) -> Outcome {
        let scope = self.scopes.of(class, Role::TypeParameters);
        self.op(PushNull);
        self.hidden_function(
            scope,
            &class.name,
            first_line(&class.decorators, span),
            span,
            |this| {
                this.type_parameters(&class.type_params, span)?;
                this.store_variable(&TYPE_PARAMETERS.into());
                this.begin_class(class, span)?;
                this.load_variable(&TYPE_PARAMETERS.into());
                this.emit(CallIntrinsic1, Intrinsic1::SubscriptGeneric);
                this.store_variable(&GENERIC_BASE.into());
                let generic_base = Expr { kind: ExprKind::Name(GENERIC_BASE.into()), span };
                this.call_with(2, class.bases.iter().chain([&generic_base]), &class.keywords)
            },
        )?;
        self.counted(Call, 0);
        Ok(())
    }

    pub(super) fn type_alias(
        &mut self,
        name: &Name,
        parameters: &[TypeParam],
        value: &Expr,
        span: Span,
    ) -> Outcome {
        let alias = |this: &mut Self| {
            this.load(Constant::string(name));
            match parameters {
                [] => this.load(Constant::None),
                _ => this.type_parameters(parameters, span)?,
            }
            this.lazy_value(name, value, span)?;
            this.counted(BuildTuple, 3);
            this.emit(CallIntrinsic1, Intrinsic1::TypeAlias);
            Ok(())
        };
        if parameters.is_empty() {
            alias(self)?;
        } else {
            self.op(PushNull);
            let scope = self.scopes.of(value, Role::TypeParameters);
            self.hidden_function(scope, name, span.line, span, alias)?;
            self.counted(Call, 0);
        }
        self.store_variable(name);
        Ok(())
    }

    /// Pushes the function that returns what `definition` pushes.
    fn hidden_function(
        &mut self,
        scope: &'a Scope,
        name: &str,
        line: u32,
        span: Span,
        definition: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let name = format!("<generic parameters of {name}>");
        let code = self.nested_code(scope, &name, line, |this| {
            this.at(span);
            definition(this)?;
            this.op(ReturnValue);
            Ok(())
        })?;
        self.make_function(code, 0);
        Ok(())
    }

    /// Makes and binds each type parameter, and pushes a tuple of them.
    fn type_parameters(&mut self, parameters: &[TypeParam], definition: Span) -> Outcome {
        let mut follows_default = false;
        for TypeParam { kind, name, bound, default, span } in parameters {
            self.scopes.admit(*span)?;
            self.at(*span);
            self.load(Constant::string(name));
            match (kind, bound) {
                (_, Some(bound)) => {
                    self.lazy_value(name, bound, bound.span)?;
                    let maker = match bound.kind {
                        ExprKind::Tuple(_) => Intrinsic2::TypeVarWithConstraints,
                        _ => Intrinsic2::TypeVarWithBound,
                    };
                    self.emit(CallIntrinsic2, maker);
                }
                (TypeParamKind::TypeVar, _) => self.emit(CallIntrinsic1, Intrinsic1::TypeVar),
                (TypeParamKind::ParamSpec, _) => self.emit(CallIntrinsic1, Intrinsic1::ParamSpec),
                (TypeParamKind::TypeVarTuple, _) => {
                    self.emit(CallIntrinsic1, Intrinsic1::TypeVarTuple);
                }
            }
            if let Some(default) = default {
                self.lazy_value(name, default, default.span)?;
                self.emit(CallIntrinsic2, Intrinsic2::SetTypeParamDefault);
                follows_default = true;
            } else if follows_default {
                let message =
                    format!("non-default type parameter '{name}' follows default type parameter");
                return refuse(message, *span);
            }
            self.copy(1);
            self.store_variable(name);
        }
        self.counted(BuildTuple, parameters.len());
        self.at(definition);
        Ok(())
    }

    /// Pushes a function that evaluates a bound, a default or an alias's value when it is wanted.
    fn lazy_value(&mut self, name: &str, value: &Expr, span: Span) -> Outcome {
        const VALUE_FORMAT: i64 = 1;
        let takes_format = self.version.defers_annotations();
        if takes_format {
            self.load(Constant::Tuple(vec![Constant::Int(VALUE_FORMAT)]));
        }
        let scope = self.scopes.of(value, Role::LazyValue);
        let code = self.nested_code(scope, name, span.line, |this| {
            this.at(span);
            if takes_format {
                this.accept_format();
            } else if scope.kind == ScopeKind::TypeAlias {
                this.declare_docstring(None);
            }
            this.type_expression(value)?;
            this.op(ReturnValue);
            this.return_none();
            Ok(())
        })?;
        self.make_function(code, if takes_format { make_function::DEFAULTS } else { 0 });
        Ok(())
    }
}
