//! An execution as plain values, for showing, forking and pickling it.

use pyo3::prelude::*;

use super::implicit::{self, ImplicitCall};
use super::saving::frame::{capture, rebuild};
use super::{ExecutionState, Status};
use crate::cpython::{Fallible, Object, Plain, Ref, raise, within_memory};
use crate::runtime::{Generator, Purpose, Register};
use crate::vm::PausedFrame;

/// A frame, its generator if it has one, and the exception that it is handling. Only a generator's
/// frame and the outermost have an exception, which the frames that they call share.
type Call<Value, Owner> = (Value, Option<Owner>, Value);

/// The calls of an execution, from the outermost.
#[pyfunction]
pub fn execution_calls(state: &Bound<'_, PyAny>) -> PyResult<Ref> {
    let this = ExecutionState::of(state)?;
    if this.status.get() == Status::Running {
        return Err(raise!(ValueError, "the execution is running").into());
    }
    // A finalizer or another thread must not resume the frames while they are being read.
    let status = this.status.replace(Status::Running);
    let describe = |(depth, PausedFrame { frame, generator }): (usize, PausedFrame)| {
        let handled = match &generator {
            Some(generator) => generator.handled.value.get(),
            None => this.job.chain.handled.value.get().filter(|_| depth == 0),
        };
        let handled = handled.unwrap_or_else(|| crate::cpython::none().owned());
        Ok((capture(frame, frame.instruction())?, generator, handled))
    };
    let calls = within_memory(0, || {
        let frames = this.frames().into_iter().enumerate();
        frames.map(describe).collect::<Fallible<Vec<Call<Ref, _>>>>()?.into_object()
    });
    this.status.set(status);
    Ok(calls?)
}

#[pyfunction]
pub fn make_execution() -> PyResult<Ref<ExecutionState>> {
    Ok(ExecutionState::new()?)
}

/// Gives a new execution its calls. With none, it has ended in `outcome`.
#[pyfunction]
pub fn restore_execution(
    state: &Bound<'_, PyAny>,
    calls: Vec<Call<Bound<'_, PyAny>, Bound<'_, PyAny>>>,
    steps: u64,
    outcome: &Bound<'_, PyAny>,
    has_raised: bool,
    implicit_calls: Vec<ImplicitCall>,
) -> PyResult<()> {
    let (this, outcome) = (ExecutionState::of(state)?, Object::from_bound(outcome));
    if this.status.get() != Status::Returned || has_raised && !outcome.is_exception() {
        return Err(raise!(ValueError, "the parts do not fit the execution").into());
    }
    this.steps.set(steps);
    if calls.is_empty() {
        this.end(if has_raised { Status::Raised } else { Status::Returned }, outcome.owned());
        return Ok(());
    }
    this.status.set(Status::Running);
    let mut implicit_calls = implicit_calls.into_iter().peekable();
    let restored = calls.iter().enumerate().try_for_each(|(depth, (frame, generator, handled))| {
        let implicit = implicit_calls.next_if(|call| call.0 == depth).map(implicit::read);
        let generator = generator.as_ref().map(Object::from_bound);
        let (frame, handled) = (Object::from_bound(frame), Object::from_bound(handled));
        restore_call(this, frame, generator, handled, implicit.transpose()?)
    });
    this.status.set(Status::Paused);
    Ok(restored.inspect_err(|_| this.discard())?)
}

fn restore_call(
    this: &ExecutionState,
    frame: &Object,
    generator: Option<&Object>,
    handled: &Object,
    implicit: Option<(Purpose, Register)>,
) -> Fallible {
    let misfit = || raise!(TypeError, "the parts do not fit the call");
    let generator = generator.map(|one| Generator::drivable(one).ok_or_else(misfit)).transpose()?;
    if !handled.is_none() && !handled.is_exception() {
        return Err(misfit());
    }
    this.job.chain.extend(rebuild(frame)?, generator, implicit)?;
    if let Some(handled) = handled.unless_none() {
        let item = generator.map_or(&this.job.chain.handled, |generator| &generator.handled);
        item.value.set(Some(handled.owned()));
    }
    Ok(())
}
