//! One instruction, and where control can go after it.

use serde::{Deserialize, Serialize};

use super::{Opcode, Operand};

/// An opcode and its argument. A jump's argument is the index of its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instruction {
    pub opcode: Opcode,
    pub argument: u32,
}

/// An instruction needs `pops` values on the stack, and leaves `pushes` in their place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackEffect {
    pub pops: u32,
    pub pushes: u32,
}

impl StackEffect {
    /// The depth afterwards, or `None` if the stack holds too few values.
    pub fn apply(self, depth: u32) -> Option<u32> {
        depth.checked_sub(self.pops)?.checked_add(self.pushes)
    }
}

impl Instruction {
    /// The distance between instructions in the offsets that Python sees, such as `f_lasti`.
    pub const SIZE: u32 = 2;

    pub const fn new(opcode: Opcode, argument: u32) -> Self {
        Self { opcode, argument }
    }

    pub fn stack_effect(self) -> StackEffect {
        self.opcode.stack_effect(self.argument)
    }

    pub fn jump_target(self) -> Option<u32> {
        self.opcode.is_jump().then_some(self.argument)
    }

    /// The index into the names, for an instruction that has one.
    pub fn name_index(self) -> Option<u32> {
        match self.opcode.operand() {
            Operand::Name => Some(self.argument),
            Operand::Global | Operand::Attribute => Some(self.argument >> 1),
            Operand::SuperAttribute => Some(self.argument >> 2),
            _ => None,
        }
    }
}

impl Opcode {
    pub fn is_jump(self) -> bool {
        self.operand() == Operand::Jump
    }

    pub fn always_jumps(self) -> bool {
        matches!(self, Self::JumpForward | Self::JumpBackward | Self::JumpBackwardNoInterrupt)
    }

    /// Whether the instruction returns or raises.
    pub fn is_exit(self) -> bool {
        matches!(self, Self::ReturnValue | Self::ReturnConst | Self::RaiseVarargs | Self::Reraise)
    }

    /// Whether the next instruction can run after this one.
    pub fn falls_through(self) -> bool {
        !self.always_jumps() && !self.is_exit()
    }
}
