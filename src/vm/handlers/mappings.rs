//! Building dicts, and merging `**mappings` into them.

use crate::cpython::{Dict, Fallible, Object, Raised, Tuple, exception, name, raise, version};
use crate::vm::handlers::stack::Stack;

pub fn build_map(stack: &mut Stack, count: u32) -> Fallible {
    let dict = Dict::new()?;
    for pair in (1..=count).rev() {
        dict.set(stack.peek(2 * pair), stack.peek(2 * pair - 1))?;
    }
    stack.pop_many(2 * count).for_each(drop);
    stack.push(dict.erase());
    Ok(())
}

pub fn build_constant_key_map(stack: &mut Stack, count: u32) -> Fallible {
    let (keys, dict) = (stack.pop().into_expected::<Tuple>()?, Dict::new()?);
    for (key, depth) in keys.items().iter().zip((1..=count).rev()) {
        dict.set(key, stack.peek(depth))?;
    }
    stack.pop_many(count).for_each(drop);
    stack.push(dict.erase());
    Ok(())
}

pub fn map_add(stack: &mut Stack, depth: u32) -> Fallible {
    let (value, key) = (stack.pop(), stack.pop());
    stack.peek(depth).expect::<Dict>()?.set(&key, &value)
}

pub fn dict_update(stack: &mut Stack, depth: u32) -> Fallible {
    let mapping = stack.pop();
    stack.peek(depth).expect::<Dict>()?.update(&mapping).map_err(|raised| {
        unless_mapping(raised, &mapping, |class| {
            raise!(TypeError, "'{class:.200}' object is not a mapping")
        })
    })
}

/// Rewords the failure to merge a value that has no `keys`.
#[cold]
fn unless_mapping(raised: Raised, value: &Object, other: impl FnOnce(String) -> Raised) -> Raised {
    if !raised.matches(exception!(AttributeError)) {
        return raised;
    }
    let error = raised.take();
    if version::TAKES_ATTRIBUTE_ERROR_FOR_NO_KEYS {
        return other(value.type_name());
    }
    match value.optional_attribute(name!("keys")) {
        Ok(Some(_)) => Raised::restore(error),
        Ok(None) => other(value.type_name()),
        Err(raised) => raised,
    }
}

pub fn dict_merge(stack: &mut Stack, depth: u32) -> Fallible {
    let mapping = stack.pop();
    let (keywords, callee) = (stack.peek(depth).expect::<Dict>()?, stack.peek(depth + 2));
    let refuse_repeat = |key: &Object| match keywords.get(key)? {
        Some(_) => Err(repeated_keyword(callee, key)),
        None => Ok(()),
    };
    let merge = || match Dict::plain(&mapping) {
        Some(dict) if keywords.length() == 0 => keywords.update(dict),
        Some(dict) => dict.entries().try_for_each(|(key, value)| {
            refuse_repeat(&key)?;
            keywords.set(&key, &value)
        }),
        None => {
            let keys = mapping.keys()?;
            (0..).map_while(|index| keys.get(index)).try_for_each(|key| {
                refuse_repeat(&key)?;
                keywords.set(&key, &*mapping.item(&key)?)
            })
        }
    };
    merge().map_err(|raised| failed_merge(raised, callee, &mapping))
}

#[cold]
fn repeated_keyword(callee: &Object, key: &Object) -> Raised {
    let refuse = |callee: &Object| {
        raise!(TypeError, "{callee} got multiple values for keyword argument '{key}'")
    };
    match callee.callable_name() {
        Ok(name) => refuse(&name),
        Err(raised) if version::REPEAT_OUTLIVES_BAD_NAME => {
            raised.clear();
            refuse(name!("function"))
        }
        Err(raised) => raised,
    }
}

#[cold]
fn failed_merge(raised: Raised, callee: &Object, mapping: &Object) -> Raised {
    if version::TAKES_KEY_ERROR_FOR_REPEAT && raised.matches(exception!(KeyError)) {
        let error = raised.take();
        let Ok(arguments) = error.attribute(name!("args")) else { return Raised };
        return match arguments.cast().map(Tuple::items) {
            Some([key]) => repeated_keyword(callee, key),
            _ => Raised::restore(error),
        };
    }
    unless_mapping(raised, mapping, |class| {
        if !version::NAMES_CALLEE_OF_BAD_STAR {
            return raise!(TypeError, "Value after ** must be a mapping, not {class:.200}");
        }
        callee.callable_name().map_or(Raised, |callee| {
            raise!(TypeError, "{callee} argument after ** must be a mapping, not {class:.200}")
        })
    })
}
