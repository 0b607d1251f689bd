//! Outlines: what tools that read the host's bytecode are shown of ours. They are never run.
//!
//! An outline starts with one code unit for each of our instructions, so an offset such as `f_lasti`
//! means the same in both. Most units are `NOP`. A few have the host's opcode for their instruction,
//! because tools look there: coverage.py for yields, returns and jumps, and pandas for item stores.
//!
//! It ends in a digest of the real instructions, for tools that use bytecode as a fingerprint.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::layout::opcode;
use super::version;
use crate::bytecode::{Body, Instruction, Opcode};

pub(super) type Unit = [u8; 2];

pub(super) const IDLE: Unit = [opcode::NOP, 0];
/// Ends a run of the outline, in an exception.
const REFUSAL: Unit = [opcode::RAISE_VARARGS, 0];
const DIGEST_UNITS: usize = size_of::<u64>();

/// A sequence of the host's instructions.
#[derive(Default)]
pub(super) struct Units(pub Vec<Unit>);

/// The units of one instruction, and the index among them of the one with its opcode.
fn encode(opcode: u8, argument: u32) -> (impl Iterator<Item = Unit> + Clone, usize) {
    let [high @ .., low] = argument.to_be_bytes();
    let high = high.into_iter().skip_while(|&byte| byte == 0);
    let prefixes = high.map(|byte| [opcode::EXTENDED_ARG, byte]);
    let caches = std::iter::repeat_n([0; 2], opcode::cache_count(opcode));
    (prefixes.clone().chain([[opcode, low]]).chain(caches), prefixes.count())
}

impl Units {
    /// The outline in a shim, whose prologue tells the host which variables are in cells.
    pub fn for_shim(body: &Body) -> Self {
        let mut units = Self(Vec::with_capacity(body.instructions.len() + 1 + DIGEST_UNITS));
        units.0.resize(body.instructions.len(), IDLE);
        let has_started = |opcode| matches!(opcode, Opcode::Resume | Opcode::ReturnGenerator);
        let start = body.instructions.iter().position(|one| has_started(one.opcode)).unwrap_or(0);
        for (index, &Instruction { opcode, argument }) in body.instructions.iter().enumerate() {
            match opcode {
                Opcode::MakeCell if index < start => units.mark(index, opcode::MAKE_CELL, argument),
                Opcode::CopyFreeVars if index < start => {
                    units.mark(index, opcode::COPY_FREE_VARS, argument)
                }
                // The host hides a frame until it has passed `RESUME`, but shows a new generator's.
                Opcode::ReturnGenerator => units.mark(index, opcode::RESUME, 0),
                Opcode::Resume => units.mark(index, opcode::RESUME, argument),
                _ => false,
            };
        }
        // All that follows is unreachable, so the host also refuses to set `f_lineno`, which would
        // move a frame from under the VM.
        if let Some(first) = units.0[start..].iter_mut().find(|unit| **unit == IDLE) {
            *first = REFUSAL;
        }
        units.mark_flow(body);
        units.0.push(REFUSAL);
        units.push_digest(body);
        units
    }

    /// The outline in a shim whose frames never pass `RESUME`, so that the host hides them all along.
    pub fn for_hidden_shim(body: &Body) -> Self {
        let mut units = Self(vec![REFUSAL; body.instructions.len()]);
        units.0.extend([[opcode::RESUME, 0], REFUSAL]);
        units
    }

    /// The outline that a `Code` gives as `co_code`, which may be copied into any real code object.
    ///
    /// It loads the variable after the last, whose name is where `dis` shows a notice.
    pub fn for_code(body: &Body, variable_count: usize) -> Self {
        let mut units = Self(vec![IDLE; body.instructions.len()]);
        // A `RESUME` that comes first stays, as pdb takes the line after it for a function's first.
        let is_resume_first = body.instructions[0].opcode == Opcode::Resume;
        units.mark(usize::from(is_resume_first), REFUSAL[0], 0);
        for (index, instruction) in body.instructions.iter().enumerate() {
            if instruction.opcode == Opcode::Resume {
                units.mark(index, opcode::RESUME, instruction.argument);
            }
        }
        units.mark_flow(body);
        units.push_names(body);
        units.push_digest(body);
        units.push(opcode::LOAD_FAST, variable_count as u32);
        units
    }

    /// The indices of the instructions that have inline caches, and of those caches.
    pub fn with_caches(&self) -> impl Iterator<Item = usize> {
        let caches = self.0.iter().map(|&[opcode, _]| opcode::cache_count(opcode)).enumerate();
        caches.filter(|&(_, count)| count > 0).flat_map(|(index, count)| index..=index + count)
    }

    pub fn push(&mut self, opcode: u8, argument: u32) {
        self.0.extend(encode(opcode, argument).0);
    }

    /// Tells tools such as `inspect.getclosurevars` which globals and attributes the code uses.
    pub fn push_names(&mut self, body: &Body) {
        let mut seen = FxHashSet::default();
        for instruction in &body.instructions {
            let name = instruction.name_index().unwrap_or(0);
            let (opcode, argument) = match instruction.opcode {
                Opcode::LoadGlobal => (opcode::LOAD_GLOBAL, name << 1),
                Opcode::LoadAttr => {
                    (opcode::LOAD_ATTR, name << u32::from(version::FLAGS_METHOD_LOADS))
                }
                Opcode::StoreGlobal => (opcode::STORE_GLOBAL, name),
                Opcode::DeleteGlobal => (opcode::DELETE_GLOBAL, name),
                _ => continue,
            };
            if seen.insert((opcode, argument)) {
                self.push(opcode, argument);
            }
        }
    }

    pub fn push_digest(&mut self, body: &Body) {
        let digest = FxBuildHasher.hash_one((&body.instructions, &body.handlers));
        self.0.extend(digest.to_le_bytes().map(|byte| [opcode::NOP, byte]));
    }

    /// Puts an opcode at `index`, if the units that it needs there and around it are idle.
    fn mark(&mut self, index: usize, opcode: u8, argument: u32) -> bool {
        let (units, prefixes) = encode(opcode, argument);
        let first = index.wrapping_sub(prefixes);
        let room = self.0.get_mut(first..first.wrapping_add(units.clone().count()));
        let room = room.filter(|room| room.iter().all(|unit| *unit == IDLE));
        room.map(|room| room.iter_mut().zip(units).for_each(|(place, unit)| *place = unit))
            .is_some()
    }

    /// Goes backwards, so that a store leaves the unit after it to whatever needs that.
    fn mark_flow(&mut self, body: &Body) {
        for (index, &Instruction { opcode, argument }) in body.instructions.iter().enumerate().rev()
        {
            let ahead = (argument as usize).checked_sub(index + 1).map(|ahead| ahead as u32);
            match opcode {
                Opcode::YieldValue => {
                    self.mark(index, opcode::YIELD_VALUE, version::YIELD_HAS_ARGUMENT.into())
                }
                Opcode::StoreSubscr | Opcode::StoreSlice => {
                    self.mark(index, opcode::STORE_SUBSCR, 0)
                        || version::HAS_STORE_SLICE && self.mark(index, opcode::STORE_SLICE, 0)
                }
                // Only the tools of `sys.monitoring` read the rest.
                _ if !version::HAS_MONITORING => false,
                Opcode::ReturnValue | Opcode::ReturnConst => {
                    self.mark(index, opcode::RETURN_VALUE, 0)
                }
                Opcode::RaiseVarargs | Opcode::Reraise => self.mark(index, opcode::RERAISE, 0),
                _ if !opcode.is_jump() || !version::SPLITS_BRANCH_EVENTS => false,
                _ => match (opcode.always_jumps(), ahead) {
                    (true, Some(ahead)) => self.mark(index, opcode::JUMP_FORWARD, ahead),
                    (true, None) => {
                        let back = index as u32 + 1 - argument;
                        self.mark(index, opcode::JUMP_BACKWARD_NO_INTERRUPT, back)
                    }
                    // The jump's own unit holds its cache, since the next may be jumped to.
                    (false, Some(ahead)) => self.mark(index - 1, opcode::POP_JUMP_IF_FALSE, ahead),
                    (false, None) => false,
                },
            };
        }
    }
}
