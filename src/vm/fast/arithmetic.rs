//! Operators. Ints below 2**60 and floats are computed here, and the rest by the host.

use std::hint::cold_path;

use super::operand::Operand;
use crate::bytecode::BinaryOperator;
use crate::cpython::{Fallible, Float, Int, Object, Ref, SequenceIterator, Slot, Str, name};
use crate::runtime::{Frame, Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::{Binary, Fields, Listed};
use crate::vm::transfer::{operators, special_method};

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
}

impl Machine<'_> {
    /// The two commonest cases are inline: small ints, and floats.
    #[inline(always)]
    pub(in crate::vm) fn arithmetic<O: Operator>(
        &mut self,
        operands: &Binary<impl Operand>,
    ) -> Fallible {
        let (frame, &Binary { operator, to, left, right }) = (self.frame, operands);
        if !O::DIVIDES {
            if let Some(a) = left.small_int(frame)
                && let Some(b) = right.small_int(frame)
                && let Some(result) = O::ints(operator, a.value, b.value)
            {
                a.use_up(frame);
                b.use_up(frame);
                return Int::store(frame.slot(to), result);
            }
            cold_path();
        }
        if let Some(a) = left.float(frame)
            && let Some(b) = right.float(frame)
            && let Some(result) = O::floats(operator, a.value, b.value)
        {
            a.use_up(frame);
            b.use_up(frame);
            return Float::store(frame.slot(to), result);
        }
        cold_path();
        on_any_numbers::<O>(frame, operands)
            .unwrap_or_else(|| self.aside(move |machine| machine.any_arithmetic(operands)))
    }

    #[inline(always)]
    fn any_arithmetic(&mut self, operands: &Binary<impl Operand>) -> Fallible {
        let (frame, &Binary { operator, to, left, right }) = (self.frame, operands);
        let (first, second) = (left.take(frame), right.take(frame));
        if operator.inplace() == BinaryOperator::InplaceAdd
            && let (Some(_), Some(suffix)) = (first.exactly::<Str>(), second.exactly::<Str>())
        {
            let joined = append_to_text(frame.slot(to), first, suffix);
            return joined.map(|joined| frame.store(to, joined));
        }
        if let Some(plan) =
            Self::plan_operator(operators::Operator::Binary(operator), [&first, &second])
        {
            return self.operate(plan, [first, second]);
        }
        let result = first.binary(operator, &second);
        drop((first, second));
        result.and_then(Int::compact).map(|result| frame.store(to, result))
    }

    #[inline(always)]
    pub(in crate::vm) fn unary(
        &mut self,
        operator: UnaryOperator,
        to: Register,
        value: Source,
    ) -> Fallible {
        let frame = self.frame;
        if operator == UnaryOperator::Negative
            && let Some(int) = value.small_int(frame)
        {
            let negated = -int.value;
            int.use_up(frame);
            return Int::store(frame.slot(to), negated);
        }
        self.aside(move |machine| machine.any_unary(operator, to, frame.take(value)))
    }

    #[inline(always)]
    fn any_unary(&mut self, operator: UnaryOperator, to: Register, value: Ref) -> Fallible {
        if value.type_of().is_mutable()
            && let (name, purpose) = operator.method()
            && let Some(method) = special_method(&value, name)
        {
            return self.call_on(method, [value], [0], purpose);
        }
        let result = operator.apply(&value);
        drop(value);
        result.map(|result| self.frame.store(to, result))
    }
}

/// Adds two exact strings. One that only the result's destination refers to can grow in place.
#[inline(always)]
pub fn append_to_text(destination: &Slot, text: Ref, suffix: &Str) -> Fallible<Ref> {
    if destination.holds(&text) {
        destination.set(name!("").owned());
    }
    Str::append(text, suffix)
}

#[derive(Clone, Copy, PartialEq)]
pub enum UnaryOperator {
    Negative,
    Positive,
    Invert,
    Iterate,
}

impl UnaryOperator {
    pub fn method(self) -> (&'static Str, Purpose) {
        match self {
            Self::Negative => (name!("__neg__"), Purpose::Value),
            Self::Positive => (name!("__pos__"), Purpose::Value),
            Self::Invert => (name!("__invert__"), Purpose::Value),
            Self::Iterate => (name!("__iter__"), Purpose::Iterator),
        }
    }

    #[inline(always)]
    fn apply(self, value: &Object) -> Fallible<Ref> {
        match self {
            Self::Iterate => {
                SequenceIterator::reused_for(value).map_or_else(|| value.iterate(), Ok)
            }
            Self::Positive => value.positive(),
            Self::Invert => Int::read(value).map_or_else(|| value.invert(), |int| Int::make(!int)),
            Self::Negative => match (Int::read(value), Float::read(value)) {
                (Some(int), _) => Int::make(-int),
                (_, Some(float)) => Float::make(-float),
                _ => value.negative(),
            },
        }
    }
}

impl Listed for UnaryOperator {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("method", self.method().0);
    }
}

pub mod operator {
    use super::BinaryOperator;
    pub use super::Operator;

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

/// `None` leaves the operands as they are, for the host.
#[inline(never)]
fn on_any_numbers<O: Operator>(frame: Frame, operands: &Binary<impl Operand>) -> Option<Fallible> {
    let &Binary { operator, to, left, right } = operands;
    let (first, second) = (left.read(frame), right.read(frame));
    let (a, b) = match (Int::read(first), Int::read(second)) {
        (Some(a), Some(b)) if O::DIVIDES => (a.unsigned_abs() | b.unsigned_abs() <= LARGEST_EXACT)
            .then_some((a as f64, b as f64))?,
        (Some(a), Some(b)) => {
            let result = O::ints(operator, a, b)?;
            use_up(frame, left, right);
            return Some(Int::store(frame.slot(to), result));
        }
        (a, b) => (as_float(first, a)?, as_float(second, b)?),
    };
    let result = O::floats(operator, a, b)?;
    use_up(frame, left, right);
    Some(Float::store(frame.slot(to), result))
}

#[inline(always)]
fn use_up(frame: Frame, left: Source, right: impl Operand) {
    frame.discard(left);
    if let Some(value) = right.take_temporary(frame) {
        value.close();
    }
}

#[inline(always)]
fn as_float(number: &Object, as_int: Option<i64>) -> Option<f64> {
    as_int.map(|int| int as f64).or_else(|| Float::read(number))
}
