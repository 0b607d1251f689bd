//! Variables, cells and globals.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::services::lazy_import_class;
use crate::cpython::spots::{self, Spot};
use crate::cpython::version::{COLLECTS_ON_ALLOCATION, TAGS_DICTS, TAGS_SLOTS};
use crate::cpython::{CellObject, Class, Dict, EntryHint, Str};
use crate::native::feedback::{Detail, Feedback, Signs};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Relation, Type, Value};
use crate::runtime::{Register, Source, spots as ours};
use crate::vm::fast::BuiltinSite;

impl Builder {
    pub(super) fn copy(&mut self, to: Register, from: Input) -> Built {
        let value = self.read(from)?;
        self.give(&[from], to, value);
        Ok(())
    }

    /// Leaves it to the loop if a slot of the frame is empty.
    fn guard_full(&mut self, input: Input) {
        if let Input::Slot { index, .. } = input
            && self.held(index) == Held::Resident
        {
            let object = self.load_slot(index);
            self.guard_present(object);
        }
    }

    pub(super) fn load_checked(&mut self, to: Register, variable: Register) -> Built {
        let input = self.input(Source::kept(variable));
        self.guard_full(input);
        self.copy(to, input)
    }

    pub(super) fn store_variable(
        &mut self,
        to: Register,
        from: Input,
        feedback: &Feedback,
    ) -> Built {
        if to.index() as usize >= self.top().unit.code().variable_count() {
            return Err(Refusal);
        } else if let (false, Input::Slot { index, is_temporary: true }) =
            (feedback.is_mostly_plain(), from)
        {
            // A comprehension gives its variable back the lack of a value that it had.
            self.exchange([index, self.slot(to)])?;
            let old = self.load_slot(index);
            self.empty_slot(index);
            self.state.set(index, Held::Empty);
            self.set_position();
            self.release_all([(old, true)], true);
            return Ok(());
        }
        self.guard_full(from);
        self.copy(to, from)
    }

    /// Swaps two slots of the function's own frame, whether they are full or not.
    pub(super) fn exchange(&mut self, slots: [usize; 2]) -> Built {
        require(!self.is_inlining())?;
        self.flush();
        let [first, second] = slots.map(|slot| {
            // Only the host tags a full slot, and the stack must have no such tag.
            let (object, empty) = (self.load_slot(slot), self.empty());
            let is_empty = self.relate_to(Relation::Equal, object, 0);
            if TAGS_SLOTS { self.select(is_empty, empty, object) } else { object }
        });
        for (slot, word) in slots.into_iter().zip([second, first]) {
            self.store(self.frame, Self::spot_of(slot), word);
            self.state.set(slot, Held::Resident);
        }
        Ok(())
    }

    pub(super) fn store_global(&mut self, name: &Str, from: Input, feedback: &Feedback) -> Built {
        let is_harmless = feedback.is_mostly_plain() && !feedback.seen.signs.contains(Signs::FREES);
        let (Detail::Entry(hint), true) = (&feedback.seen.detail, is_harmless) else {
            return Err(Refusal);
        };
        let globals = self.namespace(spots::GLOBALS, ours::GLOBALS);
        let (old, value) = (self.at_hint(globals, name, hint), self.object(from)?);
        let name = self.object_at(name.address(), "name");
        self.store_entry([globals, name, value], old, &[from])
    }

    pub(super) fn clear(&mut self, register: Register) -> Built {
        self.conclude(&[self.slot(register)], &[], Releases::AsSeen);
        Ok(())
    }

    pub(super) fn swap(&mut self, registers: [Register; 2], feedback: &Feedback) -> Built {
        if !feedback.is_mostly_plain() {
            return self.exchange(registers.map(|register| self.slot(register)));
        }
        let inputs = registers.map(|register| self.input(Source::temporary(register)));
        inputs.into_iter().for_each(|input| self.guard_full(input));
        let [first, second] = registers.map(|register| Destination::Slot(self.slot(register)));
        let results = [(first, self.read(inputs[1])?), (second, self.read(inputs[0])?)];
        self.conclude(&used_up(&inputs), &results, Releases::Guarded);
        Ok(())
    }

    /// The function of the innermost frame.
    fn running_function(&mut self) -> Value {
        self.top().function().unwrap_or_else(|| self.load_object(self.frame, ours::FRAME_FUNCTION))
    }

    /// `of_frame` and `of_function` are where each keeps the same namespace.
    pub(super) fn namespace(&mut self, of_frame: Spot, of_function: Spot) -> Value {
        match self.top().function() {
            Some(function) => self.load_object(function, of_function),
            None => self.load_object(self.frame, of_frame),
        }
    }

    /// The value of a name, if it is still where the hint says in what is exactly a dict.
    pub(super) fn at_hint(&mut self, dict: Value, name: &Str, hint: &EntryHint) -> Value {
        self.guard_class(dict, Dict::class());
        let keys = self.load(dict, spots::DICT_KEYS);
        let shape = self.load(keys, spots::KEYS_SHAPE);
        let shape = self.compute_with(Computation::And, shape, spots::SHAPE_MASK.into());
        let has_shape = self.is_address(shape, hint.shape.get() as usize, "shape");
        self.guard(has_shape);
        let key = Spot::word("key", hint.offset.get() as usize);
        self.guard_address(keys, key, name.address());
        let value = self.load_object(keys, Spot { name: "value", ..key.plus(1) });
        if let Some(lazy) = lazy_import_class() {
            let class = self.class_of(value);
            let lazy = self.address(lazy.address(), "lazy import");
            let is_ready = self.relate(Relation::NotEqual, class, lazy);
            self.guard(is_ready);
        }
        value
    }

    fn load_entry(&mut self, to: Register, dict: Value, name: &Str, feedback: &Feedback) -> Built {
        let (Detail::Entry(hint), true) = (&feedback.seen.detail, feedback.is_mostly_plain())
        else {
            return Err(Refusal);
        };
        let value = self.at_hint(dict, name, hint);
        self.give(&[], to, Held::Object(value, Hold::Lasting));
        Ok(())
    }

    pub(super) fn load_global(&mut self, to: Register, name: &Str, feedback: &Feedback) -> Built {
        let globals = self.namespace(spots::GLOBALS, ours::GLOBALS);
        self.load_entry(to, globals, name, feedback)
    }

    pub(super) fn load_builtin(
        &mut self,
        to: Register,
        site: &BuiltinSite,
        feedback: &Feedback,
    ) -> Built {
        let globals = self.namespace(spots::GLOBALS, ours::GLOBALS);
        let search = |this: &mut Self| {
            let site = this.address(std::ptr::from_ref(site).addr(), "site");
            let lacks =
                this.call(helper!(Reads helpers::globals_lack), Type::Word, &[globals, site]);
            this.guard_present(lacks);
        };
        if TAGS_DICTS {
            let place = self.address(std::ptr::from_ref(&site.absence).addr(), "absence");
            let (tag, known) =
                (self.load(globals, spots::DICT_TAG), self.load(place, Spot::word("tag", 0)));
            let has_changed = self.relate(Relation::NotEqual, tag, known);
            self.only_if(has_changed, search);
        } else {
            search(self);
        }
        let builtins = self.namespace(spots::BUILTINS, ours::BUILTINS);
        self.load_entry(to, builtins, site.name, feedback)
    }

    pub(super) fn copy_free_variables(&mut self, first: Register, count: u32) -> Built {
        let function = self.running_function();
        let closure = self.load_present(function, ours::CLOSURE);
        for index in 0..count {
            let (cell, slot) = (
                self.load_object(closure, spots::TUPLE_ITEM.plus(index as usize)),
                self.slot(first.plus(index)),
            );
            self.state.set(slot, Held::Empty);
            self.conclude(
                &[],
                &[(Destination::Slot(slot), Held::Object(cell, Hold::Lasting))],
                Releases::Escaping,
            );
        }
        Ok(())
    }

    pub(super) fn make_cell(&mut self, variable: Register) -> Built {
        require(!COLLECTS_ON_ALLOCATION)?;
        let slot = self.slot(variable);
        let held = self.held(slot);
        if held == Held::Packed {
            return Err(Refusal);
        }
        let cell = self.call_for_object(helper!(Writes helpers::new_cell), &[]);
        if held != Held::Empty {
            // It may be null, which suits a cell too.
            let contents = self.take(Input::Slot { index: slot, is_temporary: true })?;
            self.store(cell, spots::CONTENTS, contents);
        }
        self.conclude(
            &[],
            &[(Destination::Slot(slot), Held::Object(cell, Hold::Owned))],
            Releases::Escaping,
        );
        Ok(())
    }

    fn cell(&mut self, variable: Register) -> Built<Value> {
        let input = self.input(Source::kept(variable));
        self.guard_full(input);
        let cell = self.object(input)?;
        self.guard_class(cell, CellObject::class());
        Ok(cell)
    }

    pub(super) fn load_cell(&mut self, to: Register, variable: Register) -> Built {
        let cell = self.cell(variable)?;
        let value = self.load_present(cell, spots::CONTENTS);
        self.give(&[], to, Held::Object(value, Hold::Heap));
        Ok(())
    }

    pub(super) fn store_cell(&mut self, variable: Register, from: Input) -> Built {
        let cell = self.cell(variable)?;
        let (old, value) = (self.load_object(cell, spots::CONTENTS), self.read(from)?);
        let field = Destination::Field {
            owner: Some(cell),
            base: cell,
            spot: spots::CONTENTS,
            old: Some(old),
        };
        self.conclude(&used_up(&[from]), &[(field, value)], Releases::AsSeen);
        Ok(())
    }
}
