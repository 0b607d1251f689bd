//! Lowers `match` statements and their patterns.

use rustpython_parser::{Tok, ast};

use super::{Lower, each, end, start};
use crate::syntax::tree::*;
use crate::syntax::{Result, SyntaxError};

impl Lower<'_> {
    pub(super) fn match_statement(&self, node: &ast::StmtMatch) -> Result<StmtKind> {
        let subject = Box::new(self.subject(node)?);
        let cases = each(&node.cases, |case| {
            Ok(MatchCase {
                pattern: self.pattern(&case.pattern)?,
                guard: self.optional(&case.guard)?.map(|guard| *guard),
                body: self.block(&case.body)?,
            })
        })?;
        Ok(StmtKind::Match { subject, cases })
    }

    /// The grammar gives `match a, b:` the span of the statement, and overlooks the comma of `a,`.
    fn subject(&self, node: &ast::StmtMatch) -> Result<Expr> {
        // A colon, a newline and an indent come before the first case.
        let colon = start(&node.cases[0]) - 3;
        let items = match &*node.subject {
            ast::Expr::Tuple(tuple) if start(tuple) == start(node) => self.exprs(&tuple.elts)?,
            sole if self.is_at(colon - 1, Tok::Comma) => vec![self.expr(sole)?],
            ast::Expr::Starred(starred) => return self.fail("invalid syntax", starred),
            subject => return self.expr(subject),
        };
        Ok(Expr { kind: ExprKind::Tuple(items), span: self.between(start(node) + 1, colon) })
    }

    fn pattern(&self, node: &ast::Pattern) -> Result<Pattern> {
        let kind = self.descend(0, node, |this| this.pattern_kind(node))?;
        Ok(Pattern { kind, span: self.span(node) })
    }

    fn patterns(&self, nodes: &[ast::Pattern]) -> Result<Vec<Pattern>> {
        each(nodes, |node| self.pattern(node))
    }

    fn pattern_kind(&self, node: &ast::Pattern) -> Result<PatternKind> {
        use ast::Pattern as P;
        // CPython takes a leading `_` for the wildcard, whatever follows it.
        if matches!(node, P::MatchValue(_) | P::MatchClass(_)) && self.is_wildcard(start(node)) {
            return self.fail("invalid syntax", node);
        }
        Ok(match node {
            P::MatchValue(p) => PatternKind::Value(Box::new(self.pattern_value(&p.value)?)),
            P::MatchSingleton(p) => PatternKind::Singleton(match p.value {
                ast::Constant::Bool(value) => Constant::Bool(value),
                _ => Constant::None,
            }),
            P::MatchSequence(p) => PatternKind::Sequence(each(&p.patterns, |p| self.item(p))?),
            P::MatchMapping(p) => PatternKind::Mapping {
                keys: each(&p.keys, |key| self.pattern_value(key))?,
                patterns: self.patterns(&p.patterns)?,
                rest: self.required_capture(&p.rest, node)?,
            },
            P::MatchClass(p) => self.class_pattern(p)?,
            P::MatchAs(ast::PatternMatchAs { pattern: Some(inner), name, .. }) => PatternKind::As {
                pattern: Some(Box::new(self.pattern(inner)?)),
                name: self.required_capture(name, node)?,
            },
            P::MatchAs(p) => PatternKind::As { pattern: None, name: self.capture(&p.name) },
            P::MatchOr(p) => PatternKind::Or(self.patterns(&p.patterns)?),
            P::MatchStar(_) => return self.fail("invalid syntax", node),
        })
    }

    /// An item of a sequence, which is the only place for a star, and that without parentheses.
    fn item(&self, node: &ast::Pattern) -> Result<Pattern> {
        let is_grouped = self.is_at(start(node) - 1, Tok::Lpar) && self.is_at(end(node), Tok::Rpar);
        match node {
            ast::Pattern::MatchStar(star) if !is_grouped => Ok(Pattern {
                kind: PatternKind::Star(self.capture(&star.name)),
                span: self.span(star),
            }),
            _ => self.pattern(node),
        }
    }

    fn class_pattern(&self, node: &ast::PatternMatchClass) -> Result<PatternKind> {
        let names: Vec<Name> = node.kwd_attrs.iter().map(|name| self.name(name)).collect();
        // In `C(a, _=b)` too, CPython takes the `_` for a wildcard.
        if !node.patterns.is_empty() && names.first().is_some_and(|name| &**name == "_") {
            return self.fail("invalid syntax", node);
        }
        Ok(PatternKind::Class {
            class: self.boxed(&node.cls)?,
            patterns: self.patterns(&node.patterns)?,
            keywords: names.into_iter().zip(self.patterns(&node.kwd_patterns)?).collect(),
        })
    }

    fn is_wildcard(&self, index: usize) -> bool {
        self.tokens[index].name().is_some_and(|name| &**name == "_")
    }

    fn capture(&self, name: &Option<ast::Identifier>) -> Option<Name> {
        self.optional_name(name).filter(|name| &**name != "_")
    }

    fn required_capture(
        &self,
        name: &Option<ast::Identifier>,
        node: &ast::Pattern,
    ) -> Result<Option<Name>> {
        match self.capture(name) {
            None if name.is_some() => self.fail("cannot use '_' as a target", node),
            capture => Ok(capture),
        }
    }

    /// The grammar lets any literals be signed and added, since they all look alike to it.
    fn pattern_value(&self, node: &ast::Expr) -> Result<Expr> {
        let value = self.expr(node)?;
        let is_valid = match &value.kind {
            ExprKind::UnaryOp { .. } => is_imaginary(&value).is_some(),
            ExprKind::BinOp { left, right, .. } => {
                is_imaginary(left) == Some(false) && is_imaginary(right) == Some(true)
            }
            _ => true,
        };
        if is_valid { Ok(value) } else { Err(SyntaxError::new("invalid syntax", value.span)) }
    }
}

/// Whether a signed number is imaginary. `None` if it is not a number.
fn is_imaginary(number: &Expr) -> Option<bool> {
    match &number.kind {
        ExprKind::UnaryOp { operand, .. } => is_imaginary(operand),
        ExprKind::Constant(Constant::Imaginary(_)) => Some(true),
        ExprKind::Constant(Constant::Int(_) | Constant::BigInt(_) | Constant::Float(_)) => {
            Some(false)
        }
        _ => None,
    }
}
