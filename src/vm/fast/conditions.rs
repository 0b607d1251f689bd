//! Comparisons, identity, membership and truth.

use std::cmp::Ordering;
use std::hint::cold_path;

use super::operand::Operand;
use crate::bytecode::Comparison;
use crate::cpython::{Fallible, Int, Object, Ref, Str, boolean, name, version};
use crate::runtime::{Frame, Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::{Fields, Listed, Target};
use crate::vm::transfer::operators::Operator;
use crate::vm::transfer::special_method;

/// A comparison, and the outcome that is asked about.
#[derive(Clone, Copy)]
pub struct Test {
    pub comparison: Comparison,
    pub wanted: bool,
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
            let second = right.small_int(frame)?;
            let passes = self.order(first.value, second.value);
            first.use_up(frame);
            second.use_up(frame);
            return Some(passes);
        }
        cold_path();
        let (first, second) = (left.float(frame)?, right.float(frame)?);
        let passes = self.order(first.value, second.value);
        first.use_up(frame);
        second.use_up(frame);
        Some(passes)
    }

    /// Uses the operands up if the outcome can be told without a call.
    #[inline(never)]
    fn on_plain_values(&self, frame: Frame, left: Source, right: impl Operand) -> Option<bool> {
        let (first, second) = (frame.read(left), right.read(frame));
        let passes = match self.comparison {
            Comparison::Equal => first.plain_equality(second)? == self.wanted,
            Comparison::NotEqual => first.plain_equality(second)? != self.wanted,
            _ if version::COUNTS_C_CALLS_AS_DEPTH => return None,
            _ => self.order(Str::order(first.exactly()?, second.exactly()?), Ordering::Equal),
        };
        frame.discard(left);
        drop(right.take_temporary(frame));
        Some(passes)
    }

    #[inline(always)]
    fn without_call(&self, frame: Frame, left: Source, right: impl Operand) -> Option<bool> {
        self.on_numbers(frame, left, right).or_else(|| self.on_plain_values(frame, left, right))
    }
}

impl Listed for Test {
    fn list(&self, label: &str, fields: &mut Fields<'_>) {
        fields.add(
            label,
            format!("{}{}", if self.wanted { "" } else { "not " }, self.comparison.text()),
        );
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn compare(
        &mut self,
        test: &Test,
        to: Register,
        left: Source,
        right: Source,
    ) -> Fallible {
        let frame = self.frame;
        let Some(outcome) = test.without_call(frame, left, right) else {
            cold_path();
            return self.aside(move |machine| {
                let outcome = machine.compare_any(test, left, right)?;
                outcome.into_iter().for_each(|outcome| frame.store(to, outcome));
                Ok(())
            });
        };
        store_truth(frame, to, outcome);
        Ok(())
    }

    /// A comparison and the conditional jump that follows it.
    #[inline(always)]
    pub(in crate::vm) fn jump_if_passes(
        &mut self,
        test: &Test,
        left: Source,
        right: impl Operand,
        target: Target,
    ) -> Fallible {
        let Some(passes) = test.without_call(self.frame, left, right) else {
            cold_path();
            return self.aside(move |machine| match machine.compare_any(test, left, right)? {
                Some(outcome) => machine.test_comparison(outcome),
                None => Ok(()),
            });
        };
        self.jump_if(passes, target);
        Ok(())
    }

    /// Gives the outcome, or `None` if special methods in VM code take the operation over.
    #[inline(always)]
    fn compare_any(
        &mut self,
        test: &Test,
        left: Source,
        right: impl Operand,
    ) -> Fallible<Option<Ref>> {
        let (first, second) = (left.take(self.frame), right.take(self.frame));
        if let Some(plan) =
            Self::plan_operator(Operator::Comparison(test.comparison), [&first, &second])
        {
            return self.operate(plan, [first, second]).map(|()| None);
        }
        let outcome = first.compare(test.comparison, &second);
        drop((first, second));
        outcome.map(Some)
    }

    #[inline(always)]
    pub(in crate::vm) fn jump_if_true(
        &mut self,
        when: bool,
        value: Source,
        target: Target,
    ) -> Fallible {
        let Some(truth) = plain_truth(self.frame, value) else {
            return self.aside(move |machine| machine.test(machine.frame.take(value)));
        };
        self.jump_if(truth == when, target);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn not(&mut self, to: Register, value: Source) -> Fallible {
        let Some(truth) = plain_truth(self.frame, value) else {
            return self.aside(move |machine| machine.test(machine.frame.take(value)));
        };
        store_truth(self.frame, to, !truth);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn contains(
        &mut self,
        negate: bool,
        to: Register,
        item: Source,
        container: Source,
    ) -> Fallible {
        let Some(answer) = plain_membership(self.frame, item, container) else {
            return self.aside(move |machine| machine.search(item, container));
        };
        store_truth(self.frame, to, answer != negate);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn jump_if_contains(
        &mut self,
        when: bool,
        item: Source,
        container: Source,
        target: Target,
    ) -> Fallible {
        let Some(answer) = plain_membership(self.frame, item, container) else {
            return self.aside(move |machine| machine.search(item, container));
        };
        self.jump_if(answer == when, target);
        Ok(())
    }

    #[inline(always)]
    fn search(&mut self, item: Source, container: Source) -> Fallible {
        let (item, container) = (self.frame.take(item), self.frame.take(container));
        if container.type_of().is_mutable()
            && let Some(method) = special_method(&container, name!("__contains__"))
        {
            return self.call_on(method, [item, container], [1, 0], Purpose::Value);
        }
        if self.wants_understudies()
            && let Some(outcome) = self.divert_search(&item, &container)
        {
            return outcome;
        }
        let answer = container.contains(&item);
        drop((item, container));
        answer.map(|answer| self.decide(answer))
    }
}

/// Uses the operands up if the answer can be had without a call.
#[inline(never)]
fn plain_membership(frame: Frame, item: Source, container: Source) -> Option<bool> {
    let answer = frame.read(container).plain_membership(frame.read(item))?;
    frame.discard(item);
    frame.discard(container);
    Some(answer)
}

/// Uses the operand up if its truth can be told without a call.
#[inline(always)]
fn plain_truth(frame: Frame, value: Source) -> Option<bool> {
    let object = frame.read(value);
    let truth = if object.is(boolean(true)) {
        true
    } else if object.is(boolean(false)) || object.is_none() {
        false
    } else {
        truth_of_others(object)?
    };
    frame.discard(value);
    Some(truth)
}

/// The truth of an int, a container or an object that has no say in it.
#[inline(never)]
pub fn truth_of_others(object: &Object) -> Option<bool> {
    (Int::read(object).map(|int| int != 0))
        .or_else(|| object.plain_length().map(|length| length > 0))
        .or_else(|| object.type_of().is_always_true().then_some(true))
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

#[inline(always)]
pub fn store_truth(frame: Frame, to: Register, truth: bool) {
    frame.store(to, boolean(truth).owned());
}
