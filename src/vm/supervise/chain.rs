//! A chain of calls that is on no thread, and can go on under a supervisor on any.

use std::cell::RefCell;
use std::ptr::null_mut;

use crate::bytecode::Opcode;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, Class, Fallible, HandledException, Raised, Ref, Thread, Visitor, heed_memory_tracer,
    raise,
};
use crate::runtime::{
    Continuation, Frame, Function, Generator, GeneratorState, Link, NewFrame, Register,
};
use crate::vm::dispatch::Exit;
use crate::vm::program::{Form, Program};
use crate::vm::supervise::meter::{Meter, Supervisor};

/// The innermost frame is about to run the instruction that it is at. Each of the others is in the
/// middle of the call, `FOR_ITER` or `SEND` that entered the next.
pub struct Chain {
    /// From the outermost. While they run they are the thread's, and this is empty.
    frames: RefCell<Vec<PausedFrame>>,
    /// What the frames outside any generator are handling.
    pub handled: HandledException,
}

#[derive(Clone)]
pub struct PausedFrame {
    pub frame: Frame,
    /// It owns the frame, and counts as running for as long as that is in the chain.
    pub generator: Option<Ref<Generator>>,
}

impl Chain {
    pub const fn new() -> Self {
        Self { frames: RefCell::new(Vec::new()), handled: HandledException::new() }
    }

    /// The frames are only good until Python code runs, as that may run the chain.
    pub fn frames(&self) -> Vec<PausedFrame> {
        crate::memory::expect(size_of_val(&self.frames.borrow()[..]));
        self.frames.borrow().clone()
    }

    /// Gives an empty chain a call that is about to start. `locals` is for a module's body.
    pub fn begin(
        &self,
        function: &Function,
        arguments: Arguments<'_>,
        locals: Option<Ref>,
    ) -> Fallible {
        let frame = NewFrame::new(function.to_ref())?;
        frame.bind(arguments)?;
        if !frame.code().has_flag(OPTIMIZED) {
            frame.host().locals.set(locals.or_else(|| Some(function.globals.owned())));
        }
        frame.set_instruction(0);
        self.extend(frame, None)
    }

    /// Takes over a frame whose values are in place, as the one that the innermost has entered. If
    /// it is a generator's, that must have no frame so far.
    pub fn extend(&self, frame: NewFrame, generator: Option<Ref<Generator>>) -> Fallible {
        let caller = self.frames.borrow().last().map(|caller| caller.frame);
        let link = check_owner(*frame, generator.as_deref()).and_then(|()| match caller {
            Some(caller) => wait_for_callee(caller, generator.as_deref()).map(Link::Caller),
            None if generator.is_none() => Ok(Link::HostCall),
            None => Err(misfit()),
        });
        frame.link().set(link?);
        let frame = frame.hand_over();
        frame.host().previous.set(caller.map_or(null_mut(), Frame::host_address));
        if let Some(generator) = &generator {
            generator.frame.set(Some(frame));
            generator.state.set(GeneratorState::Running);
        }
        self.frames.borrow_mut().push(PausedFrame { frame, generator });
        Ok(())
    }

    /// Runs until the supervisor pauses or the outermost frame gives a result, and also gives the
    /// steps that were taken. If it fails before the first of them, the frames are still here.
    ///
    /// Unless it is part of another metered run, the recursion limit counts from its outermost
    /// frame, so that what it does is the same from wherever it is resumed.
    pub fn run(&self, supervisor: &dyn Supervisor) -> (Fallible<Option<Ref>>, u64) {
        let thread = Thread::current();
        let is_nested = Meter::current(thread).is_some();
        Meter::with(supervisor, |meter| match is_nested {
            true => self.run_on(thread, meter),
            false => thread.at_depth_zero(|| self.run_on(thread, meter)),
        })
    }

    fn run_on(&self, thread: Thread, meter: &Meter<'_>) -> Fallible<Option<Ref>> {
        let innermost = self.frames.borrow().last().map(|paused| paused.frame);
        let innermost = innermost.ok_or_else(|| raise!(SystemError, "the chain has no frames"))?;
        let program = Program::of(innermost.code(), Form::Metered)?;
        let _level = thread.descend()?;
        heed_memory_tracer();
        let depth = self.frames.borrow().len();
        thread.check_room_for(depth)?;

        let _turn = Turn::take(thread, &self.handled);
        for PausedFrame { frame, generator } in self.frames.take() {
            generator.inspect(|generator| generator.enter(thread));
            frame.push(thread, frame.link().get());
        }
        match meter.run(innermost, program)? {
            Exit::Returned(result) | Exit::Yielded(result) => Ok(Some(result)),
            Exit::Paused => {
                self.frames.replace(take_off(thread));
                Ok(None)
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.frames.borrow().is_empty()
    }

    /// Ends the frames without running any more of them.
    pub fn abandon(&self) {
        for PausedFrame { frame, generator } in self.frames.take().into_iter().rev() {
            match generator {
                Some(generator) => generator.finish(),
                // SAFETY: the frame was the chain's.
                None => unsafe { frame.abandon() },
            }
        }
    }

    pub fn traverse(&self, visitor: &mut Visitor) {
        for PausedFrame { frame, generator } in self.frames.borrow().iter() {
            match generator {
                Some(generator) => visitor.visit(Some(&**generator)),
                None => frame.traverse(visitor),
            }
        }
        visitor.field(&self.handled.value);
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// A chain's turn at `sys.exc_info()`.
struct Turn(Thread);

impl Turn {
    fn take(thread: Thread, handled: &HandledException) -> Self {
        thread.push_handled(handled);
        Self(thread)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.pop_handled();
    }
}

/// Pops the frames of a run that has just paused.
fn take_off(thread: Thread) -> Vec<PausedFrame> {
    let mut frames = Vec::new();
    loop {
        // SAFETY: a run only pauses outside any call from the host, so the frames are all the VM's.
        let frame = unsafe { Frame::around(thread.frame().get()) };
        let link = frame.link().get();
        frame.pop(thread);
        let generator = link.is_generator().then(|| Generator::leave(thread).to_ref());
        frames.push(PausedFrame { frame, generator });
        if link == Link::HostCall {
            frame.host().previous.set(null_mut());
            frames.reverse();
            return frames;
        }
    }
}

fn misfit() -> Raised {
    raise!(ValueError, "the frames do not fit together")
}

/// A frame is a generator's once it is past `RETURN_GENERATOR`, and only then.
fn check_owner(frame: Frame, generator: Option<&Generator>) -> Fallible {
    let code = frame.code();
    let past = &code.parts.body.instructions[..frame.instruction() as usize];
    let needs_owner = past.iter().any(|one| one.opcode == Opcode::ReturnGenerator);
    let fits = match generator {
        Some(owner) => needs_owner && owner.code.is(code) && owner.frame.get().is_none(),
        None => !needs_owner,
    };
    let has_namespace = code.has_flag(OPTIMIZED) || !frame.host().locals.is_empty();
    if fits && has_namespace { Ok(()) } else { Err(misfit()) }
}

/// Lets a frame wait at its instruction for the frame that this entered, and gives how it will go
/// on. Saved state leaves that out, as it follows from the instruction wherever a run can pause.
fn wait_for_callee(caller: Frame, generator: Option<&Generator>) -> Fallible<Continuation> {
    let (code, index) = (caller.code(), caller.instruction());
    let body = &code.parts.body;
    let depth_after = code.stack_depths()?.get(index as usize + 1).copied().flatten();
    let result = depth_after.and_then(|depth| depth.checked_sub(1)).ok_or_else(misfit)?;
    let to = Register::new(code.variable_count() as u32 + result);
    let drives = |generator: &Generator| caller.slot(to.minus(1)).holds(generator);
    let continuation = match (body.instructions[index as usize].opcode, generator) {
        // A new instance waits where the result will be.
        (Opcode::Call | Opcode::CallFunctionEx, None) => match caller.slot(to).is_empty() {
            true => Continuation::Store(to),
            false => Continuation::Construct(to),
        },
        (Opcode::ForIter, Some(generator)) if drives(generator) => Continuation::Iterate(to),
        (Opcode::Send, Some(generator)) if drives(generator) => Continuation::Delegate(to),
        _ => return Err(misfit()),
    };
    caller.cursor().set(Program::of(code, Form::Metered)?.single(index).address());
    Ok(continuation)
}
