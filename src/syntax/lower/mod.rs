//! From the grammar's tree to ours. Lowering restores names, values and positions from the tokens,
//! mends what the grammar misreads, and refuses what it should not have accepted.

mod definitions;
mod expressions;
mod patterns;
mod statements;
mod strings;
mod targets;

use rustpython_parser::ast::{self, Ranged};
use rustpython_parser::{Mode as Goal, Tok};

use super::token::Token;
use super::{
    ErrorKind, Expr, ExprKind, Mode, Module, Name, Result, Span, SyntaxError, Version, grammar,
    with_stack,
};
use crate::memory;

/// The deepest tree. CPython manages 3,000 levels in 3.11, and 29,000 in 3.14.
const MAX_DEPTH: u32 = 40_000;

/// The most recursion that a source may ask of a recursive-descent parser. This is CPython's limit.
const MAX_NESTING: u32 = 6_000;

pub fn module(tokens: &[Token], mode: Mode, version: Version) -> Result<Module> {
    let lower = Lower { tokens, version, depth: 0, nesting: 0 };
    if mode == Mode::Eval {
        return lower.expression_list(tokens).map(Module::Eval);
    }
    grammar::parse(tokens, Goal::Module, |tree| {
        let statements = tree.as_module().map_or(&[][..], |module| &module.body);
        if mode == Mode::Exec {
            return lower.block(statements).map(Module::Exec);
        }
        // Several statements may come at the prompt only if they share a line.
        match statements {
            [] => Err(SyntaxError::new("invalid syntax", Span::default())),
            [_, rest @ ..] => match rest.iter().find(|next| !lower.follows_semicolon(*next)) {
                Some(next) => lower.fail("multiple statements found", next),
                None => lower.block(statements).map(Module::Single),
            },
        }
    })
}

/// The tokens that a tree was parsed from, and how far down the whole tree we are.
#[derive(Clone, Copy)]
struct Lower<'a> {
    tokens: &'a [Token],
    version: Version,
    depth: u32,
    nesting: u32,
}

/// The index of a node's first token.
fn start(node: &impl Ranged) -> usize {
    node.start().to_usize()
}

/// The index of the token after a node.
fn end(node: &impl Ranged) -> usize {
    node.end().to_usize()
}

impl Lower<'_> {
    /// Goes one level down the tree. `nesting` is what that costs a recursive-descent parser.
    fn descend<T>(
        &self,
        nesting: u32,
        node: &impl Ranged,
        lower: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let below = Self { depth: self.depth + 1, nesting: self.nesting + nesting, ..*self };
        let (kind, message) = if below.nesting > MAX_NESTING {
            (ErrorKind::Memory, "Parser stack overflowed - Python source too complex to parse")
        } else if below.depth > MAX_DEPTH {
            (ErrorKind::Recursion, "maximum recursion depth exceeded during compilation")
        } else {
            return with_stack(|| lower(&below));
        };
        Err(SyntaxError { kind, ..SyntaxError::new(message, self.span(node)) })
    }

    /// Parses and lowers tokens that the grammar has not seen yet.
    fn expression(&self, tokens: &[Token]) -> Result<Expr> {
        grammar::parse(tokens, Goal::Expression, |tree| match tree {
            ast::Mod::Expression(tree) => Lower { tokens, ..*self }.expr(&tree.body),
            _ => unreachable!("the goal was an expression"),
        })
    }

    /// The same, where one or more expressions may stand, but no starred ones.
    fn expression_list(&self, tokens: &[Token]) -> Result<Expr> {
        let list = self.expression(tokens)?;
        let items = match &list.kind {
            ExprKind::Tuple(items) if !is_parenthesized(tokens) => items,
            _ => std::slice::from_ref(&list),
        };
        match items.iter().find(|item| matches!(item.kind, ExprKind::Starred(_))) {
            Some(starred) => Err(SyntaxError::new("invalid syntax", starred.span)),
            None => Ok(list),
        }
    }

    /// The same, where just one expression may stand.
    fn sole_expression(&self, tokens: &[Token]) -> Result<Expr> {
        let expr = self.expression_list(tokens)?;
        match &expr.kind {
            ExprKind::Tuple(_) if !is_parenthesized(tokens) => {
                Err(SyntaxError::new("invalid syntax", expr.span))
            }
            _ => Ok(expr),
        }
    }

    fn is_at(&self, index: usize, tok: Tok) -> bool {
        self.tokens.get(index).is_some_and(|token| token.is(tok))
    }

    /// Whether a statement shares its line with the one before.
    fn follows_semicolon(&self, statement: &impl Ranged) -> bool {
        let mut before = self.tokens[..start(statement)].iter().rev();
        before.find_map(Token::tok) == Some(&Tok::Semi)
    }

    /// The span of the tokens from `start` up to `end`.
    fn between(&self, start: usize, end: usize) -> Span {
        self.tokens[start].span.to(self.tokens[end - 1].span)
    }

    fn span(&self, node: &impl Ranged) -> Span {
        self.between(start(node), end(node))
    }

    fn fail<T>(&self, message: &str, node: &impl Ranged) -> Result<T> {
        Err(SyntaxError::new(message, self.span(node)))
    }

    /// The name that the grammar knows as the index of its token.
    fn name(&self, index: &str) -> Name {
        let token = index.parse().ok().and_then(|index: usize| self.tokens[index].name());
        token.expect("a name is spelled as the index of its token").clone()
    }

    fn optional_name(&self, index: &Option<ast::Identifier>) -> Option<Name> {
        index.as_ref().map(|index| self.name(index))
    }
}

/// Whether one pair of parentheses holds all of an expression's tokens.
fn is_parenthesized(tokens: &[Token]) -> bool {
    let mut open = 0;
    let closes_first = |token: &Token| {
        open += i32::from(token.is(Tok::Lpar)) - i32::from(token.is(Tok::Rpar));
        open == 0
    };
    let last = tokens.iter().rposition(|token| !token.is(Tok::Newline));
    tokens[0].is(Tok::Lpar) && tokens.iter().position(closes_first) == last
}

/// Lowers each node of a list.
fn each<A, B>(nodes: &[A], mut lower: impl FnMut(&A) -> Result<B>) -> Result<Vec<B>> {
    let mut lowered = Vec::with_capacity(nodes.len());
    for node in nodes {
        memory::check();
        lowered.push(lower(node)?);
    }
    Ok(lowered)
}
