//! Finds a block's docstring, and trims its indentation where the host does.

use super::Compiler;
use crate::bytecode::Constant;
use crate::syntax::{self, ExprKind, Span, Stmt, StmtKind, Text};

/// A block's docstring, if it has one, and its other statements.
pub(super) fn split(body: &[Stmt]) -> (Option<(&Text, Span)>, &[Stmt]) {
    if let [Stmt { kind: StmtKind::Expr(first), .. }, rest @ ..] = body
        && let ExprKind::Constant(syntax::Constant::Str { value, .. }) = &first.kind
    {
        return (Some((value, first.span)), rest);
    }
    (None, body)
}

impl Compiler<'_> {
    /// The value of `__doc__`, unless docstrings are being dropped.
    pub(super) fn docstring(&self, text: &Text) -> Option<Constant> {
        let text = text.as_bytes();
        let dedents = self.version.dedents_docstrings();
        (self.optimize < 2).then(|| Constant::Str(if dedents { dedent(text) } else { text.into() }))
    }
}

/// Removes the first line's indentation, and that which all the other lines share.
fn dedent(text: &[u8]) -> Vec<u8> {
    let text = expand_tabs(text);
    let indentation = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let mut lines = text.split_inclusive(|&byte| byte == b'\n');
    let first = lines.next().unwrap_or_default();
    let filled = lines.clone().filter(|line| !matches!(&line[indentation(line)..], b"" | b"\n"));
    let margin = filled.map(indentation).min().unwrap_or(0);
    let mut dedented = first[indentation(first)..].to_vec();
    for line in lines {
        dedented.extend_from_slice(&line[indentation(line).min(margin)..]);
    }
    dedented
}

fn expand_tabs(text: &[u8]) -> Vec<u8> {
    const TAB_SIZE: usize = 8;
    let mut expanded = Vec::with_capacity(text.len());
    let mut column = 0;
    for &byte in text {
        match byte {
            b'\t' => expanded.resize(expanded.len() + TAB_SIZE - column % TAB_SIZE, b' '),
            _ => expanded.push(byte),
        }
        match byte {
            b'\t' | b'\n' | b'\r' => column = 0,
            // These continue a character that has been counted.
            0x80..0xC0 => {}
            _ => column += 1,
        }
    }
    expanded
}
