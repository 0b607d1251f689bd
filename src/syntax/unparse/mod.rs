//! An expression as text again, in the form that `from __future__ import annotations` stores.

mod literals;

use super::tree::*;
use super::{Text, Version, with_stack};

/// The text that the host stores for a postponed annotation.
pub fn unparse(expr: &Expr, _version: Version) -> Text {
    let mut writer = Writer { text: Text::new() };
    writer.expr(expr, Level::Test);
    writer.text
}

/// How tightly an expression binds, from loosest to tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Tuple,
    Test,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Term,
    Factor,
    Power,
    Await,
    Atom,
}

struct Writer {
    text: Text,
}

impl Writer {
    fn write(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Writes `expr` after `before`, in parentheses if it binds more loosely than `level`.
    fn after(&mut self, before: &str, expr: &Expr, level: Level) {
        self.write(before);
        self.expr(expr, level);
    }

    fn optional(&mut self, before: &str, expr: Option<&Expr>) {
        if let Some(expr) = expr {
            self.after(before, expr, Level::Test);
        }
    }

    fn separated<T>(&mut self, separator: &str, items: &[T], write: impl Fn(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            self.write(if index > 0 { separator } else { "" });
            write(self, item);
        }
    }

    fn list(&mut self, open: &str, items: &[Expr], close: &str) {
        self.write(open);
        self.separated(", ", items, |this, item| this.expr(item, Level::Test));
        self.write(close);
    }

    fn expr(&mut self, expr: &Expr, level: Level) {
        let (open, close) = if binding(&expr.kind) < level { ("(", ")") } else { ("", "") };
        self.write(open);
        with_stack(|| self.bare(&expr.kind));
        self.write(close);
    }

    fn bare(&mut self, kind: &ExprKind) {
        match kind {
            ExprKind::Name(name) => self.write(name),
            ExprKind::Constant(constant) => self.constant(constant),
            ExprKind::JoinedStr(parts) => self.joined("f", parts),
            ExprKind::TemplateStr(parts) => self.joined("t", parts),
            ExprKind::FormattedValue(field) => self.field(field, None),
            ExprKind::Interpolation { field, source } => self.field(field, Some(source)),
            ExprKind::BoolOp { op: BoolOp::And, values } => {
                self.separated(" and ", values, |this, value| this.expr(value, Level::Not));
            }
            ExprKind::BoolOp { op: BoolOp::Or, values } => {
                self.separated(" or ", values, |this, value| this.expr(value, Level::And));
            }
            ExprKind::NamedExpr { target, value } => {
                self.expr(target, Level::Atom);
                self.after(" := ", value, Level::Atom);
            }
            ExprKind::BinOp { left, op, right } => {
                let (symbol, level, tighter) = binary(*op);
                let groups_right = *op == BinaryOp::Pow;
                self.expr(left, if groups_right { tighter } else { level });
                self.after(symbol, right, if groups_right { level } else { tighter });
            }
            ExprKind::UnaryOp { op, operand } => self.after(unary(*op), operand, binding(kind)),
            ExprKind::Compare { left, comparisons } => {
                self.expr(left, Level::BitOr);
                for (op, right) in comparisons {
                    self.after(comparison(*op), right, Level::BitOr);
                }
            }
            ExprKind::Lambda { parameters, body } => {
                self.write("lambda");
                self.parameters(parameters);
                self.after(": ", body, Level::Test);
            }
            ExprKind::IfExp { test, body, orelse } => {
                self.expr(body, Level::Or);
                self.after(" if ", test, Level::Or);
                self.after(" else ", orelse, Level::Test);
            }
            ExprKind::Await(value) => self.after("await ", value, Level::Atom),
            ExprKind::Yield(value) => {
                self.write("(yield");
                self.optional(" ", value.as_deref());
                self.write(")");
            }
            ExprKind::YieldFrom(value) => {
                self.after("(yield from ", value, Level::Test);
                self.write(")");
            }
            ExprKind::Starred(value) => self.after("*", value, Level::BitOr),
            ExprKind::List(items) => self.list("[", items, "]"),
            ExprKind::Set(items) => self.list("{", items, "}"),
            ExprKind::Tuple(items) if items.is_empty() => self.write("()"),
            ExprKind::Tuple(items) => self.list("", items, if items.len() == 1 { "," } else { "" }),
            ExprKind::Dict(items) => {
                self.write("{");
                self.separated(", ", items, |this, item| {
                    this.entry(item.key.as_ref(), &item.value)
                });
                self.write("}");
            }
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension),
            ExprKind::Call { function, arguments, keywords } => {
                self.expr(function, Level::Atom);
                self.arguments(arguments, keywords);
            }
            ExprKind::Attribute { value, name } => {
                self.expr(value, Level::Atom);
                let is_integer = matches!(
                    value.kind,
                    ExprKind::Constant(Constant::Int(_) | Constant::BigInt(_))
                );
                self.write(if is_integer { " ." } else { "." });
                self.write(name);
            }
            ExprKind::Subscript { value, index } => {
                self.expr(value, Level::Atom);
                self.after("[", index, Level::Tuple);
                self.write("]");
            }
            ExprKind::Slice { lower, upper, step } => {
                self.optional("", lower.as_deref());
                self.write(":");
                self.optional("", upper.as_deref());
                self.optional(":", step.as_deref());
            }
        }
    }

    fn entry(&mut self, key: Option<&Expr>, value: &Expr) {
        match key {
            Some(key) => {
                self.expr(key, Level::Test);
                self.after(": ", value, Level::Test);
            }
            None => self.after("**", value, Level::BitOr),
        }
    }

    fn comprehension(&mut self, comprehension: &Comprehension) {
        let Comprehension { kind, element, value, clauses } = comprehension;
        let (open, close) = match kind {
            ComprehensionKind::List => ("[", "]"),
            ComprehensionKind::Generator => ("(", ")"),
            ComprehensionKind::Dict if value.is_none() => ("{**", "}"),
            ComprehensionKind::Set | ComprehensionKind::Dict => ("{", "}"),
        };
        self.after(open, element, Level::Test);
        self.optional(": ", value.as_ref());
        for clause in clauses {
            let keyword = if clause.is_async { " async for " } else { " for " };
            self.after(keyword, &clause.target, Level::Tuple);
            self.after(" in ", &clause.iter, Level::Or);
            for condition in &clause.conditions {
                self.after(" if ", condition, Level::Or);
            }
        }
        self.write(close);
    }

    fn arguments(&mut self, arguments: &[Expr], keywords: &[Keyword]) {
        if let ([Expr { kind: ExprKind::Comprehension(sole), .. }], []) = (arguments, keywords)
            && sole.kind == ComprehensionKind::Generator
        {
            return self.comprehension(sole);
        }
        self.list(
            "(",
            arguments,
            if arguments.is_empty() || keywords.is_empty() { "" } else { ", " },
        );
        self.separated(", ", keywords, |this, keyword| {
            this.write(keyword.name.as_deref().unwrap_or("**"));
            this.after(if keyword.name.is_some() { "=" } else { "" }, &keyword.value, Level::Test);
        });
        self.write(")");
    }

    fn parameters(&mut self, parameters: &Parameters) {
        let Parameters { positional_only, positional, var_positional, keyword_only, var_keyword } =
            parameters;
        let plain = |parameter| ("", Some(parameter));
        let mut items: Vec<(&str, Option<&Parameter>)> =
            positional_only.iter().map(plain).collect();
        items.extend((!items.is_empty()).then_some(("/", None)));
        items.extend(positional.iter().map(plain));
        // The host writes `lambda*a: b`, without a space.
        self.write(if items.is_empty() { "" } else { " " });
        if var_positional.is_some() || !keyword_only.is_empty() {
            items.push(("*", var_positional.as_ref()));
        }
        items.extend(keyword_only.iter().map(plain));
        items.extend(var_keyword.iter().map(|parameter| ("**", Some(parameter))));
        self.separated(", ", &items, |this, (mark, parameter)| {
            this.write(mark);
            if let Some(parameter) = parameter {
                this.write(&parameter.name);
                this.optional("=", parameter.default.as_deref());
            }
        });
    }
}

fn binding(kind: &ExprKind) -> Level {
    match kind {
        ExprKind::Tuple(items) if !items.is_empty() => Level::Tuple,
        ExprKind::NamedExpr { .. } => Level::Tuple,
        ExprKind::Lambda { .. } | ExprKind::IfExp { .. } => Level::Test,
        ExprKind::BoolOp { op: BoolOp::Or, .. } => Level::Or,
        ExprKind::BoolOp { op: BoolOp::And, .. } => Level::And,
        ExprKind::UnaryOp { op: UnaryOp::Not, .. } => Level::Not,
        ExprKind::Compare { .. } => Level::Comparison,
        ExprKind::BinOp { op, .. } => binary(*op).1,
        ExprKind::UnaryOp { .. } => Level::Factor,
        ExprKind::Await(_) => Level::Await,
        _ => Level::Atom,
    }
}

/// An operator's symbol, its level, and the next tighter level.
fn binary(op: BinaryOp) -> (&'static str, Level, Level) {
    match op {
        BinaryOp::BitOr => (" | ", Level::BitOr, Level::BitXor),
        BinaryOp::BitXor => (" ^ ", Level::BitXor, Level::BitAnd),
        BinaryOp::BitAnd => (" & ", Level::BitAnd, Level::Shift),
        BinaryOp::LShift => (" << ", Level::Shift, Level::Sum),
        BinaryOp::RShift => (" >> ", Level::Shift, Level::Sum),
        BinaryOp::Add => (" + ", Level::Sum, Level::Term),
        BinaryOp::Sub => (" - ", Level::Sum, Level::Term),
        BinaryOp::Mult => (" * ", Level::Term, Level::Factor),
        BinaryOp::MatMult => (" @ ", Level::Term, Level::Factor),
        BinaryOp::Div => (" / ", Level::Term, Level::Factor),
        BinaryOp::FloorDiv => (" // ", Level::Term, Level::Factor),
        BinaryOp::Mod => (" % ", Level::Term, Level::Factor),
        BinaryOp::Pow => (" ** ", Level::Power, Level::Await),
    }
}

fn unary(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Invert => "~",
        UnaryOp::Not => "not ",
        UnaryOp::Plus => "+",
        UnaryOp::Minus => "-",
    }
}

fn comparison(op: CompareOp) -> &'static str {
    match op {
        CompareOp::Eq => " == ",
        CompareOp::NotEq => " != ",
        CompareOp::Lt => " < ",
        CompareOp::LtE => " <= ",
        CompareOp::Gt => " > ",
        CompareOp::GtE => " >= ",
        CompareOp::Is => " is ",
        CompareOp::IsNot => " is not ",
        CompareOp::In => " in ",
        CompareOp::NotIn => " not in ",
    }
}
