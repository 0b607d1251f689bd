//! The state behind `funcvm.Execution`: a call that runs in turns, and is paused between them.
//!
//! A *turn* is one call of `run`, `step` or the like. A *step* is one instruction.

pub mod parts;
pub mod saving;
mod stepping;

use std::cell::Cell;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, create_exception};

use self::stepping::Follower;
pub use self::stepping::{Budget, Goal, Halt};
use crate::cpython::{
    Arguments, Class, Fallible, Field, Head, Instance, Lazy, Object, Raised, Ref, Type, Visitor,
    allocate, builtin, guard, import, name, none, with_python, within_memory,
};
use crate::runtime::{Function, own_class};
use crate::vm::{Chain, Meter};

create_exception!(
    funcvm,
    BudgetExceeded,
    PyRuntimeError,
    "An execution was ended, because it was over its budget and its allowance and could not pause."
);

pub const DEFAULT_ALLOWANCE: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Paused,
    Running,
    Returned,
    Raised,
}

impl Status {
    const NAMES: [(Self, &str); 4] = [
        (Self::Paused, "paused"),
        (Self::Running, "running"),
        (Self::Returned, "returned"),
        (Self::Raised, "raised"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

#[repr(C)]
pub struct ExecutionState {
    head: Head,
    chain: Chain,
    pub status: Cell<Status>,
    pub steps: Cell<u64>,
    /// The result or the exception that it ended in.
    pub outcome: Field,
}
own_class!(ExecutionState);

impl Instance for ExecutionState {
    fn traverse(&self, visitor: &mut Visitor) {
        self.chain.traverse(visitor);
        visitor.field(&self.outcome);
    }

    fn clear(&self) {
        self.discard();
        self.outcome.set(None);
    }
}

impl ExecutionState {
    /// One that has returned `None`, until it is given frames.
    fn new() -> Fallible<Ref<Self>> {
        watch_collector()?;
        allocate(Self::class(), |head| Self {
            head,
            chain: Chain::new(),
            status: Cell::new(Status::Returned),
            steps: Cell::new(0),
            outcome: Field::default(),
        })
    }

    pub fn begin(
        function: &Function,
        arguments: Arguments<'_>,
        locals: Option<Ref>,
    ) -> Fallible<Ref<Self>> {
        let this = Self::new()?;
        this.chain.begin(function, arguments, locals)?;
        this.status.set(Status::Paused);
        Ok(this)
    }

    pub fn of<'a>(object: &'a Bound<'_, PyAny>) -> Fallible<&'a Self> {
        Object::from_bound(object).expect()
    }

    /// Takes one turn, and says whether it ended at a breakpoint.
    pub fn advance(
        &self,
        budget: &Budget,
        goal: Goal,
        breakpoints: Vec<(Ref, i32)>,
    ) -> Fallible<bool> {
        let follower = (goal != Goal::End || !breakpoints.is_empty()).then(|| {
            within_memory(0, || {
                let frames = self.chain.frames().into_iter().map(|paused| paused.frame);
                Ok(Follower::new(budget, goal, breakpoints, frames))
            })
        });
        let follower = follower.transpose()?;
        self.status.set(Status::Running);
        let outcome = guard(|| {
            let (outcome, steps) = match &follower {
                Some(follower) => self.chain.run(follower),
                None => self.chain.run(budget),
            };
            self.steps.set(self.steps.get() + steps);
            outcome
        });
        match outcome {
            Ok(Some(result)) => self.end(Status::Returned, result),
            Err(raised) if self.chain.is_empty() => {
                let exception = conclude(raised).take();
                self.end(Status::Raised, exception.clone());
                return Err(Raised::restore(exception));
            }
            paused => {
                self.status.set(Status::Paused);
                paused?;
            }
        }
        Ok(follower.is_some_and(|follower| follower.is_at_breakpoint.get()))
    }

    fn end(&self, status: Status, outcome: Ref) {
        self.outcome.set(Some(outcome));
        self.status.set(status);
        self.chain.handled.value.set(None);
    }

    /// Drops the frames of one that nobody will resume.
    pub fn discard(&self) {
        if self.status.get() == Status::Paused {
            self.status.set(Status::Returned);
            clean_up(DEFAULT_ALLOWANCE, || {
                self.chain.abandon();
                self.chain.handled.value.set(None);
                Ok(())
            });
        }
    }
}

/// Releases values whose finalizers may be VM code, such as the `finally` of a suspended generator.
fn clean_up(allowance: u64, release: impl FnOnce() -> Fallible) {
    let pending = Raised::pending();
    // A finalizer that is cut short has been reported as unraisable.
    Meter::watch(&Budget { steps: 0, allowance }, release).0.unwrap_or_else(Raised::clear);
    pending.map(Raised::restore);
}

/// The exception that an execution ends in. That of a halted one keeps none of its variables, whose
/// finalizers would run unmetered when it is dropped.
fn conclude(raised: Raised) -> Raised {
    let exception = raised.take();
    let convert = || {
        if !exception.has_type(&*class_of::<Halt>()?) {
            return Ok(exception.clone());
        }
        let traceback = exception.traceback().unwrap_or_else(|| none().owned());
        clean_up(0, || {
            import(c"traceback")?.call_method(name!("clear_frames"), &[&traceback]).map(drop)
        });
        let error = class_of::<BudgetExceeded>()?.call(&[&*exception.str()?])?;
        error.set_traceback(Some(&traceback));
        Ok(error)
    };
    convert().map_or_else(|raised: Raised| raised, Raised::restore)
}

/// PyO3 makes a class at its first use, and panics if it cannot. So importing uses each once.
pub fn class_of<T: PyTypeInfo>() -> Fallible<Ref<Type>> {
    with_python(|py| Ok(Ref::from(py.get_type::<T>())))?.into_expected()
}

/// From the first execution on, the collector tells the meters when it starts and ends.
fn watch_collector() -> Fallible {
    static CALLBACK: Lazy = Lazy::new();
    let install = || {
        let callback = builtin(c"note_collection", c"", none(), |_, arguments| {
            let phase = arguments.values.first();
            Meter::note_collection(phase.map_or(Ok(false), |phase| phase.equals(name!("start")))?);
            Ok(none().owned())
        })?;
        import(c"gc")?.attribute(name!("callbacks"))?.call_method(name!("append"), &[&callback])
    };
    CALLBACK.get_or_make(install).map(drop)
}
