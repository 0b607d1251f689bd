//! Syntax that the grammar does not know, dressed as syntax that it does. Lowering undoes this.
//!
//! To *embed* an expression is to fold its tokens into one, which passes for an atom.

use std::mem;
use std::ops::Range;

use rustpython_parser::Tok;

use super::{Bracket, Kind, Scanner, Token};
use crate::syntax::{Result, SyntaxError};

impl Scanner<'_> {
    /// Called at each `for`. Embeds the element of `[*a for a in b]`.
    pub(super) fn enter_comprehension(&mut self) {
        let Some(bracket) = self.brackets.last_mut() else { return };
        let start = bracket.contents;
        if mem::replace(&mut bracket.has_for, true)
            || !self.options.version.has_unpacking_comprehensions()
        {
            return;
        }
        if let [first, .., last] = &self.tokens[start..]
            && matches!(first.tok(), Some(Tok::Star | Tok::DoubleStar))
        {
            let element = start..self.tokens.len() - usize::from(last.is(Tok::Async));
            self.fold(vec![element], Kind::Embedded);
        }
    }

    /// Called at each `]`. Embeds the items of `a[*b or c]`, where a star takes any expression.
    pub(super) fn close_subscript(&mut self, bracket: &Bracket) {
        use Tok::{And, EqEqual, Greater, GreaterEqual, If, In, Is};
        use Tok::{Lambda, Less, LessEqual, Not, NotEqual, Or};
        if !bracket.has_star || bracket.has_for {
            return;
        }
        let mut items = self.items(bracket.contents..self.tokens.len());
        items.retain(|item| {
            let mut operators = self.outermost(item.clone()).map(|(_, tok)| tok);
            self.tokens.get(item.start).is_some_and(|first| first.is(Tok::Star))
                && operators.by_ref().take_while(|&tok| *tok != Tok::Equal).any(|tok| {
                    matches!(tok, And | Or | Not | If | Lambda | In | Is)
                        || matches!(
                            tok,
                            EqEqual | NotEqual | Less | LessEqual | Greater | GreaterEqual
                        )
                })
        });
        self.fold(items, Kind::Embedded);
    }

    /// Called at the end of the logical line that begins at token `start`.
    pub(super) fn disguise_statements(&mut self, start: usize) -> Result<()> {
        let version = self.options.version;
        let first = start + usize::from(self.tokens[start].is(Tok::Async));
        match self.tokens[first].tok() {
            Some(Tok::Except) if version.has_bare_exception_tuples() => self.embed_classes(first),
            Some(Tok::Case) if version.has_plus_signs_in_patterns() => self.mark_plus_signs(first),
            Some(Tok::With) => self.refuse_starred_target(first)?,
            _ => {}
        }
        self.hide_type_defaults(start)
    }

    /// `except A, B:`
    fn embed_classes(&mut self, keyword: usize) {
        let start = keyword + 1 + usize::from(self.tokens[keyword + 1].is(Tok::Star));
        if let Some(end) = self.find(start..self.tokens.len(), &[Tok::Colon, Tok::As])
            && self.tokens[end].is(Tok::Colon)
            && self.find(start..end, &[Tok::Comma]).is_some()
        {
            let classes = start..end;
            self.fold(vec![classes], Kind::Embedded);
        }
    }

    /// `case +1:`
    fn mark_plus_signs(&mut self, keyword: usize) {
        let end = self.find(keyword..self.tokens.len(), &[Tok::Colon, Tok::If]).unwrap_or(keyword);
        for index in keyword + 1..end {
            if self.tokens[index].is(Tok::Plus) && self.tokens[index - 1].tok().is_some() {
                self.tokens[index].kind = Kind::PlusSign;
            }
        }
    }

    /// CPython's parser accepts `with a as *b:`, and so would not word the error.
    fn refuse_starred_target(&self, keyword: usize) -> Result<()> {
        let is_starred = |pair: &[Token]| pair[0].is(Tok::As) && pair[1].is(Tok::Star);
        let Some(offset) = self.tokens[keyword..].windows(2).position(is_starred) else {
            return Ok(());
        };
        let star = keyword + offset + 1;
        let end = self.find(star..self.tokens.len(), &[Tok::Comma, Tok::Colon, Tok::Rpar]);
        let span = self.tokens[star].span.to(self.tokens[end.map_or(star, |end| end - 1)].span);
        Err(SyntaxError::new("starred assignment target must be in a list or tuple", span))
    }

    /// `def f[T = int]()`
    fn hide_type_defaults(&mut self, mut index: usize) -> Result<()> {
        let version = self.options.version;
        let mut defaults = Vec::new();
        while let [keyword, _name, bracket, ..] = &self.tokens[index..] {
            if !matches!(keyword.tok(), Some(Tok::Def | Tok::Class | Tok::Type))
                || !bracket.is(Tok::Lsqb)
            {
                index += 1;
                continue;
            }
            let end = self.find(index + 3..self.tokens.len(), &[Tok::Rsqb]);
            let Some(end) = end.filter(|_| version.has_type_parameters()) else {
                return Err(SyntaxError::new("invalid syntax", bracket.span));
            };
            for item in self.items(index + 3..end) {
                let equal = self.find(item.clone(), &[Tok::Equal]).filter(|&at| at > item.start);
                defaults.extend(equal.map(|equal| equal..item.end));
            }
            index = end;
        }
        if version.has_type_parameter_defaults() {
            self.fold(defaults, Kind::TypeDefault);
        }
        Ok(())
    }

    /// The keywords and operators of `range` that are in no brackets and no lambda's parameters.
    fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &Tok)> {
        let (mut brackets, mut lambdas) = (0_usize, 0_usize);
        range.filter_map(move |index| {
            let tok = self.tokens[index].tok()?;
            let is_outermost = brackets == 0 && lambdas == 0;
            match tok {
                Tok::Lpar | Tok::Lsqb | Tok::Lbrace => brackets += 1,
                Tok::Rpar | Tok::Rsqb | Tok::Rbrace => brackets = brackets.saturating_sub(1),
                Tok::Lambda if brackets == 0 => lambdas += 1,
                Tok::Colon if brackets == 0 => lambdas = lambdas.saturating_sub(1),
                _ => {}
            }
            is_outermost.then_some((index, tok))
        })
    }

    fn find(&self, range: Range<usize>, wanted: &[Tok]) -> Option<usize> {
        self.outermost(range).find(|(_, tok)| wanted.contains(tok)).map(|(index, _)| index)
    }

    /// Splits `range` at its commas.
    fn items(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self.outermost(range.clone()).filter(|(_, tok)| **tok == Tok::Comma);
        let mut start = range.start;
        let ends = commas.map(|(index, _)| index).chain([range.end]);
        ends.map(|end| mem::replace(&mut start, end + 1)..end).collect()
    }

    /// Replaces each range of tokens, in order and not empty, by one token that holds them.
    fn fold(&mut self, ranges: Vec<Range<usize>>, holder: fn(Vec<Token>) -> Kind) {
        let Some(mut position) = ranges.first().map(|range| range.start) else { return };
        let mut rest = self.tokens.split_off(position).into_iter();
        for range in ranges {
            self.tokens.extend(rest.by_ref().take(range.start - position));
            let held: Vec<Token> = rest.by_ref().take(range.len()).collect();
            let span = held[0].span.to(held[held.len() - 1].span);
            self.tokens.push(Token { kind: holder(held), span });
            position = range.end;
        }
        self.tokens.extend(rest);
    }
}
