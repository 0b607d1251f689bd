//! Any call but the simplest: finding the VM function behind a callable, and starting its frame.

use super::entry_of;
use super::site::CallSite;
use crate::cpython::{Arguments, Class, Fallible, Method, Object, Ref, Slot, name, version};
use crate::runtime::{Continuation, Frame, Function, Link, NewFrame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::Cursor;
use crate::vm::transfer::special_method;

/// A call that VM code can carry out itself.
pub(super) struct Invocation {
    function: Ref<Function>,
    receiver: Option<Ref>,
    route: Route,
}

/// How the callable leads to the function.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// It is the function, or a method of it.
    Direct,
    /// The host would get there through C code, as to an object's `__call__`.
    Indirect,
    /// The function is the `__init__` of the receiver, which is the call's result.
    Construction,
}

impl Invocation {
    #[inline(always)]
    pub(super) fn plain(function: Ref<Function>) -> Self {
        Self { function, receiver: None, route: Route::Direct }
    }

    #[inline(always)]
    pub(super) fn of(callable: &Object) -> Fallible<Option<Self>> {
        let (function, receiver, route) = if let Some(function) = callable.exactly::<Function>() {
            (function.to_ref(), None, Route::Direct)
        } else if let Some(method) = callable.exactly::<Method>()
            && let Some(function) = method.function.exactly::<Function>()
        {
            (function.to_ref(), Some(method.receiver.clone()), Route::Direct)
        } else if let Some(class) = callable.as_type()
            && class.is_plainly_constructed()
            && let Some(function) = class.lookup_exactly(name!("__init__"))
        {
            (function, Some(class.new_instance()?), Route::Construction)
        } else if let Some(function) = special_method(callable, name!("__call__")) {
            (function, Some(callable.owned()), Route::Indirect)
        } else {
            return Ok(None);
        };
        Ok(Some(Self { function, receiver, route }))
    }

    /// The same call, made with `*` or `**`.
    #[inline(always)]
    pub(super) fn spread(mut self) -> Self {
        if self.route == Route::Direct && (self.receiver.is_some() || !version::ENTERS_SPREAD_CALLS)
        {
            self.route = Route::Indirect;
        }
        self
    }
}

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn call_any(
        &mut self,
        to: Register,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let Some(invocation) = Invocation::of(&callable)? else {
            if self.wants_understudies()
                && let Some(outcome) = self.divert_call(to, &callable, arguments, site)
            {
                return outcome;
            }
            return self.call_host(to, callable, arguments, site);
        };
        drop(callable);
        let (caller, spare) = (self.frame, site.operands[0].register());
        // A receiver can stand where `self` would, unless the call has a `self` already.
        if invocation.receiver.is_some()
            && arguments.len() + 2 == site.operands.len()
            && let Some(plan) = site.plan(&invocation.function, true)
        {
            return self.invoke(
                invocation,
                [to, spare],
                #[inline(always)]
                |function, receiver| {
                    let (callee, entry) = plan.prepare(caller, function, receiver)?;
                    Ok((callee, Some(entry)))
                },
            );
        }
        self.call_by_binder(to, invocation, arguments, site)
    }

    #[inline(never)]
    fn call_by_binder(
        &mut self,
        to: Register,
        invocation: Invocation,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let caller = self.frame;
        self.invoke(invocation, [to, site.operands[0].register()], |function, receiver| {
            let callee = NewFrame::new(function)?;
            with_arguments(caller, receiver, arguments, site.end(), |values| {
                callee.bind_any(Arguments { values, keywords: site.keywords })
            })?;
            Ok((callee, None))
        })
    }

    /// `prepare` makes the frame, given the function and the receiver, and may know its entry. The
    /// result goes to the first register. A new instance waits in the second.
    #[inline(always)]
    pub(super) fn invoke(
        &mut self,
        Invocation { function, receiver, route }: Invocation,
        [to, spare]: [Register; 2],
        prepare: impl FnOnce(Ref<Function>, Option<Ref>) -> Fallible<(NewFrame, Option<Cursor>)>,
    ) -> Fallible {
        let instance = receiver.as_ref().filter(|_| route == Route::Construction).cloned();
        let (callee, entry) = prepare(function, receiver)?;
        let entry = match entry {
            Some(entry) => self.thread.check_recursion().map(|()| entry),
            None => entry_of(&callee, self.thread, self.form()),
        }?;
        let continuation = match instance {
            Some(instance) => {
                self.frame.slot(spare).fill(instance);
                Continuation::Construct(spare)
            }
            None if route == Route::Indirect => Continuation::PollAndStore(to),
            None => Continuation::Store(to),
        };
        self.enter(callee, entry, Link::Caller(continuation));
        Ok(())
    }
}

/// Lines the arguments up in their places on the stack, which end at `end`, for `body`.
#[inline(always)]
pub(super) fn with_arguments<T>(
    frame: Frame,
    receiver: Option<Ref>,
    arguments: &[Source],
    end: Register,
    body: impl FnOnce(&[&Object]) -> T,
) -> T {
    let count = arguments.len() + usize::from(receiver.is_some());
    let slots = frame.slots(end.minus(count as u32), count);
    if let Some(receiver) = receiver {
        slots[0].fill(receiver);
    }
    for (slot, &argument) in slots[count - arguments.len()..].iter().zip(arguments) {
        if !argument.is_temporary() {
            slot.fill(frame.read(argument).owned());
        }
    }
    // SAFETY: each slot was filled above, or held its argument already.
    let outcome = body(unsafe { Slot::as_objects(slots) });
    slots.iter().for_each(Slot::clear);
    outcome
}
