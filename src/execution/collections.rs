//! Tells the meters when the cycle collector starts and ends.
//!
//! The program's own `gc.callbacks` may be VM code, in which a pause would stop all collection. So
//! our callback comes before them, and adds another after them for the length of a collection.

use crate::cpython::{Arguments, Fallible, Int, Lazy, Object, Ref, builtin, import, name, none};
use crate::vm::Meter;

/// The host's list of callbacks, and the one that ends it during a collection.
struct Callbacks {
    all: Ref,
    last: Ref,
}

static CALLBACKS: Lazy<Callbacks> = Lazy::new();

pub fn watch() -> Fallible {
    let install = || {
        let first = builtin(c"note_start", c"", none(), |_, arguments| note_start(arguments))?;
        let last = builtin(c"note_end", c"", none(), |_, arguments| note_end(arguments))?;
        let all = import(c"gc")?.attribute(name!("callbacks"))?;
        all.call_method(name!("insert"), &[&*Int::make(0)?, &first])?;
        Ok(Callbacks { all, last })
    };
    CALLBACKS.get_or_make(install).map(drop)
}

fn is_in_phase(arguments: Arguments<'_>, phase: &Object) -> Fallible<bool> {
    arguments.values.first().map_or(Ok(false), |given| given.equals(phase))
}

fn note_start(arguments: Arguments<'_>) -> Fallible<Ref> {
    if is_in_phase(arguments, name!("start"))?
        && let Some(Callbacks { all, last }) = CALLBACKS.get()
    {
        all.call_method(name!("append"), &[last])?;
        Meter::note_collection(true);
    }
    Ok(none().owned())
}

fn note_end(arguments: Arguments<'_>) -> Fallible<Ref> {
    if is_in_phase(arguments, name!("stop"))?
        && let Some(Callbacks { all, last }) = CALLBACKS.get()
    {
        Meter::note_collection(false);
        all.call_method(name!("remove"), &[last])?;
    }
    Ok(none().owned())
}
