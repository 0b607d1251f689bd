//! Comprehensions and generator expressions, as functions of their own or inlined.

use std::mem;

use super::blocks::Block;
use super::expressions::is_starred;
use super::suspension::Awaited;
use super::unit::Slots;
use super::{Compiler, Outcome};
use crate::bytecode::Opcode::*;
use crate::bytecode::{Position, Setup};
use crate::scope::{Binding, ITERATOR, Role, Scope, ScopeKind, Uses};
use crate::syntax::{
    Comprehension, ComprehensionKind as Kind, Expr, ExprKind, ForClause, Name, Span, with_stack,
};

/// What an inlined comprehension has changed in the code around it.
#[derive(Default)]
struct Borrowed {
    /// The locals whose values wait on the stack, in the order that they were pushed.
    saved: Vec<Name>,
    /// The overrides of bindings that were in force before.
    overrides: Vec<(Name, Option<Binding>)>,
    /// The names that were not hidden locals before.
    hidden: Vec<Name>,
}

impl<'a> Compiler<'a> {
    pub(super) fn comprehension(&mut self, comprehension: &Comprehension, span: Span) -> Outcome {
        let scope = self.scopes.of(comprehension, Role::Body);
        if scope.is_inlined {
            return self.inlined_comprehension(comprehension, scope, span);
        }
        let name = match comprehension.kind {
            Kind::List => "<listcomp>",
            Kind::Set => "<setcomp>",
            Kind::Dict => "<dictcomp>",
            Kind::Generator => "<genexpr>",
        };
        let code = self.nested_code(scope, name, span.line, |this| {
            this.unit.code.argument_count = 1;
            this.converting_stop_iteration(|this| {
                this.at(span);
                this.empty_result(comprehension.kind);
                let first = &comprehension.clauses[0];
                if this.version.starts_generators_at_iterables() && !first.is_async {
                    this.at(first.iter.span);
                }
                this.slotted(LoadFast, Slots::Local, ITERATOR.into());
                this.clause(comprehension, 0, 1, span)?;
                this.at_operand(span);
                match comprehension.kind {
                    Kind::Generator => this.return_none(),
                    _ => this.op(ReturnValue),
                }
                Ok(())
            })
        })?;
        self.make_function(code, 0);
        let first = &comprehension.clauses[0];
        let is_blamed = scope.is_generator && self.version.blames_whole_generator();
        self.first_iterator(first, if is_blamed { span } else { first.iter.span }, span)?;
        self.counted(Call, 0);
        if scope.is_coroutine && !scope.is_generator {
            self.await_value(Awaited::Expression);
        }
        Ok(())
    }

    fn empty_result(&mut self, kind: Kind) {
        match kind {
            Kind::List => self.counted(BuildList, 0),
            Kind::Set => self.counted(BuildSet, 0),
            Kind::Dict => self.counted(BuildMap, 0),
            Kind::Generator => {}
        }
    }

    fn iterator(&mut self, clause: &ForClause, span: Span) -> Outcome {
        self.read_only_iterable(&clause.iter)?;
        self.begin_iterating(clause, clause.iter.span, span);
        Ok(())
    }

    fn first_iterator(&mut self, clause: &ForClause, blamed: Span, span: Span) -> Outcome {
        if self.version.builds_first_iterables() {
            self.expression(&clause.iter)?;
        } else {
            self.read_only_iterable(&clause.iter)?;
        }
        self.begin_iterating(clause, blamed, span);
        Ok(())
    }

    fn begin_iterating(&mut self, clause: &ForClause, blamed: Span, span: Span) {
        self.at_iterable(blamed, span);
        self.op(if clause.is_async { GetAiter } else { GetIter });
        self.at_operand(span);
    }

    /// Generates the loop of one clause, whose iterator is on top, with the later ones inside it.
    /// The result is below `depth` iterators.
    fn clause(&mut self, whole: &Comprehension, index: usize, depth: usize, span: Span) -> Outcome {
        let clause = &whole.clauses[index];
        let [start, exhausted] = self.labels();
        if clause.is_async {
            self.bind(start);
            self.await_next_item(exhausted);
            self.in_block(Block::Implicit, span, |this| this.turn(whole, index, depth, span))?;
        } else {
            self.at_iterable(clause.iter.span, span);
            if self.version.repeats_iter_in_comprehensions() {
                self.op(GetIter);
            }
            self.bind(start);
            self.branch(ForIter, exhausted);
            self.turn(whole, index, depth, span)?;
        }
        self.at_element(whole);
        self.jump(start);
        self.bind(exhausted);
        if clause.is_async {
            self.at(span);
            self.op(EndAsyncFor);
        } else {
            self.visiting(Position::NONE, |this| this.op(EndFor));
        }
        Ok(())
    }

    /// What a clause does with the item on top.
    fn turn(&mut self, whole: &Comprehension, index: usize, depth: usize, span: Span) -> Outcome {
        let clause = &whole.clauses[index];
        let rejected = self.label();
        self.assign(&clause.target)?;
        for condition in &clause.conditions {
            self.jump_if(condition, false, rejected)?;
        }
        with_stack(|| match whole.clauses.get(index + 1) {
            None => self.element(whole, depth),
            // `for y in [f(x)]` is the way to write an assignment, and needs no loop.
            Some(next) => match sole_item(next) {
                Some(item) => {
                    self.expression(item)?;
                    self.turn(whole, index + 1, depth, span)
                }
                None => {
                    self.iterator(next, span)?;
                    self.clause(whole, index + 1, depth + 1, span)
                }
            },
        })?;
        self.bind(rejected);
        Ok(())
    }

    fn at_element(&mut self, whole: &Comprehension) {
        let last = whole.value.as_ref().unwrap_or(&whole.element);
        self.at_operand(whole.element.span.to(last.span));
    }

    fn element(&mut self, whole: &Comprehension, depth: usize) -> Outcome {
        let (element, unpacks) = match &whole.element.kind {
            ExprKind::Starred(iterable) => (&**iterable, true),
            _ => (&whole.element, whole.kind == Kind::Dict && whole.value.is_none()),
        };
        self.expression(element)?;
        self.expressions(&whole.value)?;
        self.at_element(whole);
        match (whole.kind, unpacks) {
            (Kind::List, false) => self.counted(ListAppend, depth + 1),
            (Kind::List, true) => self.counted(ListExtend, depth + 1),
            (Kind::Set, false) => self.counted(SetAdd, depth + 1),
            (Kind::Set, true) => self.counted(SetUpdate, depth + 1),
            (Kind::Dict, false) => self.counted(MapAdd, depth + 1),
            (Kind::Dict, true) => self.counted(DictUpdate, depth + 1),
            (Kind::Generator, false) => {
                self.yield_value();
                self.op(PopTop);
            }
            (Kind::Generator, true) => self.yield_each(),
        }
        Ok(())
    }

    fn yield_each(&mut self) {
        let [start, exhausted] = self.labels();
        self.op(GetIter);
        self.bind(start);
        self.branch(ForIter, exhausted);
        self.yield_value();
        self.op(PopTop);
        self.jump(start);
        self.bind(exhausted);
        self.op(EndFor);
    }

    /// The comprehension's variables take slots of this frame, whose values are set aside on the
    /// stack and put back however it ends.
    fn inlined_comprehension(
        &mut self,
        whole: &Comprehension,
        scope: &Scope,
        span: Span,
    ) -> Outcome {
        let [failed, end] = self.labels();
        self.first_iterator(&whole.clauses[0], whole.clauses[0].iter.span, span)?;
        let Borrowed { saved, overrides, hidden } = self.borrow_variables(scope);
        if !saved.is_empty() {
            self.swap(saved.len() + 1);
            self.protect(Setup::Finally, failed);
        }
        self.empty_result(whole.kind);
        self.swap(2);
        let was_inlined = mem::replace(&mut self.unit.in_inlined_comprehension, true);
        self.clause(whole, 0, 1, span)?;
        self.unit.in_inlined_comprehension = was_inlined;
        if !saved.is_empty() {
            self.at_nothing();
            self.unprotect();
            self.jump(end);
            self.bind(failed);
            self.swap(2);
            self.op(PopTop);
            self.restore_variables(&saved, span);
            self.counted(Reraise, 0);
            self.bind(end);
            self.restore_variables(&saved, span);
        }
        for (name, binding) in overrides {
            match binding {
                Some(binding) => self.unit.overrides.insert(name, binding),
                None => self.unit.overrides.remove(&name),
            };
        }
        self.unit.hidden.extend(hidden.into_iter().map(|name| (name, false)));
        Ok(())
    }

    fn borrow_variables(&mut self, scope: &Scope) -> Borrowed {
        let kind = self.unit.scope.kind;
        let in_class_body = kind == ScopeKind::Class && !self.unit.in_inlined_comprehension;
        let saves_all = in_class_body && self.version.hides_every_name_in_class_comprehensions();
        let mut borrowed = Borrowed::default();
        for (name, symbol) in &scope.symbols {
            let is_free_outside = self.unit.binding(name) == Some(Binding::Free)
                && !(kind == ScopeKind::Class && self.version.gives_class_comprehensions_cells());
            let keeps_outer_binding = match symbol.binding {
                Binding::Free => !in_class_body,
                Binding::Cell if is_free_outside => {
                    !in_class_body || self.version.lends_free_variables_to_class_comprehensions()
                }
                _ => false,
            };
            if !keeps_outer_binding {
                let before = self.unit.overrides.insert(name.clone(), symbol.binding);
                borrowed.overrides.push((name.clone(), before));
            }
            let is_own = symbol.uses.contains(Uses::ASSIGNED)
                && !symbol.uses.contains(Uses::DECLARED_NONLOCAL);
            if !(is_own || saves_all) {
                continue;
            }
            if !kind.is_function_like() && self.unit.hidden.insert(name.clone(), true) != Some(true)
            {
                borrowed.hidden.push(name.clone());
            }
            self.slotted(LoadFastAndClear, Slots::Local, name.clone());
            if symbol.binding == Binding::Cell {
                let list = if is_free_outside { Slots::Free } else { Slots::Cell };
                self.slotted(MakeCell, list, name.clone());
            }
            borrowed.saved.push(name.clone());
        }
        borrowed
    }

    /// Puts back the values that lie below the top one.
    fn restore_variables(&mut self, saved: &[Name], span: Span) {
        self.at(span);
        self.swap(saved.len() + 1);
        for name in saved.iter().rev() {
            self.slotted(StoreFast, Slots::Local, name.clone());
        }
    }
}

fn sole_item(clause: &ForClause) -> Option<&Expr> {
    let (ExprKind::List(items) | ExprKind::Tuple(items)) = &clause.iter.kind else { return None };
    items.first().filter(|item| items.len() == 1 && !is_starred(item) && !clause.is_async)
}
