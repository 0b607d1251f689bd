//! Chooses the code for each kind of expression, and generates that of the simple ones.

use super::containers::Container;
use super::emit::{from_attribute_name, position};
use super::suspension::Awaited;
use super::{Compiler, Outcome, fold, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::{BinaryOperator, Constant, Intrinsic1};
use crate::syntax::{self, Expr, ExprKind, Name, Span, UnaryOp, with_stack};

pub(super) fn binary_operator(operator: syntax::BinaryOp) -> BinaryOperator {
    match operator {
        syntax::BinaryOp::Add => BinaryOperator::Add,
        syntax::BinaryOp::Sub => BinaryOperator::Subtract,
        syntax::BinaryOp::Mult => BinaryOperator::Multiply,
        syntax::BinaryOp::MatMult => BinaryOperator::MatrixMultiply,
        syntax::BinaryOp::Div => BinaryOperator::TrueDivide,
        syntax::BinaryOp::Mod => BinaryOperator::Remainder,
        syntax::BinaryOp::Pow => BinaryOperator::Power,
        syntax::BinaryOp::LShift => BinaryOperator::LeftShift,
        syntax::BinaryOp::RShift => BinaryOperator::RightShift,
        syntax::BinaryOp::BitOr => BinaryOperator::Or,
        syntax::BinaryOp::BitXor => BinaryOperator::Xor,
        syntax::BinaryOp::BitAnd => BinaryOperator::And,
        syntax::BinaryOp::FloorDiv => BinaryOperator::FloorDivide,
    }
}

pub(super) fn is_starred(item: &Expr) -> bool {
    matches!(item.kind, ExprKind::Starred(_))
}

impl Compiler<'_> {
    /// Pushes an expression's value. The current position is the same afterwards.
    pub(super) fn expression(&mut self, value: &Expr) -> Outcome {
        self.scopes.admit(value.span)?;
        self.visiting(position(value.span), |this| {
            match (this.folder.constant(value), &value.kind) {
                (Some(constant), _) => this.load(constant),
                (None, ExprKind::Name(name)) => this.load_variable(name),
                (None, _) => with_stack(|| this.compute(value))?,
            }
            Ok(())
        })
    }

    pub(super) fn expressions<'e>(
        &mut self,
        values: impl IntoIterator<Item = &'e Expr>,
    ) -> Outcome {
        values.into_iter().try_for_each(|value| self.expression(value))
    }

    pub(super) fn expression_or_none(&mut self, value: Option<&Expr>) -> Outcome {
        match value {
            Some(value) => self.expression(value)?,
            None => self.load(Constant::None),
        }
        Ok(())
    }

    /// The value of what the host's own code generator sees as a constant.
    pub(super) fn written_constant(&mut self, value: &Expr) -> Option<Constant> {
        let is_literal = matches!(value.kind, ExprKind::Constant(_) | ExprKind::Name(_));
        (is_literal || self.version.folds_before_checking()).then(|| self.folder.constant(value))?
    }

    fn compute(&mut self, expression: &Expr) -> Outcome {
        let span = expression.span;
        match &expression.kind {
            ExprKind::Constant(value) => self.load(fold::literal(value)),
            ExprKind::Name(name) => self.load_variable(name),
            ExprKind::BoolOp { op, values } => self.boolean_operation(*op, values)?,
            ExprKind::NamedExpr { target, value } => {
                self.expression(value)?;
                self.copy(1);
                self.assign(target)?;
            }
            ExprKind::BinOp { left, op, right } => {
                if !(*op == syntax::BinaryOp::Mod && self.printf_as_fields(left, right)?) {
                    self.expressions([&**left, right])?;
                    self.emit(BinaryOp, binary_operator(*op));
                }
            }
            ExprKind::UnaryOp { op, operand } => self.unary_operation(*op, operand)?,
            ExprKind::Compare { left, comparisons } => self.comparison(left, comparisons, span)?,
            ExprKind::IfExp { test, body, orelse } => self.conditional(test, body, orelse)?,
            ExprKind::Lambda { parameters, body } => self.lambda(parameters, body, span)?,
            ExprKind::Dict(items) => self.dict(items)?,
            ExprKind::Set(items) => self.container(Container::Set, 0, items.iter())?,
            ExprKind::List(items) => self.container(Container::List, 0, items.iter())?,
            ExprKind::Tuple(items) => self.container(Container::Tuple, 0, items.iter())?,
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension, span)?,
            ExprKind::Await(value) => {
                self.expression(value)?;
                self.await_value(Awaited::Expression);
            }
            ExprKind::Yield(value) => self.yield_expression(value.as_deref(), span)?,
            ExprKind::YieldFrom(iterable) => self.yield_from(iterable, span)?,
            ExprKind::Call { function, arguments, keywords } => {
                self.call(function, arguments, keywords, span)?;
            }
            ExprKind::FormattedValue(field) => self.formatted_value(field)?,
            ExprKind::Interpolation { field, source } => self.interpolation(field, source)?,
            ExprKind::JoinedStr(parts) => self.joined(parts, Self::expression)?,
            ExprKind::TemplateStr(parts) => self.template(parts)?,
            ExprKind::Attribute { value, name } => self.attribute(value, name, false, span)?,
            ExprKind::Subscript { value, index } => {
                self.check_subscript(value, index);
                let is_slice = self.subscript_operands(value, index)?;
                self.op(if is_slice { BinarySlice } else { BinarySubscr });
            }
            ExprKind::Slice { lower, upper, step } => {
                self.expression_or_none(lower.as_deref())?;
                self.expression_or_none(upper.as_deref())?;
                self.expressions(step.as_deref())?;
                self.counted(BuildSlice, 2 + usize::from(step.is_some()));
            }
            ExprKind::Starred(_) => return refuse("can't use starred expression here", span),
        }
        Ok(())
    }

    fn unary_operation(&mut self, operator: UnaryOp, operand: &Expr) -> Outcome {
        if operator == UnaryOp::Not && self.opposite_comparison(operand)? {
            return Ok(());
        }
        match &operand.kind {
            ExprKind::Compare { left, comparisons }
                if operator == UnaryOp::Not
                    && comparisons.len() == 1
                    && self.version.blames_not_for_its_comparison() =>
            {
                self.comparison(left, comparisons, operand.span)?;
            }
            _ => self.expression(operand)?,
        }
        match operator {
            UnaryOp::Invert => self.op(UnaryInvert),
            UnaryOp::Not => self.op(UnaryNot),
            UnaryOp::Minus => self.op(UnaryNegative),
            UnaryOp::Plus => self.emit(CallIntrinsic1, Intrinsic1::UnaryPositive),
        }
        Ok(())
    }

    /// Pushes an attribute, or for a call the pair that spares making a bound method.
    pub(super) fn attribute(
        &mut self,
        owner: &Expr,
        name: &Name,
        is_method: bool,
        span: Span,
    ) -> Outcome {
        if self.super_attribute(owner, name, is_method, span)? {
            return Ok(());
        }
        self.expression(owner)?;
        self.at_position(from_attribute_name(span, span, name));
        let index = self.name_index(name);
        self.emit(LoadAttr, index << 1 | u32::from(is_method));
        Ok(())
    }

    /// Pushes a container and a key, or a container and two bounds, in which case it returns true.
    pub(super) fn subscript_operands(&mut self, container: &Expr, index: &Expr) -> Outcome<bool> {
        self.expression(container)?;
        let ExprKind::Slice { lower, upper, step: None } = &index.kind else {
            return self.expression(index).map(|()| false);
        };
        self.visiting(position(index.span), |this| {
            this.expression_or_none(lower.as_deref())?;
            this.expression_or_none(upper.as_deref())?;
            Ok(true)
        })
    }
}
