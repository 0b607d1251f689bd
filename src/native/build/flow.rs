//! Control flow: the edges between operations, and making one state of those that meet.

use super::state::{Held, Hold};
use super::{Builder, Built, Edge, Refusal, require};
use crate::native::helpers::{Effect, Helper};
use crate::native::ir::{BlockId, End, Kind, Relation, Type, Value};
use crate::vm::gates::{Context, Status};
use crate::vm::performer;
use crate::vm::program::{Action, Cursor, Target};

/// Where an operation can jump to.
fn targets(action: &Action) -> Vec<Target> {
    match *action {
        Action::ForIter { body, target, .. } => vec![body, target],
        _ => action.jump().into_iter().collect(),
    }
}

impl Builder {
    /// Gives a block to each operation that a jump goes back to.
    pub(super) fn find_loops(&mut self) {
        for number in 0..self.top().length() {
            self.top_mut().current = number;
            for target in targets(&self.top().operation().action) {
                let head = self.top().target(target);
                if head <= number && !self.entry_blocks.contains_key(&head) {
                    self.entry_blocks.insert(head, self.graph.add_block());
                }
            }
        }
    }

    pub(super) fn start(&mut self, block: BlockId) {
        self.graph.order.push(block);
        self.block = Some(block);
    }

    pub(super) fn end(&mut self, end: End) {
        let block = self.block.take().expect("a block is open");
        self.graph[block].end = end;
    }

    /// Leads to an operation of the innermost frame.
    pub(super) fn go(&mut self, number: usize) -> Built {
        require(self.has_its_collectors())?;
        if number <= self.top().current {
            let head =
                *self.entry_blocks.get(&number).filter(|_| !self.is_inlining()).ok_or(Refusal)?;
            self.flush();
            self.end(End::Jump(head, Vec::new()));
            return Ok(());
        }
        let (block, serial) = (self.block.take().expect("a block is open"), self.edge_count);
        let state = std::mem::take(&mut self.state).for_next_operation();
        self.top_mut().arrivals.entry(number).or_default().push(Edge { serial, block, state });
        self.edge_count += 1;
        Ok(())
    }

    /// Leads to the next operation, unless the current one has gone elsewhere.
    pub(super) fn proceed(&mut self) -> Built {
        if self.block.is_some() { self.go(self.top().current + 1) } else { Ok(()) }
    }

    /// As `go`, for an operation that the loop may come back at, after running another frame.
    pub(super) fn go_to_entry(&mut self, number: usize) -> Built {
        self.wanted_entries.insert(number);
        self.go(number)
    }

    /// Builds the rest of the current operation twice: by `then` for when `truth` holds, and by the
    /// caller for when it does not.
    pub(super) fn fork(&mut self, truth: Value, then: impl FnOnce(&mut Self) -> Built) -> Built {
        self.fork_with(truth, false, then)
    }

    pub(super) fn fork_rarely(
        &mut self,
        truth: Value,
        then: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        self.fork_with(truth, true, then)
    }

    fn fork_with(
        &mut self,
        truth: Value,
        is_rare: bool,
        then: impl FnOnce(&mut Self) -> Built,
    ) -> Built {
        let (first, second, state) =
            (self.graph.add_block(), self.graph.add_block(), self.state.clone());
        let is_cold = self.block.is_some_and(|block| self.graph[block].is_cold);
        (self.graph[first].is_cold, self.graph[second].is_cold) = (is_cold || is_rare, is_cold);
        self.end(End::Branch(truth, first, second));
        self.start(first);
        then(self)?;
        self.proceed()?;
        self.state = state;
        self.start(second);
        Ok(())
    }

    /// Builds something that is seldom needed and changes no slot.
    pub(super) fn only_if(&mut self, truth: Value, then: impl FnOnce(&mut Self)) {
        let (aside, after) = (self.graph.add_block(), self.graph.add_block());
        self.graph[aside].is_cold = true;
        self.end(End::Branch(truth, aside, after));
        self.start(aside);
        then(self);
        self.end(End::Jump(after, Vec::new()));
        self.start(after);
    }

    /// Opens the block of the current operation of the function itself, if anything can get there.
    pub(super) fn arrive(&mut self) -> bool {
        let number = self.top().current;
        let edges = self.top_mut().arrivals.remove(&number).unwrap_or_default();
        let head = self.entry_blocks.get(&number).copied();
        let is_wanted =
            self.wanted_entries.contains(&number) || edges.is_empty() && self.feedback().runs > 0;
        if head.is_none() && !is_wanted {
            return self.merge(edges).is_ok_and(|is_reached| is_reached);
        }
        let entry = head.unwrap_or_else(|| self.graph.add_block());
        for edge in edges {
            self.reopen(edge);
            self.flush();
            self.end(End::Jump(entry, Vec::new()));
        }
        self.graph[entry].is_entry = true;
        self.graph.entries.push((number as u32, entry));
        self.state = self.state_at_entry(number == 0 && head.is_none());
        self.start(entry);
        true
    }

    fn reopen(&mut self, edge: Edge) {
        (self.block, self.state) = (Some(edge.block), edge.state);
    }

    fn on_edge<T>(&mut self, edge: &mut Edge, build: impl FnOnce(&mut Self) -> T) -> T {
        self.block = Some(edge.block);
        std::mem::swap(&mut self.state, &mut edge.state);
        let outcome = build(self);
        std::mem::swap(&mut self.state, &mut edge.state);
        self.block = None;
        outcome
    }

    /// Goes on where some edges meet, and says whether there are any.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Built<bool> {
        if edges.len() <= 1 {
            return Ok(edges.pop().map(|edge| self.reopen(edge)).is_some());
        }
        let count = edges[0].state.slots().len();
        // Giving a number an object changes each slot that has it, so this may take several rounds.
        while let Some(slot) = (0..count).find(|&slot| !self.can_join(&edges, slot)) {
            let is_real = slot < self.frames[0].unit.code().working_slots();
            let has_gap = edges.iter().any(|edge| {
                !matches!(edge.state.slots()[slot], Held::Number(_) | Held::Object(..))
            });
            for edge in &mut edges {
                self.on_edge(edge, |this| match has_gap {
                    true if is_real => {
                        this.flush_slot(slot);
                        this.state.set(slot, Held::Resident);
                        Ok(())
                    }
                    true => Err(Refusal),
                    false => {
                        let object = this.own_slot(slot);
                        this.state.set(slot, Held::Object(object, Hold::Owned));
                        Ok(())
                    }
                })?;
            }
        }
        let (block, mut state) =
            (self.graph.add_block(), edges[0].state.clone().for_next_operation());
        state.has_effects = edges.iter().any(|edge| edge.state.has_effects);
        let mut joined = Vec::new();
        for slot in (0..count).filter(|&slot| !agree(&edges, slot)) {
            let (Held::Number(first) | Held::Object(first, _)) = state.slots()[slot] else {
                continue;
            };
            let parameter = self.graph.add(Kind::Parameter, self.graph[first].result, &[], None);
            self.graph[block].parameters.push(parameter);
            state.set(
                slot,
                match state.slots()[slot] {
                    Held::Object(_, hold) => Held::Object(parameter, hold),
                    _ => Held::Number(parameter),
                },
            );
            joined.push(slot);
        }
        for edge in edges {
            let value = |&slot: &usize| match edge.state.slots()[slot] {
                Held::Number(value) | Held::Object(value, _) => value,
                _ => unreachable!("the edges have been made alike"),
            };
            self.graph[edge.block].end = End::Jump(block, joined.iter().map(value).collect());
        }
        self.state = state;
        self.start(block);
        Ok(true)
    }

    /// Whether a slot is the same on all edges, or differs only in a value that a parameter can have.
    fn can_join(&self, edges: &[Edge], slot: usize) -> bool {
        let first = edges[0].state.slots()[slot];
        agree(edges, slot)
            || edges.iter().all(|edge| match (first, edge.state.slots()[slot]) {
                (Held::Object(_, one), Held::Object(_, other)) => one == other,
                (Held::Number(one), held @ Held::Number(other)) => {
                    self.graph[one].result == self.graph[other].result
                        && edge.state.slots().iter().filter(|&&it| it == held).count() == 1
                }
                _ => false,
            })
    }

    pub(super) fn return_status(&mut self, status: Status) {
        let status = self.word(status.0 as i64);
        self.end(End::Return(status));
    }

    /// Has the loop's own code run the current operation.
    pub(super) fn perform(&mut self) {
        let action = &self.top().operation().action;
        let address = performer(action) as *const () as usize;
        self.perform_by(Helper { name: action.name(), address, effect: Effect::Escapes });
    }

    pub(super) fn perform_by(&mut self, helper: Helper) {
        let (frame, operation) = (self.top(), self.top().operation());
        let (next, has_next) = (frame.current + 1, frame.current + 1 < frame.length());
        let jumps = targets(&operation.action).into_iter().map(|target| frame.target(target));
        let jumps: Vec<_> =
            jumps.map(|number| (number, frame.program.at(number as u32).preceding())).collect();
        self.flush();
        let at = self.cursor();
        let status = self.call(helper, Type::Word, &[self.context, self.frame, at]);
        self.state = self.state_at_entry(false);
        let lead = |this: &mut Self, number| match operation.action {
            Action::Stack { .. } => this.go(number),
            _ => this.go_to_entry(number),
        };
        let is_other = self.relate_to(Relation::NotEqual, status, Status::NEXT.0 as i64);
        _ = self.fork_with(is_other, jumps.is_empty(), |this| {
            let has_jumped = this.relate_to(Relation::Equal, status, Status::JUMPED.0 as i64);
            for (number, before) in jumps {
                let at = this.load(this.context, Context::AT);
                let is_there = this.is_address(at, before.address().addr(), "operation");
                let both = this.compute(crate::native::ir::Computation::And, has_jumped, is_there);
                this.fork(both, |this| lead(this, number))?;
            }
            this.end(End::Return(status));
            Ok(())
        });
        match has_next {
            true => _ = lead(self, next),
            false => self.return_status(Status::LEFT),
        }
    }

    /// Leaves an operation to the loop, as it may be the end of this code's last frame.
    pub(super) fn hand_over(&mut self) {
        let frame = self.top();
        let (gate, next) = (frame.program.at(frame.current as u32), frame.current + 1);
        if matches!(frame.operation().action, Action::Yield { .. } | Action::ReturnGenerator { .. })
        {
            self.wanted_entries.insert(next);
        }
        self.flush();
        self.leave_before(gate.following());
    }

    /// Has the loop go on with an operation or a gate. The frame must be whole.
    pub(super) fn leave_before(&mut self, next: Cursor) {
        let at = self.address(next.preceding().address().addr(), "operation");
        self.store(self.context, Context::FRAME, self.frame);
        self.store(self.context, Context::AT, at);
        self.return_status(Status::LEFT);
    }
}

fn agree(edges: &[Edge], slot: usize) -> bool {
    edges.iter().all(|edge| edge.state.slots()[slot] == edges[0].state.slots()[slot])
}
