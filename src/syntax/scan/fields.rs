//! The replacement fields of f-strings and t-strings.

use std::mem;

use rustpython_parser::Tok;

use super::shown_source::Inequality;
use super::strings::Quoting;
use super::{Scanner, Token, is_in_word};
use crate::syntax::token::{FieldTokens, Flavor, Part};
use crate::syntax::{Conversion, Result, Span};

impl Scanner<'_> {
    /// Scans a field from its `{`, and adds it to `parts`, after the text that `{a=}` shows.
    pub(super) fn field(
        &mut self,
        quoting: Quoting,
        depth: usize,
        parts: &mut Vec<Part>,
    ) -> Result<()> {
        let version = self.options.version;
        let is_tokenized = version.tokenizes_format_strings();
        if depth > if is_tokenized { 2 } else { 1 } {
            return self.fail("f-string: expressions nested too deeply");
        }
        let start = self.here();
        self.open_bracket(0)?;
        self.position += 1;
        let (inside, bookmark) = (self.here(), self.bookmark());
        let mut source = String::new();
        let (mut expression, inequalities) = self.field_expression(&mut source)?;
        if !is_tokenized {
            if self.source[bookmark.position..self.position].contains('\\') {
                return self.fail("f-string expression part cannot include a backslash");
            }
            parenthesize(&mut expression, start, self.here());
        }

        let mut expression_length = source.len();
        let shows_source = self.eat(b'=');
        if shows_source {
            source.push('=');
            self.copy_space(&mut source)?;
        }
        let mut end = self.position;
        if let Some(inequality) = self.false_end(&inequalities) {
            (end, expression_length) = (inequality.position, inequality.copied);
            source.truncate(inequality.copied);
        }
        let is_interpolation = quoting.prefix.flavor == Flavor::Template && depth == 0;
        let expression_source = is_interpolation.then(|| {
            let text = &source[..expression_length];
            if version.trims_interpolations() { text.trim_end() } else { text }.into()
        });
        if shows_source {
            let shown = match version.rereads_shown_source() {
                true => self.reread_as_text(bookmark, end, quoting)?,
                false => source.into(),
            };
            parts.push(Part::Text(shown, inside.to(self.here())));
        }
        let mut conversion = self.conversion()?;
        let colon = self.here();
        let format_spec = if self.eat(b':') {
            let mut quoting = Quoting { in_spec: true, ..quoting };
            quoting.prefix.is_raw &= !version.decodes_raw_specs();
            Some((self.parts(quoting, depth + 1)?, colon.to(self.here())))
        } else {
            conversion = conversion.or(shows_source.then_some(Conversion::Repr));
            None
        };
        if !self.eat(b'}') {
            return self.fail("f-string: expecting '}'");
        }
        self.brackets.pop();
        let (source, span) = (expression_source, start.to(self.here()));
        let field = FieldTokens { expression, source, conversion, format_spec, span };
        parts.push(Part::Field(Box::new(field)));
        Ok(())
    }

    /// Scans the expression, and copies its text to `source` without comments.
    fn field_expression(&mut self, source: &mut String) -> Result<(Vec<Token>, Vec<Inequality>)> {
        let outer_tokens = mem::take(&mut self.tokens);
        let level = self.brackets.len();
        let mut inequalities = Vec::new();
        loop {
            self.copy_space(source)?;
            let is_outermost = self.brackets.len() == level;
            match self.rest() {
                [b'!', b'=', ..] if is_outermost => {
                    inequalities.push(Inequality { position: self.position, copied: source.len() })
                }
                [b'=', b'=', ..] => {}
                [b'!' | b'=' | b':' | b'}' | b')' | b']', ..] if is_outermost => break,
                _ => {}
            }
            let start = self.position;
            self.token()?;
            source.push_str(&self.source[start..self.position]);
        }
        if self.tokens.is_empty() {
            return self.fail("f-string: empty expression not allowed");
        }
        Ok((mem::replace(&mut self.tokens, outer_tokens), inequalities))
    }

    fn copy_space(&mut self, source: &mut String) -> Result<()> {
        let start = self.position;
        self.skip_space()?;
        for line in self.source[start..self.position].split_inclusive('\n') {
            match line.split_once('#') {
                Some((space, _comment)) => source.extend([space, "\n"]),
                None => source.push_str(line),
            }
        }
        Ok(())
    }

    fn conversion(&mut self) -> Result<Option<Conversion>> {
        if !self.eat(b'!') {
            return Ok(None);
        }
        let conversion = match self.take_while(is_in_word) {
            "s" => Conversion::Str,
            "r" => Conversion::Repr,
            "a" => Conversion::Ascii,
            _ => return self.fail("f-string: invalid conversion character"),
        };
        if self.options.version.tokenizes_format_strings() {
            self.skip_space()?;
        }
        Ok(Some(conversion))
    }
}

/// Before PEP 701, the characters on either side of the expression were read as parentheses.
fn parenthesize(expression: &mut Vec<Token>, before: Span, after: Span) {
    expression.insert(0, Token::plain(Tok::Lpar, before));
    expression.push(Token::plain(Tok::Rpar, Span { end_column: after.end_column + 1, ..after }));
}
