//! The names that statements and patterns use.

use super::collect::{Collector, Outcome, Surroundings};
use super::{ScopeKind, Uses};
use crate::syntax::{
    Alias, Expr, ExprKind, Name, Pattern, PatternKind, Span, Stmt, StmtKind, SyntaxError, Try,
    with_stack,
};

impl Collector {
    pub fn statements(&mut self, body: &[Stmt]) -> Outcome {
        with_stack(|| body.iter().try_for_each(|statement| self.statement(statement)))
    }

    /// The statements of a compound statement, which may not run.
    fn suite(&mut self, body: &[Stmt]) -> Outcome {
        self.at(Surroundings { in_compound_statement: true, ..self.surroundings }, |this| {
            this.statements(body)
        })
    }

    fn statement(&mut self, statement: &Stmt) -> Outcome {
        let span = statement.span;
        match &statement.kind {
            StmtKind::FunctionDef(function) => self.function(function, span),
            StmtKind::ClassDef(class) => self.class(class, span),
            StmtKind::TypeAlias { name, name_span, type_params, value } => {
                self.assign(name, self.part_or_whole(*name_span, span))?;
                self.type_alias(type_params, value)
            }
            StmtKind::Return(value) => self.expressions(value.as_deref()),
            StmtKind::Delete(targets) => targets.iter().try_for_each(|each| self.deleted(each)),
            StmtKind::Assign { targets, value } => {
                targets.iter().try_for_each(|target| self.target(target))?;
                self.expression(value)
            }
            StmtKind::AugAssign { target, value, .. } => {
                match target.kind {
                    ExprKind::Attribute { .. } if !self.options.version.checks_context_early() => {
                        self.expression(target)?
                    }
                    _ => self.target(target)?,
                }
                self.expression(value)
            }
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_target(target, *simple, value.is_some(), span)?;
                self.variable_annotation(annotation)?;
                self.expressions(value.as_deref())
            }
            StmtKind::For { is_async, target, iter, body, orelse } => {
                self.check_async(*is_async, "for", span)?;
                self.target(target)?;
                self.expression(iter)?;
                self.suite(body)?;
                self.suite(orelse)
            }
            StmtKind::While { test, body, orelse } | StmtKind::If { test, body, orelse } => {
                self.expression(test)?;
                self.suite(body)?;
                self.suite(orelse)
            }
            StmtKind::With { is_async, items, body } => {
                self.check_async(*is_async, "with", span)?;
                for item in items {
                    self.expression(&item.context)?;
                    item.target.iter().try_for_each(|target| self.target(target))?;
                }
                self.suite(body)
            }
            StmtKind::Match { subject, cases } => {
                self.expression(subject)?;
                cases.iter().try_for_each(|case| {
                    self.pattern(&case.pattern)?;
                    self.expressions(&case.guard)?;
                    self.suite(&case.body)
                })
            }
            StmtKind::Raise { exception, cause } => {
                self.expressions(exception.as_deref().into_iter().chain(cause.as_deref()))
            }
            StmtKind::Try(parts) => self
                .at(Surroundings { in_try: true, ..self.surroundings }, |this| {
                    this.try_statement(parts)
                }),
            StmtKind::Assert { test, message } => {
                self.expression(test)?;
                self.expressions(message.as_deref())
            }
            StmtKind::Import { names, is_lazy } => {
                self.import(names, is_lazy.then_some("import"), span)
            }
            StmtKind::ImportFrom { names, is_lazy, .. } => {
                self.import(names, is_lazy.then_some("from ... import"), span)
            }
            StmtKind::Global(names) => self.declare(names, Uses::DECLARED_GLOBAL, span),
            StmtKind::Nonlocal(names) => self.declare(names, Uses::DECLARED_NONLOCAL, span),
            StmtKind::Expr(value) => self.expression(value),
            StmtKind::Pass | StmtKind::Break | StmtKind::Continue => Ok(()),
        }
    }

    fn check_async(&mut self, is_async: bool, keyword: &str, span: Span) -> Outcome {
        if is_async && !self.suspends() {
            return self.refuse_context(format!("'async {keyword}' outside async function"), span);
        }
        Ok(())
    }

    fn annotated_target(
        &mut self,
        target: &Expr,
        simple: bool,
        is_set: bool,
        span: Span,
    ) -> Outcome {
        let blamed = if is_set { target.span } else { self.part_or_whole(target.span, span) };
        match &target.kind {
            ExprKind::Name(name) => {
                self.check_not_debug(name, "assign to", blamed)?;
                let known = self.uses(name);
                if simple && known.intersects(Uses::DECLARED) && self.kind() != ScopeKind::Module {
                    let message = format!("annotated name '{name}' can't be {}", keyword(known));
                    return Err(SyntaxError::new(message, span));
                }
                match (simple, is_set) {
                    (true, _) => self.record(name, Uses::ASSIGNED | Uses::ANNOTATED, target.span),
                    (false, true) => self.record(name, Uses::ASSIGNED, target.span),
                    (false, false) => Ok(()),
                }
            }
            ExprKind::Attribute { value, name } => {
                self.check_not_debug(name, "assign to", blamed)?;
                self.expression(value)
            }
            _ => self.target(target),
        }
    }

    fn uses(&mut self, name: &Name) -> Uses {
        let scope = self.scope();
        scope.uses(&scope.mangle(name))
    }

    fn try_statement(&mut self, parts: &Try) -> Outcome {
        let handlers_first = self.options.version.scans_handlers_before_else();
        self.suite(&parts.body)?;
        if !handlers_first {
            self.suite(&parts.orelse)?;
        }
        for handler in &parts.handlers {
            self.expressions(&handler.class)?;
            handler.name.iter().try_for_each(|name| self.assign(name, handler.span))?;
            self.suite(&handler.body)?;
        }
        if handlers_first {
            self.suite(&parts.orelse)?;
        }
        self.suite(&parts.finalbody)
    }

    /// `lazy_form` is what messages call the statement, if it is lazy.
    fn import(&mut self, aliases: &[Alias], lazy_form: Option<&str>, span: Span) -> Outcome {
        if let Some(form) = lazy_form {
            let complaint = match self.kind() {
                _ if self.surroundings.in_try => Some("not allowed inside try/except blocks"),
                ScopeKind::Class => Some("not allowed inside classes"),
                ScopeKind::Module => (&*aliases[0].name == "*").then_some("* is not allowed"),
                _ => Some("not allowed inside functions"),
            };
            if let Some(complaint) = complaint {
                return Err(SyntaxError::new(format!("lazy {form} {complaint}"), span));
            }
        }
        for alias in aliases {
            let name = alias.asname.as_ref().unwrap_or(&alias.name);
            let name = name.split_once('.').map_or_else(|| name.clone(), |(top, _)| top.into());
            if &*name != "*" {
                self.check_not_debug(&name, "assign to", self.part_or_whole(alias.span, span))?;
                self.record(&name, Uses::IMPORTED, alias.span)?;
            } else if self.kind() != ScopeKind::Module {
                return Err(SyntaxError::new("import * only allowed at module level", alias.span));
            }
        }
        Ok(())
    }

    fn declare(&mut self, names: &[Name], declaration: Uses, span: Span) -> Outcome {
        let keyword = keyword(declaration);
        for name in names {
            let known = self.uses(name);
            let message = if known.contains(Uses::PARAMETER) {
                format!("name '{name}' is parameter and {keyword}")
            } else if known.contains(Uses::READ) {
                format!("name '{name}' is used prior to {keyword} declaration")
            } else if known.contains(Uses::ANNOTATED) {
                format!("annotated name '{name}' can't be {keyword}")
            } else if known.contains(Uses::ASSIGNED) {
                format!("name '{name}' is assigned to before {keyword} declaration")
            } else {
                self.record(name, declaration, span)?;
                continue;
            };
            return Err(SyntaxError::new(message, span));
        }
        Ok(())
    }

    fn patterns(&mut self, patterns: &[Pattern]) -> Outcome {
        patterns.iter().try_for_each(|pattern| self.pattern(pattern))
    }

    fn pattern(&mut self, pattern: &Pattern) -> Outcome {
        let capture = |this: &mut Self, name: &Option<Name>| {
            name.iter().try_for_each(|name| this.assign(name, pattern.span))
        };
        with_stack(|| match &pattern.kind {
            PatternKind::Value(value) => self.expression(value),
            PatternKind::Singleton(_) => Ok(()),
            PatternKind::Sequence(patterns) | PatternKind::Or(patterns) => self.patterns(patterns),
            PatternKind::Mapping { keys, patterns, rest } => {
                self.expressions(keys)?;
                self.patterns(patterns)?;
                capture(self, rest)
            }
            PatternKind::Class { class, patterns, keywords } => {
                self.expression(class)?;
                self.patterns(patterns)?;
                keywords.iter().try_for_each(|(name, pattern)| {
                    self.check_not_debug(name, "assign to", pattern.span)?;
                    self.pattern(pattern)
                })
            }
            PatternKind::Star(name) => capture(self, name),
            PatternKind::As { pattern, name } => {
                pattern.iter().try_for_each(|pattern| self.pattern(pattern))?;
                capture(self, name)
            }
        })
    }
}

fn keyword(declaration: Uses) -> &'static str {
    if declaration.contains(Uses::DECLARED_GLOBAL) { "global" } else { "nonlocal" }
}
