//! What `await` drives: a coroutine of ours or the host's, or the iterator that `__await__` gives.

use crate::bytecode::flags::code as flag;
use crate::cpython::{
    Class, Fallible, Head, Instance, Object, Raised, Ref, Visitor, allocate, name, raise, version,
};
use crate::runtime::{Generator, GeneratorKind, own_class};

/// The iterator that a coroutine's `__await__` gives.
#[repr(C)]
pub struct CoroutineWrapper {
    head: Head,
    pub coroutine: Ref<Generator>,
}
own_class!(CoroutineWrapper);

impl CoroutineWrapper {
    pub fn around(coroutine: &Generator) -> Fallible<Ref> {
        allocate(Self::class(), |head| Self { head, coroutine: coroutine.to_ref() }).map(Ref::erase)
    }
}

impl Instance for CoroutineWrapper {
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.coroutine));
    }
}

/// Whether the object is a coroutine, or a generator that `types.coroutine` has marked as one.
#[inline]
fn is_coroutine(object: &Object) -> Fallible<bool> {
    if let Some(ours) = Generator::drivable(object) {
        Ok(ours.code.has_flag(flag::COROUTINE | flag::ITERABLE_COROUTINE))
    } else if object.is_host_generator() {
        object.attribute(name!("gi_code"))?.has_code_flag(flag::ITERABLE_COROUTINE)
    } else {
        Ok(object.is_host_coroutine())
    }
}

/// The iterator that awaiting the object drives, or `None` if it is not awaitable.
pub fn awaitable_iterator(object: &Object) -> Fallible<Option<Ref>> {
    if is_coroutine(object)? {
        return Ok(Some(object.owned()));
    }
    if Generator::drivable(object).is_some() {
        return Ok(None);
    }
    let Some(iterator) = object.call_await().transpose()? else { return Ok(None) };
    if is_coroutine(&iterator)? {
        Err(bad_iterator(object, None))
    } else if iterator.is_iterator() {
        Ok(Some(iterator))
    } else {
        Err(bad_iterator(object, Some(&iterator)))
    }
}

/// `returned` is `None` for a coroutine.
#[cold]
fn bad_iterator(awaitable: &Object, returned: Option<&Object>) -> Raised {
    if version::NAMES_BAD_AWAITABLE {
        let full_type_name = |object: &Object| {
            let name = object.type_of().full_name().map_err(Raised::clear);
            name.map_or_else(|()| object.type_name(), |name| name.to_string())
        };
        let (owner, returned) =
            (full_type_name(awaitable), returned.map_or("coroutine".into(), full_type_name));
        return raise!(TypeError, "{owner}.__await__() must return an iterator, not {returned}");
    }
    match returned.map(Object::type_name) {
        Some(class) => raise!(TypeError, "__await__() returned non-iterator of type '{class}'"),
        None => raise!(TypeError, "__await__() returned a coroutine"),
    }
}

#[cold]
pub fn cannot_await(object: &Object) -> Raised {
    let class = object.type_name();
    match version::SAYS_CANNOT_BE_AWAITED {
        true => raise!(TypeError, "'{class}' object can't be awaited"),
        false => raise!(TypeError, "object {class} can't be used in 'await' expression"),
    }
}

/// Fails for a coroutine that is in the middle of an `await`, and so has another waiting for it.
#[inline]
pub fn check_not_awaited(iterator: &Object) -> Fallible {
    let is_awaited = match Generator::of_kind(iterator, GeneratorKind::Coroutine) {
        Some(ours) => ours.delegate().is_some(),
        None => iterator.is_host_coroutine() && !iterator.attribute(name!("cr_await"))?.is_none(),
    };
    if is_awaited {
        Err(raise!(RuntimeError, "coroutine is being awaited already"))
    } else {
        Ok(())
    }
}
