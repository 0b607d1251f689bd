//! The ways in from the host: calling a function, running a block and resuming a generator.

use super::{calls, suspension};
use crate::cpython::{
    Arguments, Class, Dict, Event, Fallible, Ref, Sent, Thread, Vectorcall, heed_memory_tracer,
    raise, vectorcall_entry,
};
use crate::runtime::{Code, Function, Generator, Link, NewFrame};
use crate::vm::dispatch::{Exit, Machine, Stop};
use crate::vm::program::Form;
use crate::vm::supervise::events::heed_local_events;
use crate::vm::supervise::meter::Meter;

/// What the host calls every VM function through.
pub(in crate::vm) const VECTORCALL: Vectorcall = vectorcall_entry(call);

/// A function with no defaults and, so far, no closure.
pub fn new_function(code: Ref<Code>, globals: &Dict) -> Fallible<Ref<Function>> {
    Function::new(code, globals, None, VECTORCALL)
}

#[inline(always)]
pub fn call(function: &Function, arguments: Arguments<'_>) -> Fallible<Ref> {
    start(function, arguments, None)
}

/// Runs a module's or a class's body, which takes no arguments, with `locals` as its namespace.
pub fn evaluate(function: &Function, locals: Ref) -> Fallible<Ref> {
    start(function, Arguments::new(&[]), Some(locals))
}

#[inline(always)]
fn start(function: &Function, arguments: Arguments<'_>, locals: Option<Ref>) -> Fallible<Ref> {
    let thread = Thread::current();
    let _level = thread.descend()?;
    let (Sent::Returned(result) | Sent::Yielded(result)) = run(
        thread,
        #[inline(always)]
        move |meter| {
            let frame = NewFrame::new(function.to_ref())?;
            if let Some(locals) = locals {
                frame.host().locals.fill(locals);
            }
            meter.map_or(Ok(()), |meter| meter.announce_call(*frame, false, arguments))?;
            frame.bind(arguments)?;
            let entry = calls::entry_of(&frame, thread, Form::under(meter))?;
            heed_local_events(*frame);
            let mut machine = Machine::new(*frame, entry, thread, meter);
            machine.start(frame, entry, Link::HostCall);
            let running = machine.frame.code().as_ptr();
            machine.run_natively(
                #[inline(always)]
                |result| {
                    // SAFETY: a frame that has returned leaves its reference to us.
                    drop(unsafe { Ref::<Code>::from_result(running) });
                    Exit::Returned(result)
                },
            )
        },
    )?;
    Ok(result)
}

/// Runs a generator that is created or suspended until it yields or ends. Its `yield` gives the
/// value that is `sent`, or raises the exception that is set.
#[inline(always)]
pub fn resume(generator: &Generator, sent: Fallible<Ref>) -> Fallible<Sent> {
    let thread = Thread::current();
    let _level = thread.descend().map_err(|raised| suspension::overflow(generator, raised))?;
    run(
        thread,
        #[inline(always)]
        move |meter| {
            let first = if sent.is_ok() { Ok(()) } else { Err(Stop::Raised) };
            let (frame, next) =
                suspension::enter(generator, thread, meter, Link::HostResume, sent.ok())?;
            let mut machine = Machine::new(frame, next, thread, meter);
            if first.is_err()
                && let Some(audience) = machine.audience()
            {
                _ = audience.exception(Event::Throw, frame.instruction());
            }
            machine.notice_lost_variables();
            if first.is_err() || generator.frame.get() != Some(frame) {
                return machine.run(first);
            }
            machine.run_natively(
                #[inline(always)]
                |value| {
                    if generator.has_finished() {
                        Exit::Returned(value)
                    } else {
                        Exit::Yielded(value)
                    }
                },
            )
        },
    )
}

/// A run without a meter has its own copy of `body`, from which all thought of one is gone.
#[inline(always)]
fn run(thread: Thread, body: impl FnOnce(Option<&Meter<'_>>) -> Fallible<Exit>) -> Fallible<Sent> {
    heed_memory_tracer();
    let exit = match Meter::current(thread) {
        None => body(None),
        Some(meter) => meter.calling_back(move || body(Some(meter))),
    };
    match exit? {
        Exit::Returned(result) => Ok(Sent::Returned(result)),
        Exit::Yielded(item) => Ok(Sent::Yielded(item)),
        Exit::Paused => Err(raise!(SystemError, "a call from the host was paused")),
    }
}
