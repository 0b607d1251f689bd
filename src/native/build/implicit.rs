//! Implicit calls: the property or special method that an operation such as `a.b` has been seen to call.

use super::binding::{Arguments, Bound};
use super::concluding::{Destination, Releases};
use super::sequel::{Fate, Sequel};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots;
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::native::feedback::{KnownFunction, Route};
use crate::native::helpers::{self, helper};
use crate::runtime::{Continuation, Purpose, Register, Source};
use crate::vm::program::{Action, Binary};

impl Builder {
    #[rustfmt::skip]
    pub(super) fn call_implicitly(&mut self, action: &Action, route: Route, known: &KnownFunction) -> Built {
        use Action::*;
        let store = |to| Fate::Store(self.slot(to));
        let branch = |when, target| Fate::Branch { when, target: self.top().target(target) };
        let of = |source| self.input(source);
        // The operands as they lie on the stack, and the one that goes to each parameter.
        let (operands, order, fate): (_, &[usize], _) = match *action {
            Add { operands } | Subtract { operands } | Multiply { operands } | TrueDivide { operands }
            | FloorDivide { operands } | Remainder { operands } | Action::Binary { operands } => {
                let self::Binary { to, left, right, .. } = operands;
                (vec![of(left), of(right)], &[0, 1], store(to))
            }
            AddInt { operands } | SubtractInt { operands } | MultiplyInt { operands }
            | FloorDivideInt { operands } | RemainderInt { operands } | BinaryInt { operands } => {
                let self::Binary { to, left, right, .. } = operands;
                (vec![of(left), self.known(right)], &[0, 1], store(to))
            }
            Unary { to, value: owner, .. } | LoadAttribute { to, owner, .. } => (vec![of(owner)], &[0], store(to)),
            Compare { to, left, right, .. } | LoadItem { to, container: left, key: right } => (vec![of(left), of(right)], &[0, 1], store(to)),
            LoadItemAt { to, container, key } => (vec![of(container), self.known(key)], &[0, 1], store(to)),
            JumpIf { when, value, target } => (vec![of(value)], &[0], branch(when, target)),
            JumpIfCompare { test, left, right, target } => (vec![of(left), of(right)], &[0, 1], branch(test.wanted, target)),
            JumpIfCompareInt { test, left, right, target } => (vec![of(left), self.known(right)], &[0, 1], branch(test.wanted, target)),
            JumpIfContains { when, item, container, target } => (vec![of(item), of(container)], &[1, 0], branch(when, target)),
            StoreAttribute { owner, value, .. } => (vec![of(value), of(owner)], &[1, 0], Fate::Drop),
            StoreItem { container, key, value } => (vec![of(value), of(container), of(key)], &[1, 2, 0], Fate::Drop),
            ForIter { to, iterator, body, .. } => return self.call_next([to, iterator], self.top().target(body), route, known),
            EnterContext { manager, .. } => return self.enter_context(manager, route, known),
            _ => return Err(Refusal),
        };
        let arguments: Vec<_> = order.iter().map(|&at| operands[at]).collect();
        let (mut bound, purpose) = self.bind_implicitly(&arguments, route, known)?;
        let (first, held) = self.hold(&operands)?;
        for (parameter, &at) in bound.parameters.iter_mut().zip(order) {
            *parameter = self.read(Input::Slot { index: held[at], is_temporary: false })?;
        }
        let may_decline = matches!(purpose, Purpose::Operator(_));
        let sequel = Sequel { held, may_decline, ..self.sequel(fate) };
        self.enter(&bound, &[], Continuation::Implicit(purpose, first), sequel)
    }

    /// The `__next__` of a loop's iterator, which is on the stack already. The loop sees to its end.
    fn call_next(
        &mut self,
        [to, place]: [Register; 2],
        body: usize,
        route: Route,
        known: &KnownFunction,
    ) -> Built {
        require(!self.is_inlining())?;
        self.flush();
        let iterator = self.input(Source::kept(place));
        let (mut bound, purpose) = self.bind_implicitly(&[iterator], route, known)?;
        bound.parameters[0] = self.read(iterator)?;
        let sequel = Sequel { next: body, ..self.storing(to) };
        self.enter(&bound, &[], Continuation::Implicit(purpose, place.plus(1)), sequel)
    }

    /// The bound `__exit__` takes the place of the manager, which moves up.
    fn enter_context(&mut self, place: Register, route: Route, known: &KnownFunction) -> Built {
        let (Route::Context { exit, .. }, false) = (route, COLLECTS_ON_ALLOCATION) else {
            return Err(Refusal);
        };
        let (manager, above) = (self.input(Source::temporary(place)), place.plus(1));
        let (mut bound, purpose) = self.bind_implicitly(&[manager], route, known)?;
        let parts = [self.object_at(exit, "method"), self.object(manager)?];
        let exit = self.call_for_object(helper!(Writes helpers::new_method), &parts);
        let results = [(place, Held::Object(exit, Hold::Owned)), (above, self.read(manager)?)];
        let results = results.map(|(to, held)| (Destination::Slot(self.slot(to)), held));
        self.conclude(&used_up(&[manager]), &results, Releases::Escaping);
        bound.parameters[0] = self.read(self.input(Source::kept(above)))?;
        let sequel = Sequel { held: vec![self.slot(above)], ..self.storing(above) };
        self.enter(&bound, &[], Continuation::Implicit(purpose, above), sequel)
    }

    /// Makes all the guards. The first parameters, which are for the arguments, are left empty.
    fn bind_implicitly(
        &mut self,
        arguments: &[Input],
        route: Route,
        known: &KnownFunction,
    ) -> Built<(Bound, Purpose)> {
        let owner = self.object(arguments[0])?;
        let (function, purpose) = match route {
            Route::Special { versions, function, purpose } => {
                self.guard_version(owner, versions[0]);
                if let Purpose::Operator(_) = purpose {
                    let other = self.object(arguments[1])?;
                    self.guard_version(other, versions[1]);
                }
                (self.object_at(function, "method"), purpose)
            }
            Route::Context { version, enter, .. } => {
                self.guard_version(owner, version);
                (self.object_at(enter, "method"), Purpose::Value)
            }
            Route::Property { versions, property } => {
                let is_known = self.has_any_version(owner, &versions);
                self.guard(is_known);
                let (accessor, purpose) = match arguments {
                    [_] => (spots::WRAPPED, Purpose::Attribute),
                    _ => (spots::PROPERTY_SETTER, Purpose::Value),
                };
                let property = self.object_at(property, "property");
                (self.load_present(property, accessor), purpose)
            }
            _ => return Err(Refusal),
        };
        let placeholders =
            Arguments { positional: vec![Held::Empty; arguments.len()], named: Vec::new() };
        let mut bound = self.bind(Held::Object(function, Hold::Lasting), known, placeholders)?;
        require(bound.collected.positional.is_empty())?;
        self.guard_ahead(&mut bound);
        Ok((bound, purpose))
    }

    /// Puts operands in their places on the stack for the length of the call. Gives the first place,
    /// and all the slots.
    fn hold(&mut self, operands: &[Input]) -> Built<(Register, Vec<usize>)> {
        let code = self.top().unit.code();
        let instruction = self.top().operation().instruction(code);
        let depth = code.stack_depths().ok().and_then(|all| all[instruction]).ok_or(Refusal)?;
        let first = Register::new(code.variable_count() as u32 + depth - operands.len() as u32);
        let held: Vec<_> = (self.slot(first)..).take(operands.len()).collect();
        let places = held.iter().map(|&slot| Destination::Slot(slot));
        let results: Vec<_> = places.zip(self.read_all(operands)?).collect();
        self.conclude(&used_up(operands), &results, Releases::Escaping);
        Ok((first, held))
    }
}
