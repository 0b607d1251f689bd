//! Backslash escapes, and the warnings about invalid ones.

use std::mem;

use super::Scanner;
use super::strings::Quoting;
use crate::syntax::token::Flavor;
use crate::syntax::{Category, Result, Span, Text, Warning};

/// A stretch of text that CPython decodes at once. Only its first invalid escape is reported.
pub struct Piece {
    pub line: u32,
    pub has_warned: bool,
}

impl Scanner<'_> {
    /// Decodes the escape at the current position.
    pub(super) fn escape(
        &mut self,
        quoting: Quoting,
        text: &mut Text,
        piece: &mut Piece,
    ) -> Result<()> {
        self.position += 1;
        let start = self.position;
        let Some(letter) = self.peek() else { return Ok(()) };
        if quoting.prefix.is_raw {
            text.push('\\');
            if matches!(letter, b'\\' | b'\n' | b'"' | b'\'') {
                self.copy_byte(text);
            }
            return Ok(());
        }

        let is_bytes = quoting.prefix.flavor == Flavor::Bytes;
        let mut invalid = None;
        match letter {
            b'\n' => self.pass_newline(),
            b'0'..=b'7' => {
                let value = self.escape_digits(8, 3);
                text.push(if is_bytes { value & 0xFF } else { value });
                invalid = (value > 0xFF).then(|| ("octal ", &self.source[start..self.position]));
            }
            b'x' => text.push(self.hexadecimal_escape(2)?),
            b'u' if !is_bytes => text.push(self.hexadecimal_escape(4)?),
            b'U' if !is_bytes => text.push(self.hexadecimal_escape(8)?),
            b'N' if !is_bytes => {
                text.push(self.named_escape()?);
                if quoting.has_fields() && self.options.version.tokenizes_format_strings() {
                    *piece = Piece { line: self.line, has_warned: false };
                }
            }
            _ => match single_letter_escape(letter) {
                Some(byte) => {
                    text.push(byte);
                    self.position += 1;
                }
                None => {
                    text.push('\\');
                    invalid = letter.is_ascii().then(|| ("", &self.source[start..=start]));
                }
            },
        }
        if let Some((kind, sequence)) = invalid {
            self.warn_of_escape(kind, sequence, quoting, piece);
        }
        Ok(())
    }

    fn warn_of_escape(&mut self, kind: &str, sequence: &str, quoting: Quoting, piece: &mut Piece) {
        // A backslash before a brace is reported as the brace is found, whatever came before.
        let is_brace = quoting.has_fields() && matches!(sequence, "{" | "}");
        if mem::replace(&mut piece.has_warned, true) && !is_brace {
            return;
        }
        let version = self.options.version;
        let message = if version.explains_invalid_escapes() {
            format!(
                "\"\\{sequence}\" is an invalid {kind}escape sequence. \
                 Such sequences will not work in the future. Did you mean \"\\\\{sequence}\"? \
                 A raw string is also an option."
            )
        } else {
            format!("invalid {kind}escape sequence '\\{sequence}'")
        };
        let warning = Warning::new(message, self.here());
        if !version.shows_invalid_escapes() {
            let (category, span) = (Category::Deprecation, quoting.start);
            self.warnings.push(Warning { category, span, ..warning });
        } else if quoting.has_fields() && !quoting.in_spec && !is_brace {
            // CPython counts the piece's lines from the closing quote.
            let line = if version.locates_invalid_escapes() { self.line - piece.line } else { 0 };
            self.held_warnings.push(Warning { span: Span { line, ..warning.span }, ..warning });
        } else if version.locates_invalid_escapes() || is_brace {
            self.warnings.push(warning);
        } else {
            let span = Span { line: piece.line, ..warning.span };
            self.warnings.push(Warning { span, ..warning });
        }
    }

    /// Reads at most `count` digits.
    fn escape_digits(&mut self, radix: u32, count: usize) -> u32 {
        let digits = self.rest().iter().take(count);
        digits.map_while(|&byte| char::from(byte).to_digit(radix)).fold(0, |value, digit| {
            self.position += 1;
            value * radix + digit
        })
    }

    fn hexadecimal_escape(&mut self, count: usize) -> Result<u32> {
        self.position += 1;
        let end = self.position + count;
        let value = self.escape_digits(16, count);
        if self.position < end || value > u32::from(char::MAX) {
            return self.fail("invalid hexadecimal escape");
        }
        Ok(value)
    }

    fn named_escape(&mut self) -> Result<char> {
        self.position += 1;
        if self.eat(b'{') {
            let name =
                self.take_while(|byte| byte.is_ascii_alphanumeric() || b" -".contains(&byte));
            if self.eat(b'}')
                && let Some(character) = self.host.character_named(name)
            {
                return Ok(character);
            }
        }
        self.fail("unknown Unicode character name")
    }
}

fn single_letter_escape(letter: u8) -> Option<u8> {
    Some(match letter {
        b'\\' | b'\'' | b'"' => letter,
        b'a' => 0x07,
        b'b' => 0x08,
        b'f' => 0x0C,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0B,
        _ => return None,
    })
}
