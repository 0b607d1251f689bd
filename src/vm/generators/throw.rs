//! `throw` and `close`, which reach the innermost delegate first and then work outwards.
//!
//! Both walk a chain of our own generators in a loop, so its length costs no native stack.

use super::CoroutineWrapper;
use super::send::{chain_to_handled, pass_on, raise_in};
use crate::bytecode::{Intrinsic1, Opcode};
use crate::cpython::{
    Class, Fallible, Object, Raised, Ref, Sent, Thread, exception, host_type, name, none, raise,
    version, warn,
};
use crate::runtime::{Generator, GeneratorKind, GeneratorState};
use crate::vm::supervise::events::Audience;

/// The arguments of `throw`: an exception or its class, then perhaps a value and a traceback.
#[derive(Clone, Copy)]
pub struct Thrown<'a>(&'a [&'a Object]);

impl<'a> Thrown<'a> {
    pub fn new(method: &str, arguments: &'a [&'a Object]) -> Fallible<Self> {
        match arguments.len() {
            0 => Err(raise!(TypeError, "{method} expected at least 1 argument, got 0")),
            1..=3 => Ok(Self(arguments)),
            count => Err(raise!(TypeError, "{method} expected at most 3 arguments, got {count}")),
        }
    }

    /// As `new`, with the warning that later hosts give for more than one argument.
    pub fn checked(method: &str, arguments: &'a [&'a Object]) -> Fallible<Self> {
        let thrown = Self::new(method, arguments)?;
        Self::warn_if_deprecated(method, arguments)?;
        Ok(thrown)
    }

    pub fn warn_if_deprecated(method: &str, arguments: &[&Object]) -> Fallible {
        if !version::DEPRECATES_THREE_ARGUMENT_THROW || arguments.len() < 2 {
            return Ok(());
        }
        let message = format!(
            "the (type, exc, tb) signature of {method}() is deprecated, \
             use the single-arg signature instead."
        );
        warn(exception!(DeprecationWarning), &message)
    }

    /// Sets the exception, or fails if the arguments do not describe one.
    fn raise(self) -> Fallible<Raised> {
        let given = |index: usize| self.0.get(index).and_then(|part| part.unless_none());
        let (first, value, traceback) = (self.0[0], given(1), given(2));
        if traceback.is_some_and(|traceback| !traceback.has_type(host_type!(PyTraceBack_Type))) {
            Err(raise!(TypeError, "throw() third argument must be a traceback object"))
        } else if first.is_exception_class() {
            Ok(Raised::thrown(first, value.unwrap_or(none()), traceback))
        } else if !first.is_exception() {
            Err(raise!(
                TypeError,
                "exceptions must be classes or instances deriving from BaseException, not {}",
                first.type_name()
            ))
        } else if value.is_some() {
            Err(raise!(TypeError, "instance exception may not have a separate value"))
        } else {
            let own = first.traceback();
            Ok(Raised::thrown(first.type_of(), first, traceback.or(own.as_deref())))
        }
    }

    /// The exception that `throw` would raise in a generator, if it has nothing else to do.
    pub fn simple(generator: &Generator, arguments: &'a [&'a Object]) -> Option<Ref> {
        let is_ready =
            || generator.state.get() == GeneratorState::Suspended && generator.delegate().is_none();
        let is_quiet = match *arguments {
            [exception] => exception.is_exception() || exception.is_exception_class(),
            [class, exception, _] => {
                !version::DEPRECATES_THREE_ARGUMENT_THROW && exception.type_of().is(class)
            }
            _ => false,
        };
        (is_quiet && is_ready()).then_some(())?;
        let raised = Self(arguments).raise().map_err(Raised::clear).ok()?;
        Some(chain_to_handled(generator, raised).take()).filter(|_| is_ready())
    }

    fn raise_in(self, generator: &Generator) -> Fallible<Sent> {
        raise_in(generator, self.raise()?)
    }
}

/// The generator of ours that a delegate is, or stands for.
fn own_generator(delegate: &Object) -> Option<Ref<Generator>> {
    let wrapped = || delegate.exactly::<CoroutineWrapper>().map(|wrapper| &*wrapper.coroutine);
    Generator::drivable(delegate).or_else(wrapped).map(Generator::to_ref)
}

/// A generator that counts as running while its delegate does.
struct Waiting {
    generator: Ref<Generator>,
    /// The thread on whose stack its frame is shown.
    shown: Option<Thread>,
}

impl Waiting {
    fn begin(generator: Ref<Generator>, shown: Option<Thread>) -> Self {
        generator.state.set(GeneratorState::Running);
        if let Some((thread, frame)) = shown.zip(generator.frame.get()) {
            thread.show(frame.host());
        }
        Self { generator, shown }
    }

    fn end(self) -> Ref<Generator> {
        if let Some((thread, frame)) = self.shown.zip(self.generator.frame.get()) {
            thread.hide(frame.host());
        }
        self.generator.state.set(GeneratorState::Suspended);
        self.generator
    }
}

/// Follows delegates while they are ours. Gives those that wait, from the outermost, and the last.
fn descend(generator: &Generator, shown: Option<Thread>) -> (Vec<Waiting>, Ref<Generator>) {
    let (mut waiting, mut innermost) = (Vec::new(), generator.to_ref());
    while let Some(inner) = innermost.delegate().as_deref().and_then(own_generator) {
        waiting.push(Waiting::begin(std::mem::replace(&mut innermost, inner), shown));
    }
    (waiting, innermost)
}

pub fn throw(generator: &Generator, thrown: Thrown<'_>) -> Fallible<Sent> {
    if !thrown.0[0].is_caught_by(exception!(GeneratorExit)) {
        return throw_through(generator, thrown);
    }
    match close_delegates(generator) {
        Ok(()) => thrown.raise_in(generator),
        Err(raised) => raise_in(generator, raised),
    }
}

/// As `throw`, but even `GeneratorExit` is thrown into the delegates, so they may await.
pub(super) fn throw_through(generator: &Generator, thrown: Thrown<'_>) -> Fallible<Sent> {
    let thread = Thread::current();
    let (waiting, innermost) = descend(generator, Some(thread));
    let mut outcome = throw_into_innermost(innermost, thrown, thread);
    for outer in waiting.into_iter().rev().map(Waiting::end) {
        outcome = match outcome {
            Ok(Sent::Yielded(item)) => Ok(Sent::Yielded(item)),
            Ok(Sent::Returned(result)) => pass_on(&outer, Raised::stop_iteration(&result)),
            Err(raised) => pass_on(&outer, raised),
        };
    }
    outcome
}

fn throw_into_innermost(
    generator: Ref<Generator>,
    thrown: Thrown<'_>,
    thread: Thread,
) -> Fallible<Sent> {
    let Some(delegate) = generator.delegate() else { return thrown.raise_in(&generator) };
    thread.check_native_stack()?;
    let Some(method) = delegate.optional_attribute(name!("throw"))? else {
        drop(delegate);
        return thrown.raise_in(&generator);
    };
    // Looking the method up may have run any code.
    if generator.state.get() != GeneratorState::Suspended {
        return thrown.raise_in(&generator);
    }
    let is_generator = delegate.is_host_generator() || delegate.is_host_coroutine();
    let shown = is_generator || version::LINKS_FRAME_FOR_ANY_DELEGATE;
    let waiting = Waiting::begin(generator, shown.then_some(thread));
    let answer = match thrown.0 {
        // The host's method would warn of the extra arguments a second time.
        [_, _, ..] if is_generator => thrown.raise().and_then(|set| method.call(&[&set.take()])),
        arguments => method.call(arguments),
    };
    let generator = waiting.end();
    drop((method, delegate));
    answer.map(Sent::Yielded).or_else(|raised| pass_on(&generator, raised))
}

/// Gives what the generator returned, on hosts that do.
pub fn close(generator: &Generator) -> Fallible<Ref> {
    close_alone(generator, close_delegates(generator))
}

fn close_delegates(generator: &Generator) -> Fallible {
    if generator.delegate().is_none() {
        return Ok(());
    }
    let (waiting, mut inner) = descend(generator, None);
    let mut outcome = inner.delegate().map_or(Ok(()), |delegate| {
        let waiting = Waiting::begin(inner.clone(), None);
        let outcome = close_foreign(&delegate);
        waiting.end();
        outcome
    });
    for outer in waiting.into_iter().rev() {
        outcome = close_alone(&inner, outcome).map(drop);
        inner = outer.end();
    }
    outcome
}

fn close_foreign(delegate: &Object) -> Fallible {
    Thread::current().check_native_stack()?;
    match delegate.optional_attribute(name!("close")) {
        Ok(Some(method)) => drop(method.call(&[])?),
        Ok(None) => {}
        Err(raised) => {
            raised.write_unraisable_while(c"Exception ignored while closing generator %R", delegate)
        }
    }
    Ok(())
}

/// Closes a generator whose delegate, if it has one, was closed with this outcome.
fn close_alone(generator: &Generator, delegate_closed: Fallible) -> Fallible<Ref> {
    let is_idle = delegate_closed.is_ok() && has_nothing_to_run(generator);
    if is_idle && (version::CLOSES_UNSTARTED_AT_ONCE || generator.frame.get().is_none()) {
        generator.close_idle();
        return Ok(none().owned());
    }
    let exit = exception!(GeneratorExit);
    let raised = delegate_closed.err().unwrap_or_else(|| Raised::with(exit, none()));
    match raise_in(generator, raised) {
        Ok(Sent::Yielded(_)) => Err(ignored_exit(generator.kind)),
        Ok(Sent::Returned(_))
            if generator.kind == GeneratorKind::AsyncGenerator
                && version::REPORTS_RETURN_OF_CLOSED_STREAM =>
        {
            Err(Raised::with(exception!(StopAsyncIteration), none()))
        }
        Ok(Sent::Returned(result)) if version::CLOSE_RETURNS_VALUE => Ok(result),
        Ok(Sent::Returned(_)) => Ok(none().owned()),
        // There was no room to resume it, which has finished it all the same.
        Err(raised) if is_idle && raised.matches(exception!(RecursionError)) => {
            raised.clear();
            Ok(none().owned())
        }
        Err(raised) => raised.ignore(exit).map(|()| none().owned()),
    }
}

pub(super) fn ignored_exit(kind: GeneratorKind) -> Raised {
    raise!(RuntimeError, "{} ignored GeneratorExit", kind.noun())
}

/// Whether `GeneratorExit` would meet no handler but the one that every generator has, and no tool.
fn has_nothing_to_run(generator: &Generator) -> bool {
    let Some(frame) = generator.frame.get() else { return true };
    let is_watched = || {
        Audience::of(frame, Thread::current()).is_some_and(Audience::wants_unwinding)
            && version::reports_idle_closing()
    };
    match generator.state.get() {
        GeneratorState::Running => return false,
        GeneratorState::Suspended if is_watched() => return false,
        _ => {}
    }
    let body = &frame.code().parts.body;
    body.handler_at(frame.instruction()).is_none_or(|handler| {
        let first = body.instructions[handler.target as usize];
        first.opcode == Opcode::CallIntrinsic1
            && first.argument == Intrinsic1::StopIterationError as u32
    })
}
