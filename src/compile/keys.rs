//! The literal keys of a mapping pattern: which are equal, and how a message shows one.

use crate::bytecode::Constant;
use crate::syntax::{self, Expr, ExprKind, Version, unparse};

/// One constant for all those that are equal as keys, such as `1`, `1.0` and `True`.
pub(super) fn canonical(key: &Constant) -> Constant {
    match *key {
        Constant::Bool(value) => Constant::Int(value.into()),
        Constant::Complex(real, 0.0) => canonical(&Constant::Float(real)),
        // Adding zero turns -0.0 into 0.0.
        Constant::Complex(real, imaginary) => Constant::Complex(real + 0.0, imaginary),
        Constant::Float(value) if value.fract() == 0.0 => {
            format!("{value:.0}").parse().map_or(Constant::Float(value), Constant::integer)
        }
        _ => key.clone(),
    }
}

/// The `repr` of a key's value, which for most keys is the text of the expression.
pub(super) fn repr(value: &Constant, key: &Expr, version: Version) -> String {
    let text =
        |expr: &Expr| String::from_utf8_lossy(unparse(expr, version).as_bytes()).into_owned();
    // Unlike a float, the parts of a complex number have no `.0`.
    let part = |number: f64| {
        let kind = ExprKind::Constant(syntax::Constant::Imaginary(number.abs()));
        let digits = text(&Expr { kind, span: key.span });
        let sign = if number.is_sign_negative() { "-" } else { "+" };
        format!("{sign}{}", digits.trim_end_matches('j'))
    };
    match *value {
        Constant::Int(number) => number.to_string(),
        Constant::Complex(real, imaginary) if real.to_bits() == 0 => {
            format!("{}j", part(imaginary).trim_start_matches('+'))
        }
        Constant::Complex(real, imaginary) => {
            format!("({}{}j)", part(real).trim_start_matches('+'), part(imaginary))
        }
        _ => text(key).trim_start_matches('u').into(),
    }
}
