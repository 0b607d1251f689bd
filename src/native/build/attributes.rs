//! Attributes and methods, behind guards on the versions of classes.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal};
use crate::cpython::spots::{self, Spot, Values};
use crate::cpython::version::HAS_INLINE_VALUES;
use crate::native::feedback::{Detail, Feedback, Place, Shape, Signs};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Relation, Type, Value};
use crate::runtime::Register;
use crate::vm::fast::AttributeSite;

type Then<'a> = &'a dyn Fn(&mut Builder, &Place) -> Built;

impl Builder {
    /// Goes on once for each place that the attribute has been in.
    fn with_place(&mut self, owner: Value, feedback: &Feedback, then: Then<'_>) -> Built {
        let shapes = match &feedback.seen.detail {
            _ if !feedback.is_mostly_plain() => return Err(Refusal),
            Detail::Shapes(shapes) if shapes.iter().all(|it| it.place != Place::Elsewhere) => {
                shapes
            }
            Detail::Shapes(_) | Detail::Varied => return then(self, &Place::Elsewhere),
            _ => return Err(Refusal),
        };
        // Classes that share a metaclass, like modules, cannot be told apart by its version.
        let is_ambiguous =
            |shape: &Shape| shapes.iter().any(|it| it.version == shape.version && it != shape);
        if shapes.iter().any(is_ambiguous) {
            return then(self, &Place::Elsewhere);
        }
        let class = self.class_of(owner);
        let (version, mut left) =
            (self.load(class, spots::VERSION), shapes.iter().collect::<Vec<_>>());
        loop {
            let place = &left[0].place;
            let alike: Vec<_> = left.extract_if(.., |shape| shape.place == *place).collect();
            let tests: Vec<_> = alike
                .iter()
                .map(|it| self.is_address(version, it.version as usize, "version"))
                .collect();
            let is_here = tests[1..]
                .iter()
                .fold(tests[0], |any, &one| self.compute(Computation::Or, any, one));
            if left.is_empty() {
                self.guard(is_here);
                return then(self, place);
            }
            self.fork(is_here, |this| then(this, place))?;
        }
    }

    /// What an instance's values are part of, and the first of them. They must be in use.
    fn values(&mut self, owner: Value, values: Values) -> (Value, Spot) {
        match values {
            Values::Inline { valid, first } => {
                let valid = self.load(owner, valid);
                self.guard_present(valid);
                (owner, first)
            }
            Values::Apart { pointer, is_tagged } => {
                let word = self.load(owner, pointer);
                let proof =
                    if is_tagged { self.compute_with(Computation::And, word, 1) } else { word };
                self.guard_present(proof);
                (word, Spot::word("value", is_tagged.into()))
            }
        }
    }

    fn site(&mut self, site: &AttributeSite) -> Value {
        self.address(std::ptr::from_ref(site).addr(), "site")
    }

    /// An attribute that needs no binding.
    fn value_in(&mut self, owner: Value, site: &AttributeSite, place: &Place) -> Built<Held> {
        let (value, hold) = match *place {
            Place::Value { values, index } => {
                let (base, first) = self.values(owner, values);
                (self.load_present(base, first.plus(index.into())), Hold::Heap)
            }
            Place::Slot { offset } => {
                (self.load_present(owner, Spot::word("member", offset.into())), Hold::Heap)
            }
            Place::InModule(ref hint) => {
                let dict = self.load_present(owner, spots::MODULE_DICT);
                (self.at_hint(dict, site.name(), hint), Hold::Lasting)
            }
            Place::InClass { version, value, is_fixed } => {
                self.guard_address(owner, spots::VERSION, version as usize);
                let value = self.object_at(value, "class attribute");
                if !is_fixed {
                    let class = self.class_of(value);
                    self.guard_field(class, spots::GETTER, 0);
                }
                (value, Hold::Lasting)
            }
            Place::Elsewhere => {
                let site = self.site(site);
                (
                    self.call_for_object(helper!(Reads helpers::attribute), &[owner, site]),
                    Hold::Heap,
                )
            }
            Place::Method { .. } => return Err(Refusal),
        };
        Ok(Held::Object(value, hold))
    }

    pub(super) fn load_attribute(
        &mut self,
        site: &AttributeSite,
        to: Register,
        input: Input,
        feedback: &Feedback,
    ) -> Built {
        if let Some(outcome) = self.special_method(&[input], self.slot(to).into(), feedback) {
            return outcome;
        }
        let owner = self.object(input)?;
        self.with_place(owner, feedback, &|this, place| {
            let value = this.value_in(owner, site, place)?;
            this.give(&[input], to, value);
            Ok(())
        })
    }

    pub(super) fn load_method(
        &mut self,
        site: &AttributeSite,
        to: Register,
        input: Input,
        feedback: &Feedback,
    ) -> Built {
        let owner = self.object(input)?;
        let binding =
            feedback.seen.signs & (Signs::UNBOUND | Signs::BOUND_TO_OWNER | Signs::BOUND_TO_CLASS);
        self.with_place(owner, feedback, &|this, place| {
            let results = match *place {
                Place::Method { method, keys } => {
                    if let Some((values, count)) = keys {
                        this.values(owner, values);
                        let class = this.class_of(owner);
                        let keys = this.load(class, spots::SHARED_KEYS);
                        this.guard_field(keys, spots::KEY_COUNT, count.into());
                    }
                    [
                        Held::Object(this.object_at(method, "method"), Hold::Lasting),
                        this.read(input)?,
                    ]
                }
                Place::Elsewhere if binding.bits().count_ones() != 1 => return Err(Refusal),
                Place::Elsewhere if binding != Signs::UNBOUND => {
                    let arguments = [
                        owner,
                        this.site(site),
                        this.word((binding == Signs::BOUND_TO_OWNER).into()),
                    ];
                    let method = this.call_for_object(helper!(Reads helpers::method), &arguments);
                    let receiver = match binding == Signs::BOUND_TO_OWNER {
                        true => this.read(input)?,
                        false => Held::Object(this.class_of(owner), Hold::Lasting),
                    };
                    [Held::Object(method, Hold::Lasting), receiver]
                }
                _ => [Held::Empty, this.value_in(owner, site, place)?],
            };
            let places = [to, to.plus(1)].map(|register| Destination::Slot(this.slot(register)));
            this.conclude(
                &used_up(&[input]),
                &[(places[0], results[0]), (places[1], results[1])],
                Releases::AsSeen,
            );
            Ok(())
        })
    }

    pub(super) fn store_attribute(
        &mut self,
        input: Input,
        value: Input,
        feedback: &Feedback,
    ) -> Built {
        let (owner, signs) = (self.object(input)?, feedback.seen.signs);
        self.with_place(owner, feedback, &|this, place| {
            let (base, spot, index) = match *place {
                Place::Value { values, index } => {
                    let (base, first) = this.values(owner, values);
                    if HAS_INLINE_VALUES {
                        this.guard_field(owner, spots::MANAGED_DICT, 0);
                    }
                    (base, first.plus(index.into()), Some(index))
                }
                Place::Slot { offset } => (owner, Spot::word("member", offset.into()), None),
                _ => return Err(Refusal),
            };
            let (old, used) = (this.load_object(base, spot), used_up(&[value, input]));
            let store = |this: &mut Self, old: Option<Value>| {
                let result = (Destination::Field { base, spot, old }, this.read(value)?);
                this.conclude_with(&used, &[result], Releases::AsSeen, |this| {
                    if let (None, Some(index)) = (old, index) {
                        let index = this.word(index.into());
                        this.call(
                            helper!(Reads helpers::record_insertion),
                            Type::Nothing,
                            &[owner, index],
                        );
                    }
                });
                Ok(())
            };
            let is_new = this.relate_to(Relation::Equal, old, 0);
            if !signs.contains(Signs::REPLACES) {
                this.guard(is_new);
                return store(this, None);
            } else if signs.contains(Signs::INSERTS) {
                this.fork(is_new, |this| store(this, None))?;
            }
            this.guard_present(old);
            store(this, Some(old))
        })
    }
}
