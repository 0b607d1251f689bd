//! Follows an execution's frames and their lines, a step at a time, to stop where a debugger would.

use std::cell::{Cell, RefCell};

use crate::bytecode::flags::code::{HIDDEN, UNCOUNTED};
use crate::bytecode::{Body, Instruction, Opcode};
use crate::cpython::{Fallible, Ref};
use crate::runtime::Frame;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    End,
    /// The next line of any frame.
    Line,
    /// The next line of the innermost frame or one of its callers.
    Over,
    /// The innermost frame's caller.
    Out,
}

#[derive(Default)]
pub struct Follower {
    goal: Cell<Goal>,
    /// File names and lines.
    breakpoints: RefCell<Vec<(Ref, i32)>>,
    /// Each live frame, from the outermost, and the instruction that it last ran. It is empty after
    /// a turn that was not followed.
    trail: RefCell<Vec<(Frame, u32)>>,
    first_depth: Cell<usize>,
    least_depth: Cell<usize>,
    is_at_breakpoint: Cell<bool>,
}

/// Whether a frame is the program's, and not one that funcvm has put in between.
pub fn is_shown(frame: &Frame) -> bool {
    !frame.code().has_flag(HIDDEN | UNCOUNTED)
}

fn trail_of(frames: Vec<Frame>) -> Vec<(Frame, u32)> {
    frames.into_iter().filter(is_shown).map(|frame| (frame, frame.instruction())).collect()
}

impl Follower {
    /// `frames` gives the live ones, from the outermost.
    pub fn begin(
        &self,
        goal: Goal,
        breakpoints: Vec<(Ref, i32)>,
        frames: impl FnOnce() -> Vec<Frame>,
    ) {
        self.goal.set(goal);
        self.breakpoints.replace(breakpoints);
        self.is_at_breakpoint.set(false);
        let mut trail = self.trail.borrow_mut();
        if !self.is_following() {
            trail.clear();
        } else if trail.is_empty() {
            *trail = trail_of(frames());
        }
        self.first_depth.set(trail.len());
        self.least_depth.set(trail.len());
    }

    pub fn is_following(&self) -> bool {
        self.goal.get() != Goal::End || !self.breakpoints.borrow().is_empty()
    }

    pub fn is_at_breakpoint(&self) -> bool {
        self.is_at_breakpoint.get()
    }

    /// Notes that the frame is at `index`. Gives its depth, and the instruction that it came from.
    fn arrive(&self, frame: Frame, index: u32) -> (usize, u32) {
        let caller = frame.callers().find(is_shown);
        let mut trail = self.trail.borrow_mut();
        let mut before = index.saturating_sub(1);
        while let Some(&(known, last)) = trail.last()
            && Some(known) != caller
        {
            before = if known == frame { last } else { before };
            trail.pop();
        }
        if trail.is_empty() {
            // `throw` shows the generators that delegate to this one, and they have taken no step.
            *trail = trail_of(frame.callers().collect());
            trail.reverse();
        }
        trail.push((frame, index));
        (trail.len(), before)
    }

    fn has_breakpoint(&self, frame: Frame, line: i32) -> Fallible<bool> {
        for (filename, _) in self.breakpoints.borrow().iter().filter(|(_, at)| *at == line) {
            if filename.equals(&frame.code().parts.filename)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether to pause before the instruction that the frame is about to run.
    pub fn should_pause(&self, frame: Frame) -> Fallible<bool> {
        if !self.is_following() || !is_shown(&frame) {
            return Ok(false);
        }
        let index = frame.instruction();
        let (depth, before) = self.arrive(frame, index);
        self.least_depth.set(self.least_depth.get().min(depth));
        let line = line_started(&frame.code().parts.body, before, index);
        let is_at_breakpoint = line.map_or(Ok(false), |line| self.has_breakpoint(frame, line))?;
        self.is_at_breakpoint.set(is_at_breakpoint);
        Ok(is_at_breakpoint
            || match self.goal.get() {
                Goal::End => false,
                Goal::Line => line.is_some(),
                Goal::Over => line.is_some() && depth == self.least_depth.get(),
                Goal::Out => depth < self.first_depth.get(),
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
