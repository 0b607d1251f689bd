//! Resuming a generator with a value or an exception, whatever state it is in.

use crate::cpython::{
    Fallible, Object, Raised, Ref, Sent, Str, Thread, exception, none, raise, version,
};
use crate::runtime::{Generator, GeneratorKind, GeneratorState, Inbox, Link, Wait};
use crate::vm::resume;

#[inline(always)]
pub fn send(generator: &Generator, value: &Object) -> Fallible<Sent> {
    match generator.state.get() {
        GeneratorState::Suspended => {}
        GeneratorState::Created if value.is_none() => {}
        _ => return decline(generator),
    }
    resume(generator, Ok(value.owned()))
}

#[cold]
fn decline(generator: &Generator) -> Fallible<Sent> {
    let noun = generator.kind.noun();
    Err(match (generator.state.get(), generator.kind) {
        (GeneratorState::Finished, GeneratorKind::Coroutine) => {
            raise!(RuntimeError, "cannot reuse already awaited coroutine")
        }
        (GeneratorState::Finished, _) => return Ok(Sent::Returned(none().owned())),
        (GeneratorState::Created, _) => {
            raise!(TypeError, "can't send non-None value to a just-started {noun}")
        }
        _ => raise!(ValueError, "{noun} already executing"),
    })
}

/// Raises an exception where the generator is suspended, without consulting its delegate.
pub(super) fn raise_in(generator: &Generator, raised: Raised) -> Fallible<Sent> {
    if version::HANDLES_STOP_ITERATION_IN_CODE {
        return pass_on(generator, raised);
    }
    if generator.state.get() == GeneratorState::Created {
        return pass_on(generator, raised).map_err(|raised| {
            let escaped = raised.take();
            replacement_for_stop(generator.kind, escaped).map_or(Raised, Raised::restore)
        });
    }
    if raised.matches(exception!(StopIteration)) {
        forget_delegate(generator);
    }
    pass_on(generator, raised)
}

/// With `None` for a delegate, `CLEANUP_THROW` takes no `StopIteration` for a result.
fn forget_delegate(generator: &Generator) {
    let suspended = generator.state.get() == GeneratorState::Suspended;
    if let Some(frame) = generator.frame.get().filter(|_| suspended)
        && let Link::Suspended(Inbox(Wait::Forward, register)) = frame.link().get()
    {
        frame.store(register.minus(1), none().owned());
    }
}

/// Resumes the generator with the exception that its delegate ended in.
pub(super) fn pass_on(generator: &Generator, raised: Raised) -> Fallible<Sent> {
    match (generator.state.get(), generator.kind) {
        (GeneratorState::Created | GeneratorState::Suspended, _) => {
            resume(generator, Err(chain_to_handled(generator, raised)))
        }
        (GeneratorState::Running, _) | (_, GeneratorKind::Coroutine) => {
            raised.clear();
            decline(generator)
        }
        _ => Err(raised),
    }
}

/// Only what the generator itself is handling becomes the context, never what its caller is.
pub(super) fn chain_to_handled(generator: &Generator, raised: Raised) -> Raised {
    if generator.handled.value.get_or_none().is_none() {
        return raised;
    }
    let (thread, exception) = (Thread::current(), raised.take());
    thread.push_handled(&generator.handled);
    let raised = Raised::instance(&exception);
    thread.pop_handled();
    raised
}

/// The exception that leaves a generator in place of this one, which must not look like its end.
pub fn replacement_for_stop(kind: GeneratorKind, escaping: Ref) -> Fallible<Ref> {
    let stop = if escaping.has_type(exception!(StopIteration)) {
        "StopIteration"
    } else if kind == GeneratorKind::AsyncGenerator
        && escaping.has_type(exception!(StopAsyncIteration))
    {
        "StopAsyncIteration"
    } else {
        return Ok(escaping);
    };
    let message = Str::new(&format!("{} raised {stop}", kind.noun()))?;
    let error = exception!(RuntimeError).call(&[&message])?;
    error.set_cause(Some(escaping.clone()));
    error.set_context(Some(escaping));
    Ok(error)
}
