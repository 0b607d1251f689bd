//! `send`, `throw` and `close`, and their asynchronous counterparts.

use crate::cpython::{
    ClassBuilder, Fallible, Instance, Object, Raised, Ref, Sent, Tuple, none, version,
};
use crate::runtime::Generator;
use crate::runtime::arguments::{no_arguments, one_argument, positional};
use crate::vm::generators::{self, AsyncCall, AsyncMethod, CoroutineWrapper, Thrown};

/// Something that is driven as a generator is.
pub trait Driven: Instance {
    fn send_in(&self, value: &Object) -> Fallible<Sent>;
    fn throw_in(&self, arguments: &[&Object]) -> Fallible<Sent>;
    fn shut(&self) -> Fallible<Ref>;
}

impl Driven for Generator {
    #[inline(always)]
    fn send_in(&self, value: &Object) -> Fallible<Sent> {
        generators::send(self, value)
    }

    fn throw_in(&self, arguments: &[&Object]) -> Fallible<Sent> {
        generators::throw(self, Thrown::checked("throw", arguments)?)
    }

    fn shut(&self) -> Fallible<Ref> {
        generators::close(self)
    }
}

impl Driven for CoroutineWrapper {
    fn send_in(&self, value: &Object) -> Fallible<Sent> {
        self.coroutine.send_in(value)
    }

    fn throw_in(&self, arguments: &[&Object]) -> Fallible<Sent> {
        self.coroutine.throw_in(arguments)
    }

    fn shut(&self) -> Fallible<Ref> {
        self.coroutine.shut()
    }
}

impl Driven for AsyncCall {
    fn send_in(&self, value: &Object) -> Fallible<Sent> {
        self.send(value)
    }

    fn throw_in(&self, arguments: &[&Object]) -> Fallible<Sent> {
        self.throw(arguments)
    }

    fn shut(&self) -> Fallible<Ref> {
        self.close().map(|()| none().owned())
    }
}

pub fn add<T: Driven>(class: ClassBuilder<T>) -> ClassBuilder<T> {
    class
        .method(c"send", c"Resume with a value, and give the next one yielded.", |this, given| {
            yielded(this.send_in(one_argument(this.as_object(), "send", given)?)?)
        })
        .method(c"throw", c"Resume with an exception, and give the next value.", |this, given| {
            yielded(this.throw_in(positional(this.as_object(), "throw", given)?)?)
        })
        .method(c"close", c"Raise GeneratorExit where it is suspended.", |this, given| {
            no_arguments(this.as_object(), "close", given)?;
            this.shut()
        })
}

pub fn add_asynchronous(class: ClassBuilder<Generator>) -> ClassBuilder<Generator> {
    class
        .method(c"asend", c"An awaitable that resumes it with a value.", |this, given| {
            AsyncCall::make(this, AsyncMethod::Send(one_argument(this, "asend", given)?.owned()))
        })
        .method(c"athrow", c"An awaitable that resumes it with an exception.", |this, given| {
            let arguments = positional(this, "athrow", given)?;
            Thrown::warn_if_deprecated("athrow", arguments)?;
            if version::ATHROW_CHECKS_AT_ONCE {
                Thrown::new("athrow", arguments)?;
            }
            AsyncCall::make(this, AsyncMethod::Throw(Tuple::of(arguments)?))
        })
        .method(c"aclose", c"An awaitable that raises GeneratorExit in it.", |this, given| {
            no_arguments(this, "aclose", given)?;
            AsyncCall::make(this, AsyncMethod::Close)
        })
}

#[inline]
fn yielded(answer: Sent) -> Fallible<Ref> {
    match answer {
        Sent::Yielded(item) => Ok(item),
        Sent::Returned(result) => Err(Raised::stop_iteration(&result)),
    }
}
