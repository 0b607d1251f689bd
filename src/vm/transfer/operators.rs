//! Operators and comparisons whose special methods are VM code.
//!
//! One operator may try several methods, as each can give `NotImplemented`. Those that are left are
//! part of the continuation.

use super::special_method;
use crate::bytecode::{BinaryOperator, Comparison};
use crate::cpython::{Fallible, Object, Ref, Str, Type, boolean, name, not_implemented, raise};
use crate::runtime::{Attempts, Function, Purpose, Register};
use crate::vm::dispatch::Machine;
use crate::vm::program::Action;

#[derive(Clone, Copy)]
pub enum Operator {
    Binary(BinaryOperator),
    Comparison(Comparison),
}

/// How to carry out an operator.
pub struct Plan {
    /// The left operand's method, if it comes first and is VM code, as it mostly is.
    first: Option<Ref<Function>>,
    /// Whatever else is to be tried.
    attempts: Attempts,
}

/// The names of the forward, the reflected and the in-place method of each binary operator.
macro_rules! methods {
    ($operator:expr, $($variant:ident $stem:literal)*) => {
        pastey::paste!(match $operator {
            $(BinaryOperator::$variant | BinaryOperator::[<Inplace $variant>] => [
                name!(concat!("__", $stem, "__")),
                name!(concat!("__r", $stem, "__")),
                name!(concat!("__i", $stem, "__")),
            ],)*
        })
    };
}

impl Operator {
    pub fn of(action: &Action) -> Self {
        match (action, action.arithmetic()) {
            (_, Some((operator, _))) => Self::Binary(operator),
            (
                Action::Compare { test, .. }
                | Action::JumpIfCompare { test, .. }
                | Action::JumpIfCompareInt { test, .. },
                _,
            ) => Self::Comparison(test.comparison),
            _ => unreachable!("no other operation has an operator"),
        }
    }

    /// The name of the method that one attempt calls.
    #[inline(always)]
    fn method(self, attempt: Attempts) -> &'static Str {
        use Comparison::*;
        let [forward, reflected, in_place] = match self {
            Self::Binary(operator) => methods!(operator,
                Add "add" Subtract "sub" Multiply "mul" MatrixMultiply "matmul" TrueDivide "truediv"
                FloorDivide "floordiv" Remainder "mod" Power "pow" LeftShift "lshift"
                RightShift "rshift" And "and" Or "or" Xor "xor"
            ),
            Self::Comparison(Less) => [name!("__lt__"), name!("__gt__"), name!("")],
            Self::Comparison(LessOrEqual) => [name!("__le__"), name!("__ge__"), name!("")],
            Self::Comparison(Greater) => [name!("__gt__"), name!("__lt__"), name!("")],
            Self::Comparison(GreaterOrEqual) => [name!("__ge__"), name!("__le__"), name!("")],
            Self::Comparison(Equal) => [name!("__eq__"); 3],
            Self::Comparison(NotEqual) => [name!("__ne__"); 3],
        };
        match attempt {
            Attempts::FORWARD => forward,
            Attempts::IN_PLACE => in_place,
            _ => reflected,
        }
    }

    /// The methods that the host would try, if one of them is VM code and all are plain methods.
    fn plan(self, operands: [&Object; 2]) -> Option<Plan> {
        let [left, right] = operands.map(Object::type_of);
        let is_derived = !left.is(right) && right.is_subclass_of(left);
        let reflected = |class: &Type| class.address_of(self.method(Attempts::REFLECTED));
        let mut attempts = Attempts::FORWARD;
        attempts |= match self {
            Self::Comparison(_) if is_derived => Attempts::REFLECTED_FIRST,
            Self::Binary(_) if left.is(right) => Attempts::empty(),
            Self::Binary(_) if is_derived && reflected(left) != reflected(right) => {
                Attempts::REFLECTED_FIRST
            }
            _ => Attempts::REFLECTED,
        };
        if let Self::Binary(operator) = self {
            attempts.set(Attempts::IN_PLACE, operator == operator.inplace());
            // The host has more to try for these, or more to say when all has failed.
            let is_special = match operator.inplace() {
                BinaryOperator::InplaceAdd => left.joins_or_repeats(),
                BinaryOperator::InplaceMultiply => {
                    left.joins_or_repeats() || right.joins_or_repeats()
                }
                _ => operands[0].is_builtin(),
            };
            if is_special {
                return None;
            }
        }
        let is_forward_first = !attempts.intersects(Attempts::IN_PLACE | Attempts::REFLECTED_FIRST);
        let first = is_forward_first
            .then(|| special_method(operands[0], self.method(Attempts::FORWARD)))
            .flatten();
        let mut has_vm_code = first.is_some();
        attempts.set(Attempts::FORWARD, !has_vm_code);
        for attempt in attempts {
            if let Some(method) = order(attempt, operands)[0].type_of().lookup(self.method(attempt))
            {
                method.type_of().is_method_descriptor().then_some(())?;
                has_vm_code |= method.exactly::<Function>().is_some();
            }
        }
        has_vm_code.then_some(Plan { first, attempts })
    }

    /// The outcome when every method has given `NotImplemented`.
    fn last_resort(self, [left, right]: [&Object; 2]) -> Fallible<Ref> {
        let classes = || format!("'{:.100}' and '{:.100}'", left.type_name(), right.type_name());
        let symbol = match self {
            Self::Comparison(Comparison::Equal) => return Ok(boolean(left.is(right)).owned()),
            Self::Comparison(Comparison::NotEqual) => return Ok(boolean(!left.is(right)).owned()),
            Self::Comparison(order) => {
                let (symbol, classes) = (order.text(), classes());
                return Err(raise!(
                    TypeError,
                    "'{symbol}' not supported between instances of {classes}"
                ));
            }
            Self::Binary(BinaryOperator::Power) => "** or pow()",
            Self::Binary(operator) => operator.text(),
        };
        Err(raise!(TypeError, "unsupported operand type(s) for {symbol}: {}", classes()))
    }
}

/// The left operand's method and the attempts that come after it, if it is first and is VM code.
pub fn first_attempt(
    operator: Operator,
    operands: [&Object; 2],
) -> Option<(Ref<Function>, Attempts)> {
    Machine::plan_operator(operator, operands).and_then(|plan| Some((plan.first?, plan.attempts)))
}

/// The operands as one attempt's method is given them.
fn order(attempt: Attempts, [left, right]: [&Object; 2]) -> [&Object; 2] {
    let is_reflected = attempt.intersects(Attempts::REFLECTED | Attempts::REFLECTED_FIRST);
    if is_reflected { [right, left] } else { [left, right] }
}

impl Machine<'_> {
    /// The methods to try for the running operator, unless all can be left to the host.
    #[inline(always)]
    pub(in crate::vm) fn plan_operator(operator: Operator, operands: [&Object; 2]) -> Option<Plan> {
        let [left, right] = operands.map(Object::type_of);
        let is_own = |class: &Type| {
            class.is_mutable()
                && (matches!(operator, Operator::Binary(_)) || !class.compares_by_identity())
        };
        (is_own(left) || is_own(right)).then(|| operator.plan(operands))?
    }

    #[inline(always)]
    pub(in crate::vm) fn operate(&mut self, plan: Plan, operands: [Ref; 2]) -> Fallible {
        let Plan { first, attempts } = plan;
        match first {
            Some(method) => self.call_on(method, operands, [0, 1], Purpose::Operator(attempts)),
            None => self.after_attempt(attempts, self.hold(operands)?, not_implemented().owned()),
        }
    }

    /// Goes on with the running operator, given the last method's result and those that are left.
    #[inline(never)]
    pub(super) fn after_attempt(
        &mut self,
        mut attempts: Attempts,
        held: Register,
        mut result: Ref,
    ) -> Fallible {
        let operands = [self.held(held, 0), self.held(held, 1)];
        while result.is(not_implemented()) {
            let operator = Operator::of(&self.at.operation().action);
            let Some(attempt) = attempts.iter().next() else {
                return self.conclude(held, operator.last_resort(operands)?);
            };
            attempts.remove(attempt);
            let arguments @ [receiver, other] = order(attempt, operands);
            let Some(method) = receiver.type_of().lookup(operator.method(attempt)) else {
                continue;
            };
            result = match method.into_exactly() {
                Ok(method) => {
                    let purpose = Purpose::Operator(attempts);
                    return self.call_implicitly(method, &arguments, purpose, held);
                }
                Err(plain) if plain.type_of().is_method_descriptor() => plain.call(&arguments),
                Err(unusual) => unusual.bind(Some(receiver), receiver.type_of())?.call(&[other]),
            }?;
        }
        self.conclude(held, result)
    }
}
