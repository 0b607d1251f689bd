//! Calls of the host's callables, in a run that wants understudies.

use smallvec::SmallVec;

use super::{Call, Role, cues, role_of, twin_of};
use crate::bytecode::flags::code::HIDDEN;
use crate::cpython::{
    Arguments, Cache, Class, Event, Fallible, HostFunction, Method, Object, Raised, Ref, name, none,
};
use crate::runtime::{
    Continuation, Frame, Generator, GeneratorKind, GeneratorState, Link, NewFrame, Register, Source,
};
use crate::vm::dispatch::Machine;
use crate::vm::generators::Thrown;
use crate::vm::program::Program;
use crate::vm::transfer::calls::entry_of;
use crate::vm::transfer::{CallSite, suspension};

/// How a call goes on, once its operands have been released.
pub(in crate::vm::transfer) enum Sequel {
    Enter(NewFrame, Continuation),
    /// With a value to send, or an exception to raise in it.
    Resume(Ref<Generator>, Result<Ref, Ref>),
    Finish(Result<Ref, Ref>),
}

/// Rules most callables out before their arguments are looked at.
#[inline(always)]
fn may_have_role(callable: &Object) -> bool {
    !callable.is_builtin() || role_of(callable).is_some()
}

impl Machine<'_> {
    /// Takes an ordinary call over, or gives `None` and leaves its operands as they are.
    #[inline(never)]
    pub(in crate::vm::transfer) fn divert_call(
        &mut self,
        to: Register,
        callable: &Object,
        operands: &[Source],
        site: &CallSite,
    ) -> Option<Fallible> {
        if may_have_role(callable)
            && let Some(outcome) = self.divert_by_role(to, callable, operands, site)
        {
            return Some(outcome);
        }
        let frame = self.frame;
        frame.code().is_understudy().then(|| {
            let result = with_operands(frame, operands, site, |arguments| {
                self.call_as_c_code(callable, arguments)
            });
            operands.iter().for_each(|&operand| frame.discard(operand));
            self.finish_host_call(to, result, true)
        })
    }

    #[inline(never)]
    fn divert_by_role(
        &mut self,
        to: Register,
        callable: &Object,
        operands: &[Source],
        site: &CallSite,
    ) -> Option<Fallible> {
        let frame = self.frame;
        let sequel = with_operands(frame, operands, site, |all| sequel_of(to, callable, all))?;
        operands.iter().for_each(|&operand| frame.discard(operand));
        Some(self.go_on_with(to, sequel))
    }

    /// What happens in place of a call with `*` or `**`, which cannot resume a generator.
    pub(in crate::vm::transfer) fn sequel_of_spread(
        &self,
        to: Register,
        callable: &Object,
        arguments: Arguments<'_>,
    ) -> Option<Sequel> {
        let found = sequel_of(to, callable, arguments);
        found.filter(|sequel| !matches!(sequel, Sequel::Resume(..))).or_else(|| {
            let call = || self.call_as_c_code(callable, arguments).map_err(Raised::take);
            self.frame.code().is_understudy().then(|| Sequel::Finish(call()))
        })
    }

    /// What an understudy calls has the program's frame for its caller, as in `map(eval, lines)`.
    #[inline(always)]
    fn call_as_c_code(&self, callable: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
        let mut caller = self.frame;
        while caller.code().has_flag(HIDDEN) && matches!(caller.link().get(), Link::Caller(_)) {
            // SAFETY: the link says that the caller is a VM frame.
            caller = unsafe { Frame::around(caller.host().previous.get()) };
        }
        let innermost = self.thread.frame().replace(caller.host_address());
        let outcome = callable.call_directly(arguments);
        self.thread.frame().set(innermost);
        outcome
    }

    pub(in crate::vm::transfer) fn go_on_with(&mut self, to: Register, sequel: Sequel) -> Fallible {
        match sequel {
            Sequel::Enter(callee, continuation) => {
                let entry = match callee.code().is_understudy() {
                    true => Program::entry(callee.code(), self.form()),
                    false => entry_of(&callee, self.thread, self.form()),
                }?;
                self.enter(callee, entry, Link::Caller(continuation));
                Ok(())
            }
            Sequel::Resume(generator, sent) => self.resume_for_call(to, generator, sent),
            Sequel::Finish(outcome) => {
                self.finish_host_call(to, outcome.map_err(Raised::restore), true)
            }
        }
    }

    /// The generator waits where its item will be.
    fn resume_for_call(
        &mut self,
        to: Register,
        generator: Ref<Generator>,
        sent: Result<Ref, Ref>,
    ) -> Fallible {
        self.frame.store(to, generator.owned());
        self.frame.cursor().set(self.at.address());
        let (link, value) = (Link::Caller(Continuation::Iterate(to)), sent.as_ref().ok().cloned());
        let (frame, next) = suspension::enter(&generator, self.thread, self.meter, link, value)?;
        self.go_to(frame, next);
        let Err(exception) = sent else {
            self.notice_lost_variables();
            return Ok(());
        };
        let raised = Raised::restore(exception);
        self.audience()
            .inspect(|audience| _ = audience.exception(Event::Throw, frame.instruction()));
        Err(raised)
    }
}

#[inline(always)]
fn with_operands<T>(
    frame: Frame,
    operands: &[Source],
    site: &CallSite,
    body: impl FnOnce(Arguments<'_>) -> T,
) -> T {
    let (few, many): ([&Object; 2], SmallVec<[&Object; 8]>);
    let values = match *operands {
        [first] | [first, _] => {
            few = [frame.read(first), frame.read(operands[operands.len() - 1])];
            &few[..operands.len()]
        }
        _ => {
            many = operands.iter().map(|&one| frame.read(one)).collect();
            &many[..]
        }
    };
    body(Arguments { values, keywords: site.keywords() })
}

/// What happens in place of a call.
#[inline(always)]
fn sequel_of(to: Register, callable: &Object, arguments: Arguments<'_>) -> Option<Sequel> {
    match callable.exactly::<Method>() {
        Some(method) => with_leading(&[&method.receiver], arguments, |arguments| {
            find_sequel(to, &method.function, arguments)
        }),
        None => find_sequel(to, callable, arguments),
    }
}

fn with_leading<T>(
    leading: &[&Object],
    arguments: Arguments<'_>,
    body: impl FnOnce(Arguments<'_>) -> T,
) -> T {
    let values: SmallVec<[_; 8]> = leading.iter().chain(arguments.values).copied().collect();
    body(Arguments { values: &values, ..arguments })
}

/// A frame for the call. Arguments that do not fit are left for the host to complain of.
fn prepare(call: Call, arguments: Arguments<'_>, continuation: Continuation) -> Option<Sequel> {
    let callee = NewFrame::new(call.function.clone()).map_err(Raised::clear).ok()?;
    with_leading(&call.values(), arguments, |all| callee.bind(all)).map_err(Raised::clear).ok()?;
    Some(Sequel::Enter(callee, continuation))
}

fn find_sequel(to: Register, callable: &Object, arguments: Arguments<'_>) -> Option<Sequel> {
    if let Some(function) = callable.exactly::<HostFunction>() {
        return prepare(Call::new(twin_of(function)?, &[]), arguments, Continuation::Store(to));
    }
    let (positional, continuation) = (arguments.positional(), Continuation::PollAndStore(to));
    let call = match role_of(callable) {
        Some(Role::Consumer { understudy, item_methods, receiver }) => {
            let is_cue = |value: &&Object| {
                cues::iterates_in_vm(value)
                    || cues::calls_vm(value)
                    || item_methods.iter().any(|name| cues::offers_method(value, name))
            };
            let class = positional.first().map(|first| first.type_of());
            let fits = receiver.as_ref().is_none_or(|wanted| class.is_some_and(|it| it.is(wanted)));
            (fits && arguments.values.iter().any(is_cue))
                .then(|| Call::new(understudy.clone(), &[]))
        }
        Some(Role::Converter { understudy, methods }) => {
            let (name, method) =
                cues::first_method(positional.first()?, methods.iter().map(|it| &**it))?;
            Some(Call::new(understudy.clone(), &[name, &method]))
        }
        Some(Role::Next | Role::Send | Role::Throw) if arguments.keywords.is_some() => None,
        Some(Role::Next) => match *positional {
            [iterator] => {
                let sequel = Generator::of_kind(iterator, GeneratorKind::Generator)
                    .map(|it| send(it, none()));
                return sequel.unwrap_or_else(|| {
                    prepare(cues::next_call(iterator)?, Arguments::new(&[]), continuation)
                });
            }
            [iterator, _] if cues::advances_in_vm(iterator) => Call::named(name!("next_or"), &[]),
            _ => None,
        },
        Some(Role::Send) => {
            let &[generator, value] = positional else { return None };
            return send(driven_by(callable, generator)?, value);
        }
        Some(Role::Throw) => {
            let (generator, thrown) = positional.split_first()?;
            let generator = driven_by(callable, generator)?;
            let exception = Thrown::simple(generator, thrown)?;
            return Some(Sequel::Resume(generator.to_ref(), Err(exception)));
        }
        _ => return wrapper_sequel(callable, arguments, continuation),
    };
    prepare(call?, arguments, continuation)
}

/// The generator or coroutine, if this is a method of its own class.
fn driven_by<'a>(method: &Object, receiver: &'a Object) -> Option<&'a Generator> {
    let class = receiver.type_of();
    let is_own = |name| class.address_of(name) == Some(method.as_ptr().addr());
    Generator::drivable(receiver).filter(|_| is_own(name!("send")) || is_own(name!("throw")))
}

fn send(generator: &Generator, value: &Object) -> Option<Sequel> {
    let state = generator.state.get();
    (state == GeneratorState::Suspended || state == GeneratorState::Created && value.is_none())
        .then(|| Sequel::Resume(generator.to_ref(), Ok(value.owned())))
}

/// A call of a class, a partial or a cache.
fn wrapper_sequel(
    callable: &Object,
    arguments: Arguments<'_>,
    continuation: Continuation,
) -> Option<Sequel> {
    let call = if let Some(class) = callable.as_type() {
        let is_usual = class.is_called_as_usual() && !class.is_metaclass();
        (is_usual && cues::is_made_by_vm(class))
            .then(|| Call::named(name!("construct"), &[class]))?
    } else if cues::is_partial(callable) {
        let is_cue =
            cues::calls_vm(callable) || arguments.values.iter().any(|it| cues::iterates_in_vm(it));
        is_cue.then(|| Call::named(name!("call_partial"), &[callable]))?
    } else {
        let cache = Cache::of(callable).filter(|_| cues::calls_vm(callable))?;
        if arguments.values.iter().any(|value| cues::hashes_in_vm(value)) {
            return None;
        }
        let understudy = super::understudy(name!("call_and_remember"))?;
        if let Some(outcome) = cache.look_up(arguments).transpose() {
            return Some(Sequel::Finish(outcome.map_err(Raised::take)));
        }
        Some(Call::new(understudy, &[callable, &cache.function()]))
    };
    prepare(call?, arguments, continuation)
}
