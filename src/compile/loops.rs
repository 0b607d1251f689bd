//! `while`, `for` and `async for`.

use super::blocks::Block;
use super::{Compiler, Outcome};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Label, Setup};
use crate::syntax::{Expr, Span, Stmt};

impl<'a> Compiler<'a> {
    /// The test is repeated after the body, so that each turn takes one jump instead of two.
    pub(super) fn while_loop(
        &mut self,
        test: &Expr,
        body: &'a [Stmt],
        orelse: &'a [Stmt],
        span: Span,
    ) -> Outcome {
        let [start, turn, exhausted, end] = self.labels();
        self.bind(start);
        self.in_block(Block::Loop { start, end, has_iterator: false }, span, |this| {
            this.jump_if(test, false, exhausted)?;
            this.bind(turn);
            this.suite(body)?;
            this.at(span);
            let is_quiet = this.version.warns_once_of_loop_tests();
            this.repeating(is_quiet, |this| this.jump_if(test, true, turn))
        })?;
        self.bind(exhausted);
        self.suite(orelse)?;
        self.bind(end);
        Ok(())
    }

    pub(super) fn for_loop(
        &mut self,
        target: &Expr,
        iterable: &Expr,
        body: &'a [Stmt],
        orelse: &'a [Stmt],
        span: Span,
    ) -> Outcome {
        let [start, exhausted, end] = self.labels();
        self.in_block(Block::Loop { start, end, has_iterator: true }, span, |this| {
            this.read_only_iterable(iterable)?;
            let blames_iterable = this.version.blames_iterables_of_for();
            this.at_operand(if blames_iterable { iterable.span } else { span });
            this.op(GetIter);
            this.bind(start);
            this.branch(ForIter, exhausted);
            this.at_operand(target.span);
            this.op(Nop);
            this.assign(target)?;
            this.suite(body)
        })?;
        self.at_nothing();
        self.jump(start);
        self.bind(exhausted);
        self.op(EndFor);
        self.suite(orelse)?;
        self.bind(end);
        Ok(())
    }

    pub(super) fn async_for_loop(
        &mut self,
        target: &Expr,
        iterable: &Expr,
        body: &'a [Stmt],
        orelse: &'a [Stmt],
        span: Span,
    ) -> Outcome {
        let [start, exhausted, end] = self.labels();
        self.expression(iterable)?;
        self.at_iterable(iterable.span, span);
        self.op(GetAiter);
        self.bind(start);
        self.in_block(Block::Loop { start, end, has_iterator: true }, span, |this| {
            this.at(span);
            this.await_next_item(exhausted);
            this.assign(target)?;
            this.suite(body)
        })?;
        self.jump_silently(start);
        self.bind(exhausted);
        self.at(iterable.span);
        self.op(EndAsyncFor);
        self.suite(orelse)?;
        self.bind(end);
        Ok(())
    }

    /// Pushes an asynchronous iterator's next item. Its end, like any exception, goes to `failed`.
    pub(super) fn await_next_item(&mut self, failed: Label) {
        self.protect(Setup::Finally, failed);
        self.op(GetAnext);
        self.drive_awaitable();
        self.unprotect();
    }
}
