//! The ways in from the host: calling a function, running a block and resuming a generator.

use crate::cpython::{Arguments, Dict, Fallible, Ref, Sent, raise, vectorcall_entry};
use crate::runtime::{Code, Function, Generator};

/// A function with no defaults and, so far, no closure.
pub fn new_function(code: Ref<Code>, globals: &Dict) -> Fallible<Ref<Function>> {
    Function::new(code, globals, None, vectorcall_entry(call))
}

pub fn call(_: &Function, _: Arguments<'_>) -> Fallible<Ref> {
    Err(raise!(NotImplementedError, "funcvm cannot run code yet"))
}

/// Runs a module's or a class's body, which takes no arguments, with `locals` as its namespace.
pub fn evaluate(_: &Function, _locals: Ref) -> Fallible<Ref> {
    Err(raise!(NotImplementedError, "funcvm cannot run code yet"))
}

/// Runs a generator that is created or suspended until it yields or ends. Its `yield` gives the
/// value that is `sent`, or raises the exception that is set.
pub fn resume(_: &Generator, _sent: Fallible<Ref>) -> Fallible<Sent> {
    Err(raise!(NotImplementedError, "funcvm cannot run code yet"))
}
