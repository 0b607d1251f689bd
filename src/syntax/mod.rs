//! Source text to syntax tree. Nothing outside this folder knows rustpython-parser.
//!
//! `scan` makes tokens, `grammar` has the crate parse them, and `lower` turns its tree into ours.
//! Messages here are brief, because the host's parser words the error of a source that we refuse.
#![forbid(unsafe_code)]

mod error;
mod grammar;
mod lower;
mod scan;
mod text;
mod token;
pub mod tree;
mod unparse;
mod version;

pub use error::{Category, ErrorKind, SyntaxError, Warning};
pub use text::Text;
pub use tree::*;
pub use unparse::unparse;
pub use version::Version;

pub use crate::memory::with_stack;

type Result<T> = std::result::Result<T, SyntaxError>;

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
    source: &str,
    mode: Mode,
    options: Options,
    host: &dyn Host,
    warnings: &mut Vec<Warning>,
) -> Result<Module> {
    let tokens = scan::scan(source, mode, options, host, warnings)?;
    lower::module(&tokens, mode, options.version)
}
