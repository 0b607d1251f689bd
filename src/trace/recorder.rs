//! The supervisor that follows a run, one instruction at a time.

use std::cell::RefCell;

use super::calls::{self, PendingCall};
use super::exceptions::Exceptions;
use super::globals::Globals;
use super::heap::Heap;
use super::identity::{Gap, Holder};
use super::journal::{Binding, CALL_STACK, GENERATORS, NO_FRAME};
use super::room::make_room;
use crate::bytecode::flags::code::{ASYNC_GENERATOR, HIDDEN};
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{
    Arguments, Class, Dict, Fallible, List, Object, Raised, Ref, Thread, Type, Weak, exception,
    within_memory,
};
use crate::runtime::{Continuation, Frame, Function, Generator, Link};
use crate::vm::{Place, Supervisor, Verdict};

/// How many of the innermost frames are kept up to date, and how many generators.
pub const FRAMES: usize = 24;
const GENERATOR_COUNT: usize = 12;

pub struct Recorder<'a> {
    pub max_steps: usize,
    /// What is raised in place of the step after the last.
    pub stop: &'a Object,
    /// Gets a new item for each piece of output.
    pub output: &'a List,
    pub run: RefCell<Run>,
}

/// A frame that was running at the last step. It may have ended since.
struct Running {
    frame: Frame,
    call: usize,
    instruction: Instruction,
    /// If its instruction makes a function or a cell: the next instruction, and where it will be.
    makes: Option<(u32, Destination)>,
}

impl Running {
    fn suspends(&self) -> bool {
        matches!(self.instruction.opcode, Opcode::YieldValue | Opcode::ReturnGenerator)
    }
}

/// Where an instruction leaves what it makes.
#[derive(Clone, Copy)]
enum Destination {
    TopOfStack,
    Variable(usize),
}

pub struct Run {
    pub heap: Heap,
    pub exceptions: Exceptions,
    pub is_stopped: bool,
    is_out_of_memory: bool,
    stack: Vec<Running>,
    globals: Globals,
    /// Those of the first frame, to be shown when all frames have ended.
    first_globals: Option<Ref<Dict>>,
    generators: Vec<Weak>,
    /// The binding of the call that is about to start, with the identity of its code.
    expected: Option<(u64, Binding)>,
    /// Gives what to call in place of one of the host's functions.
    twins: Option<Ref>,
}

impl Supervisor for Recorder<'_> {
    fn before_step(&self, frame: Frame, _: u64, _: Place) -> Fallible<Verdict> {
        if frame.code().has_flag(HIDDEN) {
            return Ok(Verdict::Run(1));
        }
        self.observe(|run| {
            run.is_stopped = run.heap.journal.steps.len() == self.max_steps;
            if run.is_stopped { Err(Raised::instance(self.stop)) } else { run.step(frame) }
        })?;
        Ok(Verdict::Run(1))
    }

    fn follows_binding(&self) -> bool {
        true
    }

    fn before_binding(
        &self,
        function: &Function,
        receiver: Option<&Object>,
        arguments: Arguments<'_>,
    ) -> Fallible {
        self.observe(|run| run.expect(function, receiver, arguments, None))
    }

    fn after_raise(&self, exception: &Object) -> Fallible {
        let is_shown = |frame: &Frame| !frame.code().has_flag(HIDDEN);
        let innermost = || Frame::all_on(Thread::current()).into_iter().rfind(is_shown);
        self.observe(|run| run.raised(exception, innermost()))
    }
}

impl Recorder<'_> {
    /// Lets `look` add to the record. If memory runs out, that is left half written.
    pub fn observe<T>(&self, look: impl FnOnce(&mut Run) -> Fallible<T>) -> Fallible<T> {
        let run = &mut *self.run.borrow_mut();
        if run.is_out_of_memory {
            return Err(Raised::no_memory());
        }
        let work = || {
            make_room!(run.stack, run.generators);
            run.heap.make_room()?;
            run.exceptions.make_room()?;
            let (now, output) = (run.heap.journal.now(), &mut run.heap.journal.events.output);
            if output.last().map_or(0, |&(_, count)| count) != self.output.length() {
                output.push((now, self.output.length()));
            }
            look(run)
        };
        let outcome = Thread::current().undisturbed(|| within_memory(0, work));
        outcome.inspect_err(|raised| run.is_out_of_memory = raised.matches(exception!(MemoryError)))
    }
}

impl Run {
    pub fn new(twins: Option<Ref>) -> Self {
        Self {
            heap: Heap::new(),
            exceptions: Exceptions::default(),
            is_stopped: false,
            is_out_of_memory: false,
            stack: Vec::new(),
            globals: Globals::default(),
            first_globals: None,
            generators: Vec::new(),
            expected: None,
            twins,
        }
    }

    fn step(&mut self, frame: Frame) -> Fallible {
        let instruction = frame.decode();
        self.first_globals.get_or_insert_with(|| frame.globals().to_ref());
        self.globals.note(&mut self.heap, frame, instruction);
        let call = self.follow(frame, instruction)?;
        self.heap.journal.start_step(call as i32, frame.instruction(), self.stack.len());
        self.write_state()?;
        self.note_catch(frame, call);
        let destination = self.anticipate(frame, call, instruction)?;
        if let Some(running) = self.stack.last_mut() {
            running.makes = destination.map(|destination| (frame.instruction() + 1, destination));
        }
        Ok(())
    }

    /// Brings the stack up to date, now that `frame` is the innermost, and gives its call.
    fn follow(&mut self, frame: Frame, instruction: Instruction) -> Fallible<usize> {
        let (index, expected) = (frame.instruction(), self.expected.take());
        let call = self.heap.call_of(frame, index == 0)?;
        if index == 0 {
            self.start(frame, call, expected)?;
        }
        let makes = self.stack.last().filter(|last| last.call == call).and_then(|last| last.makes);
        let made =
            makes.filter(|&(next, _)| next == index).and_then(
                |(_, destination)| match destination {
                    Destination::TopOfStack => {
                        frame.stack()[self.heap.depth(frame, call) - 1].get()
                    }
                    Destination::Variable(variable) => frame.variables()[variable].get(),
                },
            );
        if let Some(made) = made {
            self.heap.born(&made, call)?;
        }
        let depth_of = |caller| self.stack.iter().rposition(|running| running.frame == caller);
        let depth = frame.callers().find_map(depth_of).map_or(0, |depth| depth + 1);
        self.leave_frames(depth, Some(call));
        self.stack.push(Running { frame, call, instruction, makes: None });
        let instructions = &frame.code().parts.body.instructions;
        if index > 0 && instructions[index as usize - 1].opcode == Opcode::ReturnGenerator {
            self.generators.push(Weak::new(Generator::running(Thread::current()).as_object())?);
        }
        if let Link::HostCall | Link::Caller(Continuation::Implicit(..)) = frame.link().get() {
            self.heap.calls[call].is_callback = self.stack.len() > 1;
        }
        Ok(call)
    }

    /// Cuts the stack to `depth`, where the frame of the `next` call is about to take a step.
    fn leave_frames(&mut self, depth: usize, next: Option<usize>) {
        let above = &self.stack[depth..];
        let goes_on = above.first().is_some_and(|it| Some(it.call) == next && !it.suspends());
        let left = &above[usize::from(goes_on)..];
        self.heap.identities.cross(&Gap {
            ended: left.iter().filter(|it| !it.suspends()).map(|it| it.call).collect(),
            is_between_callbacks: next.is_some() && !goes_on && !left.is_empty(),
        });
        self.stack.truncate(depth);
    }

    fn start(&mut self, frame: Frame, call: usize, expected: Option<(u64, Binding)>) -> Fallible {
        let mut binding = expected.filter(|(code, _)| *code == frame.code().identity);
        if let (Link::Caller(Continuation::Construct(_)), Some((_, (_, arguments)))) =
            (frame.link().get(), &mut binding)
            && let (Some(first), Some(instance)) =
                (arguments.first_mut(), frame.variables().first())
            && let Some(instance) =
                instance.get().filter(|_| frame.code().parameters.positional > 0)
        {
            first.2 = self.heap.brief(&instance)?;
        }
        self.heap.calls[call].binding = binding.map(|(_, binding)| binding);
        Ok(())
    }

    fn write_state(&mut self) -> Fallible {
        let calls = self.stack.iter().map(|running| running.call as i32).collect();
        self.heap.journal.write(CALL_STACK, calls);
        let shown = self.stack.iter().rev().take(FRAMES);
        for (depth, running) in shown.clone().enumerate() {
            self.heap.write_frame(running.frame, running.call, depth == 0)?;
        }
        let others = shown.rev().map(|running| running.frame.globals());
        self.globals
            .write(&mut self.heap, self.first_globals.as_deref().into_iter().chain(others))?;
        let mut generators = Vec::new();
        for index in (0..self.generators.len()).rev() {
            let is_unfinished =
                |one: &Ref| Generator::of_any_kind(one).is_some_and(|it| it.frame.get().is_some());
            match self.generators[index].get().filter(is_unfinished) {
                _ if generators.len() == GENERATOR_COUNT => break,
                Some(it) => generators.insert(0, self.heap.token(Some(&it), Holder::Lasting)?),
                None => drop(self.generators.remove(index)),
            }
        }
        self.heap.journal.write(GENERATORS, generators);
        self.heap.finish_step()
    }

    /// Notes what an instruction is about to do, and says where it will put anything that it makes.
    fn anticipate(
        &mut self,
        frame: Frame,
        call: usize,
        next: Instruction,
    ) -> Fallible<Option<Destination>> {
        use Opcode::*;
        let stack = &frame.stack()[..self.heap.depth(frame, call)];
        if let Some(twins) = &self.twins {
            calls::swap_callee(stack, next, twins)?;
        }
        let value = match next.opcode {
            MakeFunction => return Ok(Some(Destination::TopOfStack)),
            MakeCell => return Ok(Some(Destination::Variable(next.argument as usize))),
            Call => {
                let pending = PendingCall::new(frame, stack, next.argument as usize);
                if let Some(call) = &pending {
                    call.with_entry(|function, receiver, given| {
                        self.expect(function, receiver, given, call.constructed_class())
                    })?;
                }
                let constructs = pending.is_some_and(|it| it.callable.is(Function::class()));
                return Ok(constructs.then_some(Destination::TopOfStack));
            }
            ReturnConst => Some(frame.code().constant(next.argument).owned()),
            StoreFast | StoreDeref | StoreName | StoreGlobal | ReturnValue | YieldValue => {
                stack.last().and_then(|top| top.get())
            }
            // An asynchronous generator wraps what it is about to yield.
            CallIntrinsic1 if frame.code().has_flag(ASYNC_GENERATOR) => {
                stack.last().and_then(|top| top.get())
            }
            _ => None,
        };
        if let Some(value) = value {
            let event = (self.heap.journal.now(), self.heap.brief(&value)?);
            self.heap.journal.events.values.push(event);
        }
        Ok(None)
    }

    /// `class` is given if the receiver stands for an instance that has yet to be made.
    fn expect(
        &mut self,
        function: &Function,
        receiver: Option<&Object>,
        given: Arguments<'_>,
        class: Option<&Type>,
    ) -> Fallible {
        let Some((mut binding, rejections)) =
            calls::binding(&mut self.heap, function, receiver, given)?
        else {
            return Ok(());
        };
        let journal = &mut self.heap.journal;
        if let Some((class, first)) = class.zip(binding.1.first_mut())
            && function.code().parameters.positional > 0
        {
            first.2 = journal.text(&format!("{}()", class.name()));
        }
        match rejections {
            None => self.expected = Some((function.code().identity, binding)),
            Some(rejections) => journal.events.refusals.push((journal.now(), binding, rejections)),
        }
        Ok(())
    }

    /// There is no frame for the exception that the whole run ends with.
    pub fn raised(&mut self, exception: &Object, frame: Option<Frame>) -> Fallible {
        let text = self.heap.journal.text(&self.heap.viewer.exception(exception)?);
        let call = frame.map(|frame| self.heap.call_of(frame, false)).transpose()?;
        // `RERAISE` has moved its frame back to the first raise. A suspended frame is not on the stack.
        let running = self.stack.iter().rfind(|running| Some(running.call) == call);
        let by = running.map(|running| running.instruction).or(frame.map(Frame::decode));
        let place = (self.heap.journal.now(), call.map_or(NO_FRAME, |call| call as i32));
        self.exceptions.raised((exception, text), place, by);
        Ok(())
    }

    /// Notes the exception that a frame has been given, if it is at the start of a handler.
    fn note_catch(&mut self, frame: Frame, call: usize) {
        let top = frame.stack()[..self.heap.depth(frame, call)].last().and_then(|top| top.get());
        let mut handlers = frame.code().parts.body.handlers.iter();
        if let Some(exception) = top.filter(|top| top.is_exception())
            && handlers.any(|handler| handler.target == frame.instruction())
        {
            self.exceptions.caught(&exception, (self.heap.journal.now(), call as i32));
        }
    }

    /// Adds a step for the state in which the run has ended.
    pub fn end(&mut self) -> Fallible {
        self.leave_frames(0, None);
        self.heap.journal.start_step(NO_FRAME, 0, 0);
        self.write_state()
    }
}
