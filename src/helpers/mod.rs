//! The way from Rust to what is written in Python.
//!
//! The package `funcvm` lies above the extension, which therefore knows none of its modules. Once it
//! has imported the extension, the package hands over its *helpers*: a mapping from the name of a
//! function or class to that function or class, which it loads when it is first asked.

use crate::cpython::{Fallible, Field, Global, Object, Ref, raise};

static HELPERS: Global<Field> = Global::new(Field::new(None));

pub fn receive(helpers: &Object) {
    HELPERS.set(Some(helpers.owned()));
}

pub fn helper(name: &Object) -> Fallible<Ref> {
    let missing = || raise!(ImportError, "funcvm's extension was imported without its package");
    HELPERS.get().ok_or_else(missing)?.item(name)
}
