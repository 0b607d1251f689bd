//! Lowers expressions.

use rustpython_parser::{Tok, ast};

use super::{Lower, each, end, start};
use crate::syntax::token::{Kind, Token};
use crate::syntax::tree::*;
use crate::syntax::{Result, SyntaxError};

impl<'a> Lower<'a> {
    pub(super) fn expr(&self, node: &ast::Expr) -> Result<Expr> {
        let nesting = match node {
            ast::Expr::Name(name) => {
                return Ok(Expr {
                    kind: ExprKind::Name(self.name(&name.id)),
                    span: self.span(name),
                });
            }
            ast::Expr::UnaryOp(_) | ast::Expr::IfExp(_) => 1,
            ast::Expr::Lambda(_) => 2,
            ast::Expr::BinOp(operation) if operation.op == ast::Operator::Pow => 2,
            _ => 0,
        };
        let kind = self.descend(nesting, node, |this| this.expr_kind(node))?;
        Ok(Expr { kind, span: self.between(start(node), expr_end(node)) })
    }

    pub(super) fn boxed(&self, node: &ast::Expr) -> Result<Box<Expr>> {
        self.expr(node).map(Box::new)
    }

    pub(super) fn optional(&self, node: &Option<Box<ast::Expr>>) -> Result<Option<Box<Expr>>> {
        node.as_deref().map(|node| self.boxed(node)).transpose()
    }

    pub(super) fn exprs(&self, nodes: &[ast::Expr]) -> Result<Vec<Expr>> {
        each(nodes, |node| self.expr(node))
    }

    fn expr_kind(&self, node: &ast::Expr) -> Result<ExprKind> {
        use ComprehensionKind as Of;
        use ast::Expr as E;
        Ok(match node {
            E::Name(name) => ExprKind::Name(self.name(&name.id)),
            E::Constant(constant) => self.literal(constant)?,
            E::Attribute(e) => {
                ExprKind::Attribute { value: self.boxed(&e.value)?, name: self.name(&e.attr) }
            }
            E::Subscript(e) => ExprKind::Subscript {
                value: self.boxed(&e.value)?,
                index: Box::new(self.index(&e.slice)?),
            },
            E::Slice(e) => ExprKind::Slice {
                lower: self.optional(&e.lower)?,
                upper: self.optional(&e.upper)?,
                step: self.optional(&e.step)?,
            },
            E::Call(call) => self.call(call)?,
            E::BoolOp(e) => ExprKind::BoolOp {
                op: if e.op == ast::BoolOp::And { BoolOp::And } else { BoolOp::Or },
                values: self.exprs(&e.values)?,
            },
            E::BinOp(e) => ExprKind::BinOp {
                left: self.boxed(&e.left)?,
                op: binary_op(e.op),
                right: self.boxed(&e.right)?,
            },
            E::UnaryOp(e) => {
                ExprKind::UnaryOp { op: self.unary_op(e), operand: self.boxed(&e.operand)? }
            }
            E::Compare(e) => ExprKind::Compare {
                left: self.boxed(&e.left)?,
                comparisons: e
                    .ops
                    .iter()
                    .map(compare_op)
                    .zip(self.exprs(&e.comparators)?)
                    .collect(),
            },
            E::NamedExpr(e) => {
                ExprKind::NamedExpr { target: self.boxed(&e.target)?, value: self.boxed(&e.value)? }
            }
            E::Lambda(e) => ExprKind::Lambda {
                parameters: Box::new(self.parameters(&e.args)?),
                body: self.boxed(&e.body)?,
            },
            E::IfExp(e) => ExprKind::IfExp {
                body: self.boxed(&e.body)?,
                test: self.boxed(&e.test)?,
                orelse: self.boxed(&e.orelse)?,
            },
            E::Await(e) => ExprKind::Await(self.boxed(&e.value)?),
            E::Yield(e) => ExprKind::Yield(self.optional(&e.value)?),
            E::YieldFrom(e) => ExprKind::YieldFrom(self.boxed(&e.value)?),
            E::Starred(e) => ExprKind::Starred(self.boxed(&e.value)?),
            E::List(e) => ExprKind::List(self.exprs(&e.elts)?),
            E::Tuple(e) => ExprKind::Tuple(self.exprs(&e.elts)?),
            E::Set(e) => ExprKind::Set(self.exprs(&e.elts)?),
            E::Dict(dict) => self.dict(dict)?,
            E::ListComp(e) => self.comprehension(Of::List, &e.elt, None, &e.generators)?,
            E::SetComp(e) => self.comprehension(Of::Set, &e.elt, None, &e.generators)?,
            E::GeneratorExp(e) => self.comprehension(Of::Generator, &e.elt, None, &e.generators)?,
            E::DictComp(e) => {
                self.comprehension(Of::Dict, &e.key, Some(&e.value), &e.generators)?
            }
            E::JoinedStr(_) | E::FormattedValue(_) => unreachable!("the grammar sees no strings"),
        })
    }

    fn literal(&self, node: &ast::ExprConstant) -> Result<ExprKind> {
        let token = &self.tokens[start(node)];
        Ok(ExprKind::Constant(match &token.kind {
            Kind::Strings(literals) => return self.strings(literals, token.span),
            Kind::Number(number) => number.clone(),
            Kind::Plain(Tok::None) => Constant::None,
            Kind::Plain(Tok::True) => Constant::Bool(true),
            Kind::Plain(Tok::False) => Constant::Bool(false),
            Kind::Plain(Tok::Ellipsis) => Constant::Ellipsis,
            // The places that allow an embedded expression look for it themselves.
            _ => return self.fail("invalid syntax", node),
        }))
    }

    /// The tokens that were embedded as `node`, if any.
    pub(super) fn embedded(&self, node: &ast::Expr) -> Option<&'a [Token]> {
        match &self.tokens[start(node)].kind {
            Kind::Embedded(tokens) if node.is_constant_expr() => Some(tokens),
            _ => None,
        }
    }

    /// Lowers a star and any one expression.
    pub(super) fn starred(&self, tokens: &[Token]) -> Result<Expr> {
        let kind = ExprKind::Starred(Box::new(self.sole_expression(&tokens[1..])?));
        Ok(Expr { kind, span: tokens[0].span.to(tokens[tokens.len() - 1].span) })
    }

    fn index(&self, node: &ast::Expr) -> Result<Expr> {
        let item = |node: &ast::Expr| match self.embedded(node) {
            Some(tokens) => self.starred(tokens),
            None => self.expr(node),
        };
        let items = match node {
            ast::Expr::Tuple(tuple) => each(&tuple.elts, item)?,
            _ if node.is_starred_expr() || self.embedded(node).is_some() => vec![item(node)?],
            _ => return self.expr(node),
        };
        Ok(Expr { kind: ExprKind::Tuple(items), span: self.span(node) })
    }

    fn call(&self, call: &ast::ExprCall) -> Result<ExprKind> {
        let function = self.boxed(&call.func)?;
        let arguments = match call.args.as_slice() {
            [sole] if is_bare_generator(sole) && end(sole) + 1 == end(call) => {
                // The call's parentheses count as the generator's.
                let mut generator = self.expr(sole)?;
                generator.span = self.between(start(sole) - 1, end(call));
                vec![generator]
            }
            arguments => self.arguments(arguments)?,
        };
        Ok(ExprKind::Call { function, arguments, keywords: self.keywords(&call.keywords)? })
    }

    pub(super) fn arguments(&self, nodes: &[ast::Expr]) -> Result<Vec<Expr>> {
        match nodes.iter().find(|node| is_bare_generator(node)) {
            Some(generator) => self.fail("Generator expression must be parenthesized", generator),
            None => self.exprs(nodes),
        }
    }

    pub(super) fn keywords(&self, nodes: &[ast::Keyword]) -> Result<Vec<Keyword>> {
        each(nodes, |node| {
            let (name, value) = (self.optional_name(&node.arg), self.expr(&node.value)?);
            Ok(Keyword { name, value, span: self.span(node) })
        })
    }

    fn dict(&self, dict: &ast::ExprDict) -> Result<ExprKind> {
        let items = dict.keys.iter().zip(&dict.values).map(|(key, value)| {
            let key = key.as_ref().map(|key| self.expr(key)).transpose()?;
            Ok(DictItem { key, value: self.expr(value)? })
        });
        items.collect::<Result<_>>().map(ExprKind::Dict)
    }

    fn comprehension(
        &self,
        kind: ComprehensionKind,
        element: &ast::Expr,
        value: Option<&ast::Expr>,
        clauses: &[ast::Comprehension],
    ) -> Result<ExprKind> {
        let (kind, element) = match self.embedded(element) {
            Some(tokens) => self.unpacked_element(kind, tokens)?,
            None if element.is_starred_expr() => {
                return self.fail("iterable unpacking cannot be used in comprehension", element);
            }
            None => (kind, self.expr(element)?),
        };
        let value = value.map(|value| self.expr(value)).transpose()?;
        let clauses = each(clauses, |clause| {
            Ok(ForClause {
                is_async: clause.is_async,
                target: self.target(&clause.target)?,
                iter: self.expr(&clause.iter)?,
                conditions: self.exprs(&clause.ifs)?,
            })
        })?;
        Ok(ExprKind::Comprehension(Box::new(Comprehension { kind, element, value, clauses })))
    }

    fn unpacked_element(
        &self,
        kind: ComprehensionKind,
        tokens: &[Token],
    ) -> Result<(ComprehensionKind, Expr)> {
        use ComprehensionKind::{Dict, Generator, List, Set};
        let invalid = || Err(SyntaxError::new("invalid syntax", tokens[0].span));
        match (kind, tokens[0].is(Tok::DoubleStar)) {
            (Set, true) => Ok((Dict, self.sole_expression(&tokens[1..])?)),
            (Generator, false) => Ok((kind, self.starred(tokens)?)),
            // Here the star binds as tightly as the grammar's own does.
            (List | Set, false) => match self.expression(tokens)? {
                element if matches!(element.kind, ExprKind::Starred(_)) => Ok((kind, element)),
                _ => invalid(),
            },
            _ => invalid(),
        }
    }

    fn unary_op(&self, node: &ast::ExprUnaryOp) -> UnaryOp {
        match node.op {
            _ if matches!(self.tokens[start(node)].kind, Kind::PlusSign) => UnaryOp::Plus,
            ast::UnaryOp::UAdd => UnaryOp::Plus,
            ast::UnaryOp::USub => UnaryOp::Minus,
            ast::UnaryOp::Invert => UnaryOp::Invert,
            ast::UnaryOp::Not => UnaryOp::Not,
        }
    }
}

/// The grammar ends `a := (b)` at `b`. As many parentheses close after the value as open before.
fn expr_end(node: &ast::Expr) -> usize {
    match node {
        ast::Expr::NamedExpr(named) => {
            expr_end(&named.value) + start(&*named.value) - (start(named) + 2)
        }
        _ => end(node),
    }
}

fn is_bare_generator(node: &ast::Expr) -> bool {
    let last_clause = node.as_generator_exp_expr().and_then(|node| node.generators.last());
    last_clause.is_some_and(|clause| end(clause) == end(node))
}

pub fn binary_op(op: ast::Operator) -> BinaryOp {
    match op {
        ast::Operator::Add => BinaryOp::Add,
        ast::Operator::Sub => BinaryOp::Sub,
        ast::Operator::Mult => BinaryOp::Mult,
        ast::Operator::MatMult => BinaryOp::MatMult,
        ast::Operator::Div => BinaryOp::Div,
        ast::Operator::Mod => BinaryOp::Mod,
        ast::Operator::Pow => BinaryOp::Pow,
        ast::Operator::LShift => BinaryOp::LShift,
        ast::Operator::RShift => BinaryOp::RShift,
        ast::Operator::BitOr => BinaryOp::BitOr,
        ast::Operator::BitXor => BinaryOp::BitXor,
        ast::Operator::BitAnd => BinaryOp::BitAnd,
        ast::Operator::FloorDiv => BinaryOp::FloorDiv,
    }
}

fn compare_op(op: &ast::CmpOp) -> CompareOp {
    match op {
        ast::CmpOp::Eq => CompareOp::Eq,
        ast::CmpOp::NotEq => CompareOp::NotEq,
        ast::CmpOp::Lt => CompareOp::Lt,
        ast::CmpOp::LtE => CompareOp::LtE,
        ast::CmpOp::Gt => CompareOp::Gt,
        ast::CmpOp::GtE => CompareOp::GtE,
        ast::CmpOp::Is => CompareOp::Is,
        ast::CmpOp::IsNot => CompareOp::IsNot,
        ast::CmpOp::In => CompareOp::In,
        ast::CmpOp::NotIn => CompareOp::NotIn,
    }
}
