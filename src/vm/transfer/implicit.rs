//! Implicit calls: the properties and special methods that an instruction such as `a.b` sets off.
//!
//! If the method is VM code, its frame is entered as for any call. The instruction's operands are
//! *held* meanwhile in their places on the stack, and so live as long as they would in the host.

use super::calls::entry_of;
use crate::bytecode::Comparison;
use crate::cpython::{
    Arguments, Fallible, Int, Object, Raised, Ref, Str, boolean, name, not_implemented, raise,
    version,
};
use crate::runtime::{Continuation, Function, Link, NewFrame, Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::Action;

/// An object's special method, if that is a VM function.
#[inline(always)]
pub fn special_method(object: &Object, name: &Str) -> Option<Ref<Function>> {
    let class = Some(object.type_of()).filter(|class| class.is_mutable())?;
    class.lookup_exactly(name)
}

impl Machine<'_> {
    /// Puts the last operands of the running instruction in their places, and gives the first place.
    #[inline(always)]
    pub(super) fn hold<const COUNT: usize>(&self, operands: [Ref; COUNT]) -> Fallible<Register> {
        let (frame, code) = (self.frame, self.frame.code());
        let depth = code.stack_depths()?[frame.instruction() as usize].unwrap_or(0);
        let first = Register::new(code.variable_count() as u32 + depth - COUNT as u32);
        frame.slots(first, COUNT).iter().zip(operands).for_each(|(slot, value)| slot.fill(value));
        Ok(first)
    }

    #[inline(always)]
    pub(super) fn held<'a>(&self, first: Register, index: u32) -> &'a Object {
        self.frame.read(Source::kept(first.plus(index)))
    }

    /// Holds the operands, and calls `method` with those that `order` picks.
    #[inline(always)]
    pub(in crate::vm) fn call_on<const COUNT: usize, const PASSED: usize>(
        &mut self,
        method: Ref<Function>,
        operands: [Ref; COUNT],
        order: [u32; PASSED],
        purpose: Purpose,
    ) -> Fallible {
        let held = self.hold(operands)?;
        self.call_implicitly(method, &order.map(|index| self.held(held, index)), purpose, held)
    }

    #[inline(never)]
    pub(super) fn call_implicitly(
        &mut self,
        method: Ref<Function>,
        arguments: &[&Object],
        purpose: Purpose,
        held: Register,
    ) -> Fallible {
        let (callee, arguments) = (NewFrame::new(method)?, Arguments::new(arguments));
        self.meter.map_or(Ok(()), |meter| meter.announce_call(*callee, false, arguments))?;
        callee.bind(arguments)?;
        let entry = entry_of(&callee, self.thread, self.form())?;
        if let Some(meter) = self.meter {
            self.leave_block(meter);
        }
        self.enter(callee, entry, Link::Caller(Continuation::Implicit(purpose, held)));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn finish_implicit(
        &mut self,
        purpose: Purpose,
        held: Register,
        result: Ref,
    ) -> Fallible {
        let truth = match purpose {
            Purpose::Operator(attempts) if result.is(not_implemented()) => {
                return self.after_attempt(attempts, held, result);
            }
            Purpose::Operand => {
                self.frame.store(held, result);
                self.at = self.at.preceding();
                return Ok(());
            }
            Purpose::Truth if result.is(boolean(true)) => Ok(true),
            Purpose::Truth if result.is(boolean(false)) => Ok(false),
            Purpose::Truth => Err(not_a_bool(self.held(held, 0), result)),
            Purpose::Length => is_nonzero_length(result),
            Purpose::Iterator if !result.is_iterator() => {
                Err(not_an_iterator(self.held(held, 0), result))
            }
            _ => return self.conclude(held, result),
        };
        self.release_held(held);
        truth.map(|truth| self.decide(truth))
    }

    /// Is told of an exception that has ended an implicit call, and gives it back unless that
    /// finishes the instruction.
    pub(super) fn fail_implicit(&mut self, purpose: Purpose, held: Register) -> Fallible {
        let raised = match purpose {
            Purpose::Item if matches!(self.at.operation().action, Action::Send { .. }) => {
                self.frame.store(held, self.swallow_stop(Raised)?);
                self.leave_loop();
                return Ok(());
            }
            Purpose::Item => return self.end_loop(),
            Purpose::Attribute => {
                let name = self.frame.code().name_at(self.frame.decode().name_index().unwrap_or(0));
                Raised.while_reading(self.held(held, 0), name)
            }
            _ => Raised,
        };
        self.release_held(held);
        Err(raised)
    }

    #[inline(always)]
    fn release_held(&self, first: Register) {
        let below = first.index() as usize - self.frame.code().variable_count();
        let held = self.frame.stack()[below..].iter().map_while(|slot| slot.take());
        held.for_each(drop);
    }

    /// Finishes the running operation, given the value of its instruction.
    #[inline(always)]
    pub(super) fn conclude(&mut self, held: Register, value: Ref) -> Fallible {
        let action = &self.at.operation().action;
        if let Action::Contains { .. } | Action::JumpIfContains { .. } = action {
            // The host tests the answer before it lets go of the operands.
            let truth = value.is_true();
            drop(value);
            self.release_held(held);
            return truth.map(|truth| self.decide(truth));
        } else if let Action::StoreAttribute { .. } | Action::StoreItem { .. } = action {
            drop(value);
            self.release_held(held);
            return Ok(());
        }
        self.release_held(held);
        match (action, action.destination()) {
            (_, Some(to)) => self.frame.store(to, value),
            (Action::JumpIfCompare { .. } | Action::JumpIfCompareInt { .. }, _) => {
                return self.test_comparison(value);
            }
            _ => {}
        }
        match *action {
            Action::ForIter { body, .. } => self.jump(body),
            Action::Intercept { .. } => self.at = self.at.following(),
            _ => {}
        }
        Ok(())
    }

    /// Goes on to the jump that the running comparison is fused with.
    #[inline(always)]
    pub(in crate::vm) fn test_comparison(&mut self, outcome: Ref) -> Fallible {
        if outcome.is(boolean(true)) || outcome.is(boolean(false)) {
            self.decide(outcome.is(boolean(true)));
            return Ok(());
        }
        self.frame.set_instruction(self.frame.instruction() + 1);
        self.test(outcome)
    }

    /// Finishes the running operation, given the value whose truth it goes by.
    #[inline(always)]
    pub(in crate::vm) fn test(&mut self, value: Ref) -> Fallible {
        let class = value.type_of();
        if class.is_mutable() && class.decides_truth() {
            let (method, purpose) = match class.lookup(name!("__bool__")) {
                Some(method) => (Some(method), Purpose::Truth),
                None => (class.lookup(name!("__len__")), Purpose::Length),
            };
            if let Some(Ok(method)) = method.map(Ref::into_exactly) {
                return self.call_on(method, [value], [0], purpose);
            }
        }
        let truth = value.is_true();
        drop(value);
        truth.map(|truth| self.decide(truth))
    }

    /// Finishes the running operation, given the truth that it goes by.
    #[inline(always)]
    pub(in crate::vm) fn decide(&mut self, truth: bool) {
        match self.at.operation().action {
            Action::JumpIf { when, target, .. } | Action::JumpIfContains { when, target, .. } => {
                self.jump_if(truth == when, target)
            }
            Action::JumpIfCompare { test, target, .. }
            | Action::JumpIfCompareInt { test, target, .. } => {
                self.jump_if(truth == test.wanted, target)
            }
            Action::Not { to, .. } => self.frame.store(to, boolean(!truth).owned()),
            Action::Contains { negate, to, .. } => {
                self.frame.store(to, boolean(truth != negate).owned())
            }
            _ => unreachable!("no other operation tests a value"),
        }
    }
}

fn is_nonzero_length(result: Ref) -> Fallible<bool> {
    if let Some(length @ 0..) = Int::read(&result) {
        return Ok(length > 0);
    }
    let length = result.index()?;
    let zero = Int::make(0)?;
    if length.compare(Comparison::Less, &zero)?.is_true()? {
        return Err(raise!(ValueError, "__len__() should return >= 0"));
    }
    Ok(length.to_size()? > 0)
}

#[cold]
fn not_a_bool(tested: &Object, result: Ref) -> Raised {
    match version::NAMES_BAD_SPECIAL_METHOD {
        true => must_return(tested, "__bool__", "a bool", &result),
        false => raise!(TypeError, "__bool__ should return bool, returned {}", result.type_name()),
    }
}

#[cold]
fn not_an_iterator(iterable: &Object, result: Ref) -> Raised {
    match version::NAMES_BAD_SPECIAL_METHOD {
        true => must_return(iterable, "__iter__", "an iterator", &result),
        false => {
            raise!(TypeError, "iter() returned non-iterator of type '{:.100}'", result.type_name())
        }
    }
}

fn must_return(owner: &Object, method: &str, wanted: &str, result: &Object) -> Raised {
    match owner.type_of().full_name().and_then(|owner| Ok((owner, result.type_of().full_name()?))) {
        Ok((owner, got)) => raise!(TypeError, "{owner}.{method}() must return {wanted}, not {got}"),
        Err(raised) => raised,
    }
}
