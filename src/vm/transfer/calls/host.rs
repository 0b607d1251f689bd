//! Calling what is not VM code, with shortcuts for the three builtins that are called most.

use smallvec::SmallVec;

use super::invocation::with_arguments;
use super::site::CallSite;
use crate::cpython::{
    Arguments, Class, Dict, Fallible, HostFunction, Int, KnownBuiltin, List, Method, Object, Ref,
    Str, Tuple, boolean, heed_memory_tracer, none, version,
};
use crate::runtime::{Frame, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::substitutes;
use crate::vm::supervise::events::heed_local_events;

/// Carries out a call of a builtin, if its answer can be had without one.
#[inline(always)]
pub(super) fn shortcut(
    frame: Frame,
    callable: Source,
    arguments: &[Source],
) -> Option<Fallible<Ref>> {
    let builtin = frame.read(callable);
    let result = match *arguments {
        [sized] if KnownBuiltin::Len.is(builtin) => {
            let length = length_of(frame.read(sized))?;
            frame.discard(sized);
            Int::make(length as i64)
        }
        [instance, class] if KnownBuiltin::IsInstance.is(builtin) => {
            if !frame.read(instance).type_of().is(frame.read(class)) {
                return None;
            }
            frame.discard(instance);
            frame.discard(class);
            Ok(boolean(true).owned())
        }
        [list, item] if KnownBuiltin::ListAppend.is(builtin) => {
            let appended = frame.read(list).exactly::<List>()?.append(frame.take(item));
            frame.discard(list);
            appended.map(|()| none().owned())
        }
        _ => return None,
    };
    frame.discard(callable);
    Some(result)
}

#[inline(always)]
fn length_of(sized: &Object) -> Option<usize> {
    (sized.exactly().map(List::length))
        .or_else(|| sized.exactly::<Tuple>().map(|tuple| tuple.items().len()))
        .or_else(|| sized.exactly().map(Str::length))
        .or_else(|| sized.exactly().map(Dict::length))
}

impl Machine<'_> {
    /// Up to two arguments are held here, which is quicker than lining them up on the stack.
    #[inline(never)]
    pub(super) fn call_builtin(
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
        let frame = self.frame;
        let builtin = substitutes::resolve(&callable);
        let result = match *arguments {
            _ if version::LENDS_VARIABLES => call_lending(frame, builtin, arguments, site),
            [only] => builtin.call_directly(Arguments::new(&[&frame.take(only)])),
            [first, second] => {
                let both = [frame.take(first), frame.take(second)];
                builtin.call_directly(Arguments::new(&[&both[0], &both[1]]))
            }
            _ => return self.call_host(to, callable, arguments, site),
        };
        drop(callable);
        self.finish_host_call(to, result, true)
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
            let result = function.call_handing_over(values, site.keywords);
            drop(function);
            return self.finish_host_call(to, result, false);
        }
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

#[inline(always)]
fn call_lined_up(
    frame: Frame,
    callable: &Object,
    arguments: &[Source],
    site: &CallSite,
) -> Fallible<Ref> {
    with_arguments(frame, None, arguments, site.end(), |values| {
        callable.call_directly(Arguments { values, keywords: site.keywords })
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
    let result = callable.call_directly(Arguments { values: &values, keywords: site.keywords });
    let temporaries = arguments.iter().filter(|argument| argument.is_temporary());
    temporaries.for_each(|argument| frame.slot(argument.register()).clear());
    result
}
