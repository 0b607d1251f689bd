//! Making a function by calling its class.

use crate::api::origins::{has_origin, vm_code_for};
use crate::api::refuse_host_code;
use crate::cpython::{
    Arguments, CellObject, Class, Dict, Fallible, Object, Ref, Str, Tuple, audit, host_type, none,
    raise,
};
use crate::runtime::Code;
use crate::runtime::arguments::Signature;
use crate::vm;

const FUNCTION: Signature<6> = Signature {
    function: "function",
    names: ["code", "globals", "name", "argdefs", "closure", "kwdefaults"],
    required: 2,
    positional: 6,
};

pub fn construct(arguments: Arguments<'_>) -> Fallible<Ref> {
    let [given, globals, name, defaults, closure, keyword_defaults] =
        FUNCTION.read(arguments)?.map(|value| value.unwrap_or(none()));
    let twin = if has_origin(given) { vm_code_for(given)? } else { None };
    if twin.is_none() && given.is_host_code() {
        return Err(refuse_host_code("function() argument 'code'"));
    }
    let code = twin.as_deref().map_or_else(|| FUNCTION.typed::<Code>(0, given, "code"), Ok)?;
    let globals = FUNCTION.typed::<Dict>(1, globals, "dict")?;
    let name = optional::<Str>(name, "3 (name)", "string")?;
    let defaults = optional::<Tuple>(defaults, "4 (defaults)", "tuple")?;
    let closure = optional::<Tuple>(closure, "5 (closure)", "tuple")?;
    if closure.is_none() && code.free_count > 0 {
        return Err(raise!(TypeError, "arg 5 (closure) must be tuple"));
    }
    let keyword_defaults = optional::<Dict>(keyword_defaults, "6 (kwdefaults)", "dict")?;
    check_closure(code, closure.as_deref().map_or(&[], Tuple::items))?;
    audit(c"function.__new__", [given])?;

    let function = vm::new_function(code.to_ref(), globals)?;
    function.name.set(name);
    function.defaults.set(defaults);
    function.closure.set(closure);
    function.keyword_defaults.set(keyword_defaults);
    Ok(function.erase())
}

/// What `types.FunctionType` does in VM code: the code decides whose function it makes.
pub fn construct_either(arguments: Arguments<'_>) -> Fallible<Ref> {
    match arguments.first_or_named("code") {
        Some(code) if code.cast::<Code>().is_some() || has_origin(code) => construct(arguments),
        _ => host_type!(PyFunction_Type).call_with(arguments),
    }
}

fn optional<T: Class>(value: &Object, parameter: &str, kind: &str) -> Fallible<Option<Ref<T>>> {
    let refuse = || raise!(TypeError, "arg {parameter} must be None or {kind}");
    value.unless_none().map(|value| value.cast().map(T::to_ref).ok_or_else(refuse)).transpose()
}

fn check_closure(code: &Code, cells: &[&Object]) -> Fallible {
    let (name, wanted, given) = (&code.parts.name, code.free_count, cells.len());
    if wanted != given {
        return Err(raise!(ValueError, "{name} requires closure of length {wanted}, not {given}"));
    }
    match cells.iter().find(|cell| cell.cast::<CellObject>().is_none()) {
        Some(other) => {
            Err(raise!(TypeError, "arg 5 (closure) expected cell, found {}", other.type_name()))
        }
        None => Ok(()),
    }
}
