//! A generator, and an awaitable that drives one, as plain values.

use pyo3::prelude::*;

use super::{code_of, frame, part};
use crate::bytecode::Opcode;
use crate::bytecode::flags::code::SUSPENDS;
use crate::cpython::{Class, Fallible, Object, Plain, Ref, Str, Tuple, none, raise};
use crate::runtime::{Frame, Generator, GeneratorKind, GeneratorState, Inbox, Link};
use crate::vm;
use crate::vm::generators::{AsyncCall, AsyncMethod, CoroutineWrapper, Progress};

fn generator_of<'a>(object: &'a Bound<'_, PyAny>) -> Fallible<&'a Generator> {
    let object = Object::from_bound(object);
    Generator::drivable(object)
        .or_else(|| Generator::of_kind(object, GeneratorKind::AsyncGenerator))
        .ok_or_else(|| raise!(TypeError, "expected a generator, not {}", object.type_name()))
}

/// Its name and qualified name, and whether `aclose` has been awaited.
type Details<Text> = (Text, Text, bool);

/// Its code, then the arguments that `restore_generator` takes.
#[pyfunction]
pub fn generator_parts(generator: &Bound<'_, PyAny>) -> PyResult<Ref> {
    let this = generator_of(generator)?;
    let name = this.qualified_name();
    if this.state.get() == GeneratorState::Running {
        let noun = this.kind.noun();
        return Err(raise!(
            ValueError,
            "cannot copy or pickle {noun} {name:?} while it is running"
        )
        .into());
    }
    let details = (this.current_name(), name, this.asynchronous.is_closed.get());
    let handled = this.handled.value.get_or_none();
    let frame = this.frame.get().map(|frame| frame::capture(frame, frame.instruction()));
    Ok((this.code.owned(), frame.transpose()?, handled, details).into_object()?)
}

/// A finished generator of the code's kind.
#[pyfunction]
pub fn make_generator(code: &Bound<'_, PyAny>) -> PyResult<Ref<Generator>> {
    let code = code_of(code)?;
    if !code.has_flag(SUSPENDS) {
        return Err(raise!(ValueError, "the code is not a generator's").into());
    }
    Ok(Generator::new(code)?)
}

/// Gives a finished generator a frame to go on with, if there is one.
#[pyfunction]
pub fn restore_generator(
    generator: &Bound<'_, PyAny>,
    frame: &Bound<'_, PyAny>,
    handled: &Bound<'_, PyAny>,
    details: Details<Bound<'_, PyAny>>,
) -> PyResult<()> {
    let (this, (name, qualname, is_closed)) = (generator_of(generator)?, details);
    let handled = Object::from_bound(handled).unless_none();
    if handled.is_some_and(|handled| !handled.is_exception()) {
        return Err(raise!(TypeError, "what the generator is handling is no exception").into());
    }
    this.rare().name.set(Some(part::<Str>(Object::from_bound(&name))?.to_ref()));
    this.rare().qualname.set(Some(part::<Str>(Object::from_bound(&qualname))?.to_ref()));
    this.asynchronous.is_closed.set(is_closed);
    if let Some(saved) = Object::from_bound(frame).unless_none() {
        let frame = frame::rebuild(saved)?;
        this.state.set(suspend(this, *frame)?);
        this.frame.set(Some(frame.hand_over()));
        this.handled.value.set(handled.map(Object::owned));
    }
    Ok(())
}

/// Makes a rebuilt frame wait, and gives the state that this puts its generator in.
fn suspend(generator: &Generator, frame: Frame) -> Fallible<GeneratorState> {
    vm::prepare_suspended(frame, frame.instruction())?;
    let has_room = match frame.link().get() {
        Link::Suspended(Inbox(_, sent)) => frame.slot(sent).is_empty(),
        _ => false,
    };
    if !has_room || !frame.code().is(&generator.code) || generator.frame.get().is_some() {
        return Err(raise!(ValueError, "the frame does not fit the generator"));
    }
    Ok(match frame.decode().opcode {
        Opcode::ReturnGenerator => GeneratorState::Created,
        _ => GeneratorState::Suspended,
    })
}

const PROGRESS: [Progress; 3] = [Progress::Created, Progress::Started, Progress::Ended];

/// The arguments that `make_awaitable` takes, or `None` for any other object. The claim on an
/// asynchronous generator goes with the call, so a copy that is made without one is free.
#[pyfunction]
pub fn awaitable_parts(object: &Bound<'_, PyAny>) -> PyResult<Ref> {
    Ok(parts_of_awaitable(Object::from_bound(object)).into_object()?)
}

fn parts_of_awaitable(object: &Object) -> Option<(Ref, &'static str, Ref, usize, bool)> {
    if let Some(wrapper) = object.exactly::<CoroutineWrapper>() {
        return Some((wrapper.coroutine.owned(), "__await__", none().owned(), 0, false));
    }
    let call = AsyncCall::of(object)?;
    let argument = match &call.method {
        AsyncMethod::Send(value) => value.owned(),
        AsyncMethod::Throw(arguments) => arguments.owned(),
        AsyncMethod::Close => none().owned(),
    };
    let progress = PROGRESS.iter().position(|&progress| progress == call.progress.get())?;
    let has_claim =
        call.progress.get() == Progress::Started && call.generator.asynchronous.is_claimed.get();
    Some((call.generator.owned(), call.method.name(), argument, progress, has_claim))
}

/// What a method of the generator gave, when it has got so far.
#[pyfunction]
pub fn make_awaitable(
    generator: &Bound<'_, PyAny>,
    method: &str,
    argument: &Bound<'_, PyAny>,
    progress: usize,
    is_claimed: bool,
) -> PyResult<Ref> {
    use GeneratorKind::{AsyncGenerator, Coroutine};
    let (generator, argument) = (generator_of(generator)?, Object::from_bound(argument));
    let unknown = || raise!(ValueError, "no {} has such an awaitable", generator.kind.noun());
    let method = match (generator.kind, method) {
        (Coroutine, "__await__") => return Ok(CoroutineWrapper::around(generator)?),
        (AsyncGenerator, "asend") => AsyncMethod::Send(argument.owned()),
        (AsyncGenerator, "athrow") => AsyncMethod::Throw(part::<Tuple>(argument)?.to_ref()),
        (AsyncGenerator, "aclose") => AsyncMethod::Close,
        _ => return Err(unknown().into()),
    };
    generator.asynchronous.is_claimed.update(|already| already || is_claimed);
    Ok(AsyncCall::at(*PROGRESS.get(progress).ok_or_else(unknown)?, generator, method)?)
}
