//! The standard library's classes that a signature is read from and made of.

use crate::cpython::{Fallible, Lazy, Member, Object, Ref, Str, Type, import, name, raise};
use crate::introspection::function::Kind;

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
            let slot = class.lookup(name).and_then(|found| Member::new(&found, &class));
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

pub struct Inspect {
    parameter: Mould<4>,
    signature: Mould<2>,
    kinds: Vec<Ref>,
    empty: Ref,
    pub ordered_dict: Ref,
    pub placeholder: Option<Ref>,
}

impl Inspect {
    pub fn get() -> Fallible<&'static Self> {
        static INSPECT: Lazy<Inspect> = Lazy::new();
        INSPECT.get_or_make(|| {
            let (module, functools) = (import(c"inspect")?, import(c"functools")?);
            let parameter = module.attribute(name!("Parameter"))?;
            let kinds = parameter.attribute(name!("VAR_KEYWORD"))?.type_of().to_tuple()?;
            Ok(Self {
                kinds: kinds.items().iter().map(|kind| kind.owned()).collect(),
                empty: parameter.attribute(name!("empty"))?,
                ordered_dict: import(c"collections")?.attribute(name!("OrderedDict"))?,
                placeholder: functools.optional_attribute(name!("Placeholder"))?,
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

    pub fn parameter(
        &self,
        name: &Object,
        kind: Kind,
        default: Option<Ref>,
        annotation: Option<Ref>,
    ) -> Fallible<Ref> {
        let kind = self.kinds[kind as usize].clone();
        self.parameter.cast([name.owned(), kind, self.or_empty(default), self.or_empty(annotation)])
    }

    pub fn signature(&self, parameters: &Object, returns: Option<Ref>) -> Fallible<Ref> {
        self.signature.cast([parameters.mapping_proxy()?, self.or_empty(returns)])
    }
}
