//! The ways in from the host: calling a function, running a block and resuming a generator.

use super::dispatch::{Exit, Machine};
use super::meter::Meter;
use super::operation::Cursor;
use super::program::Form;
use super::{calls, suspension};
use crate::cpython::{
    Arguments, Class, Dict, Fallible, Ref, Sent, Thread, raise, vectorcall_entry,
};
use crate::runtime::{Code, Frame, Function, Generator, Link};

/// A function with no defaults and, so far, no closure.
pub fn new_function(code: Ref<Code>, globals: &Dict) -> Fallible<Ref<Function>> {
    Function::new(code, globals, None, vectorcall_entry(call))
}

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
    thread.check_native_stack()?;
    thread.poll()?;
    let meter = Meter::current(thread);
    let frame = Frame::new(function.to_ref())?;
    if let Some(locals) = locals {
        frame.host().locals.fill(locals);
    }
    let entry = calls::entry_of(frame, frame.bind(arguments), thread, Form::of(meter))?;
    frame.push(thread, Link::Host);
    match run(frame, entry, thread, meter, Ok(()))? {
        Sent::Returned(result) | Sent::Yielded(result) => Ok(result),
    }
}

/// Runs a generator that is created or suspended until it yields or ends. Its `yield` gives the
/// value that is `sent`, or raises the exception that is set.
#[inline(always)]
pub fn resume(generator: &Generator, sent: Fallible<Ref>) -> Fallible<Sent> {
    let thread = Thread::current();
    thread.check_native_stack().map_err(|raised| suspension::overflow(generator, raised))?;
    let meter = Meter::current(thread);
    let (value, first) = match sent {
        Ok(value) => (Some(value), Ok(())),
        Err(raised) => (None, Err(raised)),
    };
    let (frame, next) = suspension::enter(generator, thread, Form::of(meter), Link::Resume, value)?;
    run(frame, next, thread, meter, first)
}

#[inline(always)]
fn run(
    frame: Frame,
    next: Cursor,
    thread: Thread,
    meter: Option<&Meter<'_>>,
    first: Fallible,
) -> Fallible<Sent> {
    let run = move |first| Machine::new(frame, next, thread, meter).run(first);
    let exit = match meter {
        None => Machine::new(frame, next, thread, None).run(first),
        Some(meter) => meter.calling_back(move || run(first)),
    };
    match exit? {
        Exit::Returned(result) => Ok(Sent::Returned(result)),
        Exit::Yielded(item) => Ok(Sent::Yielded(item)),
        Exit::Paused => Err(raise!(SystemError, "a call from the host was paused")),
    }
}
