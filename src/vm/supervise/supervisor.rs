//! What a meter asks of whoever watches its run.

use std::cell::Cell;
use std::time::Instant;

use crate::cpython::{Arguments, Fallible, Field, Object, Ref};
use crate::runtime::{Frame, Function};

pub trait Supervisor {
    /// Decides on the instruction that `frame` is about to run, after `steps` others. An exception
    /// ends the run: no handler in VM code sees it, and it is raised again by each later step.
    fn before_step(&self, frame: Frame, steps: u64, place: Place) -> Fallible<Verdict>;

    /// Carries out a pause in a place that is not open, by returning only when the run is to go on.
    /// `frames` are the run's, from the outermost, and stay as they are until then.
    fn park(&self, _frames: Vec<Frame>) -> Fallible {
        Ok(())
    }

    /// Whether it needs `before_binding`, which slows those calls.
    fn follows_binding(&self) -> bool {
        false
    }

    /// Is told of a call whose arguments cannot be read off the value stack: one from the host, or
    /// one with `*` or `**`.
    fn before_binding(&self, _: &Function, _receiver: Option<&Object>, _: Arguments) -> Fallible {
        Ok(())
    }

    /// Is told of an exception that an instruction has raised, before a handler is looked for.
    fn after_raise(&self, _exception: &Object) -> Fallible {
        Ok(())
    }

    /// When it wants to be asked again, even if steps are left in stock.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Where the running code can leave a request, if anybody would answer it.
    fn mailbox(&self) -> Option<&Mailbox> {
        None
    }
}

/// Where a step is taken, which decides what a pause there would be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// Only VM frames are under way. A pause takes them off the thread, and they can be saved.
    Open,
    /// In a *callback*: VM code that the host has called. A pause has to keep the native stack.
    Callback,
    /// In another metered run, which this one has started. A pause is as in a callback.
    InnerRun,
    /// Under the cycle collector or a debugger, which the whole thread waits for. There is no pause.
    Closed,
}

pub enum Verdict {
    /// Run this many instructions, at least one, before asking again. What is granted in a place
    /// that is not open only lasts until the host has returned.
    Run(u64),
    Pause,
    /// The instruction raises this exception, which the running code may catch.
    Raise(Ref),
}

/// Holds the request of a call of `funcvm.suspend`, and then the answer.
#[derive(Default)]
pub struct Mailbox {
    pub mail: Cell<Mail>,
    pub content: Field,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mail {
    #[default]
    Nothing,
    Request,
    /// An answer for the call to return.
    Value,
    /// An answer for the call to raise.
    Error,
}

impl Mailbox {
    pub fn put(&self, mail: Mail, content: Option<Ref>) {
        self.mail.set(mail);
        self.content.set(content);
    }
}
