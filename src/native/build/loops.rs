//! Loops: the jump back, and the next item of any iterator but a generator.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold};
use super::{Builder, Built, require};
use crate::cpython::spots::{self, SIZE};
use crate::cpython::{Class, host_type};
use crate::native::escaping;
use crate::native::feedback::{Detail, Feedback, Kinds, StaticClass};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::{Generator, Register, Source};
use crate::vm::gates::Context;
use crate::vm::program::Target;

/// The register for an item, and the operations of the loop's body and of what follows the loop.
#[derive(Clone, Copy)]
pub struct Turn {
    pub to: Register,
    pub body: usize,
    pub end: usize,
}

impl Builder {
    pub(super) fn jump_back(&mut self, target: Target) -> Built {
        self.guard_quiet();
        self.go(self.top().target(target))
    }

    pub(super) fn for_iter(
        &mut self,
        to: Register,
        iterator: Register,
        targets: [Target; 2],
        polls: bool,
        feedback: &Feedback,
    ) -> Built {
        require(!self.is_inlining())?;
        let [body, end] = targets.map(|target| self.top().target(target));
        let (turn, kinds) = (Turn { to, body, end }, feedback.seen.kinds[0]);
        type Advance = fn(&mut Builder, Value, Turn) -> Built;
        let ways: [(_, _, Advance); 4] = [
            (Kinds::RANGE_ITERATOR, host_type!(PyRangeIter_Type), Self::next_of_range),
            (Kinds::LIST_ITERATOR, host_type!(PyListIter_Type), |this, it, turn| {
                this.next_of_sequence(it, true, turn)
            }),
            (Kinds::TUPLE_ITERATOR, host_type!(PyTupleIter_Type), |this, it, turn| {
                this.next_of_sequence(it, false, turn)
            }),
            (Kinds::GENERATOR, Generator::class(), Self::next_of_generator),
        ];
        let ways: Vec<_> = ways.into_iter().filter(|way| kinds.contains(way.0)).collect();
        let other = if let Detail::Class(StaticClass(class)) = feedback.seen.detail {
            Some(class)
        } else {
            None
        };
        let ways: Vec<_> = ways
            .into_iter()
            .chain(other.map(|class| (Kinds::OTHER, class, Self::next_of_other as Advance)))
            .collect();
        require(!ways.is_empty())?;
        self.flush();
        if polls || kinds.contains(Kinds::GENERATOR) {
            self.guard_quiet();
        }
        let iterator = self.object(self.input(Source::kept(iterator)))?;
        for (_, class, advance) in ways {
            let is_this = self.has_class(iterator, class);
            self.fork(is_this, |this| advance(this, iterator, turn))?;
        }
        // Any other iterator, and the end of most, is left to the performer.
        self.perform_rarely()
    }

    pub(super) fn perform_rarely(&mut self) -> Built {
        let block = self.block.expect("a block is open");
        self.graph[block].is_cold = true;
        self.perform();
        Ok(())
    }

    fn next_of_range(&mut self, range: Value, turn: Turn) -> Built {
        let load = |this: &mut Self, spot| this.add(Kind::Load(spot), Type::Int, &[range]);
        let (start, length) =
            (load(self, spots::RANGE_START), self.load(range, spots::RANGE_LENGTH));
        let step = load(self, spots::RANGE_STEP);
        let done = match spots::RANGE_INDEX {
            Some(spot) => self.load(range, spot),
            None => self.word(0),
        };
        let has_ended = self.relate(Relation::GreaterOrEqual, done, length);
        self.fork(has_ended, |this| this.go(turn.end))?;
        let distance = spots::RANGE_INDEX.map(|_| self.compute(Computation::Multiply, step, done));
        let item =
            distance.map_or(start, |distance| self.compute(Computation::Add, start, distance));
        let result = (Destination::Slot(self.slot(turn.to)), Held::Number(item));
        self.conclude_with(&[], &[result], Releases::AsSeen, |this| match spots::RANGE_INDEX {
            Some(spot) => this.increase(range, spot, 1),
            None => {
                let next = this.compute(Computation::Add, start, step);
                this.store(range, spots::RANGE_START, next);
                this.increase(range, spots::RANGE_LENGTH, -1);
            }
        });
        self.go(turn.body)
    }

    fn next_of_sequence(&mut self, iterator: Value, is_list: bool, turn: Turn) -> Built {
        let sequence = self.load_present(iterator, spots::ITERATOR_SEQUENCE);
        let (index, size) = (self.load(iterator, spots::ITERATOR_INDEX), self.load(sequence, SIZE));
        let has_item = self.relate(Relation::Below, index, size);
        self.fork(has_item, |this| {
            let (base, spot) = this.item_at(sequence, is_list, index);
            let item = Held::Object(this.load_object(base, spot), Hold::Heap);
            let result = (Destination::Slot(this.slot(turn.to)), item);
            this.conclude_with(&[], &[result], Releases::AsSeen, |this| {
                this.increase(iterator, spots::ITERATOR_INDEX, 1)
            });
            this.go(turn.body)
        })?;
        self.set_position();
        let has_ended =
            self.call(helper!(Escapes helpers::finish_sequence), Type::Word, &[iterator]);
        self.forget_variables();
        let is_shared = self.relate_to(Relation::Equal, has_ended, 0);
        self.fork_rarely(is_shared, Self::perform_rarely)?;
        self.go(turn.end)
    }

    fn next_of_other(&mut self, iterator: Value, turn: Turn) -> Built {
        self.set_position();
        let item = self.call(helper!(Escapes escaping::next), Type::Object, &[iterator]);
        self.forget_variables();
        let has_none = self.relate_to(Relation::Equal, item, 0);
        self.fork(has_none, |this| {
            this.perform_by(helper!(Escapes Context::finish_loop));
            Ok(())
        })?;
        self.keep(turn.to, item);
        self.notice_tools(turn.body)
    }
}
