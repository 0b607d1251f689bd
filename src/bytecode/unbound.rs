//! Decides which loads of local variables must check that the variable has a value.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Body, Instruction, Opcode};

/// This many variables are followed across jumps, one bit each. The rest are followed only within
/// straight runs of code, which keeps the work linear however many there are.
const FOLLOWED: u32 = u64::BITS;

/// What may be missing when an instruction starts.
#[derive(Clone, Default)]
struct State {
    /// The followed variables that may have no value.
    unbound: u64,
    depth: u32,
    /// The places on the stack that `LOAD_FAST_AND_CLEAR` filled, which may hold no value.
    saved: SmallVec<[u32; 4]>,
}

impl State {
    fn top_is_saved(&self) -> bool {
        self.saved.contains(&self.depth.wrapping_sub(1))
    }

    /// Whether the instruction's variable has a value afterwards, if it has a variable.
    fn binds(&self, opcode: Opcode) -> Option<bool> {
        match opcode {
            Opcode::LoadFast | Opcode::LoadFastCheck | Opcode::MakeCell => Some(true),
            Opcode::StoreFast => Some(!self.top_is_saved()),
            Opcode::DeleteFast | Opcode::LoadFastAndClear => Some(false),
            _ => None,
        }
    }

    fn advance(&mut self, instruction: Instruction) {
        let Instruction { opcode, argument } = instruction;
        match self.binds(opcode) {
            Some(true) => self.unbound &= !bit(argument),
            Some(false) => self.unbound |= bit(argument),
            None => {}
        }
        let before = self.depth;
        self.depth = instruction.stack_effect().apply(before).unwrap_or(0);
        let (top, other) = (before.wrapping_sub(1), before.wrapping_sub(argument));
        match opcode {
            Opcode::LoadFastAndClear => self.saved.push(before),
            Opcode::Copy if self.saved.contains(&other) => self.saved.push(before),
            Opcode::Swap => {
                for place in self.saved.iter_mut().filter(|place| [top, other].contains(place)) {
                    *place = if *place == top { other } else { top };
                }
            }
            _ => self.saved.retain(|place| *place < self.depth),
        }
    }

    /// Adds what may be missing on another path, and says whether that was news.
    fn absorb(&mut self, other: &Self) -> bool {
        let before = (self.unbound, self.saved.len());
        self.unbound |= other.unbound;
        for place in &other.saved {
            if !self.saved.contains(place) {
                self.saved.push(*place);
            }
        }
        before != (self.unbound, self.saved.len())
    }
}

fn bit(variable: u32) -> u64 {
    1u64.checked_shl(variable).unwrap_or(0)
}

/// The states at the instructions where paths can meet, grown until nothing changes.
struct Analysis {
    is_target: Vec<bool>,
    states: FxHashMap<u32, State>,
    pending: std::collections::BTreeSet<u32>,
}

impl Analysis {
    fn reach(&mut self, index: u32, state: &State) {
        let is_news = match self.states.get_mut(&index) {
            Some(known) => known.absorb(state),
            None => self.states.insert(index, state.clone()).is_none(),
        };
        if is_news {
            self.pending.insert(index);
        }
    }

    /// Follows the code from `start` to the next meeting of paths, choosing each load's opcode.
    ///
    /// A run is followed again whenever its state grows, so its last choices are the right ones.
    fn follow(&mut self, body: &mut Body, start: u32) {
        let mut state = self.states[&start].clone();
        let mut bound_here = FxHashMap::default();
        for index in start..body.instructions.len() as u32 {
            if index != start && self.is_target[index as usize] {
                return self.reach(index, &state);
            }
            if let Some(handler) = body.handler_at(index) {
                let saved = state.saved.iter().copied().filter(|place| *place < handler.depth);
                let caught =
                    State { depth: handler.entry_depth(), saved: saved.collect(), ..state };
                self.reach(handler.target, &caught);
            }
            let instruction = &mut body.instructions[index as usize];
            let variable = instruction.argument;
            if matches!(instruction.opcode, Opcode::LoadFast | Opcode::LoadFastCheck) {
                let is_bound = match variable {
                    0..FOLLOWED => state.unbound & bit(variable) == 0,
                    _ => bound_here.get(&variable) == Some(&true),
                };
                instruction.opcode =
                    if is_bound { Opcode::LoadFast } else { Opcode::LoadFastCheck };
            }
            if let (FOLLOWED.., Some(is_bound)) = (variable, state.binds(instruction.opcode)) {
                bound_here.insert(variable, is_bound);
            }
            state.advance(*instruction);
            if let Some(target) = instruction.jump_target() {
                self.reach(target, &state);
            }
            if !instruction.opcode.falls_through() {
                return;
            }
        }
    }
}

impl Body {
    /// Makes each load `LOAD_FAST` if its variable is sure to have a value, and `LOAD_FAST_CHECK`
    /// otherwise. Only the parameters have values at the start. The stack depths must be valid.
    pub fn mark_unbound_loads(&mut self, parameter_count: u32, variable_count: u32) {
        if variable_count == 0 {
            return;
        }
        let mut is_target = vec![false; self.instructions.len()];
        let jumps = self.instructions.iter().filter_map(|instruction| instruction.jump_target());
        for target in jumps.chain(self.handlers.iter().map(|handler| handler.target)) {
            if let Some(flag) = is_target.get_mut(target as usize) {
                *flag = true;
            }
        }
        let mut analysis =
            Analysis { is_target, states: FxHashMap::default(), pending: Default::default() };
        let unbound = u64::MAX.checked_shl(parameter_count).unwrap_or(0);
        analysis.reach(0, &State { unbound, ..State::default() });
        while let Some(start) = analysis.pending.pop_first() {
            analysis.follow(self, start);
        }
    }
}
