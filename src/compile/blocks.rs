//! `return`, `break` and `continue`, which must first leave each construct that they are inside.

use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Constant, Label};
use crate::syntax::{Expr, Name, Span, Stmt};

/// A construct that is open around the code being generated.
#[derive(Clone, Copy)]
pub(super) enum Block<'a> {
    Loop {
        start: Label,
        end: Label,
        has_iterator: bool,
    },
    /// The body of a `try` with handlers.
    Guarded,
    /// The body of a `try`, with the `finally` block that leaving it runs.
    BeforeFinally(&'a [Stmt]),
    /// A `finally` block that runs for an exception.
    Finally,
    /// A `finally` block that runs while the value of a `return` waits on the stack.
    PendingReturn,
    /// The chain of `except` clauses.
    Clauses,
    /// The chain of `except*` clauses, which no jump may leave.
    GroupClauses,
    /// The body of one clause, with the name that it binds.
    Clause(Option<&'a Name>),
    With {
        is_async: bool,
        span: Span,
    },
    /// Needs nothing to leave it, but counts towards the limit on nesting.
    Implicit,
}

impl Block<'_> {
    pub fn is_part_of_try(&self) -> bool {
        !matches!(
            self,
            Self::Loop { .. } | Self::With { .. } | Self::PendingReturn | Self::Implicit
        )
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn in_block(
        &mut self,
        block: Block<'a>,
        span: Span,
        generate: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        if self.unit.blocks.len() >= self.version.most_nested_blocks() {
            return refuse("too many statically nested blocks", span);
        }
        self.unit.blocks.push(block);
        generate(self)?;
        self.unit.blocks.pop();
        Ok(())
    }

    pub(super) fn return_statement(&mut self, value: Option<&Expr>, span: Span) -> Outcome {
        let scope = self.unit.scope;
        if !scope.kind.is_function_like() {
            return refuse("'return' outside function", span);
        }
        if value.is_some() && scope.is_coroutine && scope.is_generator {
            return refuse("'return' with value in async generator", span);
        }
        // A constant is loaded last, so that it need not be kept on top while blocks are left.
        let constant = value.map_or(Some(Constant::None), |value| self.written_constant(value));
        let on_same_line = value.filter(|value| value.span.line == span.line);
        match value {
            Some(value) if constant.is_none() => self.expression(value)?,
            Some(value) if on_same_line.is_none() => {
                self.at(value.span);
                self.op(Nop);
                self.at(span);
            }
            _ => self.at(on_same_line.map_or(span, |value| value.span)),
        }
        if constant.is_some() || on_same_line.is_none() {
            self.op(Nop);
        }
        let blamed = on_same_line.filter(|_| constant.is_some()).map_or(span, |value| value.span);
        self.leave_blocks(0, constant.is_none(), blamed)?;
        if let Some(constant) = constant {
            self.load(constant);
        }
        self.op(ReturnValue);
        Ok(())
    }

    pub(super) fn break_statement(&mut self, span: Span) -> Outcome {
        match self.leave_to_loop(span)? {
            Some(block @ Block::Loop { end, .. }) => {
                self.leave(block, false, span)?;
                self.jump(end);
                Ok(())
            }
            _ => refuse("'break' outside loop", span),
        }
    }

    pub(super) fn continue_statement(&mut self, span: Span) -> Outcome {
        let Some(Block::Loop { start, .. }) = self.leave_to_loop(span)? else {
            return refuse("'continue' not properly in loop", span);
        };
        self.jump(start);
        Ok(())
    }

    /// Leaves the blocks inside the innermost loop, and returns that loop.
    fn leave_to_loop(&mut self, span: Span) -> Outcome<Option<Block<'a>>> {
        let index = self.unit.blocks.iter().rposition(|block| matches!(block, Block::Loop { .. }));
        self.op(Nop);
        self.leave_blocks(index.map_or(0, |index| index + 1), false, span)?;
        Ok(index.map(|index| self.unit.blocks[index]))
    }

    /// Leaves all but the outermost `kept` blocks, keeping a value on top if there is one.
    fn leave_blocks(&mut self, kept: usize, has_value: bool, span: Span) -> Outcome {
        // A `finally` block that runs on the way out stands outside the blocks already left.
        let mut left = Vec::new();
        while self.unit.blocks.len() > kept
            && let Some(block) = self.unit.blocks.pop()
        {
            self.leave(block, has_value, span)?;
            left.push(block);
        }
        self.unit.blocks.extend(left.into_iter().rev());
        Ok(())
    }

    pub(super) fn leave(&mut self, block: Block<'a>, has_value: bool, span: Span) -> Outcome {
        let reach_under = |this: &mut Self| this.swap(if has_value { 2 } else { 1 });
        match block {
            Block::Loop { has_iterator: false, .. } | Block::Clauses | Block::Implicit => {}
            Block::Loop { has_iterator: true, .. } | Block::PendingReturn => {
                reach_under(self);
                self.op(PopTop);
            }
            Block::Guarded => self.unprotect(),
            Block::BeforeFinally(body) => {
                self.unprotect();
                if has_value {
                    self.in_block(Block::PendingReturn, span, |this| this.suite(body))?;
                } else {
                    self.suite(body)?;
                }
                self.at_nothing();
            }
            Block::Finally => {
                reach_under(self);
                self.op(PopTop);
                reach_under(self);
                self.unprotect();
                self.op(PopExcept);
            }
            Block::Clause(name) => {
                if name.is_some() {
                    self.unprotect();
                }
                reach_under(self);
                self.unprotect();
                self.op(PopExcept);
                self.forget_exception(name);
            }
            Block::GroupClauses => {
                let message = "'break', 'continue' and 'return' cannot appear in an except* block";
                return refuse(message, span);
            }
            Block::With { is_async, span } => {
                self.at(span);
                self.unprotect();
                reach_under(self);
                self.exit_without_exception(is_async);
                self.at_nothing();
            }
        }
        Ok(())
    }
}
