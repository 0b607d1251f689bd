//! Joins adjacent string literals into one expression.

use rustpython_parser::Tok;

use super::Lower;
use crate::syntax::token::{FieldTokens, Flavor, Literal, Part, Token};
use crate::syntax::tree::*;
use crate::syntax::{Result, SyntaxError, Text};

/// Where a part of a joined string comes from.
#[derive(Clone, Copy)]
struct Origin<'a> {
    literal: &'a Literal,
    first: &'a Literal,
    /// The span of all the adjacent literals.
    whole: Span,
}

impl Lower<'_> {
    pub(super) fn strings(&self, literals: &[Literal], whole: Span) -> Result<ExprKind> {
        let first = &literals[0];
        let count = |flavor| literals.iter().filter(|literal| literal.flavor == flavor).count();
        if [Flavor::Bytes, Flavor::Template].map(count).iter().any(|&n| n > 0 && n < literals.len())
        {
            return Err(SyntaxError::new("cannot mix these kinds of literal", whole));
        }
        if first.flavor == Flavor::Template || count(Flavor::Format) > 0 {
            let mut values = Vec::new();
            for literal in literals {
                self.join(&literal.parts, Origin { literal, first, whole }, &mut values)?;
            }
            let values = without_empty_text(values);
            return Ok(match first.flavor {
                Flavor::Template => ExprKind::TemplateStr(values),
                _ => ExprKind::JoinedStr(values),
            });
        }

        let mut value = Text::new();
        for part in literals.iter().flat_map(|literal| &literal.parts) {
            if let Part::Text(text, _) = part {
                value.push_text(text);
            }
        }
        Ok(ExprKind::Constant(match first.flavor {
            Flavor::Bytes => Constant::Bytes(value.code_points().map(|byte| byte as u8).collect()),
            _ => Constant::Str { value, u_prefix: first.u_prefix },
        }))
    }

    /// Adds `parts` to `values`, merging text that follows text.
    fn join(&self, parts: &[Part], origin: Origin, values: &mut Vec<Expr>) -> Result<()> {
        for part in parts {
            let (text, span) = match part {
                Part::Field(field) => {
                    values.push(self.field(field, origin)?);
                    continue;
                }
                Part::Text(text, _) if !self.version.tokenizes_format_strings() => {
                    (text, origin.whole)
                }
                Part::Text(text, _) if origin.literal.flavor == Flavor::Plain => {
                    (text, origin.literal.span)
                }
                Part::Text(text, _) if text.is_empty() => continue,
                Part::Text(text, span) => (text, *span),
            };
            if let Some(last) = values.last_mut()
                && let ExprKind::Constant(Constant::Str { value, .. }) = &mut last.kind
            {
                value.push_text(text);
                last.span = last.span.to(span);
            } else {
                let is_tokenized = self.version.tokenizes_format_strings();
                let u_prefix = if is_tokenized { origin.literal } else { origin.first }.u_prefix;
                let kind = ExprKind::Constant(Constant::Str { value: text.clone(), u_prefix });
                values.push(Expr { kind, span });
            }
        }
        Ok(())
    }

    fn field(&self, field: &FieldTokens, origin: Origin) -> Result<Expr> {
        let is_tokenized = self.version.tokenizes_format_strings();
        let value = self.field_value(&field.expression)?;
        let format_spec = field.format_spec.as_ref().map(|(parts, span)| {
            let mut values = Vec::new();
            self.join(parts, origin, &mut values)?;
            let mut values = without_empty_text(values);
            let span = if is_tokenized { *span } else { origin.literal.span };
            // Before PEP 701 a spec and its last text had the span of their literal.
            if let Some(Expr {
                kind: ExprKind::Constant(Constant::Str { u_prefix, .. }),
                span: last,
            }) = values.last_mut()
                && !is_tokenized
            {
                (*last, *u_prefix) = (span, false);
            }
            Ok(Expr { kind: ExprKind::JoinedStr(values), span })
        });
        let format_spec = format_spec.transpose()?;
        let lowered = Box::new(Field { value, conversion: field.conversion, format_spec });
        let kind = match &field.source {
            Some(source) => ExprKind::Interpolation { field: lowered, source: source.clone() },
            None => ExprKind::FormattedValue(lowered),
        };
        Ok(Expr { kind, span: if is_tokenized { field.span } else { origin.whole } })
    }

    /// A field may hold a `yield` without parentheses, which the grammar's expression may not.
    fn field_value(&self, tokens: &[Token]) -> Result<Expr> {
        let kind = match tokens {
            [first, ..] if !first.is(Tok::Yield) => return self.expression(tokens),
            [] | [_] => ExprKind::Yield(None),
            [_, second, rest @ ..] if second.is(Tok::From) => {
                ExprKind::YieldFrom(Box::new(self.sole_expression(rest)?))
            }
            [_, rest @ ..] => ExprKind::Yield(Some(Box::new(self.expression(rest)?))),
        };
        Ok(Expr { kind, span: tokens[0].span.to(tokens[tokens.len() - 1].span) })
    }
}

fn without_empty_text(mut values: Vec<Expr>) -> Vec<Expr> {
    values.retain(|part| {
        !matches!(&part.kind, ExprKind::Constant(Constant::Str { value, .. }) if value.is_empty())
    });
    values
}
