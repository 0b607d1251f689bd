//! The host's callables that VM code gets our own version of, such as `exec`.
//!
//! They are swapped when they are called, not when they are loaded, so that identity is kept.

use std::cell::Cell;

use crate::cpython::{Global, Object, Ref};

type Pair = (&'static Object, &'static Object);

static SUBSTITUTES: Global<[Cell<Option<Pair>>; 4]> = Global::new([const { Cell::new(None) }; _]);

/// From now on, VM code that calls `original` calls `replacement`.
pub fn substitute(original: Ref, replacement: Ref) {
    let free = SUBSTITUTES.iter().find(|place| place.get().is_none());
    free.expect("there is a place for each substitute")
        .set(Some((original.leak(), replacement.leak())));
}

/// What a call of `callable` from VM code goes to.
#[inline(always)]
pub fn resolve(callable: &Object) -> &Object {
    let mut pairs = SUBSTITUTES.iter().filter_map(Cell::get);
    pairs.find(|(original, _)| original.is(callable)).map_or(callable, |(_, ours)| ours)
}
