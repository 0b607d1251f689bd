//! Any call but the simplest: finding the VM function behind a callable, and starting its frame.

use super::entry_of;
use super::site::CallSite;
use crate::cpython::{Arguments, Class, Fallible, Method, Object, Ref, Slot, Str, Thread, name};
use crate::runtime::{Frame, Function, Link, Register, Source};
use crate::vm::program::Form;

/// The calling side. Each of its calls either stores a result, or pushes the frame that will and
/// gives that, with its first operation in `paused_at`.
pub struct Caller {
    pub frame: Frame,
    pub thread: Thread,
    pub form: Form,
    pub to: Register,
}

/// A call that VM code can carry out itself.
pub(super) struct Invocation {
    function: Ref<Function>,
    receiver: Option<Ref>,
    /// Whether the function is the `__init__` of the receiver, which is the call's result.
    constructs: bool,
}

impl Invocation {
    #[inline(always)]
    pub(super) fn plain(function: Ref<Function>) -> Self {
        Self { function, receiver: None, constructs: false }
    }

    #[inline(always)]
    pub(super) fn of(callable: &Object) -> Fallible<Option<Self>> {
        let (function, receiver, constructs) =
            if let Some(function) = callable.exactly::<Function>() {
                (function.to_ref(), None, false)
            } else if let Some(method) = callable.exactly::<Method>()
                && let Some(function) = method.function.exactly::<Function>()
            {
                (function.to_ref(), Some(method.receiver.clone()), false)
            } else if let Some(class) = callable.as_type()
                && class.is_plainly_constructed()
                && let Some(function) =
                    class.lookup(name!("__init__")).and_then(Object::exactly::<Function>)
            {
                (function.to_ref(), Some(class.new_instance()?), true)
            } else if let Some(function) = special_method(callable, name!("__call__")) {
                (function, Some(callable.owned()), false)
            } else {
                return Ok(None);
            };
        Ok(Some(Self { function, receiver, constructs }))
    }
}

/// An object's special method, if that is a VM function.
#[inline(always)]
pub fn special_method(object: &Object, name: &Str) -> Option<Ref<Function>> {
    let class = Some(object.type_of()).filter(|class| class.is_mutable())?;
    class.lookup(name)?.exactly().map(Function::to_ref)
}

impl Caller {
    #[inline(never)]
    pub(super) fn call(
        &self,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible<Option<Frame>> {
        let Some(invocation) = Invocation::of(&callable)? else {
            return self.call_host(callable, arguments, site).map(|()| None);
        };
        drop(callable);
        let spare = site.operands[0].register();
        // A receiver can stand where `self` would, unless the call has a `self` already.
        if invocation.receiver.is_some()
            && arguments.len() + 2 == site.operands.len()
            && let Some(plan) = site.plan(invocation.function.code(), true, self.form)
        {
            let link = self.link(&invocation, spare);
            let Invocation { function, receiver, .. } = invocation;
            let (callee, entry) =
                plan.start((self.frame, self.thread), function, receiver, link)?;
            callee.paused_at().set(entry.address());
            return Ok(Some(callee));
        }
        self.call_by_binder(invocation, arguments, site)
    }

    #[inline(never)]
    fn call_by_binder(
        &self,
        invocation: Invocation,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible<Option<Frame>> {
        self.invoke(invocation, site.operands[0].register(), |callee, receiver| {
            self.with_arguments(receiver, arguments, site.end(), |values| {
                callee.bind_any(Arguments { values, keywords: site.keywords })
            })
        })
    }

    /// A new instance waits in `spare` while it is initialized.
    #[inline(always)]
    fn link(&self, invocation: &Invocation, spare: Register) -> Link {
        match invocation.receiver.as_ref().filter(|_| invocation.constructs) {
            Some(instance) => {
                self.frame.slot(spare).fill(instance.clone());
                Link::Construct(spare)
            }
            None => Link::Call(self.to),
        }
    }

    /// Lines the arguments up in their places on the stack, which end at `end`, for `body`.
    #[inline(always)]
    pub(super) fn with_arguments<T>(
        &self,
        receiver: Option<Ref>,
        arguments: &[Source],
        end: Register,
        body: impl FnOnce(&[&Object]) -> T,
    ) -> T {
        let count = arguments.len() + usize::from(receiver.is_some());
        let slots = self.frame.slots(end.minus(count as u32), count);
        if let Some(receiver) = receiver {
            slots[0].fill(receiver);
        }
        for (slot, &argument) in slots[count - arguments.len()..].iter().zip(arguments) {
            if !argument.is_temporary() {
                slot.fill(self.frame.read(argument).owned());
            }
        }
        // SAFETY: each slot was filled above, or held its argument already.
        let outcome = body(unsafe { Slot::as_objects(slots) });
        slots.iter().for_each(Slot::clear);
        outcome
    }

    /// Whether a call can be entered in the middle of a block.
    pub fn may_enter_anywhere(&self) -> bool {
        self.form == Form::Plain
    }

    /// Calls a property's getter or a special method.
    #[inline(always)]
    pub fn call_implicitly(
        &self,
        function: Ref<Function>,
        arguments: &[&Object],
    ) -> Fallible<Option<Frame>> {
        self.invoke(Invocation::plain(function), self.to, |callee, _| {
            callee.bind(Arguments::new(arguments))
        })
    }

    /// `bind` fills the new frame, given the receiver.
    #[inline(always)]
    pub(super) fn invoke(
        &self,
        Invocation { function, receiver, constructs }: Invocation,
        spare: Register,
        bind: impl FnOnce(Frame, Option<Ref>) -> Fallible,
    ) -> Fallible<Option<Frame>> {
        let instance = receiver.as_ref().filter(|_| constructs).cloned();
        let callee = Frame::new(function)?;
        let entry = entry_of(callee, bind(callee, receiver), self.thread, self.form)?;
        callee.paused_at().set(entry.address());
        let link = instance.map_or(Link::Call(self.to), |instance| {
            self.frame.slot(spare).fill(instance);
            Link::Construct(spare)
        });
        callee.push(self.thread, link);
        Ok(Some(callee))
    }
}
