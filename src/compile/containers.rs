//! Displays of tuples, lists, sets and dicts, which also gather the arguments of starred calls.

use super::emit::{MOST_STACKED, position};
use super::expressions::is_starred;
use super::{Compiler, Outcome};
use crate::bytecode::Opcode::{self, *};
use crate::bytecode::{Constant, Intrinsic1};
use crate::syntax::{DictItem, Expr, ExprKind, Keyword, Name};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Tuple,
    List,
    Set,
}

#[derive(Clone, Copy)]
enum Key<'e> {
    Computed(&'e Expr),
    Keyword(&'e Name),
}

/// A key and its value, or a mapping to unpack.
type Entry<'e> = (Option<Key<'e>>, &'e Expr);

impl Compiler<'_> {
    /// Builds a container from `pushed` values that are on the stack, followed by `items`.
    pub(super) fn container<'e>(
        &mut self,
        kind: Container,
        pushed: usize,
        items: impl Iterator<Item = &'e Expr> + Clone,
    ) -> Outcome {
        let (build, add, extend) = match kind {
            Container::Set => (BuildSet, SetAdd, SetUpdate),
            _ => (BuildList, ListAppend, ListExtend),
        };
        let count = items.clone().count();
        let is_long = pushed + count > MOST_STACKED;
        let constants = items.clone().map(|item| self.folder.constant(item));
        if let Some(constants) = (count > 2).then(|| constants.collect()).flatten() {
            if kind == Container::Tuple && pushed == 0 {
                self.load(Constant::Tuple(constants));
                return Ok(());
            }
            self.counted(build, pushed);
            if is_long && kind != Container::Tuple && self.version.loads_constants_one_by_one() {
                for item in items {
                    self.pass_through(position(item.span));
                    self.op(Nop);
                }
            }
            self.load(match kind {
                Container::Set => Constant::FrozenSet(constants),
                _ => Constant::Tuple(constants),
            });
            self.counted(extend, 1);
        } else if !is_long && !items.clone().any(is_starred) {
            self.expressions(items)?;
            self.counted(if kind == Container::Tuple { BuildTuple } else { build }, pushed + count);
            return Ok(());
        } else {
            let stacked = items.clone().take_while(|item| !is_long && !is_starred(item)).count();
            self.expressions(items.clone().take(stacked))?;
            self.counted(build, pushed + stacked);
            for item in items.skip(stacked) {
                let (value, opcode) = match &item.kind {
                    ExprKind::Starred(iterable) => (&**iterable, extend),
                    _ => (item, add),
                };
                self.expression(value)?;
                self.counted(opcode, 1);
            }
        }
        if kind == Container::Tuple {
            self.emit(CallIntrinsic1, Intrinsic1::ListToTuple);
        }
        Ok(())
    }

    /// Pushes what follows `in`, where a tuple or frozenset can stand for a list or set.
    pub(super) fn read_only_iterable(&mut self, iterable: &Expr) -> Outcome {
        self.visiting(position(iterable.span), |this| {
            match (this.folder.iterable(iterable), &iterable.kind) {
                (Some(constant), _) => this.load(constant),
                (None, ExprKind::List(items)) if !items.iter().any(is_starred) => {
                    this.container(Container::Tuple, 0, items.iter())?;
                }
                (None, _) => this.expression(iterable)?,
            }
            Ok(())
        })
    }

    pub(super) fn dict(&mut self, items: &[DictItem]) -> Outcome {
        let entries = items.iter().map(|item| (item.key.as_ref().map(Key::Computed), &item.value));
        self.mapping(&Vec::from_iter(entries), DictUpdate, MOST_STACKED / 2 + 2)
    }

    pub(super) fn keyword_dict(&mut self, keywords: &[Keyword]) -> Outcome {
        let entries =
            keywords.iter().map(|each| (each.name.as_ref().map(Key::Keyword), &each.value));
        self.mapping(&Vec::from_iter(entries), DictMerge, usize::MAX)
    }

    /// Makes a dict of each run of pairs, and merges these and the unpacked mappings in order.
    fn mapping(&mut self, entries: &[Entry], merge: Opcode, longest_run: usize) -> Outcome {
        let mut has_dict = entries.first().is_none_or(|(key, _)| key.is_none());
        if has_dict {
            self.counted(BuildMap, 0);
        }
        let runs = entries.chunk_by(|left, right| left.0.is_some() && right.0.is_some());
        for run in runs.flat_map(|run| run.chunks(longest_run)) {
            match run {
                [(None, mapping)] => self.expression(mapping)?,
                _ => self.pairs(run)?,
            }
            if has_dict {
                self.counted(merge, 1);
            }
            has_dict = true;
        }
        Ok(())
    }

    fn pairs(&mut self, pairs: &[Entry]) -> Outcome {
        let is_long = 2 * pairs.len() > MOST_STACKED;
        let keys = pairs.iter().map(|&(key, _)| match key? {
            Key::Computed(key) => self.folder.constant(key),
            Key::Keyword(name) => Some(Constant::string(name)),
        });
        if let Some(keys) = (pairs.len() > 1 && !is_long).then(|| keys.collect()).flatten() {
            for &(key, value) in pairs {
                match key.filter(|_| self.version.loads_constants_one_by_one()) {
                    Some(Key::Computed(key)) => self.pass_through(position(key.span)),
                    Some(Key::Keyword(_)) => self.op(Nop),
                    None => {}
                }
                self.expression(value)?;
            }
            self.load(Constant::Tuple(keys));
            self.counted(BuildConstKeyMap, pairs.len());
            return Ok(());
        }
        if is_long {
            self.counted(BuildMap, 0);
        }
        for &(key, value) in pairs {
            match key {
                Some(Key::Computed(key)) => self.expression(key)?,
                Some(Key::Keyword(name)) => self.load(Constant::string(name)),
                None => {}
            }
            self.expression(value)?;
            if is_long {
                self.counted(MapAdd, 1);
            }
        }
        if !is_long {
            self.counted(BuildMap, pairs.len());
        }
        Ok(())
    }
}
