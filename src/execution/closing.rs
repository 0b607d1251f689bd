//! Decides where `Execution.close` raises `GeneratorExit`.
//!
//! That is before the next step, unless a `with` block would then be entered and never left, or the
//! frame is between two handlers. The execution first goes on to where neither is so.

use std::cell::Cell;

use pyo3::prelude::*;

use super::{DEFAULT_ALLOWANCE, ExecutionState, Status};
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{Fallible, Ref, exception, raise};
use crate::runtime::Frame;
use crate::vm::{Mail, Mailbox};

#[derive(Default)]
pub struct Closer {
    /// While the exception is still to be raised, the steps by which it must be.
    due: Cell<Option<u64>>,
}

impl Closer {
    pub fn is_pending(&self) -> bool {
        self.due.get().is_some()
    }

    /// The exception, if this step is the one to raise it. No request waits for an answer.
    pub fn exit(&self, frame: Frame, steps: u64, mailbox: &Mailbox) -> Fallible<Option<Ref>> {
        let Some(due) = self.due.get() else { return Ok(None) };
        let can_wait = steps < due && mailbox.mail.get() == Mail::Nothing;
        if can_wait && (is_bookkeeping(frame) || frame.callers().any(calls_a_manager)) {
            return Ok(None);
        }
        self.due.set(None);
        mailbox.put(Mail::Nothing, None);
        exception!(GeneratorExit).call(&[]).map(Some)
    }
}

/// The instructions up to and including the one that the frame is at.
fn so_far(frame: &Frame) -> &[Instruction] {
    &frame.code().parts.body.instructions[..=frame.instruction() as usize]
}

/// Whether the next instruction leaves a `with` block, or does nothing that a program could see.
fn is_bookkeeping(frame: Frame) -> bool {
    use Opcode::*;
    let is_silent = |next: &Instruction| {
        matches!(next.opcode, Nop | PopTop | Swap | Copy | LoadConst | JumpForward | EndFor)
            || matches!(next.opcode, PushExcInfo | PopExcept | Reraise)
    };
    so_far(&frame).last().is_some_and(is_silent) || calls_exit(frame)
}

fn calls_a_manager(frame: Frame) -> bool {
    so_far(&frame).last().is_some_and(|it| it.opcode == Opcode::BeforeWith) || calls_exit(frame)
}

/// No other call of two arguments has a constant in the place of its callable's `self`.
fn calls_exit(frame: Frame) -> bool {
    match so_far(&frame) {
        [.., last] if last.opcode == Opcode::WithExceptStart => true,
        [.., first, second, third, call] => {
            *call == Instruction::new(Opcode::Call, 2)
                && [first, second, third].iter().all(|it| it.opcode == Opcode::LoadConst)
        }
        _ => false,
    }
}

/// Has the next turn of a paused execution raise `GeneratorExit` in it.
#[pyfunction]
pub fn begin_closing(state: &Bound<'_, PyAny>) -> PyResult<()> {
    let this = ExecutionState::of(state)?;
    if this.status.get() != Status::Paused {
        return Err(raise!(ValueError, "the execution is already running").into());
    }
    let pacer = &this.job.pacer;
    this.require_own_thread()?;
    let patience = if pacer.mailbox.mail.get() == Mail::Nothing { DEFAULT_ALLOWANCE } else { 0 };
    pacer.closer.due.set(Some(this.steps.get().saturating_add(patience)));
    pacer.mailbox.put(Mail::Nothing, None);
    Ok(())
}
