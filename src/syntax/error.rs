//! What parsing, name resolution and compiling have to say about a source.

use super::Span;

/// The class of exception that refuses a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Syntax,
    /// A `SyntaxError` about scopes or future features, whose `args` has only the message.
    Bare,
    /// The tree is too deep to compile.
    Recursion,
    /// The source is too deeply nested to parse, which CPython reports as a `MemoryError`.
    Memory,
}

/// Why a source is refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: ErrorKind,
    pub message: String,
    pub span: Span,
}

impl SyntaxError {
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self { kind: ErrorKind::Syntax, message: message.into(), span }
    }

    pub fn bare(self) -> Self {
        Self { kind: ErrorKind::Bare, ..self }
    }
}

/// The class of a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Syntax,
    Deprecation,
}

/// Something legal but doubtful. The host's filters decide what becomes of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub category: Category,
    pub message: String,
    pub span: Span,
}

impl Warning {
    /// A `SyntaxWarning`.
    pub fn new(message: impl Into<String>, span: Span) -> Self {
        Self { category: Category::Syntax, message: message.into(), span }
    }
}
