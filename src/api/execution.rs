//! What `funcvm.Execution` is written with. It is the only caller of these functions.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::evaluation::Namespaces;
use crate::cpython::{Arguments, Class, ClassBuilder, Dict, Object, Plain, Ref, Tuple, raise};
use crate::execution::{
    Budget, BudgetExceeded, DEFAULT_ALLOWANCE, ExecutionState, Goal, Halt, Status, class_of, parts,
};
use crate::runtime::Code;
use crate::vm;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let class = ClassBuilder::<ExecutionState>::new(
        ExecutionState::class(),
        c"funcvm._native.ExecutionState",
        c"The frames of an execution, or how it ended.",
    )
    .getter(c"status", |this| this.status.get().name().into_object())
    .getter(c"steps", |this| this.steps.get().into_object())
    .getter(c"outcome", |this| Ok(this.outcome.get_or_none()))
    .finalizer(|this| {
        this.discard();
        Ok(())
    });
    module.add("ExecutionState", class.finish()?.owned())?;
    module.add("BudgetExceeded", class_of::<BudgetExceeded>()?)?;
    class_of::<Halt>()?;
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
