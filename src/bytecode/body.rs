//! The instructions of one code object, with their source positions and exception handlers.

use serde::{Deserialize, Serialize};

use super::Instruction;

/// A span of source. Lines count from 1, columns are UTF-8 offsets from 0, and -1 means unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Position {
    /// For an instruction that no source asked for.
    pub const NONE: Self = Self { line: -1, end_line: -1, column: -1, end_column: -1 };

    pub const fn has_line(self) -> bool {
        self.line >= 0
    }
}

/// Where an exception raised by the instructions `start..end` goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ExceptionHandler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// The stack is cut to this depth before the exception is pushed.
    pub depth: u32,
    /// Whether the index of the instruction that raised is pushed below the exception.
    pub push_lasti: bool,
}

impl ExceptionHandler {
    /// The depth of the stack when the target starts.
    pub fn entry_depth(&self) -> u32 {
        self.depth.saturating_add(1 + u32::from(self.push_lasti))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    pub instructions: Vec<Instruction>,
    /// One for each instruction.
    pub positions: Vec<Position>,
    /// In order, and not overlapping.
    pub handlers: Vec<ExceptionHandler>,
    pub stack_size: u32,
}

impl Body {
    /// The handler for an exception raised by the instruction at `index`.
    pub fn handler_at(&self, index: u32) -> Option<&ExceptionHandler> {
        let candidate = self.handlers.partition_point(|handler| handler.end <= index);
        self.handlers.get(candidate).filter(|handler| handler.start <= index)
    }
}
