//! The state behind `funcvm.Execution`: a call that runs in turns, and is paused between them.
//!
//! A *turn* is one call of `run`, `step` or the like. A *step* is one instruction. A pause in VM code
//! that the host has called is *parked*: the native stack is kept, so the execution cannot be saved.

pub mod asking;
mod carrier;
pub mod closing;
mod collections;
mod following;
pub mod implicit;
pub mod parts;
pub mod saving;
mod stepping;

use std::cell::Cell;
use std::rc::Rc;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::{PyTypeInfo, create_exception};

pub use self::following::Goal;
pub use self::stepping::{Halt, Turn};
use self::stepping::{Limit, Pacer};
use crate::cpython::{
    Arguments, Class, Fallible, Field, Head, Instance, Object, Raised, Ref, Thread, Type, Visitor,
    allocate, exception, guard, name, none, raise, with_python, within_memory,
};
use crate::helpers::helper;
use crate::runtime::{Function, own_class};
use crate::vm::{Chain, Mail, Mailbox, Meter, PausedFrame};

create_exception!(
    funcvm,
    BudgetExceeded,
    PyRuntimeError,
    "An execution was ended, because it had taken as many steps as its limit allows."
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
    job: Rc<Job>,
    pub status: Cell<Status>,
    pub steps: Cell<u64>,
    /// The result or the exception that it ended in.
    pub outcome: Field,
    /// While it is paused, the settings that it has taken off the thread, such as its event loop.
    surroundings: Field,
}
own_class!(ExecutionState);

/// What the greenlet that runs an execution needs. If that is parked, it may outlive the execution.
struct Job {
    chain: Chain,
    pacer: Rc<Pacer>,
    meter: Box<Meter<'static>>,
}

impl Instance for ExecutionState {
    fn traverse(&self, visitor: &mut Visitor) {
        self.job.chain.traverse(visitor);
        visitor.field(&self.mailbox().content);
        visitor.field(&self.outcome);
        visitor.field(&self.surroundings);
    }

    fn clear(&self) {
        self.discard();
        self.outcome.set(None);
    }
}

impl ExecutionState {
    /// One that has returned `None`, until it is given frames.
    fn new() -> Fallible<Ref<Self>> {
        collections::watch()?;
        let pacer = Rc::new(Pacer::default());
        let job = Rc::new(Job { chain: Chain::new(), meter: Meter::new(pacer.clone()), pacer });
        allocate(Self::class(), |head| Self {
            head,
            job,
            status: Cell::new(Status::Returned),
            steps: Cell::new(0),
            outcome: Field::default(),
            surroundings: Field::default(),
        })
    }

    pub fn begin(
        function: &Function,
        arguments: Arguments<'_>,
        locals: Option<Ref>,
    ) -> Fallible<Ref<Self>> {
        let this = Self::new()?;
        this.job.chain.begin(function, arguments, locals)?;
        this.status.set(Status::Paused);
        Ok(this)
    }

    pub fn of<'a>(object: &'a Bound<'_, PyAny>) -> Fallible<&'a Self> {
        Object::from_bound(object).expect()
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.job.pacer.mailbox
    }

    pub fn is_parked(&self) -> bool {
        self.job.pacer.carrier.is_parked()
    }

    /// From the outermost. They are only good until Python code runs, as that may run the execution.
    fn frames(&self) -> Vec<PausedFrame> {
        let parked = self.job.pacer.carrier.parked_frames().into_iter();
        let parked = parked.map(|frame| PausedFrame { frame, generator: None });
        parked.chain(self.job.chain.frames()).collect()
    }

    /// Ends the turn that is under way, or else the next, as if its time were up.
    pub fn ask_to_pause(&self) {
        self.job.pacer.is_asked_to_pause.set(true);
        self.job.meter.interrupt();
    }

    fn require_own_thread(&self) -> Fallible {
        if self.job.pacer.carrier.can_go_on_here() {
            return Ok(());
        }
        Err(raise!(
            RuntimeError,
            "the execution is paused under host code, and can only go on in the same thread"
        ))
    }

    /// Takes one turn of a paused execution, and says whether it ended at a breakpoint.
    pub fn advance(&self, turn: Turn) -> Fallible<bool> {
        let Job { pacer, meter, .. } = &*self.job;
        self.require_own_thread()?;
        self.status.set(Status::Running);
        meter.set_steps(self.steps.get());
        let frames = || self.frames().into_iter().map(|paused| paused.frame).collect();
        let begin = || {
            pacer.begin(turn, self.steps.get(), frames);
            Ok(())
        };
        let outcome = within_memory(0, begin)
            .and_then(|()| guard(|| self.in_own_surroundings(|| self.take_turn())));
        self.steps.set(meter.steps());
        match outcome {
            Ok(Some(result)) => self.end(Status::Returned, result),
            Err(raised) if self.job.chain.is_empty() && !self.is_parked() => {
                let exception = conclude(raised).take();
                self.end(Status::Raised, exception.clone());
                return Err(Raised::restore(exception));
            }
            paused => {
                self.status.set(Status::Paused);
                paused?;
            }
        }
        Ok(pacer.follower.is_at_breakpoint())
    }

    /// Unless it is part of another metered run, the recursion limit counts from the outermost
    /// frame, so that what it does is the same from wherever it is resumed.
    fn take_turn(&self) -> Fallible<Option<Ref>> {
        self.job.meter.within_current(|is_inner| match is_inner {
            true => carrier::carry(self),
            false => Thread::current().at_depth_zero(|| carrier::carry(self)),
        })
    }

    /// Host code that is parked, or an event loop in the VM, must not leave what it has set on the
    /// thread to the caller.
    fn in_own_surroundings<T>(&self, turn: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        let exchange = helper(name!("exchange_surroundings"))?;
        let callers = exchange.call(&[&self.surroundings.get_or_none()])?;
        let had_own = self.surroundings.take().is_some();
        let outcome = turn().map_err(Raised::take);
        let keeps_own = self.is_parked()
            || !self.job.chain.is_empty()
                && helper(name!("is_in_own_loop"))?.call(&[&callers])?.is_true()?;
        if had_own || keeps_own {
            let own = exchange.call(&[&callers])?;
            self.surroundings.set(keeps_own.then_some(own));
        }
        outcome.map_err(Raised::restore)
    }

    fn end(&self, status: Status, outcome: Ref) {
        self.outcome.set(Some(outcome));
        self.status.set(status);
        self.job.chain.handled.value.set(None);
        self.mailbox().put(Mail::Nothing, None);
    }

    /// Drops the frames of one that nobody will resume.
    pub fn discard(&self) {
        if self.status.get() != Status::Paused {
            return;
        }
        // It calls on `weakref`, which may be in the VM.
        clean_up(DEFAULT_ALLOWANCE, || {
            saving::discarding::disarm(self, &self.job.pacer.carrier.parked_frames())
        });
        if self.is_parked() {
            self.halt_parked();
        }
        self.status.set(Status::Returned);
        clean_up(DEFAULT_ALLOWANCE, || {
            self.job.pacer.carrier.let_go();
            self.job.chain.abandon();
            self.job.chain.handled.value.set(None);
            self.mailbox().put(Mail::Nothing, None);
            Ok(())
        });
    }

    /// The host's code has to be unwound. No more VM code runs on the way.
    fn halt_parked(&self) {
        let pending = Raised::pending();
        self.mailbox().put(Mail::Nothing, None);
        self.job.pacer.is_asked_to_pause.set(false);
        self.advance(Turn { limit: 0, ..Turn::WHOLE }).map(drop).unwrap_or_else(Raised::clear);
        self.outcome.set(None);
        pending.map(Raised::restore);
    }
}

/// Releases values whose finalizers may be VM code, such as the `finally` of a suspended generator.
fn clean_up(limit: u64, release: impl FnOnce() -> Fallible) {
    let pending = Raised::pending();
    // A finalizer that is cut short has been reported as unraisable.
    Meter::watch(Rc::new(Limit(limit)), release).unwrap_or_else(Raised::clear);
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
        clean_up(0, || clear_frames(traceback.clone()));
        let error = class_of::<BudgetExceeded>()?.call(&[&*exception.str()?])?;
        error.set_traceback(Some(&traceback));
        Ok(error)
    };
    convert().map_or_else(|raised: Raised| raised, Raised::restore)
}

/// The `traceback` module could do this, but it may be in the VM, which may take no more steps.
fn clear_frames(mut entry: Ref) -> Fallible {
    while !entry.is_none() {
        let cleared = entry.attribute(name!("tb_frame"))?.call_method(name!("clear"), &[]);
        // A frame that is still running refuses.
        cleared.map(drop).or_else(|raised| raised.ignore(exception!(RuntimeError)))?;
        entry = entry.attribute(name!("tb_next"))?;
    }
    Ok(())
}

/// PyO3 makes a class at its first use, and panics if it cannot. So importing uses each once.
pub fn class_of<T: PyTypeInfo>() -> Fallible<Ref<Type>> {
    with_python(|py| Ok(Ref::from(py.get_type::<T>())))?.into_expected()
}
