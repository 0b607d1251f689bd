//! What the host's `exec`, `eval` and `types.FunctionType` do when VM code calls them.

use super::{evaluation, function};
use crate::cpython::{Fallible, builtin, host_type, import, name};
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

    let original = host_type!(PyFunction_Type);
    let constructor =
        builtin(c"function", c"", original, |_, arguments| function::construct_either(arguments))?;
    substitute(original.owned(), constructor);
    Ok(())
}
