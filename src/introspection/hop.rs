//! Which function does a callable reach?
//!
//! A callable that is no function passes its call on to another, with some arguments of its own.
//! That is one *hop*. This file knows the hops that follow from the callable's class alone, so no
//! code of the user's runs to find one. Signatures, binders, traces and executions all go by it, in
//! Python through `funcvm._hops`. Only the VM has its own copy, in the path of every call.

use super::function::AnyFunction;
use crate::cpython::{
    Dict, Fallible, Lazy, Method, Object, Ref, Tuple, Type, host_type, import, name,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// From a bound method to the callable in it.
    Method,
    /// From an object to the function that is its class's `__call__`.
    Instance,
    /// From a class to the function that is its `__init__`, where nothing else sees the arguments.
    Construction,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::Method => "method",
            Self::Instance => "instance",
            Self::Construction => "construction",
        }
    }
}

/// A hop that puts one argument first.
pub struct Hop<'a> {
    pub way: Way,
    pub callee: Ref,
    /// The `self`. In a construction it is the class, as the instance has yet to be made.
    pub receiver: &'a Object,
}

impl<'a> Hop<'a> {
    #[inline]
    pub fn of(callable: &'a Object) -> Option<Self> {
        Self::of_method(callable).or_else(|| {
            let (way, callee) = match callable.as_type() {
                Some(class) if class.is_plainly_constructed() => {
                    (Way::Construction, class.lookup(name!("__init__"))?)
                }
                _ => (Way::Instance, callable.type_of().lookup(name!("__call__"))?),
            };
            AnyFunction::new(&callee).is_some().then_some(Self { way, callee, receiver: callable })
        })
    }

    #[inline]
    pub fn of_method(callable: &'a Object) -> Option<Self> {
        let method = callable.exactly::<Method>()?;
        Some(Self { way: Way::Method, callee: method.function.clone(), receiver: &method.receiver })
    }
}

/// Looks through bound methods, and the wrappers of a class body such as `staticmethod`. Gives what
/// is inside, and how many arguments the bound methods put first.
pub fn function_in(callable: &Object) -> Fallible<(Ref, usize)> {
    let (mut inner, mut bound) = (callable.owned(), 0);
    let wrappers = [host_type!(PyStaticMethod_Type), host_type!(PyClassMethod_Type)];
    // A `staticmethod` can be made to wrap itself.
    for _ in 0..LONGEST_NESTING {
        if let Some(hop) = Hop::of_method(&inner) {
            (inner, bound) = (hop.callee, bound + 1);
        } else if wrappers.iter().any(|class| inner.has_type(class)) {
            inner = inner.attribute(name!("__func__"))?;
        } else {
            break;
        }
    }
    Ok((inner, bound))
}

const LONGEST_NESTING: usize = 1000;

/// The hop of a `functools.partial`, which may add any arguments.
pub struct Partial {
    pub callee: Ref,
    pub arguments: Ref<Tuple>,
    pub keywords: Ref<Dict>,
}

impl Partial {
    pub fn class() -> Fallible<&'static Ref<Type>> {
        static CLASS: Lazy<Ref<Type>> = Lazy::new();
        CLASS.get_or_make(|| import(c"functools")?.attribute(name!("partial"))?.into_expected())
    }

    /// An instance of a subclass does not count, since that may change how it is read or called.
    #[inline]
    pub fn of(callable: &Object) -> Fallible<Option<Self>> {
        let class = Self::class()?;
        if !callable.type_of().is(class) {
            return Ok(None);
        }
        Ok(Some(Self {
            callee: callable.attribute(name!("func"))?,
            arguments: callable.attribute(name!("args"))?.into_expected()?,
            keywords: callable.attribute(name!("keywords"))?.into_expected()?,
        }))
    }
}
