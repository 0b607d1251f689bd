//! What the builder knows of each slot, and who owns the reference in it.

use super::nodes::CONSTANT;
use super::{Activation, Builder, Built, Refusal, Role};
use crate::cpython::spots::Spot;
use crate::cpython::version::{HAS_IMMORTALS, TAGS_SLOTS};
use crate::cpython::{Object, boolean};
use crate::native::exits::{Saved, SavedFrame, Snapshot, Word};
use crate::native::ir::{Computation, Exit, ExitId, Kind, Type, Value};
use crate::runtime::{Register, Source, spots};
use crate::vm::fast::KnownInt;

#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    /// Whatever the frame has there, which may be nothing.
    Resident,
    Empty,
    /// A new number with no object. All the slots that have this value will share one.
    Number(Value),
    Object(Value, Hold),
    /// The `*args` or `**kwargs` of an inlined call, which is only good for passing on.
    Packed,
}

/// What keeps a held object alive.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Owned,
    /// It needs no counting.
    Immortal,
    /// Something that only an escape can change: code, a class, a module or a function.
    Lasting,
    /// The slot with this index.
    Slot(usize),
    /// Another object, until anything is stored in one or freed.
    Heap,
}

#[derive(Clone, Default)]
pub struct State {
    /// Those of all the frames, from the outermost.
    slots: Vec<Held>,
    /// Whether anything has been stored, or a parameter assigned, since the outermost inlined call began.
    pub has_effects: bool,
    /// The rest is only about the operation that is being built. This holds until a slot changes.
    exit: Option<ExitId>,
    /// The numbers that have been given objects.
    boxed: Vec<(Value, Value)>,
    /// The slots whose objects are known to be harmless to release.
    pub inert: Vec<usize>,
}

impl State {
    pub fn new(slots: Vec<Held>) -> Self {
        Self { slots, ..Self::default() }
    }

    pub fn slots(&self) -> &[Held] {
        &self.slots
    }

    pub fn set(&mut self, slot: usize, held: Held) {
        (self.slots[slot], self.exit) = (held, None);
    }

    pub fn resize(&mut self, count: usize) {
        self.slots.resize(count, Held::Empty);
        self.exit = None;
    }

    pub fn for_next_operation(self) -> Self {
        Self { has_effects: self.has_effects, ..Self::new(self.slots) }
    }

    pub fn box_of(&self, number: Value) -> Option<Value> {
        self.boxed.iter().find(|pair| pair.0 == number).map(|pair| pair.1)
    }
}

/// An operand.
#[derive(Clone, Copy)]
pub enum Input {
    Slot { index: usize, is_temporary: bool },
    Constant(&'static Object),
}

/// The slots that an operation empties.
pub fn used_up(inputs: &[Input]) -> Vec<usize> {
    let temporary = |input: &Input| match *input {
        Input::Slot { index, is_temporary: true } => Some(index),
        _ => None,
    };
    inputs.iter().filter_map(temporary).collect()
}

/// For `None`, `True` and `False`.
pub const SINGLETON: Hold = if HAS_IMMORTALS { Hold::Immortal } else { Hold::Lasting };

impl Builder {
    pub(super) fn slot(&self, register: Register) -> usize {
        self.top().base + register.index() as usize
    }

    pub(super) fn held(&self, slot: usize) -> Held {
        self.state.slots[slot]
    }

    pub(super) fn input(&self, source: Source) -> Input {
        match self.top().unit.code().constant_in(source.register()) {
            Some(constant) => Input::Constant(constant),
            None => Input::Slot {
                index: self.slot(source.register()),
                is_temporary: source.is_temporary(),
            },
        }
    }

    /// So many operands from the top of the stack, from the lowest up.
    pub(super) fn topmost(&self, top: Register, count: u32) -> Vec<Input> {
        (1..=count).rev().map(|depth| self.input(Source::temporary(top.minus(depth)))).collect()
    }

    pub(super) fn known(&self, int: KnownInt) -> Input {
        Input::Constant(self.top().unit.code().constant(int.index))
    }

    /// Whether a slot is a variable of the function's own frame, and so is never held.
    pub(super) fn is_own_variable(&self, slot: usize) -> bool {
        slot < self.frames[0].unit.code().variable_count()
    }

    pub(super) fn spot_of(slot: usize) -> Spot {
        spots::slot(Register::new(slot as u32))
    }

    /// The object in a slot of a real frame, or null.
    pub(super) fn load_slot(&mut self, slot: usize) -> Value {
        let word = self.load_object(self.frame, Self::spot_of(slot));
        if TAGS_SLOTS { self.compute_with(Computation::And, word, !1) } else { word }
    }

    /// What an empty slot has in it.
    pub(super) fn empty(&mut self) -> Value {
        self.constant(Type::Object, TAGS_SLOTS.into(), "empty")
    }

    pub(super) fn empty_slot(&mut self, slot: usize) {
        let empty = self.empty();
        self.store(self.frame, Self::spot_of(slot), empty);
    }

    pub(super) fn constant_held(&mut self, constant: &'static Object) -> Held {
        let hold = if constant.is_immortal() { Hold::Immortal } else { Hold::Lasting };
        Held::Object(self.object_at(constant.address(), CONSTANT), hold)
    }

    pub(super) fn boolean(&mut self, truth: Value, when: bool) -> Held {
        let [then, otherwise] = [when, !when]
            .map(|it| self.object_at(boolean(it).address(), if it { "True" } else { "False" }));
        Held::Object(self.select(truth, then, otherwise), SINGLETON)
    }

    /// Borrows an operand.
    pub(super) fn read(&mut self, input: Input) -> Built<Held> {
        let index = match input {
            Input::Constant(constant) => return Ok(self.constant_held(constant)),
            Input::Slot { index, .. } => index,
        };
        match self.held(index) {
            Held::Resident => Ok(Held::Object(self.load_slot(index), Hold::Slot(index))),
            Held::Object(object, Hold::Owned) => Ok(Held::Object(object, Hold::Slot(index))),
            Held::Empty | Held::Packed => Err(Refusal),
            other => Ok(other),
        }
    }

    /// Borrows an operand as an object. A number gets one now.
    pub(super) fn object(&mut self, input: Input) -> Built<Value> {
        match (self.read(input)?, input) {
            (Held::Object(object, _), _) => Ok(object),
            (_, Input::Slot { index, .. }) => Ok(self.own_slot(index)),
            _ => Err(Refusal),
        }
    }

    pub(super) fn objects(&mut self, inputs: &[Input]) -> Built<Vec<Value>> {
        inputs.iter().map(|&input| self.object(input)).collect()
    }

    pub(super) fn mark_inert(&mut self, input: Input) {
        if let Input::Slot { index, .. } = input {
            self.state.inert.push(index);
        }
    }

    pub(super) fn retain(&mut self, object: Value) -> Value {
        self.add(Kind::Retain, Type::Nothing, &[object]);
        object
    }

    /// A new reference to something borrowed, which must be an object or a number.
    pub(super) fn own(&mut self, held: Held) -> Value {
        match held {
            Held::Object(object, Hold::Immortal) => object,
            Held::Object(object, _) => self.retain(object),
            Held::Number(number) => match self.state.box_of(number) {
                Some(object) => self.retain(object),
                None => {
                    let object = self.add(Kind::Box, Type::Object, &[number]);
                    self.give_object(number, object, Hold::Owned);
                    object
                }
            },
            _ => unreachable!("it has been read"),
        }
    }

    /// From now on the slots that have a number have this object.
    pub(super) fn give_object(&mut self, number: Value, object: Value, hold: Hold) {
        self.state.boxed.push((number, object));
        for slot in 0..self.state.slots.len() {
            if self.held(slot) == Held::Number(number) {
                (hold == Hold::Owned).then(|| self.retain(object));
                self.state.set(slot, Held::Object(object, hold));
            }
        }
    }

    /// Makes a slot that holds an object or a number own an object, and gives that.
    pub(super) fn own_slot(&mut self, slot: usize) -> Value {
        let held = self.held(slot);
        if let Held::Object(object, Hold::Owned | Hold::Immortal) = held {
            return object;
        }
        self.state.set(slot, Held::Empty);
        let object = self.own(held);
        self.state.set(slot, Held::Object(object, Hold::Owned));
        object
    }

    /// Makes owners of the slots that borrow in a way that is about to end.
    pub(super) fn own_borrowers(&mut self, except: &[usize], is_ending: impl Fn(Hold) -> bool) {
        for slot in (0..self.state.slots.len()).filter(|slot| !except.contains(slot)) {
            if matches!(self.held(slot), Held::Object(_, hold) if is_ending(hold)) {
                self.own_slot(slot);
            }
        }
    }

    /// Puts what a slot of the function's own frame holds into the frame.
    pub(super) fn flush_slot(&mut self, slot: usize) {
        if let Held::Number(_) | Held::Object(..) = self.held(slot) {
            let object = self.own_slot(slot);
            self.store(self.frame, Self::spot_of(slot), object);
            self.state.set(slot, Held::Resident);
        }
    }

    pub(super) fn flush_all_but(&mut self, except: &[usize]) {
        (0..self.state.slots.len())
            .filter(|slot| !except.contains(slot))
            .for_each(|slot| self.flush_slot(slot));
    }

    /// Makes the frame whole.
    pub(super) fn flush(&mut self) {
        self.flush_all_but(&[]);
    }

    /// After an escape, any variable may have been given a value through `f_locals`, and what
    /// was harmless to release may have lost its other owners.
    pub(super) fn forget_variables(&mut self) {
        self.state.inert.clear();
        (0..self.frames[0].unit.code().variable_count())
            .for_each(|slot| self.state.set(slot, Held::Resident));
    }

    /// The way back to the loop at the start of the current operation, as things now stand.
    pub(super) fn exit(&mut self) -> ExitId {
        if let Some(exit) = self.state.exit {
            return exit;
        }
        let (mut words, mut values) = (Vec::new(), Vec::new());
        let mut save = |held| {
            let (value, word) = match held {
                Held::Number(number) if self.graph[number].result == Type::Int => {
                    (number, Word::Int)
                }
                Held::Number(number) => (number, Word::Float),
                Held::Object(object, Hold::Owned) => (object, Word::Owned),
                Held::Object(object, _) => (object, Word::Borrowed),
                _ => return None,
            };
            let mut earlier = values.iter().zip(&words);
            let earlier = earlier.position(|both| both == (&value, &word) && word != Word::Owned);
            Some(earlier.unwrap_or_else(|| {
                values.push(value);
                words.push(word);
                values.len() - 1
            }))
        };
        let restarts = |frame: &Activation| matches!(frame.role, Role::Consumed(_));
        let (kept, dropped) = self
            .frames
            .split_at(self.frames.iter().position(restarts).unwrap_or(self.frames.len()));
        // A word that goes to no slot is released.
        let lost = dropped.first().map_or(&[][..], |frame| &self.state.slots[frame.base..]);
        lost.iter()
            .filter(|it| matches!(it, Held::Object(_, Hold::Owned)))
            .for_each(|&it| _ = save(it));
        let mut frames = Vec::new();
        for frame in kept {
            let (code, mut slots) = (frame.unit.code(), Vec::new());
            let mut saved = |slot: usize| save(self.held(slot));
            for index in 0..code.working_slots() {
                let value = match (self.held(frame.base + index), frame.inlined()) {
                    (Held::Packed, Some(inlined)) => {
                        Some(inlined.save_packed(code, index, &mut saved))
                    }
                    _ => saved(frame.base + index).map(Saved::One),
                };
                slots.extend(value.map(|value| (Register::new(index as u32), value)));
            }
            let inlined = frame.inlined().and_then(|it| Some((it.link, saved(it.function_slot)?)));
            frames.push(SavedFrame {
                unit: &*frame.unit,
                operation: frame.current,
                inlined,
                slots,
            });
        }
        let (version, last) = (self.frames[0].unit.version_count(), &kept[kept.len() - 1]);
        let revision = last.unit.feedback.borrow()[last.current].revision;
        let snapshot = Snapshot { frames, words, version, revision, ..Snapshot::default() };
        self.graph.exits.push(Exit { snapshot, values });
        *self.state.exit.insert(ExitId(self.graph.exits.len() as u32 - 1))
    }
}
