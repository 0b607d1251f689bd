//! Code being assembled, as blocks that are entered at the top and left at the bottom.
//!
//! A block is a list of [drafts](Draft), and is known by its label.

use std::ops::{Index, IndexMut};

use super::{Label, Setup};
use crate::bytecode::{Invalid, Opcode, Position};
use crate::memory;

/// What a draft asks for: an instruction, or that a protected region opens or closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Directive {
    Plain(Opcode, u32),
    /// Until layout, `JumpForward` stands for a jump in either direction.
    Jump(Opcode, Label),
    Setup(Setup, Label),
    PopBlock,
}

pub const NOP: Directive = Directive::Plain(Opcode::Nop, 0);

/// An instruction in the making, which still names its target and its exception handler by label.
#[derive(Clone, Copy, Debug)]
pub struct Draft {
    pub directive: Directive,
    pub position: Position,
    pub handler: Option<Label>,
}

impl Draft {
    pub fn new(directive: Directive, position: Position) -> Self {
        Self { directive, position, handler: None }
    }

    pub fn is_exit(&self) -> bool {
        matches!(self.directive, Directive::Plain(opcode, _) if opcode.is_exit())
    }

    pub fn ends_block(&self) -> bool {
        self.is_exit() || self.jump_target().is_some()
    }

    pub fn jump_target(&self) -> Option<Label> {
        match self.directive {
            Directive::Jump(_, target) => Some(target),
            _ => None,
        }
    }

    /// The target of a jump, or the handler of a region that opens here.
    pub fn label(&self) -> Option<Label> {
        match self.directive {
            Directive::Jump(_, label) | Directive::Setup(_, label) => Some(label),
            _ => None,
        }
    }
}

/// One value for each block.
pub struct PerBlock<T>(Vec<T>);

impl<T> Index<Label> for PerBlock<T> {
    type Output = T;

    fn index(&self, label: Label) -> &T {
        &self.0[label.0 as usize]
    }
}

impl<T> IndexMut<Label> for PerBlock<T> {
    fn index_mut(&mut self, label: Label) -> &mut T {
        &mut self.0[label.0 as usize]
    }
}

pub struct Graph {
    blocks: PerBlock<Vec<Draft>>,
    /// The blocks that are part of the code. Each falls through to the next.
    pub order: Vec<Label>,
}

impl Index<Label> for Graph {
    type Output = Vec<Draft>;

    fn index(&self, label: Label) -> &Vec<Draft> {
        &self.blocks[label]
    }
}

impl IndexMut<Label> for Graph {
    fn index_mut(&mut self, label: Label) -> &mut Vec<Draft> {
        memory::check();
        &mut self.blocks[label]
    }
}

impl Graph {
    pub fn new() -> Self {
        Self { blocks: PerBlock(vec![Vec::new()]), order: vec![Label(0)] }
    }

    /// Makes an empty block that is not in the order yet.
    pub fn new_block(&mut self) -> Label {
        memory::check();
        self.blocks.0.push(Vec::new());
        Label(self.blocks.0.len() as u32 - 1)
    }

    pub fn per_block<T: Clone>(&self, value: T) -> PerBlock<T> {
        memory::check();
        PerBlock(vec![value; self.blocks.0.len()])
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Draft>> {
        self.blocks.0.iter_mut()
    }

    pub fn drafts_mut(&mut self) -> impl Iterator<Item = &mut Draft> {
        self.blocks_mut().flatten()
    }

    pub fn falls_through(&self, block: Label) -> bool {
        match self[block].last().map(|draft| draft.directive) {
            Some(Directive::Plain(opcode, _) | Directive::Jump(opcode, _)) => {
                opcode.falls_through()
            }
            _ => true,
        }
    }

    pub fn jump_target(&self, block: Label) -> Option<Label> {
        self[block].last()?.jump_target()
    }

    pub fn exits(&self, block: Label) -> bool {
        self[block].last().is_some_and(Draft::is_exit)
    }

    /// The block that each block falls through to, if it does.
    pub fn fall_throughs(&self) -> PerBlock<Option<Label>> {
        let mut next = self.per_block(None);
        for pair in self.order.windows(2).filter(|pair| self.falls_through(pair[0])) {
            next[pair[0]] = Some(pair[1]);
        }
        next
    }

    /// How many ways lead into each block from the entry, by falling through and by `edge`.
    pub fn count_entries(&self, edge: impl Fn(&Draft) -> Option<Label>) -> PerBlock<u32> {
        let next = self.fall_throughs();
        let mut counts = self.per_block(0);
        let mut pending = vec![self.order[0]];
        while let Some(block) = pending.pop() {
            counts[block] += 1;
            if counts[block] == 1 {
                pending.extend(self[block].iter().filter_map(&edge).chain(next[block]));
            }
        }
        counts
    }

    pub fn check_labels(&self) -> Result<(), Invalid> {
        let mut is_bound = self.per_block(false);
        for &block in &self.order {
            if std::mem::replace(&mut is_bound[block], true) {
                return Err(Invalid::new("a label is bound twice"));
            }
        }
        let mut used = self.blocks.0.iter().flatten().filter_map(Draft::label);
        if used.any(|label| !is_bound[label]) {
            return Err(Invalid::new("a label is never bound"));
        }
        Ok(())
    }
}
