//! From what `compile` is given to code data, with the host's warnings and exceptions.

use std::cell::OnceCell;

use super::decoding::text_file;
use super::tree;
use crate::bytecode::CodeData;
use crate::bytecode::flags::code::FUTURE_BARRY_AS_BDFL;
use crate::compile;
use crate::cpython::{
    Bytes, Class, Dict, Fallible, Int, Object, Raised, Ref, Str, Tuple, boolean, bytes, exception,
    host_type, import, name, none, original_builtin, raise, version, with_python,
};
use crate::memory;
use crate::runtime::arguments::small_integer;
use crate::syntax::{self, Category, ErrorKind, Mode, Span, SyntaxError, Version, Warning};

pub const DONT_IMPLY_DEDENT: u32 = 0x200;
pub const ONLY_AST: u32 = 0x400;

/// The most characters or bytes in a source. As UTF-8, that is still few enough for any column.
const LONGEST_SOURCE: usize = 500_000_000;

fn host_version() -> Version {
    Version::new(version::MINOR, version::micro())
}

pub struct Request<'a> {
    /// A string, the bytes of any buffer, or a tree of the host's `ast` classes.
    pub source: &'a Object,
    pub filename: &'a Str,
    /// The module that warning filters take the source to be, if not the one that its file names.
    pub module: Option<&'a Str>,
    pub mode: Mode,
    /// Those of the builtin `compile`.
    pub flags: u32,
    /// Whether the host has accepted this source already, and given its warnings.
    pub is_repeat: bool,
}

/// These must be called `within_memory`.
impl Request<'_> {
    pub fn compile(&self, optimize: u8) -> Fallible<CodeData> {
        self.pass_to(compile::compile, optimize)
    }

    /// Parses the source, and hands its tree to one of the compiler's entry points.
    pub fn pass_to<T>(
        &self,
        entry: fn(&syntax::Module, &compile::Options, &mut Vec<Warning>) -> Result<T, SyntaxError>,
        optimize: u8,
    ) -> Fallible<T> {
        let module = match tree::is_tree(self.source)? {
            true => with_python(|py| tree::read(&self.source.to_bound(py), self.mode))?,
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

    fn parse(&self) -> Fallible<syntax::Module> {
        let digits = import(c"sys")?.call_method(name!("get_int_max_str_digits"), &[])?;
        let options = syntax::Options {
            version: host_version(),
            barry_as_flufl: self.flags & FUTURE_BARRY_AS_BDFL != 0,
            imply_dedent: self.flags & DONT_IMPLY_DEDENT == 0,
            max_int_digits: if self.is_repeat { 0 } else { small_integer(&digits)? as usize },
        };
        let text = self.text()?;
        let (unicode, mut warnings) = (Unicode::default(), Vec::new());
        let module = syntax::parse(text.to_str()?, self.mode, options, &unicode, &mut warnings);
        if let Some(failure) = unicode.failure.into_inner() {
            return Err(Raised::restore(failure));
        }
        let module = module.map_err(|error| self.refusal(error))?;
        for warning in &warnings {
            if !self.warn(warning)? {
                return Err(self.refusal(SyntaxError::new(&warning.message, warning.span)));
            }
        }
        Ok(module)
    }

    fn text(&self) -> Fallible<Ref<Str>> {
        if let Some(text) = self.source.cast::<Str>() {
            return check_length(text.length()).map(|()| text.to_ref());
        }
        let data = bytes_of(self.source)?.ok_or_else(|| {
            raise!(TypeError, "compile() arg 1 must be a string, bytes or AST object")
        })?;
        // The host words the refusal, unless it is one that lets comments hold any bytes.
        decode(&data, || self.ask_host_parser())
    }

    /// Issues a warning. Returns false if the filters make it an error.
    fn warn(&self, warning: &Warning) -> Fallible<bool> {
        if self.is_repeat {
            return Ok(true);
        }
        let category = match warning.category {
            Category::Syntax => exception!(SyntaxWarning),
            Category::Deprecation => exception!(DeprecationWarning),
        };
        let (message, line) = (Str::new(&warning.message)?, Int::make(warning.span.line.into())?);
        let arguments = Tuple::of(&[&message, category, self.filename, &line])?;
        let keywords = Dict::new()?;
        if let Some(module) = self.module {
            keywords.set(name!("module"), module)?;
        }
        let warn = import(c"warnings")?.attribute(name!("warn_explicit"))?;
        match warn.call_spread(&arguments, Some(&keywords)) {
            Ok(_) => Ok(true),
            Err(raised) => raised.ignore(category).map(|()| false),
        }
    }

    /// Raises for a source that we cannot parse, in the host's words if it has any.
    fn refusal(&self, error: SyntaxError) -> Raised {
        if matches!(error.kind, ErrorKind::Recursion | ErrorKind::Memory) {
            return self.exception(error);
        }
        self.ask_host_parser().err().unwrap_or_else(|| self.exception(error))
    }

    fn ask_host_parser(&self) -> Fallible {
        let mode = match self.mode {
            Mode::Exec => name!("exec"),
            Mode::Eval => name!("eval"),
            Mode::Single => name!("single"),
        };
        let (flags, dont_inherit) = (Int::make((self.flags | ONLY_AST).into())?, boolean(true));
        let arguments = [self.source, self.filename, mode, &flags, dont_inherit];
        let ask = || original_builtin(c"compile")?.call(&arguments).map(drop);
        // The stack of a small thread is too short for a parser that does not watch it.
        const HOST_PARSER_STACK: usize = 4 << 20;
        match host_version().parser_watches_stack() {
            true => ask(),
            false => memory::on_new_stack(HOST_PARSER_STACK, ask),
        }
    }

    fn exception(&self, error: SyntaxError) -> Raised {
        match error.kind {
            ErrorKind::Recursion => raise!(RecursionError, "{}", error.message),
            ErrorKind::Memory => raise!(MemoryError, "{}", error.message),
            ErrorKind::Syntax | ErrorKind::Bare => {
                self.syntax_error(&error).map_or(Raised, |error| Raised::instance(&error))
            }
        }
    }

    fn syntax_error(&self, error: &SyntaxError) -> Fallible<Ref> {
        let Span { line, column, end_line, end_column } = error.span;
        let text = unless_refused(self.line_in_file(line))?;
        let number = |value: u32| Int::make(value.into());
        let location = Tuple::of(&[
            self.filename,
            &*number(line)?,
            &*number(column + 1)?,
            text.as_deref().unwrap_or(none()),
            &*number(end_line)?,
            &*number(end_column + 1)?,
        ])?;
        let message = Str::new(&error.message)?;
        let exception = exception!(SyntaxError).call(&[&message, &location])?;
        if error.kind == ErrorKind::Bare {
            exception.set_attribute(name!("args"), &*Tuple::of(&[&message])?)?;
        }
        Ok(exception)
    }

    /// Once a source is parsed, the host quotes its file, and so quotes nothing if there is none.
    fn line_in_file(&self, line: u32) -> Fallible<Ref> {
        let Some(index) = line.checked_sub(1) else { return Ok(none().owned()) };
        let file = import(c"_io")?.call_method(name!("FileIO"), &[self.filename])?;
        let data = file.call_method(name!("read"), &[]).map_err(Raised::take);
        file.call_method(name!("close"), &[])?;
        let file = text_file(data.map_err(Raised::restore)?.expect::<Bytes>()?.data())?;
        file.call_method(name!("readlines"), &[])?.item(&*Int::make(index.into())?)
    }
}

/// The text of a source's bytes. Any that are not in its encoding are replaced, unless `refuse` raises.
pub fn decode(data: &Object, refuse: impl FnOnce() -> Fallible) -> Fallible<Ref<Str>> {
    let decoded = text_file(data.expect::<Bytes>()?.data())
        .and_then(|file| file.call_method(name!("read"), &[]));
    let text = unless_refused(decoded)?.map(Ok).unwrap_or_else(|| {
        refuse()?;
        data.call_method(name!("decode"), &[name!("utf-8-sig"), name!("replace")])
    });
    text?.into_expected()
}

fn check_length(length: usize) -> Fallible {
    match length {
        ..=LONGEST_SOURCE => Ok(()),
        _ => Err(raise!(MemoryError, "source is too long: {length} is over {LONGEST_SOURCE}")),
    }
}

/// The bytes of a source, if it is a buffer.
pub fn bytes_of(source: &Object) -> Fallible<Option<Ref>> {
    let Some(view) = unless_refused(host_type!(PyMemoryView_Type).call(&[source]))? else {
        return Ok(None);
    };
    check_length(Int::read(&*view.attribute(name!("nbytes"))?).map_or(usize::MAX, |n| n as usize))?;
    match source.type_of().is(host_type!(PyBytes_Type)) {
        true => Ok(Some(source.owned())),
        false => view.call_method(name!("tobytes"), &[]).map(Some),
    }
}

/// `None` for an error that the input caused. A lack of memory or an interruption stays raised.
fn unless_refused<T>(outcome: Fallible<T>) -> Fallible<Option<T>> {
    outcome.map(Some).or_else(|raised| match raised.matches(exception!(MemoryError)) {
        true => Err(raised),
        false => raised.ignore(exception!(Exception)).map(|()| None),
    })
}

/// The host's Unicode database.
#[derive(Default)]
struct Unicode {
    /// The exception that kept it from answering, which matters more than what the parser says next.
    failure: OnceCell<Ref>,
}

impl Unicode {
    fn ask(&self, question: impl FnOnce() -> Fallible<Ref>) -> Option<String> {
        let answer =
            unless_refused(question()).map_err(|raised| self.failure.set(raised.take())).ok()??;
        answer.cast::<Str>().map(Str::to_string)
    }
}

impl syntax::Host for Unicode {
    fn identifier(&self, name: &str) -> Option<String> {
        self.ask(|| {
            let name = Str::new(name)?;
            if !name.call_method(name!("isidentifier"), &[])?.is_true()? {
                return Ok(none().owned());
            }
            import(c"unicodedata")?.call_method(name!("normalize"), &[name!("NFKC"), &name])
        })
    }

    fn character_named(&self, name: &str) -> Option<char> {
        let escape = format!("\\N{{{name}}}");
        self.ask(|| {
            bytes(escape.as_bytes())?.call_method(name!("decode"), &[name!("unicode_escape")])
        })?
        .parse()
        .ok()
    }
}
