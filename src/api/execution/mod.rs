//! The state behind `funcvm.Execution`, which is the only caller of these functions.

mod parts;
mod stepping;

use std::cell::Cell;

use pyo3::create_exception;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use self::stepping::{Budget, Follower, Goal, Halt};
use super::evaluation::Namespaces;
use crate::cpython::{
    Arguments, Class, ClassBuilder, Dict, Fallible, Field, Head, Instance, Lazy, Object, Raised,
    Ref, Tuple, Visitor, allocate, builtin, guard, import, name, none, raise, with_python,
};
use crate::runtime::{Code, Function, own_class};
use crate::vm::{self, Chain, Meter};

create_exception!(
    funcvm,
    BudgetExceeded,
    PyRuntimeError,
    "An execution was ended, because it was over its budget and its allowance and could not pause."
);

const DEFAULT_ALLOWANCE: u64 = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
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

    fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

#[repr(C)]
pub struct ExecutionState {
    head: Head,
    chain: Chain,
    status: Cell<Status>,
    steps: Cell<u64>,
    /// The result or the exception that it ended in.
    outcome: Field,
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

    fn begin(
        function: &Function,
        arguments: Arguments<'_>,
        locals: Option<Ref>,
    ) -> Fallible<Ref<Self>> {
        let this = Self::new()?;
        this.chain.begin(function, arguments, locals)?;
        this.status.set(Status::Paused);
        Ok(this)
    }

    fn of<'a>(object: &'a Bound<'_, PyAny>) -> Fallible<&'a Self> {
        Object::from_bound(object).expect()
    }

    /// Takes one turn, and says whether it ended at a breakpoint.
    fn advance(&self, budget: &Budget, goal: Goal, breakpoints: Vec<(Ref, i32)>) -> Fallible<bool> {
        self.status.set(Status::Running);
        let follower = (goal != Goal::End || !breakpoints.is_empty()).then(|| {
            let frames = self.chain.frames().into_iter().map(|paused| paused.frame);
            Follower::new(budget, goal, breakpoints, frames)
        });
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
    fn discard(&self) {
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
    let converted = with_python(|py| {
        if !exception.to_bound(py).is_instance_of::<Halt>() {
            return Ok(exception.clone());
        }
        let traceback = exception.traceback().unwrap_or_else(|| none().owned());
        clean_up(0, || {
            import(c"traceback")?.call_method(name!("clear_frames"), &[&traceback]).map(drop)
        });
        let error = Ref::from(py.get_type::<BudgetExceeded>().call1((exception.str()?,))?);
        error.set_traceback(Some(&traceback));
        Ok(error)
    });
    converted.map_or(Raised, Raised::restore)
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

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let class = ClassBuilder::<ExecutionState>::new(
        ExecutionState::class(),
        c"funcvm._native.ExecutionState",
        c"The frames of an execution, or how it ended.",
    )
    .getter(c"status", |this| {
        with_python(|py| Ok(this.status.get().name().into_pyobject(py)?.into()))
    })
    .getter(c"steps", |this| with_python(|py| Ok(this.steps.get().into_pyobject(py)?.into())))
    .getter(c"outcome", |this| Ok(this.outcome.get_or_none()))
    .finalizer(|this| {
        this.discard();
        Ok(())
    });
    module.add("ExecutionState", class.finish()?.owned())?;
    module.add("BudgetExceeded", module.py().get_type::<BudgetExceeded>())?;
    module.add("DEFAULT_ALLOWANCE", DEFAULT_ALLOWANCE)?;
    module.add_function(wrap_pyfunction!(parts::execution_calls, module)?)?;
    module.add_function(wrap_pyfunction!(parts::make_execution, module)?)?;
    module.add_function(wrap_pyfunction!(parts::restore_execution, module)?)?;
    module.add_function(wrap_pyfunction!(start_call, module)?)?;
    module.add_function(wrap_pyfunction!(start_code, module)?)?;
    module.add_function(wrap_pyfunction!(advance_execution, module)?)
}

#[pyfunction]
fn start_call(
    function: &Bound<'_, PyAny>,
    positional: &Bound<'_, PyTuple>,
    keywords: &Bound<'_, PyDict>,
) -> PyResult<Ref<ExecutionState>> {
    let function = Object::from_bound(function).expect()?;
    let positional = Object::from_bound(positional).expect::<Tuple>()?.items();
    let keywords = Object::from_bound(keywords).expect::<Dict>()?;
    let begin = |arguments: Arguments<'_>| ExecutionState::begin(function, arguments, None);
    Ok(Arguments::spread(positional, Some(keywords), begin)?)
}

#[pyfunction]
fn start_code(
    code: &Bound<'_, PyAny>,
    globals: &Bound<'_, PyDict>,
    locals: &Bound<'_, PyAny>,
) -> PyResult<Ref<ExecutionState>> {
    let code = Object::from_bound(code).expect::<Code>()?;
    let locals = Object::from_bound(locals).unless_none();
    if code.free_count > 0 {
        return Err(raise!(TypeError, "code passed to start() may not have free variables").into());
    }
    if locals.is_some_and(|locals| !locals.is_mapping()) {
        return Err(raise!(TypeError, "locals must be a mapping or None").into());
    }
    let Namespaces { globals, locals } =
        Namespaces::new(Some(Object::from_bound(globals)), locals)?;
    let function = vm::new_function(code.to_ref(), &globals)?;
    Ok(ExecutionState::begin(&function, Arguments::new(&[]), Some(locals))?)
}

/// Takes one turn if the execution is paused, and says whether that ended at a breakpoint.
#[pyfunction]
fn advance_execution(
    state: &Bound<'_, PyAny>,
    goal: &str,
    steps: u64,
    allowance: u64,
    breakpoints: Vec<(Bound<'_, PyAny>, i32)>,
) -> PyResult<bool> {
    let this = ExecutionState::of(state)?;
    let goal = match goal {
        "line" => Goal::Line,
        "over" => Goal::Over,
        "out" => Goal::Out,
        _ => Goal::End,
    };
    let breakpoints = breakpoints.into_iter().map(|(file, line)| (file.into(), line)).collect();
    match this.status.get() {
        Status::Paused => Ok(this.advance(&Budget { steps, allowance }, goal, breakpoints)?),
        Status::Running => Err(raise!(ValueError, "the execution is already running").into()),
        Status::Returned | Status::Raised => Ok(false),
    }
}
