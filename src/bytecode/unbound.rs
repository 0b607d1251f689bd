//! Decides which loads of local variables must check that the variable has a value.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use super::{Body, ExceptionHandler, Instruction, Opcode};
use crate::memory;

/// This many variables are followed across jumps, one bit each. The rest are followed only within
/// straight runs of code, which keeps the work linear however many there are.
const FOLLOWED: u32 = u64::BITS;

/// What may be missing when an instruction starts.
#[derive(Clone, Default)]
struct State {
    /// The followed variables that may have no value.
    unbound: u64,
    depth: u32,
    /// A bit for each place on the stack that `LOAD_FAST_AND_CLEAR` filled, and so may be empty.
    saved: BigUint,
}

impl State {
    fn top_is_saved(&self) -> bool {
        self.saved.bit(self.depth.wrapping_sub(1).into())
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
        let before = u64::from(self.depth);
        self.depth = instruction.stack_effect().apply(self.depth).unwrap_or(0);
        let (top, other) = (before.wrapping_sub(1), before.wrapping_sub(argument.into()));
        match opcode {
            Opcode::LoadFastAndClear => self.saved.set_bit(before, true),
            Opcode::Copy => self.saved.set_bit(before, self.saved.bit(other)),
            Opcode::Swap => {
                let was_on_top = self.saved.bit(top);
                self.saved.set_bit(top, self.saved.bit(other));
                self.saved.set_bit(other, was_on_top);
            }
            _ => (self.depth.into()..before).for_each(|place| self.saved.set_bit(place, false)),
        }
    }

    /// The state that `handler` starts with, if the instruction raises.
    fn caught_by(&self, handler: &ExceptionHandler) -> Self {
        let popped = &self.saved >> handler.depth << handler.depth;
        Self { unbound: self.unbound, depth: handler.entry_depth(), saved: &self.saved ^ popped }
    }

    /// Adds what may be missing on another path, and says whether that was news.
    fn absorb(&mut self, other: &Self) -> bool {
        let (unbound, saved) = (self.unbound | other.unbound, &self.saved | &other.saved);
        let is_news = unbound != self.unbound || saved != self.saved;
        (self.unbound, self.saved) = (unbound, saved);
        is_news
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
        memory::check();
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
                self.reach(handler.target, &state.caught_by(handler));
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
