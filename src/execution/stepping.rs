//! Decides where one turn of an execution pauses: at its budget, its goal or a breakpoint.
//!
//! The *budget* is the number of steps that the turn may take, and its *goal* is where a debugger
//! would stop. Code that the host has called back cannot pause, and is *halted* if it goes on too long.

use std::cell::{Cell, RefCell};

use pyo3::create_exception;
use pyo3::exceptions::PyBaseException;

use super::class_of;
use crate::bytecode::{Body, Instruction, Opcode};
use crate::cpython::{Fallible, Raised, Ref};
use crate::runtime::Frame;
use crate::vm::{Supervisor, Verdict};

create_exception!(
    funcvm._native,
    Halt,
    PyBaseException,
    "Unwinds an execution that is over its budget, past any `except Exception` of the host's."
);

/// A block is paid for in advance, so code that it calls back can take it past the budget. The last
/// steps are therefore taken one by one.
const LAST_STEPS: u64 = 64;

pub struct Budget {
    pub steps: u64,
    /// The further steps in which code that the host has called back may return.
    pub allowance: u64,
}

impl Supervisor for Budget {
    fn before_step(&self, _: Frame, steps: u64, can_pause: bool) -> Fallible<Verdict> {
        let limit = self.steps.saturating_add(if can_pause { 0 } else { self.allowance });
        match (limit.saturating_sub(steps), can_pause) {
            (0, true) => Ok(Verdict::Pause),
            (left, true) => Ok(Verdict::Run(left.saturating_sub(LAST_STEPS).max(1))),
            (0, false) => Err(Raised::message(
                &*class_of::<Halt>()?,
                format_args!(
                    "the budget ran out in code that the host had called, which cannot pause \
                     and did not return within the allowance of {} more steps",
                    self.allowance
                ),
            )),
            (left, false) => Ok(Verdict::Run(left)),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    End,
    /// The next line of any frame.
    Line,
    /// The next line of the innermost frame or one of its callers.
    Over,
    /// The innermost frame's caller.
    Out,
}

/// Follows the frames and their lines, a step at a time.
pub struct Follower<'a> {
    budget: &'a Budget,
    goal: Goal,
    /// File names and lines.
    breakpoints: Vec<(Ref, i32)>,
    /// Each live frame, from the outermost, and the instruction that it last ran.
    trail: RefCell<Vec<(Frame, u32)>>,
    first_depth: usize,
    least_depth: Cell<usize>,
    pub is_at_breakpoint: Cell<bool>,
}

impl<'a> Follower<'a> {
    pub fn new(
        budget: &'a Budget,
        goal: Goal,
        breakpoints: Vec<(Ref, i32)>,
        frames: impl Iterator<Item = Frame>,
    ) -> Self {
        let trail: Vec<_> = frames.map(|frame| (frame, frame.instruction())).collect();
        Self {
            budget,
            goal,
            breakpoints,
            first_depth: trail.len(),
            least_depth: Cell::new(trail.len()),
            trail: RefCell::new(trail),
            is_at_breakpoint: Cell::new(false),
        }
    }

    /// Notes that the frame is at `index`. Gives its depth, and the instruction that it came from.
    fn arrive(&self, frame: Frame, index: u32) -> (usize, u32) {
        let mut trail = self.trail.borrow_mut();
        let mut before = index.saturating_sub(1);
        while let Some(&(known, last)) = trail.last()
            && known.host_address() != frame.host().previous.get()
        {
            before = if known == frame { last } else { before };
            trail.pop();
        }
        trail.push((frame, index));
        (trail.len(), before)
    }

    fn has_breakpoint(&self, frame: Frame, line: i32) -> Fallible<bool> {
        for (filename, _) in self.breakpoints.iter().filter(|(_, wanted)| *wanted == line) {
            if filename.equals(&frame.code().parts.filename)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn should_pause(&self, frame: Frame) -> Fallible<bool> {
        let index = frame.instruction();
        let (depth, before) = self.arrive(frame, index);
        self.least_depth.set(self.least_depth.get().min(depth));
        let line = line_started(&frame.code().parts.body, before, index);
        let is_at_breakpoint = line.map_or(Ok(false), |line| self.has_breakpoint(frame, line))?;
        self.is_at_breakpoint.set(is_at_breakpoint);
        Ok(is_at_breakpoint
            || match self.goal {
                Goal::End => false,
                Goal::Line => line.is_some(),
                Goal::Over => line.is_some() && depth == self.least_depth.get(),
                Goal::Out => depth < self.first_depth,
            })
    }
}

impl Supervisor for Follower<'_> {
    fn before_step(&self, frame: Frame, steps: u64, can_pause: bool) -> Fallible<Verdict> {
        if can_pause && steps > 0 && self.should_pause(frame)? {
            return Ok(Verdict::Pause);
        }
        Ok(match self.budget.before_step(frame, steps, can_pause)? {
            Verdict::Run(_) if can_pause => Verdict::Run(1),
            verdict => verdict,
        })
    }
}

/// The line that starts when control passes from one instruction to another. As for the host's
/// debuggers, a call starts its first line, and so does each round of a loop that is on one line.
fn line_started(body: &Body, before: u32, index: u32) -> Option<i32> {
    let [(last, last_at), (next, at)] =
        [before, index].map(|one| (body.instructions[one as usize], body.positions[one as usize]));
    let is_prologue = matches!(next.opcode, Opcode::Resume | Opcode::ReturnGenerator)
        || last.opcode == Opcode::ReturnGenerator;
    let is_new = last_at.line != at.line
        || last == Instruction::new(Opcode::Resume, 0)
        || index < before && next.opcode != Opcode::Send;
    (at.has_line() && is_new && !is_prologue).then_some(at.line)
}
