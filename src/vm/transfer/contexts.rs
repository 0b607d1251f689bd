//! Entering and leaving context managers.

use crate::cpython::{
    Event, Fallible, Method, Object, Raised, Ref, Str, name, none, raise, version,
};
use crate::runtime::{Purpose, Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::program::{Fields, Listed};
use crate::vm::supervise::events::is_python_function;

#[derive(Clone, Copy, PartialEq)]
pub enum ContextProtocol {
    Plain,
    Asynchronous,
}

impl ContextProtocol {
    /// The names of the methods that enter and exit.
    #[inline(always)]
    pub fn methods(self) -> [&'static Str; 2] {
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
}

impl Listed for ContextProtocol {
    fn list(&self, _: &str, fields: &mut Fields<'_>) {
        fields.add("method", self.methods()[0]);
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(in crate::vm) fn enter_context(
        &mut self,
        protocol: ContextProtocol,
        place: Register,
    ) -> Fallible {
        let manager = self.frame.take(Source::temporary(place));
        let [enter, exit] = protocol.methods();
        let bound = |name| {
            manager.special_method(name)?.ok_or_else(|| protocol.unsupported(&manager, name))
        };
        // A function need not be bound just to be called at once.
        let find_enter = || match manager.type_of().lookup(enter) {
            Some(method) if method.type_of().is_method_descriptor() => Ok((method, true)),
            _ => bound(enter).map(|method| (method, false)),
        };
        let ((enter, needs_self), exit) = if version::LOOKS_UP_EXIT_FIRST {
            let exit = bound(exit)?;
            (find_enter()?, exit)
        } else {
            (find_enter()?, bound(exit)?)
        };
        self.frame.slot(place).fill(exit);
        let above = place.plus(1);
        let receiver = needs_self.then_some(&*manager);
        let audience = self.audience().filter(|_| version::REPORTS_ENTER_AS_CALL);
        audience.map_or(Ok(()), |audience| audience.call(Event::Call, &enter, receiver))?;
        if let Some(enter) = self.function_to_enter(&enter).filter(|_| needs_self) {
            self.frame.slot(above).fill(manager);
            return self.call_implicitly(enter, &[self.held(above, 0)], Purpose::Value, above);
        }
        let mut entered = enter.call(receiver.as_slice());
        if let Some(audience) = audience.filter(|_| !is_python_function(&enter)) {
            entered = audience.called(&enter, receiver, entered);
        }
        self.frame.slot(above).fill(entered?);
        Ok(())
    }

    #[inline(always)]
    pub(in crate::vm) fn exit_context(&mut self, to: Register) -> Fallible {
        // SAFETY: these stay on the stack, where Python code cannot reach them, until after the call.
        let below = |depth| unsafe { self.frame.slot(to.minus(depth)).peek() }.unwrap_or(none());
        let (exit, exception) = (below(4), below(1));
        let class: Ref = exception.type_of().owned();
        let traceback = exception.traceback().unwrap_or_else(|| none().owned());
        if let Some(method) = exit.exactly::<Method>()
            && let Some(function) = self.function_to_enter(&method.function)
        {
            let arguments = [&*method.receiver, &class, exception, &traceback];
            return self.call_implicitly(function, &arguments, Purpose::Value, to);
        }
        self.frame.slot(to).fill(exit.call(&[&class, exception, &traceback])?);
        Ok(())
    }
}
