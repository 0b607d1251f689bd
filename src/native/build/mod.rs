//! Building the IR: one pass over the operations, which follows where each value is.
//!
//! A function's variables are always in its frame. The values on its stack, and everything in the
//! frames of inlined calls, are *held*: they exist only as values of the IR until an escape or an
//! exit needs them. Nothing is held round its loops or over an escape, so the loop can come in there.
//!
//! An operation is built in three steps: it reads its operands, makes its guards, and only then has
//! effects. If its feedback is of no use it *refuses*, and is left to its performer.

mod attributes;
mod binding;
mod builtins;
mod calls;
mod concluding;
mod conditions;
mod consuming;
mod containers;
mod escapes;
mod flow;
mod foreign;
mod frames;
mod functions;
mod generators;
mod implicit;
mod inlining;
mod loops;
mod nodes;
mod numbers;
mod sequel;
mod spread;
mod state;
mod text;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use inlining::Inlined;
use rustc_hash::FxHashMap;
use state::{Held, State};

use super::feedback::{Feedback, Kinds};
use super::helpers::helper;
use super::ir::{BlockId, End, Graph, Kind, Type, Value};
use super::unit::Unit;
use super::{Mode, exits};
use crate::bytecode::Opcode;
use crate::runtime::{Register, Source};
use crate::vm::program::{Action, Binary, Operation, Program, Target};

/// An operation cannot be specialised, or a call cannot be inlined.
struct Refusal;
type Built<T = ()> = Result<T, Refusal>;

fn require(condition: bool) -> Built {
    if condition { Ok(()) } else { Err(Refusal) }
}

pub fn build(unit: &Unit) -> Graph {
    let mut graph = Graph::default();
    let [context, frame] =
        [Kind::Context, Kind::Frame].map(|it| graph.add(it, Type::Word, &[], None));
    let unit = unit.weak().upgrade().expect("it is in use");
    let mut builder = Builder {
        graph,
        context,
        frame,
        block: None,
        state: State::default(),
        frames: vec![Activation::new(unit, 0, Role::Own).ok().expect("it has been watched")],
        entry_blocks: FxHashMap::default(),
        wanted_entries: BTreeSet::from([0]),
        edge_count: 0,
        effect_count: 0,
        worth: 0,
    };
    builder.function();
    builder.graph.is_worth_compiling = builder.worth > 0;
    builder.graph
}

struct Builder {
    graph: Graph,
    context: Value,
    frame: Value,
    /// The block that nodes are added to, until it is ended.
    block: Option<BlockId>,
    state: State,
    /// The function's own frame, and then those of the calls that are being inlined.
    frames: Vec<Activation>,
    /// The block at the head of each loop, by the number of its operation.
    entry_blocks: FxHashMap<usize, BlockId>,
    /// The other operations that the loop is likely to come in at.
    wanted_entries: BTreeSet<usize>,
    edge_count: usize,
    /// How many operations with effects have been built, on any way through the code.
    effect_count: usize,
    /// How much better than the loop the code should do, in no particular unit.
    worth: i64,
}

/// One frame, as the builder goes through its code.
struct Activation {
    unit: Rc<Unit>,
    program: &'static Program,
    /// Where its slots start among the state's.
    base: usize,
    /// The number of the operation that is being built.
    current: usize,
    /// The ways that lead to operations still to come.
    arrivals: BTreeMap<usize, Vec<Edge>>,
    role: Role,
}

enum Role {
    /// It is the function's own frame.
    Own,
    Call(Inlined),
    /// A generator expression, with its function. An exit restarts its call: see `consuming`.
    Consumed(Value),
}

struct Edge {
    serial: usize,
    block: BlockId,
    state: State,
}

impl Activation {
    fn new(unit: Rc<Unit>, base: usize, role: Role) -> Built<Self> {
        let program = unit.program().ok_or(Refusal)?;
        Ok(Self { unit, program, base, current: 0, arrivals: BTreeMap::new(), role })
    }

    fn inlined(&self) -> Option<&Inlined> {
        if let Role::Call(inlined) = &self.role { Some(inlined) } else { None }
    }

    /// Its function, if it has no real frame to find that in.
    fn function(&self) -> Option<Value> {
        match self.role {
            Role::Own => None,
            Role::Call(Inlined { function, .. }) | Role::Consumed(function) => Some(function),
        }
    }

    fn length(&self) -> usize {
        self.program.operations.len() / 2
    }

    fn operation_at(&self, number: usize) -> &'static Operation {
        self.program.at(number as u32).following().operation()
    }

    fn action_at(&self, number: usize) -> &'static Action {
        &self.operation_at(number).action
    }

    fn operation(&self) -> &'static Operation {
        self.operation_at(self.current)
    }

    /// The slots that the next operation unpacks a result into, if it does that and they are so many.
    fn unpacking_of(&self, result: Register, count: usize) -> Option<Vec<usize>> {
        let Action::Unpack { sequence, site } = self.action_at(self.current + 1) else {
            return None;
        };
        let slots: Vec<_> = site.targets.iter().map(|it| self.base + it.index() as usize).collect();
        (*sequence == Source::temporary(result) && slots.len() == count).then_some(slots)
    }

    /// The number of the operation that a jump of the current one goes to.
    fn target(&self, target: Target) -> usize {
        Self::target_from(self.current, target)
    }

    fn target_from(number: usize, target: Target) -> usize {
        target.from(2 * number + 1) / 2
    }
}

impl Builder {
    fn top(&self) -> &Activation {
        self.frames.last().expect("there is always a frame")
    }

    fn top_mut(&mut self) -> &mut Activation {
        self.frames.last_mut().expect("there is always a frame")
    }

    fn is_inlining(&self) -> bool {
        self.frames.len() > 1
    }

    fn feedback(&self) -> Feedback {
        self.top().unit.feedback.borrow()[self.top().current].clone()
    }

    fn function(&mut self) {
        self.find_loops();
        for number in 0..self.top().length() {
            self.top_mut().current = number;
            if !self.arrive() {
                continue;
            }
            let (feedback, action) = (self.feedback(), &self.top().operation().action);
            let runs = i64::from(feedback.runs);
            if self.attempt(|this| this.operation(&feedback)).is_ok() {
                self.worth += runs * if matches!(action, Action::Call { .. }) { 4 } else { 1 };
                continue;
            } else if runs == 0 {
                self.watch_in_passing();
            }
            self.worth -= runs;
            // A loop that has not run yet must not keep its frame from the next version.
            let is_new_loop =
                runs == 0 && matches!(action, Action::Loop { .. } | Action::ForIter { .. });
            if action.leaves_frame() || is_new_loop { self.hand_over() } else { self.perform() }
        }
    }

    /// Leaves the current operation to the loop, as it is not expected to run.
    fn exit_here(&mut self) {
        let exit = self.exit();
        self.graph[exit].snapshot.is_unseen = self.feedback().runs == 0;
        let block = self.block.expect("a block is open");
        self.graph[block].is_cold |= self.graph[block].body.is_empty();
        self.end(End::Exit(exit));
    }

    fn watch_in_passing(&mut self) {
        self.flush();
        let unit = &self.top().unit;
        let words = [Rc::as_ptr(unit).addr(), self.top().current, unit.version_count()];
        let [unit, operation, version] = words.map(|word| self.address(word, "unit"));
        self.call(
            helper!(Escapes exits::watch_in_passing),
            Type::Nothing,
            &[unit, self.frame, operation, version],
        );
    }

    /// Builds the current operation, and leads on from it.
    fn operation(&mut self, feedback: &Feedback) -> Built {
        let action = &self.top().operation().action;
        if feedback.runs == 0 && !Mode::current().is_eager() {
            self.exit_here();
            return Ok(());
        }
        let is_call = matches!(action, Action::Call { .. });
        let implicit = feedback.implicit_callee().filter(|_| !is_call);
        if feedback.runs == 0 || feedback.caution > u8::from(is_call || implicit.is_some()) {
            return Err(Refusal);
        }
        match implicit {
            Some((route, known)) => self.call_implicitly(action, route, known),
            None => self.specialise(action, feedback),
        }?;
        self.proceed()
    }

    #[rustfmt::skip]
    fn specialise(&mut self, action: &'static Action, feedback: &Feedback) -> Built {
        use Action::*;
        use conditions::Outcome::{Branch, Keep};
        let keep = |to, when| Keep { to: self.slot(to), when };
        let branch = |when, target| Branch { when, target: self.top().target(target) };
        match *action {
            Stack { top, argument, .. } => self.on_stack(top, argument, feedback),
            Load { to, from } => self.copy(to, self.input(Source::kept(from))),
            LoadChecked { to, variable } => self.load_checked(to, variable),
            LoadConstant { to, value } => self.copy(to, state::Input::Constant(value)),
            Store { to, from } => self.store_variable(to, self.input(from), feedback),
            Clear { register } => self.clear(register),
            Swap { first, second } => self.swap([first, second], feedback),

            LoadGlobal { to, name, .. } => self.load_global(to, name, feedback),
            LoadBuiltin { to, ref site } => self.load_builtin(to, site, feedback),
            MakeCell { variable } => self.make_cell(variable),
            CopyFreeVariables { first, count } => self.copy_free_variables(first, count),
            LoadCell { to, cell } => self.load_cell(to, cell),
            StoreCell { cell, from } => self.store_cell(cell, self.input(from)),

            Add { operands } | Subtract { operands } | Multiply { operands } | TrueDivide { operands }
            | FloorDivide { operands } | Remainder { operands } | Action::Binary { operands } => {
                let self::Binary { operator, to, left, right } = operands;
                self.arithmetic(operator, to, [self.input(left), self.input(right)], feedback)
            }
            AddInt { operands } | SubtractInt { operands } | MultiplyInt { operands }
            | FloorDivideInt { operands } | RemainderInt { operands } | BinaryInt { operands } => {
                let self::Binary { operator, to, left, right } = operands;
                self.arithmetic(operator, to, [self.input(left), self.known(right)], feedback)
            }
            Unary { operator, to, value } => self.unary(operator, to, self.input(value), feedback),

            Not { to, value } => self.test(self.input(value), keep(to, false), feedback),
            JumpIf { when, value, target } => self.test(self.input(value), branch(when, target), feedback),
            Compare { test, to, left, right } => self.compare(test, [self.input(left), self.input(right)], keep(to, true), feedback),
            JumpIfCompare { test, left, right, target } => self.compare(test, [self.input(left), self.input(right)], branch(test.wanted, target), feedback),
            JumpIfCompareInt { test, left, right, target } => self.compare(test, [self.input(left), self.known(right)], branch(test.wanted, target), feedback),
            Is { negate, to, left, right } => self.is([self.input(left), self.input(right)], keep(to, !negate)),
            JumpIfIs { when, left, right, target } => self.is([self.input(left), self.input(right)], branch(when, target)),
            JumpIfNone { when, value, target } => self.is([self.input(value), state::Input::Constant(crate::cpython::none())], branch(when, target)),
            Contains { negate, to, item, container } => self.contains([self.input(item), self.input(container)], keep(to, !negate), feedback),
            JumpIfContains { when, item, container, target } => self.contains([self.input(item), self.input(container)], branch(when, target), feedback),

            LoadAttribute { ref site, to, owner } => self.load_attribute(site, to, self.input(owner), feedback),
            LoadMethod { ref site, to, owner } => self.load_method(site, to, self.input(owner), feedback),
            LoadSuperAttribute { base, .. } => self.load_super_method(base, feedback),
            StoreAttribute { ref site, owner, value } => self.store_attribute(site, self.input(owner), self.input(value), feedback),
            LoadItem { to, container, key } => self.load_item(to, [self.input(container), self.input(key)], feedback),
            LoadItemAt { to, container, key } => self.load_item(to, [self.input(container), self.known(key)], feedback),
            LoadSlice { to, operands } => self.load_slice(to, operands.map(|it| self.input(it)), feedback.seen.kinds[0]),
            StoreItem { container, key, value } => self.store_item([container, key, value].map(|it| self.input(it)), feedback),
            BuildTuple { to, ref items } => self.build_tuple(to, items),
            BuildList { to, ref items } => self.build_sequence(to, items, true),
            Unpack { sequence, ref site } => self.unpack(self.input(sequence), &site.targets, feedback),
            ListAppend { list, item } => self.append_to(self.input(Source::kept(list)), self.input(item)),

            Jump { target } => self.go(self.top().target(target)),
            Loop { target } => self.jump_back(target),
            ForIter { to, iterator, body, target, edge } => self.for_iter(to, iterator, [body, target], edge.is_some(), feedback),

            Call { to, ref site, .. } => self.call_operation(to, site, feedback),
            CallSpread { to, ref site } if self.is_inlining() => self.forward(to, site, feedback),
            CallSpread { to, ref site } => self.call_spread(to, site, feedback),
            Return { value } if self.is_inlining() => self.return_inlined(self.input(value)),
            Return { value } => self.return_value(self.input(value), feedback),
            ReturnGenerator { ref link } => self.return_generator(link),
            Yield { link, value, target } => self.yield_value(link, self.input(value), target),
            Send { value, target } => self.send(value, target, feedback),
            Finish { value } => self.finish(self.input(value)),
            _ => Err(Refusal),
        }
    }

    /// The few instructions without an operation of their own that are common in hot code.
    #[rustfmt::skip]
    fn on_stack(&mut self, top: Register, argument: u32, feedback: &Feedback) -> Built {
        let code = self.top().unit.code();
        match code.parts.body.instructions[self.top().operation().instruction(code)].opcode {
            Opcode::LoadFastAndClear => self.exchange([self.slot(top), self.slot(Register::new(argument))]),
            Opcode::StoreGlobal => self.store_global(code.name_at(argument), self.input(Source::temporary(top.minus(1))), feedback),
            Opcode::MakeFunction => self.make_function(top, argument, feedback),
            Opcode::FormatValue => self.format_value(top, argument, feedback.seen.kinds[0]),
            Opcode::BuildString => self.build_string(top, argument),
            Opcode::BuildMap if feedback.is_mostly_plain() => self.build_dict(top, argument),
            Opcode::BuildConstKeyMap => self.build_dict_with_keys(top, argument),
            Opcode::GetYieldFromIter => self.accept_delegate(top.minus(1), Kinds::GENERATOR, feedback),
            Opcode::GetAwaitable => self.accept_delegate(top.minus(1), Kinds::COROUTINE, feedback),
            _ => Err(Refusal),
        }
    }

    /// Tries to build something, and takes it all back if that refuses.
    fn attempt(&mut self, build: impl FnOnce(&mut Self) -> Built) -> Built {
        let graph = &self.graph;
        let block = self.block.expect("a block is open");
        let lengths = (graph.nodes.len(), graph.blocks.len(), graph.order.len(), graph.exits.len());
        let (body, inlined) = (graph[block].body.len(), graph.inlined);
        let (state, depth, edges) = (self.state.clone(), self.frames.len(), self.edge_count);
        build(self).inspect_err(|_| {
            let graph = &mut self.graph;
            graph.nodes.truncate(lengths.0);
            graph.blocks.truncate(lengths.1);
            graph.order.truncate(lengths.2);
            graph.exits.truncate(lengths.3);
            graph.inlined = inlined;
            graph[block].body.truncate(body);
            graph[block].end = End::Open;
            (self.block, self.state) = (Some(block), state);
            self.frames.truncate(depth);
            for arrivals in self.frames.iter_mut().flat_map(|frame| frame.arrivals.values_mut()) {
                arrivals.retain(|edge| edge.serial < edges);
            }
        })
    }

    /// What is known of a frame that the loop hands over at this operation.
    fn state_at_entry(&self, is_new: bool) -> State {
        let code = self.top().unit.code();
        let full = if is_new { code.parameters.count() } else { code.working_slots() };
        let slot = |index| if index < full { Held::Resident } else { Held::Empty };
        State::new((0..code.working_slots()).map(slot).collect())
    }
}
