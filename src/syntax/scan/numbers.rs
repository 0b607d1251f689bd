//! Numeric literals.

use num_bigint::BigInt;

use super::{Kind, Scanner, is_in_word};
use crate::syntax::{Constant, Result, Warning};

impl Scanner<'_> {
    pub(super) fn number(&mut self) -> Result<()> {
        let start = self.here();
        let (value, notation) = match self.rest() {
            [b'0', b'x' | b'X', ..] => (self.prefixed_integer(16), "hexadecimal"),
            [b'0', b'o' | b'O', ..] => (self.prefixed_integer(8), "octal"),
            [b'0', b'b' | b'B', ..] => (self.prefixed_integer(2), "binary"),
            _ => match self.decimal() {
                value @ Some(Constant::Imaginary(_)) => (value, "imaginary"),
                value => (value, "decimal"),
            },
        };
        let complaint = || format!("invalid {notation} literal");
        let Some(value) = value else { return self.fail(&complaint()) };
        if self.peek().is_some_and(is_in_word) {
            if !starts_with_tolerated_keyword(self.rest()) {
                return self.fail(&complaint());
            }
            self.warnings.push(Warning::new(complaint(), start.to(self.here())));
        }
        self.push(Kind::Number(value), start);
        Ok(())
    }

    /// Passes over digits, and appends them to `digits` without the underscores before them.
    fn digits(&mut self, radix: u32, digits: &mut String) {
        loop {
            let length = 1 + usize::from(self.peek() == Some(b'_'));
            match self.rest().get(length - 1).map(|&byte| char::from(byte)) {
                Some(digit) if digit.is_digit(radix) => digits.push(digit),
                _ => return,
            }
            self.position += length;
        }
    }

    fn prefixed_integer(&mut self, radix: u32) -> Option<Constant> {
        self.position += 2;
        let mut digits = String::new();
        self.digits(radix, &mut digits);
        integer(&digits, radix)
    }

    fn decimal(&mut self) -> Option<Constant> {
        let mut text = String::new();
        self.digits(10, &mut text);
        let whole_digits = text.len();
        if self.eat(b'.') {
            text.push('.');
            if self.peek() != Some(b'_') {
                self.digits(10, &mut text);
            }
        }
        let exponent_marker = match self.rest() {
            [b'e' | b'E', b'0'..=b'9', ..] => 1,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 2,
            _ => 0,
        };
        if exponent_marker > 0 {
            text.push_str(&self.source[self.position..][..exponent_marker]);
            self.position += exponent_marker;
            self.digits(10, &mut text);
        }

        let limit = self.options.max_int_digits;
        if self.eat(b'j') || self.eat(b'J') {
            text.parse().ok().map(Constant::Imaginary)
        } else if text.len() > whole_digits {
            text.parse().ok().map(Constant::Float)
        } else if text.starts_with('0') {
            text.bytes().all(|digit| digit == b'0').then_some(Constant::Int(0))
        } else if limit > 0 && text.len() > limit {
            None
        } else {
            integer(&text, 10)
        }
    }
}

fn integer(digits: &str, radix: u32) -> Option<Constant> {
    let small = i64::from_str_radix(digits, radix).ok().map(Constant::Int);
    small.or_else(|| BigInt::parse_bytes(digits.as_bytes(), radix).map(Constant::BigInt))
}

/// `1if a else 2` is still accepted, with a warning.
fn starts_with_tolerated_keyword(text: &[u8]) -> bool {
    let word = text.split(|&byte| !is_in_word(byte)).next().unwrap_or(text);
    matches!(word, b"and" | b"else" | b"for" | b"if" | b"in" | b"is" | b"not" | b"or")
}
