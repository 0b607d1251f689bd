//! Inlining a generator expression that a builtin consumes at once, as in `any(x > 0 for x in row)`.
//!
//! No generator is made. Only an expression with no effects is inlined, and its iterator is read
//! without being advanced. So every exit can *restart*: it goes back to the call that would have made
//! the generator, and the loop does it all again in the usual way.

use super::binding::Bound;
use super::concluding::{Destination, Releases};
use super::conditions::Outcome;
use super::state::{Held, Hold, Input, used_up};
use super::{Activation, Builder, Built, Refusal, Role, require};
use crate::bytecode::flags::code::GENERATOR;
use crate::cpython::spots::{self, COUNT, SIZE};
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, Str, boolean, host_type};
use crate::native::feedback::{Callee, Consumer, Detail, Kinds, Target};
use crate::native::helpers::{self, helper};
use crate::native::ir::{BlockId, Computation, End, Kind, Relation, Type, Value};
use crate::runtime::{Inbox, Link, Register, Source, Wait};
use crate::vm::fast::UnaryOperator;
use crate::vm::program::Action;

/// A generator takes no memory for its items, so only a few may be collected in its place.
const MOST_COLLECTED: i64 = 1024;

/// What is done with each item.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// `any` or `all`, which stop at an item with this truth.
    Seek(bool),
    /// `sum`, of ints.
    Add,
    /// Any other builtin is given a list. Unless it only stores the items, they must be of classes
    /// that run no Python code.
    Collect { must_be_plain: bool },
}

#[derive(Clone, Copy)]
enum Items {
    Range { start: Value, step: Value, length: Value },
    Sequence { sequence: Value, is_list: bool },
}

/// The expression's loop, while it is being built.
struct Turns {
    head: BlockId,
    /// How many items have been taken before this turn.
    taken: Value,
    /// The slot that has the sum or the list so far.
    gathered: usize,
    /// The slots as each turn starts.
    slots: Vec<Held>,
}

impl Builder {
    /// For a call of a generator expression with these inputs, whose result is for the next operation alone.
    pub(super) fn consume(&mut self, bound: &Bound, inputs: &[Input], to: Register) -> Built {
        let &[_, iterator @ Input::Slot { is_temporary: true, .. }] = inputs else {
            return Err(Refusal);
        };
        let (code, Held::Object(function, _)) = (bound.unit.code(), bound.function) else {
            return Err(Refusal);
        };
        require(bound.unit.is_small())?;
        require(code.has_flag(GENERATOR) && !self.is_inlining() && self.feedback().caution == 0)?;
        let (consumer, operands, result) = self.guard_consumer(to)?;
        let base = self.state.slots().len();
        let callee = Activation::new(bound.unit.clone(), base, Role::Consumed(function))?;
        let (head, yielded) = (head_of(&callee)?, kinds_yielded_by(&callee));
        let items = self.items_of(iterator, bound.unit.feedback.borrow()[head].seen.kinds[0])?;
        let how = match consumer {
            Consumer::Any | Consumer::All => Use::Seek(consumer == Consumer::Any),
            Consumer::Sum if Kinds::INT.contains(yielded) || yielded == Kinds::BOOL => Use::Add,
            _ => Use::Collect { must_be_plain: consumer != Consumer::Storing },
        };

        self.own_borrowers(&[], |hold| hold == Hold::Heap);
        self.state.resize(base + code.working_slots() + 1);
        self.frames.push(callee);
        self.graph.inlined += 1;
        let [stopped, exhausted] = self.inline_turns(head, items, how)?;
        for (number, has_stopped) in [(stopped, true), (exhausted, false)] {
            let edges = self.top_mut().arrivals.remove(&number).unwrap_or_default();
            if !self.merge(edges)? {
                continue;
            }
            self.guard_quiet();
            let last = self.state.slots().len() - 1;
            self.conclude(&(base..last).collect::<Vec<_>>(), &[], Releases::Guarded);
            let (gathered, made) = (self.held(last), used_up(inputs));
            let both = [&made[..], &used_up(&operands)].concat();
            self.in_caller(|this| match how {
                Use::Collect { .. } => this.conclude_call(0, &made, to, gathered),
                Use::Add => this.conclude_call(1, &both, result, gathered),
                Use::Seek(truth) => {
                    let answer = this.constant_held(boolean(truth == has_stopped));
                    this.conclude_call(1, &both, result, answer)
                }
            })?;
        }
        self.frames.pop();
        Ok(())
    }

    /// Concludes the call that is so many operations ahead, and goes on after it.
    fn conclude_call(&mut self, ahead: usize, used: &[usize], to: Register, result: Held) -> Built {
        self.top_mut().current += ahead;
        self.conclude(used, &[(Destination::Slot(self.slot(to)), result)], Releases::Escaping);
        let built = self.proceed();
        self.top_mut().current -= ahead;
        built
    }

    /// Gives what the next operation calls, its operands but for the generator, and its destination.
    fn guard_consumer(&mut self, generator: Register) -> Built<(Consumer, Vec<Input>, Register)> {
        let (frame, next) = (self.top(), self.top().current + 1);
        let Action::Call { to, ref site, .. } = *frame.action_at(next) else { return Err(Refusal) };
        let Detail::Callee(Callee { has_receiver, target: Target::Consumer(consumer, identity) }) =
            frame.unit.feedback.borrow()[next].seen.detail
        else {
            return Err(Refusal);
        };
        let (last, others) = site.operands.split_last().ok_or(Refusal)?;
        require(last.is_temporary() && last.register() == generator)?;
        self.guard_receiver(site, has_receiver)?;
        let operands: Vec<_> =
            others[usize::from(!has_receiver)..].iter().map(|&it| self.input(it)).collect();
        let callable = self.object(*operands.first().ok_or(Refusal)?)?;
        self.guard_identity(callable, identity);
        Ok((consumer, operands, to))
    }

    /// Guards that an iterator is new, and that nothing else can tell what becomes of it.
    fn items_of(&mut self, input: Input, kinds: Kinds) -> Built<Items> {
        let iterator = self.object(input)?;
        let count = self.add(Kind::LoadAfresh(COUNT), Type::Word, &[iterator]);
        self.guard_that(Relation::Equal, count, 1);
        if kinds == Kinds::RANGE_ITERATOR {
            self.guard_class(iterator, host_type!(PyRangeIter_Type));
            spots::RANGE_INDEX.inspect(|&index| self.guard_field(iterator, index, 0));
            let [start, step, length] =
                [spots::RANGE_START, spots::RANGE_STEP, spots::RANGE_LENGTH]
                    .map(|spot| self.add(Kind::Load(spot), Type::Int, &[iterator]));
            return Ok(Items::Range { start, step, length });
        }
        let is_list = kinds == Kinds::LIST_ITERATOR;
        require(is_list || kinds == Kinds::TUPLE_ITERATOR)?;
        let class =
            if is_list { host_type!(PyListIter_Type) } else { host_type!(PyTupleIter_Type) };
        self.guard_class(iterator, class);
        self.guard_field(iterator, spots::ITERATOR_INDEX, 0);
        let sequence = self.load_present(iterator, spots::ITERATOR_SEQUENCE);
        self.add_guarded(Kind::MayRelease, Type::Nothing, &[sequence]);
        Ok(Items::Sequence { sequence, is_list })
    }

    /// Builds the loop. It leads to two numbers that no operation has: the first if the consumer stops
    /// it, and the second when it runs out of items.
    fn inline_turns(&mut self, head: usize, items: Items, how: Use) -> Built<[usize; 2]> {
        let ends = [self.top().length(), self.top().length() + 1];
        if let Action::CopyFreeVariables { first, count } = *self.top().action_at(0) {
            self.copy_free_variables(first, count)?;
        }
        let Action::ForIter { to, iterator, .. } = *self.top().action_at(head) else {
            return Err(Refusal);
        };
        self.top_mut().current = head;
        let turns = self.start_turns(how)?;
        self.take_item(items, turns.taken, to, ends[1])?;
        for number in head + 1..self.top().length() {
            self.top_mut().current = number;
            let edges = self.top_mut().arrivals.remove(&number).unwrap_or_default();
            if !self.merge(edges)? {
                continue;
            }
            let effects = self.effect_count;
            match *self.top().action_at(number) {
                Action::ForIter { iterator: same, edge: Some(_), .. } if same == iterator => {
                    self.turn_again(&turns)?
                }
                Action::Yield { link: Link::Suspended(Inbox(Wait::Discard, _)), value, .. } => {
                    self.use_item(self.input(value), how, &turns, ends[0])?;
                    self.proceed()?;
                }
                _ => {
                    self.inlined_operation().and_then(|()| require(self.effect_count == effects))?
                }
            }
        }
        Ok(ends)
    }

    fn start_turns(&mut self, how: Use) -> Built<Turns> {
        let (gathered, head, zero) =
            (self.state.slots().len() - 1, self.graph.add_block(), self.int(0));
        if let Use::Collect { .. } = how {
            require(!COLLECTS_ON_ALLOCATION)?;
            let list = self.call_for_object(helper!(Writes helpers::new_list), &[zero]);
            self.state.set(gathered, Held::Object(list, Hold::Owned));
        }
        let [taken, sum] = [(); 2].map(|()| self.graph.add(Kind::Parameter, Type::Int, &[], None));
        self.graph[head].parameters = vec![taken, sum];
        self.graph[head].is_inner_loop = true;
        self.end(End::Jump(head, vec![zero, zero]));
        self.start(head);
        self.state = std::mem::take(&mut self.state).for_next_operation();
        if how == Use::Add {
            self.state.set(gathered, Held::Number(sum));
        }
        Ok(Turns { head, taken, gathered, slots: self.state.slots().to_vec() })
    }

    fn take_item(&mut self, items: Items, taken: Value, to: Register, exhausted: usize) -> Built {
        let length = match items {
            Items::Range { length, .. } => length,
            Items::Sequence { sequence, .. } => self.load(sequence, SIZE),
        };
        let has_ended = self.relate(Relation::GreaterOrEqual, taken, length);
        self.fork(has_ended, |this| this.go(exhausted))?;
        self.guard_quiet();
        let item = match items {
            Items::Range { start, step, .. } => {
                let distance = self.compute(Computation::Multiply, step, taken);
                Held::Number(self.compute(Computation::Add, start, distance))
            }
            Items::Sequence { sequence, is_list } => {
                let (base, spot) = self.item_at(sequence, is_list, taken);
                // The sequence cannot change before an escape.
                Held::Object(self.load_object(base, spot), Hold::Lasting)
            }
        };
        self.give(&[], to, item);
        self.proceed()
    }

    fn use_item(&mut self, item: Input, how: Use, turns: &Turns, stopped: usize) -> Built {
        let (feedback, gathered) = (self.feedback(), turns.gathered);
        let so_far = Input::Slot { index: gathered, is_temporary: false };
        match how {
            Use::Seek(when) => {
                self.test(item, Outcome::Branch { when, target: stopped }, &feedback)
            }
            Use::Add => {
                let kinds = [Kinds::INT, feedback.seen.kinds[0]];
                self.with_numbers_or_bools([so_far, item], kinds, &|this, [sum, term]| {
                    require(this.is_int(term))?;
                    let sum = Held::Number(this.checked(Computation::Add, sum, term));
                    let result = (Destination::Slot(gathered), sum);
                    this.conclude(&used_up(&[item]), &[result], Releases::Guarded);
                    Ok(())
                })
            }
            Use::Collect { must_be_plain } => {
                self.guard_that(Relation::Less, turns.taken, MOST_COLLECTED);
                let append = |this: &mut Self| this.append_to(so_far, item);
                match feedback.seen.kinds[0] {
                    _ if !must_be_plain => append(self),
                    Kinds::STR => {
                        let text = self.object(item)?;
                        self.guard_class(text, Str::class());
                        append(self)
                    }
                    kinds => self.with_number(item, kinds, &|this, _| append(this)),
                }
            }
        }
    }

    /// The variables are dead, as the next turn starts by assigning them.
    fn turn_again(&mut self, turns: &Turns) -> Built {
        let is_dead = |&slot: &usize| turns.slots[slot] == Held::Empty;
        let dead: Vec<_> = (self.top().base..turns.gathered).filter(is_dead).collect();
        self.conclude(&dead, &[], Releases::Guarded);
        require(self.state.slots()[..turns.gathered] == turns.slots[..turns.gathered])?;
        let sum = match self.held(turns.gathered) {
            Held::Number(sum) => sum,
            other => require(other == turns.slots[turns.gathered]).map(|()| self.int(0))?,
        };
        let taken = self.compute_with(Computation::Add, turns.taken, 1);
        self.end(End::Jump(turns.head, vec![taken, sum]));
        Ok(())
    }
}

/// The number of the first `ForIter`, if it takes its items from the parameter, and nothing before
/// or after the loop has any effect.
fn head_of(callee: &Activation) -> Built<usize> {
    use Action::*;
    let actions: Vec<_> = (0..callee.length()).map(|number| callee.action_at(number)).collect();
    let head = actions.iter().position(|it| matches!(it, ForIter { .. })).ok_or(Refusal)?;
    let ForIter { iterator, target, .. } = *actions[head] else { return Err(Refusal) };
    let parameter = Register::new(0);
    let starts_plainly = match actions[..head] {
        [CopyFreeVariables { .. }, ReturnGenerator { .. }, load]
        | [ReturnGenerator { .. }, load] => match *load {
            Load { to, from } => (to, from) == (iterator, parameter),
            Unary { operator: UnaryOperator::Iterate, to, value } => {
                (to, value) == (iterator, Source::kept(parameter))
            }
            _ => false,
        },
        _ => false,
    };
    let mut after = actions[Activation::target_from(head, target)..].iter();
    let last = after.find(|it| !matches!(it, Clear { .. } | LoadConstant { .. }));
    require(starts_plainly && matches!(last, Some(Finish { .. }))).map(|()| head)
}

fn kinds_yielded_by(callee: &Activation) -> Kinds {
    let yields =
        (0..callee.length()).filter(|&at| matches!(callee.action_at(at), Action::Yield { .. }));
    yields.map(|at| callee.unit.feedback.borrow()[at].seen.kinds[0]).collect()
}
