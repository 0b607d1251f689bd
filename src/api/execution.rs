//! What `funcvm.Execution` is written with. It is the only caller of these functions.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use super::evaluation::Namespaces;
use crate::bytecode::flags::code as flag;
use crate::cpython::{Arguments, Class, ClassBuilder, Dict, Object, Plain, Ref, Tuple, raise};
use crate::execution::{
    BudgetExceeded, DEFAULT_ALLOWANCE, ExecutionState, Goal, Halt, Status, Turn, asking, class_of,
    closing, implicit, parts,
};
use crate::runtime::Code;
use crate::vm::{self, Mail};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let class = ClassBuilder::<ExecutionState>::new(
        ExecutionState::class(),
        c"funcvm._native.ExecutionState",
        c"The frames of an execution, or how it ended.",
    )
    .getter(c"status", |this| this.status.get().name().into_object())
    .getter(c"steps", |this| this.steps.get().into_object())
    .getter(c"outcome", |this| Ok(this.outcome.get_or_none()))
    .getter(c"is_parked", |this| this.is_parked().into_object())
    .getter(c"callbacks", implicit::callbacks)
    .getter(c"implicit_calls", implicit::all)
    .getter(c"mail", asking::mail)
    .finalizer(|this| {
        this.discard();
        Ok(())
    });
    module.add("ExecutionState", class.finish()?.owned())?;
    module.add("BudgetExceeded", class_of::<BudgetExceeded>()?)?;
    class_of::<Halt>()?;
    module.add("HIDDEN", flag::HIDDEN)?;
    module.add("UNCOUNTED", flag::UNCOUNTED)?;
    module.add("DEFAULT_ALLOWANCE", DEFAULT_ALLOWANCE)?;
    module.add_function(wrap_pyfunction!(parts::execution_calls, module)?)?;
    module.add_function(wrap_pyfunction!(parts::make_execution, module)?)?;
    module.add_function(wrap_pyfunction!(parts::restore_execution, module)?)?;
    module.add_function(wrap_pyfunction!(asking::post_request, module)?)?;
    module.add_function(wrap_pyfunction!(asking::collect_answer, module)?)?;
    module.add_function(wrap_pyfunction!(asking::set_mail, module)?)?;
    module.add_function(wrap_pyfunction!(closing::begin_closing, module)?)?;
    module.add_function(wrap_pyfunction!(pause_execution, module)?)?;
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
    seconds: f64,
    allowance: u64,
    limit: u64,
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
    let time = Duration::try_from_secs_f64(seconds).ok();
    match this.status.get() {
        Status::Paused if this.mailbox().mail.get() == Mail::Request => Err(raise!(
            ValueError,
            "the execution is waiting for an answer: call send() or throw() first"
        )
        .into()),
        Status::Paused => {
            Ok(this.advance(Turn { steps, time, allowance, limit, goal, breakpoints })?)
        }
        Status::Running => Err(raise!(ValueError, "the execution is already running").into()),
        Status::Returned | Status::Raised => Ok(false),
    }
}

#[pyfunction]
fn pause_execution(state: &Bound<'_, PyAny>) -> PyResult<()> {
    ExecutionState::of(state)?.ask_to_pause();
    Ok(())
}
