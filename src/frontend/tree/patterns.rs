//! The cases of a `match` statement.

use pyo3::prelude::*;

use super::expressions::constant;
use super::node::{Node, identifier, invalid};
use crate::syntax::*;

impl Node<'_> {
    pub fn case(&self) -> PyResult<MatchCase> {
        let pattern = self.child("pattern", "pattern")?.pattern()?;
        Ok(MatchCase { pattern, guard: self.optional_value("guard")?, body: self.body()? })
    }

    fn pattern(&self) -> PyResult<Pattern> {
        let patterns = |field| self.children(field, "pattern", Self::pattern);
        let kind = match &*self.kind {
            "MatchValue" => PatternKind::Value(self.boxed("value")?),
            "MatchSingleton" => match constant(&self.field("value")?, false) {
                Ok(value @ (Constant::None | Constant::Bool(_))) => PatternKind::Singleton(value),
                _ => return invalid("MatchSingleton can only contain None, True and False"),
            },
            "MatchSequence" => {
                PatternKind::Sequence(self.children("patterns", "pattern", Self::item_pattern)?)
            }
            "MatchMapping" => {
                let (keys, patterns) = (self.values("keys")?, patterns("patterns")?);
                if keys.len() != patterns.len() {
                    return invalid(
                        "MatchMapping doesn't have the same number of keys as patterns",
                    );
                }
                PatternKind::Mapping { keys, patterns, rest: self.capture("rest")? }
            }
            "MatchClass" => {
                let (names, values) =
                    (self.items("kwd_attrs", identifier)?, patterns("kwd_patterns")?);
                if names.len() != values.len() {
                    return invalid(
                        "MatchClass doesn't have the same number of keyword attributes as patterns",
                    );
                }
                let keywords = names.into_iter().zip(values).collect();
                PatternKind::Class {
                    class: self.boxed("cls")?,
                    patterns: patterns("patterns")?,
                    keywords,
                }
            }
            "MatchStar" => return invalid("can't use MatchStar here"),
            "MatchAs" => {
                match (self.optional_child("pattern", "pattern")?, self.capture("name")?) {
                    (Some(_), None) => {
                        return invalid("MatchAs must specify a target name if a pattern is given");
                    }
                    (inner, name) => {
                        let pattern =
                            inner.map(|inner| inner.pattern().map(Box::new)).transpose()?;
                        PatternKind::As { pattern, name }
                    }
                }
            }
            "MatchOr" => match patterns("patterns")? {
                options if options.len() < 2 => {
                    return invalid("MatchOr requires at least 2 patterns");
                }
                options => PatternKind::Or(options),
            },
            _ => return self.misplaced(),
        };
        Ok(Pattern { kind, span: self.span()? })
    }

    fn item_pattern(&self) -> PyResult<Pattern> {
        match &*self.kind {
            "MatchStar" => {
                Ok(Pattern { kind: PatternKind::Star(self.capture("name")?), span: self.span()? })
            }
            _ => self.pattern(),
        }
    }

    fn capture(&self, field: &str) -> PyResult<Option<Name>> {
        match self.optional_name(field)? {
            Some(name) if &*name == "_" => invalid("can't capture name '_' in patterns"),
            name => Ok(name),
        }
    }
}
