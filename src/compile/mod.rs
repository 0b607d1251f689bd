//! Code generation: a syntax tree and its scopes become bytecode.
//!
//! The instructions are CPython 3.12's on every host. What a program can observe (names, flags,
//! positions, order of evaluation) follows the version that is asked for.
#![forbid(unsafe_code)]

mod annotations;
mod blocks;
mod calls;
mod classes;
mod comprehensions;
mod conditions;
mod consumers;
mod containers;
mod definitions;
mod docstring;
mod emit;
mod exceptions;
mod expressions;
mod fold;
mod functions;
mod future;
mod generics;
mod imports;
mod keys;
mod loops;
mod names;
mod patterns;
mod printf;
mod statements;
mod strings;
mod suspension;
mod targets;
mod unit;
mod version;
mod warnings;

use crate::bytecode::{CodeData, flags};
use crate::scope::{self, Scopes};
use crate::syntax::{Module, Span, SyntaxError, Version, Warning};
pub use definitions::Definition;
use definitions::Definitions;
use fold::Folder;
use future::Futures;
use unit::Unit;

/// What the builtin `compile` takes besides the source.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub version: Version,
    /// The future features that are in force from the start, and whether `await` may stand at the
    /// top level. The bits that are for the parser are ignored.
    pub flags: u32,
    /// 1 drops assertions, and 2 drops docstrings too.
    pub optimize: u8,
}

/// The flag of the builtin `compile` that allows `await` outside functions.
pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;

/// Compiles a module, and refuses all that the host refuses after parsing.
pub fn compile(
    module: &Module,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<CodeData, SyntaxError> {
    generate(module, options, warnings, None)
}

/// The functions that a module defines, by line, including those that can never be reached.
pub fn definitions(
    module: &Module,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Definition>, SyntaxError> {
    let mut definitions = Definitions::new();
    generate(module, options, warnings, Some(&mut definitions))?;
    definitions.sort_by_key(|_, definition| definition.first_line);
    Ok(definitions.into_values().collect())
}

fn generate(
    module: &Module,
    options: &Options,
    warnings: &mut Vec<Warning>,
    definitions: Option<&mut Definitions>,
) -> Outcome<CodeData> {
    let Options { version, optimize, .. } = *options;
    let allow_top_level_await = options.flags & ALLOW_TOP_LEVEL_AWAIT != 0;
    let futures = Futures::of(module, options).map_err(SyntaxError::bare)?;
    if version.warns_of_jumps_from_finally() {
        warnings::jumps_from_finally(module, warnings);
    }
    let annotations_are_text = futures.flags & flags::code::FUTURE_ANNOTATIONS != 0;
    let scope_options = scope::Options { version, annotations_are_text, allow_top_level_await };
    let scopes = scope::analyze(module, scope_options).map_err(SyntaxError::bare)?;
    let mut compiler = Compiler {
        version,
        optimize,
        futures,
        annotations_are_text,
        is_interactive: matches!(module, Module::Single(_)),
        scopes: &scopes,
        folder: Folder::new(version, optimize == 0),
        warnings,
        definitions,
        unit: Unit::new(scopes.module(), "<module>".into(), "<module>".into(), 1),
        enclosing: Vec::new(),
    };
    compiler.module(module)
}

type Outcome<T = ()> = Result<T, SyntaxError>;

fn refuse<T>(message: impl Into<String>, span: Span) -> Outcome<T> {
    Err(SyntaxError::new(message, span))
}

/// The state of code generation. Each file in this folder adds the methods for one kind of syntax.
struct Compiler<'a> {
    version: Version,
    optimize: u8,
    futures: Futures,
    annotations_are_text: bool,
    /// Whether the module's expression statements print their values.
    is_interactive: bool,
    scopes: &'a Scopes,
    folder: Folder,
    warnings: &'a mut Vec<Warning>,
    definitions: Option<&'a mut Definitions>,
    /// The code object being generated.
    unit: Unit<'a>,
    /// The unfinished code objects around it, outermost first.
    enclosing: Vec<Unit<'a>>,
}
