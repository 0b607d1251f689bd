//! Compiles `"%s: %r" % (a, b)` as an f-string.
//!
//! The host does so, and it shows: `a` is converted before `b` is evaluated, and a failure is
//! blamed on the one argument.

use super::emit::position;
use super::expressions::is_starred;
use super::{Compiler, Outcome};
use crate::bytecode::{Constant, Position};
use crate::syntax::{Conversion, Expr, ExprKind};

enum Piece<'e> {
    Text(Vec<u8>),
    Field { value: &'e Expr, conversion: Conversion, spec: String },
}

impl Compiler<'_> {
    /// Generates `format % values` if it is simple enough, and tells whether it was.
    pub(super) fn printf_as_fields(&mut self, format: &Expr, values: &Expr) -> Outcome<bool> {
        let ExprKind::Tuple(items) = &values.kind else { return Ok(false) };
        let Some(Constant::Str(format)) = self.written_constant(format) else { return Ok(false) };
        if items.iter().any(is_starred) || self.written_constant(values).is_some() {
            return Ok(false);
        }
        let Some(pieces) = pieces(&format, items) else { return Ok(false) };
        self.joined(&pieces, Self::piece)?;
        Ok(true)
    }

    fn piece(&mut self, piece: &Piece) -> Outcome {
        match piece {
            Piece::Text(text) => {
                self.visiting(Position::NONE, |this| this.load(Constant::Str(text.clone())));
            }
            Piece::Field { value, conversion, spec } => {
                self.expression(value)?;
                self.visiting(position(value.span), |this| {
                    if !spec.is_empty() {
                        this.load(Constant::string(spec));
                    }
                    this.format(Some(*conversion), !spec.is_empty());
                });
            }
        }
        Ok(())
    }
}

/// Pairs each directive with a value, if all are `%s`, `%r` or `%a` and the numbers agree.
fn pieces<'e>(mut format: &[u8], values: &'e [Expr]) -> Option<Vec<Piece<'e>>> {
    let mut values = values.iter();
    let mut pieces = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte == b'%' && !skip(&mut format, b'%') {
            let (conversion, spec) = directive(&mut format)?;
            pieces.push(Piece::Field { value: values.next()?, conversion, spec });
        } else if let Some(Piece::Text(text)) = pieces.last_mut() {
            text.push(byte);
        } else {
            pieces.push(Piece::Text(vec![byte]));
        }
    }
    values.next().is_none().then_some(pieces)
}

/// Reads what follows a `%`, as a conversion and a format spec.
fn directive(format: &mut &[u8]) -> Option<(Conversion, String)> {
    let flags = take_while(format, |byte| b"-+ #0".contains(byte));
    let mut spec = String::new();
    if let width @ 1.. = number(format)? {
        spec = format!("{}{width}", if flags.contains(&b'-') { "" } else { ">" });
    }
    if skip(format, b'.') {
        spec += &format!(".{}", number(format)?);
    }
    let conversions = [Conversion::Str, Conversion::Repr, Conversion::Ascii];
    Some((conversions.into_iter().find(|&each| skip(format, each as u8))?, spec))
}

/// Reads up to two digits. The host leaves longer numbers to run time.
fn number(format: &mut &[u8]) -> Option<u8> {
    let digits = take_while(format, u8::is_ascii_digit);
    (digits.len() <= 2).then(|| digits.iter().fold(0, |number, digit| number * 10 + (digit - b'0')))
}

fn take_while<'f>(format: &mut &'f [u8], wanted: impl Fn(&u8) -> bool) -> &'f [u8] {
    let (taken, rest) = format.split_at(format.iter().take_while(|byte| wanted(byte)).count());
    *format = rest;
    taken
}

fn skip(format: &mut &[u8], byte: u8) -> bool {
    format.first() == Some(&byte) && format.split_off_first().is_some()
}
