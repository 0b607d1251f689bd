//! Sequels: what the caller's operation does with a call's result. They stand for `Continuation`s.
//!
//! Only the usual results are dealt with here. For any other the loop does what the continuation says.

use super::concluding::{Destination, Releases};
use super::state::{Held, Hold, Input};
use super::{Builder, Built};
use crate::cpython::{boolean, none, not_implemented};
use crate::native::helpers::helper;
use crate::native::ir::{Computation, Relation, Value};
use crate::runtime::{Continuation, Link, Register};
use crate::vm::gates::Context;

#[derive(Clone)]
pub struct Sequel {
    pub fate: Fate,
    /// The caller's slots that are emptied then.
    pub held: Vec<usize>,
    /// The operation that comes next, unless there is a jump.
    pub next: usize,
    /// Whether the host polls afterwards, as it has gone through C code.
    pub polls: bool,
    /// Whether `NotImplemented` would have a meaning.
    pub may_decline: bool,
}

/// What becomes of the result.
#[derive(Clone, Copy)]
pub enum Fate {
    /// It goes to this slot.
    Store(usize),
    /// It is a bool, and there is a jump if it is `when`.
    Branch { when: bool, target: usize },
    /// It is `None`, and is dropped.
    Drop,
    /// It is `None`, from an `__init__`. The instance that waits in one slot goes to the other.
    Construct { waiting: usize, to: usize },
}

impl Builder {
    pub(super) fn sequel(&self, fate: Fate) -> Sequel {
        let next = self.top().current + 1;
        Sequel { fate, held: Vec::new(), next, polls: false, may_decline: false }
    }

    pub(super) fn storing(&self, to: Register) -> Sequel {
        self.sequel(Fate::Store(self.slot(to)))
    }

    /// After a call with a frame, which has given an owned result.
    pub(super) fn finish_call(&mut self, link: Link, sequel: &Sequel, result: Value) -> Built {
        let is_wrong = match sequel.fate {
            Fate::Branch { .. } => {
                let class = self.class_of(result);
                Some(self.differs(class, boolean(true).type_of().address(), "bool"))
            }
            Fate::Drop | Fate::Construct { .. } => {
                Some(self.differs(result, none().address(), "None"))
            }
            Fate::Store(_) => sequel
                .may_decline
                .then(|| self.is_address(result, not_implemented().address(), "NotImplemented")),
        };
        let must_poll = sequel.polls.then(|| self.attention(Relation::NotEqual));
        let reasons = is_wrong.into_iter().chain(must_poll);
        if let Some(is_unusual) =
            reasons.reduce(|one, other| self.compute(Computation::Or, one, other))
        {
            let more = [self.cursor(), self.link(link), result];
            self.leave_if(is_unusual, helper!(Escapes Context::finish_with), &more)?;
        }
        if !matches!(sequel.fate, Fate::Store(_)) {
            self.release_all([(result, false)], false);
        }
        let stored = |to, object| vec![(Destination::Slot(to), Held::Object(object, Hold::Owned))];
        let (held, results) = match sequel.fate {
            Fate::Store(to) => (&sequel.held[..], stored(to, result)),
            Fate::Construct { waiting, to } => (
                &[][..],
                stored(to, self.take(Input::Slot { index: waiting, is_temporary: true })?),
            ),
            Fate::Branch { .. } | Fate::Drop => (&sequel.held[..], Vec::new()),
        };
        self.conclude(held, &results, Releases::Escaping);
        if let Fate::Branch { when, target } = sequel.fate {
            let jumps = self.is_address(result, boolean(when).address(), "truth");
            self.fork(jumps, |this| this.go_on_after(link, target))?;
        }
        self.go_on_after(link, sequel.next)
    }

    /// The operands of an implicit call have just been released, and a finalizer may have brought a tool.
    fn go_on_after(&mut self, link: Link, next: usize) -> Built {
        let Link::Caller(Continuation::Implicit(..)) = link else { return self.resume_at(next) };
        self.wanted_entries.insert(next);
        self.notice_tools(next)
    }

    /// At the return of an inlined call. All the guards come first, and go back to that.
    pub(super) fn finish_inlined(&mut self, sequel: &Sequel, value: Input) -> Built {
        let (mut results, mut jump) = (Vec::new(), None);
        match sequel.fate {
            Fate::Store(to) => {
                let result = self.read(value)?;
                if let (true, Held::Object(object, _)) = (sequel.may_decline, result) {
                    let has_answered =
                        self.differs(object, not_implemented().address(), "NotImplemented");
                    self.guard(has_answered);
                }
                results.push((Destination::Slot(to), result));
            }
            Fate::Branch { when, target } => {
                let object = self.object(value)?;
                jump = Some((self.truth_of_singleton(object, false), when, target));
            }
            Fate::Drop => self.guard_none(value)?,
            Fate::Construct { waiting, to } => {
                self.guard_none(value)?;
                let instance = self.read(Input::Slot { index: waiting, is_temporary: true })?;
                results.push((Destination::Slot(to), instance));
            }
        }
        if sequel.polls {
            self.guard_quiet();
        }
        let own = self.top().base..self.state.slots().len();
        let used: Vec<_> = own.chain(sequel.held.iter().copied()).collect();
        self.conclude(&used, &results, Releases::Guarded);
        self.in_caller(|this| match jump {
            Some((truth, when, target)) => this.branch(truth, when, target),
            None => this.go(sequel.next),
        })
    }

    fn guard_none(&mut self, value: Input) -> Built {
        let object = self.object(value)?;
        let is_none = self.is_address(object, none().address(), "None");
        self.guard(is_none);
        Ok(())
    }
}
