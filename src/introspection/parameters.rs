//! `parameters` and its result: a function's parameters by kind, read from its code.

use super::binder::Binder;
use super::function::{AnyFunction, Kind, in_signature_order, is_code, parameters_of};
use super::hop::function_in;
use crate::cpython::{
    Arguments, Class, ClassBuilder, Dict, Fallible, Head, Instance, Object, Ref, Str, Tuple, Type,
    Visitor, allocate, name, none,
};
use crate::runtime::arguments::Signature;
use crate::runtime::{Parameters, own_class};

const KINDS: [Kind; 5] = [
    Kind::PositionalOnly,
    Kind::PositionalOrKeyword,
    Kind::VarPositional,
    Kind::KeywordOnly,
    Kind::VarKeyword,
];

#[repr(C)]
struct Summary {
    head: Head,
    /// For each kind a tuple of names or, if it collects, one name or `None`.
    by_kind: Ref<Tuple>,
    defaults: Ref<Dict>,
    required: Ref<Tuple>,
}
own_class!(Summary);

pub fn build_class() -> Fallible<&'static Type> {
    let doc = c"Parameters(*, positional_only=(), positional_or_keyword=(), var_positional=None, \
        keyword_only=(), var_keyword=None, defaults=None, required=())\n--\n\n\
        The parameters of a function, as `funcvm.parameters` gives them.";
    ClassBuilder::<Summary>::new(Summary::class(), c"funcvm.Parameters", doc)
        .constructor(|values, keywords| Arguments::spread(values.items(), keywords, construct))
        .method(c"__getnewargs_ex__", c"What copying and pickling make it from.", |this, _| {
            let fields = Dict::new()?;
            this.fields().try_for_each(|(name, value)| fields.set(name, &value))?;
            Tuple::of(&[Tuple::empty(), &fields]).map(Ref::erase)
        })
        .getter(c"positional_only", |this| Ok(this.of(Kind::PositionalOnly)))
        .getter(c"positional_or_keyword", |this| Ok(this.of(Kind::PositionalOrKeyword)))
        .getter(c"var_positional", |this| Ok(this.of(Kind::VarPositional)))
        .getter(c"keyword_only", |this| Ok(this.of(Kind::KeywordOnly)))
        .getter(c"var_keyword", |this| Ok(this.of(Kind::VarKeyword)))
        .getter(c"defaults", |this| this.defaults.mapping_proxy())
        .getter(c"required", |this| Ok(this.required.owned()))
        .equality(Summary::equals, |this| this.by_kind.hash())
        .collection(Summary::names)
        .repr(Summary::describe)
        .finish()
}

fn construct(arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<7> = Signature {
        function: "Parameters",
        names: [
            "positional_only",
            "positional_or_keyword",
            "var_positional",
            "keyword_only",
            "var_keyword",
            "defaults",
            "required",
        ],
        required: 0,
        positional: 0,
    };
    let [by_kind @ .., given_defaults, required] = SIGNATURE.read(arguments)?;
    let names = |given: Option<&Object>| given.unwrap_or(Tuple::empty()).to_tuple();
    let by_kind = KINDS.iter().zip(by_kind).map(|(kind, given)| match kind.collects() {
        true => Ok(given.unwrap_or(none()).owned()),
        false => names(given).map(Ref::erase),
    });
    let defaults = Dict::new()?;
    given_defaults.and_then(Object::unless_none).map_or(Ok(()), |given| defaults.update(given))?;
    Summary::make(by_kind, defaults, names(required)?)
}

pub fn parameters(arguments: Arguments<'_>) -> Fallible<Ref> {
    const SIGNATURE: Signature<1> =
        Signature { function: "parameters", names: [""], required: 1, positional: 1 };
    let subject = SIGNATURE.read(arguments)?[0].unwrap_or(none());
    let (inner, bound) = function_in(subject)?;
    let function = AnyFunction::new(&inner);
    let parameters = match function {
        Some(function) => function.parameters()?,
        None if is_code(&inner) => parameters_of(&inner)?,
        None => return of_binder(&*Binder::of(subject)?),
    };
    let open = in_signature_order(&parameters).skip(bound.min(parameters.positional));
    let default = |slot| function.map_or(Ok(None), |function| function.default(&parameters, slot));
    summarize(&parameters, open, default)
}

/// The parameters that are left for the caller, where a partial's keywords act as defaults.
fn of_binder(binder: &Binder) -> Fallible<Ref> {
    let route = &binder.routes[binder.principal];
    let shape = route.shape()?;
    let parameters = &shape.parameters;
    let first_named = route.first_named(parameters)?;
    let open = shape.open.iter().filter_map(|&(slot, kind)| match (kind, first_named) {
        (Kind::VarPositional, Some(_)) => None,
        (Kind::PositionalOrKeyword, Some(first)) if slot >= first => {
            Some((slot, Kind::KeywordOnly))
        }
        _ => Some((slot, kind)),
    });
    summarize(parameters, open, |slot| {
        let takes_keyword = (parameters.positional_only..parameters.single()).contains(&slot);
        for keywords in route.keywords().filter(|_| takes_keyword) {
            if let Some(value) = keywords.get(parameters.names()[slot])? {
                return Ok(Some(value));
            }
        }
        route.function().default(parameters, slot)
    })
}

fn summarize(
    parameters: &Parameters,
    open: impl Iterator<Item = (usize, Kind)>,
    default: impl Fn(usize) -> Fallible<Option<Ref>>,
) -> Fallible<Ref> {
    let (mut by_kind, mut required) = (KINDS.map(|_| Vec::new()), Vec::new());
    let defaults = Dict::new()?;
    for (slot, kind) in open {
        let name = parameters.names()[slot];
        by_kind[kind as usize].push(name);
        match default(slot)? {
            Some(default) => defaults.set(name, &default)?,
            None if kind.collects() => {}
            None => required.push(name),
        }
    }
    let by_kind = KINDS.iter().zip(&by_kind).map(|(kind, names)| match kind.collects() {
        true => Ok(names.first().map_or(none(), |name| name).owned()),
        false => Tuple::of(names).map(Ref::erase),
    });
    Summary::make(by_kind, defaults, Tuple::of(&required)?)
}

impl Summary {
    fn make(
        by_kind: impl Iterator<Item = Fallible<Ref>>,
        defaults: Ref<Dict>,
        required: Ref<Tuple>,
    ) -> Fallible<Ref> {
        let by_kind = Tuple::gather(by_kind)?;
        allocate(Self::class(), |head| Self { head, by_kind, defaults, required }).map(Ref::erase)
    }

    fn of(&self, kind: Kind) -> Ref {
        self.by_kind.items()[kind as usize].owned()
    }

    /// In the order of a signature.
    fn names(&self) -> Fallible<Ref<Tuple>> {
        let names = self.by_kind.items().iter().flat_map(|names| match names.exactly::<Tuple>() {
            Some(names) => names.items(),
            None if names.is_none() => &[],
            None => std::slice::from_ref(names),
        });
        Tuple::gather(names.map(|name| Ok(name.owned())))
    }

    fn equals(&self, other: &Object) -> Fallible<Option<bool>> {
        let Some(other) = other.exactly::<Self>() else { return Ok(None) };
        Ok(Some(self.by_kind.equals(&other.by_kind)? && self.defaults.equals(&other.defaults)?))
    }

    fn fields(&self) -> impl Iterator<Item = (&'static Str, Ref)> {
        KINDS.map(|kind| (kind.name(), self.of(kind))).into_iter().chain([
            (name!("defaults"), self.defaults.owned()),
            (name!("required"), self.required.owned()),
        ])
    }

    /// Leaves out what is empty.
    fn describe(&self) -> Fallible<Ref> {
        let mut fields = Vec::new();
        for (name, value) in self.fields() {
            if value.is_true()? {
                fields.push(format!("{name}={}", value.repr()?));
            }
        }
        Str::new(&format!("Parameters({})", fields.join(", "))).map(Ref::erase)
    }
}

impl Instance for Summary {
    fn traverse(&self, visitor: &mut Visitor) {
        visitor.visit(Some(&*self.by_kind));
        visitor.visit(Some(&*self.defaults));
        visitor.visit(Some(&*self.required));
    }
}
