//! `Binder`: the VM's argument binding, offered for any callable.

use std::mem::offset_of;

use super::function::AnyFunction;
use super::hop::Hop;
use super::route::{Layer, Route, Shape};
use super::unbinding::{Preference, as_dict, unbind};
use super::{key, partial};
use crate::cpython::{
    Arguments, Class, ClassBuilder, Dict, Fallible, Head, Instance, Int, Object, Ref, Slot, Str,
    Tuple, Type, Vectorcall, Visitor, allocate, boolean, exception, name, none, raise,
    vectorcall_entry,
};
use crate::helpers::helper;
use crate::runtime::arguments::{Signature, one_argument};
use crate::runtime::{Callee, own_class};

#[repr(C)]
pub struct Binder {
    head: Head,
    vectorcall: Vectorcall,
    callable: Ref,
    follows_wrapped: bool,
    /// Whether keys tell equal values of different types apart.
    is_typed: bool,
    /// The names of the parameters that keys leave out.
    ignored: Ref<Tuple>,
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
    let doc = c"Binder(callable, *, follow_wrapped=True, typed=False, ignore=())\n--\n\n\
        Calling a binder gives each parameter's value in that call of `callable`, which is not made.";
    let key = c"key($self, /, *args, **kwargs)\n--\n\n\
        A hashable key that is the same however the call is spelled.";
    let partial = c"partial($self, /, *args, **kwargs)\n--\n\n\
        The values of the parameters that these arguments fill. No other is needed or filled.";
    let unbind = c"unbind($self, arguments, /)\n--\n\n\
        The (args, kwargs) of a call that gives each parameter its value in `arguments`.";
    ClassBuilder::<Binder>::new(Binder::class(), c"funcvm.Binder", doc)
        .constructor(|values, keywords| Arguments::spread(values.items(), keywords, construct))
        .callable(offset_of!(Binder, vectorcall))
        .method(c"key", key, |this, arguments| {
            this.bind(arguments, |route, shape, slots| {
                key::make(route, shape, slots, this.is_typed, this.ignored.items())
            })
        })
        .method(c"partial", partial, |this, arguments| {
            partial::bind(&this.routes[this.principal], arguments)
        })
        .method(c"unbind", unbind, |this, arguments| {
            this.unbind(&*as_dict(one_argument(this.as_object(), "unbind", arguments)?)?)
        })
        .method(c"__getnewargs_ex__", c"What copying and pickling make it from.", |this, _| {
            let options = Dict::new()?;
            options.set(name!("follow_wrapped"), boolean(this.follows_wrapped))?;
            options.set(name!("typed"), boolean(this.is_typed))?;
            options.set(name!("ignore"), &this.ignored)?;
            Tuple::of(&[&*Tuple::of(&[&this.callable])?, &options]).map(Ref::erase)
        })
        .repr(|this| Str::concatenate(&[name!("<Binder of "), &*this.callable.repr()?, name!(">")]))
        .finish()
}

fn construct(arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<4> = Signature {
        function: "Binder",
        names: ["callable", "follow_wrapped", "typed", "ignore"],
        required: 1,
        positional: 1,
    };
    let [callable, follow_wrapped, typed, ignore] = SIGNATURE.read(arguments)?;
    let follows_wrapped = follow_wrapped.map_or(Ok(true), Object::is_true)?;
    let is_typed = typed.map_or(Ok(false), Object::is_true)?;
    let ignore = ignore.unwrap_or(Tuple::empty());
    if ignore.cast::<Str>().is_some() {
        return Err(raise!(TypeError, "Binder() takes a list of names to ignore, not {ignore:?}"));
    }
    Binder::make(callable.unwrap_or(none()), follows_wrapped, is_typed, &*ignore.to_tuple()?)
        .map(Ref::erase)
}

impl Binder {
    /// The binder that is given, or one for the callable that is.
    pub fn of(subject: &Object) -> Fallible<Ref<Self>> {
        match subject.exactly::<Self>() {
            Some(binder) => Ok(binder.to_ref()),
            None => Self::make(subject, true, false, Tuple::empty()),
        }
    }

    fn make(
        callable: &Object,
        follows_wrapped: bool,
        is_typed: bool,
        ignore: &Tuple,
    ) -> Fallible<Ref<Self>> {
        let (routes, principal) = find_routes(callable, follows_wrapped)?;
        let ignored = ignore.items().iter().map(|name| parameter_named(&routes[principal], name));
        let ignored = Tuple::gather(ignored)?;
        allocate(Self::class(), |head| Self {
            head,
            vectorcall: vectorcall_entry(|this: &Self, arguments| this.bind(arguments, by_name)),
            callable: callable.owned(),
            follows_wrapped,
            is_typed,
            ignored,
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

    /// Passes values by position, unless another function on the way takes them only by keyword.
    fn unbind(&self, values: &Dict) -> Fallible<Ref> {
        let spell = |preference| unbind(&self.routes[self.principal], values, preference);
        let fits = |(positional, keywords): &(Ref<Tuple>, Ref<Dict>)| {
            let bind = |call: Arguments<'_>| self.bind_all(call, &|_, _, _| Ok(none().owned()));
            Arguments::spread(positional.items(), Some(keywords), bind).map(drop)
        };
        let mut call = spell(Preference::Position)?;
        if self.routes.len() > 1
            && let Err(raised) = fits(&call)
        {
            raised.ignore(exception!(TypeError))?;
            call = spell(Preference::Keyword)?;
            fits(&call)?;
        }
        Tuple::of(&[&call.0, &call.1]).map(Ref::erase)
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
    // No argument can get past a parameter that a partial names, so `*args` is no longer one.
    if parameters.collects_positional && route.first_named(parameters)?.is_some() {
        bound.delete(parameters.names()[parameters.single()])?;
    }
    Ok(bound.erase())
}

/// The code's own string for a name, which keys then find by identity.
fn parameter_named(route: &Route, name: &Object) -> Fallible<Ref> {
    let shape = route.shape()?;
    for own in shape.open.iter().map(|&(slot, _)| shape.parameters.names()[slot]) {
        if own.equals(name)? {
            return Ok(own.owned());
        }
    }
    let function = route.function().qualified_name();
    Err(raise!(ValueError, "{function}() has no parameter {name:?} to ignore"))
}

impl Instance for Binder {
    /// A binder never changes, so any cycle through it has another member that can be cleared.
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.callable));
        self.routes.iter().for_each(|route| route.traverse(visitor));
    }
}
