//! `try` and `with`.
//!
//! A handler starts with `PUSH_EXC_INFO`, which saves the exception handled before. Each way out
//! restores that with `POP_EXCEPT`, so the handler is itself protected by a cleanup that does so.

use super::blocks::Block;
use super::suspension::Awaited;
use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Constant, Intrinsic2, Label, Setup};
use crate::syntax::{ExceptHandler, Name, Span, Stmt, Try, WithItem, with_stack};

impl<'a> Compiler<'a> {
    pub(super) fn try_statement(&mut self, parts: &'a Try, span: Span) -> Outcome {
        let guarded = |this: &mut Self| match (parts.handlers.is_empty(), parts.is_star) {
            (true, _) => this.suite(&parts.body),
            (false, false) => this.try_except(parts, span),
            (false, true) => this.try_except_star(parts, span),
        };
        if parts.finalbody.is_empty() {
            return guarded(self);
        }
        let [failed, end] = self.labels();
        self.protect(Setup::Finally, failed);
        self.in_block(Block::BeforeFinally(&parts.finalbody), span, guarded)?;
        self.at_nothing();
        self.unprotect();
        self.suite(&parts.finalbody)?;
        self.at_nothing();
        self.jump(end);

        let cleanup = self.begin_handler(failed);
        let is_quiet = self.version.warns_once_of_finally_blocks();
        self.in_block(Block::Finally, span, |this| {
            this.repeating(is_quiet, |this| this.suite(&parts.finalbody))
        })?;
        if !self.version.places_cleanup_of_finally() {
            self.at_nothing();
        }
        self.counted(Reraise, 0);
        self.clean_up(cleanup);
        self.bind(end);
        Ok(())
    }

    /// Starts a handler, and returns the label that `end_handler` needs.
    fn begin_handler(&mut self, handler: Label) -> Label {
        let cleanup = self.label();
        self.bind(handler);
        self.protect(Setup::Cleanup, cleanup);
        self.op(PushExcInfo);
        cleanup
    }

    fn end_handler(&mut self, cleanup: Label) {
        self.at_nothing();
        self.clean_up(cleanup);
    }

    fn clean_up(&mut self, cleanup: Label) {
        self.bind(cleanup);
        self.copy(3);
        self.op(PopExcept);
        self.counted(Reraise, 1);
    }

    /// Generates the body of a `try` with handlers, and returns where its exceptions go.
    fn guarded_body(&mut self, body: &'a [Stmt], span: Span) -> Outcome<Label> {
        let failed = self.label();
        self.protect(Setup::Finally, failed);
        self.in_block(Block::Guarded, span, |this| this.suite(body))?;
        self.at_nothing();
        self.unprotect();
        Ok(failed)
    }

    fn try_except(&mut self, parts: &'a Try, span: Span) -> Outcome {
        let end = self.label();
        let failed = self.guarded_body(&parts.body, span)?;
        self.suite(&parts.orelse)?;
        self.at_nothing();
        self.jump(end);

        let cleanup = self.begin_handler(failed);
        self.in_block(Block::Clauses, span, |this| {
            for (index, handler) in parts.handlers.iter().enumerate() {
                if handler.class.is_none() && index + 1 < parts.handlers.len() {
                    return refuse("default 'except:' must be last", handler.span);
                }
                this.except_clause(handler, end)?;
            }
            Ok(())
        })?;
        self.counted(Reraise, 0);
        self.end_handler(cleanup);
        self.bind(end);
        Ok(())
    }

    fn except_clause(&mut self, handler: &'a ExceptHandler, end: Label) -> Outcome {
        let [failed, no_match] = self.labels();
        let name = handler.name.as_ref();
        self.scopes.admit(handler.span)?;
        self.at(handler.span);
        if let Some(class) = &handler.class {
            self.expression(class)?;
            self.op(CheckExcMatch);
            self.branch_on(false, no_match);
        }
        self.take_exception(name);
        if name.is_some() {
            self.protect(Setup::Cleanup, failed);
        }
        self.in_block(Block::Clause(name), handler.span, |this| this.suite(&handler.body))?;
        self.at_nothing();
        self.leave(Block::Clause(name), false, handler.span)?;
        self.jump(end);
        if name.is_some() {
            self.bind(failed);
            self.forget_exception(name);
            self.counted(Reraise, 1);
        }
        self.bind(no_match);
        Ok(())
    }

    fn take_exception(&mut self, name: Option<&Name>) {
        match name {
            Some(name) => self.store_variable(name),
            None => self.op(PopTop),
        }
    }

    /// Unbinds the name of a handled exception, which the handler may have deleted already.
    pub(super) fn forget_exception(&mut self, name: Option<&Name>) {
        if let Some(name) = name {
            self.load(Constant::None);
            self.store_variable(name);
            self.delete_variable(name);
        }
    }

    /// The clauses work above three values: the group that was raised, a list of what they
    /// themselves raise, and the part of the group that none has matched yet.
    fn try_except_star(&mut self, parts: &'a Try, span: Span) -> Outcome {
        let [orelse, unhandled, end] = self.labels();
        let failed = self.guarded_body(&parts.body, span)?;
        self.jump(orelse);

        let cleanup = self.begin_handler(failed);
        self.at(parts.handlers[0].span);
        self.counted(BuildList, 0);
        self.copy(2);
        self.in_block(Block::GroupClauses, span, |this| {
            parts.handlers.iter().try_for_each(|handler| this.except_star_clause(handler))
        })?;
        self.at_nothing();
        self.counted(ListAppend, 1);
        self.emit(CallIntrinsic2, Intrinsic2::PrepReraiseStar);
        self.copy(1);
        self.branch(PopJumpIfNotNone, unhandled);
        self.op(PopTop);
        self.unprotect();
        self.op(PopExcept);
        self.jump(end);

        self.bind(unhandled);
        self.unprotect();
        self.swap(2);
        self.op(PopExcept);
        self.counted(Reraise, 0);
        self.end_handler(cleanup);

        self.bind(orelse);
        self.suite(&parts.orelse)?;
        self.bind(end);
        Ok(())
    }

    fn except_star_clause(&mut self, handler: &'a ExceptHandler) -> Outcome {
        let [failed, no_match, next] = self.labels();
        let name = handler.name.as_ref();
        self.scopes.admit(handler.span)?;
        self.at(handler.span);
        self.expressions(&handler.class)?;
        self.op(CheckEgMatch);
        self.copy(1);
        self.branch(PopJumpIfNone, no_match);
        self.take_exception(name);
        self.protect(Setup::Cleanup, failed);
        self.in_block(Block::Clause(name), handler.span, |this| this.suite(&handler.body))?;
        self.at_nothing();
        self.unprotect();
        self.forget_exception(name);
        self.jump(next);

        self.bind(failed);
        self.forget_exception(name);
        self.counted(ListAppend, 3);
        self.op(PopTop);
        self.jump(next);

        self.bind(no_match);
        self.at(handler.span);
        self.op(PopTop);
        self.bind(next);
        Ok(())
    }

    pub(super) fn with(
        &mut self,
        is_async: bool,
        items: &'a [WithItem],
        body: &'a [Stmt],
        statement: Span,
    ) -> Outcome {
        let Some((item, inner)) = items.split_first() else { return self.suite(body) };
        let span =
            if self.version.blames_context_managers() { item.context.span } else { statement };
        let [failed, suppressed, end] = self.labels();
        self.expression(&item.context)?;
        self.at(span);
        self.op(if is_async { BeforeAsyncWith } else { BeforeWith });
        if is_async {
            self.await_value(Awaited::Enter);
        }
        self.protect(Setup::With, failed);
        self.in_block(Block::With { is_async, span }, span, |this| {
            match &item.target {
                Some(target) => this.assign(target)?,
                None => this.op(PopTop),
            }
            with_stack(|| this.with(is_async, inner, body, statement))
        })?;
        self.at_nothing();
        self.unprotect();
        self.at(span);
        self.exit_without_exception(is_async);
        self.jump(end);

        let cleanup = self.begin_handler(failed);
        self.op(WithExceptStart);
        if is_async {
            self.await_value(Awaited::Exit);
        }
        self.at_nothing();
        self.branch_on(true, suppressed);
        self.counted(Reraise, 2);
        self.bind(suppressed);
        self.op(PopTop);
        self.unprotect();
        self.op(PopExcept);
        self.op(PopTop);
        self.op(PopTop);
        self.jump(end);
        self.end_handler(cleanup);
        self.bind(end);
        Ok(())
    }

    /// Calls the exit method on top with three `None`s, of which the first takes the place of self.
    pub(super) fn exit_without_exception(&mut self, is_async: bool) {
        for _ in 0..3 {
            self.load(Constant::None);
        }
        self.counted(Call, 2);
        if is_async {
            self.await_value(Awaited::Exit);
        }
        self.op(PopTop);
    }
}
