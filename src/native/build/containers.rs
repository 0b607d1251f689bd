//! Lists, tuples and dicts, and the items of strings.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{
    DICT_VALUES, DICT_WATCHERS, ITEM, LIST_ITEMS, LIST_ROOM, SIZE, Spot, TUPLE_ITEM,
};
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, List, Object, Tuple, Type as HostType, none};
use crate::native::feedback::{Feedback, Kinds};
use crate::native::helpers::{self, Helper, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::{Register, Source};

impl Builder {
    pub(super) fn sequence_class(kinds: Kinds) -> Built<&'static HostType> {
        match kinds {
            Kinds::LIST => Ok(List::class()),
            Kinds::TUPLE => Ok(Tuple::class()),
            _ => Err(Refusal),
        }
    }

    /// What the items of a list or a tuple are part of, and the first of them.
    fn items(&mut self, sequence: Value, is_list: bool) -> (Value, Spot) {
        if is_list { (self.load(sequence, LIST_ITEMS), ITEM) } else { (sequence, TUPLE_ITEM) }
    }

    /// The same for one item, whose index is in range.
    pub(super) fn item_at(
        &mut self,
        sequence: Value,
        is_list: bool,
        index: Value,
    ) -> (Value, Spot) {
        let (base, first) = self.items(sequence, is_list);
        let offset = self.compute_with(Computation::ShiftLeft, index, 3);
        (self.add(Kind::Compute(Computation::Add), Type::Word, &[base, offset]), first)
    }

    /// A list's items are always read at the one offset that `item_at` gives, as that is how `reuse`
    /// tells which loads a store spoils. A tuple's never change.
    fn fixed_item(&mut self, sequence: Value, is_list: bool, index: usize) -> Value {
        if !is_list {
            return self.load_object(sequence, TUPLE_ITEM.plus(index));
        }
        let index = self.word(index as i64);
        let (base, spot) = self.item_at(sequence, true, index);
        self.load_object(base, spot)
    }

    /// Goes on with the place of an item of a list or a tuple.
    fn with_item(
        &mut self,
        [container, key]: [Input; 2],
        kinds: [Kinds; 2],
        then: &dyn Fn(&mut Self, Value, Spot) -> Built,
    ) -> Built {
        let (sequence, is_list) = (self.object(container)?, kinds[0].contains(Kinds::LIST));
        let of_kind = |this: &mut Self, is_list: bool| {
            this.guard_class(sequence, if is_list { List::class() } else { Tuple::class() });
            this.with_number(key, kinds[1], &|this, mut index| {
                require(this.is_int(index))?;
                let size = this.load(sequence, SIZE);
                if this.graph.constant(index).is_none_or(|index| index < 0) {
                    let sign = this.compute_with(Computation::ShiftRight, index, 63);
                    let from_end = this.compute(Computation::And, size, sign);
                    index = this.compute(Computation::Add, index, from_end);
                }
                let is_in_range = this.relate(Relation::Below, index, size);
                this.guard(is_in_range);
                let (base, spot) = this.item_at(sequence, is_list, index);
                then(this, base, spot)
            })
        };
        if is_list && kinds[0].contains(Kinds::TUPLE) {
            let is_tuple = self.has_class(sequence, Tuple::class());
            self.fork(is_tuple, |this| of_kind(this, false))?;
        }
        of_kind(self, is_list)
    }

    pub(super) fn load_item(
        &mut self,
        to: Register,
        inputs: [Input; 2],
        feedback: &Feedback,
    ) -> Built {
        let kinds = feedback.seen.kinds;
        if (Kinds::LIST | Kinds::TUPLE).contains(kinds[0]) && kinds[1] == Kinds::SMALL_INT {
            return self.with_item(inputs, kinds, &|this, base, spot| {
                let item = this.load_object(base, spot);
                this.give(&inputs, to, Held::Object(item, Hold::Heap));
                Ok(())
            });
        } else if !(Kinds::DICT | Kinds::STR).contains(kinds[0]) || !feedback.is_mostly_plain() {
            return self.load_foreign_item(to, inputs, kinds[0]);
        }
        let objects = [self.object(inputs[0])?, self.object(inputs[1])?];
        let item = self.call_for_object(helper!(Reads helpers::item), &objects);
        self.give(&inputs, to, Held::Object(item, Hold::Heap));
        Ok(())
    }

    pub(super) fn store_item(
        &mut self,
        [container, key, value]: [Input; 3],
        feedback: &Feedback,
    ) -> Built {
        let kinds = feedback.seen.kinds;
        if kinds[0] == Kinds::DICT && self.is_inlining() {
            require(feedback.is_mostly_plain())?;
            let objects = [self.object(container)?, self.object(key)?, self.object(value)?];
            return self.store_without_escape(objects, &[container, key, value]);
        } else if kinds != [Kinds::LIST, Kinds::SMALL_INT] {
            return self.store_foreign_item([container, key, value], kinds[0]);
        }
        self.hold_through_store(container);
        self.with_item([container, key], kinds, &|this, base, spot| {
            let (owner, old) = (Some(this.object(container)?), Some(this.load_object(base, spot)));
            let result = (Destination::Field { owner, base, spot, old }, this.read(value)?);
            this.conclude(&used_up(&[value, container, key]), &[result], Releases::AsSeen);
            Ok(())
        })
    }

    /// It searches the dict twice, so it pays only where an escape would need a frame.
    pub(super) fn store_without_escape(
        &mut self,
        [dict, key, value]: [Value; 3],
        inputs: &[Input],
    ) -> Built {
        let nothing = self.object_at(none().address(), "None");
        let old = self.call_for_object(helper!(Reads helpers::item_or), &[dict, key, nothing]);
        self.store_entry([dict, key, value], old, inputs)
    }

    /// For an exact dict, and a key that is found or missed with no Python code. The value's input is
    /// the last.
    pub(super) fn store_entry(
        &mut self,
        [dict, key, value]: [Value; 3],
        old: Value,
        inputs: &[Input],
    ) -> Built {
        DICT_WATCHERS.inspect(|&spot| self.guard_field(dict, spot, 0));
        self.guard_field(dict, DICT_VALUES, 0);
        self.own_borrowers(&[], |hold| matches!(hold, Hold::Lasting | Hold::Heap));
        inputs.last().inspect(|&&input| self.mark_inert(input));
        let conclusion =
            self.prepare_replacing(Some(old), &used_up(inputs), &[], Releases::Guarded);
        let is_stored =
            self.call(helper!(Writes helpers::set_plain_item), Type::Word, &[dict, key, value]);
        self.guard_present(is_stored);
        self.note_effect();
        self.commit(conclusion, &[]);
        Ok(())
    }

    /// Concludes an operation whose result is a new object. `make` may
    /// have a guard, and gives an owned reference.
    pub(super) fn allocate(
        &mut self,
        used: &[usize],
        to: Register,
        make: impl FnOnce(&mut Self) -> Built<Held>,
    ) -> Built {
        let to = self.slot(to);
        let is_variable = to - self.top().base < self.top().unit.code().variable_count();
        if is_variable && matches!(self.held(to), Held::Number(_) | Held::Object(..)) {
            // Otherwise `make` could turn it into an owner, when its fate has been settled.
            self.own_slot(to);
        }
        let replaced = [(Destination::Slot(to), Held::Empty)];
        let conclusion =
            self.prepare(used, if is_variable { &replaced } else { &[] }, Releases::AsSeen);
        let result = make(self)?;
        self.commit(conclusion, &[(Destination::Slot(to), result)]);
        Ok(())
    }

    /// The same, for an object that a helper makes from these arguments.
    pub(super) fn make(
        &mut self,
        used: &[usize],
        to: Register,
        helper: Helper,
        arguments: &[Value],
    ) -> Built {
        self.allocate(used, to, |this| {
            Ok(Held::Object(this.call_for_object(helper, arguments), Hold::Owned))
        })
    }

    /// The same, for a helper that is given an array of objects and its length.
    pub(super) fn make_of_all(
        &mut self,
        used: &[usize],
        to: Register,
        helper: Helper,
        objects: &[Value],
    ) -> Built {
        self.allocate(used, to, |this| {
            let arguments = this.line_up(objects);
            Ok(Held::Object(this.call_for_object(helper, &arguments), Hold::Owned))
        })
    }

    /// Below `top` are so many keys and values in turn.
    pub(super) fn build_dict(&mut self, top: Register, count: u32) -> Built {
        let inputs = self.topmost(top, 2 * count);
        let entries = self.objects(&inputs)?;
        self.make_dict(&inputs, top.minus(2 * count), &entries)
    }

    /// Below `top` are so many values, and then a constant tuple of their keys.
    pub(super) fn build_dict_with_keys(&mut self, top: Register, count: u32) -> Built {
        let inputs = self.topmost(top, count + 1);
        let mut values = self.objects(&inputs)?;
        let keys = values.pop().and_then(|keys| self.constant_object(keys)?.exactly());
        let keys = keys.map(Tuple::items).ok_or(Refusal)?;
        require(keys.len() == values.len() && keys.iter().all(|it| helpers::is_plain_key(it)))?;
        let entry = |(key, value): (&&Object, _)| [self.object_at(key.address(), "key"), value];
        let entries: Vec<_> = keys.iter().zip(values).flat_map(entry).collect();
        self.make_dict(&inputs, top.minus(count + 1), &entries)
    }

    fn make_dict(&mut self, inputs: &[Input], to: Register, entries: &[Value]) -> Built {
        require(!COLLECTS_ON_ALLOCATION)?;
        // The dict has them all from now on.
        inputs.iter().for_each(|&input| self.mark_inert(input));
        self.make_of_all(&used_up(inputs), to, helper!(Writes helpers::new_dict), entries)
    }

    pub(super) fn build_sequence(
        &mut self,
        to: Register,
        items: &[Source],
        is_list: bool,
    ) -> Built {
        require(!COLLECTS_ON_ALLOCATION)?;
        let inputs: Vec<_> = items.iter().map(|&item| self.input(item)).collect();
        self.allocate(&[], to, |this| {
            let helper = if is_list {
                helper!(Writes helpers::new_list)
            } else {
                helper!(Writes helpers::new_tuple)
            };
            let length = this.word(inputs.len() as i64);
            let sequence = this.call_for_object(helper, &[length]);
            let (base, first) = this.items(sequence, is_list);
            this.take_all(&inputs, base, first)?;
            Ok(Held::Object(sequence, Hold::Owned))
        })
    }

    pub(super) fn unpack(
        &mut self,
        input: Input,
        targets: &[Register],
        feedback: &Feedback,
    ) -> Built {
        let (kinds, sequence) = (feedback.seen.kinds[0], self.object(input)?);
        self.guard_class(sequence, Self::sequence_class(kinds)?);
        self.guard_field(sequence, SIZE, targets.len() as i64);
        let mut results = Vec::new();
        for (index, to) in targets.iter().enumerate() {
            let item = self.fixed_item(sequence, kinds == Kinds::LIST, index);
            results.push((Destination::Slot(self.slot(*to)), Held::Object(item, Hold::Heap)));
        }
        // With one result the sequence would go first, which it does not in the loop.
        require(results.len() > 1)?;
        self.conclude(&used_up(&[input]), &results, Releases::AsSeen);
        Ok(())
    }

    /// Makes the guards for an item to be appended, and gives its place and the list's new size.
    pub(super) fn room_in(&mut self, list: Value) -> (Destination, Value) {
        self.guard_class(list, List::class());
        let (size, room) = (self.load(list, SIZE), self.load(list, LIST_ROOM));
        let is_full = self.relate(Relation::GreaterOrEqual, size, room);
        self.only_if(is_full, |this| {
            let has_room = this.call(helper!(Writes helpers::make_room), Type::Word, &[list]);
            this.guard_present(has_room);
        });
        let (base, spot) = self.item_at(list, true, size);
        let place = Destination::Field { owner: Some(list), base, spot, old: None };
        (place, self.compute_with(Computation::Add, size, 1))
    }

    pub(super) fn append_to(&mut self, list: Input, item: Input) -> Built {
        let list = self.object(list)?;
        let ((place, size), value) = (self.room_in(list), self.read(item)?);
        self.conclude_with(&used_up(&[item]), &[(place, value)], Releases::AsSeen, |this| {
            this.store(list, SIZE, size)
        });
        Ok(())
    }
}
