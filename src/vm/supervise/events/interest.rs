//! Which events the tools want of one code object, and so which form its frames need.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::bytecode::flags::code::HIDDEN;
use crate::cpython::{Attention, Event, Hook, Monitoring, Raised, Thread, ToolSet, Wishes};
use crate::runtime::{Code, Frame};
use crate::vm::program::{Action, Form, Operation, Program};

/// What `sys.monitoring` wants of one code object.
pub struct Interest {
    /// What the thread's attention and the code's own wishes were when this was last right.
    seen: Cell<(Attention, Wishes)>,
    /// By instruction and event number, the tools that have answered `DISABLE`.
    disabled: RefCell<FxHashMap<(u32, usize), ToolSet>>,
    /// No operation of the watched form before this one has anybody to tell.
    first_wanted: Cell<usize>,
}

impl Interest {
    pub fn of(code: &Code, thread: Thread) -> Option<Rc<Self>> {
        let new = || {
            let seen = Cell::new((Attention::NEVER, Wishes::default()));
            Ok(Self { seen, disabled: RefCell::default(), first_wanted: Cell::new(0) })
        };
        let this = code.derive(new).map_err(Raised::clear).ok()?;
        let now = (thread.attention().idle(), wishes(code));
        let before = this.seen.replace(now);
        if before != now {
            // A tool hears of all again after `restart_events`, or when it has asked anew.
            this.disabled.borrow_mut().retain(|&(_, event), tools| {
                *tools &= !(before.1[event] ^ now.1[event]);
                before.0 == now.0
            });
            this.first_wanted.set(0);
            code.monitored_form.set((Attention::NEVER, now.1, 0));
            wake_operations(code);
        }
        Some(this)
    }

    /// The tools that want this event of this instruction.
    pub fn tools(&self, monitoring: &Monitoring, event: Event, instruction: u32) -> ToolSet {
        let tools = monitoring.tools(event, &self.seen.get().1);
        let key = (instruction, event.asked_as().number());
        if tools == 0 { 0 } else { tools & !self.disabled.borrow().get(&key).unwrap_or(&0) }
    }

    pub fn disable(&self, code: &Code, tool: usize, event: Event, instruction: u32) {
        *self.disabled.borrow_mut().entry((instruction, event.number())).or_default() |= 1 << tool;
        code.monitored_form.update(|(_, wishes, form)| (Attention::NEVER, wishes, form));
    }

    /// Whether an operation has anything to tell any tool of `sys.monitoring`.
    pub fn wants(&self, monitoring: &Monitoring, code: &Code, operation: &Operation) -> bool {
        let here = code.shim().map_or(0, |shim| shim.index(operation.position));
        let wants = |event, instruction| self.tools(monitoring, event, instruction) != 0;
        match operation.action {
            Action::Report { event, .. } => wants(event, here),
            Action::Arrive { edge, from, .. } => {
                edge.starts_line && wants(Event::Line, here)
                    || edge.flow.is_some_and(|flow| wants(flow, from))
            }
            _ => false,
        }
    }

    fn form(&self, monitoring: &Monitoring, code: &Code) -> Form {
        let wishes = self.seen.get().1;
        if monitoring.tools(Event::Instruction, &wishes) != 0 {
            return Form::Stepwise;
        }
        let Ok(watched) = Program::of(code, Form::Watched).map_err(Raised::clear) else {
            return Form::Plain;
        };
        let rest = &watched.operations[self.first_wanted.get()..];
        let silent = rest.iter().take_while(|one| !self.wants(monitoring, code, one)).count();
        self.first_wanted.update(|first| first + silent);
        if silent == rest.len() { Form::Plain } else { Form::Watched }
    }
}

#[inline(always)]
fn wishes(code: &Code) -> Wishes {
    code.shim().map_or(Wishes::default(), |shim| shim.wishes())
}

fn wake_operations(code: &Code) {
    let programs = Form::ALL.into_iter().filter_map(|form| Program::existing(code, form));
    for program in programs.filter(|program| program.form.reports()) {
        for operation in &program.operations {
            if let Action::Report { quiet, .. } | Action::Arrive { quiet, .. } = &operation.action {
                quiet.set(Attention::NEVER);
            }
        }
    }
}

/// The form that the tools need a frame to run in: `Plain` if they want nothing of it.
#[inline(always)]
pub fn needed_form(frame: Frame, thread: Thread) -> Form {
    if thread.is_in_tool() || frame.code().has_flag(HIDDEN) {
        return Form::Plain;
    }
    let (code, (seen, asked, form)) = (frame.code(), frame.code().monitored_form.get());
    let is_known = seen == thread.attention().idle() && asked == wishes(code);
    let form = if is_known {
        Form::ALL[usize::from(form) % Form::ALL.len()]
    } else {
        monitored_form(code, thread)
    };
    let object = frame.host().existing_object();
    if thread.has_hook(Hook::Trace) && object.is_some_and(|object| object.traces_opcodes.get()) {
        Form::Stepwise
    } else if form == Form::Plain
        && (thread.has_hook(Hook::Trace) || thread.has_hook(Hook::Profile))
    {
        Form::Watched
    } else {
        form
    }
}

#[inline(never)]
fn monitored_form(code: &Code, thread: Thread) -> Form {
    let Some(monitoring) = thread.may_have_tools().then(Monitoring::get).flatten() else {
        return Form::Plain;
    };
    monitoring.settle(thread);
    let Some(interest) = Interest::of(code, thread) else { return Form::Plain };
    let form = if thread.may_have_tools() { interest.form(monitoring, code) } else { Form::Plain };
    code.monitored_form.set((thread.attention().idle(), wishes(code), form as u8));
    form
}

/// Looks for a tool that listens to this frame's code alone, which nothing else would show.
#[inline(always)]
pub fn heed_local_events(frame: Frame) {
    #[cold]
    #[inline(never)]
    fn look(code: &Code) {
        if wishes(code) != Wishes::default() {
            Attention::demand();
        }
    }
    if frame.host().may_be_monitored() {
        look(frame.code());
    }
}
