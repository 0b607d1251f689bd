//! The tests that `match` makes of its subject.

use smallvec::SmallVec;

use crate::cpython::{
    Class, Dict, Fallible, Int, Object, Ref, Set, Str, Tuple, Type, boolean, name, none, raise,
    version,
};
use crate::vm::handlers::stack::Stack;

/// The values for a pattern's sub-patterns, or `None` if it does not match.
type Found = Option<SmallVec<[Ref; 8]>>;

fn push_found(stack: &mut Stack, found: Found) -> Fallible {
    stack.push(match found {
        Some(values) => Tuple::new(values.into_iter())?.erase(),
        None => none().owned(),
    });
    Ok(())
}

pub fn get_length(stack: &mut Stack, _: u32) -> Fallible {
    stack.push(Int::make(stack.peek(1).length()? as i64)?);
    Ok(())
}

pub fn match_mapping(stack: &mut Stack, _: u32) -> Fallible {
    stack.push(boolean(stack.peek(1).type_of().matches_as_mapping()).owned());
    Ok(())
}

pub fn match_sequence(stack: &mut Stack, _: u32) -> Fallible {
    stack.push(boolean(stack.peek(1).type_of().matches_as_sequence()).owned());
    Ok(())
}

pub fn match_keys(stack: &mut Stack, _: u32) -> Fallible {
    let (subject, keys) = (stack.peek(2), stack.peek(1).expect::<Tuple>()?.items());
    let found = match subject.exactly::<Dict>() {
        _ if keys.is_empty() => Some(SmallVec::new()),
        Some(dict) => values_of(keys, |key| dict.get(key))?,
        None => {
            // Through `get`, so that a `defaultdict` does not grow.
            let (get, absent) = (subject.attribute(name!("get"))?, Object::class().call(&[])?);
            values_of(
                keys,
                |key| Ok(Some(get.call(&[key, &absent])?).filter(|it| !it.is(&absent))),
            )?
        }
    };
    push_found(stack, found)
}

fn values_of(keys: &[&Object], get: impl Fn(&Object) -> Fallible<Option<Ref>>) -> Fallible<Found> {
    let are_strings = keys.iter().all(|key| key.exactly::<Str>().is_some());
    let seen = (!are_strings).then(Set::new).transpose()?;
    let mut values = SmallVec::new();
    for (index, key) in keys.iter().enumerate() {
        let is_repeat = match &seen {
            Some(seen) => seen.contains(key)? || seen.add(key).map(|()| false)?,
            None => is_among(key.expect()?, &keys[..index])?,
        };
        if is_repeat {
            return Err(raise!(ValueError, "mapping pattern checks duplicate key ({key:?})"));
        }
        let Some(value) = get(key)? else { return Ok(None) };
        values.push(value);
    }
    Ok(Some(values))
}

fn is_among(text: &Str, others: &[&Object]) -> Fallible<bool> {
    for other in others {
        if text.may_equal(other.expect()?) && text.equals(other)? {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn match_class(stack: &mut Stack, positional: u32) -> Fallible {
    let (keywords, class, subject) = (stack.pop(), stack.pop(), stack.pop());
    let class =
        class.cast().ok_or_else(|| raise!(TypeError, "{}", version::NOT_A_CLASS_PATTERN))?;
    let found = attributes(&subject, class, positional as usize, keywords.expect()?)?;
    push_found(stack, found)
}

fn attributes(subject: &Object, class: &Type, count: usize, keywords: &Tuple) -> Fallible<Found> {
    if !subject.is_instance(class)? {
        return Ok(None);
    }
    let declared = if count > 0 { positional_names(class, count)? } else { None };
    let mut values = SmallVec::new();
    if count > 0 && declared.is_none() {
        values.push(subject.owned());
    }
    let positional = declared.as_ref().map_or(&[][..], |names| &names.items()[..count]);
    let mut seen = SmallVec::<[&Object; 8]>::new();
    for &name in positional.iter().chain(keywords.items()) {
        let Some(text) = name.exactly::<Str>() else {
            let got = name.type_name();
            return Err(raise!(TypeError, "__match_args__ elements must be strings (got {got})"));
        };
        if is_among(text, &seen)? {
            let class = class.name();
            Err(raise!(TypeError, "{class}() got multiple sub-patterns for attribute {name:?}"))?;
        }
        seen.push(name);
        let Some(value) = subject.optional_attribute(name)? else { return Ok(None) };
        values.push(value);
    }
    Ok(Some(values))
}

/// The class's `__match_args__`, which has at least `count` names, or `None` if the one
/// sub-pattern is for the subject itself.
fn positional_names(class: &Type, count: usize) -> Fallible<Option<Ref<Tuple>>> {
    let name = name!("__match_args__");
    let is_absent = class.type_of().is(Type::class()) && class.lookup(name).is_none();
    let declared = if is_absent { None } else { class.optional_attribute(name)? };
    if let Some(other) = declared.as_ref().filter(|it| it.exactly::<Tuple>().is_none()) {
        let (class, got) = (class.name(), other.type_name());
        return Err(raise!(TypeError, "{class}.__match_args__ must be a tuple (got {got})"));
    }
    let names = declared.map(Ref::into_expected::<Tuple>).transpose()?;
    let allowed = names.as_ref().map_or(class.matches_itself().into(), |it| it.items().len());
    if count <= allowed {
        return Ok(names);
    }
    let (class, plural) = (class.name(), if allowed == 1 { "" } else { "s" });
    Err(raise!(
        TypeError,
        "{class}() accepts {allowed} positional sub-pattern{plural} ({count} given)"
    ))
}
