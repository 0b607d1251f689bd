//! The names that expressions and assignment targets use.

use super::collect::{Collector, Outcome, Surroundings};
use super::table::key;
use super::{CLASS, ITERATOR, Role, ScopeKind, Uses};
use crate::syntax::{
    Comprehension, ComprehensionKind, Expr, ExprKind, Name, Span, SyntaxError, with_stack,
};

impl Collector {
    pub fn expressions<'a>(&mut self, values: impl IntoIterator<Item = &'a Expr>) -> Outcome {
        values.into_iter().try_for_each(|value| self.expression(value))
    }

    pub fn expression(&mut self, value: &Expr) -> Outcome {
        match &value.kind {
            ExprKind::Constant(_) => Ok(()),
            ExprKind::Name(name) => self.read(name, value.span),
            _ => with_stack(|| self.compound_expression(value)),
        }
    }

    fn compound_expression(&mut self, expression: &Expr) -> Outcome {
        let span = expression.span;
        match &expression.kind {
            ExprKind::Constant(_) | ExprKind::Name(_) => self.expression(expression),
            ExprKind::BoolOp { values, .. }
            | ExprKind::Set(values)
            | ExprKind::JoinedStr(values)
            | ExprKind::TemplateStr(values)
            | ExprKind::List(values)
            | ExprKind::Tuple(values) => self.expressions(values),
            ExprKind::UnaryOp { operand: value, .. }
            | ExprKind::Attribute { value, .. }
            | ExprKind::Starred(value) => self.expression(value),
            ExprKind::BinOp { left, right, .. } => self.expressions([&**left, right]),
            ExprKind::Subscript { value, index } => self.expressions([&**value, index]),
            ExprKind::IfExp { test, body, orelse } => self.expressions([&**test, body, orelse]),
            ExprKind::Slice { lower, upper, step } => {
                self.expressions([lower, upper, step].into_iter().filter_map(Option::as_deref))
            }
            ExprKind::Dict(items) => {
                self.expressions(items.iter().filter_map(|item| item.key.as_ref()))?;
                self.expressions(items.iter().map(|item| &item.value))
            }
            ExprKind::Compare { left, comparisons } => {
                self.expression(left)?;
                self.expressions(comparisons.iter().map(|(_, right)| right))
            }
            ExprKind::Call { function, arguments, keywords } => {
                self.expression(function)?;
                self.expressions(arguments)?;
                self.keywords(keywords, span)
            }
            ExprKind::FormattedValue(field) | ExprKind::Interpolation { field, .. } => {
                self.expression(&field.value)?;
                self.expressions(&field.format_spec)
            }
            ExprKind::NamedExpr { target, value } => self.named_expression(target, value, span),
            ExprKind::Lambda { parameters, body } => self.lambda(parameters, body, span),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension, span),
            ExprKind::Yield(value) => self.yield_expression(value.as_deref(), span),
            ExprKind::YieldFrom(value) => self.yield_expression(Some(value), span),
            ExprKind::Await(value) => {
                self.check_not_in_type_scope("await", span)?;
                if !self.suspends() {
                    let needed = if self.kind().is_function_like() { "async " } else { "" };
                    self.refuse_context(format!("'await' outside {needed}function"), span)?;
                }
                self.expression(value)
            }
        }
    }

    fn read(&mut self, name: &Name, span: Span) -> Outcome {
        if self.surroundings.in_unevaluated_annotation && self.options.version.defers_annotations()
        {
            return Ok(());
        }
        self.record(name, Uses::READ, span)?;
        // `super()` finds its class in a cell.
        if &**name == "super" && self.kind().is_function_like() {
            self.record(&CLASS.into(), Uses::READ, span)?;
        }
        Ok(())
    }

    pub fn target(&mut self, target: &Expr) -> Outcome {
        self.changed(target, "assign to", true)
    }

    pub fn deleted(&mut self, target: &Expr) -> Outcome {
        self.changed(target, "delete", self.options.version.checks_context_early())
    }

    fn changed(&mut self, target: &Expr, verb: &str, checks_attributes: bool) -> Outcome {
        match &target.kind {
            ExprKind::Name(name) => {
                self.check_not_debug(name, verb, target.span)?;
                self.record(name, Uses::ASSIGNED, target.span)
            }
            ExprKind::Attribute { value, name } if checks_attributes => {
                self.check_not_debug(name, verb, target.span)?;
                self.expression(value)
            }
            ExprKind::Starred(inner) => self.changed(inner, verb, checks_attributes),
            ExprKind::List(items) | ExprKind::Tuple(items) => with_stack(|| {
                items.iter().try_for_each(|item| self.changed(item, verb, checks_attributes))
            }),
            _ => self.expression(target),
        }
    }

    fn check_not_in_type_scope(&self, what: &str, span: Span) -> Outcome {
        let construct = match self.kind() {
            ScopeKind::Annotations if self.options.version.quotes_misplaced_expressions() => {
                let message = format!("'{what} expression' can not be used within an annotation");
                return Err(SyntaxError::new(message, span));
            }
            ScopeKind::Annotations => "an annotation",
            ScopeKind::TypeVariable(words) => words,
            ScopeKind::TypeAlias => "a type alias",
            ScopeKind::TypeParameters => "the definition of a generic",
            _ => return Ok(()),
        };
        Err(SyntaxError::new(format!("{what} expression cannot be used within {construct}"), span))
    }

    fn yield_expression(&mut self, value: Option<&Expr>, span: Span) -> Outcome {
        self.check_not_in_type_scope("yield", span)?;
        self.expressions(value)?;
        self.scope().is_generator = true;
        let ScopeKind::Comprehension(kind) = self.kind() else { return Ok(()) };
        let construct = match kind {
            ComprehensionKind::List => "list comprehension",
            ComprehensionKind::Set => "set comprehension",
            ComprehensionKind::Dict => "dict comprehension",
            ComprehensionKind::Generator => "generator expression",
        };
        Err(SyntaxError::new(format!("'yield' inside {construct}"), span))
    }

    fn named_expression(&mut self, target: &Expr, value: &Expr, span: Span) -> Outcome {
        self.check_not_in_type_scope("named", span)?;
        if self.surroundings.in_comprehension_iterable {
            let message =
                "assignment expression cannot be used in a comprehension iterable expression";
            return Err(SyntaxError::new(message, span));
        }
        if let (ScopeKind::Comprehension(_), ExprKind::Name(name)) = (self.kind(), &target.kind) {
            self.bind_outside_comprehension(name, target.span)?;
        }
        self.expression(value)?;
        self.target(target)
    }

    /// The target of `:=` belongs to the nearest scope that is not a comprehension.
    fn bind_outside_comprehension(&mut self, name: &Name, span: Span) -> Outcome {
        let refuse = |rest| Err(SyntaxError::new(format!("assignment expression {rest}"), span));
        let unusable = |there| refuse(format!("within a comprehension cannot be used {there}"));
        let mangled = self.scope().mangle(name);
        let mut iteration_variable = Uses::ITERATED;
        if self.options.version.lets_walrus_bind_names_read_by_targets() {
            iteration_variable |= Uses::ASSIGNED;
        }
        for &id in [self.current].iter().chain(self.enclosing.iter().rev()) {
            let scope = &mut self.scopes.all[id];
            let known = scope.uses(&mangled);
            match scope.kind {
                ScopeKind::Comprehension(_) if known.contains(iteration_variable) => {
                    return refuse(format!(
                        "cannot rebind comprehension iteration variable '{name}'"
                    ));
                }
                ScopeKind::Comprehension(_) | ScopeKind::Annotations => {}
                ScopeKind::Module => return self.record(name, Uses::DECLARED_GLOBAL, span),
                ScopeKind::Function | ScopeKind::AsyncFunction | ScopeKind::Lambda => {
                    scope.symbols.entry(mangled).or_default().uses |= Uses::ASSIGNED;
                    let is_global = known.contains(Uses::DECLARED_GLOBAL);
                    let uses =
                        if is_global { Uses::DECLARED_GLOBAL } else { Uses::DECLARED_NONLOCAL };
                    return self.record(name, uses, span);
                }
                ScopeKind::Class => return unusable("in a class body"),
                ScopeKind::TypeParameters => return unusable("within the definition of a generic"),
                ScopeKind::TypeAlias => return unusable("in a type alias"),
                ScopeKind::TypeVariable(_) => return unusable("in a TypeVar bound"),
            }
        }
        Ok(())
    }

    fn comprehension(&mut self, comprehension: &Comprehension, span: Span) -> Outcome {
        let iterable = |this: &mut Self, value| {
            let surroundings =
                Surroundings { in_comprehension_iterable: true, ..this.surroundings };
            this.at(surroundings, |this| this.expression(value))
        };
        self.check_may_nest("comprehension", span)?;
        iterable(self, &comprehension.clauses[0].iter)?;
        let mut is_async = false;
        let kind = ScopeKind::Comprehension(comprehension.kind);
        self.in_new_scope(kind, key(comprehension, Role::Body), |this| {
            this.record(&ITERATOR.into(), Uses::PARAMETER, span)?;
            for (index, clause) in comprehension.clauses.iter().enumerate() {
                let surroundings =
                    Surroundings { in_comprehension_target: true, ..this.surroundings };
                this.at(surroundings, |this| this.target(&clause.target))?;
                if index > 0 {
                    iterable(this, &clause.iter)?;
                }
                this.expressions(&clause.conditions)?;
                this.scope().is_coroutine |= clause.is_async;
            }
            this.expressions(&comprehension.value)?;
            this.expression(&comprehension.element)?;
            is_async = this.scope().is_coroutine;
            Ok(())
        })?;
        let at_async_top_level =
            self.options.allow_top_level_await && self.kind() == ScopeKind::Module;
        let is_awaited = comprehension.kind != ComprehensionKind::Generator
            || (at_async_top_level && self.options.version.suspends_modules_for_async_generators());
        if is_async && is_awaited && !self.suspends() {
            let message = "asynchronous comprehension outside of an asynchronous function";
            return self.refuse_context(message, span);
        }
        Ok(())
    }
}
