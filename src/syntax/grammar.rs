//! Runs rustpython-parser's grammar over our tokens.
//!
//! The grammar is told as little as it needs. A token's position is its index, a name is spelled
//! as its index, and every literal is the same number. So a node of its tree leads back to our
//! tokens, which hold the real positions, names and values.

use rustpython_parser::text_size::{TextRange, TextSize};
use rustpython_parser::{Mode, Tok, ast, parse_tokens};

use super::token::{Kind, Token};
use super::{Result, Span, SyntaxError};
use crate::memory;

/// Parses `tokens` and hands the tree to `lower`, on a stack that is deep enough to drop it.
pub fn parse<T>(
    tokens: &[Token],
    mode: Mode,
    lower: impl FnOnce(&ast::Mod) -> Result<T>,
) -> Result<T> {
    memory::with_room(stack_needed(tokens), || {
        let all_masked = tokens.iter().zip(0..).filter_map(|(token, index)| {
            memory::check();
            let range = TextRange::at(TextSize::new(index), TextSize::new(1));
            Some(Ok((masked(token, index)?, range)))
        });
        let tree = parse_tokens(all_masked, mode, "").map_err(|error| {
            let culprit = tokens.get(error.offset.to_usize()).or(tokens.last());
            SyntaxError::new("invalid syntax", culprit.map_or(Span::default(), |token| token.span))
        })?;
        lower(&tree)
    })
}

/// The little that the grammar is told of a token, if it sees the token at all.
fn masked(token: &Token, index: u32) -> Option<Tok> {
    Some(match &token.kind {
        Kind::Plain(tok) => tok.clone(),
        Kind::Name(_) => Tok::Name { name: index.to_string() },
        Kind::Number(_) | Kind::Strings(_) | Kind::Embedded(_) => Tok::Float { value: 0.0 },
        Kind::PlusSign => Tok::Minus,
        Kind::TypeDefault(_) | Kind::Lazy => return None,
    })
}

/// The grammar's trees are dropped recursively, at any moment if there is an error. Each level
/// of a tree takes an `elif`, or a keyword or operator of one logical line. The grammar
/// also walks each target, which can be 200 brackets deep.
fn stack_needed(tokens: &[Token]) -> usize {
    const BASE_STACK: usize = 128 << 10;
    const STACK_PER_BRACKET: usize = 5 << 10;
    const STACK_PER_LEVEL: usize = 512;
    let (mut elifs, mut in_line, mut most_in_line) = (0, 0, 0);
    for tok in tokens.iter().filter_map(Token::tok) {
        match tok {
            Tok::Elif => elifs += 1,
            Tok::Newline => in_line = 0,
            Tok::Comma | Tok::Colon | Tok::Rpar | Tok::Rsqb | Tok::Rbrace => {}
            _ => in_line += 1,
        }
        most_in_line = most_in_line.max(in_line);
    }
    BASE_STACK
        + STACK_PER_BRACKET * most_in_line.min(200)
        + STACK_PER_LEVEL * (elifs + most_in_line)
}
