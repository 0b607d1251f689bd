//! Source text to syntax tree. Nothing outside this folder knows rustpython-parser.
#![forbid(unsafe_code)]

mod error;
mod text;
pub mod tree;
mod version;

pub use error::{Category, ErrorKind, SyntaxError, Warning};
pub use text::Text;
pub use tree::*;
pub use version::Version;

/// The modes of the builtin `compile`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Exec,
    Eval,
    Single,
}

/// What decides how a source is read.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub version: Version,
    /// Whether inequality is spelled `<>` from the start.
    pub barry_as_flufl: bool,
    /// Whether the end of the source closes open blocks even with no newline before it.
    pub imply_dedent: bool,
    /// The most digits in a decimal integer, or 0 for no limit.
    pub max_int_digits: usize,
}

impl Options {
    pub fn new(version: Version) -> Self {
        Self { version, barry_as_flufl: false, imply_dedent: true, max_int_digits: 4300 }
    }
}

/// Facts about Unicode, whose version is the host's. They are never asked of ASCII names.
pub trait Host {
    /// The NFKC form of `name`, if it is an identifier.
    fn identifier(&self, name: &str) -> Option<String>;
    /// The character that `\N{name}` stands for.
    fn character_named(&self, name: &str) -> Option<char>;
}

/// Parses a source, and refuses all that the host's parser refuses.
pub fn parse(
    _source: &str,
    _mode: Mode,
    _options: Options,
    _host: &dyn Host,
    _warnings: &mut Vec<Warning>,
) -> Result<Module, SyntaxError> {
    Err(SyntaxError::new("the parser is not built yet", Span::default()))
}

/// The text that `from __future__ import annotations` stores for an annotation.
pub fn unparse(_expr: &Expr, _version: Version) -> Text {
    unimplemented!("unparsing is not built yet")
}

/// Runs one step of a recursion over a tree, on a new piece of stack if this one is nearly full.
#[inline]
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    const MARGIN: usize = 96 << 10;
    const PIECE: usize = 2 << 20;
    stacker::maybe_grow(MARGIN, PIECE, step)
}
