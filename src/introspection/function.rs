//! One view of the host's functions and the VM's.

use crate::cpython::{
    Class, Dict, Fallible, Field, HostFunction, Int, Object, Ref, Str, Tuple, name, raise,
};
use crate::runtime::{Callee, Code, Function, Parameters};

#[derive(Clone, Copy)]
pub enum AnyFunction<'a> {
    Host(&'a HostFunction),
    Vm(&'a Function),
}

impl<'a> AnyFunction<'a> {
    #[inline(always)]
    pub fn new(object: &'a Object) -> Option<Self> {
        object.exactly().map(Self::Host).or_else(|| object.exactly().map(Self::Vm))
    }

    pub fn code(self) -> Ref {
        match self {
            Self::Host(function) => function.code().get_or_none(),
            Self::Vm(function) => function.code().erase(),
        }
    }

    #[inline(always)]
    pub fn has_code(self, code: &Object) -> bool {
        match self {
            Self::Host(function) => function.code().holds(code),
            Self::Vm(function) => function.has_code(code),
        }
    }

    pub fn is_made(self) -> bool {
        matches!(self, Self::Vm(function) if function.is_made())
    }

    pub fn closure(self) -> Option<Ref<Tuple>> {
        match self {
            Self::Host(function) => function.closure().get(),
            Self::Vm(function) => function.closure.get(),
        }
    }

    /// Its globals and its builtins.
    pub fn namespaces(self) -> [Ref; 2] {
        match self {
            Self::Host(function) => {
                [function.globals(), function.builtins()].map(Field::get_or_none)
            }
            Self::Vm(function) => [function.globals.owned(), function.builtins.clone()],
        }
    }

    pub fn parameters(self) -> Fallible<Parameters> {
        parameters_of(&self.code())
    }

    pub fn annotations(self) -> &'a Field {
        match self {
            Self::Host(function) => function.annotations(),
            Self::Vm(function) => &function.annotations,
        }
    }

    /// Its `__dict__`, unless that is empty.
    pub fn attributes(self) -> Option<Ref<Dict>> {
        let dict = match self {
            Self::Host(function) => function.dict(),
            Self::Vm(function) => &function.dict,
        };
        dict.get().filter(|dict| dict.length() > 0)
    }

    /// What the parameter in `slot` gets from a call that leaves it out.
    pub fn default(self, parameters: &Parameters, slot: usize) -> Fallible<Option<Ref>> {
        if slot < parameters.positional {
            let defaults = self.defaults().get();
            let defaults = defaults.as_deref().map_or(&[][..], Tuple::items);
            let index = defaults.len().checked_sub(parameters.positional - slot);
            return Ok(index.map(|index| defaults[index].owned()));
        }
        match self.keyword_defaults().get() {
            Some(all) if slot < parameters.single() => all.get(parameters.names()[slot]),
            _ => Ok(None),
        }
    }
}

impl Callee for AnyFunction<'_> {
    #[inline(always)]
    fn defaults(&self) -> &Field<Tuple> {
        match self {
            Self::Host(function) => function.defaults(),
            Self::Vm(function) => function.defaults(),
        }
    }

    #[inline(always)]
    fn keyword_defaults(&self) -> &Field<Dict> {
        match self {
            Self::Host(function) => function.keyword_defaults(),
            Self::Vm(function) => function.keyword_defaults(),
        }
    }

    fn qualified_name(&self) -> Ref<Str> {
        match self {
            Self::Host(function) => function.qualname().get().unwrap_or_else(|| name!("").to_ref()),
            Self::Vm(function) => function.qualified_name(),
        }
    }
}

pub fn is_code(object: &Object) -> bool {
    object.is_host_code() || object.exactly::<Code>().is_some()
}

/// The parameters of a code object of either kind.
pub fn parameters_of(code: &Object) -> Fallible<Parameters> {
    if let Some(code) = code.exactly::<Code>() {
        return Ok(code.parameters.clone());
    }
    let number = |name: &Str| Ok(Int::read(&*code.attribute(name)?).unwrap_or(0) as u32);
    let counts = [
        number(name!("co_argcount"))?,
        number(name!("co_posonlyargcount"))?,
        number(name!("co_kwonlyargcount"))?,
    ];
    let names = code.attribute(name!("co_varnames"))?.into_expected::<Tuple>()?;
    let name_count = names.items().len();
    let parameters = Parameters::new(names, counts, number(name!("co_flags"))?);
    if parameters.count() > name_count {
        return Err(raise!(ValueError, "{code:?} has more parameters than names for them"));
    }
    Ok(parameters)
}

/// In the order of a signature, and of `inspect.Parameter`'s kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    PositionalOnly,
    PositionalOrKeyword,
    VarPositional,
    KeywordOnly,
    VarKeyword,
}

impl Kind {
    pub fn name(self) -> &'static Str {
        match self {
            Self::PositionalOnly => name!("positional_only"),
            Self::PositionalOrKeyword => name!("positional_or_keyword"),
            Self::VarPositional => name!("var_positional"),
            Self::KeywordOnly => name!("keyword_only"),
            Self::VarKeyword => name!("var_keyword"),
        }
    }

    pub fn collects(self) -> bool {
        matches!(self, Self::VarPositional | Self::VarKeyword)
    }
}

/// Each parameter's slot and kind, in the order that the source gives them.
pub fn in_signature_order(parameters: &Parameters) -> impl Iterator<Item = (usize, Kind)> + use<> {
    let (single, after_star) =
        (parameters.single(), parameters.single() + usize::from(parameters.collects_positional));
    let runs = [
        (0..parameters.positional_only, Kind::PositionalOnly),
        (parameters.positional_only..parameters.positional, Kind::PositionalOrKeyword),
        (single..after_star, Kind::VarPositional),
        (parameters.positional..single, Kind::KeywordOnly),
        (after_star..parameters.count(), Kind::VarKeyword),
    ];
    runs.into_iter().flat_map(|(slots, kind)| slots.map(move |slot| (slot, kind)))
}
