//! Expressions that choose: comparisons, `and`, `or`, and `if ... else`, as values and as tests.

use super::emit::position;
use super::{Compiler, Outcome};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Comparison, Label};
use crate::syntax::{BoolOp, CompareOp as Operator, Expr, ExprKind, Span, UnaryOp, with_stack};

/// Where an operand of `and` or `or` goes once its truth is known.
#[derive(Clone, Copy)]
enum Exit {
    /// It is the result.
    Keep(Label),
    /// Another operand takes its place.
    Drop(Label),
}

impl Compiler<'_> {
    /// Jumps if a test's truth is as given, without making a value of `and`, `or` or `not`.
    pub(super) fn jump_if(&mut self, test: &Expr, truth: bool, target: Label) -> Outcome {
        with_stack(|| match &test.kind {
            ExprKind::UnaryOp { op: UnaryOp::Not, operand } if self.opposite(operand).is_none() => {
                self.jump_if(operand, !truth, target)
            }
            ExprKind::BoolOp { op, values } => {
                let Some((last, others)) = values.split_last() else { return Ok(()) };
                let deciding = *op == BoolOp::Or;
                let end = self.label();
                let decided = if deciding == truth { target } else { end };
                others.iter().try_for_each(|value| self.jump_if(value, deciding, decided))?;
                self.jump_if(last, truth, target)?;
                self.bind(end);
                Ok(())
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.choose(test, [body, orelse], |this, arm| this.jump_if(arm, truth, target))
            }
            ExprKind::Compare { left, comparisons } if comparisons.len() > 1 => {
                let [failed, end] = self.labels();
                self.at_tested_comparison(test.span);
                self.chain(left, comparisons, test.span, Exit::Drop(failed))?;
                self.branch_on(truth, target);
                self.jump_silently(end);
                self.bind(failed);
                self.op(PopTop);
                self.jump_silently(if truth { end } else { target });
                self.bind(end);
                Ok(())
            }
            kind => {
                self.expression(test)?;
                match kind {
                    ExprKind::Compare { .. } => self.at_tested_comparison(test.span),
                    ExprKind::UnaryOp { op: UnaryOp::Not, operand } => {
                        self.at_tested_comparison(operand.span)
                    }
                    _ => self.at_operand(test.span),
                }
                self.branch_on(truth, target);
                Ok(())
            }
        })
    }

    fn at_tested_comparison(&mut self, span: Span) {
        if self.version.blames_tested_comparisons() {
            self.at(span);
        }
    }

    pub(super) fn conditional(&mut self, test: &Expr, body: &Expr, orelse: &Expr) -> Outcome {
        self.choose(test, [body, orelse], Self::expression)
    }

    fn choose(
        &mut self,
        test: &Expr,
        [body, orelse]: [&Expr; 2],
        arm: impl Fn(&mut Self, &Expr) -> Outcome,
    ) -> Outcome {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise)?;
        arm(self, body)?;
        self.jump_silently(end);
        self.bind(otherwise);
        arm(self, orelse)?;
        self.bind(end);
        Ok(())
    }

    pub(super) fn boolean_operation(&mut self, operator: BoolOp, operands: &[Expr]) -> Outcome {
        let end = self.label();
        self.operands(operator, operands, [Exit::Keep(end); 2])?;
        self.bind(end);
        Ok(())
    }

    /// `exits` is for false and true operands that decide the operation. The last falls through.
    fn operands(&mut self, operator: BoolOp, operands: &[Expr], exits: [Exit; 2]) -> Outcome {
        let Some((last, others)) = operands.split_last() else { return Ok(()) };
        let deciding = operator == BoolOp::Or;
        for operand in others {
            let next = self.label();
            let mut inner_exits = exits;
            inner_exits[usize::from(!deciding)] = Exit::Drop(next);
            self.operand(operand, inner_exits)?;
            self.exit_on(deciding, exits[usize::from(deciding)]);
            self.bind(next);
            if matches!(operand.kind, ExprKind::BoolOp { .. }) {
                self.op(Nop);
            }
        }
        self.operand(last, exits)
    }

    fn operand(&mut self, operand: &Expr, exits: [Exit; 2]) -> Outcome {
        let remembers = self.version.remembers_truth_of_operands()
            && (operand.span.line == self.span().line
                || self.version.remembers_truth_across_lines());
        match &operand.kind {
            ExprKind::BoolOp { op, values } if remembers => self
                .visiting(position(operand.span), |this| {
                    with_stack(|| this.operands(*op, values, exits))
                }),
            _ => self.expression(operand),
        }
    }

    /// Takes an exit if the top value's truth is as given, and otherwise pops that value.
    fn exit_on(&mut self, truth: bool, exit: Exit) {
        match exit {
            Exit::Drop(target) => self.branch_on(truth, target),
            Exit::Keep(target) => {
                self.copy(1);
                self.branch_on(truth, target);
                self.op(PopTop);
            }
        }
    }

    pub(super) fn comparison(
        &mut self,
        left: &Expr,
        rest: &[(Operator, Expr)],
        span: Span,
    ) -> Outcome {
        let failed = self.label();
        self.chain(left, rest, span, Exit::Keep(failed))?;
        if rest.len() > 1 {
            let end = self.label();
            self.jump_silently(end);
            self.bind(failed);
            self.swap(2);
            self.op(PopTop);
            self.bind(end);
        }
        Ok(())
    }

    /// Pushes the result of the last comparison. An earlier one that is false takes the exit,
    /// with its right operand still on the stack.
    fn chain(&mut self, left: &Expr, rest: &[(Operator, Expr)], span: Span, exit: Exit) -> Outcome {
        self.check_comparison(left, rest.iter().map(|(operator, right)| (*operator, right)), span);
        self.expression(left)?;
        let Some(((last_operator, last), others)) = rest.split_last() else { return Ok(()) };
        for (operator, right) in others {
            self.expression(right)?;
            self.swap(2);
            self.copy(2);
            self.compare(*operator);
            self.exit_on(false, exit);
        }
        self.compare_with(*last_operator, last)
    }

    fn compare_with(&mut self, operator: Operator, right: &Expr) -> Outcome {
        match operator {
            Operator::In | Operator::NotIn => self.read_only_iterable(right)?,
            _ => self.expression(right)?,
        }
        self.compare(operator);
        Ok(())
    }

    fn compare(&mut self, operator: Operator) {
        match operator {
            Operator::Eq => self.emit(CompareOp, Comparison::Equal),
            Operator::NotEq => self.emit(CompareOp, Comparison::NotEqual),
            Operator::Lt => self.emit(CompareOp, Comparison::Less),
            Operator::LtE => self.emit(CompareOp, Comparison::LessOrEqual),
            Operator::Gt => self.emit(CompareOp, Comparison::Greater),
            Operator::GtE => self.emit(CompareOp, Comparison::GreaterOrEqual),
            Operator::Is | Operator::IsNot => self.emit(IsOp, operator == Operator::IsNot),
            Operator::In | Operator::NotIn => self.emit(ContainsOp, operator == Operator::NotIn),
        }
    }

    /// The single comparison that the host reads `not operand` as, if there is one.
    fn opposite<'e>(&self, operand: &'e Expr) -> Option<(&'e Expr, Operator, &'e Expr)> {
        let ExprKind::Compare { left, comparisons } = &operand.kind else { return None };
        let [(operator, right)] = &comparisons[..] else { return None };
        let opposite = match operator {
            Operator::Is => Operator::IsNot,
            Operator::IsNot => Operator::Is,
            Operator::In => Operator::NotIn,
            Operator::NotIn => Operator::In,
            _ => return None,
        };
        self.version.folds_before_checking().then_some((left, opposite, right))
    }

    /// Generates `not a is b` as `a is not b`, and tells whether the operand was of that form.
    pub(super) fn opposite_comparison(&mut self, operand: &Expr) -> Outcome<bool> {
        let Some((left, operator, right)) = self.opposite(operand) else { return Ok(false) };
        self.at(operand.span);
        self.check_comparison(left, [(operator, right)], operand.span);
        self.expression(left)?;
        self.compare_with(operator, right)?;
        Ok(true)
    }
}
