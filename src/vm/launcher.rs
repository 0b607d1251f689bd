//! Launchers: real code objects that run VM code, for the places where the host accepts no other.
//!
//! A launcher has the name, parameters and free variables of its `Code`. The host makes a function
//! of it and binds the arguments of a call; the launcher then calls the `Code` with those
//! arguments, and with that function's globals and closure.

use super::{call, evaluate, new_function};
use crate::bytecode::flags::code::OPTIMIZED;
use crate::cpython::{
    Arguments, Class, ClassBuilder, Dict, Fallible, Head, HostCall, Instance, Lazy, Object, Ref,
    Str, Tuple, Type, Visitor, allocate, host_type, name, raise, stub,
};
use crate::runtime::{Callee, Code, Function, own_class};

/// The constant through which a launcher enters its code.
#[repr(C)]
struct Entry {
    head: Head,
    code: Ref<Code>,
}
own_class!(Entry);

impl Instance for Entry {
    fn traverse(&self, _: &mut Visitor) {}
}

fn entry_class() -> Fallible<&'static Type> {
    static CLASS: Lazy<&'static Type> = Lazy::new();
    let build = || {
        ClassBuilder::<Entry>::new(Entry::class(), c"funcvm.Entry", c"The way into funcvm's code.")
            .repr(|_| Ok(name!("<funcvm runs this code: see it with funcvm.dis>").owned()))
            .inversion(enter)
            .finish()
    };
    CLASS.get_or_make(build).copied()
}

/// A real code object that runs `code`. It keeps `code` alive, so `code` must not keep it.
pub fn host_code(code: &Code) -> Fallible<Ref> {
    let entry = allocate(entry_class()?, |head| Entry { head, code: code.to_ref() })?;
    code.within_memory(|| {
        stub::launcher(&code.shim_source()?, &code.parts.body, code.docstring()?, &entry)
    })
}

/// A real function that does what `function` does now.
pub fn host_function(function: &Function) -> Fallible<Ref> {
    let made = host_type!(PyFunction_Type).call(&[
        &*host_code(&function.code())?,
        &function.globals,
        &function.current_name(),
        &function.defaults.get_or_none(),
        &function.closure.get_or_none(),
    ])?;
    made.set_attribute(name!("__qualname__"), &function.qualified_name())?;
    made.set_attribute(name!("__kwdefaults__"), &function.keyword_defaults.get_or_none())?;
    Ok(made)
}

/// The code that a real code object is the launcher of.
pub fn behind_launcher(launcher: &Object) -> Fallible<Option<Ref<Code>>> {
    if !launcher.is_host_code() {
        return Ok(None);
    }
    let constants = launcher.attribute(name!("co_consts"))?;
    let entry =
        constants.expect::<Tuple>()?.items().get(1).and_then(|item| item.exactly::<Entry>());
    Ok(entry.map(|entry| entry.code.clone()))
}

fn enter(entry: &Entry) -> Fallible<Ref> {
    let misused = || raise!(TypeError, "funcvm's code was entered from outside its launcher");
    let (code, parameters) = (&entry.code, &entry.code.parameters);
    let launch = HostCall::current(parameters.count())?.ok_or_else(misused)?;
    let closure = launch.function.attribute(name!("__closure__"))?;
    let closure = closure.cast::<Tuple>();
    let is_own = behind_launcher(&launch.code)?.is_some_and(|launched| launched.is(code));
    if !is_own || closure.map_or(0, |cells| cells.items().len()) != code.free_count {
        return Err(misused());
    }
    let text = |name| launch.function.attribute(name)?.into_expected::<Str>().map(Some);
    let function = new_function(code.clone(), &launch.globals)?;
    function.closure.set(closure.map(Tuple::to_ref));
    function.name.set(text(name!("__name__"))?);
    function.qualname.set(text(name!("__qualname__"))?);
    match launch.locals {
        Some(locals) if !code.has_flag(OPTIMIZED) && parameters.count() == 0 => {
            evaluate(&function, locals)
        }
        _ => call_with_bound(&function, &launch.arguments),
    }
}

/// Calls a function given the value of each of its parameters.
fn call_with_bound(function: &Function, values: &[Ref]) -> Fallible<Ref> {
    let code = function.code();
    let parameters = &code.parameters;
    let mut positional: Vec<&Object> =
        values[..parameters.positional].iter().map(|value| &**value).collect();
    if parameters.collects_positional {
        positional.extend(values[parameters.single()].expect::<Tuple>()?.items());
    }
    let keywords = Dict::new()?;
    let single = &parameters.names()[..parameters.single()];
    for (name, value) in single.iter().zip(values).skip(parameters.positional) {
        keywords.set(name, value)?;
    }
    if parameters.collects_keywords {
        keywords.update(&values[parameters.count() - 1])?;
    }
    Arguments::spread(&positional, Some(&keywords), |arguments| call(function, arguments))
}
