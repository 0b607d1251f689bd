//! Logical lines and their indentation.

use rustpython_parser::Tok;

use super::{Kind, Scanner, Token};
use crate::syntax::{Mode, Result};

/// CPython's own limit.
const MAX_OPEN_BLOCKS: usize = 99;

/// Indentation must compare alike whether a tab is eight columns wide or one.
#[derive(Clone, Copy, Default)]
struct Indentation {
    wide: usize,
    narrow: usize,
}

struct Block {
    indentation: Indentation,
    holds_cases: bool,
}

impl Scanner<'_> {
    pub(super) fn lines(&mut self, mode: Mode) -> Result<()> {
        let mut blocks = Vec::new();
        let mut follows_match = false;
        loop {
            let indentation = self.indentation()?;
            match self.peek() {
                None => return self.end_of_source(mode, &blocks, indentation.wide == 0),
                Some(b'#' | b'\n') => self.skip_space()?,
                Some(_) => {
                    self.indent(&mut blocks, Block { indentation, holds_cases: follows_match })?;
                    let start = self.tokens.len();
                    self.logical_line()?;
                    let is_case = blocks.last().is_some_and(|block| block.holds_cases);
                    self.find_soft_keywords(start, is_case);
                    self.disguise_statements(start)?;
                    follows_match = self.tokens[start].is(Tok::Match);
                }
            }
            if self.peek().is_none() {
                return self.end_without_newline(mode, &blocks);
            }
            self.pass_newline();
        }
    }

    fn logical_line(&mut self) -> Result<()> {
        while !matches!(self.peek(), None | Some(b'\n')) {
            self.token()?;
            self.skip_space()?;
        }
        if !self.brackets.is_empty() {
            return self.fail("a bracket was never closed");
        }
        self.mark(Tok::Newline);
        Ok(())
    }

    fn mark(&mut self, tok: Tok) {
        self.push(Kind::Plain(tok), self.here());
    }

    fn indentation(&mut self) -> Result<Indentation> {
        let mut found = Indentation::default();
        // The first backslash that is itself indented settles the indentation.
        let mut settled = None;
        loop {
            found = match self.peek() {
                Some(b' ') => Indentation { wide: found.wide + 1, narrow: found.narrow + 1 },
                Some(b'\t') => Indentation { wide: (found.wide | 7) + 1, narrow: found.narrow + 1 },
                Some(b'\x0c') => Indentation::default(),
                Some(b'\\') => {
                    if found.wide > 0 {
                        settled.get_or_insert(Indentation { wide: found.wide, narrow: found.wide });
                    }
                    self.continue_line()?;
                    continue;
                }
                _ => return Ok(settled.unwrap_or(found)),
            };
            self.position += 1;
        }
    }

    /// Opens or closes blocks until the innermost is indented as `next` is.
    fn indent(&mut self, blocks: &mut Vec<Block>, next: Block) -> Result<()> {
        let innermost = |blocks: &[Block]| blocks.last().map(|b| b.indentation).unwrap_or_default();
        let Indentation { wide, narrow } = next.indentation;
        let is_consistent = if wide > innermost(blocks).wide {
            if blocks.len() == MAX_OPEN_BLOCKS {
                return self.fail("too many levels of indentation");
            }
            let outer = innermost(blocks);
            blocks.push(next);
            self.mark(Tok::Indent);
            narrow > outer.narrow
        } else {
            while wide < innermost(blocks).wide {
                blocks.pop();
                self.mark(Tok::Dedent);
            }
            if wide != innermost(blocks).wide {
                return self.fail("unindent does not match any outer indentation level");
            }
            narrow == innermost(blocks).narrow
        };
        if !is_consistent {
            return self.fail("inconsistent use of tabs and spaces in indentation");
        }
        Ok(())
    }

    /// Ends a source whose last line holds nothing but indentation.
    fn end_of_source(&mut self, mode: Mode, blocks: &[Block], at_margin: bool) -> Result<()> {
        if !at_margin && (mode == Mode::Eval || self.starts_with_compound_statement()) {
            return self.fail("unexpected indent");
        }
        blocks.iter().for_each(|_| self.mark(Tok::Dedent));
        Ok(())
    }

    /// At the prompt a compound statement must be seen to end, since more of it could follow.
    fn end_without_newline(&mut self, mode: Mode, blocks: &[Block]) -> Result<()> {
        let ends_in_comment = self.tokens.last().is_some_and(|last| last.span.line < self.line);
        let has_ended = if ends_in_comment {
            blocks.is_empty()
        } else {
            !blocks.is_empty() && self.options.imply_dedent
        };
        if mode == Mode::Single && !has_ended && self.starts_with_compound_statement() {
            return self.fail("invalid syntax");
        }
        self.end_of_source(mode, blocks, true)
    }

    fn starts_with_compound_statement(&self) -> bool {
        use Tok::{Async, At, Class, Def, For, If, Match, Try, While, With};
        let first = self.tokens.first().and_then(Token::tok);
        matches!(first, Some(Async | At | Class | Def | For | If | Match | Try | While | With))
    }
}
