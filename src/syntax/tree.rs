//! The syntax tree. Its shape and positions are those of the host's `ast` module, except that
//! an expression has no load or store context: its place in the tree tells that.

use std::mem;
use std::rc::Rc;

use num_bigint::BigInt;

use super::Text;
use crate::memory::drop_nested;

/// An identifier in NFKC form, not yet mangled.
pub type Name = Rc<str>;

/// A stretch of source. Lines count from 1, and columns count UTF-8 bytes from 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub line: u32,
    pub end_line: u32,
    pub column: u32,
    pub end_column: u32,
}

impl Span {
    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end_line: last.end_line, end_column: last.end_column, ..self }
    }
}

/// A whole source, in the form that its mode asks for.
#[derive(Debug)]
pub enum Module {
    Exec(Vec<Stmt>),
    Eval(Expr),
    Single(Vec<Stmt>),
}

#[derive(Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StmtKind {
    FunctionDef(Box<FunctionDef>),
    ClassDef(Box<ClassDef>),
    Return(Option<Box<Expr>>),
    Delete(Vec<Expr>),
    Assign { targets: Vec<Expr>, value: Box<Expr> },
    TypeAlias { name: Name, name_span: Span, type_params: Vec<TypeParam>, value: Box<Expr> },
    AugAssign { target: Box<Expr>, op: BinaryOp, value: Box<Expr> },
    // `simple` means that the target is a name without parentheses.
    AnnAssign { target: Box<Expr>, annotation: Box<Expr>, value: Option<Box<Expr>>, simple: bool },
    For { is_async: bool, target: Box<Expr>, iter: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> },
    While { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> },
    If { test: Box<Expr>, body: Vec<Stmt>, orelse: Vec<Stmt> },
    With { is_async: bool, items: Vec<WithItem>, body: Vec<Stmt> },
    Match { subject: Box<Expr>, cases: Vec<MatchCase> },
    Raise { exception: Option<Box<Expr>>, cause: Option<Box<Expr>> },
    Try(Box<Try>),
    Assert { test: Box<Expr>, message: Option<Box<Expr>> },
    Import { names: Vec<Alias>, is_lazy: bool },
    ImportFrom { module: Option<Name>, names: Vec<Alias>, level: u32, is_lazy: bool },
    Global(Vec<Name>),
    Nonlocal(Vec<Name>),
    Expr(Box<Expr>),
    Pass,
    Break,
    Continue,
}

#[derive(Debug)]
pub struct FunctionDef {
    pub is_async: bool,
    pub name: Name,
    pub type_params: Vec<TypeParam>,
    pub parameters: Parameters,
    pub returns: Option<Expr>,
    pub body: Vec<Stmt>,
    pub decorators: Vec<Expr>,
}

#[derive(Debug)]
pub struct ClassDef {
    pub name: Name,
    pub type_params: Vec<TypeParam>,
    pub bases: Vec<Expr>,
    pub keywords: Vec<Keyword>,
    pub body: Vec<Stmt>,
    pub decorators: Vec<Expr>,
}

#[derive(Debug, Default)]
pub struct Parameters {
    pub positional_only: Vec<Parameter>,
    pub positional: Vec<Parameter>,
    pub var_positional: Option<Parameter>,
    pub keyword_only: Vec<Parameter>,
    pub var_keyword: Option<Parameter>,
}

/// The span covers the name and the annotation, but neither stars nor the default.
#[derive(Debug)]
pub struct Parameter {
    pub name: Name,
    pub annotation: Option<Box<Expr>>,
    pub default: Option<Box<Expr>>,
    pub span: Span,
}

#[derive(Debug)]
pub struct TypeParam {
    pub kind: TypeParamKind,
    pub name: Name,
    pub bound: Option<Box<Expr>>,
    pub default: Option<Box<Expr>>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeParamKind {
    TypeVar,
    TypeVarTuple,
    ParamSpec,
}

#[derive(Debug)]
pub struct Try {
    /// Whether the handlers are `except*`.
    pub is_star: bool,
    pub body: Vec<Stmt>,
    pub handlers: Vec<ExceptHandler>,
    pub orelse: Vec<Stmt>,
    pub finalbody: Vec<Stmt>,
}

#[derive(Debug)]
pub struct ExceptHandler {
    pub class: Option<Expr>,
    pub name: Option<Name>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub struct WithItem {
    pub context: Expr,
    pub target: Option<Expr>,
}

/// One name of an import. It may be dotted, or `*`.
#[derive(Debug)]
pub struct Alias {
    pub name: Name,
    pub asname: Option<Name>,
    pub span: Span,
}

#[derive(Debug)]
pub struct MatchCase {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Vec<Stmt>,
}

#[derive(Debug)]
pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PatternKind {
    Value(Box<Expr>),
    Singleton(Constant),
    Sequence(Vec<Pattern>),
    Mapping { keys: Vec<Expr>, patterns: Vec<Pattern>, rest: Option<Name> },
    Class { class: Box<Expr>, patterns: Vec<Pattern>, keywords: Vec<(Name, Pattern)> },
    Star(Option<Name>),
    // With neither part, this is the wildcard.
    As { pattern: Option<Box<Pattern>>, name: Option<Name> },
    Or(Vec<Pattern>),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    BoolOp { op: BoolOp, values: Vec<Expr> },
    // The target is always a name.
    NamedExpr { target: Box<Expr>, value: Box<Expr> },
    BinOp { left: Box<Expr>, op: BinaryOp, right: Box<Expr> },
    UnaryOp { op: UnaryOp, operand: Box<Expr> },
    Lambda { parameters: Box<Parameters>, body: Box<Expr> },
    IfExp { test: Box<Expr>, body: Box<Expr>, orelse: Box<Expr> },
    Dict(Vec<DictItem>),
    Set(Vec<Expr>),
    Comprehension(Box<Comprehension>),
    Await(Box<Expr>),
    Yield(Option<Box<Expr>>),
    YieldFrom(Box<Expr>),
    Compare { left: Box<Expr>, comparisons: Vec<(CompareOp, Expr)> },
    Call { function: Box<Expr>, arguments: Vec<Expr>, keywords: Vec<Keyword> },
    FormattedValue(Box<Field>),
    // `source` is the text of the field's expression.
    Interpolation { field: Box<Field>, source: Text },
    // String constants and formatted values.
    JoinedStr(Vec<Expr>),
    // String constants and interpolations.
    TemplateStr(Vec<Expr>),
    Constant(Constant),
    Attribute { value: Box<Expr>, name: Name },
    Subscript { value: Box<Expr>, index: Box<Expr> },
    Starred(Box<Expr>),
    Name(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Slice { lower: Option<Box<Expr>>, upper: Option<Box<Expr>>, step: Option<Box<Expr>> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    // Only for what does not fit `Int`.
    BigInt(BigInt),
    Float(f64),
    Imaginary(f64),
    // The prefix `u` shows in nothing but the text of a postponed annotation.
    Str { value: Text, u_prefix: bool },
    Bytes(Vec<u8>),
}

/// `key: value`, or `**value` if there is no key.
#[derive(Debug)]
pub struct DictItem {
    pub key: Option<Expr>,
    pub value: Expr,
}

/// `name=value` in a call, or `**value` if there is no name.
#[derive(Debug)]
pub struct Keyword {
    pub name: Option<Name>,
    pub value: Expr,
    pub span: Span,
}

#[derive(Debug)]
pub struct Comprehension {
    pub kind: ComprehensionKind,
    /// The element, which may be starred, or a dict's key. In `{**a for ...}` it is `a`.
    pub element: Expr,
    /// A dict's value. `{**a for ...}` has none.
    pub value: Option<Expr>,
    pub clauses: Vec<ForClause>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComprehensionKind {
    List,
    Set,
    Dict,
    Generator,
}

#[derive(Debug)]
pub struct ForClause {
    pub is_async: bool,
    pub target: Expr,
    pub iter: Expr,
    pub conditions: Vec<Expr>,
}

/// A replacement field of an f-string or a t-string.
#[derive(Debug)]
pub struct Field {
    pub value: Expr,
    pub conversion: Option<Conversion>,
    /// A joined string.
    pub format_spec: Option<Expr>,
}

/// Each has the value of its letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Conversion {
    Str = b's',
    Repr = b'r',
    Ascii = b'a',
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoolOp {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mult,
    MatMult,
    Div,
    Mod,
    Pow,
    LShift,
    RShift,
    BitOr,
    BitXor,
    BitAnd,
    FloorDiv,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Invert,
    Not,
    Plus,
    Minus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Eq,
    NotEq,
    Lt,
    LtE,
    Gt,
    GtE,
    Is,
    IsNot,
    In,
    NotIn,
}

// Dropping recurses as deep as the tree is, so it needs room like any other pass.
impl Drop for Expr {
    fn drop(&mut self) {
        if !matches!(self.kind, ExprKind::Name(_) | ExprKind::Constant(_)) {
            drop_nested(mem::replace(&mut self.kind, ExprKind::Yield(None)));
        }
    }
}

impl Drop for Stmt {
    fn drop(&mut self) {
        drop_nested(mem::replace(&mut self.kind, StmtKind::Pass));
    }
}
