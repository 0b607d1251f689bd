//! `yield`, `yield from` and `await`.

use super::blocks::Block;
use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Constant, Intrinsic1, Position, Setup};
use crate::scope::ScopeKind;
use crate::syntax::{Expr, Span};

/// The argument of `GET_AWAITABLE`, which words its error.
#[derive(Clone, Copy)]
pub(super) enum Awaited {
    Expression,
    Enter,
    Exit,
}

/// The argument of `RESUME` after a suspension.
#[derive(Clone, Copy)]
enum After {
    Yield = 1,
    YieldFrom,
    Await,
}

impl Compiler<'_> {
    /// Generates a whole body, from which a `StopIteration` must not escape if it is a generator's.
    pub(super) fn converting_stop_iteration(
        &mut self,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let scope = self.unit.scope;
        let is_in_code = self.version.converts_stop_iteration_in_code();
        let is_exempt = is_in_code && matches!(scope.kind, ScopeKind::Lambda | ScopeKind::Module);
        if is_exempt || !(scope.is_generator || scope.is_coroutine) {
            return body(self);
        }
        let handler = self.label();
        self.visiting(Position::NONE, |this| this.protect(Setup::Cleanup, handler));
        let is_comprehension = matches!(scope.kind, ScopeKind::Comprehension(_));
        if self.version.counts_generators_as_blocks() && !is_comprehension {
            self.unit.blocks.push(Block::Implicit);
        }
        body(self)?;
        self.bind(handler);
        self.at_nothing();
        self.emit(CallIntrinsic1, Intrinsic1::StopIterationError);
        self.counted(Reraise, 1);
        Ok(())
    }

    pub(super) fn yield_expression(&mut self, value: Option<&Expr>, span: Span) -> Outcome {
        if !self.unit.scope.kind.is_function_like() {
            return refuse("'yield' outside function", span);
        }
        self.expression_or_none(value)?;
        self.yield_value();
        Ok(())
    }

    /// Yields the top value, and leaves in its place what is sent back.
    pub(super) fn yield_value(&mut self) {
        if self.unit.scope.is_coroutine {
            self.emit(CallIntrinsic1, Intrinsic1::AsyncGenWrap);
        }
        self.op(YieldValue);
        self.emit(Resume, After::Yield as u32);
    }

    pub(super) fn yield_from(&mut self, iterable: &Expr, span: Span) -> Outcome {
        match self.unit.scope.kind {
            ScopeKind::AsyncFunction => return refuse("'yield from' inside async function", span),
            kind if kind.is_function_like() => {}
            _ if self.version.names_yield_from() => {
                return refuse("'yield from' outside function", span);
            }
            _ => return refuse("'yield' outside function", span),
        }
        self.expression(iterable)?;
        self.op(GetYieldFromIter);
        self.delegate(After::YieldFrom);
        Ok(())
    }

    /// Replaces the top value with the result of awaiting it.
    pub(super) fn await_value(&mut self, awaited: Awaited) {
        self.emit(GetAwaitable, awaited as u32);
        self.drive_awaitable();
    }

    /// As `await_value`, for an awaitable's iterator.
    pub(super) fn drive_awaitable(&mut self) {
        self.delegate(After::Await);
    }

    /// Passes values between the iterator on top and this frame's caller, until it finishes.
    fn delegate(&mut self, after: After) {
        let [send, thrown, finished] = self.labels();
        self.load(Constant::None);
        self.bind(send);
        self.branch(Send, finished);
        self.protect(Setup::Finally, thrown);
        self.op(YieldValue);
        self.unprotect();
        self.emit(Resume, after as u32);
        self.branch(JumpBackwardNoInterrupt, send);
        self.bind(thrown);
        self.op(CleanupThrow);
        self.bind(finished);
        self.op(EndSend);
    }
}
