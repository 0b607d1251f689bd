//! `Binder`, `parameters`, `signature`, `explain_call` and `captured`.

use std::ffi::CStr;

use crate::cpython::{Arguments, Dict, Fallible, Object, Plain, Ref, Tuple, builtin, none, raise};
use crate::introspection::hop::{Hop, Partial};
use crate::introspection::{AnyFunction, binder, captures, explanation, parameters, signature};
use crate::runtime::arguments::one_argument;

pub fn register(module: &Object) -> Fallible {
    const PARAMETERS: &CStr = c"parameters($module, obj, /)\n--\n\n\
        The parameters of a callable or a code object, by kind.";
    const SIGNATURE: &CStr = c"signature($module, obj, **options)\n--\n\n\
        The inspect.Signature of a callable. The options are those of inspect.signature.";
    const EXPLAIN_CALL: &CStr = c"explain_call($module, f, /, *args, **kwargs)\n--\n\n\
        Where each parameter's value would come from in this call, which is not made.";
    const CAPTURED: &CStr = c"captured($module, f, /)\n--\n\n\
        The cells, globals and builtins that a function and the code in it refer to.";
    const COPY_ANNOTATIONS: &CStr = c"copy_annotations($module, original, copy, /)\n--\n\n\
        Give a function the annotations that another has so far, without evaluating any.";
    let members = [
        binder::build_class()?.owned(),
        parameters::build_class()?.owned(),
        builtin(c"parameters", PARAMETERS, module, |_, given| parameters::parameters(given))?,
        builtin(c"signature", SIGNATURE, module, |_, given| signature::signature(given))?,
        builtin(c"explain_call", EXPLAIN_CALL, module, |_, given| {
            explanation::explain_call(given)
        })?,
        builtin(c"captured", CAPTURED, module, |_, given| captures::captured(given))?,
        builtin(c"copy_annotations", COPY_ANNOTATIONS, module, |_, given| copy_annotations(given))?,
        builtin(
            c"hop_parts",
            c"hop_parts($module, callable, /)\n--\n\n",
            module,
            |module, given| hop_parts(one_argument(module, "hop_parts", given)?),
        )?,
    ];
    super::add_by_name(module, &members)
}

/// The fields of `funcvm._hops.Hop`, or `None`.
fn hop_parts(callable: &Object) -> Fallible<Ref> {
    if let Some(Partial { callee, arguments, keywords }) = Partial::of(callable)? {
        return ("partial", callee, arguments, keywords).into_object();
    }
    let Some(Hop { way, callee, receiver }) = Hop::of(callable) else { return Ok(none().owned()) };
    let callee = callee.owned();
    (way.name(), callee, Tuple::of(&[receiver])?, Dict::new()?).into_object()
}

/// Setting `__annotations__` from Python would discard `__annotate__`, and reading it would run it.
fn copy_annotations(arguments: Arguments<'_>) -> Fallible<Ref> {
    let function = |index| arguments.positional().get(index).copied().and_then(AnyFunction::new);
    let (Some(original), Some(copy)) = (function(0), function(1)) else {
        return Err(raise!(TypeError, "copy_annotations() needs two functions"));
    };
    let stored = original.annotations().get();
    let own = stored.as_deref().and_then(Object::cast).map(Dict::copy).transpose()?;
    copy.annotations().set(own.map(Ref::erase).or(stored));
    Ok(none().owned())
}
