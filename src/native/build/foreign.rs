//! Operations on *foreign* operands: those of immutable classes, which have no methods in VM code.
//!
//! The host carries them out, as it would for the loop.

use super::conditions::Outcome;
use super::state::{Held, Hold, Input};
use super::{Builder, Built, require};
use crate::bytecode::{BinaryOperator, Comparison};
use crate::cpython::{Class, Str, boolean};
use crate::native::escaping;
use crate::native::feedback::Kinds;
use crate::native::helpers::{Helper, helper};
use crate::native::ir::{Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::gates::Context;

impl Builder {
    fn guard_foreign(&mut self, input: Input, kinds: Kinds) -> Built {
        require(!self.is_inlining() && !kinds.contains(Kinds::INSTANCE))?;
        if matches!(input, Input::Slot { .. }) {
            let object = self.object(input)?;
            let class = self.class_of(object);
            self.guard_immutable(class);
        }
        Ok(())
    }

    /// The helper is given the operands, in the order of their release, and then `more`.
    fn ask_host(&mut self, helper: Helper, inputs: &[Input], more: Option<u32>) -> Built<Value> {
        let call = |this: &mut Self, objects: &[Value]| {
            let more = more.map(|number| this.word(number.into()));
            let arguments: Vec<_> = objects.iter().copied().chain(more).collect();
            this.call(helper, Type::Object, &arguments)
        };
        self.escape(inputs, |_, _| false, call)
    }

    /// Tools are noticed on each way, as the host's code may have brought one.
    fn branch_or_keep(&mut self, truth: Value, outcome: Outcome) -> Built {
        match outcome {
            Outcome::Keep { to, when } => {
                let result = self.boolean(truth, when);
                self.keep_in(to, result);
            }
            Outcome::Branch { when, target } => {
                let when = self.constant(Type::Truth, when.into(), "");
                let jumps = self.relate(Relation::Equal, truth, when);
                self.fork(jumps, |this| this.notice_tools(target))?;
            }
        }
        self.notice_tools(self.top().current + 1)
    }

    pub(super) fn iterate(&mut self, to: Register, iterable: Input, kinds: Kinds) -> Built {
        self.guard_foreign(iterable, kinds)?;
        let iterator = self.ask_host(helper!(Escapes escaping::iterate), &[iterable], None)?;
        self.go_on_with(to, iterator)
    }

    pub(super) fn load_slice(
        &mut self,
        to: Register,
        [container, start, stop]: [Input; 3],
        kinds: Kinds,
    ) -> Built {
        self.guard_foreign(container, kinds)?;
        let part =
            self.ask_host(helper!(Escapes escaping::slice), &[stop, start, container], None)?;
        self.go_on_with(to, part)
    }

    pub(super) fn load_foreign_item(
        &mut self,
        to: Register,
        inputs: [Input; 2],
        kinds: Kinds,
    ) -> Built {
        self.guard_foreign(inputs[0], kinds)?;
        let item = self.ask_host(helper!(Escapes escaping::item), &inputs, None)?;
        self.go_on_with(to, item)
    }

    pub(super) fn store_foreign_item(
        &mut self,
        [container, key, value]: [Input; 3],
        kinds: Kinds,
    ) -> Built {
        self.guard_foreign(container, kinds)?;
        self.ask_host(helper!(Escapes escaping::set_item), &[value, container, key], None)?;
        self.notice_tools(self.top().current + 1)
    }

    pub(super) fn operate_on_foreign(
        &mut self,
        operator: BinaryOperator,
        to: Register,
        inputs: [Input; 2],
        kinds: [Kinds; 2],
    ) -> Built {
        (0..2).try_for_each(|at| self.guard_foreign(inputs[at], kinds[at]))?;
        if operator.inplace() == BinaryOperator::InplaceAdd {
            // The host's operator would copy a string that the loop can grow in place.
            require(!kinds[0].contains(Kinds::STR))?;
            let left = self.object(inputs[0])?;
            let class = self.class_of(left);
            let is_other = self.differs(class, Str::class().address(), "str");
            self.guard(is_other);
        }
        let result =
            self.ask_host(helper!(Escapes escaping::operate), &inputs, Some(operator.into()))?;
        self.go_on_with(to, result)
    }

    pub(super) fn compare_foreign(
        &mut self,
        comparison: Comparison,
        inputs: [Input; 2],
        outcome: Outcome,
        kinds: [Kinds; 2],
    ) -> Built {
        (0..2).try_for_each(|at| self.guard_foreign(inputs[at], kinds[at]))?;
        let result =
            self.ask_host(helper!(Escapes escaping::compare), &inputs, Some(comparison.into()))?;
        if let Outcome::Keep { to, .. } = outcome {
            self.keep_in(to, Held::Object(result, Hold::Owned));
            return self.notice_tools(self.top().current + 1);
        }
        let (class, at) = (self.class_of(result), self.cursor());
        let is_other = self.differs(class, boolean(true).type_of().address(), "bool");
        self.leave_if(is_other, helper!(Escapes Context::finish_comparison), &[at, result])?;
        self.release_all([(result, false)], false);
        let truth = self.is_address(result, boolean(true).address(), "True");
        self.branch_or_keep(truth, outcome)
    }

    /// The helper gives `True` or `False`, uncounted. It asks the last operand, which has these kinds.
    pub(super) fn test_foreign(
        &mut self,
        helper: Helper,
        inputs: &[Input],
        outcome: Outcome,
        kinds: Kinds,
    ) -> Built {
        self.guard_foreign(inputs[inputs.len() - 1], kinds)?;
        let answer = self.ask_host(helper, inputs, None)?;
        let truth = self.is_address(answer, boolean(true).address(), "True");
        self.branch_or_keep(truth, outcome)
    }
}
