//! Moving between frames that take turns: loops over generators, `yield`, `yield from` and `await`.

use std::hint::cold_path;

use super::delegation;
use crate::cpython::{
    Fallible, Int, Raised, RangeIterator, Ref, Sent, SequenceIterator, Thread, none, raise,
};
use crate::runtime::{
    Frame, Generator, GeneratorKind, GeneratorState, Link, Register, Source, Wait,
};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::generators;
use crate::vm::program::operation::{Action, Cursor, Target};
use crate::vm::program::{Form, Program};

/// Makes a generator's frame the thread's innermost, and gives the operation that it goes on at.
/// Its `yield` gives `sent`; without that, the caller is about to raise an exception in it.
#[inline(always)]
pub(in crate::vm) fn enter(
    generator: &Generator,
    thread: Thread,
    form: Form,
    link: Link,
    sent: Option<Ref>,
) -> Fallible<(Frame, Cursor)> {
    thread.check_recursion().map_err(|raised| overflow(generator, raised))?;
    let waiting = generator.frame.get().map(|frame| (frame, frame.link().get()));
    let Some((frame, Link::Suspended(wait, to))) = waiting else {
        return Err(raise!(SystemError, "the generator is not suspended"));
    };
    let next = match form {
        Form::Plain => paused_at(frame),
        Form::Metered => {
            cold_path();
            metered_continuation(frame)?
        }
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
fn metered_continuation(frame: Frame) -> Fallible<Cursor> {
    Ok(Program::of(frame.code(), Form::Metered)?.start_of(frame.instruction() + 1))
}

/// Makes a frame whose values are in place wait at a `YIELD_VALUE` or `RETURN_GENERATOR`.
///
/// A suspended frame always points into the plain form, whichever form it was running.
#[inline(never)]
pub fn prepare_suspended(frame: Frame, instruction: u32) -> Fallible {
    let cursor = Program::of(frame.code(), Form::Plain)?.start_of(instruction);
    let (link, target) = match cursor.operation().action {
        Action::Yield { link, target, .. } => (link, target),
        Action::ReturnGenerator { link } => (link, Target::NEXT),
        _ => return Err(raise!(ValueError, "a frame cannot be suspended at this instruction")),
    };
    frame.set_instruction(instruction);
    frame.paused_at().set(cursor.following().jump(target).address());
    frame.suspend(link);
    Ok(())
}

/// The operation at which a frame entered another, or at which a suspended one will go on.
#[inline(always)]
pub(in crate::vm) fn paused_at(frame: Frame) -> Cursor {
    // SAFETY: it is set whenever a frame stops being the innermost.
    unsafe { Cursor::from_address(frame.paused_at().get()).unwrap_unchecked() }
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn for_iter(
        &mut self,
        to: Register,
        iterator: Register,
        body: Target,
        end: Target,
    ) -> Fallible {
        self.thread.poll()?;
        let frame = self.frame;
        let iterator = frame.read(Source::kept(iterator));
        if let Some(number) = iterator.exactly().and_then(RangeIterator::advance) {
            Int::store(frame.slot(to), number)?;
        } else if let Some(item) = SequenceIterator::advance(iterator) {
            frame.store(to, item);
        } else if let Some(generator) = Generator::of_kind(iterator, GeneratorKind::Generator)
            && generator.is_resumable()
        {
            // The frame waits at the head of the loop, which the body follows.
            let head = self.at.jump(body);
            return self.enter_generator(generator, head, Link::Iterate(to), none().owned());
        } else if let Some(item) = iterator.next()? {
            frame.store(to, item);
        } else {
            cold_path();
            self.jump(end);
            return Ok(());
        }
        self.jump(body);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn send(&mut self, register: Register, finished: Target) -> Fallible {
        let frame = self.frame;
        let receiver = frame.read(Source::kept(register.minus(1)));
        let value = frame.take(Source::temporary(register));
        if let Some(generator) = Generator::drivable(receiver)
            && (generator.state.get() == GeneratorState::Suspended
                || generator.state.get() == GeneratorState::Created && value.is_none())
        {
            return self.enter_generator(generator, self.at, Link::Delegate(register), value);
        }
        cold_path();
        match receiver.send(&value)? {
            Sent::Yielded(item) => frame.store(register, item),
            Sent::Returned(result) => {
                frame.store(register, result);
                self.jump(finished);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn enter_generator(
        &mut self,
        generator: &Generator,
        from: Cursor,
        link: Link,
        sent: Ref,
    ) -> Fallible {
        self.frame.paused_at().set(from.address());
        let (frame, next) = enter(generator, self.thread, self.form(), link, Some(sent))?;
        self.go_to(frame, next);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn return_generator(&mut self, waiting: Link) -> Flow {
        let generator = new_generator(self.frame, self.thread, self.form())?;
        let (link, caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        generator.frame.set(Some(self.frame));
        generator.state.set(GeneratorState::Created);
        self.suspend(&waiting, Target::NEXT);
        self.deliver(link, caller, generator.erase())
    }

    #[inline(always)]
    pub(in crate::vm) fn yield_value(
        &mut self,
        waiting: &Link,
        value: Source,
        target: Target,
    ) -> Flow {
        let item = self.frame.take(value);
        let (mut link, mut caller) = (self.frame.link().get(), self.frame.pop(self.thread));
        Generator::leave(self.thread).state.set(GeneratorState::Suspended);
        self.suspend(waiting, target);
        if matches!(link, Link::Delegate(_)) && self.meter.is_none() {
            cold_path();
            (link, caller) = delegation::ascend(self.thread, link, caller);
        }
        let (Link::Iterate(to) | Link::Delegate(to)) = link else {
            return Err(Stop::Exit(Exit::Yielded(item)));
        };
        self.return_to(caller);
        self.frame.store(to, item);
        Ok(())
    }

    #[inline(always)]
    fn suspend(&self, link: &Link, target: Target) {
        if self.form() == Form::Plain {
            self.frame.paused_at().set(self.at.following().jump(target).address());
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
        if link == Link::Resume {
            return Err(Stop::Exit(Exit::Returned(result)));
        }
        self.return_to(caller);
        if let Link::Delegate(to) = link {
            self.frame.store(to, result);
        }
        self.jump(self.at.operation().action.target().unwrap_or(Target::NEXT));
        Ok(())
    }
}

#[inline(never)]
fn new_generator(frame: Frame, thread: Thread, form: Form) -> Fallible<Ref<Generator>> {
    if form == Form::Metered {
        Program::entry(frame.code(), Form::Plain)?;
    }
    let generator = Generator::new(frame.code())?;
    let function = frame.function();
    if function.name.peek().is_some() || function.qualname.peek().is_some() {
        generator.rare().name.set(function.name.get());
        generator.rare().qualname.set(function.qualname.get());
    }
    if generator.kind == GeneratorKind::Coroutine {
        generators::record_origin(&generator, thread)?;
    }
    Ok(generator)
}
