//! Operators. Ints below 2**60 and floats are computed here, and the rest by the host.

use std::hint::cold_path;

use super::operand::Operand;
use crate::bytecode::BinaryOperator;
use crate::cpython::{Fallible, Float, Int, Object, Ref, Str, name};
use crate::runtime::{Frame, Register, Source};
use crate::vm::program::operation::Binary;

/// What an operator does to numbers. `None` leaves the case, such as an error, to the host.
pub trait Operator: Sized {
    #[inline(always)]
    fn ints(_: BinaryOperator, _left: i64, _right: i64) -> Option<i64> {
        None
    }

    #[inline(always)]
    fn floats(_: BinaryOperator, _left: f64, _right: f64) -> Option<f64> {
        None
    }

    /// Whether two ints give a float.
    const DIVIDES: bool = false;

    /// The two commonest cases are inline: small ints, and floats.
    #[inline(always)]
    fn apply(frame: Frame, operands: &Binary<impl Operand>) -> Fallible {
        let &Binary { operator, to, left, right } = operands;
        if !Self::DIVIDES {
            if let Some(a) = left.small_int(frame)
                && let Some(result) =
                    right.small_int(frame).and_then(|b| Self::ints(operator, a, b))
            {
                left.discard(frame, Int::drop_small);
                right.discard(frame, Int::drop_small);
                return Int::store(frame.slot(to), result);
            }
            cold_path();
        }
        if let Some(a) = left.float(frame)
            && let Some(result) = right.float(frame).and_then(|b| Self::floats(operator, a, b))
        {
            left.discard(frame, Float::drop);
            right.discard(frame, Float::drop);
            return Float::store(frame.slot(to), result);
        }
        cold_path();
        on_any_numbers::<Self>(frame, operands)
    }
}

pub mod operator {
    use super::{BinaryOperator, Operator};

    macro_rules! operators {
        ($($name:ident $(ints $ints:expr)?, $(floats $floats:expr)?, $divides:literal;)*) => {$(
            pub struct $name;

            impl Operator for $name {
                $(#[inline(always)]
                fn ints(_: BinaryOperator, left: i64, right: i64) -> Option<i64> {
                    $ints(left, right)
                })?

                $(#[inline(always)]
                fn floats(_: BinaryOperator, left: f64, right: f64) -> Option<f64> {
                    $floats(left, right)
                })?

                const DIVIDES: bool = $divides;
            }
        )*};
    }

    operators! {
        Add ints |a, b| Some(a + b), floats |a, b| Some(a + b), false;
        Subtract ints |a, b| Some(a - b), floats |a, b| Some(a - b), false;
        Multiply ints i64::checked_mul, floats |a, b| Some(a * b), false;
        TrueDivide, floats |a, b| (b != 0.0).then(|| a / b), true;
        FloorDivide ints |a: i64, b| (b > 0).then(|| a.div_euclid(b)), , false;
        Remainder ints remainder, , false;
    }

    /// With a long divisor the host may return the dividend itself, which `is` can tell.
    #[inline(always)]
    fn remainder(left: i64, right: i64) -> Option<i64> {
        (right > 0 && (right < 1 << 30 || left >= right)).then(|| left.rem_euclid(right))
    }

    /// The operators that share one operation.
    pub struct Other;

    impl Operator for Other {
        #[inline(always)]
        fn ints(operator: BinaryOperator, left: i64, right: i64) -> Option<i64> {
            use BinaryOperator::*;
            match operator {
                And | InplaceAnd => Some(left & right),
                Or | InplaceOr => Some(left | right),
                Xor | InplaceXor => Some(left ^ right),
                RightShift | InplaceRightShift if (1..64).contains(&right) => Some(left >> right),
                LeftShift | InplaceLeftShift if (1..62).contains(&right) => {
                    left.checked_mul(1 << right)
                }
                Power | InplacePower if right == 2 => left.checked_mul(left),
                _ => None,
            }
        }

        #[inline(always)]
        fn floats(operator: BinaryOperator, left: f64, right: f64) -> Option<f64> {
            let is_power = matches!(operator, BinaryOperator::Power | BinaryOperator::InplacePower);
            (is_power && left > 0.0).then(|| left.powf(right)).filter(|power| power.is_normal())
        }
    }
}

/// Ints up to this size convert to floats exactly.
const LARGEST_EXACT: u64 = 1 << 53;

#[inline(never)]
fn on_any_numbers<O: Operator>(frame: Frame, operands: &Binary<impl Operand>) -> Fallible {
    let (left, right) = (operands.left.read(frame), operands.right.read(frame));
    let floats = match (Int::read(left), Int::read(right)) {
        (Some(a), Some(b)) if O::DIVIDES => {
            (a.unsigned_abs() | b.unsigned_abs() <= LARGEST_EXACT).then_some((a as f64, b as f64))
        }
        (Some(a), Some(b)) => {
            let Some(result) = O::ints(operands.operator, a, b) else {
                return general(frame, operands);
            };
            operands.left.discard(frame, drop);
            operands.right.discard(frame, drop);
            return Int::store(frame.slot(operands.to), result);
        }
        (a, b) => as_float(left, a).zip(as_float(right, b)),
    };
    let Some(result) = floats.and_then(|(a, b)| O::floats(operands.operator, a, b)) else {
        return general(frame, operands);
    };
    operands.left.discard(frame, drop);
    operands.right.discard(frame, drop);
    Float::store(frame.slot(operands.to), result)
}

#[inline(always)]
fn as_float(number: &Object, as_int: Option<i64>) -> Option<f64> {
    as_int.map(|int| int as f64).or_else(|| Float::read(number))
}

#[inline(never)]
fn general(frame: Frame, &Binary { operator, to, left, right }: &Binary<impl Operand>) -> Fallible {
    let (first, second) = (left.take(frame), right.take(frame));
    if operator.inplace() == BinaryOperator::InplaceAdd
        && let (Some(_), Some(suffix)) = (first.exactly::<Str>(), second.exactly::<Str>())
    {
        // A string that only the destination refers to can grow in place.
        if left.register() == to {
            frame.store(to, name!("").owned());
        }
        return Str::append(first, suffix).map(|joined| frame.store(to, joined));
    }
    let result = first.binary(operator, &second);
    drop((first, second));
    result.map(|result| frame.store(to, result))
}

#[inline(always)]
pub fn unary(
    frame: Frame,
    to: Register,
    value: Source,
    apply: fn(&Object) -> Fallible<Ref>,
) -> Fallible {
    let result = apply(&frame.take(value))?;
    frame.store(to, result);
    Ok(())
}
