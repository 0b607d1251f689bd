//! `signature` for what is most often asked about: functions, methods, wrappers, partials, and
//! plain classes and their instances.
//!
//! `funcvm._introspection.signatures` answers for the rest.

mod classes;
mod target;

use self::classes::Inspect;
use self::target::{Target, find_function};
use super::function::{AnyFunction, Kind, in_signature_order};
use crate::cpython::{Arguments, Dict, Fallible, Object, Ref, Str, boolean, exception, name};
use crate::helpers::helper;

pub fn signature(arguments: Arguments<'_>) -> Fallible<Ref> {
    let request = match (arguments.values, arguments.names()) {
        ([callable], []) => Some((callable, true)),
        ([callable, follow], [option]) if option.is(name!("follow_wrapped")) => {
            [true, false].into_iter().find(|&flag| follow.is(boolean(flag))).map(|f| (callable, f))
        }
        _ => None,
    };
    if let Some((callable, follows_wrapped)) = request
        && let Some(target) = find_function(callable, follows_wrapped)?
        && let Some(signature) = describe(&target)?
    {
        return Ok(signature);
    }
    helper(name!("signature"))?.call_with(arguments)
}

/// Gives `None` if the case is so odd that `inspect` should see it.
fn describe(target: &Target) -> Fallible<Option<Ref>> {
    let (inspect, Some(function)) = (Inspect::get()?, AnyFunction::new(&target.function)) else {
        return Ok(None);
    };
    let annotations = match target.function.attribute(name!("__annotations__")) {
        Ok(annotations) => annotations.into_expected::<Dict>()?,
        Err(raised) if raised.matches(exception!(NameError)) => {
            return raised.ignore(exception!(NameError)).map(|()| None);
        }
        Err(raised) => return raised.ignore(exception!(AttributeError)).map(|()| None),
    };
    let parameters = function.parameters()?;
    let is_hidden = |name: &&Object| {
        name.cast().and_then(Str::as_str).is_none_or(|name: &str| name.starts_with('.'))
    };
    if parameters.names().iter().any(is_hidden) || !target.fits(&parameters) {
        return Ok(None);
    }
    let (all, mut is_past_keyword) = (inspect.ordered_dict.call(&[])?, false);
    let open = in_signature_order(&parameters).skip(target.by_position.min(parameters.positional));
    for (slot, kind) in open {
        let name = parameters.names()[slot];
        let keywords = target.by_keyword.as_ref().filter(|_| slot < parameters.single());
        let given = keywords.map_or(Ok(None), |keywords| keywords.get(name))?;
        // No positional argument can get past a parameter that a partial fills by keyword.
        is_past_keyword |= given.is_some();
        let kind = match kind {
            Kind::PositionalOrKeyword if is_past_keyword => Kind::KeywordOnly,
            Kind::VarPositional if is_past_keyword => continue,
            kind => kind,
        };
        let default =
            given.map_or_else(|| function.default(&parameters, slot), |it| Ok(Some(it)))?;
        all.set_item(name, &*inspect.parameter(name, kind, default, annotations.get(name)?)?)?;
    }
    inspect.signature(&all, annotations.get(name!("return"))?).map(Some)
}
