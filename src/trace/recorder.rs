//! The supervisor that follows a run, one instruction at a time.

use std::cell::RefCell;

use super::calls::{self, PendingCall};
use super::globals::Globals;
use super::heap::Heap;
use super::journal::{Binding, CALL_STACK, GENERATORS, NO_FRAME, Token};
use super::room::make_room;
use crate::bytecode::flags::code::HIDDEN;
use crate::bytecode::{Instruction, Opcode};
use crate::cpython::{
    Arguments, Class, Dict, Fallible, List, Object, Raised, Ref, Thread, Weak, exception,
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
    /// If its instruction makes a function or a cell: the next instruction, and where it will be.
    makes: Option<(u32, Destination)>,
}

/// Where an instruction leaves what it makes.
#[derive(Clone, Copy)]
enum Destination {
    TopOfStack,
    Variable(usize),
}

pub struct Run {
    pub heap: Heap,
    pub is_stopped: bool,
    is_out_of_memory: bool,
    stack: Vec<Running>,
    globals: Globals,
    /// Those of the first frame, to be shown when all frames have ended.
    first_globals: Option<Ref<Dict>>,
    generators: Vec<Weak>,
    /// The binding of the call that is about to start, with the identity of its code.
    expected: Option<(u64, Binding)>,
    last_exception: (usize, Token),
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
        self.observe(|run| run.expect(function, receiver, arguments))
    }

    fn after_raise(&self, exception: &Object) -> Fallible {
        self.observe(|run| run.raised(exception))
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
            is_stopped: false,
            is_out_of_memory: false,
            stack: Vec::new(),
            globals: Globals::default(),
            first_globals: None,
            generators: Vec::new(),
            expected: None,
            last_exception: (0, 0),
            twins,
        }
    }

    fn step(&mut self, frame: Frame) -> Fallible {
        let instruction = frame.code().parts.body.instructions[frame.instruction() as usize];
        self.first_globals.get_or_insert_with(|| frame.globals().to_ref());
        self.globals.note(&mut self.heap, frame, instruction);
        let call = self.follow(frame)?;
        self.heap.journal.start_step(call as i32, frame.instruction(), self.stack.len());
        self.write_state()?;
        let destination = self.anticipate(frame, call, instruction)?;
        if let Some(running) = self.stack.last_mut() {
            running.makes = destination.map(|destination| (frame.instruction() + 1, destination));
        }
        Ok(())
    }

    /// Brings the stack up to date, now that `frame` is the innermost, and gives its call.
    fn follow(&mut self, frame: Frame) -> Fallible<usize> {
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
            self.heap.born(&made, call);
        }
        let depth_of = |caller| self.stack.iter().rposition(|running| running.frame == caller);
        self.stack.truncate(frame.callers().find_map(depth_of).map_or(0, |depth| depth + 1));
        self.stack.push(Running { frame, call, makes: None });
        let instructions = &frame.code().parts.body.instructions;
        if index > 0 && instructions[index as usize - 1].opcode == Opcode::ReturnGenerator {
            self.generators.push(Weak::new(Generator::running(Thread::current()).as_object())?);
        }
        if let Link::HostCall | Link::Caller(Continuation::Implicit(..)) = frame.link().get() {
            self.heap.calls[call].is_callback = self.stack.len() > 1;
        }
        Ok(call)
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
                Some(generator) => generators.insert(0, self.heap.token(Some(&generator))?),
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
                        self.expect(function, receiver, given)
                    })?;
                }
                let constructs = pending.is_some_and(|it| it.callable.is(Function::class()));
                return Ok(constructs.then_some(Destination::TopOfStack));
            }
            ReturnConst => Some(frame.code().constant(next.argument).owned()),
            StoreFast | StoreDeref | StoreName | StoreGlobal | ReturnValue | YieldValue => {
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

    fn expect(
        &mut self,
        function: &Function,
        receiver: Option<&Object>,
        given: Arguments<'_>,
    ) -> Fallible {
        let now = self.heap.journal.now();
        match calls::binding(&mut self.heap, function, receiver, given)? {
            Some((binding, true)) => self.expected = Some((function.code().identity, binding)),
            Some((binding, false)) => self.heap.journal.events.refusals.push((now, binding)),
            None => {}
        }
        Ok(())
    }

    fn raised(&mut self, exception: &Object) -> Fallible {
        let text = self.heap.journal.text(&self.heap.viewer.exception(exception)?);
        let last = std::mem::replace(&mut self.last_exception, (exception.address(), text));
        let is_again = last == self.last_exception && exception.traceback().is_some();
        let now = self.heap.journal.now();
        self.heap.journal.events.exceptions.push((now, text, is_again));
        Ok(())
    }

    /// Adds a step for the state in which the run has ended.
    pub fn end(&mut self) -> Fallible {
        self.stack.clear();
        self.heap.journal.start_step(NO_FRAME, 0, 0);
        self.write_state()
    }
}
