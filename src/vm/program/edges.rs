//! Edges: the passing of control from one instruction to another, and what tools are told of it.

use crate::bytecode::{Body, Instruction, Opcode};
use crate::cpython::{Event, version};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Edge {
    /// The event for the jump or the branch that it is.
    pub flow: Option<Event>,
    pub starts_line: bool,
    /// Whether it goes back within one line. Only `sys.settrace` counts that as a line.
    pub repeats_line: bool,
}

impl Edge {
    pub fn between(body: &Body, from: u32, to: u32) -> Self {
        use Opcode::*;
        let Instruction { opcode, argument } = body.instructions[from as usize];
        let flow = match opcode {
            JumpForward | JumpBackward => Some(Event::Jump),
            Send | JumpBackwardNoInterrupt => None,
            _ if !opcode.is_jump() => None,
            _ => Some(if to == argument { Event::BranchTaken } else { Event::BranchNotTaken }),
        };
        let [before, after] = [from, to].map(|index| body.positions[index as usize]);
        let repeats_line = opcode == JumpBackward && after.has_line() && before.line == after.line;
        Self { flow, starts_line: starts_line(body, from, to), repeats_line }
    }

    /// To a handler, or to where a frame is when a tool is first noticed.
    pub fn unplanned(body: &Body, from: u32, to: u32) -> Self {
        Self { starts_line: starts_line(body, from, to), ..Self::default() }
    }

    pub fn is_silent(self) -> bool {
        self == Self::default()
    }
}

fn starts_line(body: &Body, from: u32, to: u32) -> bool {
    use Opcode::*;
    let [last, next] = [from, to].map(|index| body.instructions[index as usize]);
    let [before, after] = [from, to].map(|index| body.positions[index as usize]);
    let is_prologue = |opcode| matches!(opcode, Resume | ReturnGenerator);
    let is_target = || body.instructions.iter().any(|one| one.jump_target() == Some(to));
    if !after.has_line()
        || is_prologue(next.opcode)
        || matches!(next.opcode, EndFor | EndSend | EndAsyncFor)
    {
        false
    } else if last.opcode == YieldValue && version::THROWS_AT_RESUME {
        true
    } else if last.opcode == EndFor && version::OVERLOOKS_LINES_OF_LOOP_ENDS {
        let end_of_body = body.positions[from as usize - 1];
        before.line != after.line && (end_of_body.line != after.line || is_target())
    } else if last.opcode == Resume {
        last.argument == 0 || before.line != after.line || version::HAS_MONITORING && is_target()
    } else {
        last.opcode != ReturnGenerator && before.line != after.line
    }
}
