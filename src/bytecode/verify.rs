//! Checks that a body is well formed, and works out the depth of the stack at each instruction.
//!
//! The checks cover indices, depths and control flow. They do not cover the types of the values on
//! the stack, so they do not make bytecode from an untrusted source safe to run.

use std::fmt;

use super::flags::{make_function, variable};
use super::{
    BinaryOperator, Body, CommonConstant, Comparison, Instruction, Intrinsic1, Intrinsic2, Opcode,
    Operand,
};

/// Why a body cannot be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalid {
    pub reason: &'static str,
    /// The index of the instruction at fault, if it is one instruction.
    pub index: Option<u32>,
}

impl Invalid {
    pub(super) fn new(reason: &'static str) -> Self {
        Self { reason, index: None }
    }

    fn at(index: u32, reason: &'static str) -> Self {
        Self { reason, index: Some(index) }
    }
}

impl fmt::Display for Invalid {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "invalid bytecode: {}", self.reason)?;
        match self.index {
            Some(index) => write!(formatter, " at offset {}", index * Instruction::SIZE),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Invalid {}

/// What a body's operands index into.
#[derive(Clone, Copy, Debug)]
pub struct Tables<'a> {
    pub constant_count: usize,
    pub name_count: usize,
    pub variable_kinds: &'a [u8],
}

impl Body {
    /// The depth of the stack before each instruction, or `None` where nothing leads to it.
    pub fn stack_depths(&self) -> Result<Vec<Option<u32>>, Invalid> {
        let mut depths = vec![None; self.instructions.len()];
        let (mut next, mut pending) = (Some((0, 0)), Vec::new());
        while let Some((index, depth)) = next.take().or_else(|| pending.pop()) {
            let fault = |reason| Invalid::at(index, reason);
            let known = depths.get_mut(index as usize).ok_or(fault("control runs past the end"))?;
            match known.replace(depth) {
                Some(before) if before == depth => continue,
                Some(_) => return Err(fault("paths meet with different stack depths")),
                None => {}
            }
            let instruction = self.instructions[index as usize];
            let after = instruction.stack_effect().apply(depth).ok_or(fault("stack underflow"))?;
            if let Some(handler) = self.handler_at(index) {
                if depth < handler.depth {
                    return Err(fault("the stack is shallower than its handler expects"));
                }
                let entry = (handler.target, handler.entry_depth());
                if pending.last() != Some(&entry) {
                    pending.push(entry);
                }
            }
            pending.extend(instruction.jump_target().map(|target| (target, after)));
            next = instruction.opcode.falls_through().then_some((index + 1, after));
        }
        Ok(depths)
    }

    pub fn verify(&self, tables: Tables<'_>) -> Result<(), Invalid> {
        if self.positions.len() != self.instructions.len() {
            return Err(Invalid::new("positions and instructions differ in number"));
        }
        self.verify_handlers()?;
        for (index, &instruction) in (0..).zip(&self.instructions) {
            if !operand_fits(instruction, tables) {
                return Err(Invalid::at(index, "argument out of range"));
            }
            if !self.leads_somewhere_valid(index, instruction) {
                return Err(Invalid::at(index, "control goes to the wrong instruction"));
            }
        }
        if self.stack_depths()?.into_iter().flatten().any(|depth| depth > self.stack_size) {
            return Err(Invalid::new("the stack outgrows its stated size"));
        }
        Ok(())
    }

    fn verify_handlers(&self) -> Result<(), Invalid> {
        let length = self.instructions.len();
        let mut covered = 0;
        for handler in &self.handlers {
            let ordered = covered <= handler.start && handler.start < handler.end;
            if !ordered || handler.end as usize > length || handler.target as usize >= length {
                return Err(Invalid::new("a handler is out of order or out of range"));
            }
            covered = handler.end;
        }
        Ok(())
    }

    fn leads_somewhere_valid(&self, index: u32, instruction: Instruction) -> bool {
        let opcode_at = |index: u32| self.instructions.get(index as usize).map(|at| at.opcode);
        let target = instruction.argument;
        match instruction.opcode {
            Opcode::KwNames => opcode_at(index + 1) == Some(Opcode::Call),
            Opcode::ForIter => target > index && opcode_at(target) == Some(Opcode::EndFor),
            Opcode::JumpBackward | Opcode::JumpBackwardNoInterrupt => target <= index,
            opcode if opcode.is_jump() => target > index && opcode_at(target).is_some(),
            _ => true,
        }
    }
}

fn operand_fits(instruction: Instruction, tables: Tables<'_>) -> bool {
    let Instruction { opcode, argument } = instruction;
    let kind = tables.variable_kinds.get(argument as usize);
    match opcode.operand() {
        Operand::None => argument == 0,
        Operand::Number => number_fits(instruction, tables),
        Operand::Depth => argument >= 1,
        Operand::Constant => (argument as usize) < tables.constant_count,
        Operand::Name | Operand::Global | Operand::Attribute | Operand::SuperAttribute => {
            instruction.name_index().is_some_and(|name| (name as usize) < tables.name_count)
        }
        Operand::Local => kind.is_some(),
        Operand::Cell => kind.is_some_and(|kind| kind & (variable::CELL | variable::FREE) != 0),
        Operand::Jump => true,
        Operand::BinaryOperator => BinaryOperator::from_argument(argument).is_some(),
        Operand::Comparison => Comparison::from_argument(argument).is_some(),
        Operand::Intrinsic1 => Intrinsic1::from_argument(argument).is_some(),
        Operand::Intrinsic2 => Intrinsic2::from_argument(argument).is_some(),
        Operand::CommonConstant => CommonConstant::from_argument(argument).is_some(),
        Operand::FunctionFlags => argument <= make_function::ALL,
        Operand::Format => argument < 8,
        Operand::Interpolation => argument < 16,
    }
}

fn number_fits(Instruction { opcode, argument }: Instruction, tables: Tables<'_>) -> bool {
    match opcode {
        Opcode::IsOp | Opcode::ContainsOp | Opcode::CallFunctionEx => argument <= 1,
        Opcode::RaiseVarargs | Opcode::Reraise | Opcode::GetAwaitable => argument <= 2,
        Opcode::BuildSlice => matches!(argument, 2 | 3),
        Opcode::CopyFreeVars => {
            let free = tables.variable_kinds.iter().filter(|&kind| kind & variable::FREE != 0);
            free.count() == argument as usize
        }
        _ => true,
    }
}
