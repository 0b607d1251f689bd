//! The tools of `sys.monitoring`: which events each wants, and its callbacks.
//!
//! These are read from the interpreter's own tables. The host's API for sending events is missing
//! from 3.12, and gives other arguments for the end of a call than its own code does.

use std::cell::Cell;

use pyo3::ffi;

use super::{
    Dict, Fallible, Field, Int, Lazy, Object, Pointer, Raised, Ref, Shim, Thread, import, layout,
    name, raise, version,
};

/// In the host's order. Before 3.14, the two ways of a branch are one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    Start,
    Resume,
    Return,
    Yield,
    Call,
    Line,
    Instruction,
    Jump,
    BranchNotTaken,
    BranchTaken,
    StopIteration,
    Raise,
    Handled,
    Unwind,
    Throw,
    Reraise,
    BuiltinReturn,
    BuiltinRaise,
}

/// One bit for each tool. The two above these stand for `sys.setprofile` and `sys.settrace`.
pub type ToolSet = u8;
const TOOL_COUNT: usize = 6;

/// For each event by its number, the tools that want it.
pub type Wishes = [ToolSet; 16];

impl Event {
    pub fn number(self) -> usize {
        let is_merged = !version::SPLITS_BRANCH_EVENTS && self as u8 >= Self::BranchTaken as u8;
        self as usize - usize::from(is_merged)
    }

    /// The event that a tool asks for to be sent this one.
    pub fn asked_as(self) -> Self {
        if matches!(self, Self::BuiltinReturn | Self::BuiltinRaise) { Self::Call } else { self }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Raise => "RAISE",
            Self::Handled => "EXCEPTION_HANDLED",
            Self::Unwind => "PY_UNWIND",
            Self::Throw => "PY_THROW",
            Self::Reraise => "RERAISE",
            Self::BuiltinReturn => "C_RETURN",
            _ => "C_RAISE",
        }
    }
}

pub struct Monitoring {
    wishes: &'static Cell<Wishes>,
    /// A row for each tool, then the names of the tools that are in use.
    callbacks: *const Field,
    disable: Ref,
    pub missing: Ref,
}

/// What a tool answered.
#[derive(PartialEq)]
pub enum Answer {
    GoOn,
    /// It wants no more of this event from this instruction.
    Disable,
    /// The same, for both ways of a branch.
    DisableBranch,
}

impl Monitoring {
    #[inline(always)]
    pub fn get() -> Option<&'static Self> {
        static FOUND: Lazy<Monitoring> = Lazy::new();
        let find = || FOUND.get_or_make(Self::find).map_err(Raised::clear).ok();
        version::HAS_MONITORING.then(|| FOUND.get().or_else(find))?
    }

    /// The tables move between patch releases, so a marker is put in them and looked for.
    #[cold]
    fn find() -> Fallible<Self> {
        let module = import(c"sys")?.attribute(name!("monitoring"))?;
        let (disable, missing) =
            (module.attribute(name!("DISABLE"))?, module.attribute(name!("MISSING"))?);
        let register = module.attribute(name!("register_callback"))?;
        let (marker, [tool, first_event]) = (Dict::new()?, [Int::make(0)?, Int::make(1)?]);
        let mut place = unsafe { ffi::PyInterpreterState_Get() }.cast::<Pointer>();
        // SAFETY: the marker is in the interpreter's state, so the search ends within it.
        let holds_marker = |place: *mut Pointer| unsafe { place.read() } == marker.as_ptr();
        let callbacks = Thread::current().as_tool(|| {
            loop {
                let usual = register.call(&[&tool, &first_event, &marker])?;
                while !holds_marker(place) {
                    place = place.wrapping_add(1);
                }
                register.call(&[&tool, &first_event, &usual])?;
                // A list of freed objects may have the same address, and then still has it.
                if !holds_marker(place) {
                    return Ok(place.cast_const().cast::<Field>());
                }
                place = place.wrapping_add(1);
            }
        })?;
        let wishes = unsafe { &*callbacks.byte_sub(layout::MONITORS_TO_CALLBACKS).cast() };
        Ok(Self { wishes, callbacks, disable, missing })
    }

    fn entry(&self, row: usize, column: usize) -> &Field {
        // SAFETY: there are eight rows of callbacks, and the names follow as a ninth.
        unsafe { &*self.callbacks.add(row * layout::CALLBACKS_PER_TOOL + column) }
    }

    /// The tools that want an event from any code, or from the code with these wishes of its own.
    #[inline(always)]
    pub fn tools(&self, event: Event, local: &Wishes) -> ToolSet {
        let number = event.asked_as().number();
        (self.wishes.get()[number] | local[number]) & ((1 << TOOL_COUNT) - 1)
    }

    /// Whether any thread has a function from `sys.settrace` or `sys.setprofile`.
    pub fn has_hooks(&self) -> bool {
        self.wishes.get()[Event::Start.number()] >> TOOL_COUNT != 0
    }

    /// If no tool is left, stops the thread from wanting attention for one.
    pub fn settle(&self, thread: Thread) {
        let is_unused = |tool| self.entry(8, tool).is_empty();
        let events = &self.wishes.get()[..=Event::Reraise.number()];
        if events.iter().all(|&tools| tools == 0) && (0..TOOL_COUNT).all(is_unused) {
            thread.attention().take_as_quiet();
        }
    }

    /// Has the host prepare the running frames for its tools, as it could not while they were hidden.
    pub(super) fn prepare_frames() {
        let pending = Raised::pending();
        let module = import(c"sys").and_then(|sys| sys.attribute(name!("monitoring")));
        let restarted = module.and_then(|module| module.call_method(name!("restart_events"), &[]));
        restarted.map_or_else(Raised::clear, drop);
        pending.map(Raised::restore);
    }

    /// Calls one tool's callback, if it has one. `code` gives the first argument, for that callback.
    pub fn tell(
        &self,
        tool: usize,
        event: Event,
        code: impl FnOnce(&Object) -> Ref,
        details: &[&Object],
    ) -> Fallible<Answer> {
        let entry = self.entry(tool, event.number());
        let Some(mut callback) = entry.get() else { return Ok(Answer::GoOn) };
        // The host's wrapper for the old `BRANCH` event would look for its own instructions.
        let is_for_both_ways = version::SPLITS_BRANCH_EVENTS
            && matches!(event, Event::BranchNotTaken | Event::BranchTaken)
            && callback.type_name() == "sys.monitoring.branch_event_handler";
        if is_for_both_ways {
            // SAFETY: the wrapper has the callback after its header and its vectorcall entry.
            callback = unsafe { &*callback.as_ptr().byte_add(24).cast::<Field>() }.get_or_none();
        }
        let code = code(&callback);
        let mut arguments = smallvec::SmallVec::<[&Object; 4]>::from_slice(&[&*code]);
        arguments.extend_from_slice(details);
        if !Thread::current().as_tool(|| callback.call(&arguments))?.is(&self.disable) {
            Ok(Answer::GoOn)
        } else if !(0..version::LOCAL_EVENT_COUNT).contains(&event.number()) {
            entry.set(None);
            Err(raise!(ValueError, "Cannot disable {} events. Callback removed.", event.name()))
        } else {
            Ok(if is_for_both_ways { Answer::DisableBranch } else { Answer::Disable })
        }
    }
}

impl Shim {
    /// What `sys.monitoring.set_local_events` has asked of this code.
    #[inline(always)]
    pub fn wishes(&self) -> Wishes {
        let mut wishes = Wishes::default();
        // SAFETY: the host keeps null there, or data that starts with these.
        if let Some(data) = version::HAS_MONITORING
            .then(|| unsafe {
                self.code()
                    .as_ptr()
                    .byte_add(layout::CODE_MONITORING)
                    .cast::<*const Wishes>()
                    .read()
                    .as_ref()
            })
            .flatten()
        {
            wishes[..version::LOCAL_EVENT_COUNT]
                .copy_from_slice(&data[..version::LOCAL_EVENT_COUNT]);
        }
        wishes
    }
}

impl super::HostFrame {
    /// False if no tool has ever been told of this frame's code.
    #[inline(always)]
    pub fn may_be_monitored(&self) -> bool {
        let data = self.shim.wrapping_byte_add(layout::CODE_MONITORING).cast::<usize>();
        // SAFETY: a frame has code, whose field this is on such hosts.
        version::HAS_MONITORING && unsafe { data.read() } != 0
    }
}
