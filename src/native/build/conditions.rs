//! Comparisons, identity, membership and truth.

use super::concluding::{Destination, Releases};
use super::state::{Held, Input, used_up};
use super::{Builder, Built};
use crate::bytecode::Comparison;
use crate::cpython::spots::SIZE;
use crate::cpython::{boolean, none};
use crate::native::escaping;
use crate::native::feedback::{Feedback, Kinds};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::vm::fast::Test;

/// What becomes of a truth.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// A slot gets `True` if the truth is `when`.
    Keep { to: usize, when: bool },
    /// There is a jump if the truth is `when`.
    Branch { when: bool, target: usize },
}

impl Builder {
    pub(super) fn decide(&mut self, inputs: &[Input], truth: Value, outcome: Outcome) -> Built {
        match outcome {
            Outcome::Keep { to, when } => {
                let result = (Destination::Slot(to), self.boolean(truth, when));
                self.conclude(&used_up(inputs), &[result], Releases::AsSeen);
                Ok(())
            }
            Outcome::Branch { when, target } => {
                self.conclude(&used_up(inputs), &[], Releases::AsSeen);
                self.branch(truth, when, target)
            }
        }
    }

    pub(super) fn branch(&mut self, truth: Value, when: bool, target: usize) -> Built {
        let next = self.top().current + 1;
        let [then, otherwise] = if when { [target, next] } else { [next, target] };
        self.fork(truth, |this| this.go(then))?;
        self.go(otherwise)
    }

    /// The truth that an object was made from, and whether the object is `True` when that holds.
    fn truth_behind(&self, object: Value) -> Option<(Value, bool)> {
        let node = &self.graph[object];
        let (Kind::Select, &[truth, then, _]) = (node.kind, &*node.operands) else { return None };
        let Kind::Constant(_, label @ ("True" | "False")) = self.graph[then].kind else {
            return None;
        };
        Some((truth, label == "True"))
    }

    /// The truth of an object that must be `True` or `False`, or with `or_none` also `None`.
    pub(super) fn truth_of_singleton(&mut self, object: Value, or_none: bool) -> Value {
        if let Some((truth, is_same)) = self.truth_behind(object) {
            let no = self.constant(Type::Truth, 0, "");
            return if is_same { truth } else { self.relate(Relation::Equal, truth, no) };
        }
        let is_bool = self.has_class(object, boolean(true).type_of());
        let is_none = self.is_address(object, none().address(), "None");
        let is_expected =
            if or_none { self.compute(Computation::Or, is_bool, is_none) } else { is_bool };
        self.guard(is_expected);
        self.is_address(object, boolean(true).address(), "True")
    }

    pub(super) fn test(&mut self, input: Input, outcome: Outcome, feedback: &Feedback) -> Built {
        let kinds = feedback.seen.kinds[0];
        if Kinds::NUMBER.contains(kinds) {
            return self.with_number(input, kinds, &|this, number| {
                let zero = if this.is_int(number) { this.int(0) } else { this.float(0.0) };
                let truth = this.relate(Relation::NotEqual, number, zero);
                this.decide(&[input], truth, outcome)
            });
        }
        let object = self.object(input)?;
        let truth = if (Kinds::BOOL | Kinds::NONE).contains(kinds) {
            let truth = self.truth_of_singleton(object, kinds.contains(Kinds::NONE));
            self.mark_inert(input);
            truth
        } else if let Ok(class) = Self::sequence_class(kinds) {
            self.guard_class(object, class);
            let size = self.load(object, SIZE);
            self.relate_to(Relation::NotEqual, size, 0)
        } else if feedback.is_mostly_plain() {
            self.call_for_truth(helper!(Reads helpers::truth), &[object])
        } else {
            return self.test_foreign(helper!(Escapes escaping::is_true), &[input], outcome, kinds);
        };
        self.decide(&[input], truth, outcome)
    }

    pub(super) fn order(&mut self, relation: Relation, mut numbers: [Value; 2]) -> Value {
        if !numbers.iter().all(|&number| self.is_int(number)) {
            numbers = numbers.map(|number| self.convert_exactly(number));
        }
        self.relate(relation, numbers[0], numbers[1])
    }

    pub(super) fn compare(
        &mut self,
        test: Test,
        inputs: [Input; 2],
        outcome: Outcome,
        feedback: &Feedback,
    ) -> Built {
        let relation = match test.comparison {
            Comparison::Less => Relation::Less,
            Comparison::LessOrEqual => Relation::LessOrEqual,
            Comparison::Equal => Relation::Equal,
            Comparison::NotEqual => Relation::NotEqual,
            Comparison::Greater => Relation::Greater,
            Comparison::GreaterOrEqual => Relation::GreaterOrEqual,
        };
        let kinds = feedback.seen.kinds;
        if Kinds::NUMBER.contains(kinds[0] | kinds[1]) {
            return self.with_numbers(inputs, kinds, &|this, numbers| {
                let truth = this.order(relation, numbers);
                this.decide(&inputs, truth, outcome)
            });
        }
        let is_ordering = !matches!(relation, Relation::Equal | Relation::NotEqual);
        if is_ordering && kinds == [Kinds::STR; 2] {
            let truth = self.order_texts(relation, inputs)?;
            return self.decide(&inputs, truth, outcome);
        } else if is_ordering || !feedback.is_mostly_plain() {
            return self.compare_foreign(test.comparison, inputs, outcome, kinds);
        }
        let objects = [self.object(inputs[0])?, self.object(inputs[1])?];
        let answer = self.call_for_int(helper!(Reads helpers::equality), &objects);
        let truth = self.relate_to(relation, answer, 1);
        self.decide(&inputs, truth, outcome)
    }

    pub(super) fn is(&mut self, inputs: [Input; 2], outcome: Outcome) -> Built {
        let truth = match (self.read(inputs[0])?, inputs[1]) {
            (Held::Number(_), Input::Constant(other)) if other.is_none() => {
                self.constant(Type::Truth, 0, "")
            }
            _ => {
                let (left, right) = (self.object(inputs[0])?, self.object(inputs[1])?);
                self.relate(Relation::Equal, left, right)
            }
        };
        self.decide(&inputs, truth, outcome)
    }

    pub(super) fn contains(
        &mut self,
        inputs: [Input; 2],
        outcome: Outcome,
        feedback: &Feedback,
    ) -> Built {
        if !feedback.is_mostly_plain() {
            let search = helper!(Escapes escaping::contains);
            return self.test_foreign(search, &inputs, outcome, feedback.seen.kinds[0]);
        }
        let (item, container) = (self.object(inputs[0])?, self.object(inputs[1])?);
        let truth = self.call_for_truth(helper!(Reads helpers::membership), &[container, item]);
        self.decide(&inputs, truth, outcome)
    }
}
