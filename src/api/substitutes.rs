//! What the host's callables that take or make code, such as `exec`, do when VM code calls them.

use super::{evaluation, function, origins};
use crate::cpython::{
    Arguments, Attention, Fallible, Object, Ref, builtin, host_type, import, name, version,
};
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
    let compile = builtin(c"compile", c"", &original, origins::compile)?;
    substitute(original, compile);

    let original = host_type!(PyCode_Type).attribute(name!("replace"))?;
    let replace = builtin(c"replace", c"", &original, origins::replace)?;
    substitute(original, replace);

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

/// The host keeps the events that are set for one code object in its shim. Real code that has a twin
/// may run on either engine, so the call is made for both.
fn with_shims(original: &Object, arguments: Arguments<'_>) -> Fallible<Ref> {
    let twin = match arguments.values {
        [_, code, ..] if origins::has_origin(code) => {
            original.call_with(arguments)?;
            origins::vm_code_for(code)?
        }
        _ => None,
    };
    let mut values = arguments.values.to_vec();
    if let Some(value) = values.get_mut(1)
        && let Some(code) = twin.as_deref().or(value.cast::<Code>())
    {
        *value = code.shim()?.code();
        Attention::demand();
    }
    original.call_with(Arguments { values: &values, ..arguments })
}
