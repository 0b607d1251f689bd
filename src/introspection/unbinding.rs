//! `Binder.unbind`: from each parameter's value back to the arguments of a call.

use super::function::Kind;
use super::route::{Positional, Route, Shape};
use crate::cpython::{Class, Dict, Fallible, Object, Raised, Ref, Str, Tuple, exception, raise};
use crate::runtime::Callee;

/// How a parameter is passed if it allows both ways.
#[derive(Clone, Copy, PartialEq)]
pub enum Preference {
    Position,
    Keyword,
}

pub fn unbind(
    route: &Route,
    values: &Dict,
    preference: Preference,
) -> Fallible<(Ref<Tuple>, Ref<Dict>)> {
    let shape = route.shape()?;
    let parameters = &shape.parameters;
    let named_by_partial = route.first_named(parameters)?;
    let first_named = match preference {
        Preference::Position => named_by_partial.unwrap_or(parameters.positional),
        Preference::Keyword => parameters.positional_only,
    };
    let is_open = |(_, kind): &_| *kind != Kind::VarPositional || named_by_partial.is_none();
    let open = || shape.open.iter().copied().filter(is_open);
    let names = || open().map(|(slot, _)| parameters.names()[slot]);
    let (mut positional, keywords, mut count) = (Positional::<Ref>::new(), Dict::new()?, 0);
    for (slot, kind) in open() {
        let name = parameters.names()[slot];
        let Some(value) = values.get(name)? else {
            refuse_unknown(route, names(), values)?;
            return Err(refuse(route, "has no value for", name));
        };
        count += 1;
        match kind {
            Kind::VarPositional => {
                let items = value.to_tuple().map_err(wants(route, name, "an iterable"))?;
                positional.extend(items.items().iter().map(|item| item.owned()));
            }
            Kind::VarKeyword => add_collected(route, &shape, name, &value, &keywords)?,
            _ if slot < first_named => positional.push(value),
            _ => keywords.set(name, &value)?,
        }
    }
    if values.length() != count {
        refuse_unknown(route, names(), values)?;
    }
    Ok((Tuple::new(positional.into_iter())?, keywords))
}

/// A collected keyword with a parameter's name would go to that parameter instead.
fn add_collected(
    route: &Route,
    shape: &Shape,
    name: &Object,
    value: &Object,
    keywords: &Dict,
) -> Fallible {
    let collected = as_dict(value).map_err(wants(route, name, "a mapping"))?;
    for (keyword, item) in collected.entries() {
        if shape.parameters.index_of_keyword(&keyword)?.is_some() {
            return Err(refuse(route, "has two values for", &keyword));
        }
        keywords.set(&keyword, &item)?;
    }
    Ok(())
}

pub fn as_dict(mapping: &Object) -> Fallible<Ref<Dict>> {
    if let Some(dict) = mapping.exactly::<Dict>() {
        return Ok(dict.to_ref());
    }
    let dict = Dict::new()?;
    dict.update(mapping).map(|()| dict).map_err(|raised| {
        let class = mapping.type_name();
        raised.reword(exception!(AttributeError), || {
            raise!(TypeError, "unbind() needs a mapping of names to values, not {class}")
        })
    })
}

#[cold]
fn refuse_unknown<'a>(
    route: &Route,
    names: impl Iterator<Item = &'a Object>,
    values: &Dict,
) -> Fallible {
    let names = Tuple::gather(names.map(|name| Ok(name.owned())))?;
    for (name, _) in values.entries() {
        if !names.contains(&name)? {
            return Err(refuse(route, "has a value for no parameter:", &name));
        }
    }
    Ok(())
}

#[cold]
fn refuse(route: &Route, complaint: &str, name: &Object) -> Raised {
    let function: Ref<Str> = route.function().qualified_name();
    raise!(TypeError, "the call of {function}() {complaint} {name:?}")
}

fn wants(route: &Route, name: &Object, kind: &str) -> impl FnOnce(Raised) -> Raised {
    move |raised| {
        raised.reword(exception!(TypeError), || refuse(route, &format!("needs {kind} for"), name))
    }
}
