//! The `match` statement.
//!
//! A pattern consumes the subject on top. What it captures waits on the stack until the whole
//! pattern has matched, so a failure jumps to the place in a row of `POP_TOP`s that clears it all.

use std::mem;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::calls::first_repeated;
use super::emit::name_tuple;
use super::{Compiler, Outcome, fold, keys, refuse};
use crate::bytecode::Opcode::*;
use crate::bytecode::{BinaryOperator, Comparison, Constant, Label};
use crate::syntax::{Expr, ExprKind, MatchCase, Name, Pattern, PatternKind, Span, with_stack};

/// The state of one case, or of one alternative of an or-pattern.
#[derive(Default)]
struct Attempt {
    /// The names of the captured values on the stack, from the top down.
    captures: IndexSet<Name, FxBuildHasher>,
    /// How many values lie above the captures and are still needed, not counting the subject.
    working: usize,
    /// The label at index `n` pops `n` values and goes on to the next attempt.
    failures: Vec<Label>,
    /// Whether a pattern that matches everything may stand here.
    may_be_irrefutable: bool,
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::As { name: None, .. })
}

impl<'a> Compiler<'a> {
    pub(super) fn match_statement(&mut self, subject: &Expr, cases: &'a [MatchCase]) -> Outcome {
        let end = self.label();
        self.expression(subject)?;
        // A final `case _` needs no subject, so the case before it can consume that.
        let (tested, default) = match cases {
            [tested @ .., last] if !tested.is_empty() && is_wildcard(&last.pattern) => {
                (tested, Some(last))
            }
            _ => (cases, None),
        };
        for (index, case) in tested.iter().enumerate() {
            self.case(case, index + 1 < tested.len(), index + 1 == cases.len(), end)?;
        }
        if let Some(MatchCase { pattern, guard, body }) = default {
            self.at(pattern.span);
            self.op(Nop);
            guard.iter().try_for_each(|guard| self.jump_if(guard, false, end))?;
            self.suite(body)?;
        }
        self.bind(end);
        Ok(())
    }

    fn case(
        &mut self,
        case: &'a MatchCase,
        keeps_subject: bool,
        is_last: bool,
        end: Label,
    ) -> Outcome {
        let may_be_irrefutable = is_last || case.guard.is_some();
        let mut attempt = Attempt { may_be_irrefutable, ..Attempt::default() };
        self.at(case.pattern.span);
        if keeps_subject {
            self.copy(1);
        }
        self.pattern(&case.pattern, &mut attempt)?;
        mem::take(&mut attempt.captures).iter().for_each(|name| self.store_variable(name));
        if let Some(guard) = &case.guard {
            let failure = self.failure(&mut attempt);
            self.jump_if(guard, false, failure)?;
        }
        if keeps_subject {
            match self.version.returns_to_matched_patterns() {
                true => self.at(case.pattern.span),
                false => self.at_nothing(),
            }
            self.op(PopTop);
        }
        self.suite(&case.body)?;
        self.jump_silently(end);
        self.at(case.pattern.span);
        self.bind_failures(&attempt);
        Ok(())
    }

    /// Where to go on failing with the stack as it is now.
    fn failure(&mut self, attempt: &mut Attempt) -> Label {
        let count = attempt.working + attempt.captures.len();
        while attempt.failures.len() <= count {
            attempt.failures.push(self.label());
        }
        attempt.failures[count]
    }

    /// Pops a value, and fails if it is false.
    fn require(&mut self, attempt: &mut Attempt) {
        let failure = self.failure(attempt);
        self.branch_on(false, failure);
    }

    fn require_length(&mut self, comparison: Comparison, length: usize, attempt: &mut Attempt) {
        self.op(GetLen);
        self.load_number(length);
        self.emit(CompareOp, comparison);
        self.require(attempt);
    }

    fn bind_failures(&mut self, attempt: &Attempt) {
        for (count, &label) in attempt.failures.iter().enumerate().rev() {
            self.bind(label);
            if count > 0 {
                self.op(PopTop);
            }
        }
    }

    fn pattern(&mut self, pattern: &Pattern, attempt: &mut Attempt) -> Outcome {
        let span = pattern.span;
        self.scopes.admit(span)?;
        let mut generate = |this: &mut Self| match &pattern.kind {
            PatternKind::Value(value) => {
                if this.folder.constant(value).is_none() && !is_attribute(value) {
                    return refuse("patterns may only match literals and attribute lookups", span);
                }
                this.expression(value)?;
                this.emit(CompareOp, Comparison::Equal);
                this.require(attempt);
                Ok(())
            }
            PatternKind::Singleton(value) => {
                this.load(fold::literal(value));
                this.emit(IsOp, false);
                this.require(attempt);
                Ok(())
            }
            PatternKind::Sequence(items) => this.sequence_pattern(items, attempt, span),
            PatternKind::Mapping { keys, patterns, rest } => {
                this.mapping_pattern(keys, patterns, rest.as_ref(), attempt, span)
            }
            PatternKind::Class { class, patterns, keywords } => {
                this.class_pattern(class, patterns, keywords, attempt)
            }
            PatternKind::As { pattern: None, name } if !attempt.may_be_irrefutable => {
                let what =
                    name.as_ref().map_or("wildcard".into(), |it| format!("name capture '{it}'"));
                refuse(format!("{what} makes remaining patterns unreachable"), span)
            }
            PatternKind::As { pattern: None, name } | PatternKind::Star(name) => {
                this.capture(name.as_ref(), attempt)
            }
            PatternKind::As { pattern: Some(inner), name } => {
                this.copy(1);
                attempt.working += 1;
                this.pattern(inner, attempt)?;
                attempt.working -= 1;
                this.capture(name.as_ref(), attempt)
            }
            PatternKind::Or(alternatives) => this.or_pattern(alternatives, attempt, span),
        };
        let outer = self.unit.assembler.position();
        self.at(span);
        with_stack(|| generate(self))?;
        if self.version.blames_operands() {
            self.at_position(outer);
        }
        Ok(())
    }

    /// A part of a pattern that can fail for other reasons, so this part need not be able to.
    fn subpattern(&mut self, pattern: &Pattern, attempt: &mut Attempt) -> Outcome {
        let outer = mem::replace(&mut attempt.may_be_irrefutable, true);
        self.pattern(pattern, attempt)?;
        attempt.may_be_irrefutable = outer;
        Ok(())
    }

    /// Matches the `count` values on top, of which the first is uppermost.
    fn subpatterns<'p>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pattern>,
        count: usize,
        attempt: &mut Attempt,
    ) -> Outcome {
        attempt.working += count;
        patterns.into_iter().try_for_each(|pattern| {
            attempt.working -= 1;
            self.subpattern(pattern, attempt)
        })
    }

    /// Fails if the top value is `None`, and otherwise replaces it with its `count` items.
    fn unpack_found(&mut self, count: usize, attempt: &mut Attempt) {
        self.copy(1);
        self.load(Constant::None);
        self.emit(IsOp, true);
        attempt.working += 1;
        self.require(attempt);
        attempt.working -= 1;
        self.counted(UnpackSequence, count);
    }

    fn capture(&mut self, name: Option<&Name>, attempt: &mut Attempt) -> Outcome {
        let Some(name) = name else {
            self.op(PopTop);
            return Ok(());
        };
        self.bury(attempt.working + attempt.captures.len());
        add_capture(name, attempt, self.span())
    }

    fn sequence_pattern(
        &mut self,
        items: &[Pattern],
        attempt: &mut Attempt,
        span: Span,
    ) -> Outcome {
        let is_star = |item: &Pattern| matches!(item.kind, PatternKind::Star(_));
        let is_ignored =
            |item: &Pattern| is_wildcard(item) || matches!(item.kind, PatternKind::Star(None));
        if items.iter().filter(|item| is_star(item)).count() > 1 {
            return refuse("multiple starred names in sequence pattern", span);
        }
        let star = items.iter().position(is_star);
        attempt.working += 1;
        self.op(MatchSequence);
        self.require(attempt);
        match (star, items.len()) {
            (None, length) => self.require_length(Comparison::Equal, length, attempt),
            (Some(_), 1) => {}
            (Some(_), length) => {
                self.require_length(Comparison::GreaterOrEqual, length - 1, attempt)
            }
        }
        if !items.iter().all(is_ignored) && star.is_none_or(|star| !is_ignored(&items[star])) {
            attempt.working -= 1;
            if !self.unpack(items.len(), star) {
                return refuse("too many expressions in star-unpacking sequence pattern", span);
            }
            return self.subpatterns(items, items.len(), attempt);
        }
        // With `*_`, the few items that matter are fetched by index.
        for (index, item) in items.iter().enumerate().filter(|(_, item)| !is_ignored(item)) {
            self.copy(1);
            if Some(index) < star {
                self.load_number(index);
            } else {
                self.op(GetLen);
                self.load_number(items.len() - index);
                self.emit(BinaryOp, BinaryOperator::Subtract);
            }
            self.op(BinarySubscr);
            self.subpattern(item, attempt)?;
        }
        attempt.working -= 1;
        self.op(PopTop);
        Ok(())
    }

    fn mapping_pattern(
        &mut self,
        keys: &[Expr],
        patterns: &[Pattern],
        rest: Option<&Name>,
        attempt: &mut Attempt,
        span: Span,
    ) -> Outcome {
        attempt.working += 1;
        self.op(MatchMapping);
        self.require(attempt);
        if !keys.is_empty() {
            self.require_length(Comparison::GreaterOrEqual, keys.len(), attempt);
        } else if rest.is_none() {
            attempt.working -= 1;
            self.op(PopTop);
            return Ok(());
        }
        self.check_keys(keys, span)?;
        self.expressions(keys)?;
        self.counted(BuildTuple, keys.len());
        self.op(MatchKeys);
        attempt.working += 1;
        self.unpack_found(keys.len(), attempt);
        self.subpatterns(patterns, keys.len(), attempt)?;
        attempt.working -= 2;
        if rest.is_some() {
            // The rest is a copy of the subject, without the keys.
            self.counted(BuildMap, 0);
            self.swap(3);
            self.counted(DictUpdate, 2);
            self.counted(UnpackSequence, keys.len());
            for remaining in (1..=keys.len()).rev() {
                self.copy(remaining + 1);
                self.swap(2);
                self.op(DeleteSubscr);
            }
        } else {
            self.op(PopTop);
        }
        self.capture(rest, attempt)
    }

    fn check_keys(&mut self, keys: &[Expr], span: Span) -> Outcome {
        let mut seen = FxHashSet::default();
        for key in keys.iter().filter(|key| !is_attribute(key)) {
            let Some(value) = self.folder.constant(key) else {
                let message = "mapping pattern keys may only match literals and attribute lookups";
                return refuse(message, span);
            };
            if !seen.insert(keys::canonical(&value)) {
                let key = keys::repr(&value, key, self.version);
                return refuse(format!("mapping pattern checks duplicate key ({key})"), span);
            }
        }
        Ok(())
    }

    fn class_pattern(
        &mut self,
        class: &Expr,
        positional: &[Pattern],
        keywords: &[(Name, Pattern)],
        attempt: &mut Attempt,
    ) -> Outcome {
        if let Some((name, span)) =
            first_repeated(keywords.iter().map(|(name, it)| (name, it.span)))
        {
            return refuse(format!("attribute name repeated in class pattern: {name}"), span);
        }
        let count = positional.len() + keywords.len();
        self.expression(class)?;
        self.load(name_tuple(keywords.iter().map(|(name, _)| name)));
        self.counted(MatchClass, positional.len());
        self.unpack_found(count, attempt);
        let patterns = positional.iter().chain(keywords.iter().map(|(_, pattern)| pattern));
        self.subpatterns(patterns, count, attempt)
    }

    fn or_pattern(&mut self, alternatives: &[Pattern], outer: &mut Attempt, span: Span) -> Outcome {
        let matched = self.label();
        let mut expected = None;
        for (index, alternative) in alternatives.iter().enumerate() {
            let may_be_irrefutable = outer.may_be_irrefutable && index + 1 == alternatives.len();
            let mut attempt = Attempt { may_be_irrefutable, ..Attempt::default() };
            self.at(alternative.span);
            self.copy(1);
            self.pattern(alternative, &mut attempt)?;
            let expected = expected.get_or_insert_with(|| attempt.captures.clone());
            // Sets are equal whatever their order.
            if *expected != attempt.captures {
                self.at_operand(span);
                return refuse("alternative patterns bind different names", self.span());
            }
            self.reorder(Vec::from_iter(&attempt.captures), &Vec::from_iter(&*expected));
            self.jump(matched);
            self.bind_failures(&attempt);
        }
        self.at_operand(span);
        self.op(PopTop);
        let failure = self.failure(outer);
        self.jump(failure);

        // The new captures go below the subject and all else that the outer pattern holds.
        self.bind(matched);
        let captures = expected.unwrap_or_default();
        let depth = captures.len() + outer.working + outer.captures.len();
        for name in &captures {
            self.bury(depth);
            add_capture(name, outer, self.span())?;
        }
        self.op(PopTop);
        Ok(())
    }

    /// Brings the captures on top into the order that the first alternative has them in.
    fn reorder<'n>(&mut self, mut actual: Vec<&'n Name>, expected: &[&'n Name]) {
        for (depth, name) in expected.iter().enumerate().rev() {
            while actual[depth] != *name {
                actual[..=depth].rotate_left(1);
                self.bury(depth);
            }
        }
    }
}

fn is_attribute(value: &Expr) -> bool {
    matches!(value.kind, ExprKind::Attribute { .. })
}

fn add_capture(name: &Name, attempt: &mut Attempt, span: Span) -> Outcome {
    if !attempt.captures.insert(name.clone()) {
        return refuse(format!("multiple assignments to name '{name}' in pattern"), span);
    }
    Ok(())
}
