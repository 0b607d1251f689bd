//! Calling the host from native code. That is an escape, but a lighter one than a performer's.

use super::state::{Held, Hold, Input};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{LOCALS, Spot};
use crate::cpython::version::{CAN_UNBIND_VARIABLES, LENDS_VARIABLES};
use crate::cpython::{Class, Type as HostType, memory_traced_address};
use crate::native::escaping;
use crate::native::feedback::StaticClass;
use crate::native::helpers::{Helper, helper};
use crate::native::ir::{Computation, End, Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::CallSite;
use crate::vm::gates::Context;

impl Builder {
    /// Takes an operand as an owned reference, for an operation that has made all its guards.
    pub(super) fn take(&mut self, input: Input) -> Built<Value> {
        let (held, Input::Slot { index, is_temporary: true }) = (self.read(input)?, input) else {
            let held = self.read(input)?;
            return Ok(self.own(held));
        };
        self.own_borrowers(&[index], |hold| hold == Hold::Slot(index));
        (self.held(index) == Held::Resident).then(|| self.empty_slot(index));
        self.state.set(index, Held::Empty);
        Ok(match held {
            Held::Object(object, Hold::Slot(root)) if root == index => object,
            _ => self.own(held),
        })
    }

    /// Makes the frame whole around a call, which owns the operands that `is_lent` does not pick.
    /// They are released in their order, and the frame is left if the call gives null.
    pub(super) fn escape(
        &mut self,
        inputs: &[Input],
        is_lent: impl Fn(&Self, Input) -> bool,
        call: impl FnOnce(&mut Self, &[Value]) -> Value,
    ) -> Built<Value> {
        require(!self.is_inlining())?;
        let (mut objects, mut owned) = (Vec::new(), Vec::new());
        for &input in inputs {
            let is_counted = !is_lent(self, input)
                && !matches!(self.read(input)?, Held::Object(_, Hold::Immortal));
            let object = if is_counted { self.take(input)? } else { self.object(input)? };
            if let (false, Input::Slot { index, is_temporary: true }) = (is_counted, input) {
                self.state.set(index, Held::Empty);
            }
            objects.push(object);
            owned.extend(is_counted.then_some((object, false)));
        }
        self.flush();
        self.set_position();
        let result = call(self, &objects);
        self.forget_variables();
        self.release_all(owned, true);
        let has_failed = self.relate_to(Relation::Equal, result, 0);
        self.leave_if(has_failed, helper!(Reads Context::fail), &[])?;
        Ok(result)
    }

    /// Has a helper, which is given the context, the frame and these, say how the loop goes on.
    pub(super) fn leave_if(&mut self, truth: Value, helper: Helper, more: &[Value]) -> Built {
        self.fork_rarely(truth, |this| {
            this.flush();
            let arguments: Vec<_> =
                [this.context, this.frame].iter().chain(more).copied().collect();
            let status = this.call(helper, Type::Word, &arguments);
            this.end(End::Return(status));
            Ok(())
        })
    }

    /// Whether the host's code has brought work, a tool or a memory tracer.
    pub(super) fn is_disturbed(&mut self) -> Value {
        let (wants_attention, traced) = (
            self.attention(Relation::NotEqual),
            self.address(memory_traced_address(), "is traced"),
        );
        let mut other = self.load(traced, Spot::new("flag", 0, 1));
        if CAN_UNBIND_VARIABLES {
            let locals = self.load(self.frame, LOCALS);
            other = self.compute(Computation::Or, other, locals);
        }
        let other = self.relate_to(Relation::NotEqual, other, 0);
        self.compute(Computation::Or, wants_attention, other)
    }

    /// Goes on at an operation, after an escape that has no poll.
    pub(super) fn notice_tools(&mut self, next: usize) -> Built {
        let before = self.top().program.at(next as u32).preceding().address().addr();
        let (is_disturbed, more) =
            (self.is_disturbed(), [self.cursor(), self.address(before, "operation")]);
        self.leave_if(is_disturbed, helper!(Escapes Context::notice_tools), &more)?;
        self.go(next)
    }

    /// The same, with an owned result for a register.
    pub(super) fn go_on_with(&mut self, to: Register, result: Value) -> Built {
        self.keep(to, result);
        self.notice_tools(self.top().current + 1)
    }

    /// The inputs are the value and the instance.
    pub(super) fn store_in_own_dict(
        &mut self,
        inputs: [Input; 2],
        dict: Value,
        name: Value,
    ) -> Built {
        let store = |this: &mut Self, objects: &[Value]| {
            this.call(
                helper!(Escapes escaping::set_in_own_dict),
                Type::Word,
                &[objects[0], dict, name],
            )
        };
        self.escape(&inputs, |_, _| false, store)?;
        self.notice_tools(self.top().current + 1)
    }

    /// The first input is the callable, which has been of this class.
    pub(super) fn call_foreign(
        &mut self,
        to: Register,
        site: &CallSite,
        inputs: &[Input],
        class: Option<StaticClass>,
    ) -> Built {
        let callable = self.object(inputs[0])?;
        let (StaticClass(class), own) = (class.ok_or(Refusal)?, self.class_of(callable));
        let is_same = self.is_address(own, class.address(), class.static_name());
        self.guard(is_same);
        if class.is_subclass_of(HostType::class()) {
            self.guard_immutable(callable);
        }
        self.call_through_c(to, site, inputs)
    }

    /// The first input is the callable, whose guards have been made.
    pub(super) fn call_through_c(
        &mut self,
        to: Register,
        site: &CallSite,
        inputs: &[Input],
    ) -> Built {
        // Where the host lends a variable's value, a copy of it must not have been counted.
        let is_borrowed = |this: &Self, index| matches!(this.held(index), Held::Object(_, Hold::Slot(root)) if this.is_own_variable(root));
        let loans: Vec<_> = site.loans.iter().map(|&(place, _)| self.slot(place)).collect();
        require(
            loans.iter().all(|&slot| self.held(slot) == Held::Empty || is_borrowed(self, slot)),
        )?;
        let is_lent = |_: &Self, input| match input {
            Input::Slot { index, is_temporary: true } => loans.contains(&index),
            _ => LENDS_VARIABLES,
        };
        let in_order: Vec<_> = inputs[1..].iter().chain(&inputs[..1]).copied().collect();
        let result = self.escape(&in_order, is_lent, |this, objects| {
            let (&callable, values) = objects.split_last().expect("there is a callable");
            let keywords =
                this.address(site.keywords().map_or(0, |names| names.address()), "keywords");
            let [values, count] = this.line_up(values);
            this.call(
                helper!(Escapes escaping::call_foreign),
                Type::Object,
                &[this.frame, callable, values, count, keywords],
            )
        })?;
        let (is_disturbed, at) = (self.is_disturbed(), self.cursor());
        self.leave_if(is_disturbed, helper!(Escapes Context::finish_call), &[at, result])?;
        self.keep(to, result);
        Ok(())
    }
}
