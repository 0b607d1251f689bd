//! `Binder`: the VM's argument binding, offered for any callable.

use std::mem::offset_of;

use super::function::AnyFunction;
use super::hop::Hop;
use super::key;
use super::route::{Layer, Route, Shape};
use crate::cpython::{
    Arguments, Class, ClassBuilder, Dict, Fallible, Head, Instance, Int, Object, Ref, Slot, Str,
    Tuple, Type, Vectorcall, Visitor, allocate, boolean, name, none, vectorcall_entry,
};
use crate::helpers::helper;
use crate::runtime::arguments::Signature;
use crate::runtime::own_class;

#[repr(C)]
pub struct Binder {
    head: Head,
    vectorcall: Vectorcall,
    callable: Ref,
    follows_wrapped: bool,
    /// Whether keys tell equal values of different types apart.
    is_typed: bool,
    /// Every function that the arguments must fit, in the order that the call reaches them. A class
    /// may have both `__new__` and `__init__`.
    pub routes: Vec<Route>,
    /// The route whose parameters are reported.
    pub principal: usize,
}
own_class!(Binder);

/// Makes the result from a bound call's slots.
type Finish<'a> = &'a dyn Fn(&Route, &Shape, &[Slot]) -> Fallible<Ref>;

pub fn build_class() -> Fallible<&'static Type> {
    let doc = c"Binder(callable, *, follow_wrapped=True, typed=False)\n--\n\n\
        Calling a binder gives each parameter's value in that call of `callable`, which is not made.";
    let key = c"key($self, /, *args, **kwargs)\n--\n\n\
        A hashable key that is the same however the call is spelled.";
    ClassBuilder::<Binder>::new(Binder::class(), c"funcvm.Binder", doc)
        .constructor(|values, keywords| Arguments::spread(values.items(), keywords, construct))
        .callable(offset_of!(Binder, vectorcall))
        .method(c"key", key, |this, arguments| {
            this.bind(arguments, |route, shape, slots| {
                key::make(route, shape, slots, this.is_typed)
            })
        })
        .method(c"__getnewargs_ex__", c"What copying and pickling make it from.", |this, _| {
            let options = Dict::new()?;
            options.set(name!("follow_wrapped"), boolean(this.follows_wrapped))?;
            options.set(name!("typed"), boolean(this.is_typed))?;
            Tuple::of(&[&*Tuple::of(&[&this.callable])?, &options]).map(Ref::erase)
        })
        .repr(|this| Str::concatenate(&[name!("<Binder of "), &*this.callable.repr()?, name!(">")]))
        .finish()
}

fn construct(arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<3> = Signature {
        function: "Binder",
        names: ["callable", "follow_wrapped", "typed"],
        required: 1,
        positional: 1,
    };
    let [callable, follow_wrapped, typed] = SIGNATURE.read(arguments)?;
    let follows_wrapped = follow_wrapped.map_or(Ok(true), Object::is_true)?;
    let is_typed = typed.map_or(Ok(false), Object::is_true)?;
    Binder::new(callable.unwrap_or(none()), follows_wrapped, is_typed).map(Ref::erase)
}

impl Binder {
    pub fn new(callable: &Object, follows_wrapped: bool, is_typed: bool) -> Fallible<Ref<Self>> {
        let (routes, principal) = find_routes(callable, follows_wrapped)?;
        allocate(Self::class(), |head| Self {
            head,
            vectorcall: vectorcall_entry(|this: &Self, arguments| this.bind(arguments, by_name)),
            callable: callable.owned(),
            follows_wrapped,
            is_typed,
            routes,
            principal,
        })
    }

    #[inline(always)]
    fn bind(
        &self,
        arguments: Arguments<'_>,
        finish: impl Fn(&Route, &Shape, &[Slot]) -> Fallible<Ref>,
    ) -> Fallible<Ref> {
        if let [route] = &self.routes[..] {
            return route.bind(
                arguments,
                #[inline(always)]
                |shape, slots| finish(route, shape, slots),
            );
        }
        self.bind_all(arguments, &finish)
    }

    #[inline(never)]
    fn bind_all(&self, arguments: Arguments<'_>, finish: Finish<'_>) -> Fallible<Ref> {
        let check = |routes: &[Route]| {
            routes.iter().try_for_each(|route| route.bind(arguments, |_, _| Ok(())))
        };
        let route = &self.routes[self.principal];
        check(&self.routes[..self.principal])?;
        route.bind(arguments, |shape, slots| {
            check(&self.routes[self.principal + 1..])?;
            finish(route, shape, slots)
        })
    }
}

fn find_routes(callable: &Object, follows_wrapped: bool) -> Fallible<(Vec<Route>, usize)> {
    let method = Hop::of_method(callable);
    let inner = method.as_ref().map_or(callable, |method| &method.callee);
    if AnyFunction::new(inner).is_some_and(|function| function.attributes().is_none()) {
        let layers = method.iter().map(|method| Layer::method(method.receiver));
        return Ok((vec![Route::new(inner, layers.collect())?], 0));
    }
    let found = helper(name!("find_routes"))?.call(&[callable, boolean(follows_wrapped)])?;
    let routes = found.attribute(name!("all"))?.into_expected::<Tuple>()?;
    let principal = Int::read(&*found.attribute(name!("principal"))?).unwrap_or(0) as usize;
    Ok((routes.items().iter().map(|route| Route::read(route)).collect::<Fallible<_>>()?, principal))
}

#[inline(always)]
fn by_name(route: &Route, shape: &Shape, slots: &[Slot]) -> Fallible<Ref> {
    let value = |index: usize| slots[shape.open[index].0].take().unwrap_or_else(|| none().owned());
    let bound = shape.template.fill(value)?;
    let parameters = &shape.parameters;
    if parameters.collects_positional && names_a_position(route, shape)? {
        bound.delete(parameters.names()[parameters.single()])?;
    }
    Ok(bound.erase())
}

/// Whether a partial gives a positional parameter by keyword. No argument can then get past that
/// parameter to `*args`, which so is no part of the signature.
fn names_a_position(route: &Route, Shape { parameters, .. }: &Shape) -> Fallible<bool> {
    for keywords in route.keywords() {
        for name in &parameters.names()[parameters.positional_only..parameters.positional] {
            if keywords.get(name)?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Instance for Binder {
    /// A binder never changes, so any cycle through it has another member that can be cleared.
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.callable));
        self.routes.iter().for_each(|route| route.traverse(visitor));
    }
}
