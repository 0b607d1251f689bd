//! What the host's callables that take or make code, such as `exec`, do when VM code calls them.

use super::{evaluation, function};
use crate::cpython::{
    Arguments, Attention, Fallible, Object, Ref, builtin, host_type, import, name, version,
};
use crate::helpers::helper;
use crate::runtime::Code;
use crate::vm::substitute;

/// Each substitute is given its original, for the calls that it leaves to the host.
pub fn install() -> Fallible {
    let builtins = import(c"builtins")?;
    let original = builtins.attribute(name!("exec"))?;
    let exec =
        builtin(c"exec", c"", &original, |original, arguments| {
            match evaluation::is_for_host(arguments, &["closure"]) {
                true => original.call_with(arguments),
                false => evaluation::exec(arguments),
            }
        })?;
    substitute(original, exec);

    let original = builtins.attribute(name!("eval"))?;
    let eval =
        builtin(c"eval", c"", &original, |original, arguments| {
            match evaluation::is_for_host(arguments, &[]) {
                true => original.call_with(arguments),
                false => evaluation::eval(arguments),
            }
        })?;
    substitute(original, eval);

    let original = builtins.attribute(name!("compile"))?;
    let compile = builtin(c"compile", c"", &original, compile_on_host)?;
    substitute(original, compile);

    let original = host_type!(PyFunction_Type);
    let constructor =
        builtin(c"function", c"", original, |_, arguments| function::construct_either(arguments))?;
    substitute(original.owned(), constructor);

    if version::HAS_MONITORING {
        let monitoring = import(c"sys")?.attribute(name!("monitoring"))?;
        for name in [name!("get_local_events"), name!("set_local_events")] {
            let original = monitoring.attribute(name)?;
            substitute(original.clone(), builtin(c"local_events", c"", &original, with_shims)?);
        }
    }
    Ok(())
}

/// The host keeps the events that are set for one code object in its shim.
fn with_shims(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let mut values = arguments.values.to_vec();
    for value in &mut values {
        if let Some(code) = value.cast::<Code>() {
            *value = code.shim()?.code();
            Attention::demand();
        }
    }
    original.call_with(Arguments { values: &values, ..arguments })
}

/// The result is the host's. Its source is kept in case a VM function is given part of it to run.
fn compile_on_host(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let compiled = original.call_with(arguments)?;
    if let Some(source) = arguments.first_or_named("source").filter(|_| compiled.is_host_code()) {
        helper(name!("remember"))?.call(&[&compiled, source])?;
    }
    Ok(compiled)
}
