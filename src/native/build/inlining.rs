//! Inlining: building a small callee's operations in place of its call, with no frame.
//!
//! No operation that is inlined may escape, so the frame is only ever needed at an exit, which
//! makes it. A way through the callee that meets an escape before it has had any effect *retreats*,
//! and makes the call after all. That inlines the base case of a recursion, or the hit of a cache.

use super::binding::{Arguments, Bound};
use super::concluding::{Destination, Releases};
use super::conditions::Outcome;
use super::state::{Held, Input};
use super::{Activation, Builder, Built, Refusal, require};
use crate::cpython::{Object, none, not_implemented};
use crate::native::exits::Saved;
use crate::native::ir::{Relation, Value};
use crate::runtime::{Code, Continuation, Link, Register, Source};
use crate::vm::SpreadSite;
use crate::vm::program::Action;

const MOST_RETREATS: u32 = 2;
const DEEPEST: usize = 4;
/// No call is inlined into a graph that has more nodes than this.
const MOST_NODES: usize = 6000;

#[derive(Clone)]
pub struct Inlined {
    pub function: Value,
    /// The slot after the frame's own. Those of the collected arguments come next.
    pub function_slot: usize,
    surplus_count: usize,
    keywords: Vec<&'static Object>,
    /// Without one it gets no frame at an exit, which restarts its call: see `consuming`.
    pub link: Option<Link>,
    sequel: Sequel,
    /// The function's code, if a way through it may retreat, and how many more may.
    retreats: Option<(Value, u32)>,
    /// How often the ways that retreat were taken.
    retreated_runs: u32,
}

/// What the caller's operation does with the result: the builder's form of a `Continuation`.
#[derive(Clone)]
pub struct Sequel {
    pub outcome: Outcome,
    /// The caller's slots that are emptied then.
    pub held: Vec<usize>,
    /// The slot of a new instance, which takes the place of the `None` from its `__init__`.
    pub instance: Option<usize>,
    /// Whether the host polls afterwards, as it has gone through C code.
    pub polls: bool,
    /// Whether `NotImplemented` would have a meaning.
    pub may_decline: bool,
}

impl Sequel {
    pub fn plain(to: usize) -> Self {
        Self {
            outcome: to.into(),
            held: Vec::new(),
            instance: None,
            polls: false,
            may_decline: false,
        }
    }
}

impl Inlined {
    pub fn restarts(&self) -> bool {
        self.link.is_none()
    }

    /// For a generator expression. It never returns, so it needs nothing but its function.
    pub fn restarting(function: Value) -> Self {
        Self {
            function,
            function_slot: 0,
            surplus_count: 0,
            keywords: Vec::new(),
            link: None,
            sequel: Sequel::plain(0),
            retreats: None,
            retreated_runs: 0,
        }
    }

    fn surplus(&self) -> std::ops::Range<usize> {
        self.function_slot + 1..self.function_slot + 1 + self.surplus_count
    }

    fn named(&self) -> impl Iterator<Item = (&'static Object, usize)> {
        self.keywords.iter().copied().zip(self.surplus().end..)
    }

    /// For the variable with this index, which is `*args` or `**kwargs`.
    pub fn save_packed(
        &self,
        code: &Code,
        index: usize,
        mut save: impl FnMut(usize) -> Option<usize>,
    ) -> Saved {
        match code.parameters.collects_positional && index == code.parameters.single() {
            true => Saved::Tuple(self.surplus().filter_map(save).collect()),
            false => Saved::Dict(
                self.named().filter_map(|(name, slot)| Some((name, save(slot)?))).collect(),
            ),
        }
    }
}

impl Builder {
    /// The caller has made its guards, and only `used` may need one more.
    pub(super) fn inline(
        &mut self,
        bound: &Bound,
        used: &[usize],
        continuation: Continuation,
        sequel: Sequel,
    ) -> Built {
        let (code, Held::Object(function, _)) = (bound.unit.code(), bound.function) else {
            return Err(Refusal);
        };
        let depth = self.frames.len();
        let has_run = bound.unit.feedback.borrow().first().is_some_and(|first| first.runs > 0);
        if depth > DEEPEST
            || !bound.unit.is_small()
            || !has_run
            || self.graph.nodes.len() > MOST_NODES
        {
            return Err(Refusal);
        }
        let Arguments { positional: surplus, named } = &bound.collected;
        let base = self.state.slots().len();
        let function_slot = base + code.working_slots();
        let extras = [bound.function]
            .into_iter()
            .chain(surplus.iter().copied())
            .chain(named.iter().map(|it| it.1));
        let packed = (code.parameters.single()..code.parameters.count()).map(|_| Held::Packed);
        let variables = (base..).zip(bound.parameters.iter().copied().chain(packed));
        let results: Vec<_> = variables
            .chain((function_slot..).zip(extras))
            .map(|(slot, held)| (Destination::Slot(slot), held))
            .collect();
        self.state.resize(function_slot + 1 + surplus.len() + named.len());
        self.conclude(used, &results, Releases::Guarded);

        let keywords = named.iter().map(|it| it.0).collect();
        let link = Some(Link::Caller(continuation));
        let retreats = (depth == 1 && bound.fits_a_frame()).then_some((bound.code, MOST_RETREATS));
        let inlined = Inlined {
            function,
            function_slot,
            surplus_count: surplus.len(),
            keywords,
            link,
            sequel,
            retreats,
            retreated_runs: 0,
        };
        self.frames.push(Activation::new(bound.unit.clone(), base, Some(inlined))?);
        self.graph.inlined += 1;
        self.state = std::mem::take(&mut self.state).for_next_operation();
        self.state.has_effects &= depth > 1;
        for number in 0..self.top().length() {
            self.top_mut().current = number;
            let edges = self.top_mut().arrivals.remove(&number).unwrap_or_default();
            if number == 0 || self.merge(edges)? {
                self.inlined_operation()?;
            }
        }
        let retreated =
            self.frames.pop().and_then(|frame| frame.inlined).map_or(0, |it| it.retreated_runs);
        let runs = bound.unit.feedback.borrow()[0].runs;
        require(retreated <= runs - runs / 4)
    }

    pub(super) fn inlined_operation(&mut self) -> Built {
        let feedback = self.feedback();
        let first = self.top().unit.feedback.borrow()[0].runs;
        // What is rare and cannot be inlined, such as raising an error, is left to an exit.
        let is_rare = feedback.runs <= first / 32;
        match self.attempt(|this| this.operation(&feedback)) {
            Err(Refusal) if is_rare => {
                self.exit_here();
                Ok(())
            }
            Err(Refusal) => self.retreat(feedback.runs),
            outcome => outcome,
        }
    }

    /// Makes the call with a frame, from the parameters as they still are.
    fn retreat(&mut self, runs: u32) -> Built {
        let (frame, has_effects) = (self.top(), self.state.has_effects);
        let (base, count) = (frame.base, frame.unit.code().parameters.count());
        let inlined = self.top_mut().inlined.as_mut().filter(|_| !has_effects).ok_or(Refusal)?;
        let (code, left) = inlined.retreats.filter(|retreats| retreats.1 > 0).ok_or(Refusal)?;
        (inlined.retreats, inlined.retreated_runs) =
            (Some((code, left - 1)), inlined.retreated_runs + runs);
        let Inlined { function_slot, link: Some(link), sequel, .. } = inlined.clone() else {
            return Err(Refusal);
        };
        let inputs = (base..base + count)
            .chain([function_slot])
            .map(|index| Input::Slot { index, is_temporary: true });
        let (frame, all) = (self.idle_frame(code), self.read_all(&inputs.collect::<Vec<_>>())?);
        let used: Vec<_> = (base..self.state.slots().len()).collect();
        self.fill_frame(frame, &used, all[count], &all[..count]);
        self.in_caller(|this| this.run_frame(frame, code, link, &sequel))
    }

    /// Builds the rest of the caller's operation, for a way that has emptied the callee's slots.
    pub(super) fn in_caller(&mut self, build: impl FnOnce(&mut Self) -> Built) -> Built {
        self.state.resize(self.top().base);
        let callee = self.frames.pop().expect("it is inlined");
        let built = build(self);
        self.frames.push(callee);
        built
    }

    /// The arguments of a call that only passes on the `*args` and `**kwargs` of an inlined one.
    pub(super) fn packed_arguments(&mut self, site: &SpreadSite) -> Built<Arguments> {
        let (inlined, parameters) =
            (self.top().inlined.clone().ok_or(Refusal)?, &self.top().unit.code().parameters);
        let is_variable = |source: Source, index: usize| {
            source.register().index() as usize == index
                && self.held(self.slot(source.register())) == Held::Packed
        };
        let passes_keywords =
            |source| parameters.collects_keywords && is_variable(source, parameters.count() - 1);
        if !(parameters.collects_positional
            && is_variable(site.sequence, parameters.single())
            && site.keywords.is_none_or(passes_keywords))
        {
            return Err(Refusal);
        }
        let mut read = |index| self.read(Input::Slot { index, is_temporary: false });
        let positional = inlined.surplus().map(&mut read).collect::<Built<_>>()?;
        let named = inlined
            .named()
            .filter(|_| site.keywords.is_some())
            .map(|(name, slot)| Ok((name, read(slot)?)));
        Ok(Arguments { positional, named: named.collect::<Built<_>>()? })
    }

    /// For a tuple that is returned at once, to a caller that unpacks it. No tuple is made.
    pub(super) fn return_unpacked(&mut self, tuple: Register, items: &[Source]) -> Built {
        let [.., caller, callee] = &self.frames[..] else { return Err(Refusal) };
        let link =
            callee.inlined.as_ref().and_then(|it| it.link.filter(|_| it.sequel.held.is_empty()));
        let (
            Some(Link::Caller(Continuation::Store(to))),
            Action::Return { value },
            Action::Unpack { sequence, site },
        ) = (link, callee.action_at(callee.current + 1), caller.action_at(caller.current + 1))
        else {
            return Err(Refusal);
        };
        let targets: Vec<_> =
            site.targets.iter().map(|it| caller.base + it.index() as usize).collect();
        let are_distinct = (1..targets.len()).all(|at| !targets[..at].contains(&targets[at]));
        require((*value, *sequence) == (Source::temporary(tuple), Source::temporary(to)))?;
        require(are_distinct && targets.len() == items.len())?;
        let used: Vec<_> = (callee.base..self.state.slots().len()).collect();
        let values = self.read_all(&items.iter().map(|&it| self.input(it)).collect::<Vec<_>>())?;
        let results: Vec<_> = targets.into_iter().map(Destination::Slot).zip(values).collect();
        self.conclude(&used, &results, Releases::Guarded);
        self.in_caller(|this| this.go(this.top().current + 2))
    }

    /// The guards of both the return and the caller's sequel come first, and go back to the return.
    pub(super) fn return_inlined(&mut self, value: Input) -> Built {
        let inlined = self.top().inlined.clone().filter(|it| !it.restarts()).ok_or(Refusal)?;
        let Sequel { outcome, held, instance, polls, may_decline } = inlined.sequel;
        let (base, mut result) = (self.top().base, self.read(value)?);
        if let Some(index) = instance {
            let (object, none) = (self.object(value)?, self.address(none().address(), "None"));
            let is_none = self.relate(Relation::Equal, object, none);
            self.guard(is_none);
            result = self.read(Input::Slot { index, is_temporary: true })?;
        } else if let (true, Held::Object(object, _)) = (may_decline, result) {
            let declined = self.address(not_implemented().address(), "NotImplemented");
            let has_answered = self.relate(Relation::NotEqual, object, declined);
            self.guard(has_answered);
        }
        if polls {
            self.guard_quiet();
        }
        let used: Vec<_> = (base..self.state.slots().len()).chain(held).collect();
        let truth = match outcome {
            Outcome::Keep { to, .. } => {
                self.conclude(&used, &[(Destination::Slot(to), result)], Releases::Guarded);
                None
            }
            Outcome::Branch { when, target } => {
                let object = self.object(value)?;
                let truth = self.truth_of_singleton(object, false);
                self.conclude(&used, &[], Releases::Guarded);
                Some((truth, when, target))
            }
        };
        self.in_caller(|this| match truth {
            Some((truth, when, target)) => this.branch(truth, when, target),
            None => this.proceed(),
        })
    }
}
