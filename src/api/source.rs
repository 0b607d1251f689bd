//! From what `compile` is given to code data, with the host's warnings and exceptions.

use pyo3::exceptions::{
    PyDeprecationWarning, PyMemoryError, PyRecursionError, PySyntaxError, PySyntaxWarning,
    PyTypeError,
};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyBytes, PyMemoryView, PyString};

use super::tree;
use crate::bytecode::CodeData;
use crate::bytecode::flags::code::FUTURE_BARRY_AS_BDFL;
use crate::compile;
use crate::cpython::{Lazy, Raised, import, original_builtin, version};
use crate::syntax::{self, Category, ErrorKind, Mode, Span, SyntaxError, Version, Warning};

pub const DONT_IMPLY_DEDENT: u32 = 0x200;
pub const ONLY_AST: u32 = 0x400;

fn host_version() -> Version {
    Version::new(version::MINOR, version::micro())
}

pub struct Request<'a, 'py> {
    /// A string, the bytes of any buffer, or a tree of the host's `ast` classes.
    pub source: &'a Bound<'py, PyAny>,
    pub filename: &'a Bound<'py, PyString>,
    /// The module that warning filters take the source to be, if not the one that its file names.
    pub module: Option<Bound<'py, PyAny>>,
    pub mode: Mode,
    /// Those of the builtin `compile`.
    pub flags: u32,
}

impl<'py> Request<'_, 'py> {
    pub fn compile(&self, optimize: u8) -> PyResult<CodeData> {
        self.pass_to(compile::compile, optimize)
    }

    /// Parses the source, and hands its tree to one of the compiler's entry points.
    pub fn pass_to<T>(
        &self,
        entry: fn(&syntax::Module, &compile::Options, &mut Vec<Warning>) -> Result<T, SyntaxError>,
        optimize: u8,
    ) -> PyResult<T> {
        let module = match tree::is_tree(self.source)? {
            true => tree::read(self.source, self.mode)?,
            false => self.parse()?,
        };
        let mut warnings = Vec::new();
        let options = compile::Options { version: host_version(), flags: self.flags, optimize };
        let code = entry(&module, &options, &mut warnings);
        for warning in &warnings {
            if !self.warn(warning)? {
                return Err(self.exception(SyntaxError::new(&warning.message, warning.span)));
            }
        }
        code.map_err(|error| self.exception(error))
    }

    fn parse(&self) -> PyResult<syntax::Module> {
        let py = self.source.py();
        let sys = import(c"sys")?.to_bound(py);
        let options = syntax::Options {
            version: host_version(),
            barry_as_flufl: self.flags & FUTURE_BARRY_AS_BDFL != 0,
            imply_dedent: self.flags & DONT_IMPLY_DEDENT == 0,
            max_int_digits: sys.call_method0("get_int_max_str_digits")?.extract()?,
        };
        let text = self.text()?;
        let mut warnings = Vec::new();
        let module = syntax::parse(text.to_str()?, self.mode, options, &Unicode(py), &mut warnings)
            .map_err(|error| self.refusal(error))?;
        for warning in &warnings {
            if !self.warn(warning)? {
                return Err(self.refusal(SyntaxError::new(&warning.message, warning.span)));
            }
        }
        Ok(module)
    }

    fn text(&self) -> PyResult<Bound<'py, PyString>> {
        if let Ok(text) = self.source.cast::<PyString>() {
            return Ok(text.clone());
        }
        let buffer = PyMemoryView::from(self.source).map_err(|_| {
            PyTypeError::new_err("compile() arg 1 must be a string, bytes or AST object")
        })?;
        let bytes = buffer.call_method0("tobytes")?;
        let text = decode(&bytes).or_else(|_| {
            // The host words the refusal, unless it is one that lets comments hold any bytes.
            self.ask_host_parser()?;
            bytes.call_method1("decode", ("utf-8-sig", "replace"))
        });
        Ok(text?.cast_into()?)
    }

    /// Issues a warning. Returns false if the filters make it an error.
    fn warn(&self, warning: &Warning) -> PyResult<bool> {
        let py = self.source.py();
        let category = match warning.category {
            Category::Syntax => py.get_type::<PySyntaxWarning>(),
            Category::Deprecation => py.get_type::<PyDeprecationWarning>(),
        };
        let arguments = (&warning.message, &category, self.filename, warning.span.line);
        let module = self.module.iter().map(|name| ("module", name)).into_py_dict(py)?;
        let warnings = import(c"warnings")?.to_bound(py);
        match warnings.call_method("warn_explicit", arguments, Some(&module)) {
            Ok(_) => Ok(true),
            Err(error) if error.is_instance(py, &category) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The exception for a source that we cannot parse, in the host's words if it has any.
    fn refusal(&self, error: SyntaxError) -> PyErr {
        if matches!(error.kind, ErrorKind::Recursion | ErrorKind::Memory) {
            return self.exception(error);
        }
        self.ask_host_parser().err().unwrap_or_else(|| self.exception(error))
    }

    fn ask_host_parser(&self) -> PyResult<()> {
        let mode = match self.mode {
            Mode::Exec => "exec",
            Mode::Eval => "eval",
            Mode::Single => "single",
        };
        let dont_inherit = true;
        let arguments = (self.source, self.filename, mode, self.flags | ONLY_AST, dont_inherit);
        let compile = original_builtin(c"compile")?.to_bound(self.source.py());
        let ask = || compile.call1(arguments).map(drop);
        // The stack of a small thread is too short for a parser that does not watch it.
        const HOST_PARSER_STACK: usize = 4 << 20;
        match host_version().parser_watches_stack() {
            true => ask(),
            false => stacker::maybe_grow(HOST_PARSER_STACK, HOST_PARSER_STACK, ask),
        }
    }

    fn exception(&self, error: SyntaxError) -> PyErr {
        let SyntaxError { kind, message, span } = error;
        let Span { line, column, end_line, end_column } = span;
        let filename = self.filename.clone().unbind();
        let place = (filename, line, column + 1, self.line_in_file(line), end_line, end_column + 1);
        match kind {
            ErrorKind::Syntax => PySyntaxError::new_err((message, place)),
            ErrorKind::Bare => {
                let error = PySyntaxError::new_err((message.clone(), place));
                error.value(self.source.py()).setattr("args", (message,)).err().unwrap_or(error)
            }
            ErrorKind::Recursion => PyRecursionError::new_err(message),
            ErrorKind::Memory => PyMemoryError::new_err(message),
        }
    }

    /// Once a source is parsed, the host quotes its file, and so quotes nothing if there is none.
    fn line_in_file(&self, line: u32) -> Option<String> {
        let file = tokenize(self.source.py()).ok()?.call_method1("open", (self.filename,)).ok()?;
        let lines = file.call_method0("readlines");
        file.call_method0("close").ok()?;
        lines.ok()?.get_item(line.checked_sub(1)?).ok()?.extract().ok()
    }
}

/// Kept from its first use: a program may shadow this module, or have the VM import it.
fn tokenize(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    static MODULE: Lazy = Lazy::new();
    Ok(MODULE.get_or_make(|| import(c"tokenize"))?.to_bound(py))
}

/// The text of a source file, by its BOM or coding line.
fn decode<'py>(bytes: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let io = import(c"io")?.to_bound(bytes.py());
    let open = |bytes| io.call_method1("BytesIO", (bytes,));
    // Unlike the host's parser, `tokenize` refuses a coding line that is not UTF-8.
    let valid = String::from_utf8_lossy(bytes.cast::<PyBytes>()?.as_bytes());
    let valid = PyBytes::new(bytes.py(), valid.as_bytes());
    let read_line = open(valid.as_any())?.getattr("readline")?;
    let found = tokenize(bytes.py())?.call_method1("detect_encoding", (read_line,))?;
    io.call_method1("TextIOWrapper", (open(bytes)?, found.get_item(0)?))?.call_method0("read")
}

/// The host's Unicode database.
struct Unicode<'py>(Python<'py>);

impl syntax::Host for Unicode<'_> {
    fn identifier(&self, name: &str) -> Option<String> {
        let name = PyString::new(self.0, name);
        if !name.call_method0("isidentifier").ok()?.is_truthy().ok()? {
            return None;
        }
        let database = import(c"unicodedata").map_err(Raised::clear).ok()?.to_bound(self.0);
        database.call_method1("normalize", ("NFKC", name)).ok()?.extract().ok()
    }

    fn character_named(&self, name: &str) -> Option<char> {
        let escape = PyBytes::new(self.0, format!("\\N{{{name}}}").as_bytes());
        escape.call_method1("decode", ("unicode_escape",)).ok()?.extract().ok()
    }
}
