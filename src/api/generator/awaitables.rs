//! The classes of what `__await__`, `asend`, `athrow` and `aclose` give.

use super::methods::{self, Driven};
use crate::api::saving::pickled_and_copied;
use crate::cpython::{Class, ClassBuilder, Fallible, version};
use crate::vm::generators::{AsyncCall, CoroutineWrapper};

pub fn build_classes() -> Fallible {
    let doc = c"The iterator that awaiting a coroutine drives.";
    let wrapper = ClassBuilder::new(CoroutineWrapper::class(), c"coroutine_wrapper", doc);
    methods::add(pickled_and_copied(wrapper)).iterator(CoroutineWrapper::send_in).finish()?;
    let calls = [
        (AsyncCall::class(), c"async_generator_asend"),
        (AsyncCall::throwing_class(), c"async_generator_athrow"),
    ];
    for (class, name) in calls {
        let class = ClassBuilder::new(class, name, c"One call of an asynchronous generator.");
        methods::add(pickled_and_copied(class))
            .iterator(AsyncCall::send)
            .awaitable(|this| Ok(this.owned()))
            .when(version::WARNS_OF_UNAWAITED_STEPS, |class| {
                class.finalizer(|this| {
                    this.warn_if_never_awaited();
                    Ok(())
                })
            })
            .finish()?;
    }
    Ok(())
}
