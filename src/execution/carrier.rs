//! Runs each turn on a greenlet, its *carrier*, so that it can pause in the middle of host code.
//!
//! The greenlet that asks for a turn is its *driver*, and waits until the turn is over. After a pause
//! in an open place the carrier is free for any execution. After any other it stays parked with this
//! one. Neither greenlet may read the other's native stack, which is not in place while it waits.

use std::cell::{Cell, RefCell};
use std::thread::ThreadId;

use super::{ExecutionState, Job};
use crate::cpython::{
    Fallible, Field, Global, Lazy, Object, Raised, Ref, Thread, Tuple, builtin, guard, import,
    is_shutting_down, name, none,
};
use crate::runtime::Frame;

/// What the driver and the carrier of one execution tell each other.
#[derive(Default)]
pub struct Carrier {
    /// It is set for as long as the turn lasts.
    driver: Field,
    /// How much of the recursion limit the driver has used up.
    depth: Cell<i32>,
    /// The driver's `contextvars` context, which a greenlet does not inherit.
    context: Field,
    parked: RefCell<Option<Parked>>,
    /// What the chain of frames gave when it last stopped, or the exception.
    outcome: Cell<Option<Result<Option<Ref>, Ref>>>,
}

struct Parked {
    /// The carrier, or that of an inner execution in which this one has paused.
    greenlet: Ref,
    thread: ThreadId,
    frames: Vec<Frame>,
}

impl Parked {
    fn is_of_this_thread(&self) -> bool {
        self.thread == std::thread::current().id()
    }

    /// While the host shuts down, greenlet frees one without unwinding it.
    fn can_be_killed(&self) -> bool {
        self.is_of_this_thread() && !is_shutting_down()
    }
}

/// What is needed of the `greenlet` package.
struct Greenlets {
    class: Ref,
    current: Ref,
    /// What each carrier runs.
    serve: Ref,
    /// A `threading.local`, whose `spare` may be a free carrier.
    of_thread: Ref,
}

impl Greenlets {
    fn get() -> Fallible<&'static Self> {
        static FOUND: Lazy<Greenlets> = Lazy::new();
        FOUND.get_or_make(|| {
            let package = import(c"greenlet")?;
            Ok(Self {
                class: package.attribute(name!("greenlet"))?,
                current: package.attribute(name!("getcurrent"))?,
                serve: builtin(c"serve", c"", none(), |_, _| serve())?,
                of_thread: import(c"_thread")?.call_method(name!("_local"), &[])?,
            })
        })
    }

    /// Only a thread's main greenlet has a spare carrier, which would keep any other alive.
    fn free_carrier(&self, driver: &Object) -> Fallible<Ref> {
        let parent = driver.attribute(name!("parent"))?;
        if parent.is_none()
            && let Some(spare) = self.of_thread.optional_attribute(name!("spare"))?
            && spare.is_true()?
        {
            self.of_thread.set_attribute(name!("spare"), none())?;
            return Ok(spare);
        }
        let carrier = self.class.call(&[&self.serve])?;
        carrier.call_method(name!("switch"), &[])?;
        // Code that gives way to its greenlet's parent means the driver's.
        parent.unless_none().map_or(Ok(()), |it| carrier.set_attribute(name!("parent"), it))?;
        Ok(carrier)
    }
}

fn current_greenlet() -> Fallible<Ref> {
    Greenlets::get()?.current.call(&[])
}

/// Takes one turn on a carrier. Gives the result, if the execution has returned.
pub fn carry(state: &ExecutionState) -> Fallible<Option<Ref>> {
    kill_orphans();
    let (this, driver) = (&state.job.pacer.carrier, current_greenlet()?);
    // A parked carrier that something else has killed has left its outcome already.
    if let Some(outcome) = this.outcome.take() {
        return outcome.map_err(Raised::restore);
    }
    this.context.set(Some(context_of(&driver)?));
    let carrier = match this.parked.take() {
        Some(parked) => parked.greenlet,
        None => Greenlets::get()?.free_carrier(&driver)?,
    };
    this.depth.set(Thread::current().depth());
    this.driver.set(Some(driver));
    let mut message = carrier.call_method(name!("switch"), &[state]);
    // The running code may give way to other greenlets. What they send to the driver is for it.
    while !this.driver.is_empty() {
        message = match message.map_err(Raised::take) {
            Err(exception) if !carrier.is_true()? => {
                this.driver.set(None);
                return Err(Raised::restore(exception));
            }
            Err(exception) => carrier.call_method(name!("throw"), &[&exception]),
            Ok(values) => match values.exactly::<Tuple>().filter(|it| it.items().len() != 1) {
                Some(values) => carrier.call_method(name!("switch"), values.items()),
                None => carrier.call_method(name!("switch"), &[&values]),
            },
        };
    }
    drop(message.map_err(Raised::clear));
    this.context.set(None);
    this.outcome.take().unwrap_or(Ok(None)).map_err(Raised::restore)
}

/// The `contextvars` context of the running greenlet, which the host makes when it is first needed.
fn context_of(driver: &Object) -> Fallible<Ref> {
    if driver.attribute(name!("gr_context"))?.is_none() {
        import(c"contextvars")?.call_method(name!("copy_context"), &[])?;
    }
    driver.attribute(name!("gr_context"))
}

/// The life of a carrier. It ends with anything that is sent to it but a turn, and passes that on.
fn serve() -> Fallible<Ref> {
    let mut driver = current_greenlet()?.attribute(name!("parent"))?;
    loop {
        let message = driver.call_method(name!("switch"), &[])?;
        let Some(job) = message.exactly::<ExecutionState>().map(|state| state.job.clone()) else {
            return Ok(message);
        };
        drop((message, driver));
        let Some(last_driver) = run(&job) else { return Ok(none().owned()) };
        drop(job);
        driver = last_driver;
        let carrier = current_greenlet()?;
        carrier.set_attribute(name!("gr_context"), none())?;
        carrier.set_attribute(name!("parent"), &driver)?;
        if !driver.attribute(name!("parent"))?.is_none() {
            return Ok(none().owned());
        }
        Greenlets::get()?.of_thread.set_attribute(name!("spare"), &carrier)?;
    }
}

/// Runs the frames, through any number of parked pauses. Gives the driver that waits at the end.
fn run(job: &Job) -> Option<Ref> {
    let this = &job.pacer.carrier;
    let run = || {
        current_greenlet()?.set_attribute(name!("gr_context"), &this.context.get_or_none())?;
        guard(|| job.chain.run(&job.meter))
    };
    let outcome = Thread::current().at_depth(this.depth.get(), run);
    this.outcome.set(Some(outcome.map_err(Raised::take)));
    this.driver.take()
}

impl Carrier {
    pub fn is_parked(&self) -> bool {
        self.parked.borrow().is_some()
    }

    pub fn parked_frames(&self) -> Vec<Frame> {
        self.parked.borrow().as_ref().map_or_else(Vec::new, |parked| parked.frames.clone())
    }

    pub fn can_go_on_here(&self) -> bool {
        self.parked.borrow().as_ref().is_none_or(Parked::is_of_this_thread)
    }

    /// Ends the turn where it is, and returns in the next. Gives false if there will be none.
    pub fn park(&self, frames: Vec<Frame>) -> bool {
        let waited = current_greenlet().and_then(|greenlet| {
            let Some(mut next) = self.driver.take() else { return Ok(false) };
            let thread = std::thread::current().id();
            self.parked.replace(Some(Parked { greenlet, thread, frames }));
            let mut message = next.call_method(name!("switch"), &[])?;
            // A greenlet that the running code has made ends in this one, whenever that may be.
            while self.driver.is_empty() {
                next = current_greenlet()?.attribute(name!("parent"))?;
                message = next.call_method(name!("switch"), &[&message])?;
            }
            Ok(true)
        });
        self.let_go();
        waited.map_err(Raised::clear).unwrap_or(false)
    }

    /// Forgets a parked greenlet, which kills it. Another thread's waits for that thread's next turn.
    pub fn let_go(&self) {
        if let Some(parked) = self.parked.take().filter(|parked| !parked.can_be_killed()) {
            // From 3.15 the collector would follow it to frames that are about to be released.
            parked.greenlet.hide_from_collector();
            ORPHANS.borrow_mut().push(parked);
        }
    }
}

/// Parked greenlets that only their own threads can kill. One that has outlived its thread is kept
/// for good: from 3.15 greenlet would release what its frames hold, as if they were the host's.
static ORPHANS: Global<RefCell<Vec<Parked>>> = Global::new(RefCell::new(Vec::new()));

fn kill_orphans() {
    let own: Vec<_> = ORPHANS.borrow_mut().extract_if(.., |it| it.can_be_killed()).collect();
    drop(own);
}
