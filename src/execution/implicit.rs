//! How an execution's frames were entered, where the waiting instruction does not say.

use super::{ExecutionState, Status};
use crate::cpython::{Class, Fallible, Plain, Ref, raise, within_memory};
use crate::runtime::{Continuation, Frame, Link, Purpose, Register};

/// A call of a property or a special method: the depth of its frame, the number of its purpose, and
/// the first slot in which the caller holds operands.
pub type ImplicitCall = (usize, u8, u32);

/// What `describe` says of each frame of a paused execution, given its depth.
fn gather<T: Plain>(
    state: &ExecutionState,
    describe: impl Fn(usize, Frame) -> Option<T>,
) -> Fallible<Ref> {
    within_memory(0, || {
        let frames = if state.status.get() == Status::Paused { state.frames() } else { Vec::new() };
        let found = frames.iter().enumerate().filter_map(|(depth, it)| describe(depth, it.frame));
        found.collect::<Vec<_>>().into_object()
    })
}

pub fn all(state: &ExecutionState) -> Fallible<Ref> {
    gather(state, |depth, frame| match frame.link().get() {
        Link::Caller(Continuation::Implicit(purpose, held)) => {
            Some((depth, u32::from(purpose.number()), held.index()))
        }
        _ => None,
    })
}

pub fn read((_, purpose, held): ImplicitCall) -> Fallible<(Purpose, Register)> {
    let purpose = Purpose::from_number(purpose).filter(|_| held < 1 << 24);
    let purpose = purpose.ok_or_else(|| raise!(ValueError, "the frames do not fit together"))?;
    Ok((purpose, Register::new(held)))
}

/// The code of each frame that the host has entered, from the outermost.
pub fn callbacks(state: &ExecutionState) -> Fallible<Ref> {
    gather(state, |depth, frame| {
        let is_callback = depth > 0 && !matches!(frame.link().get(), Link::Caller(_));
        is_callback.then(|| frame.code().to_ref())
    })
}
