//! What functions are called. A function goes by its `def`, since `functools.wraps` gives one
//! function the name of another.

use super::words::name_of;
use crate::cpython::{Dict, Fallible, HostFunction, Lookup, Object, Ref, name};
use crate::runtime::{Code, Function};

/// How many wrapped functions a title names.
const WRAPPINGS: usize = 3;

/// The name in the `def`. If the function or generator claims another, what is around the `def` is
/// named too, as most such functions are called `wrapper`.
pub fn own_name(code: &Code, claimed: &Object) -> String {
    let name = name_of(&code.parts.name);
    if name == name_of(claimed) { name } else { without_locals(&code.parts.qualname) }
}

/// Its own name, and what it wraps or else passes for. There is none for what is no function.
pub fn function_title(function: &Object) -> Fallible<Option<String>> {
    let Some(mut naming) = Naming::of(function)? else { return Ok(None) };
    let mut title = naming.own.clone();
    for _ in 0..WRAPPINGS {
        let Some(inner) = naming.wrapped.as_deref().map_or(Ok(None), Naming::of)? else { break };
        title = format!("{title} wrapping {}", inner.own);
        naming = inner;
    }
    Ok(Some(match naming.alias {
        Some(alias) => format!("{title} as {alias}"),
        None => title,
    }))
}

struct Naming {
    own: String,
    alias: Option<String>,
    wrapped: Option<Ref>,
}

impl Naming {
    fn of(object: &Object) -> Fallible<Option<Self>> {
        let (own, claimed, dict) = if let Some(function) = object.exactly::<Function>() {
            let claimed = function.current_name();
            (own_name(&function.code(), &claimed), name_of(&claimed), function.dict.get())
        } else if let Some(function) = object.exactly::<HostFunction>()
            && let Some((code, claimed)) = function.code().get().zip(function.qualname().get())
        {
            let own = without_locals(&*code.attribute(name!("co_qualname"))?);
            let claimed = without_locals(&claimed);
            // A dataclass moves the methods that it makes, but leaves them their names.
            let is_renamed = own.rsplit('.').next() != claimed.rsplit('.').next();
            (if is_renamed { own } else { claimed.clone() }, claimed, function.dict().get())
        } else {
            return Ok(None);
        };
        let alias = Some(claimed).filter(|claimed| *claimed != own);
        Ok(Some(Self { own, alias, wrapped: dict.as_deref().and_then(wrapped) }))
    }
}

fn wrapped(attributes: &Dict) -> Option<Ref> {
    let Lookup::Found(function) = attributes.find(name!("__wrapped__")) else { return None };
    Some(function.owned())
}

fn without_locals(qualified_name: &Object) -> String {
    name_of(qualified_name).replace("<locals>.", "")
}
