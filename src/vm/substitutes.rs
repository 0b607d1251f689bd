//! The host's callables that VM code gets our own version of, such as `exec`.
//!
//! They are swapped when they are called, not when they are loaded, so that identity is kept.

use std::cell::Cell;

use crate::cpython::{Global, Object, Ref};

type Places = Global<[Cell<Option<&'static Object>>; 5]>;

static ORIGINALS: Places = Global::new([const { Cell::new(None) }; _]);
static REPLACEMENTS: Places = Global::new([const { Cell::new(None) }; _]);

/// From now on, VM code that calls `original` calls `replacement`.
pub fn substitute(original: Ref, replacement: Ref) {
    let free = ORIGINALS.iter().position(|place| place.get().is_none());
    let free = free.expect("there is a place for each substitute");
    ORIGINALS[free].set(Some(original.leak()));
    REPLACEMENTS[free].set(Some(replacement.leak()));
}

/// What a call of `callable` from VM code goes to.
#[inline(always)]
pub fn resolve(callable: &Object) -> &Object {
    for (original, replacement) in ORIGINALS.iter().zip(REPLACEMENTS.iter()) {
        if original.get().is_some_and(|original| original.is(callable)) {
            std::hint::cold_path();
            return replacement.get().unwrap_or(callable);
        }
    }
    callable
}
