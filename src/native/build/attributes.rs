//! Attributes and methods, behind guards on the versions of classes.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal};
use crate::cpython::spots::{self, Spot, Values};
use crate::cpython::version::HAS_INLINE_VALUES;
use crate::cpython::{Class, host_type};
use crate::native::feedback::{Detail, DictEntry, Feedback, Inherited, Kinds, Place, Shape, Signs};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::{Function, Register, Source};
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
        let mut left: Vec<_> = shapes.iter().collect();
        loop {
            let place = &left[0].place;
            let alike =
                left.extract_if(.., |shape| shape.place == *place).map(|shape| shape.version);
            let is_here = self.has_any_version(owner, &alike.collect::<Vec<_>>());
            if left.is_empty() {
                self.guard(is_here);
                return then(self, place);
            }
            self.fork(is_here, |this| then(this, place))?;
        }
    }

    /// What an instance's values are part of, and a word that is zero unless they are in use.
    fn proof_of_values(&mut self, owner: Value, values: Values) -> (Value, Value) {
        match values {
            Values::Inline { valid, .. } => (owner, self.load(owner, valid)),
            Values::Apart { pointer, is_tagged } => {
                let word = self.load(owner, pointer);
                (word, if is_tagged { self.compute_with(Computation::And, word, 1) } else { word })
            }
        }
    }

    /// What an instance's values are part of, and the first of them. They must be in use.
    fn values(&mut self, owner: Value, values: Values) -> (Value, Spot) {
        let (base, proof) = self.proof_of_values(owner, values);
        self.guard_present(proof);
        match values {
            Values::Inline { first, .. } => (base, first),
            Values::Apart { is_tagged, .. } => (base, Spot::word("value", is_tagged.into())),
        }
    }

    fn site(&mut self, site: &AttributeSite) -> Value {
        self.address(std::ptr::from_ref(site).addr(), "site")
    }

    /// An attribute, and what it is to be bound to if it is a method.
    fn found_in(
        &mut self,
        input: Input,
        site: &AttributeSite,
        place: &Place,
        signs: Signs,
    ) -> Built<(Held, Option<Held>)> {
        let owner = self.object(input)?;
        let (value, hold) = match *place {
            Place::Value { values, index } => {
                let (base, first) = self.values(owner, values);
                (self.load_present(base, first.plus(index.into())), Hold::Heap)
            }
            Place::Slot { offset } => {
                (self.load_present(owner, Spot::word("member", offset.into())), Hold::Heap)
            }
            Place::InDict { dict, values, ref entry } => {
                let dict = self.own_dict(owner, dict, values);
                (self.in_dict(owner, dict, entry.as_ref().ok_or(Refusal)?, site), Hold::Heap)
            }
            Place::InModule(ref hint) => {
                let dict = self.load_present(owner, spots::MODULE_DICT);
                (self.at_hint(dict, site.name(), hint), Hold::Lasting)
            }
            Place::OwnClass => (self.class_of(owner), Hold::Lasting),
            Place::InClass { version, found } => {
                self.guard_address(owner, spots::VERSION, version as usize);
                let owner = self.read(input)?;
                return Ok(self.inherited(found, owner, owner));
            }
            Place::Inherited { found, keys } => {
                let class = self.class_of(owner);
                if let Some((values, count)) = keys {
                    self.values(owner, values);
                    let keys = self.load(class, spots::SHARED_KEYS);
                    self.guard_field(keys, spots::KEY_COUNT, count.into());
                }
                let owner = self.read(input)?;
                return Ok(self.inherited(found, owner, Held::Object(class, Hold::Lasting)));
            }
            Place::Elsewhere => return self.search(input, site, signs),
        };
        Ok((Held::Object(value, hold), None))
    }

    fn inherited(&mut self, found: Inherited, owner: Held, class: Held) -> (Held, Option<Held>) {
        let (value, receiver) = match found {
            Inherited::Method(method) => (self.object_at(method, "method"), Some(owner)),
            Inherited::Value { value, is_fixed } => {
                let value = self.object_at(value, "class attribute");
                if !is_fixed {
                    let class = self.class_of(value);
                    self.guard_field(class, spots::GETTER, 0);
                    self.guard_field(class, spots::SETTER, 0);
                }
                (value, None)
            }
            Inherited::StaticMethod(wrapper) => {
                let wrapper = self.object_at(wrapper, "static method");
                (self.load_present(wrapper, spots::WRAPPED), None)
            }
            Inherited::ClassMethod(wrapper) => {
                let wrapper = self.object_at(wrapper, "class method");
                let function = self.load_present(wrapper, spots::WRAPPED);
                self.guard_class(function, Function::class());
                (function, Some(class))
            }
        };
        (Held::Object(value, Hold::Lasting), receiver)
    }

    fn own_dict(&mut self, owner: Value, dict: Spot, values: Option<Values>) -> Value {
        if let Some(values) = values {
            let proof = self.proof_of_values(owner, values).1;
            self.guard_that(Relation::Equal, proof, 0);
        }
        self.load_present(owner, dict)
    }

    fn in_dict(
        &mut self,
        owner: Value,
        dict: Value,
        entry: &DictEntry,
        site: &AttributeSite,
    ) -> Value {
        let index = match *entry {
            DictEntry::InTable(ref hint) => return self.at_hint(dict, site.name(), hint),
            DictEntry::Shared(index) => index,
        };
        let class = self.class_of(owner);
        let (keys, shared) =
            (self.load(dict, spots::DICT_KEYS), self.load(class, spots::SHARED_KEYS));
        let are_shared = self.relate(Relation::Equal, keys, shared);
        self.guard(are_shared);
        // They may lie in another instance. Native code stores in that by other offsets, and they
        // move out when it is freed.
        let values = self.add(Kind::LoadAfresh(spots::DICT_VALUES), Type::Word, &[dict]);
        let value = self.add(
            Kind::LoadAfresh(spots::SHARED_VALUE.plus(index.into())),
            Type::Object,
            &[values],
        );
        self.guard_present(value)
    }

    /// Has a helper find it, which must be bound as it always has been.
    fn search(
        &mut self,
        input: Input,
        site: &AttributeSite,
        signs: Signs,
    ) -> Built<(Held, Option<Held>)> {
        let (owner, site) = (self.object(input)?, self.site(site));
        let receiver = match signs
            & (Signs::UNBOUND | Signs::BOUND_TO_OWNER | Signs::BOUND_TO_CLASS)
        {
            Signs::UNBOUND => {
                let value = self.call_for_object(helper!(Reads helpers::attribute), &[owner, site]);
                return Ok((Held::Object(value, Hold::Heap), None));
            }
            Signs::BOUND_TO_OWNER => self.read(input)?,
            Signs::BOUND_TO_CLASS => Held::Object(self.class_of(owner), Hold::Lasting),
            _ => return Err(Refusal),
        };
        let to_owner = self.word(signs.contains(Signs::BOUND_TO_OWNER).into());
        let method = self.call_for_object(helper!(Reads helpers::method), &[owner, site, to_owner]);
        Ok((Held::Object(method, Hold::Lasting), Some(receiver)))
    }

    pub(super) fn load_attribute(
        &mut self,
        site: &AttributeSite,
        to: Register,
        input: Input,
        feedback: &Feedback,
    ) -> Built {
        let owner = self.object(input)?;
        self.with_place(owner, feedback, &|this, place| {
            let (value, None) = this.found_in(input, site, place, feedback.seen.signs)? else {
                return Err(Refusal);
            };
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
        self.with_place(owner, feedback, &|this, place| {
            let found = this.found_in(input, site, place, feedback.seen.signs)?;
            this.give_method(&[input], to, found);
            Ok(())
        })
    }

    fn give_method(
        &mut self,
        inputs: &[Input],
        to: Register,
        (found, receiver): (Held, Option<Held>),
    ) {
        let results = receiver.map_or([Held::Empty, found], |receiver| [found, receiver]);
        let places = [to, to.plus(1)].map(|register| Destination::Slot(self.slot(register)));
        self.conclude(
            &used_up(inputs),
            &[(places[0], results[0]), (places[1], results[1])],
            Releases::AsSeen,
        );
    }

    pub(super) fn load_super_method(&mut self, base: Register, feedback: &Feedback) -> Built {
        let (&Detail::Super { version, start, method }, true) =
            (&feedback.seen.detail, feedback.is_mostly_plain())
        else {
            return Err(Refusal);
        };
        let inputs = [0, 1, 2].map(|at| self.input(Source::temporary(base.plus(at))));
        for (input, class) in [(inputs[0], host_type!(PySuper_Type).address()), (inputs[1], start)]
        {
            let given = self.object(input)?;
            let is_same = self.is_address(given, class, "class");
            self.guard(is_same);
            self.mark_inert(input);
        }
        let receiver = self.object(inputs[2])?;
        self.guard_version(receiver, version);
        let found = (
            Held::Object(self.object_at(method, "method"), Hold::Lasting),
            Some(self.read(inputs[2])?),
        );
        self.give_method(&inputs, base, found);
        Ok(())
    }

    pub(super) fn store_attribute(
        &mut self,
        site: &AttributeSite,
        input: Input,
        value: Input,
        feedback: &Feedback,
    ) -> Built {
        self.hold_through_store(input);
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
                Place::InDict { dict, values, .. } => {
                    let (dict, name) = (
                        this.own_dict(owner, dict, values),
                        this.object_at(site.name().address(), "name"),
                    );
                    // This bets that the dict has its own keys, as an instance's seldom has.
                    if this.is_inlining() && feedback.seen.kinds[0] == Kinds::FUNCTION {
                        let object = this.object(value)?;
                        return this.store_without_escape([dict, name, object], &[input, value]);
                    }
                    return this.store_in_own_dict([value, input], dict, name);
                }
                _ => return Err(Refusal),
            };
            let (old, used) = (this.load_object(base, spot), used_up(&[value, input]));
            let store = |this: &mut Self, old: Option<Value>| {
                let result =
                    (Destination::Field { owner: Some(owner), base, spot, old }, this.read(value)?);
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
