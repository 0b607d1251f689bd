//! Arithmetic on constants, with the results that Python gives.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{ToPrimitive, Zero};

use crate::bytecode::Constant;
use crate::syntax::{BinaryOp, UnaryOp, Version};

/// Products, powers and shifts that could need more bits than this are not folded.
const LARGEST_BITS: u64 = 128;

pub fn unary(op: UnaryOp, operand: &Constant) -> Option<Constant> {
    match (op, operand) {
        (UnaryOp::Plus, Constant::Float(_) | Constant::Complex(..)) => Some(operand.clone()),
        (UnaryOp::Minus, Constant::Float(value)) => Some(Constant::Float(-value)),
        (UnaryOp::Minus, Constant::Complex(real, imaginary)) => {
            Some(Constant::Complex(-real, -imaginary))
        }
        (UnaryOp::Plus, _) => Some(Constant::integer(as_integer(operand)?)),
        (UnaryOp::Minus, _) => Some(Constant::integer(-as_integer(operand)?)),
        // Inverting a bool gives a warning.
        (UnaryOp::Invert, Constant::Int(_) | Constant::BigInt(_)) => {
            Some(Constant::integer(!as_integer(operand)?))
        }
        _ => None,
    }
}

pub fn binary(
    left: &Constant,
    op: BinaryOp,
    right: &Constant,
    version: Version,
) -> Option<Constant> {
    match (left, op, right) {
        (Constant::Bool(a), BinaryOp::BitAnd, Constant::Bool(b)) => Some(Constant::Bool(a & b)),
        (Constant::Bool(a), BinaryOp::BitOr, Constant::Bool(b)) => Some(Constant::Bool(a | b)),
        (Constant::Bool(a), BinaryOp::BitXor, Constant::Bool(b)) => Some(Constant::Bool(a ^ b)),
        (Constant::Complex(..), ..) | (.., Constant::Complex(..)) => {
            on_complex(left, op, right, version)
        }
        (Constant::Float(_), ..) | (.., Constant::Float(_)) => {
            on_floats(as_float(left)?, op, as_float(right)?)
        }
        _ => on_integers(as_integer(left)?, op, as_integer(right)?),
    }
}

fn as_integer(value: &Constant) -> Option<BigInt> {
    match value {
        Constant::Bool(value) => Some(u8::from(*value).into()),
        Constant::Int(value) => Some((*value).into()),
        Constant::BigInt(value) => Some(value.clone()),
        _ => None,
    }
}

fn as_float(value: &Constant) -> Option<f64> {
    match value {
        Constant::Float(value) => Some(*value),
        _ => as_integer(value)?.to_f64().filter(|value| value.is_finite()),
    }
}

fn on_integers(left: BigInt, op: BinaryOp, right: BigInt) -> Option<Constant> {
    let fits = |bits: u64| left.is_zero() || right.is_zero() || bits <= LARGEST_BITS;
    let is_exact_float = |value: &BigInt| value.bits() <= f64::MANTISSA_DIGITS.into();
    let count = right.to_u32();
    Some(Constant::integer(match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mult if fits(left.bits() + right.bits()) => left * right,
        BinaryOp::FloorDiv if !right.is_zero() => left.div_floor(&right),
        BinaryOp::Mod if !right.is_zero() => left.mod_floor(&right),
        BinaryOp::BitAnd => left & right,
        BinaryOp::BitOr => left | right,
        BinaryOp::BitXor => left ^ right,
        BinaryOp::LShift if fits(left.bits() + u64::from(count?)) => left << count?,
        BinaryOp::RShift => left >> count?,
        BinaryOp::Div if !right.is_zero() => return quotient(&left, &right).map(Constant::Float),
        BinaryOp::Pow if right < BigInt::ZERO && is_exact_float(&right) => {
            return on_floats(left.to_f64()?, op, right.to_f64()?);
        }
        BinaryOp::Pow if fits(left.bits().saturating_mul(count?.into())) => left.pow(count?),
        _ => return None,
    }))
}

/// The nearest float. Huge operands are left for run time, as the result may not be a normal one.
fn quotient(left: &BigInt, right: &BigInt) -> Option<f64> {
    const SCALE: u64 = 400;
    if left.bits().max(right.bits()) > SCALE - 64 {
        return None;
    }
    // The last bit says whether anything was left over, which is all that rounding needs.
    let (whole, rest) = (left.magnitude() << SCALE).div_rem(right.magnitude());
    let dropped = whole.bits().saturating_sub(u64::BITS.into());
    let is_inexact = !rest.is_zero() || whole.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let leading = (whole >> dropped).to_u64()? | u64::from(is_inexact);
    let size = leading as f64 * 2f64.powi(dropped as i32 - SCALE as i32);
    Some(if (*left < BigInt::ZERO) != (*right < BigInt::ZERO) { -size } else { size })
}

fn on_floats(left: f64, op: BinaryOp, right: f64) -> Option<Constant> {
    let are_finite = left.is_finite() && right.is_finite();
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mult => left * right,
        BinaryOp::Div if right != 0.0 => left / right,
        BinaryOp::Mod if are_finite && right != 0.0 => floored(left, right).1,
        BinaryOp::FloorDiv if are_finite && right != 0.0 => floored(left, right).0,
        // Overflow raises, and what underflow does depends on the C library.
        BinaryOp::Pow if are_finite => Some(left.powf(right)).filter(|power| power.is_normal())?,
        _ => return None,
    };
    (!result.is_nan()).then_some(Constant::Float(result))
}

/// The whole quotient, and a remainder that has the sign of the divisor.
fn floored(left: f64, right: f64) -> (f64, f64) {
    let rest = left % right;
    let whole = (left - rest) / right;
    let overshoots = rest != 0.0 && (rest < 0.0) != (right < 0.0);
    let (whole, rest) = if overshoots { (whole - 1.0, rest + right) } else { (whole, rest) };
    // The division may have missed a whole number by a little. A half goes down.
    let nearest = whole.floor() + f64::from(whole - whole.floor() > 0.5);
    (nearest.copysign(left / right), rest.copysign(right))
}

/// Only sums and differences, since the last bits of a product depend on how the host was built.
fn on_complex(
    left: &Constant,
    op: BinaryOp,
    right: &Constant,
    version: Version,
) -> Option<Constant> {
    let parts = |value: &Constant| match value {
        Constant::Complex(real, imaginary) => Some((*real, Some(*imaginary))),
        _ => Some((as_float(value)?, (!version.keeps_real_operands_real()).then_some(0.0))),
    };
    let sign = match op {
        BinaryOp::Add => 1.0,
        BinaryOp::Sub => -1.0,
        _ => return None,
    };
    let ((left_real, left_imaginary), (right_real, right_imaginary)) =
        (parts(left)?, parts(right)?);
    let real = left_real + sign * right_real;
    let imaginary = match (left_imaginary, right_imaginary) {
        (Some(left), Some(right)) => left + sign * right,
        (None, Some(right)) => sign * right,
        (left, None) => left?,
    };
    (!real.is_nan() && !imaginary.is_nan()).then_some(Constant::Complex(real, imaginary))
}
