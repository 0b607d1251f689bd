//! Calls of VM functions: finding which is called, and then inlining it or giving it a frame.

use super::binding::{Arguments, Bound};
use super::sequel::{Fate, Sequel};
use super::state::{Held, Hold, Input, used_up};
use super::{Builder, Built, Refusal, require};
use crate::cpython::spots;
use crate::cpython::version::COLLECTS_ON_ALLOCATION;
use crate::cpython::{Class, Method, Tuple};
use crate::native::feedback::{Callee, Detail, Feedback, KnownFunction, Route, Target};
use crate::native::helpers::{self, helper};
use crate::native::ir::{Computation, Relation, Value};
use crate::runtime::{Continuation, Function, Link, Register, spots as ours};
use crate::vm::CallSite;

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
            &Target::Opaque(version) => {
                self.guard_version(callable, version);
                return self.call_through_c(to, site, &inputs);
            }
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
            Route::Callable { .. } => {
                (Continuation::PollAndStore(to), Sequel { polls: true, ..self.storing(to) })
            }
            _ => (Continuation::Store(to), self.storing(to)),
        };
        let call = |this: &mut Self, known: &KnownFunction| {
            let bound = this.bind(function, known, arguments.clone())?;
            this.guard_room_for_call();
            let is_expression = bound.unit.code().parts.name.as_str() == Some("<genexpr>");
            if is_expression && this.attempt(|this| this.consume(&bound, &inputs, to)).is_ok() {
                return Ok(());
            }
            this.enter(&bound, &used, continuation, sequel.clone())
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
    pub(super) fn enter(
        &mut self,
        bound: &Bound,
        used: &[usize],
        continuation: Continuation,
        sequel: Sequel,
    ) -> Built {
        let inline = |this: &mut Self| this.inline(bound, used, continuation, sequel.clone());
        if self.feedback().caution == 0 && self.attempt(inline).is_ok() {
            return Ok(());
        }
        // Making `*args` and `**kwargs` takes a guard, and a call that has its frame is past those.
        let may_collect = bound.frame.is_none() && !COLLECTS_ON_ALLOCATION;
        require(!self.is_inlining() && (bound.fits_a_frame() || may_collect))?;
        let frame = bound.frame.unwrap_or_else(|| self.idle_frame(bound.code));
        match bound.fits_a_frame() {
            true => self.fill_frame(frame, used, bound.function, &bound.parameters, |_| {}),
            false => self.fill_collecting(frame, used, bound)?,
        }
        self.run_frame(frame, bound.code, Link::Caller(continuation), &sequel)
    }

    /// For a call that will have effects before it is entered, and so must make all its guards now.
    pub(super) fn guard_ahead(&mut self, bound: &mut Bound) {
        self.guard_room_for_call();
        bound.frame = (!self.is_inlining()).then(|| self.idle_frame(bound.code));
    }

    pub(super) fn read_all(&mut self, inputs: &[Input]) -> Built<Vec<Held>> {
        inputs.iter().map(|&input| self.read(input)).collect()
    }

    /// Gives a frame to a VM function that the arguments fit, and leaves all else to the performer.
    fn call_any_function(&mut self, to: Register, site: &CallSite, inputs: &[Input]) -> Built {
        require(!self.is_inlining() && site.keywords().is_none())?;
        let (callable, count) = (self.object(inputs[0])?, self.word(inputs.len() as i64 - 1));
        self.if_exact_function(callable, count, |this, code| {
            let all = this.read_all(inputs)?;
            this.guard_room_for_call();
            let (frame, sequel) = (this.idle_frame(code), this.storing(to));
            this.fill_frame(frame, &used_up(inputs), all[0], &all[1..], |_| {});
            this.run_frame(frame, code, Link::Caller(Continuation::Store(to)), &sequel)
        })
    }

    /// Goes on with the code of a VM function that has so many plain parameters, and has run before.
    /// For any other callable the operation is left to its performer.
    pub(super) fn if_exact_function(
        &mut self,
        callable: Value,
        count: Value,
        then: impl FnOnce(&mut Self, Value) -> Built,
    ) -> Built {
        let is_function = self.has_class(callable, Function::class());
        self.fork(is_function, |this| {
            let code = this.load_object(callable, ours::CODE);
            let (arity, entry) =
                (this.load(code, ours::EXACT_ARITY), this.load(code, ours::PLAIN_ENTRY));
            let fits = this.relate(Relation::Equal, arity, count);
            let has_run = this.relate_to(Relation::NotEqual, entry, 0);
            let is_ready = this.compute(Computation::And, fits, has_run);
            this.fork(is_ready, |this| then(this, code))?;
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
        let fate = Fate::Construct { waiting, to: self.slot(to) };
        let sequel = Sequel { held: vec![waiting], polls: true, ..self.sequel(fate) };
        self.enter(&bound, &used, Continuation::Construct(spare), sequel)
    }

    /// Inlines each of some callees that can be, and leaves the others to an exit. Feedback belongs
    /// to code, which many closures may share, so some of them never turn up in this place.
    pub(super) fn inline_any(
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
