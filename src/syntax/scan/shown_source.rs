//! The source that `f"{a=}"` shows and a t-string keeps, where a release copies it unfaithfully.

use std::mem;

use super::Scanner;
use super::escapes::Piece;
use super::strings::Quoting;
use crate::syntax::{Result, Text};

/// A place to scan from again.
#[derive(Clone, Copy)]
pub struct Bookmark {
    pub position: usize,
    line: u32,
    line_start: usize,
}

/// Where a field has a `!=` outside brackets, which some releases take for the `!` of a conversion.
#[derive(Clone, Copy)]
pub struct Inequality {
    pub position: usize,
    /// How much of the field's source had been copied.
    pub copied: usize,
}

impl Scanner<'_> {
    /// Where the host takes a field's source to end, if that is too early. What follows the source
    /// must come next.
    pub(super) fn false_end(&self, inequalities: &[Inequality]) -> Option<Inequality> {
        let version = self.options.version;
        match inequalities {
            [first, ..] if version.ends_fields_at_first_inequality() => Some(*first),
            [.., last] if version.ends_fields_at_last_inequality() && self.peek() == Some(b':') => {
                Some(*last)
            }
            _ => None,
        }
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        Bookmark { position: self.position, line: self.line, line_start: self.line_start }
    }

    /// Moves to a bookmark, and gives one for the place that was left.
    fn go_to(&mut self, bookmark: Bookmark) -> Bookmark {
        Bookmark {
            position: mem::replace(&mut self.position, bookmark.position),
            line: mem::replace(&mut self.line, bookmark.line),
            line_start: mem::replace(&mut self.line_start, bookmark.line_start),
        }
    }

    /// Reads a part of a field a second time, as plain text.
    pub(super) fn reread_as_text(
        &mut self,
        start: Bookmark,
        end: usize,
        quoting: Quoting,
    ) -> Result<Text> {
        let version = self.options.version;
        let after = self.go_to(start);
        let mut text = Text::new();
        let mut piece = Piece { line: self.line, has_warned: false };
        while self.position < end {
            match self.rest()[0] {
                b'#' if version.hides_comments_in_shown_source() => {
                    self.take_while(|byte| byte != b'\n');
                }
                b'\\' if version.decodes_shown_source() => {
                    self.escape(quoting, &mut text, &mut piece)?;
                }
                byte if byte.is_ascii() => self.copy_byte(&mut text),
                _ => text.push_str(self.take_while(|byte| !byte.is_ascii())),
            }
        }
        self.go_to(after);
        Ok(text)
    }
}
