//! Inlining: building a small callee's operations in place of its call, with no frame.
//!
//! No operation that is inlined may escape, so the frame is only ever needed at an exit, which
//! makes it. A way through the callee that meets an escape before it has had any effect *retreats*,
//! and makes the call after all. That inlines the base case of a recursion, or the hit of a cache.

use super::binding::{Arguments, Bound};
use super::concluding::{Destination, Releases};
use super::sequel::Sequel;
use super::state::{Held, Input};
use super::{Activation, Builder, Built, Refusal, Role, require};
use crate::cpython::Object;
use crate::native::exits::Saved;
use crate::native::ir::Value;
use crate::runtime::{Code, Continuation, Link, Register, Source};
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
    pub link: Link,
    sequel: Sequel,
    /// The function's code, if a way through it may retreat, and how many more may.
    retreats: Option<(Value, u32)>,
    /// How often the ways that retreat were taken.
    retreated_runs: u32,
}

impl Inlined {
    pub fn surplus(&self) -> std::ops::Range<usize> {
        self.function_slot + 1..self.function_slot + 1 + self.surplus_count
    }

    pub fn named(&self) -> impl Iterator<Item = (&'static Object, usize)> {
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
        let link = Link::Caller(continuation);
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
        self.frames.push(Activation::new(bound.unit.clone(), base, Role::Call(inlined))?);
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
        let retreated = self.top().inlined().map_or(0, |it| it.retreated_runs);
        self.frames.pop();
        let runs = bound.unit.feedback.borrow()[0].runs;
        require(retreated <= runs - runs / 4)
    }

    /// False once an inlined call has rebound its `*args` or `**kwargs`. Their items would have to
    /// be released then, and an exit finds them only through those variables.
    pub(super) fn has_its_collectors(&self) -> bool {
        let (frame, parameters) = (self.top(), &self.top().unit.code().parameters);
        let is_packed = |index| self.held(frame.base + index) == Held::Packed;
        frame.inlined().is_none() || (parameters.single()..parameters.count()).all(is_packed)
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
        let (Role::Call(inlined), false) = (&mut self.top_mut().role, has_effects) else {
            return Err(Refusal);
        };
        let (code, left) = inlined.retreats.filter(|retreats| retreats.1 > 0).ok_or(Refusal)?;
        (inlined.retreats, inlined.retreated_runs) =
            (Some((code, left - 1)), inlined.retreated_runs + runs);
        let Inlined { function_slot, link, sequel, .. } = inlined.clone();
        let inputs = (base..base + count)
            .chain([function_slot])
            .map(|index| Input::Slot { index, is_temporary: true });
        let (frame, all) = (self.idle_frame(code), self.read_all(&inputs.collect::<Vec<_>>())?);
        let used: Vec<_> = (base..self.state.slots().len()).collect();
        self.fill_frame(frame, &used, all[count], &all[..count], |_| {});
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

    pub(super) fn build_tuple(&mut self, to: Register, items: &[Source]) -> Built {
        match self.unpacking_targets(to, items.len()) {
            Some(targets) => self.return_unpacked(targets, items),
            None => self.build_sequence(to, items, false),
        }
    }

    /// The slots for the items of a tuple that is returned at once, to a caller that unpacks it.
    fn unpacking_targets(&self, tuple: Register, count: usize) -> Option<Vec<usize>> {
        let [.., caller, callee] = &self.frames[..] else { return None };
        let link = callee.inlined().filter(|it| it.sequel.held.is_empty())?.link;
        match (link, callee.action_at(callee.current + 1)) {
            (Link::Caller(Continuation::Store(to)), &Action::Return { value })
                if value == Source::temporary(tuple) =>
            {
                caller.unpacking_of(to, count)
            }
            _ => None,
        }
    }

    /// No tuple is made.
    fn return_unpacked(&mut self, targets: Vec<usize>, items: &[Source]) -> Built {
        let used: Vec<_> = (self.top().base..self.state.slots().len()).collect();
        let values = self.read_all(&items.iter().map(|&it| self.input(it)).collect::<Vec<_>>())?;
        let results: Vec<_> = targets.into_iter().map(Destination::Slot).zip(values).collect();
        self.conclude(&used, &results, Releases::Guarded);
        self.in_caller(|this| this.go(this.top().current + 2))
    }

    pub(super) fn return_inlined(&mut self, value: Input) -> Built {
        let sequel = self.top().inlined().ok_or(Refusal)?.sequel.clone();
        self.finish_inlined(&sequel, value)
    }
}
