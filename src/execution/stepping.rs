//! Decides where one turn of an execution pauses, and when the execution is halted.
//!
//! A turn is *spent* when it has had its steps or its time, or has been asked to pause. A pause in a
//! callback cannot be saved, so a spent turn has an *allowance* of further steps to get out of one.

use std::cell::Cell;
use std::time::{Duration, Instant};

use pyo3::create_exception;
use pyo3::exceptions::PyBaseException;

use super::carrier::Carrier;
use super::class_of;
use super::closing::Closer;
use super::following::{Follower, Goal};
use crate::cpython::{Fallible, Raised, Ref};
use crate::runtime::Frame;
use crate::vm::{Mail, Mailbox, Place, Supervisor, Verdict};

create_exception!(
    funcvm._native,
    Halt,
    PyBaseException,
    "Unwinds an execution that is at its limit, past any `except Exception` of the host's."
);

/// A block is paid for in advance, so code that it calls back can take it past the budget. The last
/// steps are therefore taken one by one.
const LAST_STEPS: u64 = 64;
/// How long the allowance lasts at most, for a turn that is not spent by its steps.
const PATIENCE: Duration = Duration::from_millis(100);
/// Between two looks at the clock, the steps double while they take less time than this.
const QUICK: Duration = Duration::from_micros(100);
const MOST_STEPS_UNTIMED: u64 = 1024;

/// What a turn is asked to do.
pub struct Turn {
    pub steps: u64,
    pub time: Option<Duration>,
    pub allowance: u64,
    /// The most steps that the execution may take in all its turns.
    pub limit: u64,
    pub goal: Goal,
    /// File names and lines.
    pub breakpoints: Vec<(Ref, i32)>,
}

impl Turn {
    pub const WHOLE: Self = Self {
        steps: u64::MAX,
        time: None,
        allowance: 0,
        limit: u64::MAX,
        goal: Goal::End,
        breakpoints: Vec::new(),
    };
}

/// Halts a run after so many steps.
pub struct Limit(pub u64);

impl Limit {
    fn steps_left(&self, steps: u64) -> Fallible<u64> {
        match self.0.saturating_sub(steps) {
            0 => Err(Raised::message(
                &*class_of::<Halt>()?,
                format_args!("the execution did not finish within its limit of {} steps", self.0),
            )),
            left => Ok(left),
        }
    }
}

impl Supervisor for Limit {
    fn before_step(&self, _: Frame, steps: u64, _: Place) -> Fallible<Verdict> {
        self.steps_left(steps).map(Verdict::Run)
    }
}

/// The supervisor of an execution. Its steps are counted from the start of the first turn.
#[derive(Default)]
pub struct Pacer {
    /// The steps at which this turn started, and at which it is spent.
    start: Cell<u64>,
    end: Cell<u64>,
    allowance: Cell<u64>,
    /// A turn that starts parked has no allowance until it has been in an open place.
    has_been_open: Cell<bool>,
    limit: Cell<u64>,
    clock: Cell<Option<Clock>>,
    pub is_asked_to_pause: Cell<bool>,
    pub follower: Follower,
    pub mailbox: Mailbox,
    pub carrier: Carrier,
    pub closer: Closer,
}

#[derive(Clone, Copy)]
struct Clock {
    deadline: Instant,
    /// Whether the time is up already, so that the deadline is the allowance's.
    is_overdue: bool,
    last_look: Instant,
    /// How many steps to take until the next look.
    stride: u64,
}

impl Clock {
    fn start(time: Duration, is_overdue: bool) -> Option<Self> {
        let now = Instant::now();
        Some(Self { deadline: now.checked_add(time)?, is_overdue, last_look: now, stride: 1 })
    }

    fn look(mut self) -> Self {
        let before = std::mem::replace(&mut self.last_look, Instant::now());
        let is_quick = self.last_look - before < QUICK;
        self.stride = if is_quick { MOST_STEPS_UNTIMED.min(2 * self.stride) } else { 1 };
        self
    }
}

impl Pacer {
    /// Starts a turn after so many steps. `frames` gives the live ones, from the outermost.
    pub fn begin(&self, turn: Turn, steps: u64, frames: impl FnOnce() -> Vec<Frame>) {
        self.start.set(steps);
        self.end.set(steps.saturating_add(turn.steps));
        self.allowance.set(turn.allowance);
        self.has_been_open.set(false);
        self.limit.set(turn.limit);
        self.clock.set(turn.time.and_then(|time| Clock::start(time, false)));
        self.follower.begin(turn.goal, turn.breakpoints, frames);
    }

    /// Spends the turn if its time is up or it has been asked to pause, and later the allowance.
    fn keep_time(&self, steps: u64) {
        self.clock.update(|clock| clock.map(Clock::look));
        let late = self.clock.get().filter(|clock| clock.last_look >= clock.deadline);
        if late.is_some_and(|clock| clock.is_overdue) {
            self.allowance.set(0);
        } else if self.is_asked_to_pause.take() || late.is_some() && steps > self.start.get() {
            self.end.update(|end| end.min(steps));
            self.clock.update(|clock| {
                clock.filter(|clock| clock.is_overdue).or_else(|| Clock::start(PATIENCE, true))
            });
        }
    }

    /// How many steps the turn may take from here.
    fn steps_left(&self, frame: Frame, steps: u64, place: Place) -> Fallible<u64> {
        let is_followed =
            matches!(place, Place::Open | Place::Callback) && steps != self.start.get();
        if self.mailbox.mail.get() == Mail::Request
            || is_followed && self.follower.should_pause(frame)?
        {
            return Ok(0);
        }
        self.keep_time(steps);
        self.has_been_open.update(|has| has || place == Place::Open);
        let has_allowance = place != Place::Open && self.has_been_open.get();
        let allowance = if has_allowance { self.allowance.get() } else { 0 };
        Ok(self.end.get().saturating_add(allowance).saturating_sub(steps))
    }
}

impl Supervisor for Pacer {
    fn before_step(&self, frame: Frame, steps: u64, place: Place) -> Fallible<Verdict> {
        if matches!(place, Place::Open | Place::Callback)
            && let Some(exit) = self.closer.exit(frame, steps, &self.mailbox)?
        {
            return Ok(Verdict::Raise(exit));
        }
        let left = match place {
            Place::Closed => u64::MAX,
            _ => self.steps_left(frame, steps, place)?,
        };
        if left == 0 {
            return Ok(Verdict::Pause);
        }
        let left = left.min(Limit(self.limit.get()).steps_left(steps)?);
        Ok(Verdict::Run(
            match place {
                _ if self.follower.is_following() || self.closer.is_pending() => 1,
                Place::Open => left.saturating_sub(LAST_STEPS),
                _ => left,
            }
            .min(self.clock.get().map_or(u64::MAX, |clock| clock.stride)),
        ))
    }

    fn park(&self, frames: Vec<Frame>) -> Fallible {
        if !self.carrier.park(frames) {
            Limit(0).steps_left(0)?;
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.clock.get().map(|clock| clock.deadline)
    }

    fn mailbox(&self) -> Option<&Mailbox> {
        Some(&self.mailbox)
    }
}
