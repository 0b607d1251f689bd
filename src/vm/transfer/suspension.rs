//! Moving between frames that take turns: loops over generators, `yield`, `yield from` and `await`.

use std::hint::cold_path;
use std::num::NonZeroU32;

use super::forms::form_to_enter;
use super::{cursor_of, delegation, special_method};
use crate::cpython::{
    Fallible, HostFrame, Int, Object, Raised, RangeIterator, Ref, Sent, SequenceIterator, Thread,
    name, none, raise,
};
use crate::runtime::{
    Continuation, Frame, Generator, GeneratorKind, GeneratorState, Inbox, Link, Purpose, Register,
    Source, Wait,
};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::generators::{self, AsyncCall, CoroutineWrapper};
use crate::vm::program::{Action, Cursor, Form, Program, Target};
use crate::vm::supervise::meter::Meter;

/// Makes a generator's frame the thread's innermost, and gives the operation that it goes on at.
/// Its `yield` gives `sent`; without that, the caller is about to raise an exception in it.
#[inline(always)]
pub(in crate::vm) fn enter(
    generator: &Generator,
    thread: Thread,
    meter: Option<&Meter<'_>>,
    link: Link,
    sent: Option<Ref>,
) -> Fallible<(Frame, Cursor)> {
    thread.check_recursion().map_err(|raised| overflow(generator, raised))?;
    let waiting = generator.frame.get().map(|frame| (frame, frame.link().get()));
    let Some((frame, Link::Suspended(Inbox(wait, to)))) = waiting else {
        return Err(raise!(SystemError, "the generator is not suspended"));
    };
    let form = if thread.wants_attention() {
        cold_path();
        form_to_resume(frame, thread, meter)
    } else {
        Form::under(meter)
    };
    let next = if form == Form::Plain {
        cursor_of(frame)
    } else {
        cold_path();
        after_suspension(frame, form)?
    };
    generator.enter(thread);
    frame.push(thread, link);
    match sent {
        Some(value) if wait == Wait::Discard && form == Form::Plain => drop(value),
        Some(value) if wait == Wait::Forward && form == Form::Plain => {
            cold_path();
            let (innermost, to, next) = delegation::descend(thread, frame, to);
            innermost.slot(to).fill(value);
            return Ok((innermost, next));
        }
        sent => frame.slot(to).fill(sent.unwrap_or_else(|| none().owned())),
    }
    Ok((frame, next))
}

/// As in the host, a generator that there is no room to resume is finished.
#[cold]
#[inline(never)]
pub(in crate::vm) fn overflow(generator: &Generator, raised: Raised) -> Raised {
    let exception = raised.take();
    if generator.is_resumable() {
        generator.finish();
    }
    Raised::restore(exception)
}

#[inline(never)]
fn form_to_resume(frame: Frame, thread: Thread, meter: Option<&Meter<'_>>) -> Form {
    form_to_enter(frame, thread, meter)
}

#[inline(never)]
fn after_suspension(frame: Frame, form: Form) -> Fallible<Cursor> {
    Ok(Program::of(frame.code(), form)?.start_of(frame.instruction() + 1))
}

/// Makes a frame whose values are in place wait at a `YIELD_VALUE` or `RETURN_GENERATOR`.
///
/// A suspended frame never points into the metered form, as it may be resumed without a meter.
#[inline(never)]
pub fn prepare_suspended(frame: Frame, instruction: u32) -> Fallible {
    let cursor = Program::of(frame.code(), Form::Plain)?.suspension_at(instruction);
    let (cursor, link, target) = match cursor.map(|cursor| (cursor, &cursor.operation().action)) {
        Some((cursor, &Action::Yield { link, target, .. })) => (cursor, link, target),
        Some((cursor, &Action::ReturnGenerator { link })) => (cursor, link, Target::NEXT),
        _ => return Err(raise!(ValueError, "a frame cannot be suspended at this instruction")),
    };
    frame.set_instruction(instruction);
    frame.cursor().set(cursor.following().jump(target).address());
    frame.suspend(link);
    Ok(())
}

impl Machine<'_> {
    /// The fields are borrowed, so that each is read only when it is needed and takes no register.
    #[inline(always)]
    pub(in crate::vm) fn for_iter(
        &mut self,
        to: &Register,
        place: &Register,
        body: &Target,
        edge: &Option<NonZeroU32>,
    ) -> Fallible {
        if self.thread.wants_attention() {
            cold_path();
            if let Some(edge) = edge
                && self.on_copy(|machine| machine.attend_to_loop(edge.get()))?
            {
                return Ok(());
            }
        } else if self.warms_up(self.at) {
            return Ok(());
        }
        let frame = self.frame;
        let iterator = frame.read(Source::kept(*place));
        if let Some(number) = iterator.exactly().and_then(RangeIterator::advance) {
            Int::store(frame.slot(*to), number)?;
        } else if let Some(item) = SequenceIterator::advance(iterator) {
            frame.store(*to, item);
        } else if let Some(generator) = Generator::of_kind(iterator, GeneratorKind::Generator)
            && generator.is_resumable()
        {
            // The frame waits at the head of the loop, which the body follows.
            let (head, continuation) = (self.at.jump(*body), Continuation::Iterate(*to));
            return self.enter_generator(generator, head, continuation, none().owned());
        } else if SequenceIterator::finish(iterator) {
            self.leave_loop();
            return Ok(());
        } else if iterator.type_of().is_mutable() || self.meter.is_some() {
            cold_path();
            return self.aside(move |machine| machine.next_of_any(*place));
        } else if let Some(item) = iterator.next_or_stop() {
            frame.store(*to, item);
            self.jump(*body);
            return self.notice_tools();
        } else {
            return self.aside(Self::end_loop);
        }
        self.jump(*body);
        Ok(())
    }

    #[inline(always)]
    fn next_of_any(&mut self, place: Register) -> Fallible {
        let (iterator, above) = (self.held(place, 0), place.plus(1));
        if let Some(method) = special_method(iterator, name!("__next__")) {
            return self.call_implicitly(method, &[iterator], Purpose::Item, above);
        }
        if self.wants_understudies()
            && let Some(outcome) = self.divert_next(iterator, above)
        {
            return outcome;
        }
        match iterator.next_or_stop() {
            Some(item) => self.conclude(above, item),
            None => self.end_loop(),
        }
    }

    #[inline(always)]
    pub(in crate::vm) fn send(&mut self, register: Register) -> Fallible {
        let frame = self.frame;
        let receiver = frame.read(Source::kept(register.minus(1)));
        let value = frame.take(Source::temporary(register));
        if let Some(generator) = Generator::drivable(receiver)
            && (generator.state.get() == GeneratorState::Suspended
                || generator.state.get() == GeneratorState::Created && value.is_none())
        {
            return self.enter_generator(
                generator,
                self.at,
                Continuation::Delegate(register),
                value,
            );
        }
        cold_path();
        self.aside(move |machine| {
            if machine.wants_understudies()
                && value.is_none()
                && let Some(outcome) = machine.divert_next(receiver, register)
            {
                return outcome;
            }
            match machine.send_to_foreign(receiver, &value)? {
                Sent::Yielded(item) => frame.store(register, item),
                Sent::Returned(result) => {
                    frame.store(register, result);
                    machine.leave_loop();
                }
            }
            Ok(())
        })
    }

    /// The host's quick way to send hides the `StopIteration` that tools are to hear of.
    #[inline(always)]
    fn send_to_foreign(&self, receiver: &Object, value: &Object) -> Fallible<Sent> {
        let is_generator = || {
            Generator::drivable(receiver).is_some()
                || receiver.is_host_generator()
                || receiver.is_host_coroutine()
        };
        if self.audience().is_none() || is_generator() {
            return receiver.send(value);
        }
        // The `__next__` of these two raises nothing where the host's does.
        let is_own =
            AsyncCall::of(receiver).is_some() || receiver.exactly::<CoroutineWrapper>().is_some();
        let answer = match value.is_none() && receiver.is_iterator() && !is_own {
            true => receiver.next_or_stop(),
            false => receiver.call_method(name!("send"), &[value]).ok(),
        };
        match (answer, Raised::check()) {
            (Some(item), _) => Ok(Sent::Yielded(item)),
            (None, Ok(())) => Ok(Sent::Returned(none().owned())),
            (None, Err(raised)) => self.swallow_stop(raised).map(Sent::Returned),
        }
    }

    #[inline(always)]
    fn enter_generator(
        &mut self,
        generator: &Generator,
        from: Cursor,
        continuation: Continuation,
        sent: Ref,
    ) -> Fallible {
        self.frame.cursor().set(from.address());
        let (frame, next) =
            enter(generator, self.thread, self.meter, Link::Caller(continuation), Some(sent))?;
        self.go_to(frame, next);
        self.notice_lost_variables();
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn return_generator(&mut self, waiting: &Link) -> Flow {
        let (link, caller) = (self.frame.link().get(), self.frame.host().previous.get());
        let generator = self.become_generator(waiting)?;
        self.deliver(link, caller, generator)
    }

    /// Takes the frame off the thread, and gives it to a new generator.
    #[inline(always)]
    pub(in crate::vm) fn become_generator(&self, waiting: &Link) -> Fallible<Ref> {
        let generator = new_generator(self.frame, self.thread, self.form())?;
        self.frame.pop(self.thread);
        generator.frame.set(Some(self.frame));
        generator.state.set(GeneratorState::Created);
        self.suspend(waiting, Target::NEXT);
        Ok(generator.erase())
    }

    #[inline(always)]
    pub(in crate::vm) fn yield_value(
        &mut self,
        waiting: &Link,
        value: Source,
        target: &Target,
    ) -> Flow {
        let item = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        Generator::leave(self.thread).state.set(GeneratorState::Suspended);
        self.suspend(waiting, *target);
        self.deliver_item(link, caller, item)
    }

    /// Gives what a frame has yielded to whoever waits for it. The frame has been suspended.
    #[inline(always)]
    pub(in crate::vm) fn deliver_item(
        &mut self,
        mut link: Link,
        mut caller: *mut HostFrame,
        item: Ref,
    ) -> Flow {
        if matches!(link, Link::Caller(Continuation::Delegate(_)))
            && self.meter.is_none()
            && !self.thread.wants_attention()
        {
            cold_path();
            (link, caller) = delegation::ascend(self.thread, link, caller);
        }
        let Link::Caller(Continuation::Iterate(to) | Continuation::Delegate(to)) = link else {
            return Err(Stop::Exit(Exit::Yielded(item)));
        };
        self.return_to(caller);
        self.frame.store(to, item);
        self.notice_lost_variables();
        Ok(())
    }

    #[inline(always)]
    fn suspend(&self, link: &Link, target: Target) {
        if self.form() == Form::Plain {
            self.frame.cursor().set(self.at.following().jump(target).address());
            self.frame.suspend(*link);
        } else {
            cold_path();
            prepare_suspended(self.frame, self.frame.instruction())
                .expect("a generator has a plain form");
        }
    }

    #[inline(always)]
    pub(in crate::vm) fn finish(&mut self, value: Source) -> Flow {
        let result = self.frame.take(value);
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        Generator::leave(self.thread).finish();
        self.deliver_end(link, caller, result)
    }

    /// Gives a finished generator's result to whoever waits for it.
    #[inline(always)]
    pub(in crate::vm) fn deliver_end(
        &mut self,
        link: Link,
        caller: *mut HostFrame,
        result: Ref,
    ) -> Flow {
        if let Link::Caller(Continuation::Delegate(to)) = link {
            self.return_to(caller);
            self.frame.store(to, result);
            self.leave_loop();
            self.notice_lost_variables();
            return Ok(());
        }
        self.deliver(link, caller, result)
    }
}

#[inline(never)]
fn new_generator(frame: Frame, thread: Thread, form: Form) -> Fallible<Ref<Generator>> {
    if form == Form::Metered {
        Program::entry(frame.code(), Form::Plain)?;
    }
    // The frame has not started, so tracemalloc is to name its caller as the origin.
    let position = frame.host().position.replace(std::ptr::null());
    let generator = Generator::new(frame.code());
    frame.host().position.set(position);
    let generator = generator?;
    let function = frame.function();
    if !function.name.is_empty() || !function.qualname.is_empty() {
        generator.rare().name.set(function.name.get());
        generator.rare().qualname.set(function.qualname.get());
    }
    if generator.kind == GeneratorKind::Coroutine {
        generators::record_origin(&generator, thread)?;
    }
    Ok(generator)
}
