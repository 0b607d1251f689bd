//! The machine code for the nodes that know how the host lays out references and numbers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value};

use super::Emitter;
use crate::cpython::int_layout::{DIGIT_BITS, ONE_DIGIT, SHARED, shared_table};
use crate::cpython::spots::{CLASS, COUNT, DIGIT, FLOAT, INT_TAG, ITEM, Spot};
use crate::cpython::version::{HAS_IMMORTALS, IMMORTAL_COUNTS_CAN_CARRY, PACKS_INT_TAGS};
use crate::cpython::{Class, Float, Int, Type};
use crate::native::helpers::{self, helper};

/// Among more objects than this, it is not asked whether any two are the same.
const MOST_COMPARED: usize = 3;

impl Emitter<'_> {
    /// Runs `usual`, which may jump to the block that it is given, where `rare` runs in its place.
    fn usually(
        &mut self,
        usual: impl FnOnce(&mut Self, Block) -> Option<Value>,
        rare: impl FnOnce(&mut Self) -> Option<Value>,
    ) -> Option<Value> {
        let (aside, after, is_cold) = (self.new_block(), self.new_block(), self.is_cold());
        let first = usual(self, aside);
        self.jump(after, first.as_slice());
        self.start(aside, true);
        let second = rare(self);
        self.jump(after, second.as_slice());
        self.start(after, is_cold);
        first.map(|_| self.cursor.func.dfg.append_block_param(after, I64))
    }

    fn require(&mut self, condition: IntCC, left: Value, right: i64, otherwise: Block) {
        let truth = self.compare(condition, left, right);
        self.unless(truth, otherwise);
    }

    fn require_class(&mut self, object: Value, class: &Type, otherwise: Block) {
        let own = self.load(CLASS, object);
        self.require(IntCC::Equal, own, class.address() as i64, otherwise);
    }

    /// Requires that `low <= int < low + count`, and gives `int - low`.
    fn require_within(&mut self, int: Value, low: i64, count: i64, otherwise: Block) -> Value {
        let index = self.cursor.ins().iadd_imm_s(int, -low);
        self.require(IntCC::UnsignedLessThan, index, count, otherwise);
        index
    }

    fn count(&mut self, object: Value) -> Value {
        let kind = if COUNT.size == 4 { I32 } else { I64 };
        self.cursor.ins().load(kind, MemFlagsData::trusted(), object, COUNT.offset)
    }

    /// An immortal object's count is negative, and is written back as it was. That needs no branch.
    fn change_count(&mut self, object: Value, count: Value, by: i64) {
        let mut new = self.cursor.ins().iadd_imm_s(count, by);
        if HAS_IMMORTALS {
            let sign = self.cursor.ins().sshr_imm_s(count, 31);
            new = if by > 0 {
                self.cursor.ins().iadd(new, sign)
            } else {
                self.cursor.ins().isub(new, sign)
            };
        }
        self.cursor.ins().store(MemFlagsData::trusted(), new, object, COUNT.offset);
    }

    pub(super) fn retain(&mut self, object: Value) {
        let count = self.count(object);
        self.change_count(object, count, 1);
    }

    pub(super) fn release(&mut self, object: Value, may_be_null: bool) {
        let (after, is_cold) = (may_be_null.then(|| self.new_block()), self.is_cold());
        after.inspect(|&after| self.unless(object, after));
        self.usually(
            |this, last| {
                let count = this.count(object);
                this.require(IntCC::NotEqual, count, 1, last);
                this.change_count(object, count, -1);
                None
            },
            |this| this.call(helper!(Escapes helpers::release), &[object], None),
        );
        if let Some(after) = after {
            self.jump(after, &[]);
            self.start(after, is_cold);
        }
    }

    pub(super) fn may_release(&mut self, objects: &[Value], owner: Option<Value>, exit: Block) {
        let usual = |this: &mut Self, unsure| {
            let are_compared = objects.len() <= MOST_COMPARED;
            for (done, &object) in objects.iter().enumerate() {
                let (count, least) =
                    (this.count(object), if are_compared { 1 } else { objects.len() });
                this.require(IntCC::UnsignedGreaterThan, count, least as i64, unsure);
                for &other in objects[..done].iter().filter(|_| are_compared) {
                    let differ = this.cursor.ins().icmp(IntCC::NotEqual, object, other);
                    this.unless(differ, unsure);
                }
            }
            None
        };
        self.usually(usual, |this| {
            let helper = match owner {
                Some(_) => helper!(Reads helpers::may_release_after_store),
                None => helper!(Reads helpers::may_release),
            };
            let all = [objects, owner.as_slice()].concat();
            let arguments = [this.line_up(&all), this.word(all.len() as i64)];
            let answer = this.call(helper, &arguments, Some(I64))?;
            this.unless(answer, exit);
            None
        });
    }

    pub(super) fn unbox_float(&mut self, object: Value, exit: Block) -> Value {
        self.require_class(object, Float::class(), exit);
        self.cursor.ins().load(F64, MemFlagsData::trusted(), object, FLOAT.offset)
    }

    /// Requires at most so many digits.
    fn require_digits(&mut self, tag: Value, most: i64, otherwise: Block) {
        match PACKS_INT_TAGS {
            true => self.require(IntCC::UnsignedLessThan, tag, (most + 1) * ONE_DIGIT, otherwise),
            false => _ = self.require_within(tag, -most, 2 * most + 1, otherwise),
        }
    }

    /// Gives a magnitude the sign in the tag of an int that has `digits` digits, or none.
    fn signed(&mut self, magnitude: Value, tag: Value, digits: i64) -> Value {
        let sign = if PACKS_INT_TAGS {
            let (one, bits) = (self.word(1), self.cursor.ins().band_imm_s(tag, 3));
            self.cursor.ins().isub(one, bits)
        } else {
            self.cursor.ins().sshr_imm_s(tag, digits - 1)
        };
        self.cursor.ins().imul(magnitude, sign)
    }

    pub(super) fn unbox_int(&mut self, object: Value, is_wide: bool, exit: Block) -> Value {
        self.require_class(object, Int::class(), exit);
        let (tag, low) = (self.load(INT_TAG, object), self.load(DIGIT, object));
        let small = |this: &mut Self, otherwise| {
            this.require_digits(tag, 1, otherwise);
            this.signed(low, tag, 1)
        };
        if !is_wide {
            return small(self, exit);
        }
        let wide = |this: &mut Self| {
            this.require_digits(tag, 2, exit);
            let high = this.load(Spot { offset: DIGIT.offset + 4, ..DIGIT }, object);
            let high = this.cursor.ins().ishl_imm_s(high, i64::from(DIGIT_BITS));
            let magnitude = this.cursor.ins().bor(high, low);
            Some(this.signed(magnitude, tag, 2))
        };
        self.usually(|this, otherwise| Some(small(this, otherwise)), wide).expect("both give one")
    }

    /// A borrowed reference to the host's one object for an int, which must have one.
    fn shared_int(&mut self, int: Value, otherwise: Block) -> Value {
        let index = self.require_within(int, *SHARED.start(), SHARED.count() as i64, otherwise);
        let (table, offset) =
            (self.word(shared_table() as i64), self.cursor.ins().ishl_imm_s(index, 3));
        let address = self.cursor.ins().iadd(table, offset);
        self.load(ITEM, address)
    }

    pub(super) fn make_box(&mut self, number: Value, is_float: bool) -> Value {
        let shared = |this: &mut Self, otherwise| {
            let object = this.shared_int(number, otherwise);
            (!HAS_IMMORTALS).then(|| this.retain(object));
            Some(object)
        };
        let made = match is_float {
            true => self.call(helper!(Reads helpers::box_float), &[number], Some(I64)),
            false => self.usually(shared, |this| {
                this.call(helper!(Reads helpers::box_int), &[number], Some(I64))
            }),
        };
        made.expect("each gives one")
    }

    fn require_unique(&mut self, object: Value, otherwise: Block) {
        let count = self.count(object);
        self.require(IntCC::Equal, count, 1, otherwise);
    }

    pub(super) fn overwrite(
        &mut self,
        spot: Spot,
        [base, old, number]: [Value; 3],
        is_float: bool,
        exit: Block,
    ) -> Value {
        let reuse = |this: &mut Self, otherwise| {
            this.unless(old, otherwise);
            if is_float {
                this.require_class(old, Float::class(), otherwise);
                this.require_unique(old, otherwise);
                this.store(FLOAT, old, number);
                return Some(old);
            }
            let (small, after, is_cold) = (this.new_block(), this.new_block(), this.is_cold());
            let first = SHARED.end() + 1;
            this.require_within(number, first, (1 << DIGIT_BITS) - first, small);
            this.require_class(old, Int::class(), otherwise);
            this.require_unique(old, otherwise);
            if IMMORTAL_COUNTS_CAN_CARRY {
                let carried = this.load(Spot { offset: 4, ..COUNT }, old);
                this.require(IntCC::Equal, carried, 0, otherwise);
            }
            let tag = this.load(INT_TAG, old);
            this.require(IntCC::Equal, tag, ONE_DIGIT, otherwise);
            this.store(DIGIT, old, number);
            this.jump(after, &[old]);

            this.start(small, is_cold);
            let (shared, count) = (this.shared_int(number, otherwise), this.count(old));
            this.require(IntCC::NotEqual, count, 1, otherwise);
            this.change_count(old, count, -1);
            (!HAS_IMMORTALS).then(|| this.retain(shared));
            this.store(spot, base, shared);
            this.jump(after, &[shared]);
            this.start(after, is_cold);
            Some(this.cursor.func.dfg.append_block_param(after, I64))
        };
        let replace = |this: &mut Self| {
            let helper = match is_float {
                true => helper!(Writes helpers::overwrite_with_float),
                false => helper!(Writes helpers::overwrite_with_int),
            };
            let place = this.cursor.ins().iadd_imm_s(base, i64::from(spot.offset));
            let new = this.call(helper, &[place, number], Some(I64))?;
            this.unless(new, exit);
            Some(new)
        };
        self.usually(reuse, replace).expect("both give one")
    }
}
