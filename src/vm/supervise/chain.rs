//! A chain of calls that is on no thread, and can go on under a supervisor on any.

use std::cell::Cell;
use std::ptr::{from_ref, null_mut};

use crate::bytecode::Opcode;
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, Class, Fallible, HandledException, Raised, Ref, Thread, Visitor, heed_memory_tracer,
    raise,
};
use crate::runtime::{
    Continuation, Frame, Function, Generator, GeneratorState, Link, NewFrame, Purpose, Register,
};
use crate::vm::dispatch::Exit;
use crate::vm::program::{Form, Program};
use crate::vm::supervise::meter::Meter;

/// The innermost frame is about to run the instruction that it is at. Each of the others is in the
/// middle of the instruction that entered the next.
///
/// The frames stay linked to one another as they were on the thread, and so do their items for
/// `sys.exc_info()`. Pausing and going on therefore take the same time at any depth.
pub struct Chain {
    /// Empty while the frames run, as they are then the thread's.
    ends: Cell<Option<Ends>>,
    /// What the frames outside any generator are handling. It is the lowest of the items.
    pub handled: HandledException,
}

#[derive(Clone, Copy)]
struct Ends {
    outermost: Frame,
    innermost: Frame,
    /// How much of the recursion limit the frames use up.
    depth: i32,
    top_handled: *const HandledException,
}

#[derive(Clone)]
pub struct PausedFrame {
    pub frame: Frame,
    /// It owns the frame, and counts as running for as long as that is in the chain. The frame
    /// below has it on its stack.
    pub generator: Option<Ref<Generator>>,
}

impl Chain {
    pub const fn new() -> Self {
        Self { ends: Cell::new(None), handled: HandledException::new() }
    }

    /// From the outermost. They are only good until Python code runs, as that may run the chain.
    pub fn frames(&self) -> Vec<PausedFrame> {
        let depth = self.ends.get().map_or(0, |ends| ends.depth as usize);
        crate::memory::expect(2 * depth * size_of::<PausedFrame>());
        let paused = |(frame, generator): (_, Option<_>)| PausedFrame {
            frame,
            generator: generator.map(Generator::to_ref),
        };
        let mut frames: Vec<_> = outwards(self.ends.get()).map(paused).collect();
        frames.reverse();
        frames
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
        self.extend(frame, None, None)
    }

    /// Takes over a frame whose values are in place, as the one that the innermost has entered. If
    /// it is a generator's, that must have no frame so far. `implicit` is for an implicit call.
    pub fn extend(
        &self,
        frame: NewFrame,
        generator: Option<&Generator>,
        implicit: Option<(Purpose, Register)>,
    ) -> Fallible {
        let ends = self.ends.get();
        check_owner(*frame, generator)?;
        frame.link().set(match (ends, generator, implicit) {
            (Some(ends), _, None) => Link::Caller(wait_for_callee(ends.innermost, generator)?),
            (Some(ends), None, Some((purpose, held))) => {
                Link::Caller(wait_for_implicit_call(ends.innermost, purpose, held)?)
            }
            (None, None, None) => Link::HostCall,
            _ => return Err(misfit()),
        });
        let frame = frame.hand_over();
        frame.host().previous.set(ends.map_or(null_mut(), |ends| ends.innermost.host_address()));
        let top_handled = from_ref(&self.handled);
        let mut ends =
            ends.unwrap_or(Ends { outermost: frame, innermost: frame, depth: 0, top_handled });
        ends.innermost = frame;
        ends.depth += i32::from(!frame.code().is_understudy());
        if let Some(generator) = generator {
            generator.frame.set(Some(frame));
            generator.state.set(GeneratorState::Running);
            generator.handled.lay_on(std::mem::replace(&mut ends.top_handled, &generator.handled));
        }
        self.ends.set(Some(ends));
        Ok(())
    }

    /// Runs until the supervisor pauses in an open place, or the outermost frame gives a result. If
    /// it fails before the first step, the frames are still here.
    pub fn run(&self, meter: &Meter<'_>) -> Fallible<Option<Ref>> {
        meter.counting(|| self.run_on(Thread::current(), meter))
    }

    fn run_on(&self, thread: Thread, meter: &Meter<'_>) -> Fallible<Option<Ref>> {
        let ends = self.ends.get().ok_or_else(|| raise!(SystemError, "the chain has no frames"))?;
        let Ends { outermost, innermost, depth, top_handled } = ends;
        let program = Program::of(innermost.code(), Form::Metered)?;
        let _level = thread.descend()?;
        heed_memory_tracer();
        thread.check_room_for(depth as usize)?;

        self.ends.set(None);
        let (caller, depth_below) =
            (thread.frame().replace(innermost.host_address()), thread.depth());
        outermost.host().previous.set(caller);
        thread.recursion_remaining().update(|left| left - depth);
        thread.push_all_handled(&self.handled, top_handled);
        let exit = meter.run(innermost, program);
        let top_handled = thread.pop_all_handled(&self.handled);
        if let Exit::Returned(result) | Exit::Yielded(result) = exit? {
            return Ok(Some(result));
        }
        // SAFETY: the run has paused in an open place, where all the frames are the VM's.
        let innermost = unsafe { Frame::around(thread.frame().get()) };
        let depth = thread.depth() - depth_below;
        thread.recursion_remaining().update(|left| left + depth);
        thread.leave_all_above(caller);
        outermost.host().previous.set(null_mut());
        self.ends.set(Some(Ends { outermost, innermost, depth, top_handled }));
        Ok(None)
    }

    pub fn is_empty(&self) -> bool {
        self.ends.get().is_none()
    }

    /// Ends the frames without running any more of them.
    pub fn abandon(&self) {
        for (frame, generator) in outwards(self.ends.take()) {
            match generator {
                Some(generator) => generator.finish(),
                // SAFETY: the frame was the chain's.
                None => unsafe { frame.abandon() },
            }
        }
    }

    /// A generator shows the collector its own frame.
    pub fn traverse(&self, visitor: &mut Visitor) {
        for (frame, _) in outwards(self.ends.get()).filter(|(_, generator)| generator.is_none()) {
            frame.traverse(visitor);
        }
        visitor.field(&self.handled.value);
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// Each frame with its generator, from the innermost. A frame may be ended once it has been given.
fn outwards<'a>(ends: Option<Ends>) -> impl Iterator<Item = (Frame, Option<&'a Generator>)> {
    let mut next = ends.map(|ends| (ends.innermost, ends.top_handled));
    std::iter::from_fn(move || {
        let (frame, handled) = next?;
        let link = frame.link().get();
        // SAFETY: above the lowest item there is one for each generator's frame, in the same order.
        let generator = link.is_generator().then(|| unsafe { Generator::around(handled) });
        let below = generator.and_then(|it| it.handled.previous()).map_or(handled, from_ref);
        // SAFETY: each frame but the outermost was entered by a VM frame.
        let caller = || unsafe { Frame::around(frame.host().previous.get()) };
        next = (link != Link::HostCall).then(|| (caller(), below));
        Some((frame, generator))
    })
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
/// on. Saved state leaves that out, as it follows from the instruction unless the call is implicit.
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
        // A generator that `next` or one of its own methods has resumed waits there too.
        (Opcode::Call, Some(generator)) if caller.slot(to).holds(generator) => {
            Continuation::Iterate(to)
        }
        (Opcode::ForIter, Some(generator)) if drives(generator) => Continuation::Iterate(to),
        (Opcode::Send, Some(generator)) if drives(generator) => Continuation::Delegate(to),
        _ => return Err(misfit()),
    };
    caller.cursor().set(Program::of(code, Form::Metered)?.single(index).address());
    Ok(continuation)
}

/// The same, where saved state says what the instruction wanted and where its operands are held.
fn wait_for_implicit_call(
    caller: Frame,
    purpose: Purpose,
    held: Register,
) -> Fallible<Continuation> {
    let code = caller.code();
    let operands = match purpose {
        Purpose::Value | Purpose::Item => 0,
        Purpose::Operator(_) => 2,
        _ => 1,
    };
    let below = (held.index() as usize).checked_sub(code.variable_count());
    let places = below.and_then(|below| caller.stack().get(below..below + operands));
    if places.is_none_or(|places| places.iter().any(|place| place.is_empty())) {
        return Err(misfit());
    }
    caller.cursor().set(Program::of(code, Form::Metered)?.single(caller.instruction()).address());
    Ok(Continuation::Implicit(purpose, held))
}
