//! What may be assigned to or deleted. The grammar takes any expression there.

use rustpython_parser::ast;

use super::{Lower, start};
use crate::syntax::{Expr, Result, with_stack};

impl Lower<'_> {
    /// Lowers the target of `=`, `for` or `as`.
    pub(super) fn target(&self, node: &ast::Expr) -> Result<Expr> {
        match misfit(node, true) {
            Some(misfit) => self.fail("cannot assign to this expression", misfit),
            None => self.expr(node),
        }
    }

    pub(super) fn deleted(&self, node: &ast::Expr) -> Result<Expr> {
        match misfit(node, false) {
            Some(misfit) => self.fail("cannot delete this expression", misfit),
            None => self.expr(node),
        }
    }

    pub(super) fn augmented_target(&self, node: &ast::Expr) -> Result<Box<Expr>> {
        if !is_single(node) {
            return self.fail("illegal expression for augmented assignment", node);
        }
        self.boxed(node)
    }

    pub(super) fn annotated_target(&self, statement: &ast::StmtAnnAssign) -> Result<Box<Expr>> {
        // CPython commits to `(a)` as the whole target, and so refuses `(a).b: int`.
        let mut head = &*statement.target;
        while start(head) == start(statement)
            && let Some(inner) = leading_operand(head)
        {
            head = inner;
        }
        if !is_single(&statement.target)
            || start(head) > start(&*statement.target) && is_single(head)
        {
            return self.fail("illegal target for annotation", &*statement.target);
        }
        self.boxed(&statement.target)
    }
}

fn is_single(node: &ast::Expr) -> bool {
    matches!(node, ast::Expr::Name(_) | ast::Expr::Attribute(_) | ast::Expr::Subscript(_))
}

fn leading_operand(node: &ast::Expr) -> Option<&ast::Expr> {
    match node {
        ast::Expr::Attribute(attribute) => Some(&attribute.value),
        ast::Expr::Subscript(subscript) => Some(&subscript.value),
        ast::Expr::Call(call) => Some(&call.func),
        _ => None,
    }
}

/// The first part of a target that cannot be one.
fn misfit(node: &ast::Expr, may_unpack: bool) -> Option<&ast::Expr> {
    match node {
        ast::Expr::Tuple(ast::ExprTuple { elts, .. })
        | ast::Expr::List(ast::ExprList { elts, .. }) => {
            with_stack(|| elts.iter().find_map(|item| misfit(item, may_unpack)))
        }
        ast::Expr::Starred(starred) if may_unpack => misfit(&starred.value, may_unpack),
        _ => (!is_single(node)).then_some(node),
    }
}
