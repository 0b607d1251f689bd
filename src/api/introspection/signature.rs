//! `signature` for what is most often asked about: functions, methods, wrappers and plain classes.
//!
//! `funcvm._introspection.signatures` answers for the rest.

use super::function::{AnyFunction, Kind, in_signature_order, inside_methods};
use crate::cpython::{
    Arguments, Class, Dict, Fallible, Lazy, Member, Object, Ref, Str, Type, boolean, exception,
    import, name, raise,
};

pub fn signature(arguments: Arguments<'_>) -> Fallible<Ref> {
    let request = match (arguments.values, arguments.names()) {
        ([callable], []) => Some((callable, true)),
        ([callable, follow], [option]) if option.is(name!("follow_wrapped")) => {
            [true, false].into_iter().find(|&flag| follow.is(boolean(flag))).map(|f| (callable, f))
        }
        _ => None,
    };
    if let Some((callable, follows_wrapped)) = request
        && let Some((function, bound)) = find_function(callable, follows_wrapped)?
        && let Some(signature) = describe(&function, bound)?
    {
        return Ok(signature);
    }
    import(c"funcvm._introspection.signatures")?.attribute(name!("signature"))?.call_with(arguments)
}

/// The attributes through which an object claims other parameters than those of its code.
fn claims() -> [&'static Str; 3] {
    [name!("__signature__"), name!("__partialmethod__"), name!("_partialmethod")]
}

/// The function that has the parameters, and how many of them are bound already.
fn find_function(callable: &Object, follows_wrapped: bool) -> Fallible<Option<(Ref, usize)>> {
    /// A longer chain may be a loop.
    const MOST_WRAPPERS: usize = 32;
    let (mut current, mut bound) = (callable.owned(), 0);
    for _ in 0..MOST_WRAPPERS {
        let (inner, receivers) = inside_methods(&current);
        bound += receivers;
        let Some(function) = AnyFunction::new(inner) else {
            let Some(initializer) = plain_initializer(inner) else { break };
            (current, bound) = (initializer, bound + 1);
            continue;
        };
        let Some(attributes) = function.attributes() else {
            return Ok(Some((inner.owned(), bound)));
        };
        for claim in claims().into_iter().chain([name!("__text_signature__")]) {
            if attributes.get_name(claim)?.is_some() {
                return Ok(None);
            }
        }
        match attributes.get_name(name!("__wrapped__"))? {
            Some(wrapped) if follows_wrapped => current = wrapped,
            _ => return Ok(Some((inner.owned(), bound))),
        }
    }
    Ok(None)
}

/// The `__init__` of a class about whose signature nothing else has a say.
fn plain_initializer(class: &Object) -> Option<Ref> {
    let class = class.cast::<Type>().filter(|class| class.is_plainly_constructed())?;
    let metaclass = class.type_of();
    let mut telling = claims().into_iter().chain([name!("__wrapped__"), name!("__code__")]);
    let is_plain = metaclass.gets_attributes_like(Type::class())
        && metaclass.lookup(name!("__getattr__")).is_none()
        && telling.all(|name| class.lookup(name).or(metaclass.lookup(name)).is_none());
    let initializer = class.lookup(name!("__init__"))?;
    let is_bare = AnyFunction::new(initializer)?.attributes().is_none();
    (is_plain && is_bare).then(|| initializer.owned())
}

/// Gives `None` if the function is so odd that `inspect` should see it.
fn describe(function: &Object, bound: usize) -> Fallible<Option<Ref>> {
    let (inspect, Some(view)) = (Inspect::get()?, AnyFunction::new(function)) else {
        return Ok(None);
    };
    let annotations = match function.attribute(name!("__annotations__")) {
        Ok(annotations) => annotations.into_expected::<Dict>()?,
        Err(raised) if raised.matches(exception!(NameError)) => {
            return raised.ignore(exception!(NameError)).map(|()| None);
        }
        Err(raised) => return raised.ignore(exception!(AttributeError)).map(|()| None),
    };
    let parameters = view.parameters()?;
    let is_hidden = |name: &&Object| {
        name.cast().and_then(Str::as_str).is_none_or(|name: &str| name.starts_with('.'))
    };
    if (bound > parameters.positional && !parameters.collects_positional)
        || parameters.names().iter().any(is_hidden)
    {
        return Ok(None);
    }
    let all = inspect.ordered_dict.call(&[])?;
    for (slot, kind) in in_signature_order(&parameters).skip(bound.min(parameters.positional)) {
        let name = parameters.names()[slot];
        let (default, annotation) = (view.default(&parameters, slot)?, annotations.get(name)?);
        all.set_item(name, &*inspect.parameter(name, kind, default, annotation)?)?;
    }
    inspect.signature(&all, annotations.get(name!("return"))?).map(Some)
}

/// A class of `inspect`'s, whose instances are made by filling their slots. Its `__init__` would
/// take most of the time, to check what a code object guarantees.
struct Mould<const COUNT: usize> {
    class: Ref<Type>,
    slots: Vec<Member>,
}

impl<const COUNT: usize> Mould<COUNT> {
    fn new(class: Ref, names: [&Str; COUNT]) -> Fallible<Self> {
        let class = class.into_expected::<Type>()?;
        let slots = names.iter().map(|name| {
            let slot = class.lookup(name).and_then(|found| Member::new(found, &class));
            slot.ok_or_else(|| raise!(SystemError, "{class:?} has no slot {name}"))
        });
        Ok(Self { slots: slots.collect::<Fallible<_>>()?, class })
    }

    #[inline]
    fn cast(&self, values: [Ref; COUNT]) -> Fallible<Ref> {
        let instance = self.class.new_instance()?;
        if !instance.has_type(&self.class) {
            return Err(raise!(TypeError, "{:?} has been given another __new__", self.class));
        }
        self.slots.iter().zip(values).for_each(|(slot, value)| slot.of(&instance).set(Some(value)));
        Ok(instance)
    }
}

struct Inspect {
    parameter: Mould<4>,
    signature: Mould<2>,
    kinds: Vec<Ref>,
    empty: Ref,
    ordered_dict: Ref,
}

impl Inspect {
    fn get() -> Fallible<&'static Self> {
        static INSPECT: Lazy<Inspect> = Lazy::new();
        INSPECT.get_or_make(|| {
            let module = import(c"inspect")?;
            let parameter = module.attribute(name!("Parameter"))?;
            let kinds = parameter.attribute(name!("VAR_KEYWORD"))?.type_of().to_tuple()?;
            Ok(Self {
                kinds: kinds.items().iter().map(|kind| kind.owned()).collect(),
                empty: parameter.attribute(name!("empty"))?,
                ordered_dict: import(c"collections")?.attribute(name!("OrderedDict"))?,
                parameter: Mould::new(
                    parameter,
                    [name!("_name"), name!("_kind"), name!("_default"), name!("_annotation")],
                )?,
                signature: Mould::new(
                    module.attribute(name!("Signature"))?,
                    [name!("_parameters"), name!("_return_annotation")],
                )?,
            })
        })
    }

    fn or_empty(&self, value: Option<Ref>) -> Ref {
        value.unwrap_or_else(|| self.empty.clone())
    }

    fn parameter(
        &self,
        name: &Object,
        kind: Kind,
        default: Option<Ref>,
        annotation: Option<Ref>,
    ) -> Fallible<Ref> {
        let kind = self.kinds[kind as usize].clone();
        self.parameter.cast([name.owned(), kind, self.or_empty(default), self.or_empty(annotation)])
    }

    fn signature(&self, parameters: &Object, returns: Option<Ref>) -> Fallible<Ref> {
        self.signature.cast([parameters.mapping_proxy()?, self.or_empty(returns)])
    }
}
