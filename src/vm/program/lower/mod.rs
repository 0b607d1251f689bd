//! Lowering: from stack bytecode to operations, a block at a time.
//!
//! Place *i* of the value stack is the register after the variables and *i* others. Between blocks
//! every value is in its place. Within one, loads of variables and constants are put off so that
//! they become operands, and a store that follows a result becomes its destination. To *settle* a
//! value is to make its load after all.

mod calls;
mod instructions;
mod loans;
mod objects;
mod operands;
mod operators;
mod primitives;
mod reports;
mod suspension;
mod variables;

use std::ops::Range;

use super::stack_map::{DeferredLoad, StackMap};
use super::{Action, Edge, Form, NO_START, Operation, Program, Target};
use crate::bytecode::flags::code as flag;
use crate::bytecode::{Body, Instruction, Opcode};
use crate::cpython::{Fallible, Object, Shim, Str};
use crate::runtime::{Code, Source};
use crate::vm::handlers::functions;

/// More loads than this are not put off at once, which keeps the map of the stack small.
const MOST_DEFERRED: usize = 16;

/// Stands for a target until all of them are known.
const LATER: Target = Target::NEXT;

pub fn lower(code: &Code, form: Form) -> Fallible<Program> {
    let body = &*code.parts.body;
    let depths = code.stack_depths()?;
    let mut lowering = Lowering {
        code,
        body,
        shim: code.shim()?,
        depths,
        loans: loans::find(body, depths),
        is_generator: body.instructions.iter().any(|one| one.opcode == Opcode::ReturnGenerator),
        takes_steps: !code.has_flag(flag::UNCOUNTED),
        form,
        operations: Vec::with_capacity(body.instructions.len()),
        starts: vec![NO_START; body.instructions.len()],
        map: StackMap::for_instructions(body.instructions.len()),
        jumps: Vec::new(),
        detours: Vec::new(),
        stack: Vec::with_capacity(MOST_DEFERRED),
        settled: 0,
        current: 0,
        remaining: 0..0,
    };
    if !code.has_flag(flag::OPTIMIZED) {
        lowering.default_namespace();
    }
    if code.is_understudy() {
        lowering.change_depth(functions::give_level_back);
    }
    let blocks = lowering.blocks();
    let mut steps = Vec::new();
    match form {
        Form::Plain | Form::Watched | Form::Hot => {
            blocks.into_iter().for_each(|block| lowering.block(block))
        }
        Form::Metered => steps = lowering.metered(&blocks),
        Form::Stepwise => blocks.into_iter().flatten().for_each(|index| lowering.single(index)),
    }
    lowering.add_detours();
    Ok(lowering.finish(steps))
}

struct Lowering<'a> {
    code: &'a Code,
    body: &'a Body,
    shim: &'a Shim,
    depths: &'a [Option<u32>],
    loans: loans::Loans,
    is_generator: bool,
    takes_steps: bool,
    form: Form,
    operations: Vec<Operation>,
    starts: Vec<u32>,
    map: StackMap,
    /// Each jump's operation, and the instruction that it goes to.
    jumps: Vec<(usize, u32)>,
    /// Each jump's operation that goes by way of an `Arrive`, and the two ends of its edge.
    detours: Vec<(usize, u32, u32)>,
    /// Where each value of the stack really is.
    stack: Vec<Source>,
    /// So many values at the bottom of the stack are known to be in their places.
    settled: usize,
    /// The instruction that new operations stand for.
    current: u32,
    /// The rest of its block.
    remaining: Range<u32>,
}

impl Lowering<'_> {
    /// The runs of reachable instructions that control only enters at the top.
    fn blocks(&self) -> Vec<Range<u32>> {
        let instructions = &self.body.instructions;
        let mut opens = vec![false; instructions.len() + 1];
        for handler in &self.body.handlers {
            opens[handler.target as usize] = true;
        }
        for (index, instruction) in instructions.iter().enumerate() {
            if let Some(target) = instruction.jump_target() {
                opens[target as usize] = true;
            }
            opens[index + 1] |= !instruction.opcode.falls_through()
                || self.form == Form::Metered && may_leave_block(instruction.opcode)
                || self.form == Form::Watched && self.ends_watched_block(index as u32);
        }
        opens[instructions.len()] = true;
        let ends = (1..opens.len() as u32).filter(|&index| opens[index as usize]);
        let blocks = ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end));
        blocks.filter(|block| self.depths[block.start as usize].is_some()).collect()
    }

    /// Lowers each block twice: whole and paid for in advance, then one instruction at a time.
    fn metered(&mut self, blocks: &[Range<u32>]) -> Vec<(u32, u32)> {
        let mut charges = Vec::new();
        for block in blocks {
            self.start_stack(self.depths[block.start as usize].unwrap_or(0));
            self.current = block.start;
            self.note_boundary(true);
            charges.push(self.operations.len());
            if self.takes_steps {
                self.emit(Action::Charge { steps: block.len() as u32, target: LATER });
            }
            self.block(block.clone());
        }
        let mut steps = vec![(0, 0); self.body.instructions.len()];
        for (block, charge) in blocks.iter().zip(charges) {
            if self.takes_steps {
                let copy = Target::between(charge, self.operations.len());
                self.operations[charge].action.set_target(copy);
            }
            for index in block.clone() {
                let first = self.operations.len() as u32;
                steps[index as usize] = match self.takes_steps {
                    true => (first + 1, block.end - index - 1),
                    false => (first, 0),
                };
                self.single(index);
            }
            self.starts[block.start as usize] = charge as u32;
            if self.instruction_at(block.end - 1).opcode.falls_through() {
                self.emit_jump(Action::Jump { target: LATER }, block.end);
            }
        }
        steps
    }

    /// One instruction on its own, with every value in its place before and after.
    fn single(&mut self, index: u32) {
        self.start_stack(self.depths[index as usize].unwrap_or(0));
        self.current = index;
        self.note_boundary(true);
        if self.takes_steps {
            self.emit(Action::Step {});
        }
        self.remaining = index + 1..index + 1;
        if self.form == Form::Stepwise {
            self.report_instruction();
        }
        self.instruction(self.instruction_at(index));
        self.end_block();
    }

    fn block(&mut self, block: Range<u32>) {
        self.start_stack(self.depths[block.start as usize].unwrap_or(0));
        self.remaining = block.clone();
        while let Some(index) = self.remaining.next() {
            self.current = index;
            if self.form != Form::Metered {
                self.note_boundary(index == block.start);
            }
            if let Some(handler) = self.body.handler_at(index) {
                self.settle_below(handler.depth as usize);
            }
            if self.stack.len() - self.settled >= MOST_DEFERRED {
                self.settle();
            }
            self.instruction(self.instruction_at(index));
        }
        self.end_block();
    }

    fn end_block(&mut self) {
        self.settle();
        self.report_falling_through();
    }

    /// Writes down that a frame can arrive at the current instruction, or leave for another form.
    #[inline(always)]
    fn note_boundary(&mut self, opens_block: bool) {
        let (operation, bottom) = (self.operations.len() as u32, self.place(0));
        self.starts[self.current as usize] = operation;
        let values = (self.settled as u32..).zip(&self.stack[self.settled..]);
        let deferred = values.filter(|(_, source)| !source.is_temporary());
        let loads = deferred.map(|(below, source)| DeferredLoad {
            place: bottom.plus(below),
            from: source.register(),
        });
        self.map.note(operation, self.current, opens_block, loads);
    }

    fn finish(mut self, steps: Vec<(u32, u32)>) -> Program {
        for (jump, instruction) in self.jumps {
            let target = Target::between(jump, self.starts[instruction as usize] as usize);
            self.operations[jump].action.set_target(target);
        }
        Program {
            form: self.form,
            map: self.map,
            operations: self.operations.into(),
            starts: self.starts.into(),
            steps: steps.into(),
        }
    }

    fn instruction_at(&self, index: u32) -> Instruction {
        self.body.instructions[index as usize]
    }

    fn constant(&self, index: u32) -> &'static Object {
        // SAFETY: the code owns both its constants and its operations.
        unsafe { &*std::ptr::from_ref(self.code.constant(index)) }
    }

    fn name(&self, index: u32) -> &'static Str {
        // SAFETY: the code owns both its names and its operations.
        unsafe { &*std::ptr::from_ref(self.code.name_at(index)) }
    }

    /// The instructions of this block that are still to be lowered.
    fn upcoming(&self) -> &[Instruction] {
        &self.body.instructions[self.remaining.start as usize..self.remaining.end as usize]
    }

    /// Takes the next instruction that does anything, if it is `opcode`, and gives its argument.
    fn absorb(&mut self, opcode: Opcode) -> Option<u32> {
        self.absorb_if(opcode, |_| true)
    }

    /// The same, if its argument suits too.
    fn absorb_if(&mut self, opcode: Opcode, suits: impl Fn(u32) -> bool) -> Option<u32> {
        let is_idle = |one: &Instruction| {
            one.opcode == Opcode::Nop || one.opcode == Opcode::Resume && self.form == Form::Plain
        };
        let (skipped, &next) = self.upcoming().iter().enumerate().find(|(_, one)| !is_idle(one))?;
        (next.opcode == opcode && suits(next.argument)).then(|| {
            self.remaining.start += skipped as u32 + 1;
            next.argument
        })
    }

    /// Makes the `count`th of the upcoming instructions the current one.
    fn skip(&mut self, count: u32) {
        self.remaining.start += count;
        self.current = self.remaining.start - 1;
    }

    fn emit(&mut self, action: Action) {
        self.operations.push(Operation { action, position: self.shim.unit(self.current) });
    }

    fn emit_jump(&mut self, action: Action, instruction: u32) {
        self.settle();
        let (operation, from) = (self.operations.len(), self.remaining.end - 1);
        if self.form.reports() && !Edge::between(self.body, from, instruction).is_silent() {
            self.detours.push((operation, from, instruction));
        } else {
            self.jumps.push((operation, instruction));
        }
        self.emit(action);
    }
}

/// Whether other instructions, of this frame or another, may run before the next one in line.
fn may_leave_block(opcode: Opcode) -> bool {
    use Opcode::{Call, CallFunctionEx, ImportName};
    opcode.is_jump() || suspends(opcode) || matches!(opcode, Call | CallFunctionEx | ImportName)
}

fn suspends(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::YieldValue | Opcode::ReturnGenerator)
}
