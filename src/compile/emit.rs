//! Short ways to add instructions to the current code object, and to say where they come from.

use super::Compiler;
use crate::bytecode::{Constant, Label, Opcode, Position, Setup};
use crate::syntax::{Name, Span};

/// Longer displays and argument lists are built piece by piece, to keep the stack small.
pub(super) const MOST_STACKED: usize = 30;

pub(super) fn position(span: Span) -> Position {
    Position {
        line: span.line as i32,
        end_line: span.end_line as i32,
        column: span.column as i32,
        end_column: span.end_column as i32,
    }
}

/// The empty span at the start of a line.
pub(super) fn line_start(line: u32) -> Span {
    Span { line, end_line: line, column: 0, end_column: 0 }
}

/// In a chain of attributes over several lines, the operation `whole` is blamed on the line of its
/// attribute's name.
pub(super) fn from_attribute_name(whole: Span, attribute: Span, name: &str) -> Position {
    let mut blamed = position(whole);
    if whole.line != attribute.end_line {
        blamed.line = attribute.end_line as i32;
        blamed.column = attribute.end_column as i32 - name.chars().count() as i32;
        if blamed.column < 0 {
            (blamed.column, blamed.end_column) = (-1, -1);
        }
    }
    blamed
}

pub(super) fn name_tuple<'n>(names: impl IntoIterator<Item = &'n Name>) -> Constant {
    Constant::Tuple(names.into_iter().map(|name| Constant::string(name)).collect())
}

impl Compiler<'_> {
    /// Gives the instructions that follow this span.
    pub(super) fn at(&mut self, span: Span) {
        self.at_position(position(span));
    }

    pub(super) fn at_position(&mut self, position: Position) {
        self.unit.assembler.set_position(position);
    }

    /// The current position, which must be that of some source.
    pub(super) fn span(&self) -> Span {
        let Position { line, end_line, column, end_column } = self.unit.assembler.position();
        let [line, end_line, column, end_column] =
            [line, end_line, column, end_column].map(i32::unsigned_abs);
        Span { line, end_line, column, end_column }
    }

    /// Marks the instructions that follow as belonging to no source of their own.
    pub(super) fn at_nothing(&mut self) {
        self.at_position(Position::NONE);
    }

    /// Moves to a span on hosts that blame operands. The others stay where they were, which is
    /// on the construct around it or on the last comparison tested.
    pub(super) fn at_operand(&mut self, span: Span) {
        if self.version.blames_operands() {
            self.at(span);
        }
    }

    /// Moves to what the host blames when `whole` fails to iterate over `iterable`.
    pub(super) fn at_iterable(&mut self, iterable: Span, whole: Span) {
        self.at_operand(if self.version.blames_iterables() { iterable } else { whole });
    }

    /// Generates code at a position, and then goes back to the current one.
    pub(super) fn visiting<T>(&mut self, at: Position, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.unit.assembler.position();
        self.at_position(at);
        let result = generate(self);
        self.at_position(outer);
        result
    }

    /// Shows tools a line on which the host does something that is needless here.
    pub(super) fn pass_through(&mut self, at: Position) {
        self.visiting(at, |this| this.op(Opcode::Nop));
    }

    /// Adds an instruction that takes no argument.
    pub(super) fn op(&mut self, opcode: Opcode) {
        self.unit.assembler.emit(opcode, 0);
    }

    pub(super) fn emit(&mut self, opcode: Opcode, argument: impl Into<u32>) {
        self.unit.assembler.emit(opcode, argument.into());
    }

    /// Adds an instruction whose argument is a count or a depth.
    pub(super) fn counted(&mut self, opcode: Opcode, count: usize) {
        self.unit.assembler.emit(opcode, count as u32);
    }

    pub(super) fn copy(&mut self, depth: usize) {
        self.counted(Opcode::Copy, depth);
    }

    pub(super) fn swap(&mut self, depth: usize) {
        self.counted(Opcode::Swap, depth);
    }

    pub(super) fn load(&mut self, constant: Constant) {
        self.unit.assembler.load_constant(constant);
    }

    pub(super) fn load_number(&mut self, number: usize) {
        self.load(Constant::Int(number as i64));
    }

    /// The index of a name in `co_names`, after mangling.
    pub(super) fn name_index(&mut self, name: &Name) -> u32 {
        self.unit.names.insert_full(self.unit.scope.mangle(name)).0 as u32
    }

    /// Adds an instruction whose argument is a plain index into `co_names`.
    pub(super) fn named(&mut self, opcode: Opcode, name: &Name) {
        let index = self.name_index(name);
        self.emit(opcode, index);
    }

    pub(super) fn labels<const COUNT: usize>(&mut self) -> [Label; COUNT] {
        std::array::from_fn(|_| self.label())
    }

    pub(super) fn label(&mut self) -> Label {
        self.unit.assembler.new_label()
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.unit.assembler.bind(label);
    }

    pub(super) fn jump(&mut self, target: Label) {
        self.unit.assembler.jump(target);
    }

    /// A jump that only joins pieces of code, and so must not count as reaching a line.
    pub(super) fn jump_silently(&mut self, target: Label) {
        self.visiting(Position::NONE, |this| this.jump(target));
    }

    pub(super) fn branch(&mut self, opcode: Opcode, target: Label) {
        self.unit.assembler.emit_jump(opcode, target);
    }

    /// Pops a value, and jumps if its truth is as given.
    pub(super) fn branch_on(&mut self, truth: bool, target: Label) {
        self.branch(if truth { Opcode::PopJumpIfTrue } else { Opcode::PopJumpIfFalse }, target);
    }

    pub(super) fn protect(&mut self, kind: Setup, handler: Label) {
        self.unit.assembler.setup(kind, handler);
    }

    pub(super) fn unprotect(&mut self) {
        self.unit.assembler.pop_block();
    }
}
