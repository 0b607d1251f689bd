//! The scanner: source text to tokens. This file finds words, operators and brackets.

mod disguises;
mod escapes;
mod fields;
mod lines;
mod numbers;
mod shown_source;
mod soft_keywords;
mod strings;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use rustpython_parser::Tok;

use super::token::{self, Kind, Token};
use super::{Host, Mode, Name, Options, Result, Span, SyntaxError, Warning};
use crate::memory;

/// CPython's own limit.
const MAX_OPEN_BRACKETS: usize = 200;

/// The tokens of a source, adapted to the grammar.
pub fn scan(
    source: &str,
    mode: Mode,
    options: Options,
    host: &dyn Host,
    warnings: &mut Vec<Warning>,
) -> Result<Vec<Token>> {
    let refuse = |message| Err(SyntaxError::new(message, Span::default()));
    if source.contains('\0') {
        return refuse("source code string cannot contain null bytes");
    }
    if source.len() > i32::MAX as usize {
        return refuse("the source is larger than 2 GB");
    }
    // Any one token may be as long as the source, and is copied as it is decoded.
    memory::expect(4 * source.len());
    let source = with_plain_newlines(source, mode);
    let mut scanner = Scanner {
        source: &source,
        options,
        host,
        warnings,
        position: 0,
        line: 1,
        line_start: 0,
        tokens: Vec::with_capacity((source.len() / 8).min(4096)),
        brackets: Vec::new(),
        open_format_strings: 0,
        held_warnings: Vec::new(),
        names: FxHashMap::default(),
    };
    scanner.lines(mode)?;
    Ok(scanner.tokens)
}

/// Every line ends in `\n` alone, and in a module so does the last.
fn with_plain_newlines(source: &str, mode: Mode) -> Cow<'_, str> {
    let mut source = Cow::Borrowed(source);
    if source.contains('\r') {
        source = source.replace("\r\n", "\n").replace('\r', "\n").into();
    }
    if mode == Mode::Exec && !source.ends_with('\n') {
        source.to_mut().push('\n');
    }
    source
}

struct Scanner<'a> {
    source: &'a str,
    options: Options,
    host: &'a dyn Host,
    warnings: &'a mut Vec<Warning>,
    position: usize,
    line: u32,
    line_start: usize,
    tokens: Vec<Token>,
    brackets: Vec<Bracket>,
    open_format_strings: usize,
    /// Warnings that wait for the end of their f-string, with lines that count from there.
    held_warnings: Vec<Warning>,
    /// The name that each spelling stands for.
    names: FxHashMap<&'a str, Name>,
}

struct Bracket {
    /// The index of the first token inside.
    contents: usize,
    has_star: bool,
    has_for: bool,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.position..]
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.position).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    /// Passes over the bytes that `accept` takes, which must not include a newline.
    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let start = self.position;
        self.position += self.rest().iter().take_while(|&&byte| accept(byte)).count();
        &self.source[start..self.position]
    }

    fn pass_newline(&mut self) {
        self.position += 1;
        self.line += 1;
        self.line_start = self.position;
    }

    /// The empty span at the current position.
    fn here(&self) -> Span {
        let column = (self.position - self.line_start) as u32;
        Span { line: self.line, end_line: self.line, column, end_column: column }
    }

    fn fail<T>(&self, message: &str) -> Result<T> {
        Err(SyntaxError::new(message, self.here()))
    }

    fn push(&mut self, kind: Kind, start: Span) {
        memory::check();
        self.tokens.push(Token { kind, span: start.to(self.here()) });
    }

    /// Passes over all that separates tokens, which inside brackets includes newlines.
    fn skip_space(&mut self) -> Result<()> {
        loop {
            match self.peek() {
                Some(b' ' | b'\t' | b'\x0c') => self.position += 1,
                Some(b'\n') if !self.brackets.is_empty() => self.pass_newline(),
                Some(b'\\') => self.continue_line()?,
                Some(b'#') => self.skip_comment()?,
                _ => return Ok(()),
            }
        }
    }

    fn skip_comment(&mut self) -> Result<()> {
        if self.open_format_strings > 0 && !self.options.version.tokenizes_format_strings() {
            return self.fail("f-string expression part cannot include '#'");
        }
        let rest = &self.source[self.position..];
        self.position += rest.find('\n').unwrap_or(rest.len());
        Ok(())
    }

    fn continue_line(&mut self) -> Result<()> {
        self.position += 1;
        match self.rest() {
            [b'\n'] => return self.fail("unexpected EOF while parsing"),
            [b'\n', ..] => self.pass_newline(),
            _ => return self.fail("unexpected character after line continuation character"),
        }
        Ok(())
    }

    fn token(&mut self) -> Result<()> {
        match self.rest() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [first, ..] if is_in_word(*first) || is_quote(*first) => self.word(),
            _ => self.operator(),
        }
    }

    /// Scans a name, a keyword, or a string with the prefix that it may have.
    fn word(&mut self) -> Result<()> {
        let start = self.here();
        let word = self.take_while(is_in_word);
        if self.peek().is_some_and(is_quote)
            && let Some(prefix) = strings::Prefix::parse(word, self.options.version)
        {
            return self.string(prefix, start);
        }
        let kind = match token::keyword(word) {
            Some(keyword) => {
                if keyword == Tok::For {
                    self.enter_comprehension();
                }
                Kind::Plain(keyword)
            }
            None => Kind::Name(self.name(word)?),
        };
        self.push(kind, start);
        Ok(())
    }

    fn name(&mut self, word: &'a str) -> Result<Name> {
        if let Some(name) = self.names.get(word) {
            return Ok(name.clone());
        }
        let name = if word.is_ascii() {
            Name::from(word)
        } else {
            match self.host.identifier(word).as_deref() {
                None => return self.fail("invalid character in identifier"),
                Some(name @ ("None" | "True" | "False"))
                    if self.options.version.refuses_respelled_constants() =>
                {
                    return self.fail(&format!("identifier field can't represent '{name}'"));
                }
                Some(name) => Name::from(name),
            }
        };
        self.names.insert(word, name.clone());
        Ok(name)
    }

    fn operator(&mut self) -> Result<()> {
        let start = self.here();
        let Some((tok, length)) = token::operator(self.rest()) else {
            return self.fail("invalid syntax");
        };
        match tok {
            Tok::Lpar | Tok::Lsqb | Tok::Lbrace => self.open_bracket(self.tokens.len() + 1)?,
            // That the brackets are of one kind is for the grammar to check.
            Tok::Rpar | Tok::Rsqb | Tok::Rbrace => match self.brackets.pop() {
                Some(bracket) if tok == Tok::Rsqb => self.close_subscript(&bracket),
                Some(_) => {}
                None => return self.fail("unmatched closing bracket"),
            },
            Tok::Star => self.brackets.last_mut().into_iter().for_each(|open| open.has_star = true),
            Tok::NotEqual if (self.peek() == Some(b'<')) != self.options.barry_as_flufl => {
                return self.fail("invalid syntax");
            }
            _ => {}
        }
        self.position += length;
        self.push(Kind::Plain(tok), start);
        Ok(())
    }

    fn open_bracket(&mut self, contents: usize) -> Result<()> {
        if self.brackets.len() == MAX_OPEN_BRACKETS {
            return self.fail("too many nested parentheses");
        }
        self.brackets.push(Bracket { contents, has_star: false, has_for: false });
        Ok(())
    }
}

/// Whatever is not ASCII is taken into a word, and the host judges the word.
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn is_quote(byte: u8) -> bool {
    matches!(byte, b'"' | b'\'')
}
