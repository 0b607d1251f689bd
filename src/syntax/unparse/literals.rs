//! Literals as Python's `repr` writes them.

use std::mem;

use super::{Level, Writer};
use crate::syntax::Text;
use crate::syntax::tree::*;

impl Writer {
    pub(super) fn constant(&mut self, constant: &Constant) {
        match constant {
            Constant::None => self.write("None"),
            Constant::Ellipsis => self.write("..."),
            Constant::Bool(value) => self.write(if *value { "True" } else { "False" }),
            Constant::Int(value) => self.write(&value.to_string()),
            Constant::BigInt(value) => self.write(&value.to_string()),
            Constant::Float(value) => self.write(&float(*value)),
            Constant::Imaginary(value) => {
                self.write(float(*value).trim_end_matches(".0"));
                self.write("j");
            }
            Constant::Str { value, u_prefix } => {
                self.quoted(if *u_prefix { "u" } else { "" }, value.code_points().collect());
            }
            Constant::Bytes(bytes) => self.quoted("b", bytes.iter().map(|&b| b.into()).collect()),
        }
    }

    pub(super) fn joined(&mut self, prefix: &str, parts: &[Expr]) {
        let body = self.apart(|this| this.parts(parts));
        self.quoted(prefix, body.code_points().collect());
    }

    pub(super) fn field(&mut self, field: &Field, source: Option<&Text>) {
        let value = source.cloned();
        let value = value.unwrap_or_else(|| self.apart(|this| this.expr(&field.value, Level::Or)));
        self.write(if value.as_bytes().starts_with(b"{") { "{ " } else { "{" });
        self.text.push_text(&value);
        if let Some(conversion) = field.conversion {
            self.write("!");
            self.text.push(conversion as u8);
        }
        if let Some(Expr { kind: ExprKind::JoinedStr(parts), .. }) = &field.format_spec {
            self.write(":");
            self.parts(parts);
        }
        self.write("}");
    }

    /// What `write` writes, kept out of the text.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) -> Text {
        let outer = mem::take(&mut self.text);
        write(self);
        mem::replace(&mut self.text, outer)
    }

    fn parts(&mut self, parts: &[Expr]) {
        for part in parts {
            let ExprKind::Constant(Constant::Str { value, .. }) = &part.kind else {
                self.expr(part, Level::Test);
                continue;
            };
            for point in value.code_points() {
                self.text.push(point);
                if matches!(char::from_u32(point), Some('{' | '}')) {
                    self.text.push(point);
                }
            }
        }
    }

    fn quoted(&mut self, prefix: &str, points: Vec<u32>) {
        let has = |quote: char| points.contains(&quote.into());
        let quote = if has('\'') && !has('"') { '"' } else { '\'' };
        self.write(prefix);
        self.text.push(quote);
        for &point in &points {
            match char::from_u32(point) {
                Some('\n') => self.write("\\n"),
                Some('\r') => self.write("\\r"),
                Some('\t') => self.write("\\t"),
                Some(special) if special == quote || special == '\\' => {
                    self.write(&format!("\\{special}"));
                }
                Some(' '..='~') => self.text.push(point),
                Some(other) if prefix != "b" && is_printable(other) => self.text.push(point),
                _ if point <= 0xFF => self.write(&format!("\\x{point:02x}")),
                _ if point <= 0xFFFF => self.write(&format!("\\u{point:04x}")),
                _ => self.write(&format!("\\U{point:08x}")),
            }
        }
        self.text.push(quote);
    }
}

/// Rust's idea of a printable character is Python's, except at the start of a string.
fn is_printable(character: char) -> bool {
    String::from_iter([' ', character]).escape_debug().count() == 2
}

/// Rust picks the same digits as Python and the same moment for an exponent, but not its form.
fn float(value: f64) -> String {
    if value.is_infinite() {
        return "1e309".to_owned();
    }
    let text = format!("{value:?}");
    match text.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(exponent) => format!("{digits}e-{exponent:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => text,
    }
}
