//! Counting instructions, for runs that can be paused, bounded or watched.
//!
//! A meter holds a stock of steps. The metered form of a program pays from it for a block at a
//! time, or else for each instruction, and when the stock is empty a supervisor says what happens.

use std::cell::{Cell, RefCell};
use std::ptr::from_ref;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cpython::{
    Arguments, Fallible, Field, Global, HandledException, Object, Raised, Ref, Thread, raise,
};
use crate::runtime::{Frame, Function};
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::program::Target;
use crate::vm::program::{Form, Program};

/// False only in the build that the cost of metering is measured against.
pub(in crate::vm) const HAS_METERS: bool = !cfg!(feature = "unmetered");

pub trait Supervisor {
    /// Decides on the instruction that `frame` is about to run, after `steps` others. VM code that
    /// the host has called back cannot pause. An exception ends the run: no handler in VM code
    /// sees it, and it is raised again by each later step.
    fn before_step(&self, frame: Frame, steps: u64, can_pause: bool) -> Fallible<Verdict>;

    /// Is told of a call whose arguments cannot be read off the value stack: one from the host, or
    /// one with `*` or `**`.
    fn before_binding(&self, _: &Function, _receiver: Option<&Object>, _: Arguments) -> Fallible {
        Ok(())
    }

    /// Is told of an exception that an instruction has raised, before a handler is looked for.
    fn after_raise(&self, _exception: &Object) -> Fallible {
        Ok(())
    }
}

pub enum Verdict {
    /// Run this many instructions, at least one, before asking again. What is granted to code that
    /// cannot pause only lasts until that returns.
    Run(u64),
    Pause,
}

pub struct Meter<'a> {
    supervisor: &'a dyn Supervisor,
    stock: Cell<u64>,
    /// All the steps that were ever put in stock.
    granted: Cell<u64>,
    /// Those two, as they were when the collection that is under way started.
    before_collection: Cell<Option<(u64, u64)>>,
    /// How many *callbacks* are under way: calls from the host, and implicit calls.
    callbacks: Cell<u32>,
    /// Whether the stock was granted to one of those, and so goes back when they have returned.
    lapses: Cell<bool>,
    /// What the supervisor itself runs is not metered.
    is_consulting: Cell<bool>,
    stopped_by: Field,
    /// The meter of the run that started this one, which pays for its steps too.
    outer: Option<&'a Meter<'a>>,
    thread: Thread,
}

/// The meters that are running, each under an item that it has put on the stack of handled
/// exceptions. A meter is on the native stack, which only its own thread or greenlet may read, and
/// each of those has its own stack of handled exceptions.
static RUNNING: Global<RefCell<FxHashMap<*const HandledException, *const Meter<'static>>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));
/// How many those are, which is quicker to read.
static RUNNING_COUNT: Global<Cell<usize>> = Global::new(Cell::new(0));

impl<'a> Meter<'a> {
    /// Puts all the VM code that `body` sets off on this thread under a supervisor, which cannot
    /// pause it. Also gives the steps that were taken.
    pub fn watch<T>(
        supervisor: &'a dyn Supervisor,
        body: impl FnOnce() -> Fallible<T>,
    ) -> (Fallible<T>, u64) {
        Self::with(supervisor, |_| body())
    }

    /// Goes on from the instruction that the thread's innermost frame is about to run, until the
    /// frame with `Link::HostCall` ends or the supervisor pauses.
    pub(in crate::vm) fn run(&self, innermost: Frame, program: &Program) -> Fallible<Exit> {
        let next = program.start_of(innermost.instruction());
        let mut machine = Machine::new(innermost, next, self.thread, Some(self));
        if self.thread.wants_attention() {
            machine.reconsider();
        }
        machine.run(Ok(()))
    }

    pub(in crate::vm) fn with<T>(
        supervisor: &'a dyn Supervisor,
        body: impl FnOnce(&Meter<'_>) -> Fallible<T>,
    ) -> (Fallible<T>, u64) {
        if !HAS_METERS {
            return (Err(raise!(NotImplementedError, "this build cannot meter a run")), 0);
        }
        let thread = Thread::current();
        let meter = Meter {
            supervisor,
            stock: Cell::new(0),
            granted: Cell::new(0),
            before_collection: Cell::new(None),
            callbacks: Cell::new(0),
            lapses: Cell::new(false),
            is_consulting: Cell::new(false),
            stopped_by: Field::default(),
            outer: Meter::current(thread),
            thread,
        };
        let _entry = Registration::new(&meter);
        let mut outcome = match meter.outer {
            Some(outer) => outer.calling_back(|| body(&meter)),
            None => body(&meter),
        };
        if let Some(exception) = meter.stopped_by.get() {
            // The host may have swallowed the exception on its way, or swapped it for another.
            drop(outcome.map_err(Raised::take));
            outcome = Err(Raised::restore(exception));
        }
        (outcome, meter.granted.get() - meter.stock.get())
    }

    /// Is told when the collector starts and ends. Its timing varies from run to run, so the steps
    /// of the finalizers that it calls are supervised, and then struck off.
    pub fn note_collection(has_started: bool) {
        let innermost = Self::current(Thread::current());
        for meter in std::iter::successors(innermost, |meter| meter.outer) {
            let now = has_started.then(|| (meter.granted.get(), meter.stock.get()));
            if let Some((granted, stock)) = meter.before_collection.replace(now)
                && !meter.is_stopped()
            {
                meter.granted.set(granted);
                meter.stock.set(stock);
            }
        }
    }

    /// The meter that VM code answers to when the host calls it now.
    #[inline(always)]
    pub(in crate::vm) fn current(thread: Thread) -> Option<&'a Self> {
        if HAS_METERS && RUNNING_COUNT.get() > 0 { Self::find(thread) } else { None }
    }

    #[cold]
    fn find(thread: Thread) -> Option<&'a Self> {
        let running = RUNNING.borrow();
        let innermost = thread.all_handled().find_map(|item| running.get(&from_ref(item)))?;
        // SAFETY: the meter's item is on this stack, so the call that made it has not returned.
        let innermost: &Self = unsafe { &*innermost.cast() };
        (!innermost.is_consulting.get()).then_some(innermost)
    }

    /// Runs VM code that the host has called back.
    #[cold]
    pub(in crate::vm) fn calling_back<T>(&self, body: impl FnOnce() -> T) -> T {
        self.begin_callback();
        let outcome = body();
        self.end_callback();
        outcome
    }

    /// From now until `end_callback`, the run cannot pause.
    pub(in crate::vm) fn begin_callback(&self) {
        self.callbacks.set(self.callbacks.get() + 1);
    }

    pub(in crate::vm) fn end_callback(&self) {
        self.callbacks.set(self.callbacks.get() - 1);
        if self.callbacks.get() == 0 && self.lapses.take() {
            self.granted.set(self.granted.get() - self.stock.take());
        }
    }

    /// The first of the arguments is a method's `self` if `is_bound`.
    #[cold]
    pub(in crate::vm) fn announce_call(
        &self,
        callee: Frame,
        is_bound: bool,
        all: Arguments,
    ) -> Fallible {
        let (receiver, values) = all.values.split_at(is_bound.into());
        let (receiver, arguments) = (receiver.first().copied(), Arguments { values, ..all });
        self.consulting(|| self.supervisor.before_binding(callee.function(), receiver, arguments))
    }

    /// Shows the supervisor the exception that is set.
    pub(in crate::vm) fn announce_exception(&self) {
        if !self.is_stopped() {
            Raised.amend(|exception| self.consulting(|| self.supervisor.after_raise(exception)));
        }
    }

    pub(in crate::vm) fn is_stopped(&self) -> bool {
        !self.stopped_by.is_empty()
    }

    #[inline(always)]
    fn pay(&self, steps: u32) -> bool {
        self.stock.get().checked_sub(steps.into()).map(|left| self.stock.set(left)).is_some()
    }

    /// Pays for one step with an empty stock, and says whether to take it.
    #[inline(never)]
    fn consult(&self, frame: Frame, can_pause: bool) -> Fallible<bool> {
        if let Some(exception) = self.stopped_by.get() {
            return Err(Raised::restore(exception));
        }
        let grant = self.consulting(|| self.ask(frame, can_pause));
        let Some(steps) = grant.map_err(|raised| self.stop(raised.take()))? else {
            return Ok(false);
        };
        self.granted.set(self.granted.get() + steps);
        self.stock.set(steps - 1);
        self.lapses.set(!can_pause);
        Ok(true)
    }

    fn consulting<T>(&self, question: impl FnOnce() -> T) -> T {
        self.is_consulting.set(true);
        let answer = question();
        self.is_consulting.set(false);
        answer
    }

    /// How many steps to put in stock, or `None` to pause.
    fn ask(&self, frame: Frame, can_pause: bool) -> Fallible<Option<u64>> {
        let verdict = self.supervisor.before_step(frame, self.granted.get(), can_pause)?;
        Ok(match (verdict, self.outer) {
            (Verdict::Pause, _) if can_pause => None,
            (_, Some(outer)) if !outer.pay(1) => outer.consult(frame, false).map(|_| Some(1))?,
            (Verdict::Run(steps), None) => Some(steps.clamp(1, u64::from(u32::MAX))),
            _ => Some(1),
        })
    }

    fn stop(&self, exception: Ref) -> Raised {
        self.stopped_by.set(Some(exception.clone()));
        Raised::restore(exception)
    }
}

/// Keeps a meter among the running ones.
struct Registration(Thread, Box<HandledException>);

impl Registration {
    fn new(meter: &Meter<'_>) -> Self {
        let item = Box::new(HandledException::new());
        meter.thread.push_handled(&item);
        RUNNING.borrow_mut().insert(from_ref(&*item), from_ref(meter).cast());
        RUNNING_COUNT.set(RUNNING_COUNT.get() + 1);
        Self(meter.thread, item)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        RUNNING.borrow_mut().remove(&from_ref(&*self.1));
        RUNNING_COUNT.set(RUNNING_COUNT.get() - 1);
        self.0.pop_handled();
    }
}

impl Form {
    /// The form that frames start in.
    #[inline(always)]
    pub fn under(meter: Option<&Meter<'_>>) -> Self {
        if HAS_METERS && meter.is_some() { Self::Metered } else { Self::Plain }
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn charge(&mut self, steps: u32, one_by_one: Target) {
        self.jump_if(!self.meter.is_some_and(|meter| HAS_METERS && meter.pay(steps)), one_by_one);
    }

    #[inline(always)]
    pub(in crate::vm) fn step(&mut self) -> Flow {
        match self.meter.filter(|_| HAS_METERS) {
            Some(meter)
                if !meter.pay(1) && !meter.consult(self.frame, meter.callbacks.get() == 0)? =>
            {
                Err(Stop::Exit(Exit::Paused))
            }
            _ => Ok(()),
        }
    }

    /// Puts back the steps of a block that an exception has cut short.
    pub(in crate::vm) fn refund(&self, failed: u32) {
        if let Some(meter) = self.meter.filter(|meter| !meter.is_stopped())
            && let Ok(program) = Program::of(self.frame.code(), Form::Metered)
        {
            let unspent = program.unspent(self.at, failed);
            meter.granted.set(meter.granted.get() - u64::from(unspent));
        }
    }
}
