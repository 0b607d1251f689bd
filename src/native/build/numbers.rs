//! Arithmetic on ints and floats, outside their objects.
//!
//! Each case that the loop's `operator` module leaves to the host has a guard here.

use super::state::{Held, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::bytecode::BinaryOperator;
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, Float, Int};
use crate::native::feedback::{Feedback, Kinds};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::fast::UnaryOperator;

/// Ints below two to this power are floats exactly.
const EXACT_BITS: u8 = 53;

type Then<'a, T> = &'a dyn Fn(&mut Builder, T) -> Built;

impl Builder {
    /// Goes on with the number in an operand: twice, if it has been both an int and a float.
    pub(super) fn with_number(
        &mut self,
        input: Input,
        kinds: Kinds,
        then: Then<'_, Value>,
    ) -> Built {
        if let Some(number) = self.known_number(input)? {
            return then(self, number);
        }
        require(!kinds.is_empty() && Kinds::NUMBER.contains(kinds))?;
        let unbox = |this: &mut Self, result| {
            let number = this.unbox(input, result, kinds.contains(Kinds::WIDE_INT))?;
            then(this, number)
        };
        if kinds.contains(Kinds::FLOAT) && kinds != Kinds::FLOAT {
            let object = self.object(input)?;
            let is_int = self.has_class(object, Int::class());
            self.fork(is_int, |this| unbox(this, Type::Int))?;
        }
        unbox(self, if kinds.contains(Kinds::FLOAT) { Type::Float } else { Type::Int })
    }

    /// The number in an operand that is a constant or has no object.
    fn known_number(&mut self, input: Input) -> Built<Option<Value>> {
        let object = match self.read(input)? {
            Held::Number(number) => return Ok(Some(number)),
            Held::Object(object, _) => object,
            _ => return Err(Refusal),
        };
        let Some(constant) = self.constant_object(object) else { return Ok(None) };
        let int = Int::read(constant).map(|int| self.int(int));
        int.or_else(|| Float::read(constant).map(|float| self.float(float)))
            .map(Some)
            .ok_or(Refusal)
    }

    fn unbox(&mut self, input: Input, result: Type, may_be_wide: bool) -> Built<Value> {
        let (object, is_wide) = (self.object(input)?, may_be_wide && result == Type::Int);
        self.mark_inert(input);
        Ok(self.add_guarded(Kind::Unbox { is_wide }, result, &[object]))
    }

    pub(super) fn small_int(&mut self, input: Input) -> Built<Value> {
        let number =
            self.known_number(input)?.map_or_else(|| self.unbox(input, Type::Int, false), Ok)?;
        require(self.is_int(number)).map(|()| number)
    }

    pub(super) fn with_numbers(
        &mut self,
        inputs: [Input; 2],
        kinds: [Kinds; 2],
        then: Then<'_, [Value; 2]>,
    ) -> Built {
        self.with_number(inputs[0], kinds[0], &|this, left| {
            this.with_number(inputs[1], kinds[1], &|this, right| then(this, [left, right]))
        })
    }

    pub(super) fn with_numbers_or_bools(
        &mut self,
        inputs: [Input; 2],
        kinds: [Kinds; 2],
        then: Then<'_, [Value; 2]>,
    ) -> Built {
        let with_one = |this: &mut Self, at: usize, then: Then<'_, Value>| {
            if kinds[at] != Kinds::BOOL {
                return this.with_number(inputs[at], kinds[at], then);
            }
            let object = this.object(inputs[at])?;
            let (truth, one, zero) =
                (this.truth_of_singleton(object, false), this.int(1), this.int(0));
            this.mark_inert(inputs[at]);
            let number = this.select(truth, one, zero);
            then(this, number)
        };
        with_one(self, 0, &|this, left| with_one(this, 1, &|this, right| then(this, [left, right])))
    }

    pub(super) fn is_int(&self, number: Value) -> bool {
        self.graph[number].result == Type::Int
    }

    /// A number as a float.
    pub(super) fn convert(&mut self, number: Value) -> Value {
        match self.is_int(number) {
            true => self.add(Kind::Compute(Computation::ToFloat), Type::Float, &[number]),
            false => number,
        }
    }

    /// For where the host would not round an int first.
    pub(super) fn convert_exactly(&mut self, number: Value) -> Value {
        if self.is_int(number) {
            let fits = self.add(Kind::Fits(EXACT_BITS), Type::Truth, &[number]);
            self.guard(fits);
        }
        self.convert(number)
    }

    pub(super) fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        to: Register,
        inputs: [Input; 2],
        feedback: &Feedback,
    ) -> Built {
        let kinds = feedback.seen.kinds;
        if kinds == [Kinds::STR; 2] && operator.inplace() == BinaryOperator::InplaceAdd {
            return self.add_texts(to, inputs);
        } else if kinds.iter().any(|kinds| !kinds.intersects(Kinds::NUMBER | Kinds::BOOL)) {
            return self.operate_on_foreign(operator, to, inputs, kinds);
        }
        let operator = operator.inplace();
        // Some other operators give a bool for two bools.
        let takes_bools = [
            BinaryOperator::InplaceAdd,
            BinaryOperator::InplaceSubtract,
            BinaryOperator::InplaceMultiply,
        ];
        require(!kinds.contains(&Kinds::BOOL) || takes_bools.contains(&operator))?;
        self.with_numbers_or_bools(inputs, kinds, &|this, [left, right]| {
            let result = match this.is_int(left) && this.is_int(right) {
                true if operator == BinaryOperator::InplaceTrueDivide => {
                    let floats = [left, right].map(|int| this.convert_exactly(int));
                    this.on_floats(operator, floats)?
                }
                true => this.on_ints(operator, left, right)?,
                false => {
                    let floats = [left, right].map(|number| this.convert(number));
                    this.on_floats(operator, floats)?
                }
            };
            this.give(&inputs, to, Held::Number(result));
            Ok(())
        })
    }

    pub(super) fn checked(&mut self, how: Computation, left: Value, right: Value) -> Value {
        self.add_guarded(Kind::Compute(how), Type::Int, &[left, right])
    }

    fn on_ints(&mut self, operator: BinaryOperator, left: Value, right: Value) -> Built<Value> {
        use BinaryOperator::*;
        Ok(match operator {
            InplaceAdd => self.checked(Computation::Add, left, right),
            InplaceSubtract => self.checked(Computation::Subtract, left, right),
            InplaceMultiply => self.checked(Computation::Multiply, left, right),
            InplaceAnd => self.compute(Computation::And, left, right),
            InplaceOr => self.compute(Computation::Or, left, right),
            InplaceXor => self.compute(Computation::Xor, left, right),
            InplaceFloorDivide | InplaceRemainder => {
                self.divide(operator == InplaceRemainder, left, right)
            }
            InplaceRightShift | InplaceLeftShift => {
                let less = self.compute_with(Computation::Subtract, right, 1);
                self.guard_that(Relation::Below, less, 61);
                if operator == InplaceRightShift {
                    return Ok(self.compute(Computation::ShiftRight, left, right));
                }
                let one = self.int(1);
                let factor = self.compute(Computation::ShiftLeft, one, right);
                self.checked(Computation::Multiply, left, factor)
            }
            InplacePower if self.graph.constant(right) == Some(2) => {
                self.checked(Computation::Multiply, left, left)
            }
            _ => return Err(Refusal),
        })
    }

    /// Python rounds down, where the processor rounds towards zero.
    pub(super) fn divide(&mut self, wants_remainder: bool, left: Value, right: Value) -> Value {
        self.guard_that(Relation::Greater, right, 0);
        if wants_remainder {
            // With a long divisor the host may give the dividend itself, which `is` can tell.
            let is_short = self.relate_to(Relation::Less, right, 1 << 30);
            let is_reduced = self.relate(Relation::GreaterOrEqual, left, right);
            let is_new = self.compute(Computation::Or, is_short, is_reduced);
            self.guard(is_new);
        }
        match self.graph.constant(right).filter(|&it| it > 0 && it.count_ones() == 1) {
            Some(power) if wants_remainder => {
                return self.compute_with(Computation::And, left, power - 1);
            }
            Some(power) => {
                return self.compute_with(Computation::ShiftRight, left, power.ilog2().into());
            }
            None => {}
        }
        // For a negative dividend, the quotient is the complement of that of its complement.
        let sign = self.compute_with(Computation::ShiftRight, left, 63);
        let positive = self.compute(Computation::Xor, left, sign);
        let how = if wants_remainder { Computation::Remainder } else { Computation::Divide };
        let result = self.compute(how, positive, right);
        let result = self.compute(Computation::Xor, result, sign);
        if !wants_remainder {
            return result;
        }
        let correction = self.compute(Computation::And, right, sign);
        self.compute(Computation::Add, result, correction)
    }

    fn on_floats(&mut self, operator: BinaryOperator, [left, right]: [Value; 2]) -> Built<Value> {
        use BinaryOperator::*;
        let how = match operator {
            InplaceAdd => Computation::Add,
            InplaceSubtract => Computation::Subtract,
            InplaceMultiply => Computation::Multiply,
            InplaceTrueDivide => {
                let zero = self.float(0.0);
                let is_defined = self.relate(Relation::NotEqual, right, zero);
                self.guard(is_defined);
                Computation::Divide
            }
            InplacePower => {
                let power = self.call(helper!(Reads helpers::power), Type::Float, &[left, right]);
                let is_number = self.relate(Relation::Equal, power, power);
                self.guard(is_number);
                return Ok(power);
            }
            _ => return Err(Refusal),
        };
        Ok(self.compute(how, left, right))
    }

    pub(super) fn unary(
        &mut self,
        operator: UnaryOperator,
        to: Register,
        input: Input,
        feedback: &Feedback,
    ) -> Built {
        let kinds = feedback.seen.kinds[0];
        if operator == UnaryOperator::Iterate {
            let Some(class) = Self::sequence_class(kinds).ok().filter(|_| !COLLECTS_ON_ALLOCATION)
            else {
                return self.iterate(to, input, kinds);
            };
            let sequence = self.object(input)?;
            self.guard_class(sequence, class);
            // The iterator has it from now on.
            self.mark_inert(input);
            let new_iterator = helper!(Writes helpers::new_iterator);
            return self.make(&used_up(&[input]), to, new_iterator, &[sequence]);
        }
        self.with_number(input, kinds, &|this, number| {
            let result = match (operator, this.is_int(number)) {
                (UnaryOperator::Negative, true) => {
                    let zero = this.int(0);
                    this.checked(Computation::Subtract, zero, number)
                }
                (UnaryOperator::Negative, false) => {
                    this.add(Kind::Compute(Computation::Negate), Type::Float, &[number])
                }
                (UnaryOperator::Invert, true) => this.compute_with(Computation::Xor, number, -1),
                _ => return Err(Refusal),
            };
            this.give(&[input], to, Held::Number(result));
            Ok(())
        })
    }
}
