//! Values that are known when compiling.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::{BigInt, Sign};

use super::CodeData;
use crate::memory::with_stack;

/// Two constants are equal when one can stand for the other: `1`, `1.0` and `True` all differ, and
/// so do `0.0` and `-0.0`.
#[derive(Clone, Debug)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// Only for values that do not fit `Int`: see [`Constant::integer`].
    BigInt(BigInt),
    Float(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
    /// UTF-8 in which surrogates are allowed, each encoded on its own.
    Str(Vec<u8>),
    Bytes(Vec<u8>),
    Tuple(Vec<Constant>),
    /// The items as written, so some may be equal.
    FrozenSet(Vec<Constant>),
    Code(Arc<CodeData>),
}

impl Constant {
    pub fn integer(value: BigInt) -> Self {
        i64::try_from(&value).map_or(Self::BigInt(value), Self::Int)
    }

    pub fn string(text: &str) -> Self {
        Self::Str(text.as_bytes().to_vec())
    }

    /// What `bool()` gives.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None => false,
            Self::Ellipsis | Self::Code(_) => true,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::BigInt(value) => value.sign() != Sign::NoSign,
            Self::Float(value) => *value != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::Str(bytes) | Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Tuple(items) | Self::FrozenSet(items) => !items.is_empty(),
        }
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        let same = |left: &f64, right: &f64| left.to_bits() == right.to_bits();
        match (self, other) {
            (Self::None, Self::None) | (Self::Ellipsis, Self::Ellipsis) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::BigInt(left), Self::BigInt(right)) => left == right,
            (Self::Float(left), Self::Float(right)) => same(left, right),
            (Self::Complex(a, b), Self::Complex(c, d)) => same(a, c) && same(b, d),
            (Self::Str(left), Self::Str(right)) | (Self::Bytes(left), Self::Bytes(right)) => {
                left == right
            }
            (Self::Tuple(left), Self::Tuple(right))
            | (Self::FrozenSet(left), Self::FrozenSet(right)) => left == right,
            (Self::Code(left), Self::Code(right)) => with_stack(|| left == right),
            _ => false,
        }
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::None | Self::Ellipsis => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::BigInt(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Complex(real, imaginary) => (real.to_bits(), imaginary.to_bits()).hash(state),
            Self::Str(bytes) | Self::Bytes(bytes) => bytes.hash(state),
            Self::Tuple(items) | Self::FrozenSet(items) => items.hash(state),
            // The last position tells apart lambdas that share a line.
            Self::Code(code) => {
                (&code.name, code.first_line, code.body.positions.last()).hash(state);
            }
        }
    }
}
