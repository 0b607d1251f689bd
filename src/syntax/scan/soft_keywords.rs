//! Words that mean something only in some places: `match`, `case`, `type`, `lazy`, and the name
//! of the one future feature that changes tokens.

use rustpython_parser::Tok;

use super::{Kind, Scanner, Token};
use crate::syntax::Warning;

impl Scanner<'_> {
    /// Marks the soft keywords of the logical line that begins at token `start`.
    pub(super) fn find_soft_keywords(&mut self, start: usize, is_case: bool) {
        let version = self.options.version;
        // No simple statement ends in a colon, and a match statement holds only cases.
        let opens_block = self.tokens[self.tokens.len() - 2].is(Tok::Colon);
        if is_case && self.is_spelled(start, "case") {
            self.tokens[start].kind = Kind::Plain(Tok::Case);
        } else if opens_block && self.is_spelled(start, "match") {
            self.tokens[start].kind = Kind::Plain(Tok::Match);
        }

        let mut in_raise = false;
        for index in start..self.tokens.len() - 1 {
            let (token, next) = (&self.tokens[index], &self.tokens[index + 1]);
            match token.tok() {
                Some(Tok::Raise) => in_raise = true,
                Some(Tok::Semi) => in_raise = false,
                Some(Tok::Import) if index > start => self.notice_import(index),
                Some(_) => {}
                // Nowhere else may one name follow another.
                None if next.name().is_some()
                    && version.has_type_parameters()
                    && self.is_spelled(index, "type") =>
                {
                    self.tokens[index].kind = Kind::Plain(Tok::Type);
                }
                None if matches!(next.tok(), Some(Tok::Import | Tok::From)) && !in_raise => {
                    let starts_statement = index == start
                        || matches!(self.tokens[index - 1].tok(), Some(Tok::Semi | Tok::Colon));
                    if version.has_lazy_imports()
                        && starts_statement
                        && self.is_spelled(index, "lazy")
                    {
                        self.tokens[index].kind = Kind::Lazy;
                    }
                }
                None => {}
            }
        }
    }

    /// A word that only normalises to a keyword is longer than it, and is no keyword.
    fn is_spelled(&self, index: usize, word: &str) -> bool {
        let token = &self.tokens[index];
        token.name().is_some_and(|name| **name == *word)
            && (token.span.end_column - token.span.column) as usize == word.len()
    }

    /// Acts on `from __future__ import barry_as_FLUFL` and `from . lazy import`.
    fn notice_import(&mut self, keyword: usize) {
        let version = self.options.version;
        let (before, after) = self.tokens.split_at(keyword);
        let is_named = |token: &Token, word| token.name().is_some_and(|name| &**name == word);
        let [rest @ .., module] = before else { return };
        let dots = rest.iter().rev().map_while(|token| match token.tok() {
            Some(Tok::Dot) => Some("."),
            Some(Tok::Ellipsis) => Some("..."),
            _ => None,
        });
        let dots: Vec<_> = dots.collect();
        let [earlier @ .., from] = &rest[..rest.len() - dots.len()] else { return };
        if !from.is(Tok::From) {
            return;
        }
        if dots.is_empty() {
            let mut features = after.windows(2).take_while(|pair| !pair[0].is(Tok::Semi));
            self.options.barry_as_flufl |= version.applies_barry_at_once()
                && is_named(module, "__future__")
                && features
                    .any(|pair| !pair[0].is(Tok::As) && is_named(&pair[1], "barry_as_FLUFL"));
        } else if version.has_lazy_imports() && is_named(module, "lazy") {
            let dot = rest[rest.len() - 1].span;
            let is_apart = (dot.end_line, dot.end_column) != (module.span.line, module.span.column);
            if is_apart && !earlier.last().is_some_and(|token| matches!(token.kind, Kind::Lazy)) {
                let dots = dots.concat();
                let message = format!(
                    "'from {dots} lazy import' is the same as 'from {dots}lazy import'; \
                     did you mean 'lazy from {dots} import'?"
                );
                self.warnings.push(Warning::new(message, module.span));
            }
        }
    }
}
