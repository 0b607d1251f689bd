//! Lowers statements.

use rustpython_parser::Tok;
use rustpython_parser::ast::{self, Ranged};

use super::expressions::binary_op;
use super::{Lower, each, end, start};
use crate::syntax::Result;
use crate::syntax::token::Kind;
use crate::syntax::tree::*;

/// The crate has a type for each of `for` and `async for`, and so on, with the same fields.
macro_rules! for_loop {
    ($lower:ident, $node:ident, $is_async:literal) => {
        StmtKind::For {
            is_async: $is_async,
            target: Box::new($lower.target(&$node.target)?),
            iter: $lower.boxed(&$node.iter)?,
            body: $lower.block(&$node.body)?,
            orelse: $lower.block(&$node.orelse)?,
        }
    };
}

macro_rules! try_statement {
    ($lower:ident, $node:ident, $is_star:literal) => {
        StmtKind::Try(Box::new(Try {
            is_star: $is_star,
            body: $lower.block(&$node.body)?,
            handlers: each(&$node.handlers, |handler| $lower.handler(handler))?,
            orelse: $lower.block(&$node.orelse)?,
            finalbody: $lower.block(&$node.finalbody)?,
        }))
    };
}

macro_rules! function {
    ($lower:ident, $node:ident, $is_async:literal) => {
        StmtKind::FunctionDef(Box::new(FunctionDef {
            is_async: $is_async,
            decorators: $lower.exprs(&$node.decorator_list)?,
            name: $lower.name(&$node.name),
            type_params: $lower.type_params(&$node.type_params)?,
            parameters: $lower.parameters(&$node.args)?,
            returns: $lower.optional(&$node.returns)?.map(|returns| *returns),
            body: $lower.block(&$node.body)?,
        }))
    };
}

impl Lower<'_> {
    pub(super) fn block(&self, nodes: &[ast::Stmt]) -> Result<Vec<Stmt>> {
        each(nodes, |node| {
            let nesting = u32::from(node.is_if_stmt());
            let kind = self.descend(nesting, node, |this| this.statement(node))?;
            let span = match kind {
                StmtKind::FunctionDef(_)
                | StmtKind::ClassDef(_)
                | StmtKind::For { .. }
                | StmtKind::While { .. }
                | StmtKind::If { .. }
                | StmtKind::With { .. }
                | StmtKind::Match { .. }
                | StmtKind::Try(_) => self.compound_span(node),
                _ => self.between(start(node) - usize::from(self.is_lazy(node)), end(node)),
            };
            Ok(Stmt { kind, span })
        })
    }

    /// A semicolon at the end of a block belongs to the statements around it.
    fn compound_span(&self, node: &impl Ranged) -> Span {
        self.between(start(node), end(node) + usize::from(self.is_at(end(node), Tok::Semi)))
    }

    fn is_lazy(&self, statement: &impl Ranged) -> bool {
        self.tokens[..start(statement)].last().is_some_and(|token| matches!(token.kind, Kind::Lazy))
    }

    fn statement(&self, node: &ast::Stmt) -> Result<StmtKind> {
        use ast::Stmt as S;
        Ok(match node {
            S::Expr(s) => StmtKind::Expr(self.boxed(&s.value)?),
            S::Assign(s) => StmtKind::Assign {
                targets: each(&s.targets, |target| self.target(target))?,
                value: self.boxed(&s.value)?,
            },
            S::AugAssign(s) => StmtKind::AugAssign {
                target: self.augmented_target(&s.target)?,
                op: binary_op(s.op),
                value: self.boxed(&s.value)?,
            },
            S::AnnAssign(s) => StmtKind::AnnAssign {
                target: self.annotated_target(s)?,
                annotation: self.boxed(&s.annotation)?,
                value: self.optional(&s.value)?,
                simple: s.simple && start(&*s.target) == start(s),
            },
            S::Delete(s) => StmtKind::Delete(each(&s.targets, |target| self.deleted(target))?),
            S::Return(s) => StmtKind::Return(self.optional(&s.value)?),
            S::Raise(s) => StmtKind::Raise {
                exception: self.optional(&s.exc)?,
                cause: self.optional(&s.cause)?,
            },
            S::Assert(s) => {
                StmtKind::Assert { test: self.boxed(&s.test)?, message: self.optional(&s.msg)? }
            }
            S::Import(s) => {
                StmtKind::Import { names: self.aliases(&s.names), is_lazy: self.is_lazy(s) }
            }
            S::ImportFrom(s) => self.import_from(s)?,
            S::Global(s) => StmtKind::Global(s.names.iter().map(|name| self.name(name)).collect()),
            S::Nonlocal(s) => {
                StmtKind::Nonlocal(s.names.iter().map(|name| self.name(name)).collect())
            }
            S::Pass(_) => StmtKind::Pass,
            S::Break(_) => StmtKind::Break,
            S::Continue(_) => StmtKind::Continue,
            S::If(s) => StmtKind::If {
                test: self.boxed(&s.test)?,
                body: self.block(&s.body)?,
                orelse: self.block(&s.orelse)?,
            },
            S::While(s) => StmtKind::While {
                test: self.boxed(&s.test)?,
                body: self.block(&s.body)?,
                orelse: self.block(&s.orelse)?,
            },
            S::For(s) => for_loop!(self, s, false),
            S::AsyncFor(s) => for_loop!(self, s, true),
            S::With(s) => self.with(false, &s.items, &s.body)?,
            S::AsyncWith(s) => self.with(true, &s.items, &s.body)?,
            S::Try(s) => try_statement!(self, s, false),
            S::TryStar(s) => try_statement!(self, s, true),
            S::Match(s) => self.match_statement(s)?,
            S::FunctionDef(s) => function!(self, s, false),
            S::AsyncFunctionDef(s) => function!(self, s, true),
            S::ClassDef(s) => self.class(s)?,
            S::TypeAlias(s) => self.type_alias(s)?,
        })
    }

    fn with(
        &self,
        is_async: bool,
        items: &[ast::WithItem],
        body: &[ast::Stmt],
    ) -> Result<StmtKind> {
        let items = each(items, |item| {
            let context = self.expr(&item.context_expr)?;
            let target = item.optional_vars.as_ref().map(|target| self.target(target));
            Ok(WithItem { context, target: target.transpose()? })
        })?;
        Ok(StmtKind::With { is_async, items, body: self.block(body)? })
    }

    fn handler(&self, node: &ast::ExceptHandler) -> Result<ExceptHandler> {
        let ast::ExceptHandler::ExceptHandler(node) = node;
        let class = node.type_.as_deref().map(|class| match self.embedded(class) {
            Some(tokens) => self.expression_list(tokens),
            None => self.expr(class),
        });
        Ok(ExceptHandler {
            class: class.transpose()?,
            name: self.optional_name(&node.name),
            body: self.block(&node.body)?,
            span: self.compound_span(node),
        })
    }

    fn import_from(&self, node: &ast::StmtImportFrom) -> Result<StmtKind> {
        let module = node.module.as_ref().map(|module| self.dotted_name(module));
        let level = node.level.map_or(0, |level| level.to_u32());
        let is_lazy = self.is_lazy(node);
        if is_lazy && level == 0 && module.as_deref() == Some("__future__") {
            return self.fail("lazy from __future__ import is not allowed", node);
        }
        Ok(StmtKind::ImportFrom { module, names: self.aliases(&node.names), level, is_lazy })
    }

    fn aliases(&self, nodes: &[ast::Alias]) -> Vec<Alias> {
        let alias = |node: &ast::Alias| Alias {
            name: if &node.name == "*" { "*".into() } else { self.dotted_name(&node.name) },
            asname: self.optional_name(&node.asname),
            span: self.span(node),
        };
        nodes.iter().map(alias).collect()
    }

    fn dotted_name(&self, indices: &str) -> Name {
        indices.split('.').map(|index| self.name(index)).collect::<Vec<_>>().join(".").into()
    }
}
