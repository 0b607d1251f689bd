//! Comparisons, identity, membership and truth.

use std::hint::cold_path;

use super::operand::Operand;
use crate::bytecode::Comparison;
use crate::cpython::{Fallible, Float, Int, Object, Ref, Str, boolean};
use crate::runtime::{Frame, Register, Source};

/// A comparison, and the outcome that is asked about.
#[derive(Clone, Copy)]
pub struct Test {
    comparison: Comparison,
    wanted: bool,
    /// The orderings of two numbers that give that outcome.
    orderings: u8,
}

/// Each is the bit numbered `(left <= right) + 2 * (left >= right)`.
const UNORDERED: u8 = 1;
const LESS: u8 = 2;
const GREATER: u8 = 4;
const EQUAL: u8 = 8;

impl Test {
    pub fn new(comparison: Comparison, wanted: bool) -> Self {
        let when_true = match comparison {
            Comparison::Less => LESS,
            Comparison::LessOrEqual => LESS | EQUAL,
            Comparison::Equal => EQUAL,
            Comparison::NotEqual => LESS | GREATER | UNORDERED,
            Comparison::Greater => GREATER,
            Comparison::GreaterOrEqual => GREATER | EQUAL,
        };
        Self { comparison, wanted, orderings: if wanted { when_true } else { !when_true } }
    }

    #[inline(always)]
    fn order<T: PartialOrd>(&self, left: T, right: T) -> bool {
        u32::from(self.orderings) >> (u32::from(left <= right) + 2 * u32::from(left >= right)) & 1
            != 0
    }

    /// Uses the operands up if they are two small ints or two floats.
    #[inline(always)]
    fn on_numbers(&self, frame: Frame, left: Source, right: impl Operand) -> Option<bool> {
        if let Some(first) = left.small_int(frame) {
            let passes = self.order(first, right.small_int(frame)?);
            left.discard(frame, Int::drop_small);
            right.discard(frame, Int::drop_small);
            return Some(passes);
        }
        cold_path();
        let passes = self.order(left.float(frame)?, right.float(frame)?);
        left.discard(frame, Float::drop);
        right.discard(frame, Float::drop);
        Some(passes)
    }

    #[inline(always)]
    fn on_objects(&self, frame: Frame, left: Source, right: impl Operand) -> Fallible<Ref> {
        let (first, second) = (left.take(frame), right.take(frame));
        let outcome = match self.equality_of_strings(&first, &second) {
            Some(outcome) => Ok(boolean(outcome).owned()),
            None => first.compare(self.comparison, &second),
        };
        drop((first, second));
        outcome
    }

    /// The outcome of `==` or `!=` on two strings, if it can be told without reading them.
    #[inline(always)]
    fn equality_of_strings(&self, left: &Object, right: &Object) -> Option<bool> {
        let (left, right) = (left.exactly::<Str>()?, right.exactly::<Str>()?);
        let is_equal =
            if left.is(right) { true } else { (!left.may_equal(right)).then_some(false)? };
        match self.comparison {
            Comparison::Equal => Some(is_equal),
            Comparison::NotEqual => Some(!is_equal),
            _ => None,
        }
    }
}

#[inline(always)]
pub fn compare(frame: Frame, test: &Test, to: Register, left: Source, right: Source) -> Fallible {
    #[inline(never)]
    fn general(frame: Frame, test: &Test, left: Source, right: Source) -> Fallible<Ref> {
        test.on_objects(frame, left, right)
    }
    match test.on_numbers(frame, left, right) {
        Some(outcome) => store_truth(frame, to, outcome),
        None => {
            cold_path();
            frame.store(to, general(frame, test, left, right)?);
        }
    }
    Ok(())
}

/// A comparison and the conditional jump that follows it.
#[inline(always)]
pub fn passes(frame: Frame, test: &Test, left: Source, right: impl Operand) -> Fallible<bool> {
    #[inline(never)]
    fn general(frame: Frame, test: &Test, left: Source, right: impl Operand) -> Fallible<bool> {
        let outcome = test.on_objects(frame, left, right)?;
        let truth = known_truth(&outcome).map_or_else(
            || {
                frame.set_instruction(frame.instruction() + 1);
                outcome.is_true()
            },
            Ok,
        );
        Ok(truth? == test.wanted)
    }
    if let Some(passes) = test.on_numbers(frame, left, right) {
        return Ok(passes);
    }
    cold_path();
    general(frame, test, left, right)
}

#[inline(always)]
fn known_truth(value: &Object) -> Option<bool> {
    if value.is(boolean(true)) {
        Some(true)
    } else {
        (value.is(boolean(false)) || value.is_none()).then_some(false)
    }
}

#[inline(always)]
pub fn is_true(frame: Frame, value: Source) -> Fallible<bool> {
    let object = frame.read(value);
    let Some(truth) = known_truth(object).or_else(|| Int::read_small(object).map(|int| int != 0))
    else {
        return frame.take(value).is_true();
    };
    frame.discard(value);
    Ok(truth)
}

#[inline(always)]
pub fn is_none(frame: Frame, value: Source) -> bool {
    let is_none = frame.read(value).is_none();
    frame.discard(value);
    is_none
}

#[inline(always)]
pub fn is(frame: Frame, left: Source, right: Source) -> bool {
    let is_same = frame.read(left).is(frame.read(right));
    frame.discard(left);
    frame.discard(right);
    is_same
}

#[inline(never)]
pub fn contains(frame: Frame, item: Source, container: Source) -> Fallible<bool> {
    let (item, container) = (frame.take(item), frame.take(container));
    let answer = container.contains(&item);
    drop((item, container));
    answer
}

#[inline(always)]
pub fn store_truth(frame: Frame, to: Register, truth: bool) {
    frame.store(to, boolean(truth).owned());
}
