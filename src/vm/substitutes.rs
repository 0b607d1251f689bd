//! The host's callables that VM code gets our own version of, such as `exec`.
//!
//! They are swapped when they are called, not when they are loaded, so that identity is kept.

use std::cell::{Cell, RefCell};

use crate::cpython::{Global, Object, Ref};

/// Each original, and what is called in its place.
static PAIRS: Global<RefCell<Vec<[&'static Object; 2]>>> = Global::new(RefCell::new(Vec::new()));
/// By a few bits of an address, whether it may be an original's. This rules out most callables.
static SUSPECTS: Global<[Cell<bool>; 1024]> = Global::new([const { Cell::new(false) }; _]);

#[inline(always)]
fn suspicion(callable: &Object) -> &'static Cell<bool> {
    &SUSPECTS[callable.address() / 16 % SUSPECTS.len()]
}

/// From now on, VM code that calls `original` calls `replacement`.
pub fn substitute(original: Ref, replacement: Ref) {
    suspicion(&original).set(true);
    PAIRS.borrow_mut().push([original.leak(), replacement.leak()]);
}

/// What a call of `callable` from VM code goes to.
#[inline(always)]
pub fn resolve(callable: &Object) -> &Object {
    #[cold]
    #[inline(never)]
    fn search(callable: &Object) -> &Object {
        let pairs = PAIRS.borrow();
        pairs.iter().find(|[original, _]| original.is(callable)).map_or(callable, |pair| pair[1])
    }
    if suspicion(callable).get() { search(callable) } else { callable }
}
