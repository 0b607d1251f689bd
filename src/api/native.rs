//! What Python can see of the native tier.

use std::collections::BTreeMap;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::cpython::Object;
use crate::native::{self, Mode};
use crate::runtime::Code;

/// The IR that the code would now be compiled to, if it has been watched.
#[pyfunction]
pub fn native_listing(code: &Bound<'_, PyAny>) -> PyResult<Option<String>> {
    Ok(native::listing(Object::from_bound(code).expect::<Code>()?)?)
}

type Counts = BTreeMap<&'static str, u64>;

/// The mode, what has been compiled, and how often native code has left for each reason.
#[pyfunction]
pub fn native_counts() -> (&'static str, Counts, Counts) {
    let (totals, exits) = native::counts();
    (Mode::current().name(), totals, exits)
}

/// For tests and listings: does as `FUNCVM_NATIVE` would, for code that is made from now on, and
/// lifts the limit on the time for compiling. Gives the old mode.
#[pyfunction]
pub fn set_native_mode(name: &str) -> PyResult<&'static str> {
    let mode = Mode::named(name).ok_or_else(|| PyValueError::new_err("there is no such mode"))?;
    let old = Mode::current().name();
    native::choose(mode);
    native::stop_clock();
    Ok(old)
}
