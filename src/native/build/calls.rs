//! Calls of VM functions: finding which is called, and then inlining it or giving it a frame.

use super::binding::{Arguments, Bound};
use super::concluding::{Destination, Releases};
use super::conditions::Outcome;
use super::inlining::Sequel;
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots::{self};
use crate::cpython::version::{COLLECTS_ON_ALLOCATION, ENTERS_SPREAD_CALLS};
use crate::cpython::{Class, Method, Tuple};
use crate::native::feedback::{Callee, Detail, Feedback, KnownFunction, Route, Target};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Relation, Value};
use crate::runtime::{Continuation, Function, Link, Purpose, Register, spots as ours};
use crate::vm::{CallSite, SpreadSite};

impl Builder {
    pub(super) fn call_operation(
        &mut self,
        to: Register,
        site: &CallSite,
        feedback: &Feedback,
    ) -> Built {
        let Detail::Callee(Callee { has_receiver, target }) = &feedback.seen.detail else {
            return Err(Refusal);
        };
        let is_builtin =
            matches!(target, Target::Builtin(..) | Target::SquareRoot(_) | Target::Range);
        require(is_builtin || *target == Target::AnyFunction || feedback.is_mostly_plain())?;
        self.guard_receiver(site, *has_receiver)?;
        let inputs: Vec<_> =
            site.operands[usize::from(!has_receiver)..].iter().map(|&it| self.input(it)).collect();
        let (callable, used) = (self.object(inputs[0])?, used_up(&inputs));
        let (route, all) = match target {
            Target::Functions { route, all, .. } => (*route, all),
            Target::AnyFunction => return self.call_any_function(to, site, &inputs),
            &Target::Foreign(class) => return self.call_foreign(to, site, &inputs, class),
            _ => return self.call_without_escape(target, to, site, &inputs, feedback),
        };
        let mut arguments =
            Arguments { positional: self.read_all(&inputs[1..])?, named: Vec::new() };
        let names = site.keywords().map_or(&[][..], Tuple::items);
        let values = arguments.positional.split_off(arguments.positional.len() - names.len());
        arguments.named.extend(names.iter().copied().zip(values));
        let function = match route {
            Route::Direct => self.read(inputs[0])?,
            Route::Callable { version, function } => {
                self.guard_version(callable, version);
                arguments.positional.insert(0, self.read(inputs[0])?);
                Held::Object(self.object_at(function, "__call__"), Hold::Lasting)
            }
            Route::Bound => {
                self.guard_class(callable, Method::class());
                let receiver = self.load_object(callable, spots::METHOD_RECEIVER);
                arguments.positional.insert(0, Held::Object(receiver, Hold::Heap));
                Held::Object(self.load_object(callable, spots::METHOD_FUNCTION), Hold::Heap)
            }
            Route::Construction { versions, function } if !has_receiver && all.len() == 1 => {
                self.guard_version(callable, versions[0]);
                self.guard_address(callable, spots::VERSION, versions[1] as usize);
                // Its own MRO keeps a class alive.
                self.mark_inert(inputs[0]);
                let function = Held::Object(self.object_at(function, "__init__"), Hold::Lasting);
                return self.construct(
                    callable,
                    [to, site.operands[0].register()],
                    used,
                    function,
                    &all[0],
                    arguments,
                );
            }
            _ => return Err(Refusal),
        };
        let (continuation, sequel) = match route {
            Route::Callable { .. } => (
                Continuation::PollAndStore(to),
                Sequel { polls: true, ..Sequel::plain(self.slot(to)) },
            ),
            _ => (Continuation::Store(to), Sequel::plain(self.slot(to))),
        };
        let call = |this: &mut Self, known: &KnownFunction| {
            let bound = this.bind(function, known, arguments.clone())?;
            this.guard_room_for_call();
            this.attempt(|this| this.consume(&bound, &inputs, to))
                .or_else(|_| this.enter(&bound, &used, continuation, sequel.clone()))
        };
        if self.is_inlining() && all.len() > 1 {
            return self.inline_any(function, all, &call);
        }
        let (last, others) = all.split_last().ok_or(Refusal)?;
        for known in others {
            let is_this = self.has_identity(function, known)?;
            self.fork(is_this, |this| call(this, known))?;
        }
        call(self, last)
    }

    /// Guards whether a call's first operand is there.
    pub(super) fn guard_receiver(&mut self, site: &CallSite, has_receiver: bool) -> Built {
        let spare = self.slot(site.operands[0].register());
        match self.held(spare) {
            Held::Resident => {
                let first = self.load_slot(spare);
                self.guard_that(
                    if has_receiver { Relation::NotEqual } else { Relation::Equal },
                    first,
                    0,
                );
            }
            held if (held != Held::Empty) != has_receiver => return Err(Refusal),
            _ => {}
        }
        Ok(())
    }

    /// Inlines a call if it can, and else gives it a frame. All its guards have been made, but for
    /// those of `used` and of the frame.
    fn enter(
        &mut self,
        bound: &Bound,
        used: &[usize],
        continuation: Continuation,
        sequel: Sequel,
    ) -> Built {
        let inline = |this: &mut Self| this.inline(bound, used, continuation, sequel.clone());
        if self.feedback().caution == 0 && self.attempt(inline).is_ok() {
            return Ok(());
        } else if self.is_inlining() || !bound.fits_a_frame() {
            return Err(Refusal);
        }
        let frame = bound.frame.unwrap_or_else(|| self.idle_frame(bound.code));
        self.fill_frame(frame, used, bound.function, &bound.parameters);
        self.run_frame(frame, bound.code, Link::Caller(continuation), &sequel)
    }

    /// For a call that will have effects before it is entered, and so must make all its guards now.
    fn guard_ahead(&mut self, bound: &mut Bound) {
        self.guard_room_for_call();
        bound.frame = (!self.is_inlining()).then(|| self.idle_frame(bound.code));
    }

    pub(super) fn read_all(&mut self, inputs: &[Input]) -> Built<Vec<Held>> {
        inputs.iter().map(|&input| self.read(input)).collect()
    }

    /// Gives a frame to a VM function that the arguments fit, and leaves all else to the performer.
    fn call_any_function(&mut self, to: Register, site: &CallSite, inputs: &[Input]) -> Built {
        require(!self.is_inlining() && site.keywords().is_none())?;
        let callable = self.object(inputs[0])?;
        let is_function = self.has_class(callable, Function::class());
        self.fork(is_function, |this| {
            let code = this.load_object(callable, ours::CODE);
            let (arity, entry) =
                (this.load(code, ours::EXACT_ARITY), this.load(code, ours::PLAIN_ENTRY));
            let fits = this.relate_to(Relation::Equal, arity, inputs.len() as i64 - 1);
            let has_run = this.relate_to(Relation::NotEqual, entry, 0);
            let is_ready = this.compute(Computation::And, fits, has_run);
            this.fork(is_ready, |this| {
                let all = this.read_all(inputs)?;
                this.guard_room_for_call();
                let (frame, sequel) = (this.idle_frame(code), Sequel::plain(this.slot(to)));
                this.fill_frame(frame, &used_up(inputs), all[0], &all[1..]);
                this.run_frame(frame, code, Link::Caller(Continuation::Store(to)), &sequel)
            })?;
            this.perform();
            Ok(())
        })?;
        self.perform();
        Ok(())
    }

    /// The result goes to the first register. The new instance waits in the second.
    fn construct(
        &mut self,
        class: Value,
        [to, spare]: [Register; 2],
        used: Vec<usize>,
        function: Held,
        known: &KnownFunction,
        mut arguments: Arguments,
    ) -> Built {
        require(!COLLECTS_ON_ALLOCATION)?;
        arguments.positional.insert(0, Held::Empty);
        let (mut bound, waiting) = (self.bind(function, known, arguments)?, self.slot(spare));
        self.guard_ahead(&mut bound);
        let instance = self.call_for_object(helper!(Writes helpers::new_instance), &[class]);
        self.state.set(waiting, Held::Object(instance, Hold::Owned));
        self.note_effect();
        *bound.parameters.first_mut().filter(|first| **first == Held::Empty).ok_or(Refusal)? =
            Held::Object(instance, Hold::Slot(waiting));
        let sequel = Sequel {
            held: vec![waiting],
            instance: Some(waiting),
            polls: true,
            ..Sequel::plain(self.slot(to))
        };
        self.enter(&bound, &used, Continuation::Construct(spare), sequel)
    }

    /// Inlines the property or special method that an operation has been seen to call, if it has.
    pub(super) fn special_method(
        &mut self,
        inputs: &[Input],
        outcome: Outcome,
        feedback: &Feedback,
    ) -> Option<Built> {
        let Detail::Callee(Callee { target: Target::Functions { route, all, .. }, .. }) =
            &feedback.seen.detail
        else {
            return None;
        };
        Some(self.call_implicitly(inputs, outcome, *route, all.last()?))
    }

    fn call_implicitly(
        &mut self,
        inputs: &[Input],
        outcome: Outcome,
        route: Route,
        known: &KnownFunction,
    ) -> Built {
        let owner = self.object(inputs[0])?;
        let (function, purpose) = match route {
            Route::Special { versions, function, purpose } => {
                self.guard_version(owner, versions[0]);
                if let Purpose::Operator(_) = purpose {
                    let other = self.object(inputs[1])?;
                    self.guard_version(other, versions[1]);
                }
                (self.object_at(function, "method"), purpose)
            }
            Route::Property { versions, property } => {
                let is_known = self.has_any_version(owner, &versions);
                self.guard(is_known);
                let property = self.object_at(property, "property");
                (self.load_present(property, spots::WRAPPED), Purpose::Attribute)
            }
            _ => return Err(Refusal),
        };
        let placeholders =
            Arguments { positional: vec![Held::Empty; inputs.len()], named: Vec::new() };
        let mut bound = self.bind(Held::Object(function, Hold::Lasting), known, placeholders)?;
        require(bound.collected.positional.is_empty())?;
        self.guard_ahead(&mut bound);

        // The operands are held in their places on the stack meanwhile.
        let code = self.top().unit.code();
        let instruction = self.top().operation().instruction(code);
        let depth = code.stack_depths().ok().and_then(|all| all[instruction]).ok_or(Refusal)?;
        let first = Register::new(code.variable_count() as u32 + depth - inputs.len() as u32);
        let held: Vec<_> = (self.slot(first)..).take(inputs.len()).collect();
        let operands = self.read_all(inputs)?;
        let results: Vec<_> =
            held.iter().map(|&slot| Destination::Slot(slot)).zip(operands).collect();
        self.conclude(&used_up(inputs), &results, Releases::Escaping);
        for (parameter, &index) in bound.parameters.iter_mut().zip(&held) {
            *parameter = self.read(Input::Slot { index, is_temporary: false })?;
        }
        let sequel = Sequel {
            held,
            outcome,
            instance: None,
            polls: false,
            may_decline: matches!(purpose, Purpose::Operator(_)),
        };
        self.enter(&bound, &[], Continuation::Implicit(purpose, first), sequel)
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
        let continuation = if ENTERS_SPREAD_CALLS {
            Continuation::Store(to)
        } else {
            Continuation::PollAndStore(to)
        };
        self.inline_any(function, all, &|this, known| {
            let bound = this.bind(function, known, arguments.clone())?;
            this.guard_room_for_call();
            this.inline(&bound, &used_up(&[callable]), continuation, Sequel::plain(this.slot(to)))
        })
    }

    /// Inlines each of some callees that can be, and leaves the others to an exit. Feedback belongs
    /// to code, which many closures may share, so some of them never turn up in this place.
    fn inline_any(
        &mut self,
        function: Held,
        all: &[KnownFunction],
        inline: &dyn Fn(&mut Self, &KnownFunction) -> Built,
    ) -> Built {
        let mut is_inlined = false;
        for known in all {
            let is_this = self.has_identity(function, known)?;
            is_inlined |=
                self.attempt(|this| this.fork(is_this, |this| inline(this, known))).is_ok();
        }
        require(is_inlined)?;
        self.exit_here();
        Ok(())
    }
}
