//! Calling what is not VM code.

use smallvec::SmallVec;

use super::invocation::with_arguments;
use super::site::CallSite;
use crate::cpython::{
    Arguments, Class, Fallible, HostFunction, Method, Object, Ref, Type, heed_memory_tracer, name,
    version,
};
use crate::runtime::{Frame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::substitutes;
use crate::vm::supervise::events::heed_local_events;
use crate::vm::transfer::returns::check_initialized;

impl Machine<'_> {
    /// Calls what is written in C.
    #[inline(never)]
    pub(super) fn call_foreign(
        &mut self,
        to: Register,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        if self.wants_understudies()
            && let Some(outcome) = self.divert_call(to, &callable, arguments, site)
        {
            return outcome;
        }
        self.call_by_vector(to, callable, arguments, site)
    }

    #[inline(never)]
    pub(super) fn call_host(
        &mut self,
        to: Register,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let frame = self.frame;
        let method = callable.exactly::<Method>();
        let function = method.map_or(&*callable, |method| &*method.function);
        if let Some(function) = function.exactly().map(HostFunction::to_ref) {
            let mut values: SmallVec<_> = SmallVec::new();
            values.extend(method.map(|method| method.receiver.clone()));
            drop(callable);
            values.extend(arguments.iter().map(|&argument| frame.take(argument)));
            let result = function.call_handing_over(values, site.keywords());
            drop(function);
            return self.finish_host_call(to, result, false);
        } else if let Some(class) = callable.as_type()
            && let Some(initializer) = host_initializer(class)
        {
            let result = with_arguments(frame, None, arguments, site.end(), |values| {
                construct(class, &initializer, Arguments { values, keywords: site.keywords() })
            });
            drop((initializer, callable));
            return self.finish_host_call(to, result, true);
        }
        self.call_by_vector(to, callable, arguments, site)
    }

    #[inline(never)]
    fn call_by_vector(
        &mut self,
        to: Register,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let frame = self.frame;
        let result = match version::LENDS_VARIABLES {
            true => call_lending(frame, substitutes::resolve(&callable), arguments, site),
            false => call_lined_up(frame, substitutes::resolve(&callable), arguments, site),
        };
        drop(callable);
        self.finish_host_call(to, result, true)
    }

    /// The host polls after a call of C code, but not after one of a Python function.
    #[inline(always)]
    pub(in crate::vm) fn finish_host_call(
        &mut self,
        to: Register,
        result: Fallible<Ref>,
        polls: bool,
    ) -> Fallible {
        heed_memory_tracer();
        self.meter.inspect(|meter| meter.watch_clock());
        let result = result?;
        heed_local_events(self.frame);
        if !self.thread.wants_attention() {
            self.frame.store(to, result);
            self.notice_lost_variables();
            return Ok(());
        }
        std::hint::cold_path();
        if polls && !self.frame.code().is_understudy() {
            self.thread.poll()?;
        }
        self.frame.store(to, result);
        self.attend()
    }
}

/// The `__init__` of a class such as a dataclass, if calling the class does no more than run that.
#[inline(always)]
fn host_initializer(class: &Type) -> Option<Ref<HostFunction>> {
    (!version::COUNTS_C_CALLS_AS_DEPTH && class.is_plainly_constructed())
        .then(|| class.lookup_exactly(name!("__init__")))?
}

/// It spares the tuple and the dict that the host would pack the arguments in.
#[inline(always)]
fn construct(class: &Type, initializer: &HostFunction, arguments: Arguments<'_>) -> Fallible<Ref> {
    let instance = class.new_instance()?;
    let mut values = SmallVec::<[&Object; 8]>::from_slice(&[&instance]);
    values.extend_from_slice(arguments.values);
    check_initialized(&*initializer.call_with(Arguments { values: &values, ..arguments })?)?;
    drop(values);
    Ok(instance)
}

/// Calls what is written in C, and looks for what that may have turned on.
#[inline(always)]
pub fn call_for_native_code(
    frame: Frame,
    callable: &Object,
    arguments: Arguments<'_>,
) -> Fallible<Ref> {
    let result = substitutes::resolve(callable).call_directly(arguments);
    heed_memory_tracer();
    heed_local_events(frame);
    result
}

#[inline(always)]
fn call_lined_up(
    frame: Frame,
    callable: &Object,
    arguments: &[Source],
    site: &CallSite,
) -> Fallible<Ref> {
    with_arguments(frame, None, arguments, site.end(), |values| {
        callable.call_directly(Arguments { values, keywords: site.keywords() })
    })
}

/// An argument that comes straight from a variable has only that variable's reference. Hosts that
/// call in this way keep the old value of a variable that is changed through `f_locals`.
#[inline(always)]
fn call_lending(
    frame: Frame,
    callable: &Object,
    arguments: &[Source],
    site: &CallSite,
) -> Fallible<Ref> {
    let values: SmallVec<[&Object; 8]> = arguments.iter().map(|&one| frame.read(one)).collect();
    for &(place, variable) in &site.loans {
        let (copy, original) = (frame.slot(place), frame.slot(variable));
        if copy.matches(original) {
            copy.clear();
        }
    }
    let result = callable.call_directly(Arguments { values: &values, keywords: site.keywords() });
    let temporaries = arguments.iter().filter(|argument| argument.is_temporary());
    temporaries.for_each(|argument| frame.slot(argument.register()).clear());
    result
}
