//! One call of an asynchronous generator: the awaitable that `asend`, `athrow` or `aclose` gives.
//!
//! The generator suspends both to await and to yield. A call passes the first kind on to whoever
//! drives it, and ends at the second, with the item as its result.

use std::cell::Cell;

use super::throw::{ignored_exit, throw_through};
use super::{Thrown, send, throw};
use crate::cpython::{
    Class, Fallible, Head, Instance, Object, Raised, Ref, Sent, StaticType, Thread, Tuple, Type,
    Visitor, allocate, exception, none, raise, text, version, warn,
};
use crate::runtime::{Generator, GeneratorKind, GeneratorState, own_class};

pub enum AsyncMethod {
    Send(Ref),
    /// With the arguments of `athrow`.
    Throw(Ref<Tuple>),
    Close,
}

impl AsyncMethod {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Send(_) => "asend",
            Self::Throw(_) => "athrow",
            Self::Close => "aclose",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Created,
    Started,
    Ended,
}

/// `AsyncCall::class()` is the class of those that send.
#[repr(C)]
pub struct AsyncCall {
    head: Head,
    pub generator: Ref<Generator>,
    pub method: AsyncMethod,
    pub progress: Cell<Progress>,
}
own_class!(AsyncCall);

impl AsyncCall {
    /// The class of the calls that throw or close.
    pub fn throwing_class() -> &'static Type {
        static CLASS: StaticType = StaticType::new();
        CLASS.get()
    }

    /// The object as a call of either class.
    pub fn of(object: &Object) -> Option<&Self> {
        let is_step = object.has_type(Self::class()) || object.has_type(Self::throwing_class());
        // SAFETY: both classes are built for this struct.
        is_step.then(|| unsafe { object.assume() })
    }

    pub fn make(generator: &Generator, method: AsyncMethod) -> Fallible<Ref> {
        if !generator.asynchronous.is_hooked.replace(true) {
            call_hooks(generator)?;
        }
        Self::at(Progress::Created, generator, method)
    }

    /// A call that has got so far, and that the hooks do not hear of.
    pub fn at(progress: Progress, generator: &Generator, method: AsyncMethod) -> Fallible<Ref> {
        let class = match method {
            AsyncMethod::Send(_) => Self::class(),
            _ => Self::throwing_class(),
        };
        let (generator, progress) = (generator.to_ref(), Cell::new(progress));
        allocate(class, |head| Self { head, generator, method, progress }).map(Ref::erase)
    }

    pub fn send(&self, value: &Object) -> Fallible<Sent> {
        self.check_not_ended()?;
        let AsyncMethod::Send(first) = &self.method else { return self.send_to_throwing(value) };
        let mut value = value;
        if self.progress.get() == Progress::Created {
            self.check_not_claimed()?;
            value = value.unless_none().unwrap_or(first);
        }
        self.start();
        self.ending(self.interpret(send(&self.generator, value)))
    }

    fn send_to_throwing(&self, value: &Object) -> Fallible<Sent> {
        let generator = &*self.generator;
        if generator.state.get() == GeneratorState::Finished {
            self.progress.set(Progress::Ended);
            return Ok(Sent::Returned(none().owned()));
        }
        if self.progress.get() == Progress::Started {
            let outcome = self.interpret(send(generator, value));
            return if matches!(self.method, AsyncMethod::Close) {
                self.ending(outcome)
            } else {
                outcome
            };
        }
        self.check_not_claimed()?;
        if generator.asynchronous.is_closed.get() {
            self.progress.set(Progress::Ended);
            return Err(Raised::with(exception!(StopAsyncIteration), none()));
        }
        if !value.is_none() {
            return Err(raise!(
                RuntimeError,
                "can't send non-None value to a just-started coroutine"
            ));
        }
        self.start();
        let exit = [exception!(GeneratorExit).as_object()];
        let arguments = match &self.method {
            AsyncMethod::Throw(arguments) => arguments.items(),
            _ => {
                generator.asynchronous.is_closed.set(true);
                &exit
            }
        };
        self.ending(self.interpret(throw_through(generator, Thrown::new("athrow", arguments)?)))
    }

    pub fn throw(&self, arguments: &[&Object]) -> Fallible<Sent> {
        self.check_not_ended()?;
        let claims = version::throwing_claims_async_generator();
        if claims && self.progress.get() == Progress::Created {
            self.check_not_claimed()?;
            self.start();
        }
        let thrown = Thrown::checked("throw", arguments);
        let outcome = self.interpret(thrown.and_then(|thrown| throw(&self.generator, thrown)));
        match claims || matches!(self.method, AsyncMethod::Send(_)) {
            true => self.ending(outcome),
            false => outcome,
        }
    }

    pub fn close(&self) -> Fallible {
        if !version::CLOSING_STEP_THROWS || self.progress.get() == Progress::Ended {
            self.progress.set(Progress::Ended);
            return Ok(());
        }
        match self.throw(&[exception!(GeneratorExit)]) {
            Ok(Sent::Yielded(_)) => Err(ignored_exit(GeneratorKind::Coroutine)),
            Ok(Sent::Returned(_)) => Ok(()),
            Err(raised) if is_an_end(&raised) => raised.ignore(exception!(BaseException)),
            Err(raised) => raised.ignore(exception!(StopIteration)),
        }
    }

    /// `__del__`.
    pub fn warn_if_never_awaited(&self) {
        if self.progress.get() != Progress::Created {
            return;
        }
        let (method, name) = (self.method.name(), self.generator.qualified_name());
        let message = text!("coroutine method '{method}' of {name:?} was never awaited");
        if let Err(raised) = message.and_then(|text| warn(exception!(RuntimeWarning), &text)) {
            let activity = c"Exception ignored while finalizing async generator %R";
            raised.write_unraisable_while(activity, &self.generator);
        }
    }

    fn check_not_ended(&self) -> Fallible {
        let methods = match (self.progress.get(), &self.method) {
            (Progress::Ended, AsyncMethod::Send(_)) => "__anext__()/asend()",
            (Progress::Ended, _) => "aclose()/athrow()",
            _ => return Ok(()),
        };
        Err(raise!(RuntimeError, "cannot reuse already awaited {methods}"))
    }

    fn check_not_claimed(&self) -> Fallible {
        if !self.generator.asynchronous.is_claimed.get() {
            return Ok(());
        }
        let sends = matches!(self.method, AsyncMethod::Send(_));
        if !sends || version::throwing_claims_async_generator() {
            self.progress.set(Progress::Ended);
        }
        let method = if sends { "anext" } else { self.method.name() };
        Err(raise!(RuntimeError, "{method}(): asynchronous generator is already running"))
    }

    fn start(&self) {
        self.progress.set(Progress::Started);
        self.generator.asynchronous.is_claimed.set(true);
    }

    /// Turns what the generator did into what this call does.
    #[inline]
    fn interpret(&self, outcome: Fallible<Sent>) -> Fallible<Sent> {
        let status = &self.generator.asynchronous;
        if matches!(outcome, Ok(Sent::Yielded(_))) && self.generator.delegate().is_some() {
            return outcome;
        }
        status.is_claimed.set(false);
        let closes = matches!(self.method, AsyncMethod::Close);
        let raised = match outcome {
            Ok(Sent::Yielded(_)) if closes => {
                self.progress.set(Progress::Ended);
                return Err(ignored_exit(GeneratorKind::AsyncGenerator));
            }
            Ok(Sent::Yielded(item)) => return Ok(Sent::Returned(item)),
            Ok(Sent::Returned(_)) => Raised::with(exception!(StopAsyncIteration), none()),
            Err(raised) if is_an_end(&raised) => raised,
            Err(raised) => return Err(raised),
        };
        if closes {
            raised.clear();
            return Ok(Sent::Returned(none().owned()));
        }
        status.is_closed.set(true);
        Err(raised)
    }

    /// Ends this call, unless the outcome is that it awaits.
    #[inline]
    fn ending(&self, outcome: Fallible<Sent>) -> Fallible<Sent> {
        if !matches!(outcome, Ok(Sent::Yielded(_))) {
            self.progress.set(Progress::Ended);
        }
        outcome
    }
}

fn is_an_end(raised: &Raised) -> bool {
    raised.matches(exception!(StopAsyncIteration)) || raised.matches(exception!(GeneratorExit))
}

#[cold]
fn call_hooks(generator: &Generator) -> Fallible {
    let [first_iteration, finalizer] = Thread::current().async_generator_hooks();
    generator.rare().origin_or_finalizer.set(finalizer);
    first_iteration.map_or(Ok(()), |hook| hook.call(&[generator]).map(drop))
}

impl Instance for AsyncCall {
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.generator));
        match &self.method {
            AsyncMethod::Send(value) => visitor.visit(Some(&**value)),
            AsyncMethod::Throw(arguments) => visitor.visit(Some(&**arguments)),
            AsyncMethod::Close => {}
        }
    }
}
