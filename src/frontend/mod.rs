//! The way from what `compile` is given to a code object. The compiler knows nothing of the host's
//! objects, so this reads the source out of them, and makes them from its result.

mod cache;
mod decoding;
mod source;
mod tree;

pub use self::cache::compile_cached;
pub use self::source::{DONT_IMPLY_DEDENT, ONLY_AST, Request, bytes_of, decode};
use crate::bytecode::packing;
use crate::cpython::{
    Fallible, Lazy, Object, Ref, Str, audit, bytes, import, inherited_future_flags, name,
    within_memory,
};
use crate::runtime::arguments::small_integer;
use crate::runtime::{Code, unpack};
use crate::syntax::Mode;

pub struct Options<'a> {
    pub mode: Mode,
    pub flags: u32,
    /// `None` for the interpreter's own level.
    pub optimize: Option<u8>,
    /// The module that warning filters take the source to be.
    pub module: Option<&'a Str>,
}

impl Options<'_> {
    fn optimization(&self) -> Fallible<u8> {
        self.optimize.map_or_else(interpreter_optimization, Ok)
    }
}

/// Compiles what `exec` or `eval` is given, with the future features of their caller.
pub fn compile_text(source: &Object, mode: Mode) -> Fallible<Ref<Code>> {
    let options = Options { mode, flags: inherited_future_flags(), optimize: None, module: None };
    compile_with(source, name!("<string>"), &options)
}

pub fn compile_with(source: &Object, filename: &Str, options: &Options<'_>) -> Fallible<Ref<Code>> {
    audit(c"compile", [source, filename])?;
    compile(source, filename, options, false)
}

/// Compiles what the host has compiled already, without telling audit hooks or warning again.
pub fn compile_again(
    source: &Object,
    filename: &Str,
    options: &Options<'_>,
) -> Fallible<Ref<Code>> {
    compile(source, filename, options, true)
}

fn compile(
    source: &Object,
    filename: &Str,
    options: &Options<'_>,
    is_repeat: bool,
) -> Fallible<Ref<Code>> {
    within_memory(0, || {
        let holder = bytes(&pack(source, filename, options, is_repeat)?)?;
        unpack(holder.expect()?, 0, filename, source)
    })
}

/// It must be called `within_memory`.
fn pack(
    source: &Object,
    filename: &Str,
    options: &Options<'_>,
    is_repeat: bool,
) -> Fallible<Vec<u8>> {
    let &Options { mode, flags, module, .. } = options;
    let request = Request { source, filename, module, mode, flags, is_repeat };
    Ok(packing::pack(&request.compile(options.optimization()?)?))
}

fn interpreter_optimization() -> Fallible<u8> {
    static LEVEL: Lazy<u8> = Lazy::new();
    let read = || {
        let level = import(c"sys")?.attribute(name!("flags"))?.attribute(name!("optimize"))?;
        Ok(small_integer(&level)?.min(2) as u8)
    };
    LEVEL.get_or_make(read).copied()
}
