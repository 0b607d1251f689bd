//! Collects a code generator's instructions and turns them into a finished [`Body`].
//!
//! Until then each is a [draft](Draft) in a block of the [`Graph`], which the other files rework.

mod constants;
mod flow;
mod graph;
mod handlers;
mod layout;
mod lines;
mod peephole;

use super::{Body, Constant, Instruction, Invalid, Opcode, Operand, Position};
use crate::memory;
use constants::Pool;
use graph::{Directive, Draft, Graph};

/// The most that one pass of `finish` allocates for an instruction.
const BYTES_PER_STEP: usize = 64;

/// A point in the code, which can be jumped to before it is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

/// The ways to open a protected region. They differ in the stack that the handler starts with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    /// `SETUP_FINALLY`: the stack as it is now, then the exception.
    Finally,
    /// `SETUP_CLEANUP`: the stack as it is now, the raising instruction's index, the exception.
    Cleanup,
    /// `SETUP_WITH`: as `Cleanup`, without the value that is now on top.
    With,
}

/// What the host's own assembler does that signals or tools can see, and that differs by version.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// The jump from the end of a handler to the code after it lets in signals.
    pub rejoining_polls: bool,
    /// A conditional jump to a jump is on that jump's line, even when it is not taken.
    pub branches_take_lines: bool,
    /// A jump back that has no line is copied as an exit is, so that a signal finds it on a line.
    pub copies_loop_ends: bool,
}

/// A finished body, and the constants that it refers to.
#[derive(Debug)]
pub struct Assembled {
    pub body: Body,
    pub constants: Vec<Constant>,
}

/// Builds one code object's body. Each instruction takes the position that was last set.
pub struct Assembler {
    graph: Graph,
    constants: Pool,
    position: Position,
}

impl Default for Assembler {
    fn default() -> Self {
        Self::new()
    }
}

impl Assembler {
    pub fn new() -> Self {
        Self { graph: Graph::new(), constants: Pool::default(), position: Position::NONE }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    /// With [`Position::NONE`], instructions take the position of whatever runs before them.
    pub fn set_position(&mut self, position: Position) {
        self.position = position;
    }

    /// The index of a constant, which is added if it is new.
    ///
    /// `finish` drops the unused ones, except the first, which may be a docstring.
    pub fn add_constant(&mut self, constant: Constant) -> u32 {
        memory::check();
        self.constants.add(constant)
    }

    pub fn new_label(&mut self) -> Label {
        self.graph.new_block()
    }

    /// Puts `label` at the next instruction.
    pub fn bind(&mut self, label: Label) {
        self.graph.order.push(label);
    }

    /// Adds an instruction that is not a jump. Its argument is 0 if it takes none.
    pub fn emit(&mut self, opcode: Opcode, argument: u32) {
        debug_assert!(!opcode.is_jump(), "{opcode:?} needs a label");
        self.push(Directive::Plain(opcode, argument));
    }

    pub fn load_constant(&mut self, constant: Constant) {
        let index = self.add_constant(constant);
        self.emit(Opcode::LoadConst, index);
    }

    /// `JUMP`: an unconditional jump in either direction.
    pub fn jump(&mut self, target: Label) {
        self.emit_jump(Opcode::JumpForward, target);
    }

    /// Adds any instruction whose operand is a jump. `finish` corrects the direction.
    pub fn emit_jump(&mut self, opcode: Opcode, target: Label) {
        debug_assert!(opcode.is_jump(), "{opcode:?} takes no label");
        let opcode = if opcode == Opcode::JumpBackward { Opcode::JumpForward } else { opcode };
        self.push(Directive::Jump(opcode, target));
    }

    /// Sends exceptions to `handler`, along every path from here to a `pop_block`.
    pub fn setup(&mut self, kind: Setup, handler: Label) {
        self.push(Directive::Setup(kind, handler));
    }

    /// `POP_BLOCK`: closes the innermost protected region.
    pub fn pop_block(&mut self) {
        self.push(Directive::PopBlock);
    }

    /// Rewrites the operand of each instruction so far that names a variable, for a generator that
    /// learns the order of the slots only at the end.
    pub fn renumber_variables(&mut self, mut renumber: impl FnMut(Instruction) -> u32) {
        for draft in self.graph.drafts_mut() {
            if let Directive::Plain(opcode, argument) = &mut draft.directive
                && matches!(opcode.operand(), Operand::Local | Operand::Cell)
            {
                *argument = renumber(Instruction::new(*opcode, *argument));
            }
        }
    }

    /// Puts instructions that are not jumps before all others, such as those that make cells.
    pub fn prepend(&mut self, prefix: impl IntoIterator<Item = (Instruction, Position)>) {
        let drafts = prefix.into_iter().map(|(Instruction { opcode, argument }, position)| {
            Draft::new(Directive::Plain(opcode, argument), position)
        });
        let entry = self.graph.order[0];
        self.graph[entry].splice(0..0, drafts);
    }

    /// Tidies and lays out the code. An error means that the code generator is at fault.
    pub fn finish(
        self,
        parameter_count: u32,
        variable_count: u32,
        habits: Habits,
    ) -> Result<Assembled, Invalid> {
        let Self { mut graph, mut constants, .. } = self;
        memory::expect(graph.blocks_mut().map(|block| block.len()).sum::<usize>() * BYTES_PER_STEP);
        graph.check_labels()?;
        graph.drop_empty_blocks();
        graph.assign_handlers()?;

        graph.inline_small_exits();
        graph.simplify_instructions(&mut constants);
        graph.thread_jumps();
        if habits.branches_take_lines {
            graph.give_branches_their_targets_lines();
        }
        graph.drop_needless_nops();
        graph.inline_small_exits();
        graph.drop_unreachable_blocks();
        graph.drop_needless_nops();
        graph.move_handlers_to_end(habits.rejoining_polls);
        graph.drop_jumps_to_next();

        graph.duplicate_exits_without_line(habits.copies_loop_ends);
        graph.propagate_positions();
        let entries = graph.take_setups()?;
        graph.drop_needless_nops();
        graph.reverse_backward_branches();

        let mut body = graph.lay_out(&entries);
        body.stack_size = body.stack_depths()?.into_iter().flatten().max().unwrap_or(0);
        body.mark_unbound_loads(parameter_count, variable_count);
        let constants = constants.into_used(&mut body.instructions);
        Ok(Assembled { body, constants })
    }

    fn push(&mut self, directive: Directive) {
        memory::check();
        let mut current = self.graph.order[self.graph.order.len() - 1];
        if self.graph[current].last().is_some_and(Draft::ends_block) {
            current = self.new_label();
            self.bind(current);
        }
        self.graph[current].push(Draft::new(directive, self.position));
    }
}
