//! The scopes that functions, classes, type parameters and annotations open.

use super::collect::{Collector, Outcome, Surroundings};
use super::mangle::Mangler;
use super::table::key;
use super::{
    CLASS_DICT, CONDITIONAL_ANNOTATIONS, GENERIC_BASE, Role, ScopeKind, TYPE_PARAMETERS, Uses,
};
use crate::syntax::{
    ClassDef, Expr, ExprKind, FunctionDef, Keyword, Parameter, Parameters, Span, SyntaxError,
    TypeParam, TypeParamKind,
};

impl Collector {
    pub fn function(&mut self, function: &FunctionDef, span: Span) -> Outcome {
        let parameters = &function.parameters;
        self.assign(&function.name, span)?;
        self.defaults(parameters)?;
        self.expressions(&function.decorators)?;
        let definition = |this: &mut Self| {
            this.function_annotations(function)?;
            let kind =
                if function.is_async { ScopeKind::AsyncFunction } else { ScopeKind::Function };
            this.in_new_scope(kind, key(function, Role::Body), |this| {
                this.parameters(parameters, span)?;
                this.statements(&function.body)
            })
        };
        if function.type_params.is_empty() {
            return definition(self);
        }
        self.in_new_scope(ScopeKind::TypeParameters, key(function, Role::TypeParameters), |this| {
            // Defaults are evaluated outside this scope, and passed in.
            this.record(&".defaults".into(), Uses::PARAMETER, span)?;
            if parameters.keyword_only.iter().any(|parameter| parameter.default.is_some()) {
                this.record(&".kwdefaults".into(), Uses::PARAMETER, span)?;
            }
            this.type_parameters(&function.type_params)?;
            definition(this)
        })
    }

    pub fn lambda(&mut self, parameters: &Parameters, body: &Expr, span: Span) -> Outcome {
        self.check_may_nest("lambda", span)?;
        self.defaults(parameters)?;
        self.in_new_scope(ScopeKind::Lambda, key(parameters, Role::Body), |this| {
            this.parameters(parameters, span)?;
            this.expression(body)
        })
    }

    pub fn check_may_nest(&mut self, what: &str, span: Span) -> Outcome {
        let is_checked = !self.options.version.nests_scopes_in_class_type_scopes()
            && self.kind() != ScopeKind::Annotations;
        if is_checked && self.scope().sees_class {
            let message = format!("Cannot use {what} in annotation scope within class scope");
            return Err(SyntaxError::new(message, span));
        }
        Ok(())
    }

    fn defaults(&mut self, parameters: &Parameters) -> Outcome {
        self.expressions(in_slot_order(parameters).filter_map(|each| each.default.as_deref()))
    }

    fn parameters(&mut self, parameters: &Parameters, whole: Span) -> Outcome {
        in_slot_order(parameters).try_for_each(|parameter| {
            self.check_argument_name(&parameter.name, parameter.span, whole)?;
            self.record(&parameter.name, Uses::PARAMETER, parameter.span)
        })
    }

    pub fn keywords(&mut self, keywords: &[Keyword], whole: Span) -> Outcome {
        for keyword in keywords {
            if let Some(name) = &keyword.name {
                self.check_argument_name(name, keyword.span, whole)?;
            }
        }
        self.expressions(keywords.iter().map(|keyword| &keyword.value))
    }

    fn check_argument_name(&mut self, name: &str, part: Span, whole: Span) -> Outcome {
        let span = if self.options.version.blames_debug_arguments() { part } else { whole };
        if name == "__debug__" {
            return self.refuse_node(whole, SyntaxError::new("cannot assign to __debug__", span));
        }
        Ok(())
    }

    pub fn class(&mut self, class: &ClassDef, span: Span) -> Outcome {
        self.assign(&class.name, span)?;
        self.expressions(&class.decorators)?;
        let is_generic = !class.type_params.is_empty();
        let definition = |this: &mut Self| {
            this.expressions(&class.bases)?;
            this.keywords(&class.keywords, span)?;
            this.in_new_scope(ScopeKind::Class, key(class, Role::Body), |this| {
                this.scope().mangler = Mangler::for_body(class);
                if is_generic {
                    this.record(&"__type_params__".into(), Uses::ASSIGNED, span)?;
                    this.record(&TYPE_PARAMETERS.into(), Uses::READ, span)?;
                }
                this.statements(&class.body)
            })
        };
        if !is_generic {
            return definition(self);
        }
        self.in_new_scope(ScopeKind::TypeParameters, key(class, Role::TypeParameters), |this| {
            this.scope().mangler = Mangler::for_header(class, this.options.version);
            this.record(&TYPE_PARAMETERS.into(), Uses::ASSIGNED, span)?;
            this.record(&GENERIC_BASE.into(), Uses::ASSIGNED, span)?;
            this.type_parameters(&class.type_params)?;
            definition(this)
        })
    }

    pub fn type_alias(&mut self, parameters: &[TypeParam], value: &Expr) -> Outcome {
        if parameters.is_empty() {
            return self.lazy_value(ScopeKind::TypeAlias, value);
        }
        self.in_new_scope(ScopeKind::TypeParameters, key(value, Role::TypeParameters), |this| {
            this.type_parameters(parameters)?;
            this.lazy_value(ScopeKind::TypeAlias, value)
        })
    }

    fn lazy_value(&mut self, kind: ScopeKind, value: &Expr) -> Outcome {
        self.in_new_scope(kind, key(value, Role::LazyValue), |this| this.expression(value))
    }

    fn type_parameters(&mut self, parameters: &[TypeParam]) -> Outcome {
        for TypeParam { kind, name, bound, default, span } in parameters {
            self.check_not_debug(name, "assign to", *span)?;
            self.record(name, Uses::TYPE_PARAMETER | Uses::ASSIGNED, *span)?;
            if &**name == CLASS_DICT && self.options.version.reserves_class_dict() {
                let message = format!("reserved name '{name}' cannot be used for type parameter");
                return Err(SyntaxError::new(message, *span));
            }
            if let Some(bound) = bound {
                let is_constraint = matches!(bound.kind, ExprKind::Tuple(_))
                    && self.options.version.names_constraints();
                let words = if is_constraint { "a TypeVar constraint" } else { "a TypeVar bound" };
                self.lazy_value(ScopeKind::TypeVariable(words), bound)?;
            }
            if let Some(default) = default {
                let words = match kind {
                    TypeParamKind::TypeVar => "a TypeVar default",
                    TypeParamKind::TypeVarTuple => "a TypeVarTuple default",
                    TypeParamKind::ParamSpec => "a ParamSpec default",
                };
                self.lazy_value(ScopeKind::TypeVariable(words), default)?;
            }
        }
        Ok(())
    }

    fn annotations_have_a_scope(&self) -> bool {
        self.options.annotations_are_text || self.options.version.defers_annotations()
    }

    fn function_annotations(&mut self, function: &FunctionDef) -> Outcome {
        let parameters = in_slot_order(&function.parameters);
        let annotations =
            parameters.filter_map(|each| each.annotation.as_deref()).chain(&function.returns);
        if !self.annotations_have_a_scope() {
            return self.expressions(annotations);
        }
        let node = key(function, Role::Annotations);
        self.in_new_scope(ScopeKind::Annotations, node, |this| this.expressions(annotations))
    }

    pub fn variable_annotation(&mut self, annotation: &Expr) -> Outcome {
        let kind = self.kind();
        let visit = |this: &mut Self| {
            let in_unevaluated_annotation = kind.is_function_like();
            this.at(Surroundings { in_unevaluated_annotation, ..this.surroundings }, |this| {
                this.expression(annotation)
            })
        };
        self.scope().has_annotations = true;
        if !self.annotations_have_a_scope() {
            return visit(self);
        }
        // A module can be inspected while it is still running, so none of its annotations is sure.
        let is_conditional = kind == ScopeKind::Module
            || (kind == ScopeKind::Class && self.surroundings.in_compound_statement);
        if is_conditional && self.options.version.defers_annotations() {
            self.scope().has_conditional_annotations = true;
            self.record(&CONDITIONAL_ANNOTATIONS.into(), Uses::READ, annotation.span)?;
        }
        let id = self.scope().annotations.unwrap_or_else(|| self.new_scope(ScopeKind::Annotations));
        self.scope().annotations = Some(id);
        self.in_scope(id, visit)
    }
}

/// The parameters in the order of `co_varnames`.
fn in_slot_order(parameters: &Parameters) -> impl Iterator<Item = &Parameter> {
    (parameters.positional_only.iter())
        .chain(&parameters.positional)
        .chain(&parameters.keyword_only)
        .chain(&parameters.var_positional)
        .chain(&parameters.var_keyword)
}
