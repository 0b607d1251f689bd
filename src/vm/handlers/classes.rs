//! The `class` statement. The host's `__build_class__` takes only its own functions as bodies.

use super::names;
use crate::cpython::{
    Arguments, CellObject, Class, Dict, Fallible, Object, Ref, Str, Tuple, Type, builtin, import,
    name, raise,
};
use crate::runtime::Function;
use crate::vm::handlers::stack::Stack;
use crate::vm::{evaluate, substitute};

pub fn load_build_class(stack: &mut Stack, _: u32) -> Fallible {
    let builder = names::find(stack.frame.builtins(), name!("__build_class__"))?;
    stack.push(builder.ok_or_else(|| raise!(NameError, "__build_class__ not found"))?);
    Ok(())
}

/// Makes VM code that calls `__build_class__` call ours.
pub fn substitute_class_builder() -> Fallible {
    let original = import(c"builtins")?.attribute(name!("__build_class__"))?;
    let ours = builtin(c"__build_class__", c"Run a class body.", &original, build_class)?;
    substitute(original, ours);
    Ok(())
}

fn build_class(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let [body, name, written_bases @ ..] = arguments.positional() else {
        return original.call_with(arguments);
    };
    let Some(body) = body.exactly::<Function>() else { return original.call_with(arguments) };
    if name.cast::<Str>().is_none() {
        return Err(raise!(TypeError, "__build_class__: name is not a string"));
    }
    let written_bases = Tuple::of(written_bases)?;
    let bases = resolve_bases(&written_bases)?;
    let (keywords, mut given_metaclass) = (Dict::new()?, None);
    for (keyword, value) in arguments.named() {
        match keyword.equals(name!("metaclass"))? {
            true => given_metaclass = Some(value),
            false => keywords.set(keyword, value)?,
        }
    }
    let metaclass = choose_metaclass(given_metaclass, &bases)?;
    let namespace = prepare(&metaclass, name, &bases, &keywords)?;
    let cell = evaluate(body, namespace.clone())?;
    if !bases.is(&written_bases) {
        namespace.set_item(name!("__orig_bases__"), &written_bases)?;
    }
    let class =
        metaclass.call_spread(&*Tuple::of(&[name, &bases, &namespace])?, Some(&keywords))?;
    if let (Some(cell), Some(_)) = (cell.exactly::<CellObject>(), class.cast::<Type>()) {
        check_class_cell(cell, name, &class)?;
    }
    Ok(class)
}

/// Lets each base that is not a class say, with `__mro_entries__`, what stands in its place.
fn resolve_bases(written: &Tuple) -> Fallible<Ref<Tuple>> {
    let (mut bases, mut has_changed) = (Vec::new(), false);
    for base in written.items() {
        let resolver = match base.cast::<Type>() {
            Some(_) => None,
            None => base.optional_attribute(name!("__mro_entries__"))?,
        };
        let Some(resolver) = resolver else {
            bases.push(base.owned());
            continue;
        };
        let entries = resolver.call(&[written])?;
        if entries.cast::<Tuple>().is_none() {
            return Err(raise!(TypeError, "__mro_entries__ must return a tuple"));
        }
        bases.extend(entries.to_tuple()?.items().iter().map(|entry| entry.owned()));
        has_changed = true;
    }
    if has_changed { Tuple::new(bases.into_iter()) } else { Ok(written.to_ref()) }
}

/// The most derived of the candidates, unless what was given is some other callable.
fn choose_metaclass(given: Option<&Object>, bases: &Tuple) -> Fallible<Ref> {
    let mut candidates = bases.items().iter().map(|base| base.type_of());
    let mut winner = match given {
        Some(given) if given.cast::<Type>().is_none() => return Ok(given.owned()),
        Some(given) => given.expect()?,
        None => candidates.next().unwrap_or(Type::class()),
    };
    for candidate in candidates {
        if candidate.is_subclass_of(winner) {
            winner = candidate;
        } else if !winner.is_subclass_of(candidate) {
            return Err(raise!(
                TypeError,
                "metaclass conflict: the metaclass of a derived class must be a (non-strict) \
                 subclass of the metaclasses of all its bases"
            ));
        }
    }
    Ok(winner.owned())
}

/// The namespace for the body to run in.
fn prepare(metaclass: &Object, name: &Object, bases: &Tuple, keywords: &Dict) -> Fallible<Ref> {
    let Some(prepare) = metaclass.optional_attribute(name!("__prepare__"))? else {
        return Dict::new().map(Ref::erase);
    };
    let namespace = prepare.call_spread(&*Tuple::of(&[name, bases])?, Some(keywords))?;
    if namespace.is_mapping() {
        return Ok(namespace);
    }
    let (owner, got) =
        (metaclass.cast().map_or("<metaclass>".into(), Type::name), namespace.type_name());
    Err(raise!(TypeError, "{owner:.200}.__prepare__() must return a mapping, not {got:.200}"))
}

/// `type.__new__` fills the cell behind `super()`, unless a metaclass kept it from doing so.
fn check_class_cell(cell: &CellObject, name: &Object, class: &Object) -> Fallible {
    match cell.contents.get() {
        Some(held) if held.is(class) => Ok(()),
        Some(held) => {
            Err(raise!(TypeError, "__class__ set to {held:?} defining {name:?} as {class:?}"))
        }
        None => Err(raise!(
            RuntimeError,
            "__class__ not set defining {name:?} as {class:?}. \
             Was __classcell__ propagated to type.__new__?"
        )),
    }
}
