//! One code object's life in the tier: when it is watched, compiled, compiled again or left alone.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::{Rc, Weak};
use std::time::Instant;

use super::budget::Claim;
use super::exits::Snapshot;
use super::feedback::Feedback;
use super::ir::Graph;
use super::memory::{self, MachineCode};
use super::{Mode, build, counts, emit, passes, watching};
use crate::cpython::{Fallible, Raised};
use crate::runtime::{Code, Frame, Link};
use crate::vm::gates::NativeCode;
use crate::vm::program::{Action, Cursor, Form, Program};

/// How many calls and turns of loops it takes until code is considered, and then considered again.
pub const PATIENCE: i32 = 1500;
/// How many calls and turns of loops are watched before it is compiled.
const WATCHED_TURNS: u32 = 60;
/// How many exits the first version may take. Each later one may take four times as many.
const FIRST_EXITS: u64 = 50;
const MOST_VERSIONS: usize = 7;
const MOST_INSTRUCTIONS: usize = 3000;
/// A callee that is no longer than this is watched along with its caller, so that it can be inlined.
const MOST_INLINED_INSTRUCTIONS: usize = 120;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Considered(Claim),
    Watched { turns_left: u32 },
    Compiled { exits_left: u64 },
    LeftAlone,
}

/// It belongs to its code, and goes when that does.
pub struct Unit {
    code: *const Code,
    this: Weak<Self>,
    stage: Cell<Stage>,
    /// For each operation of the plain form.
    pub feedback: RefCell<Vec<Feedback>>,
    /// The last is the current one. A thread or a greenlet may still return to an older one.
    versions: RefCell<Vec<Version>>,
}

struct Version {
    _code: MachineCode,
    _links: Vec<Rc<Link>>,
    snapshots: Box<[Snapshot]>,
}

fn is_handler(frame: Frame) -> bool {
    let instruction = frame.instruction();
    frame.code().parts.body.handlers.iter().any(|handler| handler.target == instruction)
}

impl Unit {
    fn of(code: &Code) -> Fallible<Rc<Self>> {
        code.derive_shared(|| {
            let stage = Cell::new(Stage::Considered(Claim::new()));
            let (feedback, versions) = Default::default();
            Ok(Rc::new_cyclic(|this| Self { code, this: this.clone(), stage, feedback, versions }))
        })
    }

    pub fn code<'a>(&self) -> &'a Code {
        // SAFETY: the code owns this.
        unsafe { &*self.code }
    }

    pub fn weak(&self) -> Weak<Self> {
        self.this.clone()
    }

    /// The hot form, once the code has been watched, and unless it is being freed.
    pub fn program<'a>(&self) -> Option<&'a Program> {
        let is_ready = self.code().is_alive() && !self.feedback.borrow().is_empty();
        is_ready.then(|| Program::existing(self.code(), Form::Hot))?
    }

    pub fn consider(code: &Code) {
        let Ok(unit) = Self::of(code).map_err(Raised::clear) else { return };
        let Stage::Considered(mut claim) = unit.stage.get() else {
            return code.patience.set(i32::MAX);
        };
        if claim.press(code) || Mode::current().is_eager() {
            unit.start_watching();
        } else {
            unit.stage.set(Stage::Considered(claim));
            code.patience.set(PATIENCE);
        }
    }

    /// The unit of a callee that has run before. One that is small is watched from now on.
    pub fn of_callee(code: &Code) -> Option<Rc<Self>> {
        Program::existing(code, Form::Plain)?;
        let unit = Self::of(code).map_err(Raised::clear).ok()?;
        if matches!(unit.stage.get(), Stage::Considered(_)) && unit.is_small() {
            unit.start_watching();
        }
        Some(unit)
    }

    pub fn is_small(&self) -> bool {
        self.code().parts.body.instructions.len() <= MOST_INLINED_INSTRUCTIONS
    }

    fn start_watching(&self) {
        let (code, instructions) = (self.code(), &self.code().parts.body.instructions);
        let is_unfit =
            instructions.len() > MOST_INSTRUCTIONS || code.is_understudy() || memory::is_full();
        let hot = (!is_unfit).then(|| Program::of(code, Form::Hot).map_err(Raised::clear).ok());
        let Some(hot) = hot.flatten() else { return self.stage.set(Stage::LeftAlone) };
        self.feedback.borrow_mut().resize_with(hot.operations.len() / 2, Feedback::default);
        for operation in &hot.operations {
            if let Action::Gate { watcher, .. } = &operation.action {
                watcher.set(std::ptr::from_ref(self).cast());
            }
        }
        hot.make_usual(code);
        self.watch_for(WATCHED_TURNS, 0);
    }

    fn watch_for(&self, turns: u32, if_eager: u32) {
        let turns_left = if Mode::current().is_eager() { if_eager } else { turns };
        self.stage.set(Stage::Watched { turns_left });
    }

    /// Says whether the frame is to stay in the hot form.
    pub fn watch(watcher: *const (), frame: Frame, gate: Cursor) -> bool {
        // SAFETY: `start_watching` put it there, and the frame keeps its code alive.
        let Some(unit) = (unsafe { watcher.cast::<Self>().as_ref() }) else { return false };
        let Some(number) = unit.program().and_then(|hot| hot.number_of(gate)) else { return false };
        let action = &gate.following().operation().action;
        watching::watch(unit, number as usize, frame, action);
        let is_turn = number == 0 || matches!(action, Action::Loop { .. } | Action::ForIter { .. });
        match unit.stage.get() {
            Stage::Watched { turns_left: 0 } if is_turn => unit.compile(),
            Stage::Watched { turns_left } if is_turn => {
                unit.stage.set(Stage::Watched { turns_left: turns_left - 1 })
            }
            // An exception leaves by no exit, so nothing else would get a new handler compiled.
            Stage::Compiled { .. } if is_handler(frame) => {
                unit.count_exit(unit.version_count() - 1)
            }
            _ => {}
        }
        unit.stage.get() != Stage::LeftAlone
    }

    pub fn graph(&self) -> Graph {
        let mut graph = build::build(self);
        passes::run(&mut graph);
        graph
    }

    #[cold]
    fn compile(&self) {
        const STACK: usize = 256 << 10;
        const MEMORY: usize = 16 << 20;
        let started = Instant::now();
        let attempt = || {
            crate::memory::expect(MEMORY);
            crate::memory::with_room(STACK, || self.add_version())
        };
        // Code that cannot be compiled, for whatever reason, still runs in the loop.
        let outcome = catch_unwind(AssertUnwindSafe(|| crate::memory::attempt(attempt)));
        counts::add("microseconds", started.elapsed().as_micros() as u64);
        match outcome {
            Ok(Ok(Some(()))) => counts::add("compiled", 1),
            Ok(_) => self.leave_alone(),
            Err(_) => {
                counts::add("faults", 1);
                self.leave_alone();
            }
        }
    }

    fn add_version(&self) -> Option<()> {
        let (mut graph, mode) = (self.graph(), Mode::current());
        if !graph.is_worth_compiling && !mode.is_eager() {
            return None;
        }
        let snapshots: Box<[_]> = graph.exits.iter_mut().map(|exit| exit.snapshot.take()).collect();
        let code = MachineCode::new(&emit::emit(&graph, &snapshots, mode == Mode::Failing)?);
        let code = code.map_err(|_| counts::add("refused", 1)).ok()?;
        if std::env::var_os("FUNCVM_PERF_MAP").is_some_and(|value| value == "1") {
            let parts = &self.code().parts;
            _ = code.name_for_perf(&format!("funcvm::{}:{}", parts.qualname, parts.filename));
        }
        // SAFETY: `emit` makes a function of this type.
        let native = unsafe { std::mem::transmute::<*const (), NativeCode>(code.address()) };
        let mut versions = self.versions.borrow_mut();
        versions.push(Version { _code: code, _links: std::mem::take(&mut graph.links), snapshots });
        for (index, &(operation, _)) in (0..).zip(&graph.entries) {
            if let Action::Gate { entry, code, .. } =
                &self.program()?.at(operation).operation().action
            {
                entry.set(index);
                code.set(Some(native));
            }
        }
        if graph.entries.first().is_some_and(|&(operation, _)| operation == 0) {
            self.code().native.set(native as *const ());
        }
        counts::add("inlined", graph.inlined);
        let first = if mode.is_eager() { 1 } else { FIRST_EXITS };
        self.stage.set(Stage::Compiled { exits_left: first << (2 * (versions.len() - 1)) });
        Some(())
    }

    pub fn version_count(&self) -> usize {
        self.versions.borrow().len()
    }

    /// Is told that a version has lost a bet, or met code that had not run before.
    pub fn count_exit(&self, version: usize) {
        match self.stage.get() {
            _ if version + 1 != self.version_count() => {}
            Stage::Compiled { exits_left: 1 } => self.discard(),
            Stage::Compiled { exits_left } => {
                self.stage.set(Stage::Compiled { exits_left: exits_left - 1 })
            }
            _ => {}
        }
    }

    #[cold]
    fn discard(&self) {
        counts::add("discarded", 1);
        self.close_gates();
        if let Some(Version { snapshots, .. }) = self.versions.borrow().last() {
            let counts = || snapshots.iter().map(|snapshot| snapshot.taken.get());
            let many = (counts().sum::<u64>() / 8).min(counts().max().unwrap_or(0) / 2);
            let to_blame = |it: &&Snapshot| it.taken.get() > many && it.has_taught_nothing();
            let blamed = snapshots.iter().filter(to_blame).map(Snapshot::outermost_operation);
            for operation in BTreeSet::from_iter(blamed) {
                self.feedback.borrow_mut()[operation].caution += 1;
            }
        }
        match self.version_count() {
            MOST_VERSIONS.. => self.leave_alone(),
            _ => self.watch_for(WATCHED_TURNS / 4, 1),
        }
    }

    fn close_gates(&self) {
        self.code().native.set(std::ptr::null());
        for operation in self.program().into_iter().flat_map(|hot| &hot.operations) {
            if let Action::Gate { code, .. } = &operation.action {
                code.set(None);
            }
        }
    }

    fn leave_alone(&self) {
        counts::add("left_alone", 1);
        self.close_gates();
        self.stage.set(Stage::LeftAlone);
        Program::existing(self.code(), Form::Plain).inspect(|plain| plain.make_usual(self.code()));
    }
}
