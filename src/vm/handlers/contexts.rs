//! Entering and leaving context managers.

use crate::cpython::{Fallible, Object, Raised, Ref, Str, name, none, raise, version};
use crate::vm::handlers::stack::Stack;

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Plain,
    Asynchronous,
}

impl Protocol {
    /// The names of the methods that enter and exit.
    #[inline(always)]
    fn methods(self) -> [&'static Str; 2] {
        match self {
            Self::Plain => [name!("__enter__"), name!("__exit__")],
            Self::Asynchronous => [name!("__aenter__"), name!("__aexit__")],
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Plain => "the context manager protocol",
            Self::Asynchronous => "the asynchronous context manager protocol",
        }
    }

    #[cold]
    fn unsupported(self, manager: &Object, missing: &Str) -> Raised {
        let (class, title) = (manager.type_of(), self.title());
        let mut detail = format!(" (missed {missing} method)");
        if !version::LOOKS_UP_EXIT_FIRST {
            let detail = if missing.is(self.methods()[0]) { "" } else { &detail };
            let class = class.name();
            return raise!(TypeError, "'{class:.200}' object does not support {title}{detail}");
        }
        let (other, keyword) = match self {
            Self::Plain => (Self::Asynchronous, "async with"),
            Self::Asynchronous => (Self::Plain, "with"),
        };
        let is_method = |name| class.lookup(name).is_some_and(|it| it.type_of().is_descriptor());
        if other.methods().into_iter().all(is_method) {
            let other = other.title();
            detail += &format!(" but it supports {other}. Did you mean to use '{keyword}'?");
        }
        class.full_name().map_or(Raised, |class| {
            raise!(TypeError, "'{class}' object does not support {title}{detail}")
        })
    }

    #[inline(always)]
    fn enter(self, stack: &mut Stack) -> Fallible {
        let manager = stack.pop();
        let [enter, exit] = self.methods();
        let bound =
            |name| manager.special_method(name)?.ok_or_else(|| self.unsupported(&manager, name));
        // A function need not be bound just to be called at once.
        let find_enter = || -> Fallible<(Ref, Option<&Object>)> {
            match manager.type_of().lookup(enter) {
                Some(method) if method.type_of().is_method_descriptor() => {
                    Ok((method.owned(), Some(&manager)))
                }
                _ => Ok((bound(enter)?, None)),
            }
        };
        let ((enter, receiver), exit) = if version::LOOKS_UP_EXIT_FIRST {
            let exit = bound(exit)?;
            (find_enter()?, exit)
        } else {
            (find_enter()?, bound(exit)?)
        };
        let entered = enter.call(receiver.as_slice())?;
        stack.push(exit);
        stack.push(entered);
        Ok(())
    }
}

pub fn before_with(stack: &mut Stack, _: u32) -> Fallible {
    Protocol::Plain.enter(stack)
}

pub fn before_async_with(stack: &mut Stack, _: u32) -> Fallible {
    Protocol::Asynchronous.enter(stack)
}

pub fn exit_with_exception(stack: &mut Stack, _: u32) -> Fallible {
    let (exit, exception) = (stack.peek(4), stack.peek(1));
    let (class, traceback) = (exception.type_of().owned(), exception.traceback());
    stack.push(exit.call(&[&class, exception, traceback.as_deref().unwrap_or(none())])?);
    Ok(())
}
