//! Warnings about code that is legal but almost surely a mistake.

use super::{Compiler, Outcome};
use crate::bytecode::Constant;
use crate::syntax::{
    CompareOp, ComprehensionKind, Expr, ExprKind, Module, Span, Stmt, StmtKind, Warning, with_stack,
};

const TEMPLATE: &str = "string.templatelib.Template";

impl Compiler<'_> {
    fn warn(&mut self, message: impl Into<String>, span: Span) {
        self.warnings.push(Warning::new(message, span));
    }

    /// Generates a second copy of some code, and drops its warnings if it is to be quiet.
    pub(super) fn repeating(
        &mut self,
        is_quiet: bool,
        generate: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let count = self.warnings.len();
        let outcome = generate(self);
        if is_quiet {
            self.warnings.truncate(count);
        }
        outcome
    }

    /// The name of an expression's type, if its form alone tells it.
    fn evident_type(&mut self, value: &Expr) -> Option<&'static str> {
        Some(match &value.kind {
            ExprKind::Tuple(_) => "tuple",
            ExprKind::List(_) => "list",
            ExprKind::Dict(_) => "dict",
            ExprKind::Set(_) => "set",
            ExprKind::Lambda { .. } => "function",
            ExprKind::JoinedStr(_) => "str",
            ExprKind::TemplateStr(_) => TEMPLATE,
            ExprKind::Comprehension(comprehension) => match comprehension.kind {
                ComprehensionKind::List => "list",
                ComprehensionKind::Set => "set",
                ComprehensionKind::Dict => "dict",
                ComprehensionKind::Generator => "generator",
            },
            _ => type_name(&self.written_constant(value)?),
        })
    }

    pub(super) fn check_callable(&mut self, function: &Expr) {
        if let Some(name) = self.evident_type(function).filter(|&name| name != "function") {
            self.warn_of_comma(format!("'{name}' object is not callable"), function.span);
        }
    }

    pub(super) fn check_subscript(&mut self, container: &Expr, index: &Expr) {
        let complaint = match self.evident_type(container) {
            None | Some("dict") => return,
            Some(name @ ("str" | "bytes" | "tuple" | "list")) => match self.evident_type(index) {
                None | Some("int" | "bool") => return,
                Some(index) => format!("{name} indices must be integers or slices, not {index}"),
            },
            Some(name) => format!("'{name}' object is not subscriptable"),
        };
        self.warn_of_comma(complaint, container.span);
    }

    fn warn_of_comma(&mut self, complaint: String, span: Span) {
        self.warn(format!("{complaint}; perhaps you missed a comma?"), span);
    }

    pub(super) fn check_assertion(&mut self, test: &Expr, span: Span) {
        let is_filled_tuple = match &test.kind {
            ExprKind::Tuple(items) => !items.is_empty(),
            _ => matches!(self.written_constant(test), Some(Constant::Tuple(it)) if !it.is_empty()),
        };
        if is_filled_tuple {
            self.warn("assertion is always true, perhaps remove parentheses?", span);
        }
    }

    pub(super) fn check_comparison<'e>(
        &mut self,
        mut left: &'e Expr,
        comparisons: impl IntoIterator<Item = (CompareOp, &'e Expr)>,
        span: Span,
    ) {
        for (operator, right) in comparisons {
            let operands = [std::mem::replace(&mut left, right), right];
            let (written, meant) = match operator {
                CompareOp::Is => ("is", "=="),
                CompareOp::IsNot => ("is not", "!="),
                _ => continue,
            };
            if let Some(name) = operands.into_iter().find_map(|each| self.literal_type(each)) {
                let which =
                    if self.version.names_literal_types() { &format!("'{name}'") } else { "a" };
                let message =
                    format!(r#""{written}" with {which} literal. Did you mean "{meant}"?"#);
                return self.warn(message, span);
            }
        }
    }

    /// The type of a literal whose identity nothing promises.
    fn literal_type(&mut self, value: &Expr) -> Option<&'static str> {
        if let ExprKind::Tuple(items) = &value.kind {
            return items
                .iter()
                .all(|item| self.written_constant(item).is_some())
                .then_some("tuple");
        }
        match self.written_constant(value)? {
            Constant::None | Constant::Ellipsis | Constant::Bool(_) => None,
            constant => Some(type_name(&constant)),
        }
    }
}

fn type_name(constant: &Constant) -> &'static str {
    match constant {
        Constant::None => "NoneType",
        Constant::Ellipsis => "ellipsis",
        Constant::Bool(_) => "bool",
        Constant::Int(_) | Constant::BigInt(_) => "int",
        Constant::Float(_) => "float",
        Constant::Complex(..) => "complex",
        Constant::Str(_) => "str",
        Constant::Bytes(_) => "bytes",
        Constant::Tuple(_) => "tuple",
        Constant::FrozenSet(_) => "frozenset",
        Constant::Code(_) => "code",
    }
}

/// Warns of each `return`, `break` and `continue` that would swallow an exception.
pub(super) fn jumps_from_finally(module: &Module, warnings: &mut Vec<Warning>) {
    if let Module::Exec(body) | Module::Single(body) = module {
        find_jumps(body, false, warnings);
    }
}

fn find_jumps(body: &[Stmt], in_finally: bool, warnings: &mut Vec<Warning>) {
    for statement in body {
        let keyword = match statement.kind {
            StmtKind::Return(_) => Some("return"),
            StmtKind::Break => Some("break"),
            StmtKind::Continue => Some("continue"),
            _ => None,
        };
        if let Some(keyword) = keyword.filter(|_| in_finally) {
            warnings
                .push(Warning::new(format!("'{keyword}' in a 'finally' block"), statement.span));
        }
        let mut search = |body, in_finally| with_stack(|| find_jumps(body, in_finally, warnings));
        match &statement.kind {
            StmtKind::FunctionDef(function) => search(&function.body, false),
            StmtKind::ClassDef(class) => search(&class.body, in_finally),
            StmtKind::For { body, orelse, .. } | StmtKind::While { body, orelse, .. } => {
                search(body, false);
                search(orelse, in_finally);
            }
            StmtKind::If { body, orelse, .. } => {
                search(body, in_finally);
                search(orelse, in_finally);
            }
            StmtKind::With { body, .. } => search(body, in_finally),
            StmtKind::Match { cases, .. } => {
                cases.iter().for_each(|case| search(&case.body, in_finally));
            }
            StmtKind::Try(parts) => {
                search(&parts.body, in_finally);
                parts.handlers.iter().for_each(|handler| search(&handler.body, in_finally));
                search(&parts.orelse, in_finally);
                search(&parts.finalbody, true);
            }
            _ => {}
        }
    }
}
