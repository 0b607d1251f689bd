//! String literals of every flavour, as far as their text goes.

use super::escapes::Piece;
use super::{Kind, Scanner, Token};
use crate::syntax::token::{Flavor, Literal, Part};
use crate::syntax::{Result, Span, Text, Version, with_stack};

/// CPython's own limit.
const MAX_OPEN_FORMAT_STRINGS: usize = 149;

/// The letters before the opening quote.
#[derive(Clone, Copy)]
pub struct Prefix {
    pub flavor: Flavor,
    pub is_raw: bool,
    is_u: bool,
}

impl Prefix {
    pub fn parse(letters: &str, version: Version) -> Option<Self> {
        let lowercase = letters.to_ascii_lowercase();
        let flavor = match lowercase.as_str() {
            "" | "r" | "u" => Flavor::Plain,
            "b" | "br" | "rb" => Flavor::Bytes,
            "f" | "fr" | "rf" => Flavor::Format,
            "t" | "tr" | "rt" if version.has_template_strings() => Flavor::Template,
            _ => return None,
        };
        Some(Self { flavor, is_raw: lowercase.contains('r'), is_u: letters == "u" })
    }
}

/// What governs the reading of one literal.
#[derive(Clone, Copy)]
pub struct Quoting<'a> {
    pub prefix: Prefix,
    pub quotes: &'a [u8],
    pub start: Span,
    pub in_spec: bool,
}

impl Quoting<'_> {
    pub fn has_fields(&self) -> bool {
        matches!(self.prefix.flavor, Flavor::Format | Flavor::Template)
    }
}

impl Scanner<'_> {
    /// Scans a literal from its opening quote, and joins it to the literals just before it.
    pub(super) fn string(&mut self, prefix: Prefix, start: Span) -> Result<()> {
        let is_triple = matches!(self.rest(), [a, b, c, ..] if a == b && b == c);
        let quotes = &self.rest()[..if is_triple { 3 } else { 1 }];
        self.position += quotes.len();
        let quoting = Quoting { prefix, quotes, start, in_spec: false };
        let parts = if quoting.has_fields() {
            self.format_string(quoting)?
        } else {
            vec![self.text(quoting)?]
        };
        if !self.rest().starts_with(quotes) {
            return self.fail("unterminated string literal");
        }
        self.position += quotes.len();

        let span = start.to(self.here());
        let literal = Literal { flavor: prefix.flavor, u_prefix: prefix.is_u, parts, span };
        match self.tokens.last_mut() {
            Some(Token { kind: Kind::Strings(literals), span: whole }) => {
                literals.push(literal);
                *whole = whole.to(span);
            }
            _ => self.push(Kind::Strings(vec![literal]), start),
        }
        Ok(())
    }

    fn format_string(&mut self, quoting: Quoting) -> Result<Vec<Part>> {
        if self.open_format_strings == MAX_OPEN_FORMAT_STRINGS {
            return self.fail("too many nested f-strings");
        }
        let (start, held) = (self.position, self.held_warnings.len());
        self.open_format_strings += 1;
        let parts = with_stack(|| self.parts(quoting, 0))?;
        self.open_format_strings -= 1;
        for mut warning in self.held_warnings.drain(held..) {
            warning.span.line += self.line;
            self.warnings.push(warning);
        }
        if !self.options.version.tokenizes_format_strings()
            && !is_one_literal(&self.source.as_bytes()[start..], quoting, self.position - start)
        {
            return self.fail("f-string: expecting '}'");
        }
        Ok(parts)
    }

    /// Scans text and fields: a whole literal's at depth 0, and below that a format spec's.
    pub(super) fn parts(&mut self, quoting: Quoting, depth: usize) -> Result<Vec<Part>> {
        let version = self.options.version;
        let mut parts = Vec::new();
        let mut follows_field = false;
        loop {
            let braces_double = depth == 0 || follows_field && version.doubles_braces_in_specs();
            let start = self.position;
            let text = self.text(quoting)?;
            if self.position > start {
                parts.push(text);
            }
            match self.rest() {
                [b'}', b'}', ..] if depth == 0 => parts.push(self.doubled_brace()),
                [b'{', b'{', ..] if braces_double => parts.push(self.doubled_brace()),
                [b'{', ..] => {
                    self.field(quoting, depth, &mut parts)?;
                    follows_field = true;
                }
                [b'\n', ..] if depth > 0 && version.ends_specs_at_newline() => {
                    self.skip_space()?;
                    if self.peek() != Some(b'{') {
                        return Ok(parts);
                    }
                }
                _ => return Ok(parts),
            }
        }
    }

    fn doubled_brace(&mut self) -> Part {
        let (start, brace) = (self.here(), Text::from(&self.source[self.position..][..1]));
        self.position += 2;
        Part::Text(brace, start.to(self.here()))
    }

    /// Scans up to the closing quotes, a brace that is not plain text, or a forbidden newline.
    fn text(&mut self, quoting: Quoting) -> Result<Part> {
        let start = self.here();
        let (quote, has_fields) = (quoting.quotes[0], quoting.has_fields());
        let mut text = Text::new();
        let mut piece = Piece { line: self.line, has_warned: false };
        loop {
            let run = self.take_while(|byte| match byte {
                b'\\' | b'\n' => false,
                b'{' | b'}' => !has_fields,
                _ => byte != quote,
            });
            if quoting.prefix.flavor == Flavor::Bytes && !run.is_ascii() {
                return self.fail("bytes can only contain ASCII literal characters");
            }
            text.push_str(run);
            match self.peek() {
                Some(b'\\') => self.escape(quoting, &mut text, &mut piece)?,
                Some(b'\n') if quoting.quotes.len() == 3 => self.copy_byte(&mut text),
                Some(byte) if byte == quote && !self.rest().starts_with(quoting.quotes) => {
                    self.copy_byte(&mut text);
                }
                _ => return Ok(Part::Text(text, start.to(self.here()))),
            }
        }
    }

    /// Takes the next byte, which is ASCII, as it is.
    pub(super) fn copy_byte(&mut self, text: &mut Text) {
        let byte = self.rest()[0];
        text.push(byte);
        if byte == b'\n' { self.pass_newline() } else { self.position += 1 }
    }
}

/// Whether a literal that starts with `text`, read with no regard for fields, has this length.
fn is_one_literal(text: &[u8], quoting: Quoting, length: usize) -> bool {
    let mut position = 0;
    while position < length {
        match text[position] {
            b'\\' => position += 2,
            b'\n' if quoting.quotes.len() == 1 => return false,
            _ if text[position..].starts_with(quoting.quotes) => return false,
            _ => position += 1,
        }
    }
    true
}
