//! Exits: going back to the loop in the middle of a function, when a guard fails.
//!
//! Machine code keeps temporary values in the processor's registers, and has no frames for the
//! functions that it has inlined. A *snapshot* says how to put all that where the loop expects it.
//! A guard comes before any effect of its operation, so the loop then runs that from the start.

use std::cell::Cell;

use smallvec::SmallVec;

use super::unit::Unit;
use super::{counts, watching};
use crate::cpython::{Dict, Fallible, Float, Int, Object, Ref, Tuple};
use crate::runtime::{Frame, Link, NewFrame, Register};
use crate::vm::gates::{Context, Status};
use crate::vm::program::Cursor;

#[derive(Default)]
pub struct Snapshot {
    /// The outermost first.
    pub frames: Vec<SavedFrame>,
    /// What each of the words is that machine code hands over.
    pub words: Vec<Word>,
    pub version: usize,
    /// That of the innermost operation's feedback, when this was made.
    pub revision: u32,
    pub is_unseen: bool,
    pub taken: Cell<u64>,
    /// The latest revision that an exit here has found.
    pub latest_revision: Cell<u32>,
}

pub struct SavedFrame {
    /// It is alive whenever this exit is taken, as a guard has just found its code.
    pub unit: *const Unit,
    pub operation: usize,
    /// For a frame that is not there yet: its link, and the word with its function.
    pub inlined: Option<(Link, usize)>,
    pub slots: Vec<(Register, Saved)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Int,
    Float,
    Owned,
    Borrowed,
}

/// A value, by the indices of its words.
pub enum Saved {
    One(usize),
    /// `*args`, which was never made.
    Tuple(Vec<usize>),
    /// `**kwargs`, likewise.
    Dict(Vec<(&'static Object, usize)>),
}

impl Snapshot {
    pub fn take(&mut self) -> Self {
        std::mem::take(self)
    }

    pub fn outermost_operation(&self) -> usize {
        self.frames[0].operation
    }

    pub fn has_taught_nothing(&self) -> bool {
        self.latest_revision.get() == self.revision
    }
}

impl SavedFrame {
    fn unit(&self) -> &Unit {
        // SAFETY: see the field.
        unsafe { &*self.unit }
    }

    fn cursor(&self) -> Cursor {
        let program = self.unit().program().expect("code that is running has been watched");
        program.at(self.operation as u32).following()
    }
}

/// In the mode for tests, the number of guards until the next that fails for no reason.
pub static GUARDS_LEFT: crate::cpython::Global<Cell<i64>> =
    crate::cpython::Global::new(Cell::new(1));

/// Whether this exit is one of those. The gap to the next is another each time.
fn was_forced() -> bool {
    let was_forced = GUARDS_LEFT.get() <= 0;
    if was_forced {
        counts::add("forced", 1);
        GUARDS_LEFT.set(1 + (counts::total("forced") % 41) as i64);
    }
    was_forced
}

/// # Safety
/// `words` must be as the snapshot says, and `frame` the thread's innermost.
pub unsafe extern "C" fn leave(
    context: &mut Context<'_>,
    frame: Frame,
    snapshot: &Snapshot,
    words: *const i64,
) -> Status {
    // SAFETY: the caller promises that.
    let values: SmallVec<[Ref; 16]> = (0..)
        .zip(&snapshot.words)
        .map(|(at, kind)| unsafe {
            let word = *words.add(at);
            match kind {
                Word::Int => Int::make_surely(word),
                Word::Float => Float::make_surely(f64::from_bits(word as u64)),
                Word::Owned => Ref::from_result(word as _).unwrap_unchecked(),
                Word::Borrowed => (*(word as *const Object)).owned(),
            }
        })
        .collect();
    let mut innermost = frame;
    if let Err(raised) = rebuild(context, &mut innermost, snapshot, &values) {
        return context.fail_in(innermost, raised);
    }
    drop(values);
    let (root, last) = (&snapshot.frames[0], &snapshot.frames[snapshot.frames.len() - 1]);
    let next = last.cursor();
    if was_forced() {
    } else if context.thread().wants_attention() {
        counts::add_exit("attention");
    } else {
        let action = &next.operation().action;
        counts::add_exit(if snapshot.is_unseen { "unseen code" } else { action.name() });
        watching::watch(last.unit(), last.operation, innermost, action);
        snapshot.taken.update(|count| count + 1);
        snapshot.latest_revision.set(last.unit().feedback.borrow()[last.operation].revision);
        root.unit().count_exit(snapshot.version);
    }
    context.leave_to(innermost, next)
}

/// Fills the frames in, and pushes those that were inlined.
fn rebuild(
    context: &Context<'_>,
    innermost: &mut Frame,
    snapshot: &Snapshot,
    values: &[Ref],
) -> Fallible {
    let mut packed = SmallVec::<[_; 4]>::new();
    for saved in &snapshot.frames {
        if let Some((link, function)) = saved.inlined {
            *innermost = NewFrame::new(values[function].clone().into_known())?.hand_over();
            innermost.push(context.thread(), link);
        }
        innermost.host().position.set(saved.cursor().operation().position);
        innermost.cursor().set(saved.cursor().address());
        for (register, value) in &saved.slots {
            match value {
                Saved::One(word) => innermost.slot(*register).fill(values[*word].clone()),
                _ => packed.push((innermost.slot(*register), value)),
            }
        }
    }
    // These come last, as making them may run the collector.
    for (slot, value) in packed {
        match value {
            Saved::One(_) => {}
            Saved::Tuple(items) => {
                slot.set(Tuple::new(items.iter().map(|&at| values[at].clone()))?.erase())
            }
            Saved::Dict(entries) => {
                let dict = Dict::new()?;
                entries.iter().try_for_each(|&(name, at)| dict.set(name, &values[at]))?;
                slot.set(dict.erase());
            }
        }
    }
    Ok(())
}

/// In the eager modes, code that has not run yet is compiled to call this, and then its performer.
pub extern "C" fn watch_in_passing(unit: &Unit, frame: Frame, operation: usize, version: usize) {
    if let Some(program) = unit.program() {
        let operation_itself = program.at(operation as u32).following().operation();
        frame.host().position.set(operation_itself.position);
        watching::watch(unit, operation, frame, &operation_itself.action);
        unit.count_exit(version);
    }
}
