//! Concluding an operation: giving up its operands, and putting its results in their places.
//!
//! Giving up a reference may run a finalizer. Where that has been seen, the frame is made whole and
//! it counts as an escape. Elsewhere a last guard bets that it is harmless, and nothing is forgotten.

use super::nodes::CONSTANT;
use super::state::{Held, Hold, Input, used_up};
use super::{Activation, Builder, Built};
use crate::cpython::none;
use crate::cpython::spots::{POSITION, Spot};
use crate::native::feedback::Signs;
use crate::native::ir::{Kind, Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::program::Action;

/// Where a result goes.
#[derive(Clone, Copy)]
pub enum Destination {
    Slot(usize),
    /// A field of an object, and what is in it unless that is known to be nothing.
    Field {
        /// The object, unless it is new and so cannot go with the operands.
        owner: Option<Value>,
        base: Value,
        spot: Spot,
        old: Option<Value>,
    },
}

impl Destination {
    /// An empty field of something that has just been made.
    pub fn new_field(base: Value, spot: Spot) -> Self {
        Self::Field { owner: None, base, spot, old: None }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Releases {
    /// Whichever of the two others suits the feedback.
    AsSeen,
    Guarded,
    /// For an operation that has had effects already, and so can have no more guards.
    Escaping,
}

/// What is left to do of an operation that has made all its guards.
pub struct Conclusion {
    vacated: Vec<usize>,
    /// The references that go with them, each with whether it may be null.
    doomed: Vec<(Value, bool)>,
    /// The slots whose references pass to a result.
    stolen: Vec<usize>,
    /// Whether a borrow from an object may end.
    disturbs_heap: bool,
    escapes: bool,
}

impl Builder {
    /// The usual conclusion, with one result for a register.
    pub(super) fn give(&mut self, inputs: &[Input], to: Register, result: Held) {
        self.conclude(
            &used_up(inputs),
            &[(Destination::Slot(self.slot(to)), result)],
            Releases::AsSeen,
        );
    }

    pub(super) fn conclude(
        &mut self,
        used: &[usize],
        results: &[(Destination, Held)],
        releases: Releases,
    ) {
        self.conclude_with(used, results, releases, |_| {});
    }

    /// `effect` comes after the last guard, and before anything that may escape. A result that is
    /// owned must not come before a guard, as the exit would not know of it.
    pub(super) fn conclude_with(
        &mut self,
        used: &[usize],
        results: &[(Destination, Held)],
        releases: Releases,
        effect: impl FnOnce(&mut Self),
    ) {
        if let &[(destination, Held::Number(number))] = results
            && releases != Releases::Escaping
            && self.overwrite(used, destination, number)
        {
            let conclusion = self.prepare(used, &[], Releases::Guarded);
            effect(self);
            return self.commit(conclusion, &[]);
        }
        let conclusion = self.prepare(used, results, releases);
        effect(self);
        self.commit(conclusion, results);
    }

    /// For a store in an object. The old value's finalizer may drop what the object was read from,
    /// and the host keeps it alive until the store is over.
    pub(super) fn hold_through_store(&mut self, owner: Input) {
        if let Input::Slot { index, .. } = owner
            && matches!(self.held(index), Held::Object(_, Hold::Heap | Hold::Lasting))
            && self.feedback().seen.signs.contains(Signs::FREES)
            && !self.is_inlining()
        {
            self.own_slot(index);
        }
    }

    /// Stores a new number where it may be able to reuse the object of the old one.
    fn overwrite(&mut self, used: &[usize], destination: Destination, number: Value) -> bool {
        let is_simple = !self.feedback().seen.signs.contains(Signs::FREES)
            && self.state.box_of(number).is_none()
            && used.iter().all(|&slot| !self.owns(slot) || self.is_inert(slot));
        let (base, spot, old, hold) = match destination {
            _ if !is_simple => return false,
            Destination::Slot(slot)
                if self.is_own_variable(slot) && self.held(slot) == Held::Resident =>
            {
                (self.frame, Self::spot_of(slot), self.load_slot(slot), Hold::Slot(slot))
            }
            Destination::Field { base, spot, old: Some(old), .. } => (base, spot, old, Hold::Heap),
            _ => return false,
        };
        self.own_borrowers(used, |ending| ending == hold || ending == Hold::Heap);
        let object = self.add_guarded(Kind::Overwrite(spot), Type::Object, &[base, old, number]);
        self.give_object(number, object, hold);
        true
    }

    fn owns(&self, slot: usize) -> bool {
        matches!(self.held(slot), Held::Resident | Held::Object(_, Hold::Owned))
    }

    fn is_inert(&self, slot: usize) -> bool {
        self.state.inert.contains(&slot)
            || matches!(self.held(slot), Held::Object(object, _) if self.graph[object].kind == Kind::Box)
    }

    /// Makes the last guard. Only the ownership of `results` matters here, and not their values.
    pub(super) fn prepare(
        &mut self,
        used: &[usize],
        results: &[(Destination, Held)],
        releases: Releases,
    ) -> Conclusion {
        self.prepare_replacing(None, used, results, releases)
    }

    /// The same, where a helper is also to give up a reference to `old`.
    pub(super) fn prepare_replacing(
        &mut self,
        old: Option<Value>,
        used: &[usize],
        results: &[(Destination, Held)],
        releases: Releases,
    ) -> Conclusion {
        let (mut vacated, mut assigned) = (used.to_vec(), Vec::new());
        let mut at_risk = Vec::from_iter(old.map(|old| (old, false)));
        for &(destination, _) in results {
            match destination {
                Destination::Slot(slot) if self.is_own_variable(slot) => {
                    assigned.push(slot);
                    at_risk.extend(
                        (self.held(slot) == Held::Resident).then(|| (self.load_slot(slot), true)),
                    );
                }
                // A place on the stack is empty, unless it is that of an operand.
                Destination::Slot(slot)
                    if self.held(slot) == Held::Resident || vacated.contains(&slot) => {}
                Destination::Slot(slot) => vacated.push(slot),
                Destination::Field { old, .. } => {
                    at_risk.extend(old.map(|old| (old, true)));
                }
            }
        }
        let is_wanted = |slot| {
            results
                .iter()
                .any(|it| matches!(it.1, Held::Object(_, Hold::Slot(root)) if root == slot))
        };
        let owners = vacated.iter().copied().filter(|&slot| self.owns(slot));
        let (stolen, dying): (Vec<_>, Vec<_>) = owners.partition(|&slot| is_wanted(slot));
        // No other operation is given the NULL that the stack can have.
        let may_be_null = matches!(self.top().operation().action, Action::Clear { .. });
        let mut doomed = Vec::new();
        for slot in dying {
            let reference = match self.held(slot) {
                Held::Object(object, _) => (object, false),
                _ => (self.load_slot(slot), may_be_null),
            };
            doomed.push(reference);
            at_risk.extend((!self.is_inert(slot)).then_some(reference));
        }
        let disturbs_heap = !at_risk.is_empty();
        let is_likely = self.feedback().seen.signs.contains(Signs::FREES) || at_risk.len() > 3;
        let escapes = !at_risk.is_empty()
            && (releases == Releases::Escaping
                || releases == Releases::AsSeen && is_likely && !self.is_inlining());
        self.own_borrowers(&vacated, |hold| match hold {
            Hold::Slot(root) => vacated.contains(&root) || assigned.contains(&root),
            hold => hold == Hold::Heap && disturbs_heap,
        });
        if escapes {
            self.set_position();
        } else if !at_risk.is_empty() {
            self.guard_releases(&at_risk, results);
        }
        Conclusion { vacated, doomed, stolen, disturbs_heap, escapes }
    }

    /// The guard comes before any store, so it cannot see what an owner that goes would take along.
    /// No owner goes for the loss of its own field's old value.
    fn guard_releases(&mut self, at_risk: &[(Value, bool)], results: &[(Destination, Held)]) {
        let owner = results.iter().find_map(|result| match *result {
            (Destination::Field { owner, old, .. }, Held::Object(..)) => {
                owner.filter(|_| at_risk.len() > usize::from(old.is_some()))
            }
            _ => None,
        });
        let kind = if owner.is_some() { Kind::MayReleaseAfterStore } else { Kind::MayRelease };
        let objects: Vec<_> =
            at_risk.iter().map(|&reference| self.or_none(reference)).chain(owner).collect();
        self.add_guarded(kind, Type::Nothing, &objects);
    }

    fn or_none(&mut self, (object, may_be_null): (Value, bool)) -> Value {
        if !may_be_null {
            return object;
        }
        let is_null = self.relate_to(Relation::Equal, object, 0);
        let none = self.object_at(none().address(), CONSTANT);
        self.select(is_null, none, object)
    }

    pub(super) fn set_position(&mut self) {
        let position = self.address(self.frames[0].operation().position.addr(), "position");
        self.store(self.frame, POSITION, position);
    }

    pub(super) fn commit(&mut self, conclusion: Conclusion, results: &[(Destination, Held)]) {
        let Conclusion { vacated, mut doomed, mut stolen, disturbs_heap, escapes } = conclusion;
        for &slot in &vacated {
            if self.held(slot) == Held::Resident {
                self.empty_slot(slot);
            }
            self.state.set(slot, Held::Empty);
        }
        if escapes {
            self.flush();
        }
        let is_assigned =
            |root| results.iter().any(|it| matches!(it.0, Destination::Slot(slot) if slot == root));
        let mut settled = Vec::new();
        for &(destination, held) in results {
            let is_stored =
                !matches!(destination, Destination::Slot(slot) if !self.is_own_variable(slot));
            let must_own = match held {
                Held::Object(_, Hold::Owned | Hold::Immortal) => false,
                Held::Object(object, Hold::Slot(root)) if stolen.contains(&root) => {
                    stolen.retain(|&other| other != root);
                    settled.push((destination, Held::Object(object, Hold::Owned)));
                    continue;
                }
                Held::Object(_, Hold::Slot(root)) => {
                    is_stored || escapes || vacated.contains(&root) || is_assigned(root)
                }
                Held::Object(_, hold) => {
                    is_stored || escapes || hold == Hold::Heap && disturbs_heap
                }
                Held::Number(number) => {
                    is_stored
                        || self.state.box_of(number).is_some()
                        || results.len() > 1 && self.will_box(number, results)
                }
                _ => false,
            };
            settled.push((
                destination,
                if must_own { Held::Object(self.own(held), Hold::Owned) } else { held },
            ));
        }
        // The host lets go of an instruction's operands before the next stores its result.
        if matches!(settled[..], [(Destination::Slot(_), _)]) {
            self.release_all(std::mem::take(&mut doomed), escapes);
        }
        for (destination, held) in settled {
            self.put(destination, held, escapes);
        }
        self.release_all(doomed, escapes);
    }

    fn will_box(&self, number: Value, results: &[(Destination, Held)]) -> bool {
        let is_stored = |to| !matches!(to, Destination::Slot(slot) if !self.is_own_variable(slot));
        results.iter().any(|&(to, held)| held == Held::Number(number) && is_stored(to))
    }

    fn put(&mut self, destination: Destination, held: Held, escapes: bool) {
        let (base, spot, old) = match destination {
            Destination::Slot(slot) if !self.is_own_variable(slot) => {
                let parameters = |frame: &Activation| {
                    frame.base..frame.base + frame.unit.code().parameters.count()
                };
                self.state.has_effects |=
                    self.frames.get(1).is_some_and(|it| parameters(it).contains(&slot));
                return self.state.set(slot, held);
            }
            Destination::Slot(slot) => {
                let old = (self.held(slot) == Held::Resident).then(|| self.load_slot(slot));
                self.state.set(slot, Held::Resident);
                (self.frame, Self::spot_of(slot), old)
            }
            Destination::Field { base, spot, old, .. } => (base, spot, old),
        };
        let Held::Object(object, _) = held else { unreachable!("what is stored is owned") };
        self.store(base, spot, object);
        self.release_all(old.map(|old| (old, true)), escapes);
    }

    pub(super) fn release_all(
        &mut self,
        references: impl IntoIterator<Item = (Value, bool)>,
        escapes: bool,
    ) {
        for (object, may_be_null) in references {
            self.add(Kind::Release { may_be_null, escapes }, Type::Nothing, &[object]);
            if escapes {
                self.forget_variables();
            }
        }
    }

    /// Moves operands into the empty fields of something new, for an operation that has made all
    /// its guards.
    pub(super) fn take_all(&mut self, inputs: &[Input], base: Value, first: Spot) -> Built {
        let field = |index| Destination::new_field(base, first.plus(index));
        let results =
            inputs.iter().enumerate().map(|(index, &input)| Ok((field(index), self.read(input)?)));
        let results: Vec<_> = results.collect::<Built<_>>()?;
        self.conclude(&used_up(inputs), &results, Releases::Escaping);
        Ok(())
    }
}
