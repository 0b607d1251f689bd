//! Counting instructions, for runs that can be paused, bounded or watched.
//!
//! A meter holds a stock of steps. The metered form of a program pays from it for a block at a
//! time, or else for each instruction, and when the stock is empty a supervisor says what happens.

use std::cell::{Cell, RefCell};
use std::ptr::{from_ref, null};
use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::supervisor::{Mailbox, Place, Supervisor, Verdict};
use crate::cpython::{Arguments, Fallible, Field, Global, HandledException, Raised, Thread, raise};
use crate::runtime::Frame;
use crate::vm::dispatch::{Exit, Flow, Machine, Stop};
use crate::vm::program::{Form, Program, Target};

/// False only in the build that the cost of metering is measured against.
pub(in crate::vm) const HAS_METERS: bool = !cfg!(feature = "unmetered");

/// It and its supervisor are never on the native stack, which a greenlet that waits does not have
/// in place. A run on another greenlet may need them meanwhile.
pub struct Meter<'a> {
    supervisor: Rc<dyn Supervisor + 'a>,
    announces_calls: bool,
    stock: Cell<u64>,
    /// All the steps that were ever put in stock.
    granted: Cell<u64>,
    /// The steps that had been taken when the collection that is under way started.
    before_collection: Cell<Option<u64>>,
    /// How many calls from the host are under way.
    callbacks: Cell<u32>,
    /// Whether the stock was granted to one of those, and so goes back when they have returned.
    lapses: Cell<bool>,
    /// When the supervisor wants to be asked again, whatever is in stock.
    deadline: Cell<Option<Instant>>,
    /// What the supervisor itself runs is not metered.
    is_consulting: Cell<bool>,
    stopped_by: Field,
    /// The meter of the run that waits for this one, and pays for its steps too.
    outer: Cell<*const Meter<'static>>,
    /// This run's frames, while it waits for an inner one.
    waiting_frames: RefCell<Vec<Frame>>,
}

/// The meters that are running, each under an item that it has put on the stack of handled
/// exceptions. Each thread and each greenlet has its own such stack.
static RUNNING: Global<RefCell<FxHashMap<*const HandledException, *const Meter<'static>>>> =
    Global::new(RefCell::new(FxHashMap::with_hasher(FxBuildHasher)));
/// How many those are, which is quicker to read.
static RUNNING_COUNT: Global<Cell<usize>> = Global::new(Cell::new(0));

impl<'a> Meter<'a> {
    pub fn new(supervisor: Rc<dyn Supervisor + 'a>) -> Box<Self> {
        Box::new(Self {
            announces_calls: supervisor.follows_binding(),
            supervisor,
            stock: Cell::new(0),
            granted: Cell::new(0),
            before_collection: Cell::new(None),
            callbacks: Cell::new(0),
            lapses: Cell::new(false),
            deadline: Cell::new(None),
            is_consulting: Cell::new(false),
            stopped_by: Field::default(),
            outer: Cell::new(null()),
            waiting_frames: RefCell::default(),
        })
    }

    /// Puts all the VM code that `body` sets off on this thread under a supervisor, as callbacks.
    pub fn watch<T>(
        supervisor: Rc<dyn Supervisor + 'a>,
        body: impl FnOnce() -> Fallible<T>,
    ) -> Fallible<T> {
        let meter = Self::new(supervisor);
        meter.within_current(|_| meter.counting(body))
    }

    pub fn steps(&self) -> u64 {
        self.granted.get() - self.stock.get()
    }

    pub fn set_steps(&self, steps: u64) {
        self.granted.set(steps);
        self.stock.set(0);
    }

    /// Takes the stock back, so that the supervisor is asked before the next block.
    pub fn interrupt(&self) {
        self.set_steps(self.steps());
    }

    /// Until `body` returns, this meter's steps also count for the run that is under way here. `body`
    /// is told whether there is one.
    pub fn within_current<T>(&self, body: impl FnOnce(bool) -> T) -> T {
        let thread = Thread::current();
        let Some(outer) = Meter::current(thread) else { return body(false) };
        outer.waiting_frames.replace(Frame::all_on(thread));
        self.outer.set(from_ref(outer).cast());
        let outcome = outer.calling_back(|| body(true));
        self.outer.set(null());
        outcome
    }

    /// This meter, and those of the runs that wait for it.
    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |meter| meter.outer())
    }

    fn outer(&self) -> Option<&Self> {
        // SAFETY: it is only set during `within_current`, which the outer run waits for.
        unsafe { self.outer.get().as_ref() }
    }

    /// Counts all the VM code that `body` sets off on this thread or greenlet.
    pub(in crate::vm) fn counting<T>(&self, body: impl FnOnce() -> Fallible<T>) -> Fallible<T> {
        if !HAS_METERS {
            return Err(raise!(NotImplementedError, "this build cannot meter a run"));
        }
        let _entry = Registration::new(self);
        let outcome = body();
        let Some(exception) = self.stopped_by.get() else { return outcome };
        // The host may have swallowed the exception on its way, or swapped it for another.
        drop(outcome.map_err(Raised::take));
        self.stopped_by.set(None);
        Err(Raised::restore(exception))
    }

    /// Goes on from the instruction that the thread's innermost frame is about to run, until the
    /// frame with `Link::HostCall` ends or the supervisor pauses.
    pub(in crate::vm) fn run(&self, innermost: Frame, program: &Program) -> Fallible<Exit> {
        let (next, thread) = (program.start_of(innermost.instruction()), Thread::current());
        let mut machine = Machine::new(innermost, next, thread, Some(self));
        if thread.wants_attention() {
            machine.reconsider();
        }
        machine.run(Ok(()))
    }

    /// Is told when the collector starts and ends. Its timing varies from run to run, so the steps
    /// of the finalizers that it calls are supervised, and then struck off.
    pub fn note_collection(has_started: bool) {
        for meter in Self::current(Thread::current()).into_iter().flat_map(Self::outwards) {
            let before = meter.before_collection.replace(has_started.then(|| meter.steps()));
            if let Some(steps) = before.filter(|_| !meter.is_stopped()) {
                meter.set_steps(steps);
            }
        }
    }

    /// The nearest run under way here that can be asked for an answer, and its mailbox. It is an
    /// error if that could not pause now.
    pub fn nearest_mailbox() -> Fallible<Option<(&'a Self, &'a Mailbox)>> {
        let thread = Thread::current();
        let mut meters = Self::current(thread).into_iter().flat_map(Self::outwards);
        let found = meters.find_map(|meter| Some((meter, meter.supervisor.mailbox()?)));
        if found.is_some_and(|(meter, _)| meter.is_closed(thread)) {
            return Err(raise!(
                RuntimeError,
                "an execution cannot pause under the cycle collector or a trace function"
            ));
        }
        Ok(found)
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
        self.callbacks.set(self.callbacks.get() + 1);
        let outcome = body();
        self.callbacks.set(self.callbacks.get() - 1);
        if self.is_open() && self.lapses.take() {
            self.interrupt();
        }
        outcome
    }

    /// Whether only VM frames are under way.
    #[inline(always)]
    pub(in crate::vm) fn is_open(&self) -> bool {
        self.callbacks.get() == 0
    }

    fn is_closed(&self, thread: Thread) -> bool {
        !self.is_open() && (self.before_collection.get().is_some() || thread.is_in_tool())
    }

    /// Is called after a step that may have taken any length of time.
    #[inline(always)]
    pub(in crate::vm) fn watch_clock(&self) {
        if self.deadline.get().is_some_and(|deadline| Instant::now() >= deadline) {
            self.interrupt();
        }
    }

    #[inline(always)]
    pub(in crate::vm) fn announces_calls(&self) -> bool {
        self.announces_calls
    }

    /// The first of the arguments is a method's `self` if `is_bound`.
    #[cold]
    pub(in crate::vm) fn announce_call(
        &self,
        callee: Frame,
        is_bound: bool,
        all: Arguments,
    ) -> Fallible {
        if !self.announces_calls {
            return Ok(());
        }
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

    /// Pays for one step with an empty stock, and says whether to take it. `frame` is another run's
    /// if that is `inner`.
    #[inline(never)]
    fn consult(&self, frame: Frame, thread: Thread, is_inner: bool) -> Fallible<bool> {
        if let Some(exception) = self.stopped_by.get() {
            return Err(Raised::restore(exception));
        }
        let place = match () {
            () if self.is_closed(thread) => Place::Closed,
            () if is_inner => Place::InnerRun,
            () if self.is_open() => Place::Open,
            () => Place::Callback,
        };
        let verdict = self.consulting(|| self.ask(frame, thread, place));
        let steps = match verdict.map_err(|raised| self.stop(raised))? {
            Verdict::Run(steps) => steps.clamp(1, u64::from(u32::MAX)),
            Verdict::Pause => return Ok(false),
            Verdict::Raise(exception) => return Err(Raised::instance(&exception)),
        };
        self.granted.set(self.granted.get() + steps);
        self.stock.set(steps - 1);
        self.lapses.set(place != Place::Open);
        self.deadline.set(self.supervisor.deadline());
        Ok(true)
    }

    fn consulting<T>(&self, question: impl FnOnce() -> T) -> T {
        self.is_consulting.set(true);
        let answer = question();
        self.is_consulting.set(false);
        answer
    }

    /// The supervisor's verdict, which is only to pause if the place is open.
    fn ask(&self, frame: Frame, thread: Thread, place: Place) -> Fallible<Verdict> {
        loop {
            match (self.supervisor.before_step(frame, self.steps(), place)?, self.outer()) {
                (Verdict::Pause, _) if place == Place::InnerRun => {
                    let frames = self.waiting_frames.borrow().clone();
                    self.supervisor.park(frames)?;
                }
                (Verdict::Pause, _) if place != Place::Open => {
                    self.supervisor.park(Frame::all_on(thread))?;
                }
                (Verdict::Run(_), Some(outer)) => {
                    if !outer.pay(1) {
                        outer.consult(frame, thread, true)?;
                    }
                    return Ok(Verdict::Run(1));
                }
                (verdict, _) => return Ok(verdict),
            }
        }
    }

    fn stop(&self, raised: Raised) -> Raised {
        let exception = raised.take();
        self.stopped_by.set(Some(exception.clone()));
        Raised::restore(exception)
    }
}

/// Keeps a meter among the running ones.
struct Registration(Thread, Box<HandledException>);

impl Registration {
    fn new(meter: &Meter<'_>) -> Self {
        let (thread, item) = (Thread::current(), Box::new(HandledException::new()));
        thread.push_handled(&item);
        RUNNING.borrow_mut().insert(from_ref(&*item), from_ref(meter).cast());
        RUNNING_COUNT.set(RUNNING_COUNT.get() + 1);
        Self(thread, item)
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
            Some(meter) if !meter.pay(1) && !meter.consult(self.frame, self.thread, false)? => {
                Err(Stop::Exit(Exit::Paused))
            }
            _ => Ok(()),
        }
    }

    /// Lets the running instruction wait for a frame, in which the run may pause. The rest of its
    /// block is no longer paid for, and will run one instruction at a time.
    #[inline(never)]
    pub(in crate::vm) fn leave_block(&mut self, meter: &Meter<'_>) {
        let index = self.frame.instruction();
        if let Some(program) = Program::existing(self.frame.code(), Form::Metered)
            && program.is_in_whole_block(self.at)
        {
            meter.granted.set(meter.granted.get() - u64::from(program.unspent(self.at, index)));
            self.at = program.single(index);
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
