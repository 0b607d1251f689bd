//! Lowers parameters, type parameters, classes and type aliases.

use rustpython_parser::{Tok, ast};

use super::{Lower, each, end, start};
use crate::syntax::Result;
use crate::syntax::token::Kind;
use crate::syntax::tree::*;

impl Lower<'_> {
    pub(super) fn parameters(&self, node: &ast::Arguments) -> Result<Parameters> {
        // The grammar accepts `(*, **k)`, and `(**)` too.
        if let Some(var_keyword) = &node.kwarg {
            if start(&**var_keyword) >= 3 && self.is_at(start(&**var_keyword) - 3, Tok::Star) {
                return self.fail("named arguments must follow bare *", node);
            }
        } else {
            let last = end(node) - 1 - usize::from(self.is_at(end(node) - 1, Tok::Comma));
            if self.is_at(last, Tok::DoubleStar) {
                return self.fail("invalid syntax", node);
            }
        }
        let several = |nodes: &[ast::ArgWithDefault]| {
            each(nodes, |node| self.parameter(&node.def, &node.default))
        };
        let starred = |node: &Option<Box<ast::Arg>>| {
            node.as_ref().map(|node| self.parameter(node, &None)).transpose()
        };
        Ok(Parameters {
            positional_only: several(&node.posonlyargs)?,
            positional: several(&node.args)?,
            var_positional: starred(&node.vararg)?,
            keyword_only: several(&node.kwonlyargs)?,
            var_keyword: starred(&node.kwarg)?,
        })
    }

    fn parameter(&self, node: &ast::Arg, default: &Option<Box<ast::Expr>>) -> Result<Parameter> {
        Ok(Parameter {
            name: self.name(&node.arg),
            annotation: self.optional(&node.annotation)?,
            default: self.optional(default)?,
            span: self.span(node),
        })
    }

    pub(super) fn type_params(&self, nodes: &[ast::TypeParam]) -> Result<Vec<TypeParam>> {
        each(nodes, |node| {
            let (kind, name, bound) = match node {
                ast::TypeParam::TypeVar(p) => (TypeParamKind::TypeVar, &p.name, &p.bound),
                ast::TypeParam::TypeVarTuple(p) => (TypeParamKind::TypeVarTuple, &p.name, &None),
                ast::TypeParam::ParamSpec(p) => (TypeParamKind::ParamSpec, &p.name, &None),
            };
            let (name, bound) = (self.name(name), self.optional(bound)?);
            let default = self.type_default(kind, node)?.map(Box::new);
            let span = self.between(start(node), end(node) + usize::from(default.is_some()));
            Ok(TypeParam { kind, name, bound, default, span })
        })
    }

    fn type_default(&self, kind: TypeParamKind, node: &ast::TypeParam) -> Result<Option<Expr>> {
        let Kind::TypeDefault(tokens) = &self.tokens[end(node)].kind else { return Ok(None) };
        let tokens = &tokens[1..];
        let is_starred = tokens.first().is_some_and(|first| first.is(Tok::Star));
        if is_starred && kind == TypeParamKind::TypeVarTuple {
            self.expression(tokens).map(Some)
        } else {
            self.sole_expression(tokens).map(Some)
        }
    }

    pub(super) fn class(&self, node: &ast::StmtClassDef) -> Result<StmtKind> {
        Ok(StmtKind::ClassDef(Box::new(ClassDef {
            decorators: self.exprs(&node.decorator_list)?,
            name: self.name(&node.name),
            type_params: self.type_params(&node.type_params)?,
            bases: self.arguments(&node.bases)?,
            keywords: self.keywords(&node.keywords)?,
            body: self.block(&node.body)?,
        })))
    }

    pub(super) fn type_alias(&self, node: &ast::StmtTypeAlias) -> Result<StmtKind> {
        let ast::Expr::Name(name) = &*node.name else { unreachable!("an alias has a plain name") };
        Ok(StmtKind::TypeAlias {
            name: self.name(&name.id),
            name_span: self.span(name),
            type_params: self.type_params(&node.type_params)?,
            value: self.boxed(&node.value)?,
        })
    }
}
