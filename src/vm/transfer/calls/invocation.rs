//! Any call but the simplest: finding the VM function behind a callable, and starting its frame.

use super::entry_of;
use super::site::CallSite;
use crate::cpython::{Class, Fallible, Method, Object, Ref, Slot, Type, name, version};
use crate::runtime::{Continuation, Frame, Function, Link, NewFrame, Register, Source};
use crate::vm::dispatch::Machine;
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
    /// For a function, or a method of one.
    #[inline(always)]
    pub(super) fn direct(callable: &Object) -> Option<Self> {
        let method = callable.exactly::<Method>();
        let function = method.map_or(callable, |method| &method.function).exactly::<Function>()?;
        let receiver = method.map(|method| method.receiver.clone());
        Some(Self { function: function.to_ref(), receiver, route: Route::Direct })
    }

    #[inline(always)]
    pub(super) fn of(callable: &Object) -> Fallible<Option<Self>> {
        if let found @ Some(_) = Self::direct(callable) {
            return Ok(found);
        } else if let Some(class) = callable.as_type()
            && let found @ Some(_) = Self::of_class(class)?
        {
            return Ok(found);
        }
        let function = special_method(callable, name!("__call__"));
        Ok(function.map(|function| Self {
            function,
            receiver: Some(callable.owned()),
            route: Route::Indirect,
        }))
    }

    #[inline(always)]
    pub(super) fn of_class(class: &Type) -> Fallible<Option<Self>> {
        let initializer =
            class.is_plainly_constructed().then(|| class.lookup_exactly(name!("__init__")));
        let Some(function) = initializer.flatten() else { return Ok(None) };
        Ok(Some(Self {
            function,
            receiver: Some(class.new_instance()?),
            route: Route::Construction,
        }))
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
        self.invoke_from(site, invocation, to, arguments)
    }

    #[inline(always)]
    pub(super) fn invoke_from(
        &mut self,
        site: &CallSite,
        invocation: Invocation,
        to: Register,
        arguments: &[Source],
    ) -> Fallible {
        let (caller, spare) = (self.frame, site.operands[0].register());
        self.invoke(
            invocation,
            [to, spare],
            #[inline(always)]
            |function, receiver| {
                let callee = NewFrame::new(function)?;
                site.bind([caller, *callee], receiver, arguments)?;
                Ok(callee)
            },
        )
    }

    /// `prepare` makes the frame, given the function and the receiver. The result goes to the
    /// first register. A new instance waits in the second.
    #[inline(always)]
    pub(super) fn invoke(
        &mut self,
        Invocation { function, receiver, route }: Invocation,
        [to, spare]: [Register; 2],
        prepare: impl FnOnce(Ref<Function>, Option<Ref>) -> Fallible<NewFrame>,
    ) -> Fallible {
        let instance = receiver.as_ref().filter(|_| route == Route::Construction).cloned();
        let callee = prepare(function, receiver)?;
        let entry = entry_of(&callee, self.thread, self.form())?;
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
