//! `compile` and its arguments.

use pyo3::prelude::*;

use crate::bytecode::flags::code::{FUTURES, NESTED};
use crate::compile::ALLOW_TOP_LEVEL_AWAIT;
use crate::cpython::{
    Arguments, Fallible, Int, Object, Ref, Str, boolean, builtin, inherited_future_flags, name,
    none, original_builtin, raise, version,
};
use crate::frontend::{DONT_IMPLY_DEDENT, ONLY_AST, Options, compile_cached, compile_with, decode};
use crate::runtime::Code;
use crate::runtime::arguments::{Signature, small_integer};
use crate::syntax::Mode;
use crate::vm::launcher::host_code;

/// These three only matter to the host's parser.
const TYPE_COMMENTS: u32 = 0x1000;
const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
const OPTIMIZED_AST: u32 = if version::OPTIMIZES_TREES { 0x8000 } else { 0 };

const KNOWN_FLAGS: u32 = FUTURES
    | NESTED
    | DONT_IMPLY_DEDENT
    | ONLY_AST
    | TYPE_COMMENTS
    | ALLOW_TOP_LEVEL_AWAIT
    | ALLOW_INCOMPLETE_INPUT
    | OPTIMIZED_AST;

const COMPILE: Signature<8> = Signature {
    function: "compile",
    names: [
        "source",
        "filename",
        "mode",
        "flags",
        "dont_inherit",
        "optimize",
        "_feature_version",
        "module",
    ],
    required: 1,
    positional: 6,
};

pub fn compile(arguments: Arguments<'_>) -> Fallible<Ref> {
    compile_by(arguments, compile_with)
}

/// `compile` for a loader, whose caller hands the result to the builtin `exec`.
pub fn compile_launcher(arguments: Arguments<'_>) -> Fallible<Ref> {
    host_code(compile(arguments)?.expect()?)
}

/// Makes a `compile_launcher` that keeps a cache in the files that it is given.
pub fn caching_compiler(arguments: Arguments<'_>) -> Fallible<Ref> {
    let files = arguments.positional().first().map_or(none(), |files| files);
    builtin(c"compile", c"", files, |files, arguments| {
        let code = compile_by(arguments, |source, filename, options| {
            compile_cached(source, filename, options, files)
        });
        host_code(code?.expect()?)
    })
}

fn compile_by(
    arguments: Arguments<'_>,
    compiler: impl FnOnce(&Object, &Str, &Options<'_>) -> Fallible<Ref<Code>>,
) -> Fallible<Ref> {
    let [source, filename, mode, flags, dont_inherit, optimize, feature_version, module] =
        COMPILE.read(arguments)?;
    let source = source.unwrap_or(none());
    let filename = filename.unwrap_or(name!("<string>")).decode_path()?;
    let mode = COMPILE.typed::<Str>(2, mode.unwrap_or(name!("exec")), "str")?;
    let flags = read_flags(flags, dont_inherit)?;
    let optimize = optimize.map_or(Ok(-1), small_integer)?;
    feature_version.map(small_integer).transpose()?;
    let module = module.and_then(Object::unless_none);
    let module = module.map(|name| COMPILE.typed::<Str>(7, name, "str or None")).transpose()?;
    if flags & !KNOWN_FLAGS != 0 {
        return Err(raise!(ValueError, "compile(): unrecognised flags"));
    }
    if !(-1..=2).contains(&optimize) {
        return Err(raise!(ValueError, "compile(): invalid optimize value"));
    }
    if flags & ONLY_AST != 0 {
        // Nothing is compiled: the result is a tree of the host's `ast` classes.
        let (flags, optimize) = (Int::make(flags.into())?, Int::make(optimize.into())?);
        let arguments = [source, &filename, mode, &flags, boolean(true), &optimize];
        return original_builtin(c"compile")?.call(&arguments);
    }
    let options =
        Options { mode: read_mode(mode)?, flags, optimize: optimize.try_into().ok(), module };
    compiler(source, &filename, &options).map(Ref::erase)
}

/// The options of a call of the builtin that has given code.
pub fn repeated_options(arguments: Arguments<'_>) -> Fallible<Options<'static>> {
    let [_, _, mode, flags, dont_inherit, optimize, ..] = COMPILE.read(arguments)?;
    Ok(Options {
        mode: read_mode(mode.unwrap_or(none()).expect()?)?,
        flags: read_flags(flags, dont_inherit)?,
        optimize: optimize.map_or(Ok(-1), small_integer)?.try_into().ok(),
        module: None,
    })
}

fn read_flags(flags: Option<&Object>, dont_inherit: Option<&Object>) -> Fallible<u32> {
    let flags = flags.map_or(Ok(0), small_integer)? as u32;
    let inherits = !dont_inherit.map_or(Ok(false), Object::is_true)?;
    Ok(if inherits { flags | inherited_future_flags() } else { flags })
}

fn read_mode(mode: &Str) -> Fallible<Mode> {
    match mode.as_str().unwrap_or_default() {
        "exec" => Ok(Mode::Exec),
        "eval" => Ok(Mode::Eval),
        "single" => Ok(Mode::Single),
        "func_type" => {
            Err(raise!(ValueError, "compile() mode 'func_type' requires flag PyCF_ONLY_AST"))
        }
        other if other.contains('\0') => Err(raise!(ValueError, "embedded null character")),
        _ => Err(raise!(ValueError, "compile() mode must be 'exec', 'eval' or 'single'")),
    }
}

/// The bytes of a source as the compiler reads them.
#[pyfunction]
pub fn source_text(data: &Bound<'_, PyAny>) -> PyResult<Ref> {
    Ok(decode(Object::from_bound(data), || Ok(()))?.erase())
}
