//! Consumers: builtins such as `any`, whose call on a generator expression is a loop in newer hosts.
//!
//! Tools and signals can tell the loop from the call, so it is a loop here too.

use super::{Compiler, Outcome};
use crate::bytecode::Opcode::*;
use crate::bytecode::{CommonConstant, Constant, Intrinsic1};
use crate::scope::Role;
use crate::syntax::{ComprehensionKind, Expr, ExprKind, Span};

impl Compiler<'_> {
    /// The builtin that this probably calls, if the host would make a loop of the call.
    pub(super) fn consumer(&self, function: &Expr, argument: &Expr) -> Option<CommonConstant> {
        let ExprKind::Name(name) = &function.kind else { return None };
        let ExprKind::Comprehension(items) = &argument.kind else { return None };
        let is_plain = items.kind == ComprehensionKind::Generator
            && !self.scopes.of(&**items, Role::Body).is_coroutine;
        self.version.inlined_consumer(name).filter(|_| is_plain)
    }

    /// Generates the loop, and the call that is made if the name turns out to mean something else.
    pub(super) fn consume(
        &mut self,
        builtin: CommonConstant,
        [function, generator]: [&Expr; 2],
        span: Span,
    ) -> Outcome {
        let [other, end] = self.labels();
        self.expression(function)?;
        self.expression(generator)?;
        self.at(function.span);
        self.copy(2);
        self.emit(LoadCommonConstant, builtin);
        self.counted(IsOp, 0);
        self.branch_on(false, other);
        self.swap(2);
        self.op(PopTop);
        match builtin {
            CommonConstant::All => self.search_for(false),
            CommonConstant::Any => self.search_for(true),
            _ => self.collect(builtin),
        }
        self.jump(end);
        self.bind(other);
        self.at(span);
        self.counted(Call, 0);
        self.bind(end);
        Ok(())
    }

    /// Replaces an iterator with `truth` if an item has that truth, and otherwise with its opposite.
    fn search_for(&mut self, truth: bool) {
        let [start, exhausted, end] = self.labels();
        self.bind(start);
        self.branch(ForIter, exhausted);
        self.branch_on(!truth, start);
        self.op(PopTop);
        self.load(Constant::Bool(truth));
        self.jump(end);
        self.bind(exhausted);
        self.op(EndFor);
        self.load(Constant::Bool(!truth));
        self.bind(end);
    }

    /// Replaces an iterator with a container of its items.
    fn collect(&mut self, class: CommonConstant) {
        let [start, exhausted] = self.labels();
        let is_set = class == CommonConstant::Set;
        self.counted(if is_set { BuildSet } else { BuildList }, 0);
        self.swap(2);
        self.bind(start);
        self.branch(ForIter, exhausted);
        self.counted(if is_set { SetAdd } else { ListAppend }, 2);
        self.jump(start);
        self.bind(exhausted);
        self.op(EndFor);
        if class == CommonConstant::Tuple {
            self.emit(CallIntrinsic1, Intrinsic1::ListToTuple);
        }
    }
}
