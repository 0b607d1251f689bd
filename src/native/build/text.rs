//! Strings: ordering or joining two, and the parts of an f-string.

use super::state::{Input, used_up};
use super::{Builder, Built, require};
use crate::bytecode::flags::format_value::{AS_STR, HAS_SPEC};
use crate::cpython::spots::TEXT_LENGTH;
use crate::cpython::version::COUNTS_C_CALLS_AS_DEPTH;
use crate::cpython::{Class, Str};
use crate::native::escaping;
use crate::native::feedback::Kinds;
use crate::native::helpers::{self, helper};
use crate::native::ir::{Relation, Type, Value};
use crate::runtime::Register;

/// A longer string is not copied to add to it, as the loop might have grown it in place.
const LONGEST_COPIED: i64 = 500;

impl Builder {
    /// Guards that the operands are exact strings, and borrows them.
    fn texts(&mut self, inputs: &[Input]) -> Built<Vec<Value>> {
        let text = |&input| {
            let object = self.object(input)?;
            if self.constant_object(object).is_none_or(|it| it.exactly::<Str>().is_none()) {
                self.guard_class(object, Str::class());
            }
            self.mark_inert(input);
            Ok(object)
        };
        inputs.iter().map(text).collect()
    }

    /// For what the host does in a C function that may count as a level of recursion.
    fn guard_room_for_host(&mut self) {
        COUNTS_C_CALLS_AS_DEPTH.then(|| self.guard_room_for_call());
    }

    pub(super) fn order_texts(&mut self, relation: Relation, inputs: [Input; 2]) -> Built<Value> {
        let both = self.texts(&inputs)?;
        self.guard_room_for_host();
        let order = self.call(helper!(Reads helpers::order), Type::Int, &both);
        Ok(self.relate_to(relation, order, 0))
    }

    pub(super) fn add_texts(&mut self, to: Register, [left, right]: [Input; 2]) -> Built {
        let both = self.texts(&[left, right])?;
        if self.is_inlining() {
            let (length, add) =
                (self.load(both[0], TEXT_LENGTH), helper!(Writes helpers::add_texts));
            self.guard_that(Relation::LessOrEqual, length, LONGEST_COPIED);
            return self.make(&used_up(&[left, right]), to, add, &both);
        }
        // Growing a string in place cannot be undone, so a failure must raise its error from here.
        let (text, place) = (self.take(left)?, self.place_of(self.frame, self.slot(to)));
        let append = |this: &mut Self, suffix: &[Value]| {
            this.call(
                helper!(Escapes escaping::append_text),
                Type::Object,
                &[place, text, suffix[0]],
            )
        };
        let joined = self.escape(&[right], |_, _| false, append)?;
        self.go_on_with(to, joined)
    }

    /// For a string that is left as it is, or an int.
    pub(super) fn format_value(&mut self, top: Register, flags: u32, kinds: Kinds) -> Built {
        require(flags & HAS_SPEC == 0)?;
        let (inputs, place) = (self.topmost(top, 1), top.minus(1));
        if kinds == Kinds::STR && matches!(flags, 0 | AS_STR) {
            // The host polls in `str`.
            (flags == AS_STR).then(|| self.guard_quiet());
            return self.texts(&inputs).map(drop);
        }
        require(Kinds::INT.contains(kinds))?;
        self.guard_quiet();
        self.guard_room_for_host();
        self.with_number(inputs[0], kinds, &|this, int| {
            require(this.is_int(int))?;
            this.make(&used_up(&inputs), place, helper!(Writes helpers::decimal), &[int])
        })
    }

    pub(super) fn build_string(&mut self, top: Register, count: u32) -> Built {
        let inputs = self.topmost(top, count);
        let (parts, join) = (self.texts(&inputs)?, helper!(Writes helpers::concatenate));
        self.make_of_all(&used_up(&inputs), top.minus(count), join, &parts)
    }
}
