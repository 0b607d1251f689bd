//! Recording a run for `funcvm.trace`. It runs none of the program's code, and keeps none of its
//! objects alive. `funcvm._tracing` makes the page and the terminal's trace from the record.

mod blocks;
mod calls;
mod exceptions;
mod globals;
mod heap;
mod identity;
mod journal;
mod names;
mod recorder;
mod room;
mod view;
mod words;

use std::cell::RefCell;
use std::rc::Rc;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::cpython::{Object, Plain, Raised, Ref, guard, plain_list, plain_struct};
use crate::vm::Meter;
use recorder::{Recorder, Run};

struct Record {
    texts: Ref,
    blocks: Vec<blocks::Block>,
    calls: Vec<heap::Call>,
    steps: Vec<Vec<i32>>,
    events: journal::Events,
    exceptions: Vec<(journal::Token, &'static str)>,
    sightings: Vec<exceptions::Sighting>,
    /// How many of the innermost frames have rows that are up to date.
    shown_frames: usize,
    /// `"returned"` or `"raised"` with the value in words, or `"stopped"`.
    ending: (&'static str, String),
}
plain_struct!(Record {
    texts,
    blocks,
    calls,
    steps,
    events,
    exceptions,
    sightings,
    shown_frames,
    ending
});

/// Makes a call, and gives the record of the VM code that it ran, and any exception that it raised.
#[pyfunction]
pub fn record(
    callable: &Bound<'_, PyAny>,
    arguments: &Bound<'_, PyTuple>,
    keywords: &Bound<'_, PyDict>,
    max_steps: usize,
    stop: &Bound<'_, PyAny>,
    output: &Bound<'_, PyList>,
    twins: Option<&Bound<'_, PyAny>>,
) -> PyResult<Ref> {
    let (arguments, keywords) =
        (Object::from_bound(arguments).expect()?, Object::from_bound(keywords).expect()?);
    let recorder = Rc::new(Recorder {
        max_steps,
        stop: Object::from_bound(stop),
        output: Object::from_bound(output).expect()?,
        run: RefCell::new(Run::new(twins.map(|twins| Object::from_bound(twins).owned()))),
    });
    let call = || guard(|| Object::from_bound(callable).call_spread(arguments, Some(keywords)));
    let outcome = Meter::watch(recorder.clone(), call).map_err(Raised::take);
    let ending = recorder.observe(|run| match &outcome {
        _ if run.is_stopped => Ok(("stopped", String::new())),
        Ok(result) => run.end().and_then(|()| Ok(("returned", run.heap.viewer.brief(result)?))),
        Err(error) => {
            run.raised(error, None)?;
            run.end().and_then(|()| Ok(("raised", run.heap.viewer.exception(error)?)))
        }
    })?;
    let Run { heap, exceptions, .. } =
        Rc::into_inner(recorder).expect("the meter has gone").run.into_inner();
    let record = Record {
        texts: plain_list(heap.journal.texts.into_iter())?,
        blocks: heap.blocks.all,
        calls: heap.calls,
        steps: heap.journal.steps,
        events: heap.journal.events,
        exceptions: exceptions.all,
        sightings: exceptions.sightings,
        shown_frames: recorder::FRAMES,
        ending,
    };
    Ok((record, outcome.err()).into_object()?)
}
