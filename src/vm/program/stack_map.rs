//! The map of the stack, by which a running frame passes from one form to another.
//!
//! In the bytecode every value is in its place on the stack. A program puts some loads off, so that
//! a variable or a constant can be an operand where it is. The map says which, at each *boundary*:
//! the moment before an instruction that is not part of an earlier one's operation.

use std::ops::Range;

use super::{Cursor, NO_START, Program};
use crate::runtime::{Frame, Register};

pub struct StackMap {
    /// In the order of their operations. Several may come before the same one.
    boundaries: Vec<Boundary>,
    loads: Vec<DeferredLoad>,
}

struct Boundary {
    operation: u32,
    instruction: u32,
    loads: Range<u32>,
    /// Whether jumps arrive here, so that the boundaries before it may not have been passed.
    opens_block: bool,
}

/// A place on the stack that is empty, and where its value is.
#[derive(Clone, Copy)]
pub struct DeferredLoad {
    pub place: Register,
    pub from: Register,
}

impl StackMap {
    /// With room for what a typical program of so many instructions notes.
    pub fn for_instructions(count: usize) -> Self {
        Self { boundaries: Vec::with_capacity(count), loads: Vec::with_capacity(count / 2) }
    }

    #[inline]
    pub fn note(
        &mut self,
        operation: u32,
        instruction: u32,
        opens_block: bool,
        deferred: impl Iterator<Item = DeferredLoad>,
    ) {
        let first = self.loads.len() as u32;
        deferred.for_each(|load| self.loads.push(load));
        let loads = first..self.loads.len() as u32;
        self.boundaries.push(Boundary { operation, instruction, loads, opens_block });
    }

    fn before(&self, operation: u32) -> &[Boundary] {
        let rest =
            &self.boundaries[self.boundaries.partition_point(|it| it.operation < operation)..];
        &rest[..rest.iter().take_while(|it| it.operation == operation).count()]
    }

    /// The earliest boundary that a frame is sure to be at when it is about to run an operation.
    fn earliest(&self, operation: u32) -> Option<&Boundary> {
        let all = self.before(operation);
        all.iter().rfind(|boundary| boundary.opens_block).or(all.first())
    }

    fn loads(&self, boundary: &Boundary) -> &[DeferredLoad] {
        &self.loads[boundary.loads.start as usize..boundary.loads.end as usize]
    }

    /// What is put off before an operation, for a listing.
    pub fn deferred_before(&self, operation: u32) -> &[DeferredLoad] {
        self.earliest(operation).map_or(&[], |boundary| self.loads(boundary))
    }
}

impl Program {
    /// The instruction that a frame is about to run at this operation, if it is at a boundary.
    pub fn instruction_at(&self, next: Cursor) -> Option<u32> {
        Some(self.map.earliest(self.number_of(next)?)?.instruction)
    }

    /// Rearranges a frame that is about to run `next` of this program, so that it can go on in
    /// `other`, and gives the operation there. Without a boundary that both have, it does nothing.
    pub fn pass_to(&self, other: &Self, frame: Frame, next: Cursor) -> Option<Cursor> {
        let here = self.map.earliest(self.number_of(next)?)?;
        let start = Some(other.starts[here.instruction as usize]).filter(|&it| it != NO_START)?;
        let there = other.map.before(start).iter().find(|it| it.instruction == here.instruction)?;
        let (made, put_off) = (self.map.loads(here), other.map.loads(there));

        // A load can only be put off again if its variable has not changed since.
        let is_current = |load: &DeferredLoad| {
            let deferred = made.iter().find(|other| other.place == load.place);
            frame.slot(deferred.map_or(load.place, |it| it.from)).matches(frame.slot(load.from))
        };
        if !put_off.iter().all(is_current) {
            return None;
        }
        made.iter()
            .for_each(|load| _ = frame.slot(load.place).replace(frame.slot(load.from).get()));
        put_off.iter().for_each(|load| frame.slot(load.place).clear());
        Some(other.at(start))
    }
}
