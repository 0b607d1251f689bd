//! Calling what is not VM code, with shortcuts for the three builtins that are called most.

use super::caller::Caller;
use super::site::CallSite;
use crate::cpython::{
    Arguments, Dict, Fallible, Int, KnownBuiltin, List, Object, Ref, Str, Tuple, boolean, none,
};
use crate::runtime::{Frame, Source};
use crate::vm::substitutes;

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

impl Caller {
    /// Up to two arguments are held here, which is quicker than lining them up on the stack.
    #[inline(never)]
    pub(super) fn call_builtin(
        &self,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let frame = self.frame;
        let builtin = substitutes::resolve(&callable);
        let result = match *arguments {
            [only] => builtin.call_directly(Arguments::new(&[&frame.take(only)])),
            [first, second] => {
                let both = [frame.take(first), frame.take(second)];
                builtin.call_directly(Arguments::new(&[&both[0], &both[1]]))
            }
            _ => return self.call_host(callable, arguments, site),
        };
        drop(callable);
        self.finish(result?)
    }

    #[inline(never)]
    pub(super) fn call_host(
        &self,
        callable: Ref,
        arguments: &[Source],
        site: &CallSite,
    ) -> Fallible {
        let result = self.with_arguments(None, arguments, site.end(), |values| {
            substitutes::resolve(&callable)
                .call_directly(Arguments { values, keywords: site.keywords })
        });
        drop(callable);
        self.finish(result?)
    }

    /// Takes the result of a call of the host's, during which a signal may have come.
    #[inline(always)]
    pub(super) fn finish(&self, result: Ref) -> Fallible {
        self.thread.poll()?;
        self.frame.store(self.to, result);
        Ok(())
    }
}
