//! Assignment, augmented assignment and `del`.

use super::emit::{from_attribute_name, position};
use super::expressions::{binary_operator, is_starred};
use super::{Compiler, Outcome, refuse};
use crate::bytecode::Opcode::*;
use crate::syntax::{self, Expr, ExprKind, Span, with_stack};

impl Compiler<'_> {
    pub(super) fn assignment(&mut self, targets: &[Expr], value: &Expr) -> Outcome {
        self.expression(value)?;
        for (index, target) in targets.iter().enumerate() {
            if index + 1 < targets.len() {
                self.copy(1);
            }
            self.assign(target)?;
        }
        Ok(())
    }

    /// Pops a value into a target. The current position is the same afterwards.
    pub(super) fn assign(&mut self, target: &Expr) -> Outcome {
        let span = target.span;
        self.scopes.admit(span)?;
        self.visiting(position(span), |this| {
            match &target.kind {
                ExprKind::Name(name) => this.store_variable(name),
                ExprKind::Attribute { value, name } => {
                    this.note_attribute(value, name);
                    this.expression(value)?;
                    this.at_position(from_attribute_name(span, span, name));
                    this.named(StoreAttr, name);
                }
                ExprKind::Subscript { value, index } => {
                    let is_slice = this.subscript_operands(value, index)?;
                    this.op(if is_slice { StoreSlice } else { StoreSubscr });
                }
                ExprKind::List(items) | ExprKind::Tuple(items) => {
                    with_stack(|| this.assign_items(items, span))?;
                }
                _ => return refuse("starred assignment target must be in a list or tuple", span),
            }
            Ok(())
        })
    }

    fn assign_items(&mut self, items: &[Expr], span: Span) -> Outcome {
        if !self.unpack(items.len(), items.iter().position(is_starred)) {
            return refuse("too many expressions in star-unpacking assignment", span);
        }
        if items.iter().filter(|item| is_starred(item)).count() > 1 {
            return refuse("multiple starred expressions in assignment", span);
        }
        items.iter().try_for_each(|item| match &item.kind {
            ExprKind::Starred(target) => self.assign(target),
            _ => self.assign(item),
        })
    }

    /// Replaces an iterable with `count` values, unless the instruction cannot say where the
    /// starred one is.
    pub(super) fn unpack(&mut self, count: usize, star: Option<usize>) -> bool {
        match star.map(|before| (before, count - before - 1)) {
            None => self.counted(UnpackSequence, count),
            Some((before @ ..0x100, after @ ..0x7f_ffff)) => {
                self.counted(UnpackEx, after << 8 | before)
            }
            Some(_) => return false,
        }
        true
    }

    pub(super) fn delete(&mut self, target: &Expr) -> Outcome {
        let span = target.span;
        self.scopes.admit(span)?;
        self.at(span);
        match &target.kind {
            ExprKind::Name(name) => self.delete_variable(name),
            ExprKind::Attribute { value, name } => {
                self.expression(value)?;
                self.at_position(from_attribute_name(span, span, name));
                self.named(DeleteAttr, name);
            }
            ExprKind::Subscript { value, index } => {
                self.expressions([&**value, index])?;
                self.op(DeleteSubscr);
            }
            ExprKind::List(items) | ExprKind::Tuple(items) => {
                with_stack(|| items.iter().try_for_each(|item| self.delete(item)))?;
            }
            _ => return refuse("can't use starred expression here", span),
        }
        Ok(())
    }

    /// The parts of the target are evaluated once, and serve both to read it and to write it.
    pub(super) fn augmented_assignment(
        &mut self,
        target: &Expr,
        operator: syntax::BinaryOp,
        value: &Expr,
        span: Span,
    ) -> Outcome {
        let update = |this: &mut Self| {
            this.visiting(position(span), |this| {
                this.expression(value)?;
                this.emit(BinaryOp, binary_operator(operator).inplace());
                Ok(())
            })
        };
        self.at(target.span);
        match &target.kind {
            ExprKind::Attribute { value: owner, name } => {
                self.expression(owner)?;
                self.copy(1);
                self.at_position(from_attribute_name(target.span, target.span, name));
                let index = self.name_index(name);
                self.emit(LoadAttr, index << 1);
                update(self)?;
                self.swap(2);
                self.emit(StoreAttr, index);
            }
            ExprKind::Subscript { value: container, index } => {
                let is_slice = self.subscript_operands(container, index)?;
                let count = 2 + usize::from(is_slice);
                (0..count).for_each(|_| self.copy(count));
                self.op(if is_slice { BinarySlice } else { BinarySubscr });
                update(self)?;
                self.bury(count);
                self.op(if is_slice { StoreSlice } else { StoreSubscr });
            }
            _ => {
                self.expression(target)?;
                update(self)?;
                self.assign(target)?;
            }
        }
        Ok(())
    }

    /// Moves the top value below the `count` values under it, which keep their order.
    pub(super) fn bury(&mut self, count: usize) {
        (2..=count + 1).rev().for_each(|depth| self.swap(depth));
    }
}
