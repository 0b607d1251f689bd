//! Works out the values of expressions that are made only of literals.
//!
//! Whatever would raise, warn or grow large is left for run time.

mod numbers;
mod sequences;

use rustc_hash::FxHashSet;

use crate::bytecode::Constant;
use crate::syntax::{self, Expr, ExprKind, UnaryOp, Version, with_stack};

/// Folds the expressions of one syntax tree.
pub struct Folder {
    version: Version,
    /// The value of `__debug__`.
    debug: bool,
    /// Expressions found not to be constant. The code generator asks about each level of a long
    /// sum in turn, which without this would take quadratic time.
    variable: FxHashSet<*const Expr>,
}

impl Folder {
    pub fn new(version: Version, debug: bool) -> Self {
        Self { version, debug, variable: FxHashSet::default() }
    }

    /// The value that loading `expr` gives, if it is known now.
    pub fn constant(&mut self, expr: &Expr) -> Option<Constant> {
        match &expr.kind {
            ExprKind::Constant(value) => Some(literal(value)),
            ExprKind::Name(name) => (&**name == "__debug__").then_some(Constant::Bool(self.debug)),
            ExprKind::UnaryOp { op, operand } => self.compound(expr, |folder| {
                let operand = folder.constant(operand)?;
                match op {
                    UnaryOp::Not => Some(Constant::Bool(!operand.is_true())),
                    _ => numbers::unary(*op, &operand),
                }
            }),
            ExprKind::BinOp { left, op, right } => self.compound(expr, |folder| {
                let (left, right) = (folder.constant(left)?, folder.constant(right)?);
                numbers::binary(&left, *op, &right, folder.version)
                    .or_else(|| sequences::binary(left, *op, right))
            }),
            ExprKind::Subscript { value, index } => self.compound(expr, |folder| {
                sequences::item(&folder.constant(value)?, &folder.constant(index)?)
            }),
            ExprKind::Tuple(items) => {
                self.compound(expr, |folder| folder.constants(items).map(Constant::Tuple))
            }
            _ => None,
        }
    }

    /// The values of `items`, if all are known.
    pub fn constants(&mut self, items: &[Expr]) -> Option<Vec<Constant>> {
        items.iter().map(|item| self.constant(item)).collect()
    }

    /// As [`Folder::constant`], for what follows `in`. There a list or set is only read, so a
    /// tuple or frozenset can stand for it.
    pub fn iterable(&mut self, expr: &Expr) -> Option<Constant> {
        match &expr.kind {
            ExprKind::List(items) => self.constants(items).map(Constant::Tuple),
            ExprKind::Set(items) => self.constants(items).map(Constant::FrozenSet),
            _ => self.constant(expr),
        }
    }

    fn compound(
        &mut self,
        expr: &Expr,
        fold: impl FnOnce(&mut Self) -> Option<Constant>,
    ) -> Option<Constant> {
        if self.variable.contains(&std::ptr::from_ref(expr)) {
            return None;
        }
        let value = with_stack(|| fold(self));
        if value.is_none() {
            self.variable.insert(expr);
        }
        value
    }
}

/// The value of a literal.
pub fn literal(value: &syntax::Constant) -> Constant {
    match value {
        syntax::Constant::None => Constant::None,
        syntax::Constant::Ellipsis => Constant::Ellipsis,
        syntax::Constant::Bool(value) => Constant::Bool(*value),
        syntax::Constant::Int(value) => Constant::Int(*value),
        syntax::Constant::BigInt(value) => Constant::BigInt(value.clone()),
        syntax::Constant::Float(value) => Constant::Float(*value),
        syntax::Constant::Imaginary(value) => Constant::Complex(0.0, *value),
        syntax::Constant::Str { value, .. } => Constant::Str(value.as_bytes().to_vec()),
        syntax::Constant::Bytes(value) => Constant::Bytes(value.clone()),
    }
}
