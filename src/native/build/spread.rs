//! `*` and `**`: collecting arguments for a callee, and passing them on.

use super::binding::{Arguments, Bound};
use super::sequel::Sequel;
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{DICT_LENGTH, SIZE};
use crate::cpython::version::ENTERS_SPREAD_CALLS;
use crate::cpython::{Class, Dict, Tuple};
use crate::native::feedback::{Detail, Feedback, Signs};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Kind, Relation, Type, Value};
use crate::runtime::{Continuation, Link, Register, Source};
use crate::vm::SpreadSite;

fn continuation_of_spread(to: Register) -> Continuation {
    if ENTERS_SPREAD_CALLS { Continuation::Store(to) } else { Continuation::PollAndStore(to) }
}

impl Builder {
    /// As `fill_frame`, for a callee that has `*args` or `**kwargs`.
    pub(super) fn fill_collecting(&mut self, frame: Value, used: &[usize], bound: &Bound) -> Built {
        let Arguments { positional, named } = &bound.collected;
        let mut values = Vec::new();
        for &held in positional {
            values.push(self.collectable(held, used)?);
        }
        for &(name, held) in named {
            values.extend([self.object_at(name.address(), "name"), self.collectable(held, used)?]);
        }
        self.fill_frame(frame, used, bound.function, &bound.parameters, |this| {
            let place = this.place_of(frame, bound.parameters.len());
            let [surplus, count] = [positional.len(), values.len()].map(|it| this.word(it as i64));
            let arguments =
                [bound.code, place, this.add(Kind::LineUp, Type::Word, &values), surplus, count];
            let is_done = this.call(helper!(Writes helpers::collect), Type::Word, &arguments);
            this.guard_present(is_done);
        });
        Ok(())
    }

    /// The object of an argument, which the callee's tuple or dict is about to keep alive.
    fn collectable(&mut self, held: Held, used: &[usize]) -> Built<Value> {
        match held {
            Held::Object(object, hold) => {
                if let Hold::Slot(root) = hold {
                    self.state.inert.push(root);
                }
                Ok(object)
            }
            Held::Number(number) => {
                let slot = used.iter().find(|&&slot| self.held(slot) == held);
                slot.map(|&slot| self.own_slot(slot)).or(self.state.box_of(number)).ok_or(Refusal)
            }
            _ => Err(Refusal),
        }
    }

    /// Gives a frame to a VM function that a tuple's items fit, and leaves all else to the performer.
    pub(super) fn call_spread(
        &mut self,
        to: Register,
        site: &SpreadSite,
        feedback: &Feedback,
    ) -> Built {
        require(feedback.seen.signs.contains(Signs::FITS))?;
        let sources = [site.callable, site.sequence].into_iter().chain(site.keywords);
        let inputs: Vec<_> = sources.map(|source| self.input(source)).collect();
        let objects = self.objects(&inputs)?;
        let (items, keywords) = (objects[1], objects.get(2).copied());
        let mut is_plain = self.has_class(items, Tuple::class());
        if let Some(keywords) = keywords {
            let is_dict = self.has_class(keywords, Dict::class());
            is_plain = self.compute(Computation::And, is_plain, is_dict);
        }
        self.fork(is_plain, |this| {
            if let Some(keywords) = keywords {
                let length = this.load(keywords, DICT_LENGTH);
                let has_keywords = this.relate_to(Relation::NotEqual, length, 0);
                this.fork(has_keywords, |this| {
                    this.perform();
                    Ok(())
                })?;
            }
            let count = this.load(items, SIZE);
            this.if_exact_function(objects[0], count, |this, code| {
                this.guard_room_for_call();
                let (frame, function) = (this.idle_frame(code), this.read(inputs[0])?);
                // The frame has the items by the time that the tuple goes.
                inputs[1..].iter().for_each(|&input| this.mark_inert(input));
                this.fill_frame(frame, &used_up(&inputs), function, &[], |this| {
                    let place = this.place_of(frame, 0);
                    this.call(helper!(Writes helpers::pass_items), Type::Nothing, &[place, items]);
                });
                let sequel = Sequel { polls: !ENTERS_SPREAD_CALLS, ..this.storing(to) };
                this.run_frame(frame, code, Link::Caller(continuation_of_spread(to)), &sequel)
            })
        })?;
        self.perform();
        Ok(())
    }

    /// `function(*args, **kwargs)` in an inlined call, where those are its own.
    pub(super) fn forward(
        &mut self,
        to: Register,
        site: &SpreadSite,
        feedback: &Feedback,
    ) -> Built {
        let Detail::Functions(all) = &feedback.seen.detail else { return Err(Refusal) };
        let (callable, arguments) = (self.input(site.callable), self.packed_arguments(site)?);
        let function = self.read(callable)?;
        let continuation = continuation_of_spread(to);
        self.inline_any(function, all, &|this, known| {
            let bound = this.bind(function, known, arguments.clone())?;
            this.guard_room_for_call();
            this.inline(&bound, &used_up(&[callable]), continuation, this.storing(to))
        })
    }

    /// The arguments of a call that only passes on the `*args` and `**kwargs` of an inlined one.
    fn packed_arguments(&mut self, site: &SpreadSite) -> Built<Arguments> {
        let (inlined, parameters) =
            (self.top().inlined().cloned().ok_or(Refusal)?, &self.top().unit.code().parameters);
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
}
