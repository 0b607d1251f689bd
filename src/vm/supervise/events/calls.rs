//! Reporting calls. Tools hear of the end of a call too, unless it is of a Python function, whose
//! own frame reports that.

use super::Audience;
use crate::cpython::{Event, Fallible, HostFunction, Method, Object, Ref, Tuple, version};
use crate::runtime::{Function, Register};
use crate::vm::dispatch::Machine;
use crate::vm::fast::SuperSite;
use crate::vm::program::Action;
use crate::vm::transfer::{CallSite, SpreadSite};

pub fn is_python_function(callable: &Object) -> bool {
    let function = callable.exactly::<Method>().map_or(callable, |method| &method.function);
    function.exactly::<Function>().is_some() || function.exactly::<HostFunction>().is_some()
}

impl Machine<'_> {
    /// Reports the call that the next operation makes. If its end is to be reported, makes it too.
    #[inline(always)]
    pub(super) fn call_aloud(&mut self, audience: Audience) -> Fallible {
        match self.at.following().operation().action {
            Action::Call { to, ref site, .. } => self.ordinary_call_aloud(audience, to, site),
            Action::CallSpread { to, ref site } => self.spread_call_aloud(audience, to, site),
            Action::LoadSuperAttribute { base, ref site } => self.super_aloud(audience, base, site),
            _ => unreachable!("a call is made straight after the report of it"),
        }
    }

    #[inline(always)]
    fn ordinary_call_aloud(
        &mut self,
        audience: Audience,
        to: Register,
        site: &CallSite,
    ) -> Fallible {
        let (frame, (operand, arguments)) = (self.frame, site.callable_and_arguments(self.frame));
        if !audience.wants_call(frame.read(operand)) {
            return Ok(());
        }
        let callable = frame.read(operand);
        let (callable, first) = match callable.exactly::<Method>() {
            Some(method) if version::REPORTS_METHODS_UNBOUND => {
                (&*method.function, Some(&*method.receiver))
            }
            _ => (callable, arguments.first().map(|&first| frame.read(first))),
        };
        audience.call(Event::Call, callable, first)?;
        let is_exit = version::REPORTS_EXIT_AS_BUILTIN
            && site.has_receiver(frame)
            && callable.exactly::<Method>().is_some()
            && audience.may_want(Event::Call);
        if is_python_function(callable) && !is_exit {
            return Ok(());
        }
        self.at = self.at.following();
        let outcome = site.call_in_place(frame, operand, arguments);
        let outcome = audience.called(callable, first, outcome);
        arguments.iter().chain([&operand]).for_each(|&operand| frame.discard(operand));
        self.finish_host_call(to, outcome, true)
    }

    /// `super().name` makes its `super` object after all, for a tool that wants to see that call.
    fn super_aloud(&mut self, audience: Audience, base: Register, site: &SuperSite) -> Fallible {
        if !audience.may_want(Event::Call) {
            return Ok(());
        }
        self.at = self.at.following();
        site.load_by_proxy(self.frame, base, |callable, arguments| {
            let first = arguments.first().copied();
            audience.call(Event::Call, callable, first)?;
            audience.called(callable, first, callable.call(arguments))
        })
    }

    fn spread_call_aloud(
        &mut self,
        audience: Audience,
        to: Register,
        site: &SpreadSite,
    ) -> Fallible {
        let callable = self.frame.read(site.callable);
        let is_python = is_python_function(callable);
        if !audience.wants_call(callable) || is_python && !version::reports_every_spread_call() {
            return Ok(());
        }
        let positional: Ref<Tuple> = site.make_tuple(self.frame)?;
        let first = positional.items().first().copied();
        audience.call(Event::Call, callable, first)?;
        if is_python {
            return Ok(());
        }
        self.at = self.at.following();
        let outcome = audience.called(callable, first, site.call_in_place(self.frame, &positional));
        drop(positional);
        let operands = [site.callable, site.sequence].into_iter().chain(site.keywords);
        operands.for_each(|operand| self.frame.discard(operand));
        self.finish_host_call(to, outcome, true)
    }
}
