//! The evaluation loop.

use std::arch::asm;
use std::convert::Infallible;

use super::fast::{self, operator};
use super::gates::{Context, Performer, Status};
use super::handlers::stack::{self, Handler};
use super::program::Action::*;
use super::program::{Action, Cursor, Form, Target};
use super::supervise::meter::Meter;
use super::transfer::unwind;
use crate::cpython::{Fallible, Raised, Ref, Thread};
use crate::runtime::{Frame, Register};

/// One run of the loop: from a call by the host, through any number of VM frames, to its return.
#[derive(Clone, Copy)]
#[repr(C)]
pub(in crate::vm) struct Machine<'a> {
    /// The thread's innermost frame.
    pub frame: Frame,
    /// The operation that is running. The next is always the one after this, even following a jump.
    pub at: Cursor,
    pub thread: Thread,
    pub meter: Option<&'a Meter<'a>>,
}

/// How a run ends, other than by an exception.
pub enum Exit {
    Returned(Ref),
    Yielded(Ref),
    /// The meter's supervisor asked for it. The frames are still the thread's.
    Paused,
}

/// Why the loop stops.
pub(in crate::vm) enum Stop {
    Exit(Exit),
    Raised,
    /// An exception was raised again, by the instruction with this index.
    Reraised(u32),
}

pub(in crate::vm) type Flow = Result<(), Stop>;

impl From<Raised> for Stop {
    #[inline(always)]
    fn from(_: Raised) -> Self {
        std::hint::cold_path();
        Self::Raised
    }
}

/// Says once what each operation does, for the loop and for the performers that native code calls.
macro_rules! operations {
    (|$vm:ident, $frame:ident| $($action:pat => $effect:expr,)*) => {
        impl Machine<'_> {
            /// Runs one operation after another, until one stops the loop.
            #[inline(always)]
            fn execute(&mut self) -> Result<Infallible, Stop> {
                let $vm = self;
                loop {
                    #[cfg(debug_assertions)]
                    $vm.shuffle();
                    $vm.at = $vm.at.following();
                    $vm.keep_in_registers();
                    let ($frame, operation) = ($vm.frame, $vm.at.operation());
                    $frame.host().position.set(operation.position);
                    match operation.action {
                        $($action => $effect,)*
                    }
                }
            }
        }

        /// The function that runs one operation of this kind.
        #[allow(unused_variables)]
        pub fn performer(action: &Action) -> Performer {
            match *action {
                $($action => {
                    extern "C" fn perform(context: &mut Context<'_>, frame: Frame, at: Cursor) -> Status {
                        context.perform(frame, at, #[inline(always)] |$vm| {
                            let $frame = frame;
                            let $action = at.operation().action else { unreachable!() };
                            $effect;
                            Ok(())
                        })
                    }
                    perform
                })*
            }
        }
    };
}

operations! {
    |vm, frame|
    Stack { top, argument, handler } => vm.on_stack(top, argument, handler)?,

    Load { to, from } => fast::load(frame, to, from),
    LoadChecked { to, variable } => fast::load_checked(frame, to, variable)?,
    LoadConstant { to, value } => frame.slot(to).fill(value.owned()),
    Store { to, from } => drop(frame.slot(to).replace(frame.take_if_any(from))),
    Clear { register } => frame.slot(register).clear(),
    Swap { first, second } => frame.slot(first).swap(frame.slot(second)),

    LoadGlobal { to, name, ref hint } => fast::load_global(frame, to, name, hint)?,
    LoadBuiltin { to, ref site } => fast::load_builtin(frame, to, site)?,
    MakeCell { variable } => fast::make_cell(frame, variable)?,
    CopyFreeVariables { first, count } => fast::copy_free_variables(frame, first, count),
    LoadCell { to, cell } => fast::load_cell(frame, to, cell)?,
    StoreCell { cell, from } => fast::store_cell(frame, cell, from)?,

    Add { ref operands } => vm.arithmetic::<operator::Add>(operands)?,
    Subtract { ref operands } => vm.arithmetic::<operator::Subtract>(operands)?,
    Multiply { ref operands } => vm.arithmetic::<operator::Multiply>(operands)?,
    TrueDivide { ref operands } => vm.arithmetic::<operator::TrueDivide>(operands)?,
    FloorDivide { ref operands } => vm.arithmetic::<operator::FloorDivide>(operands)?,
    Remainder { ref operands } => vm.arithmetic::<operator::Remainder>(operands)?,
    Binary { ref operands } => vm.arithmetic::<operator::Other>(operands)?,
    AddInt { ref operands } => vm.arithmetic::<operator::Add>(operands)?,
    SubtractInt { ref operands } => vm.arithmetic::<operator::Subtract>(operands)?,
    MultiplyInt { ref operands } => vm.arithmetic::<operator::Multiply>(operands)?,
    FloorDivideInt { ref operands } => vm.arithmetic::<operator::FloorDivide>(operands)?,
    RemainderInt { ref operands } => vm.arithmetic::<operator::Remainder>(operands)?,
    BinaryInt { ref operands } => vm.arithmetic::<operator::Other>(operands)?,
    Unary { operator, to, value } => vm.unary(operator, to, value)?,
    Not { to, value } => vm.not(to, value)?,
    Compare { ref test, to, left, right } => vm.compare(test, to, left, right)?,
    Is { negate, to, left, right } => fast::store_truth(frame, to, fast::is(frame, left, right) != negate),
    Contains { negate, to, item, container } => vm.contains(negate, to, item, container)?,

    LoadAttribute { to, owner, ref site } => vm.load_attribute(to, owner, site)?,
    LoadMethod { to, owner, ref site } => vm.load_method(to, owner, site)?,
    LoadSuperAttribute { base, ref site } => vm.aside(move |_| fast::load_super_attribute(frame, base, site))?,
    StoreAttribute { owner, value, ref site } => vm.store_attribute(owner, value, site)?,
    LoadItem { to, container, key } => vm.load_item(to, container, key)?,
    LoadItemAt { to, container, key } => vm.load_item(to, container, key)?,
    LoadSlice { to, ref operands } => vm.aside(move |machine| machine.load_slice(to, operands))?,
    StoreItem { container, key, value } => vm.store_item(container, key, value)?,
    BuildTuple { to, ref items } => fast::build_tuple(frame, to, items)?,
    BuildList { to, ref items } => fast::build_list(frame, to, items)?,
    Unpack { sequence, ref site } => vm.unpack(sequence, site)?,
    ListAppend { list, item } => fast::list_append(frame, list, item)?,

    Jump { target } => vm.jump(target),
    Loop { target } => vm.jump_back(target)?,
    JumpIf { when, value, target } => vm.jump_if_true(when, value, target)?,
    JumpIfNone { when, value, target } => vm.jump_if(fast::is_none(frame, value) == when, target),
    JumpIfIs { when, left, right, target } => vm.jump_if(fast::is(frame, left, right) == when, target),
    JumpIfContains { when, item, container, target } => vm.jump_if_contains(when, item, container, target)?,
    JumpIfCompare { ref test, left, right, target } => vm.jump_if_passes(test, left, right, target)?,
    JumpIfCompareInt { ref test, left, right, target } => vm.jump_if_passes(test, left, right, target)?,
    ForIter { ref to, ref iterator, ref body, ref edge, .. } => vm.for_iter(to, iterator, body, edge)?,

    Call { to, first, second, ref site } => vm.call(to, first, second, site)?,
    CallSpread { to, ref site } => vm.on_copy(move |machine| machine.call_spread(to, site))?,
    Return { value } => vm.return_value(value)?,
    EnterContext { protocol, manager } => vm.aside(move |machine| machine.enter_context(protocol, manager))?,
    ExitContext { to } => vm.aside(move |machine| machine.exit_context(to))?,

    ReturnGenerator { ref link } => vm.return_generator(link)?,
    Yield { ref link, value, ref target } => vm.yield_value(link, value, target)?,
    Send { value, .. } => vm.send(value)?,
    Finish { value } => vm.finish(value)?,

    Charge { steps, target } => vm.charge(steps, target),
    Step {} => vm.step()?,
    Intercept { top, .. } => vm.aside(move |machine| machine.intercept(top))?,
    Poll {} => vm.thread.poll()?,

    Report { event, ref quiet } => vm.report(event, quiet)?,
    Arrive { ref edge, from, target, ref quiet } => vm.arrive(edge, from, target, quiet)?,

    Gate { ref entry, ref code, ref watcher } => vm.pass_gate(entry.get(), code.get(), watcher.get())?,
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub fn new(frame: Frame, next: Cursor, thread: Thread, meter: Option<&'a Meter<'a>>) -> Self {
        Self { frame, at: next.preceding(), thread, meter }
    }

    /// Runs until the frame that the host waits for is left. That frame has been pushed, and
    /// `first` says whether it starts with an exception.
    #[inline(always)]
    pub fn run(mut self, first: Flow) -> Fallible<Exit> {
        let guard = unwind::PanicGuard(self.thread);
        let outcome = match if let Err(stop) = first { stop } else { self.dispatch() } {
            Stop::Exit(exit) => Ok(exit),
            stop => self.recover(stop),
        };
        std::mem::forget(guard);
        outcome
    }

    /// Takes each exception to its handler and goes on from there, until the run ends.
    #[inline(never)]
    fn recover(&mut self, mut stop: Stop) -> Fallible<Exit> {
        loop {
            match stop {
                Stop::Exit(exit) => return Ok(exit),
                Stop::Raised => self.unwind(None)?,
                Stop::Reraised(instruction) => self.unwind(Some(instruction))?,
            }
            stop = self.dispatch();
        }
    }

    /// Works on a copy whose address is never taken, so that its fields can stay in registers.
    #[inline(never)]
    fn dispatch(&mut self) -> Stop {
        let mut machine = *self;
        let Err(stop) = machine.execute();
        (self.frame, self.at) = (machine.frame, machine.at);
        stop
    }

    /// Left to itself, the optimiser may keep the frame on the native stack, and the old cursor and
    /// the new one in a register each. This does nothing, but wants the two in registers.
    #[inline(always)]
    #[allow(clippy::pointers_in_nomem_asm_block)]
    fn keep_in_registers(&mut self) {
        let (mut frame, mut at) = (self.frame.host_address(), self.at.address());
        // SAFETY: there are no instructions, so the addresses are still what they were.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            asm!("", inout("r14") frame, inout("r15") at, options(pure, nomem, nostack, preserves_flags));
            #[cfg(not(target_arch = "x86_64"))]
            asm!("/* {} {} */", inout(reg) frame, inout(reg) at, options(pure, nomem, nostack, preserves_flags));
            (self.frame, self.at) = (Frame::around(frame), Cursor::from_address(at));
        }
    }

    /// The form that a frame starts in.
    #[inline(always)]
    pub fn form(&self) -> Form {
        Form::under(self.meter)
    }

    /// Gives code that is not inlined a copy to work on, so that the loop's own stays in registers.
    #[inline(always)]
    pub fn on_copy<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let outcome = work(&mut copy);
        (self.frame, self.at) = (copy.frame, copy.at);
        outcome
    }

    /// Finishes an operation outside the loop's own code, in a way that may run any Python code.
    #[inline(always)]
    pub fn aside(&mut self, work: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        #[inline(never)]
        fn outlined<'a>(
            machine: &mut Machine<'a>,
            work: impl FnOnce(&mut Machine<'a>) -> Fallible,
        ) -> Fallible {
            work(machine)?;
            machine.notice_tools()
        }
        self.on_copy(move |machine| outlined(machine, work))
    }

    #[inline(always)]
    pub fn jump(&mut self, target: Target) {
        self.at = self.at.jump(target);
    }

    /// Goes on at an operation of any frame.
    #[inline(always)]
    pub fn go_to(&mut self, frame: Frame, next: Cursor) {
        (self.frame, self.at) = (frame, next.preceding());
    }

    /// A real branch, so that the processor predicts the next operation instead of waiting for it.
    #[inline(always)]
    pub fn jump_if(&mut self, condition: bool, target: Target) {
        if condition {
            std::hint::black_box(());
            self.jump(target);
        }
    }

    #[inline(always)]
    fn on_stack(&mut self, top: Register, argument: u32, handler: Handler) -> Flow {
        let mut stack = stack::Stack::new(self.frame, self.thread, top);
        handler(&mut stack, argument)
            .map_err(|_| stack.reraised_at.map_or(Stop::Raised, Stop::Reraised))?;
        Ok(self.notice_tools()?)
    }
}
