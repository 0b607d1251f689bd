//! Lowering operators and comparisons, fused with a constant int before them or a jump after them.

use super::{LATER, Lowering};
use crate::bytecode::{BinaryOperator, Comparison, Instruction, Opcode};
use crate::vm::fast::{KnownInt, Test, UnaryOperator};
use crate::vm::program::{Action, Binary};

fn binary_operator(argument: u32) -> BinaryOperator {
    BinaryOperator::from_argument(argument).expect("the operator was checked")
}

fn divides(operator: u32) -> bool {
    binary_operator(operator).inplace() == BinaryOperator::InplaceTrueDivide
}

fn test(comparison: u32, wanted: bool) -> Test {
    Test::new(Comparison::from_argument(comparison).expect("the comparison was checked"), wanted)
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, operator: UnaryOperator) {
        self.apply(|to, [value]| Action::Unary { operator, to, value });
    }

    pub(super) fn binary(&mut self, argument: u32) {
        use BinaryOperator::*;
        let operator = binary_operator(argument);
        let action = |operands| match operator.inplace() {
            InplaceAdd => Action::Add { operands },
            InplaceSubtract => Action::Subtract { operands },
            InplaceMultiply => Action::Multiply { operands },
            InplaceTrueDivide => Action::TrueDivide { operands },
            InplaceFloorDivide => Action::FloorDivide { operands },
            InplaceRemainder => Action::Remainder { operands },
            _ => Action::Binary { operands },
        };
        self.apply(|to, [left, right]| action(Binary { operator, to, left, right }));
    }

    /// Lowers the next instruction with this constant built in, if it is one that can be.
    pub(super) fn with_known_int(&mut self, index: u32) -> bool {
        use Opcode::*;
        let Some(right) = KnownInt::new(self.constant(index), index) else { return false };
        match *self.upcoming() {
            [Instruction { opcode: BinaryOp, argument }, ..] if !divides(argument) => {
                self.skip(1);
                self.binary_with_int(argument, right);
            }
            [Instruction { opcode: BinarySubscr, .. }, ..] => {
                self.skip(1);
                self.apply(|to, [container]| Action::LoadItemAt { to, container, key: right });
            }
            [
                Instruction { opcode: CompareOp, argument },
                Instruction { opcode: jump @ (PopJumpIfTrue | PopJumpIfFalse), argument: target },
                ..,
            ] => {
                self.skip(1);
                self.remaining.start += 1;
                let (test, left) = (test(argument, jump == PopJumpIfTrue), self.pop());
                self.emit_jump(
                    Action::JumpIfCompareInt { test, left, right, target: LATER },
                    target,
                );
            }
            _ => return false,
        }
        true
    }

    fn binary_with_int(&mut self, argument: u32, right: KnownInt) {
        use BinaryOperator::*;
        let operator = binary_operator(argument);
        let action = |operands| match operator.inplace() {
            InplaceAdd => Action::AddInt { operands },
            InplaceSubtract => Action::SubtractInt { operands },
            InplaceMultiply => Action::MultiplyInt { operands },
            InplaceFloorDivide => Action::FloorDivideInt { operands },
            InplaceRemainder => Action::RemainderInt { operands },
            _ => Action::BinaryInt { operands },
        };
        self.apply(|to, [left]| action(Binary { operator, to, left, right }));
    }

    /// Takes a conditional jump that comes straight after a test: when it jumps, and where to.
    fn absorb_branch(&mut self) -> Option<(bool, u32)> {
        let &Instruction { opcode, argument } = self.upcoming().first()?;
        matches!(opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfFalse).then(|| {
            self.remaining.start += 1;
            (opcode == Opcode::PopJumpIfTrue, argument)
        })
    }

    pub(super) fn compare(&mut self, argument: u32) {
        let Some((when, target)) = self.absorb_branch() else {
            let test = test(argument, true);
            return self.apply(|to, [left, right]| Action::Compare { test, to, left, right });
        };
        let (test, [left, right]) = (test(argument, when), self.pop_array());
        self.emit_jump(Action::JumpIfCompare { test, left, right, target: LATER }, target);
    }

    pub(super) fn contains(&mut self, negate: bool) {
        let Some((when, target)) = self.absorb_branch() else {
            return self.apply(|to, [item, container]| Action::Contains {
                negate,
                to,
                item,
                container,
            });
        };
        let (when, [item, container]) = (when != negate, self.pop_array());
        self.emit_jump(Action::JumpIfContains { when, item, container, target: LATER }, target);
    }

    pub(super) fn is(&mut self, negate: bool) {
        let Some((when, target)) = self.absorb_branch() else {
            return self.apply(|to, [left, right]| Action::Is { negate, to, left, right });
        };
        let (when, [left, right]) = (when != negate, self.pop_array());
        self.emit_jump(Action::JumpIfIs { when, left, right, target: LATER }, target);
    }
}
