//! Sending one event to whoever listens: the trace function, the profile function, then the tools
//! of `sys.monitoring` from the highest number down.

use smallvec::SmallVec;

use super::interest::Interest;
use crate::bytecode::flags::code::HIDDEN;
use crate::bytecode::{Body, Instruction, Opcode};
use crate::cpython::{
    Answer, Event, Fallible, Hook, Int, Method, Monitoring, Object, Occasion, Raised, Ref, Thread,
    Tuple, exception, none, version,
};
use crate::runtime::{Frame, Function};
use crate::vm::program::Edge;

/// Those who listen to the thread's innermost frame. Each event is of the instruction that it is at.
#[derive(Clone, Copy)]
pub struct Audience {
    frame: Frame,
    thread: Thread,
}

impl Audience {
    /// `None` if there is sure to be nobody.
    #[inline(always)]
    pub fn of(frame: Frame, thread: Thread) -> Option<Self> {
        let may_listen = thread.may_have_tools() && !thread.is_in_tool();
        (may_listen && !frame.code().has_flag(HIDDEN)).then_some(Self { frame, thread })
    }

    /// `Start` or `Resume`.
    pub fn entered(self, event: Event) -> Fallible {
        self.tell_both_hooks(Occasion::Call, Some(none()))?;
        self.tell_tools(event, self.frame.instruction(), &[])
    }

    /// `Return` or `Yield`.
    pub fn leaving(self, event: Event, value: &Object) -> Fallible {
        self.tell_both_hooks(Occasion::Return, Some(value))?;
        self.tell_tools(event, self.frame.instruction(), &[value])
    }

    /// The frame is at the edge's end.
    #[inline(always)]
    pub fn arrived(self, edge: Edge, from: u32) -> Fallible {
        if let Some(flow) = edge.flow {
            self.jumped(flow, from)?;
        }
        if (edge.starts_line || edge.repeats_line) && self.thread.has_hook(Hook::Trace) {
            let object = self.frame.host().frame_object().ok_or_else(Raised::no_memory)?;
            if object.traces_lines.get() {
                let place = (&*object, self.line());
                self.thread.call_hook(Hook::Trace, place, Occasion::Line, Some(none()))?;
            }
        }
        if edge.starts_line {
            self.tell_tools(Event::Line, self.frame.instruction(), &[])
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn jumped(self, flow: Event, from: u32) -> Fallible {
        if !self.may_want(flow) {
            return Ok(());
        }
        let to = destination(&self.frame.code().parts.body, flow, from, self.frame.instruction());
        self.tell_tools(flow, from, &[&*offset(to)?])
    }

    pub fn before_instruction(self) -> Fallible {
        if self.frame.host().existing_object().is_some_and(|object| object.traces_opcodes.get()) {
            self.tell_hook(Hook::Trace, Occasion::Opcode, Some(none()))?;
        }
        self.tell_tools(Event::Instruction, self.frame.instruction(), &[])
    }

    /// An iterator has ended with this result. The trace function hears of it if it `was_raised`.
    pub fn stopped(self, result: &Object, was_raised: bool) -> Fallible {
        let stop = match result.unless_none() {
            Some(result) => exception!(StopIteration).call(&[result]),
            None => exception!(StopIteration).call(&[]),
        }?;
        if was_raised {
            self.trace_exception(&stop)?;
        }
        self.tell_tools(Event::StopIteration, self.frame.instruction(), &[&stop])
    }

    /// A `for` loop's generator has returned this. A loop whose lines are heard is one that the host
    /// does not specialise, and there `None` passes without an event.
    pub fn loop_ended(self, result: &Object) -> Fallible {
        if result.is_none() && self.may_want(Event::Line) {
            return Ok(());
        }
        self.stopped(result, !result.is_none())
    }

    /// Tells of the exception that is set. One that a listener raises takes its place.
    #[cold]
    pub fn exception(self, event: Event, instruction: u32) -> Fallible {
        let exception = Raised.take();
        match event {
            Event::Raise => self.trace_exception(&exception),
            Event::Throw if version::PROFILES_THROWN_EXCEPTION => self
                .tell_hook(Hook::Trace, Occasion::Call, Some(none()))
                .and_then(|()| self.tell_hook(Hook::Profile, Occasion::Call, Some(&exception))),
            Event::Throw => self.tell_both_hooks(Occasion::Call, Some(none())),
            Event::Unwind => self.tell_both_hooks(Occasion::Return, None),
            _ => Ok(()),
        }?;
        self.tell_tools(event, instruction, &[&exception])?;
        Raised::restore(exception);
        Ok(())
    }

    fn trace_exception(self, exception: &Object) -> Fallible {
        if !self.thread.has_hook(Hook::Trace) {
            return Ok(());
        }
        let traceback = exception.traceback().unwrap_or_else(|| none().owned());
        let triple = Tuple::of(&[exception.type_of(), exception, &traceback])?;
        self.tell_hook(Hook::Trace, Occasion::Exception, Some(&triple))
    }

    pub fn wants_unwinding(self) -> bool {
        [Hook::Trace, Hook::Profile].into_iter().any(|hook| self.thread.has_hook(hook))
            || self.may_want(Event::Unwind)
    }

    /// Whether anybody may want to hear of a call of this.
    #[inline(always)]
    pub fn wants_call(self, callable: &Object) -> bool {
        self.thread.has_hook(Hook::Profile) && callable.exactly::<Function>().is_none()
            || self.may_want(Event::Call)
    }

    /// `Call`, `BuiltinReturn` or `BuiltinRaise`. `first` is the first argument.
    pub fn call(self, event: Event, callable: &Object, first: Option<&Object>) -> Fallible {
        if self.thread.has_hook(Hook::Profile)
            && let Some(builtin) = callable.as_profiled(first)?
        {
            let occasion = match event {
                Event::Call => Occasion::BuiltinCall,
                Event::BuiltinReturn => Occasion::BuiltinReturn,
                _ => Occasion::BuiltinException,
            };
            self.tell_hook(Hook::Profile, occasion, Some(&builtin))?;
        }
        let Some(monitoring) = Monitoring::get() else { return Ok(()) };
        let first = first.unwrap_or(&monitoring.missing);
        self.tell_tools(event, self.frame.instruction(), &[callable, first])
    }

    /// Tells of the end of a call that was not of a Python function.
    pub fn called<T>(
        self,
        callable: &Object,
        first: Option<&Object>,
        outcome: Fallible<T>,
    ) -> Fallible<T> {
        match outcome {
            Ok(result) => self.call(Event::BuiltinReturn, callable, first).map(|()| result),
            Err(raised) => Err(raised.amend(|_| self.call(Event::BuiltinRaise, callable, first))),
        }
    }

    #[inline(always)]
    fn line(self) -> i32 {
        self.frame.code().parts.body.positions[self.frame.instruction() as usize].line
    }

    fn tell_both_hooks(self, occasion: Occasion, argument: Option<&Object>) -> Fallible {
        let (frame, here) = (self.frame, self.frame.instruction());
        let yields =
            frame.code().parts.body.instructions[here as usize].opcode == Opcode::YieldValue;
        frame.set_instruction(here + u32::from(yields && version::REPORTS_YIELD_AT_RESUME));
        let told = self.tell_hook(Hook::Trace, occasion, argument);
        let told = told.and_then(|()| self.tell_hook(Hook::Profile, occasion, argument));
        frame.set_instruction(here);
        told
    }

    #[inline(always)]
    fn tell_hook(self, hook: Hook, occasion: Occasion, argument: Option<&Object>) -> Fallible {
        if !self.thread.has_hook(hook) {
            return Ok(());
        }
        let object = self.frame.host().frame_object().ok_or_else(Raised::no_memory)?;
        self.thread.call_hook(hook, (&object, self.line()), occasion, argument)
    }

    /// False if no tool of `sys.monitoring` wants this event of this code.
    #[inline(always)]
    pub(super) fn may_want(self, event: Event) -> bool {
        let wishes = || self.frame.code().shim().map(|shim| shim.wishes()).unwrap_or_default();
        Monitoring::get().is_some_and(|monitoring| monitoring.tools(event, &wishes()) != 0)
    }

    #[inline(always)]
    fn tell_tools(self, event: Event, instruction: u32, details: &[&Object]) -> Fallible {
        if self.may_want(event) { self.tell_each_tool(event, instruction, details) } else { Ok(()) }
    }

    #[inline(never)]
    fn tell_each_tool(self, event: Event, instruction: u32, details: &[&Object]) -> Fallible {
        let code = self.frame.code();
        let Some((monitoring, interest)) = Monitoring::get().zip(Interest::of(code, self.thread))
        else {
            return Ok(());
        };
        let (tools, shim) = (interest.tools(monitoring, event, instruction), code.shim()?);
        if tools == 0 {
            return Ok(());
        }
        let place = match event {
            Event::Line => Int::make(self.line().into()),
            Event::BranchTaken | Event::BranchNotTaken => {
                offset(branch_in_outline(&code.parts.body, instruction))
            }
            _ => offset(instruction),
        }?;
        let details: SmallVec<[&Object; 3]> =
            [&*place].into_iter().chain(details.iter().copied()).collect();
        // A callback is given what it would get from `frame.f_code`.
        let shown = |callback: &Object| {
            let function = callback.exactly::<Method>().map_or(callback, |method| &method.function);
            if function.exactly::<Function>().is_some() {
                code.owned()
            } else {
                shim.code().owned()
            }
        };
        for tool in (0..u8::BITS as usize).rev().filter(|tool| tools & 1 << tool != 0) {
            let disabled: &[Event] = match monitoring.tell(tool, event, shown, &details)? {
                Answer::GoOn => continue,
                Answer::Disable => &[event],
                Answer::DisableBranch => &[Event::BranchTaken, Event::BranchNotTaken],
            };
            // The callback may have changed what it asks for, which comes first.
            Interest::of(code, self.thread);
            disabled.iter().for_each(|&event| interest.disable(code, tool, event, instruction));
        }
        Ok(())
    }
}

fn offset(instruction: u32) -> Fallible<Ref> {
    Int::make((instruction * Instruction::SIZE).into())
}

/// Where the outline has the opcode of a conditional jump, for tools that look it up there.
fn branch_in_outline(body: &Body, jump: u32) -> u32 {
    let line = |index: u32| body.positions[index as usize].line;
    jump - u32::from(version::SPLITS_BRANCH_EVENTS && line(jump - 1) == line(jump))
}

/// Where a jump or a branch is said to lead. The host leaves a loop past its `END_FOR`. A jump that
/// is only the rest of a branch is passed too, for tools that follow an outline that may lack it.
fn destination(body: &Body, flow: Event, from: u32, to: u32) -> u32 {
    let next = body.instructions[to as usize];
    let is_on_line = body.positions[to as usize].line == body.positions[from as usize].line;
    match next.opcode {
        Opcode::EndFor => to + 1,
        jump if jump.always_jumps()
            && is_on_line
            && flow != Event::Jump
            && version::SPLITS_BRANCH_EVENTS =>
        {
            next.argument
        }
        _ => to,
    }
}
