//! The classes of generators, coroutines and asynchronous generators, which pass for the host's.

mod attributes;
mod awaitables;
mod methods;

use pyo3::prelude::*;

use crate::bytecode::flags::code as flag;
use crate::cpython::{
    Class, ClassBuilder, Fallible, FrameObject, Ref, Type, boolean, host_type, none, raise, version,
};
use crate::runtime::{Generator, GeneratorKind, GeneratorState};
use crate::vm::generators::{self, AsyncCall, AsyncMethod, CoroutineWrapper};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    awaitables::build_classes()?;
    module.add("Generator", generator_class()?.to_bound(module.py()))?;
    module.add("Coroutine", coroutine_class()?.to_bound(module.py()))?;
    module.add("AsyncGenerator", async_generator_class()?.to_bound(module.py()))
}

/// What all three classes have.
fn common(class: ClassBuilder<Generator>) -> ClassBuilder<Generator> {
    super::saving::pickled_and_copied(class)
        .repr(attributes::repr)
        .property(c"__name__", attributes::name, attributes::set_name)
        .property(c"__qualname__", attributes::qualname, attributes::set_qualname)
        .finalizer(|this| {
            generators::finalize(this);
            Ok(())
        })
}

fn generator_class() -> Fallible<&'static Type> {
    let doc = c"A suspended call of a generator function in the VM.";
    let class = common(ClassBuilder::new(GeneratorKind::Generator.class(), c"generator", doc));
    let class = methods::add(class)
        .passes_for(|| host_type!(PyGen_Type))
        .iterator(generators::send)
        .getter(c"gi_code", attributes::code)
        .getter(c"gi_frame", attributes::frame)
        .getter(c"gi_running", |this| attributes::is_in(this, GeneratorState::Running))
        .getter(c"gi_suspended", |this| attributes::is_in(this, GeneratorState::Suspended))
        .getter(c"gi_yieldfrom", attributes::delegate)
        .when(version::HAS_GENERATOR_STATE, |class| class.getter(c"gi_state", attributes::state))
        .when(version::HAS_GENERIC_GENERATORS, ClassBuilder::generic)
        .finish()?;
    class.set_unlisted_await(await_generator);
    Ok(class)
}

fn coroutine_class() -> Fallible<&'static Type> {
    let doc = c"A suspended call of a coroutine function in the VM.";
    let class = common(ClassBuilder::new(GeneratorKind::Coroutine.class(), c"coroutine", doc));
    let class = methods::add(class)
        .passes_for(|| host_type!(PyCoro_Type))
        .sendable(generators::send)
        .awaitable(CoroutineWrapper::around)
        .getter(c"cr_code", attributes::code)
        .getter(c"cr_frame", attributes::frame)
        .getter(c"cr_running", |this| attributes::is_in(this, GeneratorState::Running))
        .getter(c"cr_suspended", |this| attributes::is_in(this, GeneratorState::Suspended))
        .getter(c"cr_await", attributes::delegate)
        .readonly(c"cr_origin", |this| Ok(this.rare().origin_or_finalizer.get_or_none()))
        .when(version::HAS_GENERATOR_STATE, |class| class.getter(c"cr_state", attributes::state))
        .when(version::HAS_GENERIC_GENERATORS, ClassBuilder::generic)
        .finish()?;
    class.set_unlisted_await(await_coroutine);
    class.set_unlisted_iter(yield_from_coroutine);
    Ok(class)
}

fn async_generator_class() -> Fallible<&'static Type> {
    let doc = c"A suspended call of an asynchronous generator function in the VM.";
    let class = ClassBuilder::new(GeneratorKind::AsyncGenerator.class(), c"async_generator", doc);
    methods::add_asynchronous(common(class))
        .passes_for(|| host_type!(PyAsyncGen_Type))
        .async_iterator(|this| AsyncCall::make(this, AsyncMethod::Send(none().owned())))
        .getter(c"ag_code", attributes::code)
        .getter(c"ag_frame", attributes::frame)
        .readonly(c"ag_running", |this| Ok(boolean(this.asynchronous.is_claimed.get()).owned()))
        .getter(c"ag_await", attributes::delegate)
        .when(version::HAS_AG_SUSPENDED, |class| {
            class.getter(c"ag_suspended", |this| attributes::is_in(this, GeneratorState::Suspended))
        })
        .when(version::HAS_GENERATOR_STATE, |class| class.getter(c"ag_state", attributes::state))
        .generic()
        .finish()
}

/// The host's `await`, which takes a generator only if `types.coroutine` has marked it.
fn await_generator(generator: &Generator) -> Fallible<Ref> {
    match generator.code.has_flag(flag::ITERABLE_COROUTINE) {
        true => Ok(generator.owned()),
        false => Err(generators::cannot_await(generator)),
    }
}

/// The host's `await`, which checks more than `__await__` does.
fn await_coroutine(coroutine: &Generator) -> Fallible<Ref> {
    generators::check_not_awaited(coroutine.as_object())?;
    CoroutineWrapper::around(coroutine)
}

/// The host's `yield from`, which takes a coroutine only in a generator that is marked as one.
fn yield_from_coroutine(coroutine: &Generator) -> Fallible<Ref> {
    match FrameObject::current() {
        Some(frame) if frame.host_code()?.has_code_flag(flag::ITERABLE_COROUTINE)? => {
            CoroutineWrapper::around(coroutine)
        }
        _ => Err(raise!(TypeError, "'coroutine' object is not iterable")),
    }
}
