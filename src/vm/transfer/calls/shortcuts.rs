//! The builtins that are called most, carried out with no call where their operands are plain.

use super::site::CallSite;
use super::ways::{Way, foreign, give_up};
use crate::cpython::{
    Attribute, Class, Dict, Fallible, Float, Int, KnownBuiltin, List, Lookup, Object, Ref, Str,
    Tuple, Type, boolean, name, none,
};
use crate::runtime::{Register, Source};
use crate::vm::dispatch::Machine;
use crate::vm::fast::attribute_site::{Found, find, prepare_to_find};

/// Declares each shortcut: the callable, its parameters, and its answer if that needs no call.
macro_rules! shortcuts {
    ($($name:ident: $is_meant:expr, |$($parameter:ident),*| $answer:expr;)*) => {
        pub(super) fn for_call(callable: &Object, count: usize) -> Option<Way> {
            $(if count == [$(stringify!($parameter)),*].len() && $is_meant(callable) {
                return Some($name);
            })*
            None
        }

        $(fn $name(machine: &mut Machine<'_>, to: Register, all: &[Source], site: &CallSite) -> Fallible {
            #[inline(always)]
            fn answer($($parameter: &Object),*) -> Option<Fallible<Ref>> {
                $answer
            }
            const COUNT: usize = [$(stringify!($parameter)),*].len();
            let frame = machine.frame;
            let &[callable, $($parameter),*] = all else { return give_up(machine, to, all, site) };
            if !$is_meant(frame.read(callable)) {
                return give_up(machine, to, all, site);
            }
            let Some(result) = answer($(frame.read($parameter)),*) else {
                return foreign::<COUNT>(machine, to, all, site);
            };
            $(frame.discard($parameter);)*
            frame.discard(callable);
            let result = result?;
            machine.thread.poll()?;
            frame.store(to, result);
            Ok(())
        })*
    };
}

/// The test for one of the builtins.
macro_rules! known {
    ($name:ident) => {
        |callable| KnownBuiltin::$name.is(callable)
    };
}

shortcuts! {
    length: known!(Len), |sized| Some(Int::make(sized.plain_length()? as i64));
    class_of: |callable: &Object| callable.is(Type::class()), |instance| just(instance.type_of());
    is_instance: known!(IsInstance), |instance, classes| {
        just(boolean(instance.type_of().is(classes) || is_instance_of_any::<true>(instance, classes)?))
    };
    append: known!(ListAppend), |list, item| {
        Some(list.exactly::<List>()?.append(item.owned()).map(|()| none().owned()))
    };
    get: known!(DictGet), |dict, key| just(item_or(dict, key, none())?);
    get_or: known!(DictGet), |dict, key, default| just(item_or(dict, key, default)?);
    has_attribute: known!(HasAttr), |owner, name| just(boolean(attribute::<true>(owner, name)?.is_some()));
    get_attribute: known!(GetAttr), |owner, name| just(value_of(attribute::<true>(owner, name)??)?);
    get_attribute_or: known!(GetAttr), |owner, name, default| {
        just(attribute::<true>(owner, name)?.map_or(Some(default), value_of)?)
    };
    greater: known!(Max), |first, second| just(if is_less(first, second)? { second } else { first });
    lesser: known!(Min), |first, second| just(if is_less(second, first)? { second } else { first });
}

#[inline(always)]
fn just(answer: &Object) -> Option<Fallible<Ref>> {
    Some(Ok(answer.owned()))
}

#[inline(always)]
pub fn item_or<'a>(dict: &'a Object, key: &Object, default: &'a Object) -> Option<&'a Object> {
    match dict.exactly::<Dict>()?.probe(key) {
        Lookup::Found(value) => Some(value),
        Lookup::Absent => Some(default),
        Lookup::Unknown => None,
    }
}

#[inline(always)]
pub fn value_of(found: Found<'_>) -> Option<&Object> {
    if let Found::Value(value) = found { Some(value) } else { None }
}

#[inline(always)]
fn is_less(left: &Object, right: &Object) -> Option<bool> {
    match (Int::read(left), Int::read(right)) {
        (Some(left), Some(right)) => Some(left < right),
        _ => Some(Float::read(left)? < Float::read(right)?),
    }
}

/// `isinstance` with a class or a flat tuple of them, unless a hook may have a say.
///
/// If it `LEARNS`, what it lacks to know is worked out for next time, which may run Python code.
#[inline(always)]
pub fn is_instance_of_any<const LEARNS: bool>(instance: &Object, classes: &Object) -> Option<bool> {
    let (own, one) = (instance.type_of(), [classes]);
    let mut is_honest = false;
    for class in classes.exactly().map_or(&one[..], Tuple::items) {
        let metaclass = class.type_of();
        if !metaclass.is(Type::class()) && !own.is(class) {
            let check = known::<LEARNS>(metaclass, name!("__instancecheck__"))?.in_class?;
            KnownBuiltin::InstanceCheck.is(check).then_some(())?;
        }
        if own.is_subclass_of(class.as_type()?) {
            return Some(true);
        }
        // The host goes on to ask the instance what its class is.
        is_honest = is_honest || known::<LEARNS>(own, name!("__class__"))?.is_real_class;
        is_honest.then_some(())?;
    }
    Some(false)
}

/// What a name means for a class's instances.
#[inline(always)]
fn known<'a, const LEARNS: bool>(class: &'a Type, name: &Str) -> Option<&'a Attribute> {
    #[cold]
    fn learn(class: &Type, name: &Str) {
        class.to_ref().learn_attribute(name);
    }
    let found = class.known_attribute(name);
    if found.is_none() && LEARNS {
        learn(class, name);
    }
    found
}

/// An attribute, or that there is sure to be none.
#[inline(always)]
pub fn attribute<'a, const LEARNS: bool>(
    owner: &'a Object,
    name: &Object,
) -> Option<Option<Found<'a>>> {
    let name = name.exactly::<Str>().filter(|name| name.is_interned())?;
    let known = owner.type_of().known_attribute(name);
    match known.map(|known| find(owner, name, known, &mut 0)) {
        Some(Lookup::Found(Found::Method(method, receiver))) if method.refuses(receiver) => None,
        Some(Lookup::Found(found)) => Some(Some(found)),
        Some(Lookup::Absent) => Some(None),
        _ => {
            LEARNS.then(|| prepare_to_find(&owner.owned(), &name.to_ref()));
            None
        }
    }
}
