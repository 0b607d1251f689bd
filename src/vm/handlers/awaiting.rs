//! The instructions around `yield from`, `await` and `async for`.

use crate::bytecode::flags::code as flag;
use crate::cpython::{Fallible, Object, Raised, Ref, exception, none, raise};
use crate::runtime::{Generator, GeneratorKind};
use crate::vm::generators::{
    AsyncCall, AsyncMethod, awaitable_iterator, cannot_await, check_not_awaited,
};
use crate::vm::handlers::stack::Stack;

pub fn get_yield_from_iter(stack: &mut Stack, _: u32) -> Fallible {
    let iterable = stack.peek(1);
    let is_ours = Generator::of_kind(iterable, GeneratorKind::Coroutine).is_some();
    if !is_ours && !iterable.is_host_coroutine() {
        stack.slot(1).set(iterable.iterate()?);
    } else if !stack.frame.code().has_flag(flag::COROUTINE | flag::ITERABLE_COROUTINE) {
        return Err(raise!(
            TypeError,
            "cannot 'yield from' a coroutine object in a non-coroutine generator"
        ));
    }
    Ok(())
}

pub fn cleanup_throw(stack: &mut Stack, _: u32) -> Fallible {
    let exception = stack.pop();
    let has_delegate = !stack.peek(2).is_none();
    let Some(result) = exception.stop_iteration_value().filter(|_| has_delegate) else {
        return Err(stack.reraise(exception));
    };
    stack.slot(2).set(none().owned());
    stack.slot(1).set(result);
    Ok(())
}

/// The argument is 1 for the result of `__aenter__`, and 2 for that of `__aexit__`.
#[inline]
pub fn get_awaitable(stack: &mut Stack, origin: u32) -> Fallible {
    let awaitable = stack.peek(1);
    if Generator::of_kind(awaitable, GeneratorKind::Coroutine).is_none() {
        let iterator = awaitable_iterator(awaitable)?;
        stack.slot(1).set(iterator.ok_or_else(|| not_awaitable(awaitable, origin))?);
    }
    check_not_awaited(stack.peek(1))
}

#[cold]
fn not_awaitable(object: &Object, origin: u32) -> Raised {
    let method = match origin {
        1 => "__aenter__",
        2 => "__aexit__",
        _ => return cannot_await(object),
    };
    raise!(
        TypeError,
        "'async with' received an object from {method} that does not implement __await__: {}",
        object.type_name()
    )
}

pub fn get_aiter(stack: &mut Stack, _: u32) -> Fallible {
    let iterable = stack.pop();
    let Some(iterator) = iterable.call_aiter().transpose()? else {
        let class = iterable.type_name();
        return Err(raise!(
            TypeError,
            "'async for' requires an object with __aiter__ method, got {class}"
        ));
    };
    if !iterator.is_async_iterator() {
        return Err(raise!(
            TypeError,
            "'async for' received an object from __aiter__ that does not implement __anext__: {}",
            iterator.type_name()
        ));
    }
    stack.push(iterator);
    Ok(())
}

pub fn get_anext(stack: &mut Stack, _: u32) -> Fallible {
    let iterator = stack.peek(1);
    stack.push(match Generator::of_kind(iterator, GeneratorKind::AsyncGenerator) {
        Some(generator) => AsyncCall::make(generator, AsyncMethod::Send(none().owned()))?,
        None => next_of_foreign(iterator)?,
    });
    Ok(())
}

fn next_of_foreign(iterator: &Object) -> Fallible<Ref> {
    let Some(next) = iterator.call_anext().transpose()? else {
        let class = iterator.type_name();
        return Err(raise!(
            TypeError,
            "'async for' requires an iterator with __anext__ method, got {class}"
        ));
    };
    let driven =
        awaitable_iterator(&next).and_then(|found| found.ok_or_else(|| cannot_await(&next)));
    driven.map_err(|raised| {
        let class = next.type_name();
        raised.cause(|| {
            raise!(TypeError, "'async for' received an invalid object from __anext__: {class}")
        })
    })
}

pub fn end_async_for(stack: &mut Stack, _: u32) -> Fallible {
    let exception = stack.pop();
    if !exception.has_type(exception!(StopAsyncIteration)) {
        return Err(stack.reraise(exception));
    }
    stack.pop();
    Ok(())
}
